//! One tenant's profiles. Each is filed under a hash, so that no name is ever a path or a key, and
//! nothing is cached.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::folder::Folder;
use super::profile::{Enrolled, HEADER_BYTES, Profile, check_name};
use crate::error::{Error, Result, fail};

/// Where one tenant's profiles are kept, as bytes under keys of hexadecimal digits.
pub trait Shelf: Send + Sync {
    /// Writes the bytes whole or not at all; `false` if the key is taken and `replace` is not set.
    fn put(&self, key: &str, bytes: &[u8], replace: bool) -> Result<bool>;

    /// At most the first `most_bytes`; `None` if there is no such key.
    fn get(&self, key: &str, most_bytes: usize) -> Result<Option<Vec<u8>>>;

    /// In any order.
    fn keys(&self) -> Result<Vec<String>>;

    /// `false` if there was nothing to delete.
    fn delete(&self, key: &str) -> Result<bool>;
}

/// One tenant's profiles. Any number of threads and processes may share them.
pub struct Profiles(Box<dyn Shelf>);

fn hashed(name: &str) -> String {
    format!("{:x}", Sha256::digest(name))
}

fn key(name: &str) -> Result<String> {
    check_name(name).map(|()| hashed(name))
}

impl Profiles {
    /// The tenant of the command line, and of a server without keys.
    pub const DEFAULT_TENANT: &str = "default";

    /// In a subfolder of the tenant's own. Touches nothing yet.
    pub fn new(folder: &Path, tenant: &str) -> Self {
        Self::on(Folder(folder.join(hashed(tenant))))
    }

    /// Somewhere other than a folder.
    pub fn on(shelf: impl Shelf + 'static) -> Self {
        Self(Box::new(shelf))
    }

    /// Makes the folder if need be, so that a bad one is known before it is needed.
    pub fn prepare(folder: &Path) -> Result<()> {
        Folder(folder.join(hashed(Self::DEFAULT_TENANT))).prepare()
    }

    pub(super) fn check_room(&self, name: &str, replace: bool) -> Result<()> {
        if self.0.get(&key(name)?, 1)?.is_some() && !replace { taken(name) } else { Ok(()) }
    }

    pub(super) fn put(&self, profile: &Profile, replace: bool) -> Result<()> {
        let name = &profile.enrolled.speaker;
        if self.0.put(&key(name)?, &profile.to_bytes(), replace)? { Ok(()) } else { taken(name) }
    }

    /// Fails if there is none of this name.
    pub fn get(&self, name: &str) -> Result<Profile> {
        let bytes = self.0.get(&key(name)?, usize::MAX)?.ok_or_else(|| not_enrolled(name))?;
        Profile::from_bytes(&bytes)
            .map_err(|cause| Error::Model(format!("cannot read the profile of {name:?}: {cause}")))
    }

    /// The speakers in order of name, and what is wrong with any profile that cannot be read.
    pub fn list(&self) -> Result<(Vec<Enrolled>, Vec<String>)> {
        let (mut speakers, mut faults) = (Vec::new(), Vec::new());
        for key in self.0.keys()? {
            let header = self.0.get(&key, HEADER_BYTES);
            match header.and_then(|header| header.map(|header| Enrolled::from_bytes(&header)).transpose()) {
                Ok(enrolled) => speakers.extend(enrolled),
                Err(error @ Error::Unreachable(_)) => return Err(error),
                Err(Error::File { cause, .. }) => faults.push(format!("cannot read {key}.profile: {cause}")),
                Err(cause) => faults.push(format!("cannot read {key}.profile: {cause}")),
            }
        }
        speakers.sort_by(|a, b| a.speaker.cmp(&b.speaker));
        Ok((speakers, faults))
    }

    /// Removes the profile, even a damaged one.
    pub fn delete(&self, name: &str) -> Result<()> {
        if self.0.delete(&key(name)?)? { Ok(()) } else { Err(not_enrolled(name)) }
    }
}

fn taken(name: &str) -> Result<()> {
    fail!(Taken, "{name:?} is already enrolled; choose another name, or pass --replace (over gRPC, replace)")
}

fn not_enrolled(name: &str) -> Error {
    Error::Missing(format!("no speaker {name:?} is enrolled"))
}
