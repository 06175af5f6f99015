//! A model: a folder with `model.toml` and safetensors files, immutable once loaded.

mod folder;
mod manifest;
mod tensors;

use std::any::Any;
use std::borrow::Cow;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, include_dir};

pub use self::folder::{check_destination, sync_folder};
pub use self::manifest::Description;
use self::manifest::Manifest;
pub use self::tensors::{Files, Tensors};
use crate::Language;
use crate::cascade::Cascade;
use crate::engine::{Engine, TICK_SAMPLES};
use crate::error::{Error, Result, fail};
use crate::mixtures::Mixtures;
use crate::whisper::{Network, Threads, Whisper};

const NOT_FOR_LANGUAGES: &str = "it verifies speakers, and does not tell languages apart";

const PAGE_BYTES: usize = 4_096;

static EMBEDDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/models");

/// A model that needs no folder.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    /// What users call it.
    pub name: &'static str,
    /// A few words on when to choose it.
    pub summary: &'static str,
    /// The networks whose weights it needs. They are not embedded.
    pub networks: &'static [Network],
    folder: &'static str,
}

/// All that is needed to tell some languages apart. One model serves any number of calls.
pub struct Model {
    pub(crate) engine: Arc<dyn Engine>,
}

impl Model {
    /// The model to use when none is named.
    pub const DEFAULT: &str = "auto";
    /// The models that need no folder.
    pub const BUILT_IN: [BuiltIn; 3] = [
        BuiltIn { name: "auto", summary: "100 languages; the most accurate", networks: &Network::ALL, folder: "auto" },
        BuiltIn {
            name: "fast",
            summary: "100 languages; less CPU and memory",
            networks: &[Network::Base],
            folder: "auto",
        },
        BuiltIn { name: "classic", summary: "English and Spanish; no download", networks: &[], folder: "classic" },
    ];

    pub(crate) fn new(engine: impl Engine) -> Self {
        Self { engine: Arc::new(engine) }
    }

    /// The built-in model of this name. A folder with such a name is written `./auto`.
    pub fn built_in(name: &Path) -> Option<BuiltIn> {
        Self::BUILT_IN.into_iter().find(|model| name.as_os_str().eq_ignore_ascii_case(model.name))
    }

    /// Loads a built-in model or a folder that holds all that it needs.
    pub fn load(name_or_folder: impl AsRef<Path>) -> Result<Arc<Self>> {
        Self::load_with(name_or_folder.as_ref(), &|network| fail!(Missing, "it needs the weights of {network}"))
    }

    /// Loads a built-in model or a folder. `locate` is asked for each prepared network that the
    /// model needs and does not hold, once its other files have been read.
    pub fn load_with(name_or_folder: &Path, locate: &dyn Fn(Network) -> Result<PathBuf>) -> Result<Arc<Self>> {
        let built_in = Self::built_in(name_or_folder);
        let open = |network: Network| match name_or_folder.join(network.file_name()) {
            own if built_in.is_none() && own.exists() => Whisper::open(network, &own),
            _ => Whisper::open(network, &locate(network)?),
        };
        read(name_or_folder, |description, read_files| {
            let files = &read_files()?;
            Ok(Arc::new(match description {
                Description::Mixtures { settings, calibration } => {
                    Self::new(Mixtures::load(settings, calibration, files, open)?)
                }
                Description::Cascade(mut settings) => {
                    settings.stages.truncate(built_in.map_or(usize::MAX, |model| model.networks.len()));
                    Self::new(Cascade::load(settings, files, open)?)
                }
                Description::Speakers(_) => fail!(Model, "{NOT_FOR_LANGUAGES}"),
            }))
        })
    }

    /// A model's languages, from its manifest alone, so that a request can be checked before a download.
    pub fn languages_of(name_or_folder: &Path) -> Result<Vec<Language>> {
        read(name_or_folder, |description, _| description.languages().ok_or(Error::Model(NOT_FOR_LANGUAGES.into())))
    }

    /// Fails if [`save`](Self::save) would, so that this is known before a long training run.
    pub fn check_destination(folder: &Path) -> Result<()> {
        check_destination(folder, false)
    }

    /// Writes the folder whole or not at all. It may be new, empty, or hold a model and nothing else.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.save_beside(folder, &[])
    }

    /// Like [`save`](Self::save), with the networks' weights too, so that the folder needs nothing else.
    pub fn save_with_networks(&self, folder: &Path) -> Result<()> {
        let networks = self.engine.networks().into_iter();
        let files = Vec::from_iter(networks.map(|whisper| (whisper.network().file_name(), whisper.bytes())));
        self.save_beside(folder, &files)
    }

    fn save_beside(&self, folder: &Path, others: &[(String, &[u8])]) -> Result<()> {
        let mut files = Files::default();
        write(folder, self.engine.save(&mut files), &files, others)
    }

    pub(crate) fn engine_as<E: Engine>(&self) -> Option<&E> {
        (self.engine.as_ref() as &dyn Any).downcast_ref()
    }

    /// Runs every scorer once, so that the first call does not wait for weights to be read from disk.
    pub fn warm_up(&self) {
        let mut listener = self.engine.clone().listen(Threads::ONE);
        listener.hear(&[0.0; TICK_SAMPLES as usize], true);
        // Silence is vetoed before it reaches the larger network.
        for whisper in self.engine.networks() {
            std::hint::black_box(whisper.bytes().iter().step_by(PAGE_BYTES).fold(0, |sum, byte| sum ^ byte));
        }
        listener.judge(0..TICK_SAMPLES, &|_| true);
    }

    /// The languages that it tells apart.
    pub fn languages(&self) -> &[Language] {
        self.engine.languages()
    }

    /// What its scorers listen to.
    pub fn features(&self) -> String {
        self.engine.features()
    }

    /// The names of the scorers that it fuses.
    pub fn scorers(&self) -> Vec<String> {
        self.engine.scorers()
    }
}

/// Writes a model's folder, with `others` beside the files that its manifest lists.
pub fn write(folder: &Path, description: Description, files: &Files, others: &[(String, &[u8])]) -> Result<()> {
    let is_for_speakers = matches!(description, Description::Speakers(_));
    let manifest = Manifest::new(description, files.checksums()).to_text();
    let others = others.iter().map(|(name, bytes)| (name.as_str(), *bytes));
    folder::write(folder, files.iter().chain(others).chain([(manifest::FILE, manifest.as_bytes())]), is_for_speakers)
}

/// Runs `make` on a model's manifest and a way to read and verify its other files, and names the
/// model if anything is wrong.
pub fn read<T>(
    name_or_folder: &Path,
    make: impl FnOnce(Description, &dyn Fn() -> Result<Files>) -> Result<T>,
) -> Result<T> {
    let (built_in, shown) = (Model::built_in(name_or_folder), name_or_folder.display());
    if built_in.is_none() && !name_or_folder.is_dir() {
        let names = Model::BUILT_IN.map(|model| model.name).join(", ");
        fail!(Options, "no model {shown}: it is neither a folder nor one of {names}");
    }
    let read_file = |name: &str| {
        let bytes = match built_in {
            Some(BuiltIn { folder, .. }) => EMBEDDED
                .get_file(format!("{folder}/{name}"))
                .map(|file| file.contents().into())
                .ok_or(ErrorKind::NotFound.into()),
            None => fs::read(name_or_folder.join(name)).map(Cow::from),
        };
        bytes.map_err(Error::at(name.as_ref()))
    };
    let manifest = read_file(manifest::FILE).and_then(|bytes| Manifest::parse(&bytes));
    manifest
        .and_then(|manifest| make(manifest.description, &|| Files::verified(&manifest.checksums, read_file)))
        .map_err(|error| {
            let kind = if matches!(error, Error::Missing(_)) { Error::Missing } else { Error::Model };
            kind(format!("cannot load the model {shown}: {error}"))
        })
}
