//! Turns labelled clips into what heads are fitted on: each network's reading of windows of speech.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::degrade::{coloured, degraded};
use super::states::States;
use crate::corpus::{Clip, Skipped, folds};
use crate::error::Result;
use crate::train::FOLDS;
use crate::whisper::Reading;
use crate::{Language, Progress, SAMPLE_RATE_HZ, seconds_in};

const MOST_CLIPS_PER_LANGUAGE: usize = 300;
pub const WINDOW_SECONDS: f64 = 8.0;
const ROUGH_SAMPLES: usize = 4 * SAMPLE_RATE_HZ as usize;
pub const LEAST_SAMPLES: usize = SAMPLE_RATE_HZ as usize / 2;

pub struct Example {
    pub language: usize,
    /// Shared by all of a speaker's examples.
    pub fold: usize,
    pub seconds: f64,
    /// One for each network.
    pub readings: Vec<Reading>,
}

/// A window, and for each round a degraded copy of 4 s of it and a cut of 1 to 3 s. The first round
/// takes them from its two ends; the others from anywhere, and as another microphone would hear them.
pub fn copies(window: &[f32], rounds: u64) -> Vec<Vec<f32>> {
    // The window's checksum serves as a random number that is the same in every run.
    let checksum = u64::from(crc32fast::hash(bytemuck::cast_slice(window)));
    let mut copies = vec![window.to_vec()];
    for seed in checksum..checksum + rounds {
        let (rough, short) = (window.len().min(ROUGH_SAMPLES), (2 + seed as usize % 5) * LEAST_SAMPLES);
        let cut = |length: usize, usual_start: usize| match seed == checksum {
            true => window[usual_start..][..length].to_vec(),
            false => coloured(window, length, seed + length as u64),
        };
        copies.push(degraded(&cut(rough, 0), seed));
        copies.extend((short < window.len()).then(|| cut(short, window.len() - short)));
    }
    copies
}

/// Examples from the first window of each clip in one of `languages`.
pub fn gather(
    clips: &[Clip],
    languages: &[Language],
    networks: &[States],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<Example>> {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    let label = |clip: &Clip| {
        let language = *clip.language.nearest_in(languages).first()?;
        let count = counts.entry(language).or_default();
        *count += 1;
        (*count <= MOST_CLIPS_PER_LANGUAGE).then_some(language)
    };
    let labelled: Vec<_> =
        clips.iter().zip(clips.iter().map(label)).filter_map(|(clip, label)| Some((clip, label?))).collect();
    let folds = folds::assign(&Vec::from_iter(labelled.iter().map(|(clip, _)| (*clip, 1.0))), FOLDS, 0);

    progress.begin("Running the networks", labelled.len());
    let examples_of = |(&(clip, language), fold): (&(&Clip, usize), usize)| {
        progress.step();
        let window = match clip.speech(WINDOW_SECONDS) {
            Ok(window) if window.len() >= LEAST_SAMPLES => window,
            Ok(_) => return Ok(Err(clip.speechless())),
            Err(error) => return Ok(Err(clip.skipped(error))),
        };
        let example = |speech: Vec<f32>| {
            let readings = networks.iter().map(|network| network.of(&speech)).collect::<Result<_>>()?;
            Ok(Example { language, fold, seconds: seconds_in(speech.len() as u64), readings })
        };
        copies(&window, 1).into_iter().map(example).collect::<Result<Vec<_>>>().map(Ok)
    };
    let mut examples = Vec::new();
    for outcome in labelled.par_iter().zip(folds).map(examples_of).collect::<Result<Vec<_>>>()? {
        match outcome {
            Ok(own) => examples.extend(own),
            Err(reason) => skipped.push(reason),
        }
    }
    Ok(examples)
}
