//! The engine that `train` makes, and that `classic` is: MFCC, a slicer, scorers and their fusion.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, Listener, RECALL_SAMPLES, TICK_SAMPLES};
use crate::error::{Result, fail};
use crate::features::Mfcc;
use crate::gmm::Gmm;
use crate::model::{Description, Files};
use crate::score::{Calibration, Evidence, Scorers, Scoring};
use crate::{FeatureKind, Language, ScorerKind, SegmenterKind};

const SLICER_FILE: &str = "slicer";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// In the order of every per-language table.
    pub languages: Vec<Language>,
    pub features: FeatureKind,
    pub scorers: Vec<ScorerKind>,
    pub segmenter: SegmenterKind,
}

#[derive(Clone)]
pub struct Mixtures {
    pub settings: Settings,
    pub scorers: Scorers,
    pub calibration: Calibration,
}

impl Mixtures {
    pub fn load(settings: Settings, calibration: Calibration, files: &Files) -> Result<Self> {
        if settings.scorers.is_empty() || !calibration.suits(settings.scorers.len(), settings.languages.len()) {
            fail!(Model, "model.toml is damaged: its calibration does not suit its languages and scorers");
        }
        let slicer = files.read(SLICER_FILE, |tensors| Gmm::from_tensors(tensors, settings.features.shape().sliced))?;
        let members =
            settings.scorers.iter().map(|kind| kind.load(files, &settings, &slicer)).collect::<Result<_>>()?;
        let scorers = Scorers { slicer: Arc::new(slicer), members, languages: settings.languages.len() };
        Ok(Self { settings, scorers, calibration })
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
        self.settings.scorers.iter().map(ToString::to_string).collect()
    }

    fn is_incremental(&self) -> bool {
        true
    }

    fn listen(self: Arc<Self>) -> Box<dyn Listener> {
        let history = [Evidence::default()].into();
        Box::new(MixturesListener {
            mfcc: Mfcc::default(),
            scoring: self.scorers.begin(),
            history,
            ticks_forgotten: 0,
            samples_heard: 0,
        })
    }

    fn log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        self.calibration.log_likelihoods(evidence)
    }

    fn save(&self, files: &mut Files) -> Description {
        files.write(SLICER_FILE, &self.scorers.slicer.to_tensors());
        self.scorers.members.iter().for_each(|scorer| scorer.save(&self.settings, files));
        Description::Mixtures { settings: self.settings.clone(), calibration: self.calibration.clone() }
    }
}

struct MixturesListener {
    mfcc: Mfcc,
    scoring: Scoring,
    /// All the evidence so far, as it stood at each recent tick.
    history: VecDeque<Evidence>,
    ticks_forgotten: u64,
    samples_heard: u64,
}

impl Listener for MixturesListener {
    fn hear(&mut self, speech: &[f32], is_last: bool) {
        self.scoring.add(self.mfcc.frames(speech, is_last).view(), is_last);
        self.samples_heard += speech.len() as u64;
        if self.history.len() as u64 > RECALL_SAMPLES / TICK_SAMPLES + 1 {
            self.history.pop_front();
            self.ticks_forgotten += 1;
        }
        self.history.push_back(self.scoring.evidence().clone());
    }

    fn judge(&mut self, span: Range<u64>, _: &dyn Fn(&Evidence) -> bool) -> Evidence {
        let at = |position: u64| &self.history[(position.div_ceil(TICK_SAMPLES) - self.ticks_forgotten) as usize];
        // The last tick may be empty and still bring out frames.
        if span.end == self.samples_heard { self.scoring.evidence() } else { at(span.end) }.since(at(span.start))
    }
}
