//! Profiles on disk: a file for each, which only its owner can read.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use super::Shelf;
use crate::error::{Error, Result};
use crate::model::sync_folder;

const EXTENSION: &str = "profile";
/// A profile is written under this extension, and then renamed.
const UNFINISHED: &str = "unfinished";

pub struct Folder(pub PathBuf);

impl Folder {
    fn path(&self, key: &str) -> PathBuf {
        self.0.join(format!("{key}.{EXTENSION}"))
    }

    pub fn prepare(&self) -> Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.0).map_err(Error::at(&self.0))
    }

    /// Waits for any other writer.
    fn lock(&self) -> Result<File> {
        self.prepare()?;
        let path = self.0.join("lock");
        private().open(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::at(&path))
    }
}

impl Shelf for Folder {
    fn put(&self, key: &str, bytes: &[u8], replace: bool) -> Result<bool> {
        let (path, _lock) = (self.path(key), self.lock()?);
        if path.exists() && !replace {
            return Ok(false);
        }
        let unfinished = path.with_extension(UNFINISHED);
        let written = private().open(&unfinished).and_then(|mut file| file.write_all(bytes).and(file.sync_all()));
        let placed = written.and_then(|()| fs::rename(&unfinished, &path)).and_then(|()| sync_folder(&self.0));
        placed.map(|()| true).inspect_err(|_| drop(fs::remove_file(&unfinished))).map_err(Error::at(&path))
    }

    fn get(&self, key: &str, most_bytes: usize) -> Result<Option<Vec<u8>>> {
        let (path, mut bytes) = (self.path(key), Vec::new());
        let read = File::open(&path).and_then(|file| file.take(most_bytes as u64).read_to_end(&mut bytes));
        unless_missing(read.map(|_| bytes), &path)
    }

    fn keys(&self) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        for entry in unless_missing(fs::read_dir(&self.0), &self.0)?.into_iter().flatten() {
            let path = entry.map_err(Error::at(&self.0))?.path();
            if path.extension().is_some_and(|extension| extension == EXTENSION) {
                keys.extend(path.file_stem().map(|stem| stem.display().to_string()));
            }
        }
        Ok(keys)
    }

    /// Any part of a profile that a crash left goes too.
    fn delete(&self, key: &str) -> Result<bool> {
        if !self.0.exists() {
            return Ok(false);
        }
        let (path, _lock) = (self.path(key), self.lock()?);
        let [unfinished, whole] =
            [path.with_extension(UNFINISHED), path].map(|path| unless_missing(fs::remove_file(&path), &path));
        sync_folder(&self.0).map_err(Error::at(&self.0))?;
        Ok(unfinished?.or(whole?).is_some())
    }
}

fn private() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true);
    options
}

fn unless_missing<T>(outcome: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(Error::at(path)),
    }
}
