//! What the end-to-end tests share: the two real binaries, and audio to give them.

mod audio;
mod hub;
mod programs;
mod web;

use std::path::{Path, PathBuf};

pub use self::audio::{
    decoded, invented_corpus, invented_model, invented_speech, invented_voice, linear16, mulaw, ringback, sample,
    samples_of, tone, wav,
};
pub use self::hub::Hub;
pub use self::programs::{Background, Ran, Server, cli, command, free_port, identify_bytes, run, server_command};
pub use self::web::{Receiver, Socket, WEBHOOK_SECRET, answer, eventually, request};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is inside the workspace")
}

/// A manifest in the folder of real speech: `DIALTONGUE_SPEECH`, or `../shared/speech`.
pub fn speech_set(name: &str) -> String {
    let folder = std::env::var_os("DIALTONGUE_SPEECH").map_or(repository().join("../shared/speech"), PathBuf::from);
    format!("{}/{name}.csv", folder.display())
}

/// The folder that holds `whisper-base/model.safetensors` and `whisper-small/model.safetensors`.
pub fn checkpoints() -> String {
    std::env::var("DIALTONGUE_CHECKPOINTS").expect("DIALTONGUE_CHECKPOINTS is set")
}

#[track_caller]
pub fn assert_near(value: &serde_json::Value, expected: f64, tolerance: f64) {
    assert!(
        value.as_f64().is_some_and(|value| (value - expected).abs() <= tolerance),
        "{value} is not near {expected}"
    );
}

/// A temporary folder whose paths come as text, ready to be arguments.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }
}

impl Scratch {
    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}
