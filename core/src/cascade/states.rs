//! The networks' readings of windows of training speech, kept on disk so that a fit can resume.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::error::{Error, Result};
use crate::whisper::{Reading, Whisper};

/// The window's length and checksum.
type Key = [u32; 2];

/// The file is records of a key and a reading.
pub struct States {
    pub whisper: Arc<Whisper>,
    known: HashMap<Key, Reading>,
    path: PathBuf,
    file: Mutex<File>,
}

impl States {
    pub fn open(whisper: Whisper, silent_positions: usize, folder: &Path) -> Result<Self> {
        let whisper = Arc::new(whisper.with_silence(silent_positions));
        let path = folder.join(whisper.network().file_name()).with_extension(format!("{silent_positions}.readings"));
        let record_bytes = size_of::<Key>() + Reading::PARTS.len() * size_of::<f32>() * whisper.network().width();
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
            let (key, values) = record.split_at(size_of::<Key>());
            (bytemuck::pod_read_unaligned(key), Reading::from_values(&bytemuck::pod_collect_to_vec(values)))
        };
        Ok(Self { whisper, known: bytes.chunks_exact(record_bytes).map(parse).collect(), path, file })
    }

    pub fn of(&self, speech: &[f32]) -> Result<Reading> {
        let key: Key = [speech.len() as u32, crc32fast::hash(bytemuck::cast_slice(speech))];
        if let Some(reading) = self.known.get(&key) {
            return Ok(reading.clone());
        }
        let reading = self.whisper.read(speech);
        let values = Vec::from_iter(reading.parts().into_iter().flatten().copied());
        let record = [bytemuck::bytes_of(&key), bytemuck::cast_slice(&values)].concat();
        self.file.lock().expect("no writer panicked").write_all(&record).map_err(Error::at(&self.path))?;
        Ok(reading)
    }
}
