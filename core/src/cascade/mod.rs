//! The engine of `auto` and `fast`: Whisper's own guess, sharpened by a fitted head, with each
//! larger network asked only when those before it are unsure.

mod degrade;
mod examples;
mod fit;
mod fusion;
mod head;
mod listener;
mod states;
mod veto;

use std::sync::Arc;

use ndarray::{Array1, ArrayView1};
use serde::{Deserialize, Serialize};

pub use self::fit::fit;
use self::fusion::{Fusion, Opinion};
use self::head::Head;
use self::listener::CascadeListener;
use self::veto::Veto;
use crate::engine::{Engine, Listener};
use crate::error::{Result, fail};
use crate::model::{Description, Files, Tensors};
use crate::score::{Evidence, Sums};
use crate::whisper::{self, Network, Whisper};
use crate::{HOP_SAMPLES, Language};

const VETO_FILE: &str = "not-speech";

/// Languages that Whisper lacks, each with the one that it takes them for. The head tells them apart.
const STAND_INS: [(&str, &str); 1] = [("yue", "zh")];

/// About what English gains in log-likelihood over other languages; see [`is_english`].
const ENGLISH_FAVOUR: f64 = 2.0;
/// See [`redundancy`]. This is a cautious choice, not a fitted one.
const SATURATION_SECONDS: f64 = 5.0;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    /// In the order of every per-language table.
    pub languages: Vec<Language>,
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
    veto: Option<Veto>,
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

/// A voice that misleads the networks goes on misleading them, so this much speech says this many
/// times less than if its moments were independent.
fn redundancy(seconds: f64) -> f64 {
    1.0 + seconds / SATURATION_SECONDS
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
        let read_veto = |tensors: &Tensors| Veto::from_tensors(tensors, settings.stages[0].network.width());
        let veto = files.has(VETO_FILE).then(|| files.read(VETO_FILE, read_veto)).transpose()?;
        Ok(Self { settings, tokens, stages, veto })
    }

    pub fn networks(&self) -> impl Iterator<Item = &Whisper> {
        self.stages.iter().map(|stage| stage.whisper.as_ref())
    }

    /// Runs one stage's network; `None` if it hears no speech.
    fn opinion(&self, stage: usize, speech: &[f32]) -> Option<Opinion> {
        let Stage { whisper, head, corrections } = &self.stages[stage];
        let state = whisper.state(speech);
        if stage == 0 && self.veto.as_ref().is_some_and(|veto| veto.rejects(state.view())) {
            return None;
        }
        let logits = logits_of(whisper, &self.tokens, state.view());
        Some(Opinion { logits, corrections: corrections.clone(), head_scores: head.scores(state.view()) })
    }

    /// Each network's own logits, and last their fusion, scaled so that it adds up over spans.
    fn evidence(&self, opinions: &[Opinion], samples: usize) -> Evidence {
        let mut evidence = Evidence { sums: Vec::new(), frames: (samples / HOP_SAMPLES) as u64 };
        for stage in 0..self.stages.len() {
            evidence.sums.push(match opinions.get(stage) {
                Some(opinion) => Sums { values: opinion.logits.iter().copied().map(f64::from).collect(), count: 1 },
                None => Sums { values: vec![0.0; self.tokens.len()], count: 0 },
            });
        }
        // The favour is taken out here and given back once, or it would grow with the call.
        let even = self.favouring_english(self.fuse(opinions, evidence.seconds()), -ENGLISH_FAVOUR);
        let scale = redundancy(evidence.seconds());
        evidence.sums.push(Sums { values: even.iter().map(|value| value * scale).collect(), count: 1 });
        evidence
    }

    fn english(&self) -> Option<usize> {
        self.settings.languages.iter().position(is_english)
    }

    fn favouring_english(&self, mut values: Vec<f64>, favour: f64) -> Vec<f64> {
        self.english().into_iter().for_each(|english| values[english] += favour);
        values
    }

    /// A log-probability for each language, from the opinions of the first few stages.
    fn fuse(&self, opinions: &[Opinion], seconds: f64) -> Vec<f64> {
        let last = opinions.len() - 1;
        let is_trained = |language| self.stages[last].head.knows(language);
        self.settings.stages[last]
            .fusion
            .apply(opinions, seconds, self.english(), is_trained, |language| self.tokens[language].is_own)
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

    fn is_incremental(&self) -> bool {
        false
    }

    fn listen(self: Arc<Self>) -> Box<dyn Listener> {
        Box::new(CascadeListener::new(self))
    }

    fn log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        Some(self.favouring_english(self.even_log_likelihoods(evidence)?, ENGLISH_FAVOUR))
    }

    fn even_log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        let discount = redundancy(evidence.seconds());
        Some(evidence.sums.last()?.values.iter().map(|value| value / discount).collect())
    }

    fn save(&self, files: &mut Files) -> Description {
        for Stage { whisper, head, corrections } in &self.stages {
            files.write(
                &head_file(whisper.network()),
                &head.add_to(Tensors::default()).with("corrections", corrections),
            );
        }
        self.veto.iter().for_each(|veto| files.write(VETO_FILE, &veto.to_tensors()));
        Description::Cascade(self.settings.clone())
    }
}
