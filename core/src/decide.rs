//! From log-likelihoods to probabilities and an outcome.

use crate::Outcome;

/// A candidate this likely is the answer.
const THRESHOLD: f64 = 0.9;

pub struct Decision {
    pub outcome: Outcome,
    /// Each candidate's position in the model and its probability, best first.
    pub ranking: Vec<(usize, f64)>,
}

/// The candidates are taken as equally likely beforehand.
pub fn decide(log_likelihoods: Option<&[f64]>, candidates: &[usize]) -> Decision {
    let Some(log_likelihoods) = log_likelihoods else {
        return Decision { outcome: Outcome::NoSpeech, ranking: Vec::new() };
    };
    let total = log_sum_exp(candidates.iter().map(|&language| log_likelihoods[language]));
    let mut ranking: Vec<_> =
        candidates.iter().map(|&language| (language, (log_likelihoods[language] - total).exp())).collect();
    ranking.sort_by(|a, b| log_likelihoods[b.0].total_cmp(&log_likelihoods[a.0]));
    let outcome = if ranking[0].1 >= THRESHOLD { Outcome::Identified } else { Outcome::Undecided };
    Decision { outcome, ranking }
}

pub fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + values.map(|value| (value - largest).exp()).sum::<f64>().ln()
}
