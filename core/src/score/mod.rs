//! Scorers: each turns windows of feature frames into a running sum per language.
//!
//! A new scorer is a folder here with a [`Scorer`] and a [`Trainer`], and a variant of [`ScorerKind`].

pub mod acoustic;
mod calibration;
mod evidence;
pub mod phonotactic;
pub mod salient;

use std::any::Any;
use std::sync::Arc;

use ndarray::ArrayView2;

use self::acoustic::{Acoustic, AcousticTrainer};
pub use self::calibration::{Calibration, Observation};
pub use self::evidence::{Evidence, Sums};
use self::phonotactic::{Phonotactic, PhonotacticTrainer};
use self::salient::{Salient, SalientTrainer};
use crate::error::Result;
use crate::features::FeatureKind;
use crate::gmm::Gmm;
use crate::kernel::BestTwo;
use crate::mixtures::Settings;
use crate::model::Files;
use crate::named::named_enum;
use crate::train::{Groundwork, Role};
use crate::units::Units;

named_enum! {
    /// The kinds of evidence that a model can fuse.
    "scorer" ScorerKind {
        /// Which sounds follow which: segments, tokens, and a trigram model per language.
        Phonotactic = "phonotactic",
        /// How each sound is pronounced: the slicer's Gaussians, adapted to each language.
        Acoustic = "acoustic",
        /// Which runs of ALISP units give a language away.
        Salient = "salient",
    }
}

/// One of a model's scorers. A kind may be there more than once, as with parallel tokenizers.
#[derive(Clone, Copy)]
pub struct Member {
    pub kind: ScorerKind,
    /// How many of its kind come before it.
    pub rank: usize,
}

impl Member {
    /// Sets its names and files apart from those of the others of its kind.
    pub fn numbered(self, name: impl std::fmt::Display) -> String {
        if self.rank == 0 { name.to_string() } else { format!("{name}-{}", self.rank + 1) }
    }

    pub fn load(
        self,
        files: &Files,
        settings: &Settings,
        slicer: &Gmm,
        units: Option<&Arc<Units>>,
    ) -> Result<Arc<dyn Scorer>> {
        Ok(match self.kind {
            ScorerKind::Phonotactic => Arc::new(Phonotactic::load(files, settings, self)?),
            ScorerKind::Acoustic => Arc::new(Acoustic::load(files, settings, slicer)?),
            ScorerKind::Salient => Arc::new(Salient::load(files, settings, units)?),
        })
    }

    pub fn trainer(self, groundwork: &Groundwork) -> Result<Box<dyn Trainer>> {
        Ok(match self.kind {
            ScorerKind::Phonotactic => Box::new(PhonotacticTrainer::new(groundwork, self)?),
            ScorerKind::Acoustic => Box::new(AcousticTrainer::new(groundwork)),
            ScorerKind::Salient => Box::new(SalientTrainer::new(groundwork)),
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

    /// Turns its sums into what the calibration weighs.
    fn read_out(&self, _: &mut Sums, _seconds: f64) {}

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
    pub features: FeatureKind,
}

impl Scorers {
    pub fn begin(&self) -> Scoring {
        let sums = vec![Sums { values: vec![0.0; self.languages], count: 0 }; self.members.len()];
        Scoring {
            slicer: self.slicer.clone(),
            tallies: self.members.iter().map(|scorer| scorer.clone().begin()).collect(),
            evidence: Evidence { sums, frames: 0 },
            hops_per_frame: self.features.hops_per_frame(),
        }
    }

    /// The evidence as the calibration weighs it.
    pub fn read_out(&self, evidence: &Evidence) -> Evidence {
        let (seconds, mut evidence) = (evidence.seconds(), evidence.clone());
        self.members.iter().zip(&mut evidence.sums).for_each(|(scorer, sums)| scorer.read_out(sums, seconds));
        evidence
    }

    /// The first scorer of this type, and its position.
    pub fn find<T: Scorer>(&self) -> Option<(usize, &T)> {
        let members = self.members.iter().map(|scorer| scorer.as_ref() as &dyn Any);
        members.enumerate().find_map(|(position, scorer)| Some((position, scorer.downcast_ref()?)))
    }
}

/// The scorers at work on one stream.
pub struct Scoring {
    slicer: Arc<Gmm>,
    tallies: Vec<Box<dyn Tally>>,
    evidence: Evidence,
    hops_per_frame: usize,
}

impl Scoring {
    pub fn add(&mut self, frames: ArrayView2<f32>, is_last: bool) {
        let window = Window::new(&self.slicer, frames, is_last);
        for (tally, sums) in self.tallies.iter_mut().zip(&mut self.evidence.sums) {
            tally.add(&window, sums);
        }
        self.evidence.frames += (frames.nrows() * self.hops_per_frame) as u64;
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }
}
