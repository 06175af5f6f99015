//! Swaps a model's trigram models with n-gram toolkits such as SRILM, KenLM and IRSTLM.

pub(crate) mod format;

use std::io::{self, Write};
use std::sync::Arc;

use crate::corpus::Clip;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::front_end::FrontEnd;
use crate::mixtures::Mixtures;
use crate::score::Window;
use crate::score::phonotactic::{Phonotactic, Trigram};
use crate::{Language, Model};

/// The phonotactic side of a model, with its first tokenizer.
pub struct LanguageModels<'a> {
    model: &'a Mixtures,
    position: usize,
    scorer: &'a Phonotactic,
}

impl<'a> LanguageModels<'a> {
    /// Fails if the model has no phonotactic scorer.
    pub fn of(model: &'a Model) -> Result<Self> {
        let found = model.engine_as::<Mixtures>().and_then(|model| Some((model, model.scorers.find()?)));
        let Some((model, (position, scorer))) = found else {
            fail!(Options, "the model has no phonotactic scorer, so it has no trigram models")
        };
        Ok(Self { model, position, scorer })
    }

    /// Writes the model of the language at this position in [`Model::languages`].
    pub fn export(&self, language: usize, output: &mut impl Write) -> io::Result<()> {
        format::write(&self.scorer.trigrams[language], output)
    }

    /// A copy of the model with these languages' trigram models replaced by ARPA text. Its
    /// calibration is the old one: see [`recalibrate`](crate::train::recalibrate).
    pub fn import(&self, texts: &[(Language, String)]) -> Result<Model> {
        let tokenizer = self.scorer.tokenizer.clone();
        let mut trigrams: Vec<Trigram> = self.scorer.trigrams.clone();
        for (language, text) in texts {
            let Some(position) = self.model.languages().iter().position(|known| known == language) else {
                fail!(
                    Options,
                    "the model has no language {language}; it has {}",
                    Language::join(self.model.languages())
                );
            };
            trigrams[position] = match format::read(text, tokenizer.size()) {
                Ok(trigram) => trigram,
                Err(error) => fail!(Data, "the ARPA file for {language}: {error}"),
            };
        }
        let mut model = self.model.clone();
        model.scorers.members[self.position] = Arc::new(Phonotactic { tokenizer, trigrams });
        Ok(Model::new(model))
    }

    /// The clip as the words that the ARPA files use, for a toolkit to train on.
    pub fn transcribe(&self, clip: &Clip) -> Result<String> {
        let (mut front_end, mut stream) = (FrontEnd::new(&self.model.features), self.scorer.tokenizer.begin());
        let mut words = Vec::new();
        let mut add = |frames: ndarray::Array2<f32>, is_last| {
            let window = Window::new(&self.model.scorers.slicer, frames.view(), is_last);
            words.extend(stream.push(&window).map(format::word));
        };
        clip.read(|samples| front_end.push(samples, &mut add))?;
        front_end.finish(add);
        Ok(words.join(" "))
    }
}
