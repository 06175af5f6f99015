//! What `train --from` adds to a cascade: heads that weigh each taught language against the others
//! and against all the rest. The rest share what is left in their old proportions, so a lesson
//! cannot change which of them wins.

mod fit;
mod forecast;
pub mod memory;
mod teach;

use nalgebra::{DMatrix, DVector};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

pub use self::teach::teach;
use super::fusion::sharpness;
use super::head::Head;
use crate::Language;
use crate::decide::log_sum_exp;
use crate::error::{Result, fail};
use crate::model::Files;
use crate::whisper::{Network, Reading};

/// Each stage has a head on each part of its reading.
const PARTS: usize = Reading::PARTS.len();
/// The terms that come from the untaught model's answer. See [`Classes::terms`].
const UNTAUGHT_TERMS: usize = 2;
const LENGTH_EXPONENT: f64 = 0.4;
/// The untaught model is never so sure that a language is absent that a lesson cannot overrule it.
const LEAST_LOG_PROBABILITY: f64 = -12.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    /// New languages, and known ones that were adapted.
    pub languages: Vec<Language>,
    /// The next network is asked whenever the new languages together have at least this probability.
    suspicion: f64,
    /// For each stage and those before it.
    fusions: Vec<Fusion>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Fusion {
    weights: Vec<f64>,
    /// For each taught language, and last for the rest.
    offsets: Vec<f64>,
}

/// The taught languages, and one more class for the rest.
#[derive(Clone)]
struct Classes {
    /// For each taught language: its position, and that of the known language which it is or narrows.
    taught: Vec<(usize, Option<usize>)>,
    rest: Vec<usize>,
    /// The new languages' positions start here.
    known: usize,
}

#[derive(Clone)]
pub struct Lesson {
    settings: Settings,
    classes: Classes,
    /// Stage by stage, one for each part.
    heads: Vec<Head>,
}

impl Classes {
    /// `all` starts with the `known` languages.
    fn new(taught: &[Language], all: &[Language], known: usize) -> Self {
        let place = |language: &Language| {
            let kin = all[..known].iter().position(|other| language == other || language.narrows(other));
            (all.iter().position(|other| other == language).expect("it is among all"), kin)
        };
        let rest = (0..known).filter(|&language| !taught.contains(&all[language])).collect();
        Self { taught: taught.iter().map(place).collect(), rest, known }
    }

    fn languages(&self) -> usize {
        self.taught.len() + self.rest.len()
    }

    fn of(&self, language: usize) -> usize {
        self.taught.iter().position(|&(own, _)| own == language).unwrap_or(self.taught.len())
    }

    fn log_probability_of_rest(&self, untaught: &[f64]) -> f64 {
        log_sum_exp(self.rest.iter().map(|&language| untaught[language]))
    }

    /// A row for each class, with each head's score, then what the untaught model gives it, then
    /// how sure that model is of one of the rest.
    fn terms(&self, head_scores: &[Array1<f32>], untaught: &[f64], seconds: f64) -> DMatrix<f64> {
        let best_of_rest =
            |of: &dyn Fn(usize) -> f64| self.rest.iter().map(|&at| of(at)).fold(LEAST_LOG_PROBABILITY, f64::max);
        let term = |class: usize, column: usize| match (head_scores.get(column), self.taught.get(class)) {
            (Some(scores), Some(&(language, _))) => f64::from(scores[language]) * sharpness(seconds, LENGTH_EXPONENT),
            (Some(scores), None) => best_of_rest(&|at| scores[at].into()) * sharpness(seconds, LENGTH_EXPONENT),
            (None, Some(&(_, kin))) => {
                kin.filter(|_| column == head_scores.len()).map_or(0.0, |kin| untaught[kin].max(LEAST_LOG_PROBABILITY))
            }
            (None, None) if column == head_scores.len() => {
                self.log_probability_of_rest(untaught).max(LEAST_LOG_PROBABILITY)
            }
            (None, None) => best_of_rest(&|at| untaught[at]),
        };
        DMatrix::from_fn(self.taught.len() + 1, head_scores.len() + UNTAUGHT_TERMS, term)
    }

    /// A log-probability for every language.
    fn combine(&self, fusion: &Fusion, terms: &DMatrix<f64>, untaught: &[f64]) -> Vec<f64> {
        let logits = terms * DVector::from_column_slice(&fusion.weights) + DVector::from_column_slice(&fusion.offsets);
        let logs = logits.add_scalar(-log_sum_exp(logits.iter().copied()));
        let (shift, mut combined) =
            (logs[self.taught.len()] - self.log_probability_of_rest(untaught), vec![0.0; self.languages()]);
        self.rest.iter().for_each(|&language| combined[language] = untaught[language] + shift);
        self.taught.iter().zip(&logs).for_each(|(&(language, _), &log)| combined[language] = log);
        combined
    }

    fn chance_of_new(&self, log_probabilities: &[f64]) -> f64 {
        log_probabilities[self.known..].iter().map(|log| log.exp()).sum()
    }
}

fn head_files(networks: impl Iterator<Item = Network>) -> impl Iterator<Item = (String, usize)> {
    networks.flat_map(|network| Reading::PARTS.map(|part| (format!("lesson-{part}-{network}"), network.width())))
}

fn head_scores(heads: &[Head], readings: &[Reading]) -> Vec<Array1<f32>> {
    let parts = readings.iter().flat_map(Reading::parts);
    heads.iter().zip(parts).map(|(head, part)| head.scores(part.view())).collect()
}

impl Lesson {
    pub(super) fn load(settings: &Settings, cascade: &super::Settings, files: &Files) -> Result<Self> {
        let classes = Classes::new(&settings.languages, &cascade.all_languages(), cascade.languages.len());
        let suits = |(Fusion { weights, offsets }, stages): (&Fusion, usize)| {
            (weights.len(), offsets.len()) == (stages * PARTS + UNTAUGHT_TERMS, classes.taught.len() + 1)
                && weights.iter().chain(offsets).all(|value| value.abs() < 1e6)
        };
        if settings.fusions.len() != cascade.stages.len()
            || !settings.fusions.iter().zip(1..).all(suits)
            || classes.languages() != cascade.all_languages().len()
        {
            fail!(Model, "model.toml is damaged: its lesson does not suit its languages and networks");
        }
        let read = |(file, width): (String, usize)| {
            files.read(&file, |tensors| Head::from_tensors(tensors, classes.languages(), width))
        };
        let heads = head_files(cascade.stages.iter().map(|stage| stage.network)).map(read).collect::<Result<_>>()?;
        Ok(Self { settings: settings.clone(), classes, heads })
    }

    pub(super) fn save(&self, cascade: &super::Settings, files: &mut Files) {
        for ((file, _), head) in head_files(cascade.stages.iter().map(|stage| stage.network)).zip(&self.heads) {
            files.write(&file, &head.to_tensors());
        }
    }

    /// A log-probability for every language, from the first few stages' readings and what the
    /// untaught model makes of them.
    pub fn apply(&self, readings: &[Reading], untaught: &[f64], seconds: f64) -> Vec<f64> {
        let terms = self.classes.terms(&head_scores(&self.heads, readings), untaught, seconds);
        self.classes.combine(&self.settings.fusions[readings.len() - 1], &terms, untaught)
    }

    /// Whether this could be a new language that the networks so far have taken for a known one.
    pub fn suspects(&self, log_probabilities: &[f64]) -> bool {
        self.classes.chance_of_new(log_probabilities) >= self.settings.suspicion
    }
}
