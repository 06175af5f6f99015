//! The networks' states for windows of training speech, kept on disk so that a fit can resume.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ndarray::Array1;

use crate::error::{Error, Result};
use crate::whisper::Whisper;

/// The window's length and checksum.
type Key = [u32; 2];

/// The file is records of a key and a state.
pub struct States {
    pub whisper: Arc<Whisper>,
    known: HashMap<Key, Array1<f32>>,
    path: PathBuf,
    file: Mutex<File>,
}

impl States {
    pub fn open(whisper: Arc<Whisper>, folder: &Path) -> Result<Self> {
        let path = folder.join(whisper.network().file_name()).with_extension("states");
        let record_bytes = size_of::<Key>() + 4 * whisper.network().width();
        let mut bytes = Vec::new();
        let mut open = || {
            fs::create_dir_all(folder)?;
            let mut file = File::options().read(true).append(true).create(true).open(&path)?;
            file.lock()?;
            let length = file.read_to_end(&mut bytes)?;
            // A run that was killed may have left half a record.
            file.set_len((length - length % record_bytes) as u64).map(|()| file)
        };
        let file = Mutex::new(open().map_err(Error::at(&path))?);
        let parse = |record: &[u8]| {
            let (key, state) = record.split_at(size_of::<Key>());
            (bytemuck::pod_read_unaligned(key), bytemuck::pod_collect_to_vec::<_, f32>(state).into())
        };
        Ok(Self { whisper, known: bytes.chunks_exact(record_bytes).map(parse).collect(), path, file })
    }

    pub fn of(&self, speech: &[f32]) -> Result<Array1<f32>> {
        let key: Key = [speech.len() as u32, crc32fast::hash(bytemuck::cast_slice(speech))];
        if let Some(state) = self.known.get(&key) {
            return Ok(state.clone());
        }
        let state = self.whisper.state(speech);
        let record = [bytemuck::bytes_of(&key), bytemuck::cast_slice(&state.to_vec())].concat();
        self.file.lock().expect("no writer panicked").write_all(&record).map_err(Error::at(&self.path))?;
        Ok(state)
    }
}
