//! The figures for one length of trial. Rates are fractions; one that the trials cannot give is `None`.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use super::details::Details;
use super::detection::{Claim, Claims};
use super::trials::Judged;
use crate::decide::{log_sum_exp, sole_best};
use crate::{Language, Outcome};

const BOOTSTRAP_ROUNDS: usize = 400;

/// The figures for one length of trial.
#[derive(Debug, Serialize)]
pub struct Metrics {
    /// The length of a trial.
    pub seconds: f64,
    /// How many there were.
    pub trials: usize,
    /// The share whose top-scoring language is right. One that is unanswered counts as wrong.
    pub accuracy: Option<f64>,
    /// The share with no top-scoring language: there was no speech, or no salient sequence.
    pub unanswered: Option<f64>,
    /// The share that were `identified`.
    pub identified: Option<f64>,
    /// The share of those that are right.
    pub precision: Option<f64>,
    /// The equal error rate over every pair of trial and candidate.
    pub pooled_eer: Option<f64>,
    /// Its 95% interval, by resampling trials.
    pub pooled_eer_interval: Option<[f64; 2]>,
    /// NIST's average detection cost, with a target prior of one half.
    pub cavg: Option<f64>,
    /// The cost of the log-likelihood ratios in bits: 0 is perfect, 1 is knowing nothing.
    pub cllr: Option<f64>,
    /// The part of `cllr` that perfect calibration would remove.
    pub calibration_loss: Option<f64>,
    /// The mean gap between the top probability and how often it is right.
    pub ece: Option<f64>,
    /// Each candidate that had trials.
    pub languages: Vec<LanguageMetrics>,
    /// The mistakes, commonest first.
    pub confusions: Vec<Confusion>,
    /// What only a report shows.
    #[serde(skip)]
    pub details: Details,
}

/// The figures for one language.
#[derive(Debug, Serialize)]
pub struct LanguageMetrics {
    /// The language.
    pub language: Language,
    /// Trials in it.
    pub trials: usize,
    /// The share of those where it scored highest.
    pub accuracy: f64,
    /// The equal error rate of detecting it among all trials.
    pub eer: Option<f64>,
}

/// One kind of mistake.
#[derive(Debug, Serialize)]
pub struct Confusion {
    /// The label.
    pub language: Language,
    /// The top-scoring language; `None` if there was none.
    pub taken_for: Option<Language>,
    /// How often.
    pub trials: usize,
}

impl Metrics {
    pub(super) fn new(seconds: f64, candidates: &[Language], trials: &[&Judged]) -> Self {
        let ratios: Vec<Vec<f64>> = trials.iter().map(|trial| log_ratios(&trial.log_likelihoods)).collect();
        let claims_of = |language: usize| {
            let claim = move |(trial, (judged, ratios)): (usize, (&&Judged, &Vec<f64>))| Claim {
                log_ratio: ratios[language],
                is_true: judged.language == language,
                trial,
            };
            trials.iter().zip(&ratios).enumerate().map(claim)
        };
        let language_metrics = |(index, language): (usize, &Language)| {
            let own = || trials.iter().filter(move |trial| trial.language == index);
            Some(LanguageMetrics {
                language: language.clone(),
                trials: own().count(),
                accuracy: share(own().map(|trial| is_right(trial)))?,
                eer: Claims::new(claims_of(index)).equal_error_rate(|_| 1.0),
            })
        };
        let pooled = Claims::new((0..candidates.len()).flat_map(claims_of));
        let is_identified = |trial: &&&Judged| trial.outcome == Outcome::Identified;
        let (cllr, details) = (pooled.cost_bits(), Details::new(candidates, trials, &pooled));
        Self {
            seconds,
            trials: trials.len(),
            accuracy: share(trials.iter().map(|trial| is_right(trial))),
            unanswered: share(trials.iter().map(|trial| top(trial).is_none())),
            identified: share(trials.iter().map(|trial| is_identified(&trial))),
            precision: share(trials.iter().filter(is_identified).map(|trial| is_right(trial))),
            pooled_eer: pooled.equal_error_rate(|_| 1.0),
            pooled_eer_interval: bootstrap(&pooled, trials.len()),
            cavg: average_cost(trials, &ratios),
            cllr,
            calibration_loss: cllr.zip(pooled.least_cost_bits()).map(|(cost, least)| cost - least),
            ece: details.calibration_error(),
            languages: candidates.iter().enumerate().filter_map(language_metrics).collect(),
            confusions: confusions(candidates, trials),
            details,
        }
    }
}

pub fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

pub fn share(cases: impl Iterator<Item = bool>) -> Option<f64> {
    mean(cases.map(f64::from))
}

pub(super) fn top(trial: &Judged) -> Option<usize> {
    sole_best(&trial.log_likelihoods)
}

fn is_right(trial: &Judged) -> bool {
    top(trial) == Some(trial.language)
}

/// Each language against the mean of the others.
fn log_ratios(scores: &[f64]) -> Vec<f64> {
    let ratio = |own: usize| {
        let others = scores[..own].iter().chain(&scores[own + 1..]).copied();
        scores[own] - log_sum_exp(others) + (scores.len() as f64 - 1.0).ln()
    };
    (0..scores.len()).map(ratio).collect()
}

fn bootstrap(claims: &Claims, trials: usize) -> Option<[f64; 2]> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let resample = |_| {
        let mut counts = vec![0.0; trials];
        (0..trials).for_each(|_| counts[random.random_range(0..trials)] += 1.0);
        claims.equal_error_rate(|trial| counts[trial])
    };
    let mut rates: Vec<f64> = (0..BOOTSTRAP_ROUNDS).map(resample).collect::<Option<_>>()?;
    rates.sort_by(f64::total_cmp);
    let tail = BOOTSTRAP_ROUNDS / 40;
    // Resampling finds no errors where there were none, but a rate up to this could have given none by luck.
    let unseen = 1.0 - 0.025f64.powf(1.0 / trials as f64);
    Some([rates[tail], rates[BOOTSTRAP_ROUNDS - 1 - tail].max(unseen)])
}

fn average_cost(trials: &[&Judged], ratios: &[Vec<f64>]) -> Option<f64> {
    let mut by_language: BTreeMap<usize, Vec<&Vec<f64>>> = BTreeMap::new();
    for (trial, ratios) in trials.iter().zip(ratios) {
        by_language.entry(trial.language).or_default().push(ratios);
    }
    let accepted = |target: usize, spoken: usize| share(by_language[&spoken].iter().map(|ratios| ratios[target] > 0.0));
    let cost = |&target: &usize| {
        let false_alarms =
            by_language.keys().filter(|&&other| other != target).filter_map(|&other| accepted(target, other));
        Some((1.0 - accepted(target, target)? + mean(false_alarms)?) / 2.0)
    };
    mean(by_language.keys().filter_map(cost))
}

fn confusions(candidates: &[Language], trials: &[&Judged]) -> Vec<Confusion> {
    let mut counts: BTreeMap<(usize, Option<usize>), usize> = BTreeMap::new();
    for trial in trials.iter().filter(|trial| !is_right(trial)) {
        *counts.entry((trial.language, top(trial))).or_default() += 1;
    }
    let describe = |((language, top), trials): ((usize, Option<usize>), usize)| Confusion {
        language: candidates[language].clone(),
        taken_for: top.map(|top| candidates[top].clone()),
        trials,
    };
    let mut confusions: Vec<_> = counts.into_iter().map(describe).collect();
    confusions.sort_by_key(|confusion| std::cmp::Reverse(confusion.trials));
    confusions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example() {
        let trial = |language, english: f64| Judged {
            length: 0,
            language,
            outcome: if english > 0.9 { Outcome::Identified } else { Outcome::Undecided },
            clips: Vec::new(),
            log_likelihoods: vec![english.ln(), (1.0 - english).ln()],
        };
        let trials = [trial(0, 0.95), trial(0, 0.95), trial(0, 0.75), trial(1, 0.25), trial(1, 0.65)];
        let candidates = ["en", "es"].map(|tag| tag.parse().unwrap());
        let metrics = Metrics::new(3.0, &candidates, &Vec::from_iter(&trials));

        assert_eq!((metrics.accuracy, metrics.identified, metrics.precision), (Some(0.8), Some(0.4), Some(1.0)));
        assert_eq!(metrics.cavg, Some(0.25));
        assert!((metrics.pooled_eer.unwrap() - 0.2).abs() < 1e-9);
        assert!((metrics.ece.unwrap() - (0.1 + 0.5 + 0.65) / 5.0).abs() < 1e-9);
        assert!(metrics.languages[1].accuracy == 0.5 && metrics.languages[1].eer.unwrap() < 1e-9);
        let [Confusion { language, taken_for: Some(taken_for), trials: 1 }] = &metrics.confusions[..] else { panic!() };
        assert_eq!((language.as_str(), taken_for.as_str()), ("es", "en"));

        let [low, high] = Metrics::new(3.0, &candidates, &[&trials[0], &trials[3]]).pooled_eer_interval.unwrap();
        assert!(low == 0.0 && (high - 0.842).abs() < 1e-3, "two right answers prove little: {low} to {high}");
    }
}
