//! Fits a lesson to a model's memories, old and new. Each is scored by heads that never heard its speaker.

use std::ops::RangeInclusive;

use ndarray::Array1;
use rayon::prelude::*;

use super::memory::Memory;
use super::{Classes, Fusion, Lesson, PARTS, Settings, head_scores};
use crate::Language;
use crate::cascade::head::Head;
use crate::error::Result;
use crate::regression::{self, Trial};
use crate::train::FOLDS;

/// Scales the offsets, which loosens the prior on them: how far a new language is from the rest is not known.
const EXPOSURE: f64 = 5.0;
/// The rest weigh as much in the fit as all the taught languages, or as this many.
const LEAST_WEIGHT_OF_REST: f64 = 3.0;
/// The suspicion is set so that this share of the new languages' speech reaches the next network.
const SUSPECTED_SHARE: f64 = 0.98;
const SUSPICIONS: RangeInclusive<f64> = 0.002..=0.05;

/// For each memory and stage: a log-probability for every language.
pub type HeldOut = Vec<Vec<Vec<f64>>>;

pub fn fit(languages: Vec<Language>, classes: Classes, memories: &[Memory]) -> Result<(Lesson, HeldOut)> {
    let stages = memories[0].untaught.len();
    let heads_without = |fold| {
        let fit = |head: usize| {
            let kept = memories.iter().map(|memory| &memory.example).filter(|example| example.fold != fold);
            let parts =
                kept.map(|example| (example.language, example.readings[head / PARTS].parts()[head % PARTS].view()));
            Head::fit(&Vec::from_iter(parts), classes.languages())
        };
        (0..stages * PARTS).into_par_iter().map(fit).collect::<Result<Vec<_>>>()
    };
    // There is no fold with the last number, so those heads are fitted on everything.
    let mut heads: Vec<_> = (0..=FOLDS).map(heads_without).collect::<Result<_>>()?;
    let score = |Memory { example, .. }: &Memory| head_scores(&heads[example.fold], &example.readings);
    let scores: Vec<_> = memories.par_iter().map(score).collect();

    let fusions: Vec<_> = (0..stages).into_par_iter().map(|stage| fuse(&classes, memories, &scores, stage)).collect();
    let judge = |(memory, scores): (&Memory, &Vec<Array1<f32>>)| {
        let at_stage = |(stage, fusion)| {
            let (terms, untaught) = terms_of(&classes, memory, scores, stage);
            classes.combine(fusion, &terms, &untaught)
        };
        Vec::from_iter(fusions.iter().enumerate().map(at_stage))
    };
    let held_out: HeldOut = memories.iter().zip(&scores).map(judge).collect();

    let new = memories.iter().zip(&held_out).filter(|(memory, _)| memory.example.language >= classes.known);
    let mut chances = Vec::from_iter(new.map(|(_, judged)| classes.chance_of_new(&judged[0])));
    chances.sort_by(f64::total_cmp);
    let missed = ((1.0 - SUSPECTED_SHARE) * chances.len() as f64) as usize;
    let suspicion = chances.get(missed).map_or(1.0, |chance| chance.clamp(*SUSPICIONS.start(), *SUSPICIONS.end()));
    Ok((
        Lesson { settings: Settings { languages, suspicion, fusions }, classes, heads: heads.swap_remove(FOLDS) },
        held_out,
    ))
}

fn terms_of(
    classes: &Classes,
    memory: &Memory,
    scores: &[Array1<f32>],
    stage: usize,
) -> (nalgebra::DMatrix<f64>, Vec<f64>) {
    let untaught = Vec::from_iter(memory.untaught[stage].iter().copied().map(f64::from));
    (classes.terms(&scores[..(stage + 1) * PARTS], &untaught, memory.example.seconds), untaught)
}

fn fuse(classes: &Classes, memories: &[Memory], scores: &[Vec<Array1<f32>>], stage: usize) -> Fusion {
    let rest = classes.taught.len();
    let mut counts = vec![0.0; rest + 1];
    memories.iter().for_each(|memory| counts[classes.of(memory.example.language)] += 1.0);
    let weight_of_rest = LEAST_WEIGHT_OF_REST.max(rest as f64);
    let per_language = memories.len() as f64 / (rest as f64 + weight_of_rest);

    let trial = |(index, (memory, scores)): (usize, (&Memory, &Vec<Array1<f32>>))| {
        let (language, mut scores) = (memory.example.language, scores.clone());
        let class = classes.of(language);
        // Most of the rest have no memories, and so no head. Half of those that have stand in for them.
        if class == rest && index % 2 == 0 {
            scores.iter_mut().for_each(|scores| scores[language] = 0.0);
        }
        let share = per_language / counts[class] * if class == rest { weight_of_rest } else { 1.0 };
        Trial { language: class, share, scores: terms_of(classes, memory, &scores, stage).0, exposure: EXPOSURE }
    };
    let fit = regression::fit(&Vec::from_iter(memories.iter().zip(scores).enumerate().map(trial)));
    let mut offsets: Vec<f64> = (fit.offsets * EXPOSURE).data.into();
    // Every language is to have the same prior, and the rest are many.
    offsets[rest] += (classes.rest.len() as f64 / weight_of_rest).ln();
    Fusion { weights: fit.weights.data.into(), offsets }
}
