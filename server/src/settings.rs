//! The server's settings: from flags, then `DIALTONGUE_*` variables, then the file, then defaults.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use config::{Config, File, FileFormat};
use dialtongue_core::Model;
use serde::{Deserialize, Serialize};

/// Tells which language is spoken in telephone audio, over gRPC.
#[derive(Parser, Serialize)]
#[command(version)]
struct Flags {
    /// A TOML file with any of these settings, named with underscores
    #[arg(long, env = "DIALTONGUE_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// A built-in model or a model folder [default: auto]
    #[arg(long, env = "DIALTONGUE_MODEL", value_name = "NAME|DIR")]
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<PathBuf>,
    /// Where to serve gRPC [default: 127.0.0.1:50051]
    #[arg(long, env = "DIALTONGUE_LISTEN", value_name = "ADDR")]
    #[serde(skip_serializing_if = "Option::is_none")]
    listen: Option<String>,
    /// Verify speakers too, with this folder from `dialtongue speaker train` [default: off]
    #[arg(long, env = "DIALTONGUE_SPEAKER_MODEL", value_name = "DIR")]
    #[serde(skip_serializing_if = "Option::is_none")]
    speaker_model: Option<PathBuf>,
    /// The folder that speakers' profiles are kept in
    #[arg(long, env = "DIALTONGUE_SPEAKER_PROFILES", value_name = "DIR")]
    #[serde(skip_serializing_if = "Option::is_none")]
    speaker_profiles: Option<PathBuf>,
    /// Threads that run the engine [default: one for each core]
    #[arg(long, env = "DIALTONGUE_WORKERS", value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    workers: Option<NonZeroUsize>,
    /// The largest message, and the largest streamed FLAC, MP3, Ogg, M4A or WebM file, in MiB [default: 256]
    #[arg(long, env = "DIALTONGUE_MAX_UPLOAD_MIB", value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    max_upload_mib: Option<NonZeroU32>,
    /// How long open calls may go on after SIGTERM or Ctrl-C [default: 10]
    #[arg(long, env = "DIALTONGUE_GRACE_SECONDS", value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    grace_seconds: Option<u64>,
    /// The least level to log: off, error, warn, info, debug or trace [default: info]
    #[arg(long, env = "DIALTONGUE_LOG", value_name = "LEVEL")]
    #[serde(skip_serializing_if = "Option::is_none")]
    log: Option<String>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub model: PathBuf,
    pub listen: String,
    pub speaker_model: Option<PathBuf>,
    pub speaker_profiles: Option<PathBuf>,
    pub workers: NonZeroUsize,
    max_upload_mib: NonZeroU32,
    pub grace_seconds: u64,
    pub log: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: Model::DEFAULT.into(),
            listen: "127.0.0.1:50051".into(),
            speaker_model: None,
            speaker_profiles: None,
            workers: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            max_upload_mib: const { NonZeroU32::new(256).unwrap() },
            grace_seconds: 10,
            log: "info".into(),
        }
    }
}

impl Settings {
    pub fn gather() -> Result<Self> {
        let flags = Flags::parse();
        let mut layers = Config::builder();
        if let Some(path) = &flags.config {
            let text = dialtongue_core::read_text(path)?;
            layers = layers.add_source(File::from_str(&text, FileFormat::Toml));
        }
        let merged = layers.add_source(Config::try_from(&flags)?).build().and_then(Config::try_deserialize);
        let mut settings: Self =
            merged.with_context(|| flags.config.clone().unwrap_or_default().display().to_string())?;

        let has_port = settings.listen.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        ensure!(has_port, "listen = {:?} is not an address like 127.0.0.1:50051", settings.listen);

        let has_both = settings.speaker_model.is_some() == settings.speaker_profiles.is_some();
        ensure!(has_both, "speaker_model and speaker_profiles go together; set both or neither");

        // A folder named in the file is beside the file, wherever the server is started.
        let beside = flags.config.as_deref().and_then(Path::parent).unwrap_or("".as_ref());
        let model = Model::built_in(&settings.model).is_none().then_some(&mut settings.model);
        for (folder, flag) in [
            (model, &flags.model),
            (settings.speaker_model.as_mut(), &flags.speaker_model),
            (settings.speaker_profiles.as_mut(), &flags.speaker_profiles),
        ] {
            folder.into_iter().filter(|_| flag.is_none()).for_each(|folder| *folder = beside.join(&folder));
        }
        Ok(settings)
    }

    pub fn max_upload_bytes(&self) -> usize {
        (self.max_upload_mib.get() as usize).saturating_mul(1 << 20)
    }
}
