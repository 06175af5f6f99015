//! From log-likelihoods to probabilities and an outcome.

mod answers;

use self::answers::Answer;
pub use self::answers::{Group, Prior};
use crate::error::{Result, fail};
use crate::{Language, Outcome, SessionOptions};

const THRESHOLD: f64 = 0.92;
/// A long list holds rare languages that are taken for a close neighbour with too much confidence.
const THRESHOLD_FOR_MANY: f64 = 0.99;
/// No candidate is named once the chance that it is none of them reaches this.
pub const UNKNOWN_BAR: f64 = 0.5;
const MANY_ANSWERS: usize = 40;
/// The log-odds that a switch is to or from a language that is no candidate.
const STRANGER_LOG_PRIOR: f64 = -2.0;

/// A call's candidates and threshold, as positions in a model.
pub struct Question {
    answers: Vec<Answer>,
    /// The model's languages that are not candidates.
    others: Vec<usize>,
    threshold: f64,
}

pub struct Decision {
    pub outcome: Outcome,
    /// Every answer, best first.
    pub ranking: Vec<Ranked>,
    /// The chance that none of the candidates is spoken.
    pub unknown_probability: f64,
    /// The chance of a mistake, among the candidates or outside them, over what the threshold allows.
    pub risk: f64,
}

pub struct Ranked {
    pub answer: usize,
    pub log_likelihood: f64,
    pub probability: f64,
}

impl Question {
    pub fn new(options: &SessionOptions, known: &[Language]) -> Result<Self> {
        let answers = answers::answers(options, known)?;
        let threshold =
            options.threshold.unwrap_or(if answers.len() > MANY_ANSWERS { THRESHOLD_FOR_MANY } else { THRESHOLD });
        if !(threshold > 0.0 && threshold < 1.0) {
            fail!(Options, "the threshold is a probability above 0 and below 1, such as 0.9, not {threshold}");
        }
        let mut others = Vec::from_iter(0..known.len());
        others.retain(|other| !answers.iter().flat_map(|answer| &answer.members).any(|(member, _)| member == other));
        Ok(Self { answers, others, threshold })
    }

    pub fn answer_count(&self) -> usize {
        self.answers.len()
    }

    /// The positions in the model of an answer's languages. The first names it.
    pub fn members(&self, answer: usize) -> impl Iterator<Item = usize> + '_ {
        self.answers[answer].members.iter().map(|&(language, _)| language)
    }

    pub fn decide(&self, log_likelihoods: &[f64], speech_seconds: f64) -> Decision {
        let joint = self.log_joint(log_likelihoods);
        let total = log_sum_exp(joint.iter().copied());
        let mut order = Vec::from_iter(0..joint.len());
        order.sort_by(|&a, &b| joint[b].total_cmp(&joint[a]));
        let rank = |answer: usize| Ranked {
            answer,
            log_likelihood: joint[answer] - log_sum_exp(self.answers[answer].members.iter().map(|&(_, prior)| prior)),
            probability: (joint[answer] - total).exp(),
        };
        let ranking: Vec<_> = order.into_iter().map(rank).collect();

        let log_odds = self.log_likelihood_of_others(log_likelihoods) - total + self.unknown_log_prior(speech_seconds);
        let unknown_probability = 1.0 / (1.0 + (-log_odds).exp());
        let best = ranking[0].probability;
        let outcome = if best >= self.threshold && unknown_probability < UNKNOWN_BAR {
            Outcome::Identified
        } else if unknown_probability >= self.threshold.max(UNKNOWN_BAR) {
            Outcome::UnknownLanguage
        } else {
            Outcome::Undecided
        };
        let risk = (1.0 - best).max(unknown_probability) / (1.0 - self.threshold).min(0.5);
        Decision { outcome, ranking, unknown_probability, risk }
    }

    /// For each answer: the log of its prior times its likelihood.
    fn log_joint(&self, log_likelihoods: &[f64]) -> Vec<f64> {
        let joint = |&(language, prior): &(usize, f64)| log_likelihoods[language] + prior;
        self.answers.iter().map(|answer| log_sum_exp(answer.members.iter().map(joint))).collect()
    }

    fn log_likelihood_of_others(&self, log_likelihoods: &[f64]) -> f64 {
        match self.others.len() {
            0 => f64::NEG_INFINITY,
            count => log_sum_exp(self.others.iter().map(|&other| log_likelihoods[other])) - (count as f64).ln(),
        }
    }

    /// The log-odds, before any speech is weighed, that it is none of the candidates. They grow with
    /// how much the candidates leave out. They start low, because a few seconds of an accent resemble
    /// the speaker's first language.
    fn unknown_log_prior(&self, speech_seconds: f64) -> f64 {
        -2.5 + 0.5 * (self.others.len() as f64 / self.answers.len() as f64).ln() + 0.25 * speech_seconds.min(8.0)
    }

    /// The log-probability of the speech before its language is known.
    pub fn log_marginal(&self, log_likelihoods: &[f64], speech_seconds: f64) -> f64 {
        let unknown = self.log_likelihood_of_others(log_likelihoods) + self.unknown_log_prior(speech_seconds);
        log_sum_exp(self.log_joint(log_likelihoods).into_iter().chain([unknown]))
    }

    /// How much better `later` is explained by a language drawn afresh than by the answer behind
    /// `earlier`, as a log Bayes factor. All that is no candidate counts as one answer.
    pub fn surprise(&self, earlier: &[f64], later: &[f64]) -> f64 {
        let log_priors = self.log_joint(&vec![0.0; later.len()]);
        let unknown = STRANGER_LOG_PRIOR;
        let joint = |log_likelihoods: &[f64]| {
            let mut joint = self.log_joint(log_likelihoods);
            joint.push(self.log_likelihood_of_others(log_likelihoods) + unknown);
            let total = log_sum_exp(joint.iter().copied());
            joint.into_iter().map(move |value| value - total)
        };
        let agreement = joint(earlier).zip(joint(later)).zip(log_priors.into_iter().chain([unknown]));
        -log_sum_exp(Vec::from_iter(agreement.map(|((earlier, later), prior)| earlier + later - prior)).into_iter())
    }
}

pub fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + values.map(|value| (value - largest).exp()).sum::<f64>().ln()
}

/// The position of the highest score; `None` if it is shared.
pub fn sole_best(scores: &[f64]) -> Option<usize> {
    let best = (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b]))?;
    (scores.iter().filter(|&&score| score == scores[best]).count() == 1).then_some(best)
}
