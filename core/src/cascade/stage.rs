//! One network of a cascade with its head, and what the networks have made of a window.

use std::sync::Arc;

use ndarray::Array1;

use super::fusion::Opinion;
use super::head::Head;
use super::token::{Token, logits_of};
use crate::error::{Result, fail};
use crate::model::Files;
use crate::whisper::{Network, Reading, Threads, Whisper};

#[derive(Clone)]
pub struct Stage {
    pub whisper: Arc<Whisper>,
    /// On the decoder's state.
    pub head: Head,
    /// For each language: minus the logit that Whisper gives it on speech in other languages.
    pub corrections: Array1<f32>,
}

/// What the first few stages made of a window.
#[derive(Default)]
pub struct Heard {
    pub readings: Vec<Reading>,
    pub opinions: Vec<Opinion>,
}

fn file_of(network: Network) -> String {
    format!("head-{network}")
}

impl Stage {
    /// With the corrections.
    pub fn read_head(network: Network, tokens: &[Token], files: &Files) -> Result<(Head, Array1<f32>)> {
        files.read(&file_of(network), |tensors| {
            let head = Head::from_tensors(tensors, tokens.len(), network.width())?;
            if !tokens.iter().enumerate().all(|(language, token)| token.is_own || head.knows(language)) {
                fail!(Model, "it lacks a language that Whisper lacks too");
            }
            Ok((head, tensors.get_shaped("corrections", tokens.len())?))
        })
    }

    pub fn save(&self, files: &mut Files) {
        files.write(&file_of(self.whisper.network()), &self.head.to_tensors().with("corrections", &self.corrections));
    }

    pub fn hear(&self, speech: &[f32], tokens: &[Token], heard: &mut Heard, threads: Threads) {
        let reading = self.whisper.read_with(speech, threads);
        heard.opinions.push(Opinion {
            logits: logits_of(&self.whisper, tokens, reading.state.view()),
            corrections: self.corrections.clone(),
            head_scores: self.head.scores(reading.state.view()),
        });
        heard.readings.push(reading);
    }
}
