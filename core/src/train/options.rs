//! What a user may choose about training.

use std::collections::BTreeSet;

use crate::error::{Result, fail};
use crate::gmm::Gmm;
use crate::mixtures::Settings;
use crate::score::phonotactic::Tokenizer;
use crate::{FeatureKind, Language, ScorerKind, SegmenterKind};

/// The defaults are the sizes in the Gaussian-segmentation paper, with both scorers.
#[derive(Clone, Debug)]
pub struct TrainOptions {
    /// The languages to learn; by default, all in the data.
    pub languages: Vec<Language>,
    /// What the scorers listen to.
    pub features: FeatureKind,
    /// The scorers to fuse.
    pub scorers: Vec<ScorerKind>,
    /// How the phonotactic scorer joins frames.
    pub segmenter: SegmenterKind,
    /// Gaussians in the slicer.
    pub slicer_size: usize,
    /// Gaussians in the tokenizer, and so tokens in its alphabet.
    pub tokenizer_size: usize,
    /// Settles every random choice.
    pub seed: u64,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            languages: Vec::new(),
            features: FeatureKind::Mfcc,
            scorers: vec![ScorerKind::Phonotactic, ScorerKind::Acoustic],
            segmenter: SegmenterKind::Gaussian,
            slicer_size: 512,
            tokenizer_size: 128,
            seed: 0,
        }
    }
}

impl TrainOptions {
    pub(crate) fn check(&self) -> Result<()> {
        for (name, size, sizes) in
            [("slicer", self.slicer_size, Gmm::SIZES), ("tokenizer", self.tokenizer_size, Tokenizer::SIZES)]
        {
            if !sizes.contains(&size) {
                fail!(Options, "a {name} size of {size} is outside {} to {}", sizes.start(), sizes.end());
            }
        }
        if self.scorers.is_empty() {
            fail!(Options, "a model needs at least one scorer");
        }
        Ok(())
    }

    pub(super) fn settings(&self, languages: Vec<Language>) -> Settings {
        let scorers = BTreeSet::from_iter(self.scorers.iter().copied()).into_iter().collect();
        Settings { languages, features: self.features, scorers, segmenter: self.segmenter }
    }
}
