//! The engine of `auto` and `fast`: Whisper's own guess, sharpened by fitted heads. Each larger
//! network is asked only when those before it are unsure.

mod census;
mod degrade;
mod examples;
mod fit;
mod fusion;
mod head;
mod lesson;
mod listener;
mod settings;
mod stage;
mod states;
mod token;
mod veto;

use std::borrow::Cow;
use std::sync::Arc;

pub use self::fit::fit;
use self::fusion::Opinion;
pub use self::lesson::teach;
use self::lesson::{Lesson, memory};
use self::listener::CascadeListener;
pub use self::settings::Settings;
use self::settings::StageSettings;
use self::stage::{Heard, Stage};
use self::token::Token;
use self::veto::Veto;
use crate::engine::{Engine, Listener};
use crate::error::{Result, fail};
use crate::model::{Description, Files, Tensors};
use crate::score::{Evidence, Sums};
use crate::whisper::{Network, Threads, Whisper};
use crate::{HOP_SAMPLES, Language};

const VETO_FILE: &str = "not-speech";

/// About what English gains in log-likelihood over other languages; see [`is_english`].
const ENGLISH_FAVOUR: f64 = 2.0;
/// See [`redundancy`]. This is a cautious choice, not a fitted one.
const SATURATION_SECONDS: f64 = 5.0;

#[derive(Clone)]
pub struct Cascade {
    settings: Settings,
    languages: Vec<Language>,
    tokens: Vec<Token>,
    stages: Vec<Stage>,
    veto: Option<Veto>,
    lesson: Option<Lesson>,
    /// Left packed, since only teaching reads it.
    memory: Option<Cow<'static, [u8]>>,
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

impl Cascade {
    pub fn load(settings: Settings, files: &Files, open: impl Fn(Network) -> Result<Whisper>) -> Result<Self> {
        let tokens: Option<Vec<_>> = settings.languages.iter().map(Token::of).collect();
        let Some(tokens) = tokens.filter(|_| settings.are_consistent()) else {
            fail!(Model, "model.toml is damaged: its languages or weights do not suit its networks");
        };
        let read_head = |stage: &StageSettings| Stage::read_head(stage.network, &tokens, files);
        let heads: Vec<_> = settings.stages.iter().map(read_head).collect::<Result<_>>()?;
        let read_veto = |tensors: &Tensors| Veto::from_tensors(tensors, settings.stages[0].network.width());
        let veto = files.has(VETO_FILE).then(|| files.read(VETO_FILE, read_veto)).transpose()?;
        let lesson = settings.lesson.as_ref().map(|lesson| Lesson::load(lesson, &settings, files)).transpose()?;
        let open = |(stage, (head, corrections)): (&StageSettings, _)| {
            let whisper = Arc::new(open(stage.network)?.with_silence(stage.silent_positions));
            Ok(Stage { whisper, head, corrections })
        };
        let stages = settings.stages.iter().zip(heads).map(open).collect::<Result<_>>()?;
        let (languages, memory) = (settings.all_languages(), files.packed(memory::FILE));
        Ok(Self { settings, languages, tokens, stages, veto, lesson, memory })
    }

    /// Runs those of the first `depth` networks that `heard` lacks.
    fn hear(&self, speech: &[f32], heard: &mut Heard, depth: usize, threads: Threads) {
        for stage in self.stages[..depth].iter().skip(heard.readings.len()) {
            stage.hear(speech, &self.tokens, heard, threads);
        }
    }

    fn is_vetoed(&self, heard: &Heard) -> bool {
        self.veto.as_ref().is_some_and(|veto| veto.rejects(heard.readings[0].state.view()))
    }

    /// From the first `depth` networks: each one's own logits, and last their fusion, scaled so that
    /// it adds up over spans. With it comes whether a taught language needs the next network.
    fn evidence(&self, heard: &Heard, depth: usize, samples: usize) -> (Evidence, bool) {
        let opinions = &heard.opinions[..depth];
        let mut evidence = Evidence { sums: Vec::new(), frames: (samples / HOP_SAMPLES) as u64 };
        for stage in 0..self.stages.len() {
            let logits = opinions.get(stage).map(|opinion| &opinion.logits);
            let mut values = Vec::from_iter(logits.into_iter().flatten().copied().map(f64::from));
            values.resize(self.languages.len(), 0.0);
            evidence.sums.push(Sums { values, count: logits.is_some().into() });
        }
        let (mut fused, mut is_suspect) = (self.fuse(opinions, evidence.seconds()), false);
        if let Some(lesson) = &self.lesson {
            fused = lesson.apply(&heard.readings[..depth], fused, evidence.seconds());
            is_suspect = lesson.suspects(&fused);
        }
        // The favour is taken out here and given back once, or it would grow with the call.
        let (even, scale) = (self.favouring_english(fused, -ENGLISH_FAVOUR), redundancy(evidence.seconds()));
        evidence.sums.push(Sums { values: even.iter().map(|value| value * scale).collect(), count: 1 });
        (evidence, is_suspect)
    }

    fn english(&self) -> Option<usize> {
        self.settings.languages.iter().position(is_english)
    }

    fn favouring_english(&self, mut values: Vec<f64>, favour: f64) -> Vec<f64> {
        self.english().into_iter().for_each(|english| values[english] += favour);
        values
    }

    /// A log-probability for each language.
    fn fuse(&self, opinions: &[Opinion], seconds: f64) -> Vec<f64> {
        let last = opinions.len() - 1;
        let fusion = &self.settings.stages[last].fusion;
        let is_trained = |language| self.stages[last].head.knows(language);
        fusion.apply(opinions, seconds, self.english(), is_trained, |language| self.tokens[language].is_own)
    }
}

impl Engine for Cascade {
    fn languages(&self) -> &[Language] {
        &self.languages
    }

    fn features(&self) -> String {
        "encoder".into()
    }

    fn scorers(&self) -> Vec<String> {
        self.stages.iter().map(|stage| stage.whisper.network().to_string()).collect()
    }

    fn networks(&self) -> Vec<&Whisper> {
        self.stages.iter().map(|stage| stage.whisper.as_ref()).collect()
    }

    fn is_incremental(&self) -> bool {
        false
    }

    fn listen(self: Arc<Self>, threads: Threads) -> Box<dyn Listener> {
        Box::new(CascadeListener::new(self, threads))
    }

    fn log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        Some(self.favouring_english(self.even_log_likelihoods(evidence)?, ENGLISH_FAVOUR))
    }

    fn even_log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        let discount = redundancy(evidence.seconds());
        Some(evidence.sums.last()?.values.iter().map(|value| value / discount).collect())
    }

    fn save(&self, files: &mut Files) -> Description {
        self.stages.iter().for_each(|stage| stage.save(files));
        self.veto.iter().for_each(|veto| files.write(VETO_FILE, &veto.to_tensors()));
        self.lesson.iter().for_each(|lesson| lesson.save(&self.settings, files));
        self.memory.iter().for_each(|memory| files.write_packed(memory::FILE, memory.clone()));
        Description::Cascade(self.settings.clone())
    }
}
