//! Multiclass logistic regression by Newton's method, which every engine's fusion is fitted with.

use nalgebra::{DMatrix, DVector};

use crate::decide::log_sum_exp;

const MOST_ITERATIONS: usize = 30;
/// The precision of the prior on a weight, for scores of about unit size, and on an offset.
const WEIGHT_PRECISION: f64 = 1.0;
const OFFSET_PRECISION: f64 = 30.0;

/// One judgement whose answer is known. A language's logit is `scores * weights + offset * exposure`.
pub struct Trial {
    pub language: usize,
    /// How much it counts.
    pub share: f64,
    /// By language and scorer.
    pub scores: DMatrix<f64>,
    /// Zero in every trial for a fit without offsets.
    pub exposure: f64,
}

pub struct Fit {
    pub loss: f64,
    /// One for each scorer; none is negative.
    pub weights: DVector<f64>,
    /// One for each language.
    pub offsets: DVector<f64>,
}

pub fn fit(trials: &[Trial]) -> Fit {
    let (languages, scorers) = trials[0].scores.shape();
    let mut precisions =
        DVector::from_fn(scorers + languages, |at, _| if at < scorers { WEIGHT_PRECISION } else { OFFSET_PRECISION });
    loop {
        let (loss, parameters) = minimise(trials, &precisions);
        // A negative weight is noise in a small held-out set, so that scorer is pinned at zero.
        match (0..scorers).find(|&scorer| parameters[scorer] < -1e-6) {
            Some(scorer) => precisions[scorer] = 1e15,
            None => {
                let weights = parameters.rows(0, scorers).map(|weight| weight.max(0.0));
                return Fit { loss, weights, offsets: parameters.rows(scorers, languages).into() };
            }
        }
    }
}

fn minimise(trials: &[Trial], precisions: &DVector<f64>) -> (f64, DVector<f64>) {
    let mut parameters = DVector::zeros(precisions.len());
    let (mut loss, mut step) = loss_and_step(trials, &parameters, precisions);
    for _ in 0..MOST_ITERATIONS {
        let tried = &parameters - &step;
        let (tried_loss, next_step) = loss_and_step(trials, &tried, precisions);
        if (loss - tried_loss).abs() < 1e-6 * loss {
            break;
        } else if tried_loss < loss {
            (parameters, loss, step) = (tried, tried_loss, next_step);
        } else {
            step /= 2.0;
        }
    }
    (loss, parameters)
}

/// The parameters are the scorers' weights, then the languages' offsets.
fn loss_and_step(trials: &[Trial], parameters: &DVector<f64>, precisions: &DVector<f64>) -> (f64, DVector<f64>) {
    let (languages, scorers) = trials[0].scores.shape();
    // Platt's correction: a few trials that are all judged right do not prove certainty.
    let doubt = 1.0 / (trials.iter().map(|trial| trial.share).sum::<f64>() + 2.0);
    let mut gradient = precisions.component_mul(parameters);
    let mut loss = 0.5 * gradient.dot(parameters);
    // Only the lower triangle is filled, which is all that Cholesky reads.
    let mut hessian = DMatrix::from_diagonal(precisions);
    for &Trial { language, share, ref scores, exposure } in trials {
        let logits = scores * parameters.rows(0, scorers) + parameters.rows(scorers, languages) * exposure;
        let logs = logits.add_scalar(-log_sum_exp(logits.iter().copied()));
        let chances = logs.map(f64::exp);
        let mut targets = DVector::repeat(languages, doubt / (languages - 1) as f64);
        targets[language] = 1.0 - doubt;
        loss -= share * targets.dot(&logs);

        let slope_of = |weights: &DVector<f64>| {
            let (by_scorer, by_language) = (scores.tr_mul(weights), weights * exposure);
            DVector::from_iterator(scorers + languages, by_scorer.iter().chain(&by_language).copied())
        };
        gradient.axpy(share, &slope_of(&(&chances - &targets)), 1.0);
        for scorer in 0..scorers {
            hessian.column_mut(scorer).axpy(share, &slope_of(&chances.component_mul(&scores.column(scorer))), 1.0);
        }
        for (at, chance) in (scorers..).zip(&chances) {
            hessian[(at, at)] += share * chance * exposure * exposure;
        }
        let expected = slope_of(&chances);
        hessian.syger(-share, &expected, &expected, 1.0);
    }
    (loss, hessian.cholesky().expect("the priors keep it positive definite").solve(&gradient))
}
