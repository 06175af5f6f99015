//! Trains a model from labelled, untranscribed recordings.
//!
//! The audio is streamed three times, and never held: to sample frames for the slicer, to gather
//! each scorer's statistics, and to calibrate on held-out speakers. Every sum is taken in a fixed
//! order, so a seed gives the same bytes at any thread count.

mod augment;
mod calibrate;
mod forecast;
mod options;
mod plan;
mod survey;

use std::sync::Arc;

use ndarray::ArrayView2;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

pub use self::calibrate::recalibrate;
pub use self::options::TrainOptions;
pub use self::plan::LanguageSummary;
pub(crate) use self::plan::{FOLDS, Piece, Plan, Role};
pub(crate) use self::survey::Survey;
pub use crate::cascade::{fit as fit_heads, teach};
use crate::corpus::{self, Clip, Skipped};
use crate::error::{Result, fail};
pub use crate::features::FeatureKind;
use crate::features::{EncoderFeatures, Features};
use crate::gmm::Gmm;
use crate::mixtures::{Mixtures, Settings};
pub use crate::score::ScorerKind;
pub use crate::score::phonotactic::SegmenterKind;
pub use crate::score::salient::SalientRule;
use crate::score::{Calibration, Collector, Scorers, Trainer, Window};
use crate::units::Units;
use crate::whisper::{Network, Whisper};
use crate::{Language, Model, Progress};

/// Pieces whose statistics are in memory at once.
const BATCH_PIECES: usize = 64;
/// With less, the slicer is made smaller than was asked for.
const FRAMES_PER_GAUSSIAN: usize = 40;

/// A new model, and what went into it.
pub struct Trained {
    /// Ready to use or to save.
    pub model: Model,
    /// In the order of the model's languages.
    pub languages: Vec<LanguageSummary>,
    /// The accuracy and cost to expect, in sentences.
    pub forecast: Vec<String>,
    /// What the user should know before trusting the model.
    pub warnings: Vec<String>,
}

/// What each scorer's trainer starts from.
pub(crate) struct Groundwork<'a> {
    pub settings: &'a Settings,
    pub options: &'a TrainOptions,
    pub slicer: &'a Gmm,
    pub units: Option<&'a Arc<Units>>,
    /// Runs of consecutive frames, drawn evenly from the languages.
    pub frames: ArrayView2<'a, f32>,
}

/// Trains on `clips`. Those that cannot be used are added to `skipped`, whether or not it succeeds.
/// `open` is asked for the network that encoder features need.
pub fn train(
    clips: &[Clip],
    options: &TrainOptions,
    open: &dyn Fn(Network) -> Result<Whisper>,
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Trained> {
    options.check()?;
    let settings = options.settings(chosen_languages(clips, &options.languages)?);
    let clips = &Vec::from_iter(clips.iter().filter(|clip| settings.languages.contains(&clip.language)).cloned());
    settings.units.map(|sets| sets.check(clips)).transpose()?;
    let features = match settings.features {
        FeatureKind::Mfcc => Features::Mfcc,
        FeatureKind::Encoder => {
            let whisper = open(EncoderFeatures::NETWORK)?;
            Features::Encoder(Arc::new(EncoderFeatures::fit(whisper, clips, progress)?))
        }
    };
    let mut survey = Survey::take(clips, &settings.languages, Some((&features, options.seed)), progress, skipped)?;
    let mut plan = Plan::new(&survey.clips, &settings.languages, options.seed);
    let mut warnings = std::mem::take(&mut plan.warnings);
    let find_units = |sets| {
        progress.begin("Finding the ALISP units", 1);
        Units::train(sets, &Vec::from_iter(plan.pieces.iter().map(|piece| &piece.clip)), options.seed).map(Arc::new)
    };
    let units = settings.units.map(find_units).transpose()?;

    progress.begin("Training the slicer and scorers' mixtures", 1 + settings.scorers.len());
    let frames = survey.take_frames(settings.features.shape().width);
    let size = options.slicer_size.min(frames.nrows() / FRAMES_PER_GAUSSIAN);
    if size < options.slicer_size {
        warnings
            .push(format!("there is only enough speech for {size} of the slicer's {} Gaussians", options.slicer_size));
    }
    let random = &mut ChaCha8Rng::seed_from_u64(options.seed);
    let slicer = Arc::new(Gmm::train(frames.view(), settings.features.shape().sliced, size, random));
    progress.step();
    let groundwork =
        Groundwork { settings: &settings, options, slicer: &slicer, units: units.as_ref(), frames: frames.view() };
    let trainers = settings.members().map(|member| member.trainer(&groundwork).inspect(|_| progress.step()));
    let mut trainers: Vec<_> = trainers.collect::<Result<_>>()?;
    drop(frames);

    gather_statistics(&plan.pieces, &features, &slicer, &trainers, progress)?;

    let uncalibrated = |members| {
        let languages = settings.languages.len();
        let scorers = Scorers { slicer: slicer.clone(), members, languages, features: settings.features };
        Mixtures {
            settings: settings.clone(),
            features: features.clone(),
            units: units.clone(),
            scorers,
            calibration: Calibration::flat(settings.scorers.len(), languages),
        }
    };
    progress.begin("Calibrating on held-out speakers", FOLDS + 1);
    let streams = calibrate::streams(&plan.pieces, options.seed);
    let mut played = Vec::new();
    for fold in 0..FOLDS {
        let held_out = streams.iter().filter(|stream| stream[0].role.fold == fold);
        let model = uncalibrated(trainers.iter_mut().map(|trainer| trainer.build_without(fold)).collect());
        played.extend(calibrate::observe(&model, &Vec::from_iter(held_out))?);
        progress.step();
    }
    let mut calibration = calibrate::fit(&played, &settings.languages)?;
    if settings.scorers == [ScorerKind::Salient] && options.salient_rule == SalientRule::Longest {
        calibration.drop_offsets();
    }
    let forecast = forecast::forecast(&played, &calibration, &settings, &mut plan.languages);
    let model =
        Model::new(Mixtures { calibration, ..uncalibrated(trainers.into_iter().map(Trainer::finish).collect()) });
    progress.step();
    Ok(Trained { model, languages: plan.languages, forecast, warnings })
}

pub(crate) fn chosen_languages(clips: &[Clip], wanted: &[Language]) -> Result<Vec<Language>> {
    let present = corpus::languages(clips);
    let chosen: Vec<_> =
        Language::select(wanted, &present, "the data")?.iter().map(|&at| present[at].clone()).collect();
    if chosen.len() < 2 {
        fail!(Data, "a model needs two or more languages to tell apart, and there is only {}", Language::join(&chosen));
    }
    Ok(chosen)
}

fn gather_statistics(
    pieces: &[Piece],
    features: &Features,
    slicer: &Gmm,
    trainers: &[Box<dyn Trainer>],
    progress: &dyn Progress,
) -> Result<()> {
    progress.begin("Learning each language", pieces.len());
    let collect = |piece: &Piece| -> Result<Vec<Vec<Box<dyn Collector>>>> {
        let begin = |_| trainers.iter().map(|trainer| trainer.collector()).collect::<Vec<_>>();
        let mut by_variant: Vec<_> = (0..augment::VARIANTS).map(begin).collect();
        augment::read_variants(&piece.clip, features, |variant, frames, is_last| {
            let window = Window::new(slicer, frames, is_last);
            by_variant[variant].iter_mut().for_each(|collector| collector.add(&window));
        })?;
        progress.step();
        Ok(by_variant)
    };
    for batch in pieces.chunks(BATCH_PIECES) {
        let collected: Vec<_> = batch.par_iter().map(collect).collect::<Result<_>>()?;
        for (piece, by_variant) in batch.iter().zip(collected) {
            let role = Role { weight: piece.role.weight / augment::VARIANTS as f32, ..piece.role };
            by_variant.into_iter().flatten().for_each(|collector| collector.commit(role));
        }
    }
    Ok(())
}
