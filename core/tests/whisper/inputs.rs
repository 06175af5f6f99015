//! The speech sets, and the checkpoints in `DIALTONGUE_CHECKPOINTS`: a folder that holds
//! `whisper-base/model.safetensors` and `whisper-small/model.safetensors`.

use std::fs::File;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use dialtongue_core::whisper::{Excerpt, Network, Whisper};
use dialtongue_core::{Decoder, Step};

pub fn checkpoint(network: Network) -> PathBuf {
    let folder = std::env::var("DIALTONGUE_CHECKPOINTS").expect("DIALTONGUE_CHECKPOINTS is set");
    format!("{folder}/{network}/model.safetensors").into()
}

pub fn speech_folder() -> PathBuf {
    std::env::var_os("DIALTONGUE_SPEECH")
        .map_or(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/speech").into(), PathBuf::from)
}

pub fn first_3_seconds(path: &Path) -> Vec<f32> {
    let (mut decoder, mut samples) = (Decoder::open(path, None).unwrap(), Vec::new());
    while let Step::Ready(channels) = decoder.next_block().unwrap() {
        samples.extend(&channels[0]);
    }
    samples.truncate(24_000);
    samples
}

pub fn prepared(network: Network) -> Whisper {
    let bytes = std::fs::read(checkpoint(network)).unwrap();
    let part = |range: &std::ops::Range<u64>| &bytes[range.start as usize..range.end as usize];
    let excerpt = Excerpt::plan(network, |range| Ok(part(&range).to_vec())).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let parts = Vec::from_iter(excerpt.ranges().iter().map(part)).concat();
    excerpt.prepare(Cursor::new(parts), File::create(&file).unwrap()).unwrap();
    Whisper::open(network, file.path()).unwrap()
}
