//! Fits what a cascade has besides its heads, with every language that has examples weighed alike.

use nalgebra::DMatrix;
use ndarray::Array1;
use rayon::prelude::*;

use super::examples::Example;
use super::fusion::{self, Fusion, Opinion};
use super::token::Token;
use crate::Language;
use crate::error::{Result, fail};
use crate::regression::{self, Fit, Trial};

const LENGTH_EXPONENTS: [f64; 6] = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5];

pub struct Census {
    trained: Vec<usize>,
    /// For each language: the weight of one of its examples.
    shares: Vec<f64>,
}

impl Census {
    pub fn new(examples: &[Example], languages: &[Language], tokens: &[Token]) -> Result<Self> {
        let mut folds = vec![Vec::new(); languages.len()];
        examples.iter().for_each(|example| folds[example.language].push(example.fold));
        let trained: Vec<usize> = (0..folds.len()).filter(|&at| !folds[at].is_empty() || !tokens[at].is_own).collect();
        if let Some(&lone) = trained.iter().find(|&&at| folds[at].iter().all(|fold| *fold == folds[at][0])) {
            fail!(Data, "{} needs more speakers, so that some can be held out", languages[lone]);
        }
        if trained.len() < 2 {
            fail!(Data, "a head needs recordings in two or more of Whisper's languages");
        }
        let shares =
            folds.iter().map(|own| examples.len() as f64 / (trained.len() * own.len().max(1)) as f64).collect();
        Ok(Self { trained, shares })
    }

    /// This needs no speech in a language to correct it, so it treats trained and untrained alike.
    pub fn corrections(&self, examples: &[Example], logits: &[Array1<f32>]) -> Array1<f32> {
        let (mut sums, mut totals) = (Array1::zeros(self.shares.len()), Array1::zeros(self.shares.len()));
        for (example, logits) in examples.iter().zip(logits) {
            let mut shares = Array1::from_elem(logits.len(), self.shares[example.language] as f32);
            shares[example.language] = 0.0;
            sums += &(&shares * (logits - logits.sum() / logits.len() as f32));
            totals += &shares;
        }
        -sums / totals
    }

    pub fn fusion(&self, examples: &[Example], opinions: &[Vec<Opinion>], english_lean: f64) -> Fusion {
        let fit_with = |exponent| (exponent, self.fit(examples, opinions, fusion::terms_among_trained, exponent));
        let fits = LENGTH_EXPONENTS.into_par_iter().map(fit_with);
        let (length_exponent, best) = fits.min_by(|a, b| a.1.loss.total_cmp(&b.1.loss)).expect("some were tried");
        let among_all = self.fit(examples, opinions, fusion::terms_among_all, length_exponent);
        Fusion {
            weights_among_all: among_all.weights.data.into(),
            weights_among_trained: best.weights.data.into(),
            length_exponent,
            english_lean,
        }
    }

    /// Only the trained languages compete. The others never occur, so a fit would learn to bury them.
    fn fit(
        &self,
        examples: &[Example],
        opinions: &[Vec<Opinion>],
        terms: fn(&[Opinion]) -> DMatrix<f64>,
        length_exponent: f64,
    ) -> Fit {
        let trial = |(example, opinions): (&Example, &Vec<Opinion>)| Trial {
            language: self.trained.partition_point(|&language| language < example.language),
            share: self.shares[example.language],
            scores: terms(opinions).select_rows(&self.trained) * fusion::sharpness(example.seconds, length_exponent),
            exposure: 0.0,
        };
        regression::fit(&Vec::from_iter(examples.iter().zip(opinions).map(trial)))
    }
}
