//! Streams held-out speakers through the scorers, as calls will be, and fits the calibration to that.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use ndarray::Array2;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::plan::{Piece, Plan};
use super::survey::Survey;
use crate::corpus::{Clip, Skipped};
use crate::error::{Result, fail};
use crate::front_end::FrontEnd;
use crate::mixtures::Mixtures;
use crate::score::{Calibration, Observation};
use crate::{Language, Model, Progress};

/// A speaker's clips are joined until they are this long.
const STREAM_SECONDS: f64 = 30.0;
const MOST_STREAMS_PER_LANGUAGE: usize = 300;

/// Pieces that are played one after another. They have one speaker, as a channel of a call has.
pub type Stream<'a> = Vec<&'a Piece>;

pub fn streams(pieces: &[Piece], seed: u64) -> Vec<Stream<'_>> {
    let mut by_speaker: BTreeMap<_, Vec<Stream>> = BTreeMap::new();
    for piece in pieces {
        let own = by_speaker.entry((piece.role.language, piece.role.fold, piece.clip.voice())).or_default();
        match own.last_mut() {
            Some(stream) if stream.iter().map(|piece| piece.speech_seconds).sum::<f64>() < STREAM_SECONDS => {
                stream.push(piece)
            }
            _ => own.push(vec![piece]),
        }
    }
    let mut streams: Vec<_> = by_speaker.into_values().flatten().collect();
    streams.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    streams.retain(|stream| {
        let count = counts.entry(stream[0].role.language).or_default();
        *count += 1;
        *count <= MOST_STREAMS_PER_LANGUAGE
    });
    streams
}

/// A stream's evidence after 1, 2, 4, 8, ... windows and at its end, and the time that it took.
pub struct Played {
    pub observations: Vec<Observation>,
    pub took: Duration,
}

pub fn observe(model: &Mixtures, streams: &[&Stream]) -> Result<Vec<Played>> {
    let play = |stream: &&Stream| {
        let (mut front_end, mut scoring) = (FrontEnd::new(&model.features), model.scorers.begin());
        let (mut moments, mut windows, started) = (Vec::new(), 0usize, Instant::now());
        let mut score = |frames: Array2<f32>, is_last| {
            scoring.add(frames.view(), is_last);
            windows += 1;
            if windows.is_power_of_two() || is_last {
                moments.push(model.scorers.read_out(scoring.evidence()));
            }
        };
        for piece in stream.iter() {
            piece.clip.read_again(|samples| front_end.push(samples, &mut score))?;
        }
        front_end.finish(score);
        let language = stream[0].role.language;
        let heard = moments.into_iter().filter(|evidence| evidence.frames > 0);
        let observations = heard.map(|evidence| Observation { language, evidence }).collect();
        Ok(Played { observations, took: started.elapsed() })
    };
    streams.par_iter().map(play).collect()
}

pub fn fit(streams: &[Played], languages: &[Language]) -> Result<Calibration> {
    let observations = Vec::from_iter(streams.iter().flat_map(|stream| &stream.observations).cloned());
    if let Some(unheard) = (0..languages.len()).find(|&at| observations.iter().all(|seen| seen.language != at)) {
        fail!(Data, "{} has too little speech to calibrate on; add audio", languages[unheard]);
    }
    Ok(Calibration::fit(&observations, streams.len()))
}

/// Fits `model`'s calibration again, on speakers that it was not trained on.
pub fn recalibrate(
    model: &Model,
    clips: &[Clip],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Model> {
    let Some(model) = model.engine_as::<Mixtures>() else {
        fail!(Options, "only a trained model can be calibrated again")
    };
    let languages = &model.settings.languages;
    let survey = Survey::take(clips, languages, None, progress, skipped)?;
    let plan = Plan::new(&survey.clips, languages, 0);
    let streams = streams(&plan.pieces, 0);
    let played = observe(model, &Vec::from_iter(&streams))?;
    Ok(Model::new(Mixtures { calibration: fit(&played, languages)?, ..model.clone() }))
}
