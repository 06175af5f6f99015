//! Estimates trigram models from a few minutes of tokens each.
//!
//! Each order is its counts plus a Dirichlet prior (MacKay and Peto, 1995). The bigram's prior is
//! what all the languages do, tilted by this one's unigram, so a model departs from the others only
//! where it has evidence, and a language with less audio is not simply scored lower.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, Axis};

use super::trigram::{History, Token, Trigram};

/// The weight of the prior at each order, in tokens.
const UNIGRAM_PRIOR: f32 = 1_000.0;
const BIGRAM_PRIOR: f32 = 300.0;
const TRIGRAM_PRIOR: f32 = 300.0;
/// Added to each pooled bigram count, so that nothing is impossible.
const POOLED_FLOOR: f32 = 0.1;

/// Weighted n-gram counts for one language.
pub struct Counts {
    unigrams: Array1<f32>,
    bigrams: Array2<f32>,
    trigrams: BTreeMap<[Token; 3], f32>,
}

impl Counts {
    pub fn new(size: usize) -> Self {
        Self { unigrams: Array1::zeros(size), bigrams: Array2::zeros((size, size)), trigrams: BTreeMap::new() }
    }

    pub fn add(&mut self, history: History, token: Token, weight: f32) {
        self.unigrams[usize::from(token)] += weight;
        if let Some(old) = history.1 {
            self.bigrams[(old.into(), token.into())] += weight;
        }
        if let History(Some(older), Some(old)) = history {
            *self.trigrams.entry([older, old, token]).or_default() += weight;
        }
    }
}

/// A model for each language's counts.
pub fn estimate(languages: Vec<Counts>) -> Vec<Trigram> {
    let start = Array2::from_elem(languages[0].bigrams.dim(), POOLED_FLOOR);
    let pooled = languages.iter().fold(start, |pooled, counts| pooled + &counts.bigrams);
    languages.into_iter().map(|counts| estimate_one(counts, &pooled)).collect()
}

fn estimate_one(Counts { unigrams, bigrams, mut trigrams }: Counts, pooled: &Array2<f32>) -> Trigram {
    let pooled_unigrams = pooled.sum_axis(Axis(0)) / pooled.sum();
    let unigrams = (&unigrams + UNIGRAM_PRIOR * &pooled_unigrams) / (unigrams.sum() + UNIGRAM_PRIOR);
    let prior = normalised(pooled * (&unigrams / &pooled_unigrams));
    let bigrams = normalised(bigrams + BIGRAM_PRIOR * prior);

    let mut totals = Array2::from_elem(bigrams.dim(), TRIGRAM_PRIOR);
    for (&[first, second, _], count) in &trigrams {
        totals[(first.into(), second.into())] += count;
    }
    for (&[first, second, third], value) in &mut trigrams {
        let prior = TRIGRAM_PRIOR * bigrams[(second.into(), third.into())];
        *value = ((*value + prior) / totals[(first.into(), second.into())]).ln();
    }
    Trigram::new(unigrams.ln(), bigrams.ln(), (TRIGRAM_PRIOR / totals).ln(), &trigrams)
}

fn normalised(rows: Array2<f32>) -> Array2<f32> {
    let totals = rows.sum_axis(Axis(1)).insert_axis(Axis(1));
    rows / totals
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn counted(tokens: &[Token]) -> Counts {
        let (mut counts, mut history) = (Counts::new(6), History::default());
        for &token in tokens {
            counts.add(history, token, 1.0);
            history = history.then(token);
        }
        counts
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(32))]

        #[test]
        fn every_history_gives_a_distribution(one in vec(0..5u16, 0..400), other in vec(0..3u16, 0..20)) {
            for model in estimate(vec![counted(&one), counted(&other)]) {
                let tokens = || (0..6).map(Some).chain([None]);
                for history in tokens().flat_map(|older| tokens().map(move |old| History(older, old))) {
                    let chances: Vec<f32> = (0..6).map(|token| model.log_probability(history, token).exp()).collect();
                    prop_assert!((chances.iter().sum::<f32>() - 1.0).abs() < 1e-4);
                    prop_assert!(chances.iter().all(|&chance| chance > 0.0));
                }
            }
        }
    }

    #[test]
    fn languages_that_differ_only_in_trigrams_are_told_apart() {
        let (one, other) = ([0, 2, 3, 1, 2, 4].repeat(500), [0, 2, 4, 1, 2, 3].repeat(500));
        let models = estimate(vec![counted(&one), counted(&other)]);
        let history = History(Some(0), Some(2));
        assert!(models[0].log_probability(history, 3) > models[1].log_probability(history, 3) + 1.0);
    }
}
