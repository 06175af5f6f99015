//! Moves the slicer's means towards each language (MAP adaptation; Reynolds and others, 2000).
//!
//! With few speakers, much of a language's move is only their voices, so the directions in which
//! speakers of one language differ are projected out. Each move is then scaled to the same length,
//! which keeps a language with more audio from scoring louder.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ndarray::{Array1, Array2, Array3, Axis, Zip};

use super::{Acoustic, TEMPERATURE, nuisance};
use crate::gmm::shares;
use crate::score::{Collector, Scorer, Trainer, Window};
use crate::train::{Groundwork, Role};

/// The frames that it takes to move a mean halfway, for a language and for a speaker.
const LANGUAGE_RELEVANCE: f32 = 16.0;
const SPEAKER_RELEVANCE: f32 = 4.0;
const NUISANCE_DIRECTIONS: usize = 24;
/// Fewer would take a language's own direction for a speaker's.
const SPEAKERS_PER_DIRECTION: usize = 8;

pub struct AcousticTrainer {
    languages: usize,
    seed: u64,
    means: Array2<f32>,
    deviations: Array2<f32>,
    /// A column: the root of each Gaussian's weight, under which distance is KL divergence.
    metric: Array2<f32>,
    totals: Mutex<Totals>,
}

#[derive(Default)]
struct Totals {
    by_language_and_fold: BTreeMap<(usize, usize), Statistics>,
    by_speaker: BTreeMap<usize, (Role, Statistics)>,
}

/// For each Gaussian: how many frames it was given (a column), and their sum.
struct Statistics {
    counts: Array2<f32>,
    sums: Array2<f32>,
}

impl Statistics {
    fn add(&mut self, weight: f32, other: &Self) {
        self.counts.scaled_add(weight, &other.counts);
        self.sums.scaled_add(weight, &other.sums);
    }
}

impl AcousticTrainer {
    pub fn new(groundwork: &Groundwork) -> Self {
        let moments = groundwork.slicer.moments(groundwork.frames, groundwork.frames.ncols(), TEMPERATURE);
        let weights: Array1<f64> = &moments.counts / moments.counts.sum();
        Self {
            languages: groundwork.settings.languages.len(),
            seed: groundwork.options.seed,
            means: moments.means,
            deviations: moments.variances.sqrt(),
            metric: weights.mapv(|weight| weight.max(1e-9).sqrt() as f32).insert_axis(Axis(1)),
            totals: Mutex::default(),
        }
    }

    fn empty(&self) -> Statistics {
        Statistics { counts: Array2::zeros(self.metric.dim()), sums: Array2::zeros(self.means.dim()) }
    }

    /// The adapted move away from `origin`, which is itself a move from the slicer's means.
    /// Moves are in standard deviations, times the metric.
    fn adapt(&self, statistics: &Statistics, origin: &Array2<f32>, relevance: f32) -> Array2<f32> {
        let mut moved = (&statistics.sums - &statistics.counts * &self.means) / &self.deviations * &self.metric;
        Zip::from(&mut moved)
            .and(origin)
            .and_broadcast(&statistics.counts)
            .for_each(|moved, origin, count| *moved = (*moved - count * origin) / (count + relevance));
        moved
    }
}

impl Trainer for AcousticTrainer {
    fn collector(&self) -> Box<dyn Collector + '_> {
        Box::new(StreamStatistics { trainer: self, statistics: self.empty() })
    }

    fn build(&self, held_out_fold: Option<usize>) -> Arc<dyn Scorer> {
        let totals = self.totals.lock().expect("no collector panicked");
        let is_kept = |fold: usize| Some(fold) != held_out_fold;
        let (gaussians, width) = self.means.dim();

        let origin = Array2::zeros(self.means.dim());
        let move_of = |language: usize| {
            let mut total = self.empty();
            let folds = totals.by_language_and_fold.range((language, 0)..(language + 1, 0));
            folds.filter(|((_, fold), _)| is_kept(*fold)).for_each(|(_, statistics)| total.add(1.0, statistics));
            self.adapt(&total, &origin, LANGUAGE_RELEVANCE)
        };
        let moves: Vec<_> = (0..self.languages).map(move_of).collect();

        let speakers: Vec<_> = totals.by_speaker.values().filter(|(role, _)| is_kept(role.fold)).collect();
        let mut voices = Array2::zeros((speakers.len(), gaussians * width));
        for (mut voice, (role, statistics)) in voices.rows_mut().into_iter().zip(&speakers) {
            voice.assign(&self.adapt(statistics, &moves[role.language], SPEAKER_RELEVANCE).into_flat());
        }
        let rank = NUISANCE_DIRECTIONS.min(speakers.len() / SPEAKERS_PER_DIRECTION);
        let directions = nuisance::main_directions(voices.view(), rank, self.seed);

        let mut slopes = Array3::zeros((gaussians, self.languages, width));
        for (mut slopes, moved) in slopes.axis_iter_mut(Axis(1)).zip(moves) {
            let mut moved = moved.into_flat();
            nuisance::keep_the_rest(moved.view_mut(), directions.view());
            let moved = moved.into_shape_with_order((gaussians, width)).expect("flattened above");
            slopes.assign(&(moved / &self.metric / &self.deviations));
        }
        Arc::new(Acoustic { means: self.means.clone(), slopes })
    }
}

struct StreamStatistics<'a> {
    trainer: &'a AcousticTrainer,
    statistics: Statistics,
}

impl Collector for StreamStatistics<'_> {
    fn add(&mut self, window: &Window) {
        for (frame, best) in window.frames.rows().into_iter().zip(&window.best) {
            for (gaussian, share) in shares(best, TEMPERATURE) {
                self.statistics.counts[(gaussian, 0)] += share;
                self.statistics.sums.row_mut(gaussian).scaled_add(share, &frame);
            }
        }
    }

    fn commit(self: Box<Self>, role: Role) {
        let Self { trainer, statistics } = *self;
        let mut totals = trainer.totals.lock().expect("no collector panicked");
        let total = totals.by_language_and_fold.entry((role.language, role.fold)).or_insert_with(|| trainer.empty());
        total.add(role.weight, &statistics);
        if let Some(speaker) = role.sampled_speaker {
            let (_, total) = totals.by_speaker.entry(speaker).or_insert_with(|| (role, trainer.empty()));
            total.add(role.weight, &statistics);
        }
    }
}
