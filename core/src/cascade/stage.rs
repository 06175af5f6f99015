//! One network of a cascade with its heads, and what the networks have made of a window.

use std::sync::Arc;

use ndarray::Array1;

use super::fusion::Opinion;
use super::head::Head;
use super::settings::StageSettings;
use super::token::{Token, logits_of};
use crate::error::{Result, fail};
use crate::model::{Files, Tensors};
use crate::whisper::{Network, Reading, Threads, Whisper};

#[derive(Clone)]
pub struct Stage {
    pub whisper: Arc<Whisper>,
    /// On the decoder's state.
    pub head: Head,
    pub middle_head: Option<Head>,
    /// For each language: minus the logit that Whisper gives it on speech in other languages.
    pub corrections: Array1<f32>,
}

/// What the first few stages made of a window.
#[derive(Default)]
pub struct Heard {
    pub readings: Vec<Reading>,
    pub opinions: Vec<Opinion>,
}

fn files_of(network: Network) -> [String; 2] {
    ["head", "middle-head"].map(|name| format!("{name}-{network}"))
}

impl Stage {
    pub fn load(
        settings: &StageSettings,
        tokens: &[Token],
        files: &Files,
        open: impl Fn(Network) -> Result<Whisper>,
    ) -> Result<Self> {
        let (network, [head_file, middle_file]) = (settings.network, files_of(settings.network));
        let (head, corrections) = files.read(&head_file, |tensors| {
            let head = Head::from_tensors(tensors, tokens.len(), network.width())?;
            if !tokens.iter().enumerate().all(|(language, token)| token.is_own || head.knows(language)) {
                fail!(Model, "it lacks a language that Whisper lacks too");
            }
            Ok((head, tensors.get_shaped("corrections", tokens.len())?))
        })?;
        let read_middle = |tensors: &Tensors| Head::from_tensors(tensors, tokens.len(), 2 * network.width());
        let middle_head = settings.has_middle_head.then(|| files.read(&middle_file, read_middle)).transpose()?;
        let whisper = Arc::new(open(network)?.with_silence(settings.silent_positions));
        Ok(Self { whisper, head, middle_head, corrections })
    }

    pub fn save(&self, files: &mut Files) {
        let [head_file, middle_file] = files_of(self.whisper.network());
        files.write(&head_file, &self.head.to_tensors().with("corrections", &self.corrections));
        self.middle_head.iter().for_each(|head| files.write(&middle_file, &head.to_tensors()));
    }

    pub fn hear(&self, speech: &[f32], tokens: &[Token], heard: &mut Heard, threads: Threads) {
        let reading = self.whisper.read_with(speech, threads);
        heard.opinions.push(Opinion {
            logits: logits_of(&self.whisper, tokens, reading.state.view()),
            corrections: self.corrections.clone(),
            head_scores: self.head.scores(reading.state.view()),
            middle_scores: self.middle_head.as_ref().map(|head| head.scores(reading.middle().view())),
        });
        heard.readings.push(reading);
    }
}
