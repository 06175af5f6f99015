//! Scorers: each turns windows of feature frames into a running sum per language.
//!
//! A new scorer is a folder here with a [`Scorer`] and a [`Trainer`], and a variant of [`ScorerKind`].

pub mod acoustic;
mod calibration;
mod evidence;
pub mod phonotactic;

use std::any::Any;
use std::sync::Arc;

use ndarray::ArrayView2;

use self::acoustic::{Acoustic, AcousticTrainer};
pub use self::calibration::{Calibration, Observation};
pub use self::evidence::{Evidence, Sums};
use self::phonotactic::{Phonotactic, PhonotacticTrainer};
use crate::error::Result;
use crate::gmm::Gmm;
use crate::kernel::BestTwo;
use crate::mixtures::Settings;
use crate::model::Files;
use crate::named::named_enum;
use crate::train::{Groundwork, Role};

named_enum! {
    /// The kinds of evidence that a model can fuse.
    "scorer" ScorerKind {
        /// Which sounds follow which: segments, tokens, and a trigram model per language.
        Phonotactic = "phonotactic",
        /// How each sound is pronounced: the slicer's Gaussians, adapted to each language.
        Acoustic = "acoustic",
    }
}

impl ScorerKind {
    pub(crate) fn load(self, files: &Files, settings: &Settings, slicer: &Gmm) -> Result<Arc<dyn Scorer>> {
        Ok(match self {
            Self::Phonotactic => Arc::new(Phonotactic::load(files, settings)?),
            Self::Acoustic => Arc::new(Acoustic::load(files, settings, slicer)?),
        })
    }

    pub(crate) fn trainer(self, groundwork: &Groundwork) -> Result<Box<dyn Trainer>> {
        Ok(match self {
            Self::Phonotactic => Box::new(PhonotacticTrainer::new(groundwork)?),
            Self::Acoustic => Box::new(AcousticTrainer::new(groundwork)),
        })
    }
}

/// Consecutive frames of one stream, with the slicer's two best Gaussians for each.
pub struct Window<'a> {
    pub frames: ArrayView2<'a, f32>,
    pub best: Vec<BestTwo>,
    pub is_last: bool,
}

impl<'a> Window<'a> {
    pub fn new(slicer: &Gmm, frames: ArrayView2<'a, f32>, is_last: bool) -> Self {
        Self { frames, best: slicer.best_two(frames), is_last }
    }
}

/// The immutable part of a scorer, shared by all calls.
pub trait Scorer: Any + Send + Sync {
    fn begin(self: Arc<Self>) -> Box<dyn Tally>;

    fn save(&self, settings: &Settings, files: &mut Files);
}

/// What a scorer remembers about one stream.
pub trait Tally: Send {
    fn add(&mut self, window: &Window, sums: &mut Sums);
}

/// Gathers a scorer's statistics by fold, so that it can be built with any fold left out.
pub trait Trainer: Sync {
    fn collector(&self) -> Box<dyn Collector + '_>;

    /// Called once for each fold, after the last commit.
    fn build_without(&mut self, fold: usize) -> Arc<dyn Scorer>;

    /// The scorer to keep. It must score new speakers as those built without a fold did, since
    /// the calibration is fitted to them.
    fn finish(self: Box<Self>) -> Arc<dyn Scorer>;
}

/// The statistics of one stream. Streams are collected in parallel, and committed in a fixed order.
pub trait Collector: Send {
    fn add(&mut self, window: &Window);

    fn commit(self: Box<Self>, role: Role);
}

/// A model's scorers, with the slicer that they share.
#[derive(Clone)]
pub struct Scorers {
    pub slicer: Arc<Gmm>,
    pub members: Vec<Arc<dyn Scorer>>,
    pub languages: usize,
}

impl Scorers {
    pub fn begin(&self) -> Scoring {
        let sums = vec![Sums { values: vec![0.0; self.languages], count: 0 }; self.members.len()];
        Scoring {
            slicer: self.slicer.clone(),
            tallies: self.members.iter().map(|scorer| scorer.clone().begin()).collect(),
            evidence: Evidence { sums, frames: 0 },
        }
    }
}

/// The scorers at work on one stream.
pub struct Scoring {
    slicer: Arc<Gmm>,
    tallies: Vec<Box<dyn Tally>>,
    evidence: Evidence,
}

impl Scoring {
    pub fn add(&mut self, frames: ArrayView2<f32>, is_last: bool) {
        let window = Window::new(&self.slicer, frames, is_last);
        for (tally, sums) in self.tallies.iter_mut().zip(&mut self.evidence.sums) {
            tally.add(&window, sums);
        }
        self.evidence.frames += frames.nrows() as u64;
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }
}
