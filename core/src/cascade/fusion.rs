//! Fuses networks and heads in two steps, so that a head cannot crowd out the languages that it
//! has never heard.
//!
//! Whisper's logits alone give each untrained language its probability, and the trained ones their
//! total. The heads only help to share out that total.

use nalgebra::{DMatrix, DVector};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::decide::log_sum_exp;

/// What one network makes of a window. Each array has a value for every language.
pub struct Opinion {
    pub logits: Array1<f32>,
    pub corrections: Array1<f32>,
    pub head_scores: Array1<f32>,
}

/// What the first step weighs: a row for each language, and a column for each weight.
pub fn terms_among_all(opinions: &[Opinion]) -> DMatrix<f64> {
    columns(opinions.iter().flat_map(|opinion| [&opinion.logits, &opinion.corrections]).collect())
}

pub fn terms_among_trained(opinions: &[Opinion]) -> DMatrix<f64> {
    columns(opinions.iter().flat_map(|own| [&own.logits, &own.corrections, &own.head_scores]).collect())
}

fn columns(arrays: Vec<&Array1<f32>>) -> DMatrix<f64> {
    DMatrix::from_fn(arrays[0].len(), arrays.len(), |language, column| arrays[column][language].into())
}

/// Each step's weights, network by network.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fusion {
    pub weights_among_all: Vec<f64>,
    pub weights_among_trained: Vec<f64>,
    /// Added to English in the second step.
    pub english_lean: f64,
    /// The networks are as sure of one second as of five, but are not as right. See [`sharpness`].
    #[serde(default)]
    pub length_exponent: f64,
}

/// What the weights are multiplied by for speech of this length. The training clips say nothing
/// about lengths outside this range.
pub fn sharpness(seconds: f64, exponent: f64) -> f64 {
    (seconds.clamp(0.25, 5.0) / 3.0).powf(exponent)
}

impl Fusion {
    pub fn suits(&self, networks: usize) -> bool {
        self.english_lean.abs() < 1e6
            && self.length_exponent.abs() < 10.0
            && [(&self.weights_among_all, 2 * networks), (&self.weights_among_trained, 3 * networks)]
                .iter()
                .all(|(weights, count)| weights.len() == *count && weights.iter().all(|weight| weight.abs() < 1e6))
    }

    /// A log-probability for each language. One with no token of its own has its stand-in's logit,
    /// which must not be counted twice.
    pub fn apply(
        &self,
        opinions: &[Opinion],
        seconds: f64,
        english: Option<usize>,
        is_trained: impl Fn(usize) -> bool,
        has_token: impl Fn(usize) -> bool,
    ) -> Vec<f64> {
        let weighted = |terms: DMatrix<f64>, weights| {
            terms * DVector::from_column_slice(weights) * sharpness(seconds, self.length_exponent)
        };
        let among_all = weighted(terms_among_all(opinions), &self.weights_among_all);
        let mut among_trained = weighted(terms_among_trained(opinions), &self.weights_among_trained);
        if let Some(english) = english {
            among_trained[english] += self.english_lean;
        }
        let total = |values: &DVector<f64>, counts: &dyn Fn(usize) -> bool| {
            log_sum_exp((0..values.len()).filter(|&language| counts(language)).map(|language| values[language]))
        };
        let whole = total(&among_all, &has_token);
        let shift = total(&among_all, &|language| is_trained(language) && has_token(language))
            - total(&among_trained, &is_trained);
        let fused = |language| if is_trained(language) { among_trained[language] + shift } else { among_all[language] };
        (0..among_all.len()).map(|language| fused(language) - whole).collect()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn a_head_shares_out_its_own_languages_and_leaves_the_others_alone() {
        let fusion = Fusion {
            weights_among_all: vec![1.0, 1.0],
            weights_among_trained: vec![0.0, 0.0, 1.0],
            english_lean: 5f64.ln(),
            length_exponent: 0.5,
        };
        // Two trained languages (the second is English), an untrained one, and a trained one that borrows the first's token.
        let opinion = Opinion {
            logits: array![0.3f32, 0.1, 0.6, 0.3].ln(),
            corrections: Array1::zeros(4),
            head_scores: array![1.0f32, 1.0, 1.0, 2.0].ln() + 50.0,
        };
        let fused = fusion.apply(&[opinion], 3.0, Some(1), |language| language != 2, |language| language != 3);
        for (fused, expected) in fused.iter().zip([0.05, 0.25, 0.6, 0.1]) {
            assert!((fused.exp() - expected).abs() < 1e-5, "{} is not {expected}", fused.exp());
        }
    }
}
