//! One step of a lesson: weighs some taught languages against each other and against one class for
//! the rest, which share it in their old proportions.
//!
//! Known languages, dialects and new languages each get a step, since the answer so far says much
//! about the first, something about the second and little about the third.

use nalgebra::{DMatrix, DVector};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::Language;
use crate::cascade::fusion::sharpness;
use crate::decide::log_sum_exp;

/// The terms that come from the answer so far. See [`Step::terms`].
const ANSWER_TERMS: usize = 2;
const LENGTH_EXPONENT: f64 = 0.4;
/// The answer so far is never so sure that a language is absent that a lesson cannot overrule it.
const LEAST_LOG_PROBABILITY: f64 = -12.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Fusion {
    pub weights: Vec<f64>,
    /// For each taught language, and last for the rest.
    pub offsets: Vec<f64>,
}

#[derive(Clone)]
pub struct Step {
    /// For each of its languages: the position, and that of the known language which it is or narrows.
    pub taught: Vec<(usize, Option<usize>)>,
    /// The languages that have a probability before this step, less its own.
    pub rest: Vec<usize>,
}

impl Step {
    /// The steps that have languages. `all` starts with the `known` ones.
    pub fn plan(taught: &[Language], all: &[Language], known: usize) -> Vec<Self> {
        let place = |(position, language): (usize, &Language)| {
            let kin = all[..known].iter().position(|other| language.narrows(other));
            taught.contains(language).then_some((position, if position < known { Some(position) } else { kin }))
        };
        let mut places = Vec::from_iter(all.iter().enumerate().filter_map(place));
        let kind = |&(position, kin): &(usize, Option<usize>)| (position >= known, kin.is_none());
        places.sort_by_key(kind);
        let mut present = Vec::from_iter(0..known);
        let step = |taught: &[(usize, Option<usize>)]| {
            present.retain(|&language| taught.iter().all(|&(own, _)| own != language));
            let step = Self { taught: taught.to_vec(), rest: present.clone() };
            present.extend(taught.iter().map(|&(own, _)| own));
            step
        };
        places.chunk_by(|a, b| kind(a) == kind(b)).map(step).collect()
    }

    pub fn suits(&self, Fusion { weights, offsets }: &Fusion, heads: usize) -> bool {
        (weights.len(), offsets.len()) == (heads + ANSWER_TERMS, self.taught.len() + 1)
            && weights.iter().chain(offsets).all(|value| value.abs() < 1e6)
            && !self.rest.is_empty()
    }

    /// `None` for a language that a later step adds.
    pub fn class_of(&self, language: usize) -> Option<usize> {
        let own = self.taught.iter().position(|&(own, _)| own == language);
        own.or(self.rest.contains(&language).then_some(self.taught.len()))
    }

    fn log_probability_of_rest(&self, answer: &[f64]) -> f64 {
        log_sum_exp(self.rest.iter().map(|&language| answer[language]))
    }

    /// A row for each class, with each head's score, then what the answer so far gives it, then how
    /// sure that answer is of one of the rest.
    pub fn terms(&self, head_scores: &[Array1<f32>], answer: &[f64], seconds: f64) -> DMatrix<f64> {
        let (heads, sharpness) = (head_scores.len(), sharpness(seconds, LENGTH_EXPONENT));
        let best_of_rest = |of: &dyn Fn(usize) -> f64| self.rest.iter().map(|&at| of(at)).fold(f64::MIN, f64::max);
        let term = |class: usize, column: usize| match (head_scores.get(column), self.taught.get(class)) {
            (Some(scores), Some(&(language, _))) => f64::from(scores[language]) * sharpness,
            (Some(scores), None) => best_of_rest(&|at| scores[at].into()) * sharpness,
            (None, Some(&(_, Some(kin)))) if column == heads => answer[kin].max(LEAST_LOG_PROBABILITY),
            (None, Some(_)) => 0.0,
            (None, None) if column == heads => self.log_probability_of_rest(answer).max(LEAST_LOG_PROBABILITY),
            // Doubt about known languages comes of a poor line, and does not say which is spoken.
            (None, None) if self.taught[0].1 == Some(self.taught[0].0) => 0.0,
            (None, None) => best_of_rest(&|at| answer[at]).max(LEAST_LOG_PROBABILITY),
        };
        DMatrix::from_fn(self.taught.len() + 1, heads + ANSWER_TERMS, term)
    }

    /// `answer` has a log-probability for every language.
    pub fn apply(&self, fusion: &Fusion, head_scores: &[Array1<f32>], answer: &mut [f64], seconds: f64) {
        let logits = self.terms(head_scores, answer, seconds) * DVector::from_column_slice(&fusion.weights)
            + DVector::from_column_slice(&fusion.offsets);
        let logs = logits.add_scalar(-log_sum_exp(logits.iter().copied()));
        let shift = logs[self.taught.len()] - self.log_probability_of_rest(answer);
        self.rest.iter().for_each(|&language| answer[language] += shift);
        self.taught.iter().zip(&logs).for_each(|(&(language, _), &log)| answer[language] = log);
    }
}
