//! The phonotactic scorer (Montalvo, Calvo de Lara and Hernández-Sierra, 2013): frames are joined
//! into segments, each segment becomes a token, and a trigram model per language scores the tokens.

mod segmenter;
mod smoothing;
mod tokenizer;
mod train;
mod trigram;

use std::sync::Arc;

pub use self::segmenter::SegmenterKind;
pub use self::tokenizer::{TokenStream, Tokenizer};
pub use self::train::PhonotacticTrainer;
pub use self::trigram::{History, Token, Trigram};
use super::{Member, Scorer, Sums, Tally, Window};
use crate::Language;
use crate::error::Result;
use crate::mixtures::Settings;
use crate::model::Files;

pub struct Phonotactic {
    pub tokenizer: Arc<Tokenizer>,
    /// One for each language.
    pub trigrams: Vec<Trigram>,
}

fn trigram_file(member: Member, language: &Language) -> String {
    format!("{}-{language}", member.numbered("trigram"))
}

impl Phonotactic {
    pub fn load(files: &Files, settings: &Settings, member: Member) -> Result<Self> {
        let tokenizer = Arc::new(Tokenizer::load(files, settings, member)?);
        let load = |language| {
            files.read(&trigram_file(member, language), |tensors| Trigram::from_tensors(tensors, tokenizer.size()))
        };
        let trigrams = settings.languages.iter().map(load).collect::<Result<_>>()?;
        Ok(Self { tokenizer, trigrams })
    }
}

impl Scorer for Phonotactic {
    fn begin(self: Arc<Self>) -> Box<dyn Tally> {
        Box::new(TokenTally { tokens: self.tokenizer.begin(), history: History::default(), model: self })
    }

    fn save(&self, settings: &Settings, files: &mut Files) {
        self.tokenizer.save(files);
        for (language, trigram) in settings.languages.iter().zip(&self.trigrams) {
            files.write(&trigram_file(self.tokenizer.member, language), &trigram.to_tensors());
        }
    }
}

struct TokenTally {
    model: Arc<Phonotactic>,
    tokens: TokenStream,
    history: History,
}

impl Tally for TokenTally {
    fn add(&mut self, window: &Window, sums: &mut Sums) {
        for token in self.tokens.push(window) {
            for (sum, trigram) in sums.values.iter_mut().zip(&self.model.trigrams) {
                *sum += f64::from(trigram.log_probability(self.history, token));
            }
            self.history = self.history.then(token);
            sums.count += 1;
        }
    }
}
