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
use crate::{Language, Model, Progress, seconds_in};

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
    trials::check(seconds)?;
    let labelled = labelled(clips, label);
    let (count, skipped_before) = (labelled.len(), skipped.len());
    let judged = trials::run(model, &candidates, labelled, seconds, progress, skipped)?;
    if skipped.len() - skipped_before == count {
        fail!(Data, "the data has no readable recording in any of {}", Language::join(&candidates));
    }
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
    trials::check(seconds)?;
    let (labelled, sizes): (Vec<_>, Vec<_>) = measure(labelled(clips, label), seconds, progress, skipped)
        .into_iter()
        .map(|(own, seconds)| (own, (own.clip, seconds)))
        .unzip();
    let assigned = folds::assign(&sizes, folds, options.seed);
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
        let test = test.into_iter().map(|(&clip, _)| clip).collect();
        judged.extend(trials::run(&model, &candidates, test, seconds, &(), skipped)?);
        progress.step();
    }
    skipped.sort();
    skipped.dedup();
    Ok(Evaluation { results: summarise(&candidates, seconds, &judged)?, candidates, unknown_languages: Vec::new() })
}

/// The clips that `label` gives a candidate.
fn labelled(clips: &[Clip], label: impl Fn(&Clip) -> Option<usize>) -> Vec<Labelled<'_>> {
    clips.iter().filter_map(|clip| Some(Labelled { clip, language: label(clip)? })).collect()
}

/// The readable clips, each with the seconds of it that trials could use.
fn measure<'a>(
    clips: Vec<Labelled<'a>>,
    lengths: &[f64],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Vec<(Labelled<'a>, f64)> {
    progress.begin("Reading the recordings", clips.len());
    let measure = |own: Labelled<'a>| {
        progress.step();
        trials::read(own.clip, lengths).map(|samples| (own, seconds_in(samples.len() as u64)))
    };
    let measured: Vec<_> = clips.into_par_iter().map(measure).collect();
    measured.into_iter().filter_map(|own| own.map_err(|reason| skipped.push(reason)).ok()).collect()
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
