//! The engine that `train` makes, and that `classic` is: MFCC, a slicer, scorers and their fusion.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, Listener};
use crate::error::{Result, fail};
use crate::front_end::FrontEnd;
use crate::gate::Gate;
use crate::gmm::Gmm;
use crate::model::{Description, Files};
use crate::score::{Calibration, Evidence, Scorers, Scoring};
use crate::{FeatureKind, Language, RawScore, ScorerKind, SegmenterKind};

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

    fn listen(self: Arc<Self>, _: &[usize], _: bool) -> Box<dyn Listener> {
        Box::new(MixturesListener::new(self))
    }

    fn save(&self, files: &mut Files) -> Description {
        files.write(SLICER_FILE, &self.scorers.slicer.to_tensors());
        self.scorers.members.iter().for_each(|scorer| scorer.save(&self.settings, files));
        Description::Mixtures { settings: self.settings.clone(), calibration: self.calibration.clone() }
    }
}

pub struct MixturesListener {
    engine: Arc<Mixtures>,
    front_end: FrontEnd,
    scoring: Scoring,
}

impl MixturesListener {
    pub fn new(engine: Arc<Mixtures>) -> Self {
        Self { scoring: engine.scorers.begin(), engine, front_end: FrontEnd::default() }
    }

    pub fn evidence(&self) -> &Evidence {
        self.scoring.evidence()
    }
}

impl Listener for MixturesListener {
    fn gate(&self) -> &Gate {
        &self.front_end.gate
    }

    fn push(&mut self, samples: &[f32]) {
        self.front_end.gate.push(samples);
    }

    fn advance(&mut self) -> bool {
        self.front_end.next_window().map(|frames| self.scoring.add(frames.view(), false)).is_some()
    }

    fn finish(&mut self) {
        while self.advance() {}
        self.scoring.add(self.front_end.last_window().view(), true);
    }

    fn log_likelihoods(&self) -> Option<Vec<f64>> {
        self.engine.calibration.log_likelihoods(self.evidence())
    }

    fn raw_scores(&self, language: usize) -> Vec<RawScore> {
        let sums = self.engine.scorers().into_iter().zip(&self.evidence().sums);
        sums.map(|(scorer, sums)| sums.raw_score(scorer, language)).collect()
    }
}
