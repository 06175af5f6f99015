//! Turns labelled clips into what heads are fitted on: each network's state for windows of speech.

use std::collections::BTreeMap;

use ndarray::Array1;
use rayon::prelude::*;

use super::degrade::degraded;
use super::states::States;
use crate::corpus::{Clip, Skipped, folds};
use crate::error::Result;
use crate::gate::Gate;
use crate::{Language, Progress, SAMPLE_RATE_HZ, seconds_in};

pub const FOLDS: usize = 5;
const MOST_CLIPS_PER_LANGUAGE: usize = 300;
/// Enough to hold a window of speech and its pauses.
const SECONDS_READ: f64 = 30.0;
const WINDOW_SAMPLES: usize = 8 * SAMPLE_RATE_HZ as usize;
const LEAST_SAMPLES: usize = SAMPLE_RATE_HZ as usize / 2;

pub struct Example {
    pub language: usize,
    /// Shared by all of a speaker's examples.
    pub fold: usize,
    pub seconds: f64,
    /// One for each network.
    pub states: Vec<Array1<f32>>,
}

/// Three examples from each clip in one of `languages`: its first window, the last 1 to 3 s of that,
/// and a degraded copy of its first 4 s.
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
        let mut gate = Gate::default();
        let read = clip.part(0.0..SECONDS_READ).read(|samples| gate.push(samples));
        gate.finish();
        match read {
            Err(error) => return Ok(Err(clip.skipped(error))),
            Ok(_) if gate.queued() < LEAST_SAMPLES => {
                return Ok(Err(clip.skipped(Skipped::SPEECHLESS)));
            }
            Ok(_) => {}
        }
        let whole = &gate.take(WINDOW_SAMPLES)[..];
        // The clip's checksum serves as a random number that is the same in every run.
        let seed = crc32fast::hash(bytemuck::cast_slice(whole));
        let short = (2 + seed as usize % 5) * LEAST_SAMPLES;
        let rough = degraded(&whole[..whole.len().min(WINDOW_SAMPLES / 2)], seed.into());
        let windows = [whole, &rough].into_iter().chain((short < whole.len()).then(|| &whole[whole.len() - short..]));
        let example = |speech: &[f32]| {
            let states = networks.iter().map(|network| network.of(speech)).collect::<Result<_>>()?;
            Ok(Example { language, fold, seconds: seconds_in(speech.len() as u64), states })
        };
        windows.map(example).collect::<Result<Vec<_>>>().map(Ok)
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
