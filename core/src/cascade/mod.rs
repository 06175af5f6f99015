//! The engine of `auto` and `fast`: Whisper's own guess, sharpened by a fitted head, with each
//! larger network asked only when those before it are unsure.

mod examples;
mod fit;
mod fusion;
mod head;
mod listener;
mod states;

use std::sync::Arc;

use ndarray::{Array1, ArrayView1};
use serde::{Deserialize, Serialize};

pub use self::fit::fit;
use self::fusion::{Fusion, Opinion};
use self::head::Head;
use self::listener::CascadeListener;
use crate::engine::{Engine, Listener};
use crate::error::{Result, fail};
use crate::model::{Description, Files, Tensors};
use crate::whisper::{self, Network, Whisper};
use crate::{Language, SAMPLE_RATE_HZ};

/// The most speech that is scored at once. Beyond this, windows are scored apart and added up.
const WINDOW_SAMPLES: usize = 8 * SAMPLE_RATE_HZ as usize;

/// Languages that Whisper lacks, each with the one that it takes them for. The head tells them apart.
const STAND_INS: [(&str, &str); 1] = [("yue", "zh")];

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// In the order of every per-language table.
    pub languages: Vec<Language>,
    /// A stage whose best candidate is less likely than this calls on the next.
    pub sure_from: f64,
    pub stages: Vec<StageSettings>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StageSettings {
    network: Network,
    /// Of this stage's network and all before it.
    #[serde(flatten)]
    fusion: Fusion,
}

pub(crate) struct Cascade {
    settings: Settings,
    tokens: Vec<Token>,
    stages: Vec<Stage>,
}

/// Where a language's logit comes from.
#[derive(Clone, Copy)]
struct Token {
    position: usize,
    is_own: bool,
}

struct Stage {
    whisper: Arc<Whisper>,
    head: Head,
    /// For each language: minus the logit that Whisper gives it on speech in other languages.
    corrections: Array1<f32>,
}

impl Token {
    fn of(language: &Language) -> Option<Self> {
        let stand_in = STAND_INS.iter().find(|(tag, _)| *tag == language.as_str()).map(|(_, stand_in)| *stand_in);
        let position = whisper::languages().position(|own| own.as_str() == stand_in.unwrap_or(language.as_str()))?;
        Some(Self { position, is_own: stand_in.is_none() })
    }
}

fn logits_of(whisper: &Whisper, tokens: &[Token], state: ArrayView1<f32>) -> Array1<f32> {
    let logits = whisper.logits(state);
    tokens.iter().map(|token| logits[token.position]).collect()
}

/// English is favoured, or with an accent it would be taken for the speaker's first language.
fn is_english(language: &Language) -> bool {
    language.as_str() == "en"
}

fn head_file(network: Network) -> String {
    format!("head-{network}")
}

impl Cascade {
    pub fn load(settings: Settings, files: &Files, open: impl Fn(Network) -> Result<Whisper>) -> Result<Self> {
        let fusions_suit = settings.stages.iter().zip(1..).all(|(stage, networks)| stage.fusion.suits(networks));
        let tokens: Option<Vec<_>> = settings.languages.iter().map(Token::of).collect();
        let Some(tokens) = tokens.filter(|_| fusions_suit && !settings.stages.is_empty()) else {
            fail!(Model, "model.toml is damaged: its languages or weights do not suit its networks");
        };
        let load = |&StageSettings { network, .. }| {
            let (head, corrections) = files.read(&head_file(network), |tensors| {
                let head = Head::from_tensors(tensors, tokens.len(), network.width())?;
                if !tokens.iter().enumerate().all(|(language, token)| token.is_own || head.knows(language)) {
                    fail!(Model, "it lacks a language that Whisper lacks too");
                }
                Ok((head, tensors.get_shaped("corrections", tokens.len())?))
            })?;
            Ok(Stage { whisper: Arc::new(open(network)?), head, corrections })
        };
        let stages = settings.stages.iter().map(load).collect::<Result<_>>()?;
        Ok(Self { settings, tokens, stages })
    }

    pub fn networks(&self) -> impl Iterator<Item = &Whisper> {
        self.stages.iter().map(|stage| stage.whisper.as_ref())
    }

    /// Runs one stage's network.
    fn opinion(&self, stage: usize, speech: &[f32]) -> Opinion {
        let Stage { whisper, head, corrections } = &self.stages[stage];
        let state = whisper.state(speech);
        let logits = logits_of(whisper, &self.tokens, state.view());
        Opinion { logits, corrections: corrections.clone(), head_scores: head.scores(state.view()) }
    }

    /// A log-probability for each language, from the opinions of the first few stages.
    fn fuse(&self, opinions: &[Opinion]) -> Vec<f64> {
        let last = opinions.len() - 1;
        let is_trained = |language| self.stages[last].head.knows(language);
        let english = self.settings.languages.iter().position(is_english);
        self.settings.stages[last].fusion.apply(opinions, english, is_trained, |language| self.tokens[language].is_own)
    }
}

impl Engine for Cascade {
    fn languages(&self) -> &[Language] {
        &self.settings.languages
    }

    fn features(&self) -> String {
        "encoder".into()
    }

    fn scorers(&self) -> Vec<String> {
        self.networks().map(|whisper| whisper.network().to_string()).collect()
    }

    fn listen(self: Arc<Self>, candidates: &[usize], final_only: bool) -> Box<dyn Listener> {
        Box::new(CascadeListener::new(self, candidates, final_only))
    }

    fn save(&self, files: &mut Files) -> Description {
        for Stage { whisper, head, corrections } in &self.stages {
            files.write(
                &head_file(whisper.network()),
                &head.add_to(Tensors::default()).with("corrections", corrections),
            );
        }
        Description::Cascade(self.settings.clone())
    }
}
