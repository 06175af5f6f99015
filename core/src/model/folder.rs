//! Writes a model folder so that a crash leaves the old model or the new one, never a mixture.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::manifest::{self, Manifest};
use crate::error::{Error, Result, fail};

pub fn check_destination(folder: &Path, is_for_speakers: bool) -> Result<()> {
    stage(folder, is_for_speakers).map(drop)
}

pub fn write<'a>(folder: &Path, files: impl Iterator<Item = (&'a str, &'a [u8])>, is_for_speakers: bool) -> Result<()> {
    let (destination, staging) = stage(folder, is_for_speakers)?;
    let publish = || {
        let new = staging.path().join("new");
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, if is_for_speakers { 0o700 } else { 0o777 });
        builder.create(&new)?;
        for (name, bytes) in files {
            let mut file = File::create(new.join(name))?;
            file.write_all(bytes)?;
            file.sync_all()?;
        }
        sync_folder(&new)?;
        if destination.exists() {
            replace(&destination, &new, &staging.path().join("old"))?;
        } else {
            fs::rename(&new, &destination)?;
        }
        destination.parent().map_or(Ok(()), sync_folder)
    };
    publish().map_err(Error::at(folder))
}

/// Where the folder really is, and a scratch folder beside it, since a rename stays on one disk.
fn stage(folder: &Path, is_for_speakers: bool) -> Result<(PathBuf, TempDir)> {
    if folder.exists() {
        refuse_foreign_files(folder, is_for_speakers)?;
    }
    let stage = || {
        let destination = fs::canonicalize(folder).or_else(|_| std::path::absolute(folder))?;
        let parent = destination.parent().unwrap_or(&destination);
        fs::create_dir_all(parent)?;
        let staging = TempDir::with_prefix_in(".dialtongue-", parent)?;
        Ok((destination, staging))
    };
    stage().map_err(Error::at(folder))
}

fn refuse_foreign_files(folder: &Path, is_for_speakers: bool) -> Result<()> {
    let old = fs::read(folder.join(manifest::FILE)).ok().and_then(|bytes| Manifest::parse(&bytes).ok());
    if old.as_ref().is_some_and(|old| old.description.languages().is_none() != is_for_speakers) {
        let kind = if is_for_speakers { "languages" } else { "speakers" };
        fail!(
            Options,
            "{} holds a model of {kind}, which would be lost; choose a new or empty folder",
            folder.display()
        );
    }
    for entry in fs::read_dir(folder).map_err(Error::at(folder))? {
        let name = entry.map_err(Error::at(folder))?.file_name();
        let name = name.to_string_lossy();
        if !old.as_ref().is_some_and(|old| old.owns(&name)) {
            fail!(
                Options,
                "{} holds {name:?}, which is not part of a readable model and would be lost; choose a new or empty folder",
                folder.display()
            );
        }
    }
    Ok(())
}

fn replace(destination: &Path, new: &Path, old: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, destination, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    // Some file systems, such as NFS, cannot swap two names in one step.
    fs::rename(destination, old)?;
    fs::rename(new, destination).or_else(|error| fs::rename(old, destination).and(Err(error)))
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
