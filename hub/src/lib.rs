//! The store of prepared networks, which fills itself from the Hugging Face hub on first use.

mod fetch;
mod source;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use dialtongue_core::whisper::{Network, Whisper};
use dialtongue_core::{Error, Model};

use self::source::Source;

/// The cryptography behind all TLS. It is made the process's default too, for libraries that look there.
pub fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but the other provider is a long C build")]
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    Arc::new(provider)
}

/// Loads a built-in model or a folder, first fetching any weights that it needs.
pub fn load(name_or_folder: &Path) -> Result<Arc<Model>, Error> {
    load_from(name_or_folder, None)
}

/// Like [`load`], reading the weights from a folder of checkpoints if one is given.
pub fn load_from(name_or_folder: &Path, checkpoints: Option<&Path>) -> Result<Arc<Model>, Error> {
    Model::load_with(name_or_folder, &|network| locate(network, checkpoints))
}

/// Like [`load`], but weights that would have to be fetched are an [`Error::Missing`].
pub fn load_offline(name_or_folder: &Path) -> Result<Arc<Model>, Error> {
    Model::load_with(name_or_folder, &|network| {
        let held = Store::locate().ok().map(|store| store.path(network)).filter(|path| path.exists());
        held.ok_or_else(|| Error::Missing(format!("{network} is neither in it nor in the cache")))
    })
}

/// Opens a network, first fetching it if need be.
pub fn open(network: Network) -> Result<Whisper, Error> {
    Whisper::open(network, &locate(network, None)?)
}

fn locate(network: Network, checkpoints: Option<&Path>) -> Result<PathBuf, Error> {
    let path = Store::locate().and_then(|store| store.pull(network, checkpoints));
    path.map_err(|error| Error::Model(format!("{error:#}")))
}

/// The folder that holds the prepared networks. Any number of processes may share it.
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// `DIALTONGUE_CACHE`, or else `dialtongue` in the user's cache folder.
    pub fn locate() -> Result<Self> {
        let named = std::env::var_os("DIALTONGUE_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = named.or_else(|| Some(dirs::cache_dir()?.join("dialtongue")));
        Ok(Self { folder: folder.context("there is no cache folder for weights; set DIALTONGUE_CACHE")? })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Where the network is, once it has been pulled.
    pub fn path(&self, network: Network) -> PathBuf {
        self.folder.join(network.file_name())
    }

    /// What pulling the network would still have to fetch.
    pub fn bytes_to_fetch(&self, network: Network) -> u64 {
        let held = self.path(network).with_extension("partial").metadata().map_or(0, |file| file.len());
        source::pin(network).excerpt_bytes.saturating_sub(held)
    }

    /// Whether the network is here and whole.
    pub fn holds(&self, network: Network) -> bool {
        Whisper::open(network, &self.path(network)).is_ok()
    }

    /// Makes sure that the network is here, reading it from a folder of checkpoints if one is given.
    pub fn pull(&self, network: Network, checkpoints: Option<&Path>) -> Result<PathBuf> {
        let path = self.path(network);
        // Checked before the lock too, so that a full store may be read-only.
        if path.exists() {
            return Ok(path);
        }
        let _lock = self.lock(network)?;
        if !path.exists() {
            let source = checkpoints.map_or_else(|| Source::hub(network), |folder| Source::folder(network, folder))?;
            fetch::install(network, &source, &path.with_extension("partial"), &path)
                .map_err(|error| anyhow!("cannot get {network} from {source}: {error:#}. {}", source.way_out()))?;
        }
        Ok(path)
    }

    /// Deletes the network and any part of a download. A process that has it open is not disturbed.
    pub fn remove(&self, network: Network) -> Result<()> {
        let (_lock, path) = (self.lock(network)?, self.path(network));
        for path in [path.with_extension("partial"), path.with_extension("unfinished"), path] {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed.with_context(|| path.display().to_string())?,
            }
        }
        Ok(())
    }

    /// Waits for any other process that is working on the network.
    fn lock(&self, network: Network) -> Result<File> {
        let lock = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(self.path(network).with_extension("lock"))?;
            if file.try_lock().is_err() {
                eprintln!("Waiting for another process that is fetching {network}");
                file.lock()?;
            }
            std::io::Result::Ok(file)
        };
        lock().with_context(|| {
            format!(
                "cannot change the weights in {}; set DIALTONGUE_CACHE to a folder that can be written",
                self.folder.display()
            )
        })
    }
}
