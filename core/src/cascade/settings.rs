//! A cascade's part of `model.toml`.

use serde::{Deserialize, Serialize};

use super::fusion::Fusion;
use super::lesson;
use crate::Language;
use crate::whisper::{self, Network};

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    /// In the order of every per-language table. Any that a lesson added come after them.
    pub(super) languages: Vec<Language>,
    pub stages: Vec<StageSettings>,
    pub(super) lesson: Option<lesson::Settings>,
}

impl Settings {
    /// Whether each fusion has a weight for each of its terms.
    pub(super) fn are_consistent(&self) -> bool {
        let suits = |(before, stage): (usize, &StageSettings)| stage.fusion.suits(before + 1);
        !self.stages.is_empty() && self.stages.iter().enumerate().all(suits)
    }

    pub fn all_languages(&self) -> Vec<Language> {
        let taught = self.lesson.iter().flat_map(|lesson| &lesson.languages);
        self.languages.iter().chain(taught.filter(|taught| !self.languages.contains(taught))).cloned().collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StageSettings {
    pub(super) network: Network,
    /// The silence after the speech that the heads were fitted with, in steps of 20 ms.
    #[serde(default = "one_second")]
    pub(super) silent_positions: usize,
    /// Of this stage's network and all before it.
    #[serde(flatten)]
    pub(super) fusion: Fusion,
}

fn one_second() -> usize {
    whisper::MOST_SILENT_POSITIONS
}
