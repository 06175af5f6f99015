//! Moves the slicer's means towards each language (MAP adaptation; Reynolds and others, 2000).
//!
//! With few speakers, much of a language's move is only their voices, so the directions in which
//! speakers of one language differ are projected out. Each move is then scaled to the same length,
//! which keeps a language with more audio from scoring louder.
//!
//! The noise in a language's move biases its scores, by an amount that depends on how much audio
//! it had. So the scorer that is kept is the mean of those built without each fold: unlike one
//! built from all the audio, it has exactly the bias that the calibration has seen.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ndarray::{Array1, Array2, Array3, Axis};

use super::{Acoustic, TEMPERATURE, nuisance};
use crate::gmm::shares;
use crate::score::{Collector, Scorer, Trainer, Window};
use crate::train::{Groundwork, Role};

/// The frames that it takes to move a mean halfway, for a language and for a speaker.
const LANGUAGE_RELEVANCE: f32 = 16.0;
const SPEAKER_RELEVANCE: f32 = 4.0;
/// Keeps the slicer's mean for a Gaussian that no frame fell to.
const UNHEARD_SHARE: f32 = 1e-7;
const NUISANCE_DIRECTIONS: usize = 16;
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
    /// The sum of the scorers built so far, and their number.
    built: (Acoustic, f32),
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
        let ((gaussians, width), languages) = (moments.means.dim(), groundwork.settings.languages.len());
        let (slopes, intercepts) =
            (Array3::zeros((gaussians, languages, width)), Array2::zeros((gaussians, languages)));
        Self {
            languages,
            built: (Acoustic { slopes, intercepts }, 0.0),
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

    /// The means with every language weighted alike. The slicer's own would favour the languages
    /// with more audio, and have heard the held-out speakers.
    fn centre(&self, languages: &[Statistics]) -> Array2<f32> {
        let mut pooled = self.empty();
        languages.iter().for_each(|own| pooled.add(1.0 / own.counts.sum().max(1.0), own));
        (pooled.sums + UNHEARD_SHARE * &self.means) / (pooled.counts + UNHEARD_SHARE)
    }

    /// The adapted move away from the means `from`, in standard deviations times the metric.
    fn adapt(&self, statistics: &Statistics, from: &Array2<f32>, relevance: f32) -> Array2<f32> {
        let Statistics { counts, sums } = statistics;
        (sums - counts * from) * (&self.metric / (counts + relevance)) / &self.deviations
    }
}

impl Trainer for AcousticTrainer {
    fn collector(&self) -> Box<dyn Collector + '_> {
        Box::new(StreamStatistics { trainer: self, statistics: self.empty() })
    }

    fn build_without(&mut self, fold: usize) -> Arc<dyn Scorer> {
        let totals = self.totals.lock().expect("no collector panicked");
        let (gaussians, width) = self.means.dim();
        let mut languages: Vec<_> = (0..self.languages).map(|_| self.empty()).collect();
        for ((language, _), statistics) in totals.by_language_and_fold.iter().filter(|((_, own), _)| *own != fold) {
            languages[*language].add(1.0, statistics);
        }
        let centre = self.centre(&languages);
        let moves: Vec<_> = languages.iter().map(|own| self.adapt(own, &centre, LANGUAGE_RELEVANCE)).collect();

        let adapted: Vec<_> = moves.iter().map(|moved| moved / &self.metric * &self.deviations + &centre).collect();
        let speakers: Vec<_> = totals.by_speaker.values().filter(|(role, _)| role.fold != fold).collect();
        let mut voices = Array2::zeros((speakers.len(), gaussians * width));
        for (mut voice, (role, statistics)) in voices.rows_mut().into_iter().zip(&speakers) {
            voice.assign(&self.adapt(statistics, &adapted[role.language], SPEAKER_RELEVANCE).into_flat());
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
        let intercepts = -(&slopes * &centre.insert_axis(Axis(1))).sum_axis(Axis(2));
        let (sum, count) = &mut self.built;
        sum.slopes += &slopes;
        sum.intercepts += &intercepts;
        *count += 1.0;
        Arc::new(Acoustic { slopes, intercepts })
    }

    fn finish(self: Box<Self>) -> Arc<dyn Scorer> {
        let (sum, count) = self.built;
        Arc::new(Acoustic { slopes: sum.slopes / count, intercepts: sum.intercepts / count })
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
