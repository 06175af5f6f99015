//! A model: a folder with `model.toml` and safetensors files, immutable once loaded.

mod folder;
mod manifest;
mod tensors;

use std::borrow::Cow;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use include_dir::{Dir, include_dir};

use self::manifest::Manifest;
pub use self::manifest::Settings;
pub use self::tensors::{Files, Tensors};
use crate::error::{Error, Result, fail};
use crate::gmm::Gmm;
use crate::score::{Calibration, Scorers};
use crate::{FeatureKind, Language, ScorerKind};

const SLICER_FILE: &str = "slicer";

static CLASSIC: Dir = include_dir!("$CARGO_MANIFEST_DIR/models/classic");

/// All that is needed to tell some languages apart. One model serves any number of calls.
#[derive(Clone)]
pub struct Model {
    pub(crate) settings: Settings,
    pub(crate) scorers: Scorers,
    pub(crate) calibration: Calibration,
}

impl Model {
    /// The model to use when none is named.
    pub const DEFAULT: &str = "classic";
    /// The names that need no folder.
    pub const BUILT_IN: [&str; 1] = ["classic"];

    /// Loads a built-in model by name, or else a folder. A folder with a built-in's name is `./classic`.
    pub fn load(name_or_folder: impl AsRef<Path>) -> Result<Arc<Self>> {
        let folder = name_or_folder.as_ref();
        let model = if folder.as_os_str() == "classic" {
            let read = |name: &str| CLASSIC.get_file(name).map(|file| file.contents().into());
            Self::read(&|name| read(name).ok_or(std::io::ErrorKind::NotFound.into()))
        } else if folder.is_dir() {
            Self::read(&|name| fs::read(folder.join(name)).map(Cow::from))
        } else {
            fail!(
                Model,
                "no model {}: it is neither a folder nor one of: {}",
                folder.display(),
                Self::BUILT_IN.join(", ")
            )
        };
        model
            .map(Arc::new)
            .map_err(|error| Error::Model(format!("cannot load the model {}: {error}", folder.display())))
    }

    fn read(read_file: &dyn Fn(&str) -> std::io::Result<Cow<'static, [u8]>>) -> Result<Self> {
        let read = |name: &str| read_file(name).map_err(Error::at(name.as_ref()));
        let Manifest { settings, calibration, checksums, .. } = Manifest::parse(&read(manifest::FILE)?)?;
        let files = Files::verified(&checksums, read)?;
        let slicer = files.read(SLICER_FILE, |tensors| Gmm::from_tensors(tensors, settings.features.shape().sliced))?;
        let members =
            settings.scorers.iter().map(|kind| kind.load(&files, &settings, &slicer)).collect::<Result<_>>()?;
        let scorers = Scorers { slicer: Arc::new(slicer), members, languages: settings.languages.len() };
        Ok(Self { settings, scorers, calibration })
    }

    /// Fails if [`save`](Self::save) would, so that this is known before a long training run.
    pub fn check_destination(folder: &Path) -> Result<()> {
        folder::check_destination(folder)
    }

    /// Writes the folder whole or not at all. It may be new, empty, or hold a model and nothing else.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut files = Files::default();
        files.write(SLICER_FILE, &self.scorers.slicer.to_tensors());
        self.scorers.members.iter().for_each(|scorer| scorer.save(&self.settings, &mut files));
        let manifest = Manifest::new(self.settings.clone(), self.calibration.clone(), files.checksums()).to_text();
        folder::write(folder, files.iter().chain([(manifest::FILE, manifest.as_bytes())]))
    }

    /// For the benchmark: the floating-point operations a second of the mixture kernel, on this thread.
    #[doc(hidden)]
    pub fn measure_slicer_flops(&self) -> f64 {
        self.scorers.slicer.measure_flops()
    }

    /// The languages that it tells apart.
    pub fn languages(&self) -> &[Language] {
        &self.settings.languages
    }

    /// What its scorers listen to.
    pub fn features(&self) -> FeatureKind {
        self.settings.features
    }

    /// The scorers that it fuses.
    pub fn scorers(&self) -> &[ScorerKind] {
        &self.settings.scorers
    }
}
