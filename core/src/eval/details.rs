//! The curves and cases behind the figures for one length of trial.

use super::detection::Claims;
use super::metrics::top;
use super::trials::Judged;
use crate::Language;
use crate::corpus::Clip;
use crate::decide::log_sum_exp;

const RELIABILITY_BINS: usize = 10;
const WORST_KEPT: usize = 20;

/// What a report draws.
#[derive(Debug)]
pub struct Details {
    /// False-alarm and miss rates, pooled over the languages, as the threshold rises.
    pub trade_offs: Vec<[f64; 2]>,
    /// The answered trials by their top probability, in tenths; empty tenths are left out.
    pub reliability: Vec<ReliabilityBin>,
    /// The mistakes that gave the label the least probability.
    pub worst: Vec<WorstTrial>,
}

/// Trials with about the same top probability.
#[derive(Debug)]
pub struct ReliabilityBin {
    /// Their mean top probability.
    pub probability: f64,
    /// The share in which that language was right.
    pub accuracy: f64,
    /// How many there were.
    pub trials: usize,
}

/// A mistake.
#[derive(Debug)]
pub struct WorstTrial {
    /// What was played.
    pub clips: Vec<Clip>,
    /// The label, and its probability.
    pub language: (Language, f64),
    /// The top-scoring language, and its probability.
    pub taken_for: (Language, f64),
}

impl Details {
    pub(super) fn new(candidates: &[Language], trials: &[&Judged], claims: &Claims) -> Self {
        let (mut bins, mut worst) = ([(0.0, 0.0, 0); RELIABILITY_BINS], Vec::new());
        for trial in trials {
            let Some(top) = top(trial) else { continue };
            let total = log_sum_exp(trial.log_likelihoods.iter().copied());
            let chance = |language: usize| (trial.log_likelihoods[language] - total).exp();
            let bin = &mut bins[((chance(top) * RELIABILITY_BINS as f64) as usize).min(RELIABILITY_BINS - 1)];
            *bin = (bin.0 + chance(top), bin.1 + f64::from(top == trial.language), bin.2 + 1);
            if top != trial.language {
                let [language, taken_for] = [trial.language, top].map(|at| (candidates[at].clone(), chance(at)));
                worst.push(WorstTrial { clips: trial.clips.clone(), language, taken_for });
            }
        }
        worst.sort_by(|a, b| a.language.1.total_cmp(&b.language.1));
        worst.truncate(WORST_KEPT);
        let average = |(chances, right, trials): (f64, f64, usize)| {
            (trials > 0).then(|| ReliabilityBin {
                probability: chances / trials as f64,
                accuracy: right / trials as f64,
                trials,
            })
        };
        Self {
            trade_offs: claims.trade_offs().collect(),
            reliability: bins.into_iter().filter_map(average).collect(),
            worst,
        }
    }

    pub(super) fn calibration_error(&self) -> Option<f64> {
        let trials: usize = self.reliability.iter().map(|bin| bin.trials).sum();
        let gaps = self.reliability.iter().map(|bin| (bin.probability - bin.accuracy).abs() * bin.trials as f64);
        (trials > 0).then(|| gaps.sum::<f64>() / trials as f64)
    }
}
