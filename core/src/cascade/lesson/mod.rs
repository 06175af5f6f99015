//! What `train --from` adds to a cascade: heads that know the taught languages, and steps that work
//! them into the answer. A lesson cannot change which of the other languages wins.

mod fit;
mod forecast;
mod line;
pub mod memory;
mod step;
mod teach;

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use self::step::{Fusion, Step};
pub use self::teach::teach;
use super::head::Head;
use crate::Language;
use crate::error::{Result, fail};
use crate::model::Files;
use crate::whisper::Reading;

/// Each stage has a head on each part of its reading.
const PARTS: usize = Reading::PARTS.len();

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    /// New languages, and known ones that were adapted.
    pub languages: Vec<Language>,
    /// The next network is asked whenever the added languages together have at least this probability.
    suspicion: f64,
    /// By stage and step. A stage's weigh its own heads and those before it.
    fusions: Vec<Vec<Fusion>>,
}

#[derive(Clone)]
pub struct Lesson {
    settings: Settings,
    steps: Vec<Step>,
    /// The positions of the languages that it adds.
    added: std::ops::Range<usize>,
    /// Stage by stage, one for each part.
    heads: Vec<Head>,
}

fn head_files(cascade: &super::Settings) -> impl Iterator<Item = (String, usize)> {
    let networks = cascade.stages.iter().map(|stage| stage.network);
    networks.flat_map(|network| Reading::PARTS.map(|part| (format!("lesson-{part}-{network}"), network.width())))
}

fn head_scores(heads: &[Head], readings: &[Reading]) -> Vec<Array1<f32>> {
    heads.iter().zip(readings.iter().flat_map(Reading::parts)).map(|(head, part)| head.scores(part.view())).collect()
}

impl Lesson {
    /// With no heads or fusions yet. `all` starts with the `known` languages.
    fn outline(languages: Vec<Language>, all: &[Language], known: usize) -> Self {
        let steps = Step::plan(&languages, all, known);
        let settings = Settings { languages, suspicion: 1.0, fusions: Vec::new() };
        Self { settings, steps, added: known..all.len(), heads: Vec::new() }
    }

    pub(super) fn load(settings: &Settings, cascade: &super::Settings, files: &Files) -> Result<Self> {
        let outline = Self::outline(settings.languages.clone(), &cascade.all_languages(), cascade.languages.len());
        let suit = |(fusions, stages): (&Vec<Fusion>, usize)| {
            fusions.len() == outline.steps.len()
                && outline.steps.iter().zip(fusions).all(|(step, fusion)| step.suits(fusion, stages * PARTS))
        };
        if settings.fusions.len() != cascade.stages.len() || !settings.fusions.iter().zip(1..).all(suit) {
            fail!(Model, "model.toml is damaged: its lesson does not suit its languages and networks");
        }
        let read = |(file, width): (String, usize)| {
            files.read(&file, |tensors| Head::from_tensors(tensors, outline.added.end, width))
        };
        Ok(Self { settings: settings.clone(), heads: head_files(cascade).map(read).collect::<Result<_>>()?, ..outline })
    }

    pub(super) fn save(&self, cascade: &super::Settings, files: &mut Files) {
        head_files(cascade).zip(&self.heads).for_each(|((file, _), head)| files.write(&file, &head.to_tensors()));
    }

    /// A log-probability for every language, from the first few stages' readings and what the
    /// untaught model makes of them.
    pub fn apply(&self, readings: &[Reading], mut answer: Vec<f64>, seconds: f64) -> Vec<f64> {
        let scores = head_scores(&self.heads, readings);
        answer.resize(self.added.end, f64::NEG_INFINITY);
        for (step, fusion) in self.steps.iter().zip(&self.settings.fusions[readings.len() - 1]) {
            step.apply(fusion, &scores, &mut answer, seconds);
        }
        answer
    }

    fn chance_of_added(&self, answer: &[f64]) -> f64 {
        answer[self.added.clone()].iter().map(|log| log.exp()).sum()
    }

    /// Whether this could be an added language that the networks so far have taken for a known one.
    pub fn suspects(&self, answer: &[f64]) -> bool {
        self.chance_of_added(answer) >= self.settings.suspicion
    }
}
