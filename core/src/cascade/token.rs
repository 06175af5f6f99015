//! Which of Whisper's logits speaks for each language.

use ndarray::{Array1, ArrayView1};

use crate::Language;
use crate::whisper::{self, Whisper};

/// Languages that Whisper lacks, each with the one that it takes them for. The head tells them apart.
pub const STAND_INS: [(&str, &str); 1] = [("yue", "zh")];

/// Where a language's logit comes from.
#[derive(Clone, Copy)]
pub struct Token {
    position: usize,
    pub is_own: bool,
}

impl Token {
    pub fn of(language: &Language) -> Option<Self> {
        let stand_in = STAND_INS.iter().find(|(tag, _)| *tag == language.as_str()).map(|(_, stand_in)| *stand_in);
        let position = whisper::languages().position(|own| own.as_str() == stand_in.unwrap_or(language.as_str()))?;
        Some(Self { position, is_own: stand_in.is_none() })
    }
}

pub fn logits_of(whisper: &Whisper, tokens: &[Token], state: ArrayView1<f32>) -> Array1<f32> {
    let logits = whisper.logits(state);
    tokens.iter().map(|token| logits[token.position]).collect()
}
