//! `model.toml`: what a model is, its calibration, and a checksum for each of its files.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, fail};
use crate::score::Calibration;
use crate::whisper::Network;
use crate::{Language, cascade, mixtures, speaker};

pub const FILE: &str = "model.toml";

/// Covers the files and all that gives their numbers meaning: the features, the segmenters and
/// the scoring rules. Released versions must go on loading. Version 2 adds a cascade's length of silence.
const FORMAT_VERSION: u32 = 2;

/// Which engine a model is for, and that engine's settings.
#[derive(Serialize, Deserialize)]
#[serde(tag = "engine", rename_all = "lowercase")]
pub enum Description {
    Mixtures {
        #[serde(flatten)]
        settings: mixtures::Settings,
        calibration: Calibration,
    },
    Cascade(cascade::Settings),
    Speakers(speaker::Settings),
}

impl Description {
    /// `None` for a model of speakers.
    pub fn languages(&self) -> Option<Vec<Language>> {
        match self {
            Self::Mixtures { settings, .. } => Some(settings.languages.clone()),
            Self::Cascade(settings) => Some(settings.all_languages()),
            Self::Speakers(_) => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    #[serde(flatten)]
    pub description: Description,
    /// CRC-32, by file name.
    pub checksums: BTreeMap<String, u32>,
}

impl Manifest {
    pub fn new(description: Description, checksums: BTreeMap<String, u32>) -> Self {
        // Earlier releases can read the other kinds, so those keep their version.
        let format_version = if matches!(description, Description::Cascade(_)) { FORMAT_VERSION } else { 1 };
        Self { format_version, description, checksums }
    }

    /// Whether a file of this name in the folder is part of the model.
    pub fn owns(&self, name: &str) -> bool {
        name == FILE
            || self.checksums.contains_key(name)
            || Network::ALL.iter().any(|network| network.file_name() == name)
    }

    pub fn to_text(&self) -> String {
        toml::to_string(self).expect("a manifest is plain data")
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        // The version is read first, since a newer manifest may differ in any other way.
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        match from_toml::<Version>(bytes)?.format_version {
            1..=FORMAT_VERSION => {}
            0 => fail!(Model, "{FILE} is damaged: there is no format version 0"),
            newer => fail!(
                Model,
                "its format version {newer} is newer than this release reads ({FORMAT_VERSION}); upgrade Dialtongue"
            ),
        }
        let manifest: Self = from_toml(bytes)?;
        let languages = manifest.description.languages();
        if languages
            .is_some_and(|languages| languages.len() < 2 || BTreeSet::from_iter(&languages).len() < languages.len())
        {
            fail!(Model, "{FILE} is damaged: it must list two or more distinct languages");
        }
        if let Some(name) = manifest.checksums.keys().find(|name| name.contains(['/', '\\'])) {
            fail!(Model, "{FILE} is damaged: it lists {name:?}, which is outside the folder");
        }
        Ok(manifest)
    }
}

fn from_toml<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    toml::from_slice(bytes).map_err(|error| Error::Model(format!("{FILE} is damaged: {}", error.message())))
}
