//! Profiles on disk: a folder for each tenant and a file for each speaker, both named by a hash, so
//! that no name is ever a path. Only their owner can read them, and nothing is cached.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::profile::{Enrolled, HEADER_BYTES, Profile, check_name};
use crate::error::{Error, Result, fail};
use crate::model::sync_folder;

const EXTENSION: &str = "profile";
/// A profile is written under this extension, and then renamed.
const UNFINISHED: &str = "unfinished";

/// One tenant's profiles. Any number of threads and processes may share them.
pub struct Profiles {
    folder: PathBuf,
}

fn hashed(name: &str) -> String {
    format!("{:x}", Sha256::digest(name))
}

impl Profiles {
    /// The tenant of the command line, and of a server's callers.
    pub const DEFAULT_TENANT: &str = "default";

    /// Touches nothing yet.
    pub fn new(folder: &Path, tenant: &str) -> Self {
        Self { folder: folder.join(hashed(tenant)) }
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        check_name(name).map(|()| self.folder.join(hashed(name)).with_extension(EXTENSION))
    }

    /// Makes the folder if need be.
    pub fn prepare(&self) -> Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder).map_err(Error::at(&self.folder))
    }

    pub(super) fn check_room(&self, name: &str, replace: bool) -> Result<()> {
        if self.path(name)?.exists() && !replace {
            fail!(Taken, "{name:?} is already enrolled; choose another name, or pass --replace (over gRPC, replace)");
        }
        Ok(())
    }

    /// Writes the profile whole or not at all.
    pub(super) fn put(&self, profile: &Profile, replace: bool) -> Result<()> {
        let (name, _lock) = (&profile.enrolled.speaker, self.lock()?);
        self.check_room(name, replace)?;
        let path = self.path(name)?;
        let unfinished = path.with_extension(UNFINISHED);
        let written =
            private().open(&unfinished).and_then(|mut file| file.write_all(&profile.to_bytes()).and(file.sync_all()));
        let placed = written.and_then(|()| fs::rename(&unfinished, &path)).and_then(|()| sync_folder(&self.folder));
        placed.inspect_err(|_| drop(fs::remove_file(&unfinished))).map_err(Error::at(&path))
    }

    /// Fails if there is none of this name.
    pub fn get(&self, name: &str) -> Result<Profile> {
        let path = self.path(name)?;
        let bytes = unless_missing(fs::read(&path), &path)?.ok_or_else(|| not_enrolled(name))?;
        Profile::from_bytes(&bytes)
            .map_err(|cause| Error::Model(format!("cannot read the profile of {name:?}: {cause}")))
    }

    /// The speakers in order of name, and what is wrong with any profile that cannot be read.
    pub fn list(&self) -> Result<(Vec<Enrolled>, Vec<String>)> {
        let (mut speakers, mut faults) = (Vec::new(), Vec::new());
        for entry in unless_missing(fs::read_dir(&self.folder), &self.folder)?.into_iter().flatten() {
            let entry = entry.map_err(Error::at(&self.folder))?;
            if entry.path().extension().is_some_and(|extension| extension == EXTENSION) {
                let mut header = Vec::new();
                let read =
                    File::open(entry.path()).and_then(|file| file.take(HEADER_BYTES as u64).read_to_end(&mut header));
                let read = unless_missing(read, entry.file_name().as_ref());
                match read.and_then(|read| read.map(|_| Enrolled::from_bytes(&header)).transpose()) {
                    Ok(enrolled) => speakers.extend(enrolled),
                    Err(cause) => faults.push(format!("cannot read {}: {cause}", entry.file_name().display())),
                }
            }
        }
        speakers.sort_by(|a, b| a.speaker.cmp(&b.speaker));
        Ok((speakers, faults))
    }

    /// Removes the profile, even a damaged one, and any part of one that a crash left.
    pub fn delete(&self, name: &str) -> Result<()> {
        let path = self.path(name)?;
        if !self.folder.exists() {
            return Err(not_enrolled(name));
        }
        let _lock = self.lock()?;
        let [unfinished, whole] =
            [path.with_extension(UNFINISHED), path].map(|path| unless_missing(fs::remove_file(&path), &path));
        sync_folder(&self.folder).map_err(Error::at(&self.folder))?;
        unfinished?.or(whole?).ok_or_else(|| not_enrolled(name))
    }

    /// Waits for any other writer.
    fn lock(&self) -> Result<File> {
        self.prepare()?;
        let path = self.folder.join("lock");
        private().open(&path).and_then(|file| file.lock().map(|()| file)).map_err(Error::at(&path))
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

fn not_enrolled(name: &str) -> Error {
    Error::Missing(format!("no speaker {name:?} is enrolled"))
}
