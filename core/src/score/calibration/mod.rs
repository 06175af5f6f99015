//! Fuses the scorers' sums into log-likelihoods whose probabilities mean what they say.
//!
//! `(sum of weight * scorer's sum + offset * seconds) / (1 + seconds / saturation)`
//!
//! The divisor is there because one speaker's frames are not independent: whatever in a voice or a
//! line resembles a language goes on doing so, and must not add up to certainty.

mod fit;

use serde::{Deserialize, Serialize};

pub use self::fit::Observation;
use super::Evidence;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    /// One for each scorer.
    weights: Vec<f64>,
    /// One for each language.
    offsets_per_second: Vec<f64>,
    saturation_seconds: f64,
}

impl Calibration {
    /// Takes every language as equally likely: a stand-in while evidence is gathered for a fit.
    pub fn flat(scorers: usize, languages: usize) -> Self {
        Self { weights: vec![0.0; scorers], offsets_per_second: vec![0.0; languages], saturation_seconds: 1.0 }
    }

    /// Leaves the order of the languages to the scorers alone.
    pub fn drop_offsets(&mut self) {
        self.offsets_per_second.fill(0.0);
        self.weights.iter_mut().for_each(|weight| *weight = weight.max(1e-6));
    }

    pub fn weighs(&self, scorer: usize) -> bool {
        self.weights[scorer] > 0.0
    }

    pub fn suits(&self, scorers: usize, languages: usize) -> bool {
        (self.weights.len(), self.offsets_per_second.len()) == (scorers, languages)
            && self.weights.iter().chain(&self.offsets_per_second).all(|value| value.abs() < 1e9)
            && self.saturation_seconds > 0.0
    }

    /// One for each language; `None` before any speech, and all equal until a scorer has found something.
    pub fn log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        if evidence.frames == 0 {
            return None;
        }
        if evidence.sums.iter().all(|sums| sums.count == 0) {
            return Some(vec![0.0; self.offsets_per_second.len()]);
        }
        let seconds = evidence.seconds();
        let mut values: Vec<f64> = self.offsets_per_second.iter().map(|offset| offset * seconds).collect();
        for (weight, sums) in self.weights.iter().zip(&evidence.sums) {
            values.iter_mut().zip(&sums.values).for_each(|(value, sum)| *value += weight * sum);
        }
        values.iter_mut().for_each(|value| *value *= discount(seconds, self.saturation_seconds));
        Some(values)
    }
}

fn discount(seconds: f64, saturation_seconds: f64) -> f64 {
    1.0 / (1.0 + seconds / saturation_seconds)
}
