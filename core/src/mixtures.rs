//! The engine that `train` makes, and that `classic` is: features, a slicer, scorers and their fusion.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Language;
use crate::engine::{Engine, Listener, Recent};
use crate::error::{Result, fail};
use crate::features::{EncoderFeatures, FeatureKind, Features, Mfcc};
use crate::gmm::Gmm;
use crate::model::{Description, Files};
use crate::score::phonotactic::SegmenterKind;
use crate::score::{Calibration, Evidence, Member, ScorerKind, Scorers, Scoring, salient};
use crate::units::{UnitSets, Units};
use crate::whisper::{Network, Threads, Whisper};

const SLICER_FILE: &str = "slicer";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// In the order of every per-language table.
    pub languages: Vec<Language>,
    pub features: FeatureKind,
    pub scorers: Vec<ScorerKind>,
    pub segmenter: SegmenterKind,
    pub units: Option<UnitSets>,
    pub salient: Option<salient::Settings>,
}

impl Settings {
    pub fn members(&self) -> impl Iterator<Item = Member> {
        let rank = |position: usize, kind| self.scorers[..position].iter().filter(|&&other| other == kind).count();
        self.scorers.iter().enumerate().map(move |(position, &kind)| Member { kind, rank: rank(position, kind) })
    }

    pub fn scorer_names(&self) -> Vec<String> {
        self.members().map(|member| member.numbered(member.kind)).collect()
    }
}

#[derive(Clone)]
pub struct Mixtures {
    pub settings: Settings,
    pub features: Features,
    pub units: Option<Arc<Units>>,
    pub scorers: Scorers,
    pub calibration: Calibration,
}

impl Mixtures {
    pub fn load(
        settings: Settings,
        calibration: Calibration,
        files: &Files,
        open: impl Fn(Network) -> Result<Whisper>,
    ) -> Result<Self> {
        if settings.scorers.is_empty() || !calibration.suits(settings.scorers.len(), settings.languages.len()) {
            fail!(Model, "model.toml is damaged: its calibration does not suit its languages and scorers");
        }
        let slicer = files.read(SLICER_FILE, |tensors| Gmm::from_tensors(tensors, settings.features.shape().sliced))?;
        if settings.features == FeatureKind::Encoder && settings.units.is_some() {
            fail!(Model, "model.toml is damaged: ALISP units need mfcc features");
        }
        let units = settings.units.map(|sets| Units::load(sets, files).map(Arc::new)).transpose()?;
        let members = settings.members().map(|member| member.load(files, &settings, &slicer, units.as_ref()));
        let (members, languages) = (members.collect::<Result<_>>()?, settings.languages.len());
        let scorers = Scorers { slicer: Arc::new(slicer), members, languages, features: settings.features };
        let features = match settings.features {
            FeatureKind::Mfcc => Features::Mfcc,
            FeatureKind::Encoder => Features::Encoder(Arc::new(EncoderFeatures::load(files, open)?)),
        };
        Ok(Self { settings, features, units, scorers, calibration })
    }
}

impl Engine for Mixtures {
    fn languages(&self) -> &[Language] {
        &self.settings.languages
    }

    fn features(&self) -> String {
        self.settings.features.to_string()
    }

    fn scorers(&self) -> Vec<String> {
        self.settings.scorer_names()
    }

    fn networks(&self) -> Vec<&Whisper> {
        match &self.features {
            Features::Mfcc => Vec::new(),
            Features::Encoder(encoder) => vec![&encoder.whisper],
        }
    }

    fn is_incremental(&self) -> bool {
        matches!(self.features, Features::Mfcc)
    }

    fn listen(self: Arc<Self>, threads: Threads) -> Box<dyn Listener> {
        match self.features.clone() {
            Features::Mfcc => {
                let (mfcc, mut history) = (Mfcc::default(), Recent::default());
                history.push(Evidence::default());
                Box::new(MfccListener { mfcc, scoring: self.scorers.begin(), history, samples_heard: 0 })
            }
            Features::Encoder(encoder) => {
                Box::new(EncoderListener { engine: self, encoder, threads, ticks: Recent::default() })
            }
        }
    }

    fn log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        self.calibration.log_likelihoods(&self.scorers.read_out(evidence))
    }

    fn save(&self, files: &mut Files) -> Description {
        files.write(SLICER_FILE, &self.scorers.slicer.to_tensors());
        if let Features::Encoder(encoder) = &self.features {
            encoder.save(files);
        }
        self.units.iter().for_each(|units| units.save(files));
        self.scorers.members.iter().for_each(|scorer| scorer.save(&self.settings, files));
        Description::Mixtures { settings: self.settings.clone(), calibration: self.calibration.clone() }
    }
}

struct MfccListener {
    mfcc: Mfcc,
    scoring: Scoring,
    /// All the evidence so far, as it stood before each tick.
    history: Recent<Evidence>,
    samples_heard: u64,
}

impl Listener for MfccListener {
    fn hear(&mut self, speech: &[f32], is_last: bool) {
        self.scoring.add(self.mfcc.frames(speech, is_last).view(), is_last);
        self.history.push(self.scoring.evidence().clone());
        self.samples_heard += speech.len() as u64;
    }

    fn judge(&mut self, span: Range<u64>, _: &dyn Fn(&Evidence) -> bool) -> Evidence {
        // The last tick may be empty and still bring out frames.
        let end = if span.end == self.samples_heard { self.scoring.evidence() } else { self.history.at(span.end) };
        end.since(self.history.at(span.start))
    }
}

/// The encoder cannot be extended, only run again, so each span is scored afresh.
struct EncoderListener {
    engine: Arc<Mixtures>,
    encoder: Arc<EncoderFeatures>,
    threads: Threads,
    ticks: Recent<Vec<f32>>,
}

impl Listener for EncoderListener {
    fn hear(&mut self, speech: &[f32], _: bool) {
        self.ticks.push(speech.to_vec());
    }

    fn judge(&mut self, span: Range<u64>, _: &dyn Fn(&Evidence) -> bool) -> Evidence {
        let Some(speech) = self.ticks.speech(&span) else { return Evidence::default() };
        let mut scoring = self.engine.scorers.begin();
        scoring.add(self.encoder.frames(&speech, self.threads).view(), true);
        scoring.evidence().clone()
    }
}
