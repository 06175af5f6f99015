//! Fits a lesson to a model's memories, old and new. Each is scored by heads that never heard its speaker.

use std::ops::RangeInclusive;

use ndarray::Array1;
use rayon::prelude::*;

use super::memory::Memory;
use super::step::{Fusion, Step};
use super::{Lesson, PARTS, head_scores};
use crate::cascade::examples::Example;
use crate::cascade::head::Head;
use crate::error::Result;
use crate::regression::{self, Trial};
use crate::train::FOLDS;

/// Scales the offsets, which loosens the prior on them: how far a new language is from the rest is not known.
const EXPOSURE: f64 = 5.0;
/// The rest weigh as much in the fit as all the taught languages, or as this many.
const LEAST_WEIGHT_OF_REST: f64 = 3.0;
/// The suspicion is set so that this share of the added languages' speech reaches the next network.
const SUSPECTED_SHARE: f64 = 0.98;
const SUSPICIONS: RangeInclusive<f64> = 0.002..=0.05;

/// A memory as one stage judges it.
pub struct Judged<'a> {
    pub example: &'a Example,
    head_scores: Vec<Array1<f32>>,
    /// A log-probability for every language.
    pub answer: Vec<f64>,
}

/// Fills in the outline, and gives each stage's judgement of each memory.
pub fn fit<'a>(lesson: &mut Lesson, memories: &'a [Memory]) -> Result<Vec<Vec<Judged<'a>>>> {
    let (stages, languages) = (memories[0].untaught.len(), lesson.added.end);
    let heads_without = |fold| {
        let fit = |head: usize| {
            let kept = memories.iter().map(|memory| &memory.example).filter(|example| example.fold != fold);
            let parts =
                kept.map(|example| (example.language, example.readings[head / PARTS].parts()[head % PARTS].view()));
            Head::fit(&Vec::from_iter(parts), languages)
        };
        (0..stages * PARTS).into_par_iter().map(fit).collect::<Result<Vec<_>>>()
    };
    // There is no fold with the last number, so those heads are fitted on everything.
    let mut heads: Vec<_> = (0..=FOLDS).map(heads_without).collect::<Result<_>>()?;

    let fit_stage = |stage: usize| {
        let begin = |Memory { example, untaught, .. }: &'a Memory| {
            let mut answer = Vec::from_iter(untaught[stage].iter().copied().map(f64::from));
            answer.resize(languages, f64::NEG_INFINITY);
            Judged { example, head_scores: head_scores(&heads[example.fold], &example.readings[..=stage]), answer }
        };
        let mut judged = Vec::from_iter(memories.iter().map(begin));
        let take = |step: &Step| {
            let fusion = fuse(step, &judged);
            judged
                .iter_mut()
                .for_each(|own| step.apply(&fusion, &own.head_scores, &mut own.answer, own.example.seconds));
            fusion
        };
        (Vec::from_iter(lesson.steps.iter().map(take)), judged)
    };
    let (fusions, judged): (_, Vec<Vec<Judged>>) = (0..stages).into_par_iter().map(fit_stage).unzip();

    let added = judged[0].iter().filter(|own| lesson.added.contains(&own.example.language));
    let mut chances = Vec::from_iter(added.map(|own| lesson.chance_of_added(&own.answer)));
    chances.sort_by(f64::total_cmp);
    if let Some(chance) = chances.get(((1.0 - SUSPECTED_SHARE) * chances.len() as f64) as usize) {
        lesson.settings.suspicion = chance.clamp(*SUSPICIONS.start(), *SUSPICIONS.end());
    }
    (lesson.settings.fusions, lesson.heads) = (fusions, heads.swap_remove(FOLDS));
    Ok(judged)
}

fn fuse(step: &Step, judged: &[Judged]) -> Fusion {
    let classed = Vec::from_iter(judged.iter().filter_map(|own| Some((step.class_of(own.example.language)?, own))));
    let rest = step.taught.len();
    let mut counts = vec![0.0; rest + 1];
    classed.iter().for_each(|&(class, _)| counts[class] += 1.0);
    let weight_of_rest = LEAST_WEIGHT_OF_REST.max(rest as f64);
    let per_language = classed.len() as f64 / (rest as f64 + weight_of_rest);

    let trial = |(index, &(class, Judged { example, head_scores, answer })): (usize, &(usize, &Judged))| {
        let mut head_scores = head_scores.clone();
        // Most of the rest have no memories, and so no head. Half of those that have stand in for them.
        if class == rest && index % 2 == 0 {
            head_scores.iter_mut().for_each(|scores| scores[example.language] = 0.0);
        }
        let share = per_language / counts[class] * if class == rest { weight_of_rest } else { 1.0 };
        Trial { language: class, share, scores: step.terms(&head_scores, answer, example.seconds), exposure: EXPOSURE }
    };
    let fit = regression::fit(&Vec::from_iter(classed.iter().enumerate().map(trial)));
    let mut offsets: Vec<f64> = (fit.offsets * EXPOSURE).data.into();
    // Every language is to have the same prior, and the rest are many.
    offsets[rest] += (step.rest.len() as f64 / weight_of_rest).ln();
    Fusion { weights: fit.weights.data.into(), offsets }
}
