//! Counts each language's token sequences, fold by fold.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::smoothing::{Counts, estimate};
use super::{History, Phonotactic, Token, TokenStream, Tokenizer};
use crate::error::Result;
use crate::score::{Collector, Member, Scorer, Trainer, Window};
use crate::train::{Groundwork, Role};

pub struct PhonotacticTrainer {
    languages: usize,
    tokenizer: Arc<Tokenizer>,
    /// By language and fold.
    counts: Mutex<BTreeMap<(usize, usize), Sightings>>,
}

/// The weight of each token after each history.
type Sightings = HashMap<(History, Token), f32>;

impl PhonotacticTrainer {
    pub fn new(groundwork: &Groundwork, member: Member) -> Result<Self> {
        let tokenizer = Arc::new(Tokenizer::train(groundwork, member)?);
        Ok(Self { languages: groundwork.settings.languages.len(), tokenizer, counts: Mutex::default() })
    }

    fn build(&self, held_out_fold: Option<usize>) -> Arc<dyn Scorer> {
        let by_fold = &*self.counts.lock().expect("no collector panicked");
        let count = |language: usize| {
            let mut counts = Counts::new(self.tokenizer.size());
            let folds = by_fold.range((language, 0)..(language + 1, 0));
            for (_, sightings) in folds.filter(|((_, fold), _)| Some(*fold) != held_out_fold) {
                // Sums round differently in another order, and a hash map's changes from run to run.
                let mut sightings: Vec<_> = sightings.iter().collect();
                sightings.sort_unstable_by_key(|(key, _)| **key);
                sightings.into_iter().for_each(|(&(history, token), &weight)| counts.add(history, token, weight));
            }
            counts
        };
        let trigrams = estimate((0..self.languages).into_par_iter().map(count).collect());
        Arc::new(Phonotactic { tokenizer: self.tokenizer.clone(), trigrams })
    }
}

impl Trainer for PhonotacticTrainer {
    fn collector(&self) -> Box<dyn Collector + '_> {
        Box::new(StreamTokens { trainer: self, stream: self.tokenizer.begin(), tokens: Vec::new() })
    }

    fn build_without(&mut self, fold: usize) -> Arc<dyn Scorer> {
        self.build(Some(fold))
    }

    fn finish(self: Box<Self>) -> Arc<dyn Scorer> {
        self.build(None)
    }
}

struct StreamTokens<'a> {
    trainer: &'a PhonotacticTrainer,
    stream: TokenStream,
    tokens: Vec<Token>,
}

impl Collector for StreamTokens<'_> {
    fn add(&mut self, window: &Window) {
        self.tokens.extend(self.stream.push(window));
    }

    fn commit(self: Box<Self>, role: Role) {
        let mut counts = self.trainer.counts.lock().expect("no collector panicked");
        let sightings = counts.entry((role.language, role.fold)).or_default();
        let mut history = History::default();
        for token in self.tokens {
            *sightings.entry((history, token)).or_default() += role.weight;
            history = history.then(token);
        }
    }
}
