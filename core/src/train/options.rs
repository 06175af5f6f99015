//! What a user may choose about training.

use std::collections::BTreeSet;

use super::{FeatureKind, SalientRule, ScorerKind, SegmenterKind};
use crate::Language;
use crate::error::{Result, fail};
use crate::gmm::Gmm;
use crate::mixtures::Settings;
use crate::score::phonotactic::Tokenizer;
use crate::score::salient;
use crate::units::UnitSets;

const MOST_TOKENIZERS: usize = 8;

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
    /// For each tokenizer: its Gaussians, and so its tokens. If empty, those that suit the features.
    pub tokenizer_sizes: Vec<usize>,
    /// The ALISP units to find. By default, those that the salient scorer's rule suits, if it is there.
    pub units: Option<UnitSets>,
    /// How the salient scorer judges by its sequences.
    pub salient_rule: SalientRule,
    /// The longest salient sequence; by default, the most that the rule allows.
    pub salient_length: Option<usize>,
    /// The decodings that salient sequences are looked for in; by default, as suits the rule.
    pub n_best: Option<usize>,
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
            tokenizer_sizes: Vec::new(),
            units: None,
            salient_rule: SalientRule::Weighted,
            salient_length: None,
            n_best: None,
            seed: 0,
        }
    }
}

impl TrainOptions {
    pub(crate) fn check(&self) -> Result<()> {
        let salient = self.salient();
        let tokenizers = self.tokenizer_sizes.iter().map(|&size| ("a tokenizer size", size, Tokenizer::SIZES));
        for (name, size, sizes) in tokenizers.chain([
            ("a slicer size", self.slicer_size, Gmm::SIZES),
            ("a tokenizer count", self.tokenizer_sizes().len(), 1..=MOST_TOKENIZERS),
            ("a salient length", self.salient_length(), 1..=salient.rule.longest()),
            ("an n-best count", salient.n_best, salient::N_BEST),
        ]) {
            if !sizes.contains(&size) {
                fail!(Options, "{name} of {size} is outside {} to {}", sizes.start(), sizes.end());
            }
        }
        if self.features != FeatureKind::Mfcc && self.units().is_some() {
            fail!(Options, "ALISP units, and so the salient scorer, need mfcc features");
        }
        if self.scorers.is_empty() {
            fail!(Options, "a model needs at least one scorer");
        }
        Ok(())
    }

    pub(crate) fn tokenizer_sizes(&self) -> &[usize] {
        match self.features {
            _ if !self.tokenizer_sizes.is_empty() => &self.tokenizer_sizes,
            FeatureKind::Mfcc => &[128],
            FeatureKind::Encoder => &[512],
        }
    }

    pub(crate) fn salient_length(&self) -> usize {
        self.salient_length.unwrap_or(self.salient_rule.longest())
    }

    pub(crate) fn salient(&self) -> salient::Settings {
        salient::Settings { rule: self.salient_rule, n_best: self.n_best.unwrap_or(self.salient_rule.usual_n_best()) }
    }

    fn units(&self) -> Option<UnitSets> {
        self.units.or(self.scorers.contains(&ScorerKind::Salient).then_some(self.salient_rule.usual_units()))
    }

    pub(super) fn settings(&self, languages: Vec<Language>) -> Settings {
        let copies = |kind| if kind == ScorerKind::Phonotactic { self.tokenizer_sizes().len() } else { 1 };
        let kinds = BTreeSet::from_iter(self.scorers.iter().copied());
        Settings {
            languages,
            features: self.features,
            segmenter: self.segmenter,
            units: self.units(),
            salient: kinds.contains(&ScorerKind::Salient).then(|| self.salient()),
            scorers: kinds.into_iter().flat_map(|kind| std::iter::repeat_n(kind, copies(kind))).collect(),
        }
    }
}
