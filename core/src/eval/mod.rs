//! Measures a model, or a way of training one, on labelled recordings.

mod details;
mod detection;
mod metrics;
mod trials;

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

pub use self::details::{Details, ReliabilityBin, WorstTrial};
pub(crate) use self::detection::{Claim, Claims};
pub use self::metrics::{Confusion, LanguageMetrics, Metrics};
pub(crate) use self::metrics::{mean, share};
use self::trials::{Judged, Labelled};
use crate::corpus::{self, Clip, Skipped, folds};
use crate::error::{Result, fail};
use crate::train::{self, TrainOptions};
use crate::whisper::{Network, Whisper};
use crate::{Language, Model, Progress};

/// How well the candidates are told apart, at each length of trial.
#[derive(Debug, Serialize)]
pub struct Evaluation {
    /// The languages that each trial chose between.
    pub candidates: Vec<Language>,
    /// Languages in the data that the model does not know, and that were left out.
    pub unknown_languages: Vec<Language>,
    /// One for each length.
    pub results: Vec<Metrics>,
}

/// Runs trials of each length in `seconds` on the clips in `languages`, or in all of the model's.
/// Clips that cannot be read are added to `skipped`.
pub fn evaluate(
    model: &Arc<Model>,
    clips: &[Clip],
    languages: &[Language],
    seconds: &[f64],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Evaluation> {
    let known = model.languages();
    let candidates: Vec<_> =
        Language::select(languages, known, "the model")?.iter().map(|&at| known[at].clone()).collect();
    let is_unknown = |language: &Language| languages.is_empty() && language.nearest_in(known).len() != 1;
    let unknown_languages = corpus::languages(clips).into_iter().filter(is_unknown).collect();
    let label = |clip: &Clip| match clip.language.nearest_in(known)[..] {
        [only] => candidates.iter().position(|candidate| *candidate == known[only]),
        _ => None,
    };
    let labelled = measure(clips, label, seconds, progress, skipped)?;
    if labelled.is_empty() {
        fail!(Data, "the data has no readable recording in any of {}", Language::join(&candidates));
    }
    let judged = trials::run(model, &candidates, &Vec::from_iter(&labelled), seconds, progress)?;
    Ok(Evaluation { results: summarise(&candidates, seconds, &judged)?, candidates, unknown_languages })
}

/// Trains `folds` models, tests each on the speakers that it was not trained on, and pools the trials.
pub fn cross_validate(
    clips: &[Clip],
    options: &TrainOptions,
    open: &dyn Fn(Network) -> Result<Whisper>,
    folds: usize,
    seconds: &[f64],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Evaluation> {
    options.check()?;
    if !(2..=100).contains(&folds) {
        fail!(Options, "{folds} folds is outside 2 to 100");
    }
    let candidates = train::chosen_languages(clips, &options.languages)?;
    let label = |clip: &Clip| candidates.iter().position(|candidate| *candidate == clip.language);
    let labelled = measure(clips, label, seconds, progress, skipped)?;
    let assigned =
        folds::assign(&Vec::from_iter(labelled.iter().map(|clip| (clip.clip, clip.seconds))), folds, options.seed);
    for (index, language) in candidates.iter().enumerate() {
        let own = labelled.iter().zip(&assigned).filter(|(clip, _)| clip.language == index);
        if BTreeSet::from_iter(own.map(|(_, fold)| fold)).len() < 2 {
            fail!(Data, "{language} has too few speakers to train on some and test on others");
        }
    }

    progress.begin("Training and testing each fold", folds);
    let mut judged = Vec::new();
    for fold in 0..folds {
        let (test, rest): (Vec<_>, Vec<_>) = labelled.iter().zip(&assigned).partition(|(_, own)| **own == fold);
        let rest: Vec<Clip> = rest.into_iter().map(|(clip, _)| clip.clip.clone()).collect();
        let model = Arc::new(train::train(&rest, options, open, &(), skipped)?.model);
        let test: Vec<_> = test.into_iter().map(|(clip, _)| clip).collect();
        judged.extend(trials::run(&model, &candidates, &test, seconds, &())?);
        progress.step();
    }
    skipped.sort();
    skipped.dedup();
    Ok(Evaluation { results: summarise(&candidates, seconds, &judged)?, candidates, unknown_languages: Vec::new() })
}

/// The readable clips that `label` gives a candidate, each measured as far as the longest trial.
fn measure<'a>(
    clips: &'a [Clip],
    label: impl Fn(&Clip) -> Option<usize>,
    seconds: &[f64],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<Labelled<'a>>> {
    if let Some(length) = seconds.iter().find(|length| !(0.1..=3600.0).contains(*length)) {
        fail!(Options, "a trial of {length} s is outside 0.1 to 3600 s");
    }
    let longest = seconds.iter().copied().fold(0.0, f64::max);
    let wanted: Vec<_> = clips.iter().filter_map(|clip| Some((clip, label(clip)?))).collect();
    progress.begin("Reading the recordings", wanted.len());
    let measure = |(clip, language): (&'a Clip, usize)| {
        let read = clip.part(0.0..longest).read(|_| {});
        progress.step();
        match read {
            Ok(seconds) => rayon::iter::Either::Left(Labelled { clip, language, seconds }),
            Err(error) => rayon::iter::Either::Right(clip.skipped(error)),
        }
    };
    let (labelled, unreadable): (_, Vec<_>) = wanted.into_par_iter().partition_map(measure);
    skipped.extend(unreadable);
    Ok(labelled)
}

fn summarise(candidates: &[Language], seconds: &[f64], judged: &[Judged]) -> Result<Vec<Metrics>> {
    if judged.is_empty() {
        fail!(
            Data,
            "no language has enough audio for one trial of the shortest length; pass a shorter one in --seconds"
        );
    }
    let at_length = |(index, &length): (usize, &f64)| {
        Metrics::new(length, candidates, &Vec::from_iter(judged.iter().filter(|trial| trial.length == index)))
    };
    Ok(seconds.par_iter().enumerate().map(at_length).collect())
}
