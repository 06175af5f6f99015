//! Adds languages to a cascade, or adapts known ones, from untranscribed recordings.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::memory::{self, Memory};
use super::{Lesson, fit, forecast, line};
use crate::cascade::examples::{self, Example, LEAST_SAMPLES, WINDOW_SECONDS};
use crate::cascade::{Cascade, Heard};
use crate::corpus::{self, Clip, Skipped};
use crate::error::{Result, fail};
use crate::train::{Piece, Plan, Survey, Trained};
use crate::whisper::Threads;
use crate::{Language, Model, Progress, SAMPLE_RATE_HZ, seconds_in};

const AUGMENTATION_ROUNDS: u64 = 3;
/// A linear head gains little from more of a language's speech than this.
const MOST_SECONDS_PER_LANGUAGE: f64 = 1_200.0;
/// Shared among the languages, so that the model's memory stays small.
const MOST_SECONDS_IN_ALL: f64 = 7_200.0;
const LEAST_USEFUL_ACCURACY: f64 = 0.25;
/// Heads need some known languages to set the taught ones against.
const FEWEST_UNTAUGHT: usize = 2;

/// Teaches `model` those of the clips' languages that are `wanted`, or all of them. What it was
/// taught before is kept. Clips that cannot be used are added to `skipped`.
pub fn teach(
    model: &Model,
    clips: &[Clip],
    wanted: &[Language],
    seed: u64,
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Trained> {
    let Some((pupil, packed)) = model.engine_as::<Cascade>().and_then(|pupil| Some((pupil, pupil.memory.as_ref()?)))
    else {
        fail!(Options, "this model cannot be taught; start from auto or fast, or from a folder that was taught");
    };
    let mut memories = memory::unpack(packed, pupil)?;
    let present = corpus::languages(clips);
    let chosen = Vec::from_iter(Language::select(wanted, &present, "the data")?.iter().map(|&at| &present[at]));
    let relabel = |clip: &Clip| Clip { language: clip.language.spelled_as_in(&pupil.languages), ..clip.clone() };
    let clips = Vec::from_iter(clips.iter().filter(|clip| chosen.contains(&&clip.language)).map(relabel));
    let languages = corpus::languages(&clips);

    let mut taught = pupil.lesson.as_ref().map_or(Vec::new(), |lesson| lesson.settings.languages.clone());
    taught.extend(Vec::from_iter(languages.iter().filter(|language| !taught.contains(language)).cloned()));
    let mut all = pupil.languages.clone();
    all.extend(languages.iter().filter(|language| !pupil.languages.contains(language)).cloned());
    let mut lesson = Lesson::outline(taught, &all, pupil.tokens.len());
    if lesson.steps.iter().any(|step| step.rest.len() < FEWEST_UNTAUGHT) {
        fail!(Data, "the data has nearly every language of the model; `dialtongue models fit` is for that");
    }

    let survey = Survey::take(&clips, &languages, None, progress, skipped)?;
    let mut plan = Plan::new(&survey.clips, &languages, seed);
    let positions = Vec::from_iter(languages.iter().filter_map(|own| all.iter().position(|other| other == own)));
    let pieces =
        spread_over_speakers(&plan.pieces, MOST_SECONDS_PER_LANGUAGE.min(MOST_SECONDS_IN_ALL / languages.len() as f64));
    progress.begin("Running the networks", pieces.len());
    let remember = |piece: &Piece| remember(pupil, piece, positions[piece.role.language]).inspect(|_| progress.step());
    let first_new = memories.len();
    memories.extend(pieces.into_par_iter().map(remember).collect::<Result<Vec<_>>>()?.into_iter().flatten());
    keep_folds(&mut memories, first_new);
    for (language, &position) in languages.iter().zip(&positions) {
        let is_own = |memory: &&Memory| memory.example.language == position;
        let mut folds = memories.iter().filter(is_own).map(|memory| memory.example.fold);
        let is_in_one_fold = folds.next().is_none_or(|first| folds.all(|fold| fold == first));
        if is_in_one_fold || memories[first_new..].iter().find(is_own).is_none() {
            fail!(Data, "{language} has too little speech to learn from some and test on the rest; add audio");
        }
    }

    progress.begin("Fitting the heads", 1);
    let (packed, stand_ins) = (memory::pack(&memories), line::on_the_users_line(&memories, pupil.tokens.len()));
    let first_new = first_new + stand_ins.len();
    memories.splice(..0, stand_ins);
    let judged = fit::fit(&mut lesson, &memories)?;
    let results =
        forecast::Results { lesson: &lesson, languages: &all, memories: &memories, judged: &judged, first_new };
    for (summary, &position) in plan.languages.iter_mut().zip(&positions) {
        summary.accuracy = results.accuracy_of(position);
        if summary.accuracy < LEAST_USEFUL_ACCURACY {
            let language = &summary.language;
            plan.warnings
                .push(format!("{language} seldom wins among all the languages; add speakers, or name few candidates"));
        }
    }
    let forecast = [results.accuracy(&positions), results.cost(pupil)].concat();
    let mut cascade = Cascade { languages: all, memory: Some(packed), ..pupil.clone() };
    (cascade.settings.lesson, cascade.lesson) = (Some(lesson.settings.clone()), Some(lesson));
    Ok(Trained { model: Model::new(cascade), languages: plan.languages, forecast, warnings: plan.warnings })
}

/// A speaker who was heard in an earlier lesson stays in that fold, or would be tested on their own voice.
fn keep_folds(memories: &mut [Memory], first_new: usize) {
    let (old, new) = memories.split_at_mut(first_new);
    let folds = BTreeMap::from_iter(old.iter().map(|memory| (memory.voice, memory.example.fold)));
    for Memory { example, voice, .. } in new {
        example.fold = folds.get(voice).copied().unwrap_or(example.fold);
    }
}

/// Each speaker's first piece, then each one's second, and so on until a language has enough.
fn spread_over_speakers(pieces: &[Piece], most_seconds: f64) -> Vec<&Piece> {
    let (mut pieces, mut turns, mut seconds) = (Vec::from_iter(pieces), BTreeMap::new(), BTreeMap::new());
    pieces.sort_by_cached_key(|Piece { role, .. }| {
        *turns.entry((role.language, role.speaker)).and_modify(|turn| *turn += 1).or_insert(0)
    });
    pieces.retain(|piece| {
        let so_far: &mut f64 = seconds.entry(piece.role.language).or_default();
        std::mem::replace(so_far, *so_far + piece.speech_seconds) < most_seconds
    });
    pieces
}

fn remember(pupil: &Cascade, piece: &Piece, language: usize) -> Result<Vec<Memory>> {
    let speech = piece.clip.speech(f64::INFINITY).map_err(|error| piece.clip.unreadable(error))?;
    if speech.len() < LEAST_SAMPLES {
        return Ok(Vec::new());
    }
    let count = speech.len().div_ceil(WINDOW_SECONDS as usize * SAMPLE_RATE_HZ as usize);
    let windows = speech.par_chunks(speech.len().div_ceil(count));
    let remember = |speech: Vec<f32>| {
        let mut heard = Heard::default();
        pupil.hear(&speech, &mut heard, pupil.stages.len(), Threads::ONE);
        let (fold, seconds) = (piece.role.fold, seconds_in(speech.len() as u64));
        let example = Example { language, fold, seconds, readings: heard.readings };
        Memory { voice: memory::voice_of(&piece.clip), ..Memory::new(pupil, example, &heard.opinions) }
    };
    Ok(windows
        .flat_map_iter(|window| examples::copies(window, AUGMENTATION_ROUNDS).into_iter().map(remember))
        .collect())
}
