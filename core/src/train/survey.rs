//! The first pass: finds the usable clips, measures them, and draws a bounded sample of frames.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ndarray::{Array2, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::corpus::{Clip, Skipped};
use crate::error::{Result, fail};
use crate::features::Features;
use crate::front_end::FrontEnd;
use crate::{Language, Progress};

/// About 50 minutes of speech, or 115 MB, shared equally among the languages.
const SAMPLED_WINDOWS: usize = 6_000;
const LEAST_CLIP_SECONDS: f64 = 0.2;
const LEAST_LANGUAGE_SECONDS: f64 = 3.0;

pub struct Measured<'a> {
    pub clip: &'a Clip,
    pub language: usize,
    pub audio_seconds: f64,
    pub speech_seconds: f64,
}

/// The windows that drew the lowest lots, which does not depend on the order of their arrival.
type Sample = BTreeMap<(u64, usize), Array2<f32>>;

pub struct Survey<'a> {
    pub clips: Vec<Measured<'a>>,
    samples: Vec<Mutex<Sample>>,
    quota: usize,
}

impl<'a> Survey<'a> {
    /// `sampling` is the kind of frames to draw, and a seed.
    pub fn take(
        clips: &'a [Clip],
        languages: &[Language],
        sampling: Option<(&Features, u64)>,
        progress: &dyn Progress,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Self> {
        let language_of = |clip: &Clip| languages.iter().position(|language| *language == clip.language);
        let wanted: Vec<_> = clips.iter().filter_map(|clip| Some((clip, language_of(clip)?))).collect();
        let samples = languages.iter().map(|_| Mutex::default()).collect();
        let quota = sampling.map_or(0, |_| SAMPLED_WINDOWS.div_ceil(languages.len()));
        let (features, seed) = sampling.unwrap_or((&Features::Mfcc, 0));
        let mut survey = Self { clips: Vec::new(), samples, quota };

        progress.begin("Reading the recordings", wanted.len());
        let measure = |(index, &(clip, language)): (usize, &(&'a Clip, usize))| {
            let measured = survey.measure(clip, features, language, index, seed);
            progress.step();
            measured
        };
        for outcome in wanted.par_iter().enumerate().map(measure).collect::<Vec<_>>() {
            match outcome {
                Ok(measured) => survey.clips.push(measured),
                Err(reason) => skipped.push(reason),
            }
        }

        for (index, language) in languages.iter().enumerate() {
            let own = survey.clips.iter().filter(|clip| clip.language == index);
            let seconds = own.fold(0.0, |total, clip| total + clip.speech_seconds);
            if seconds < LEAST_LANGUAGE_SECONDS {
                fail!(
                    Data,
                    "{language} has {seconds:.1} s of usable speech and needs at least {LEAST_LANGUAGE_SECONDS} s; add audio or leave it out"
                );
            }
        }
        Ok(survey)
    }

    fn measure(
        &self,
        clip: &'a Clip,
        features: &Features,
        language: usize,
        index: usize,
        seed: u64,
    ) -> Result<Measured<'a>, Skipped> {
        let mut lots = ChaCha8Rng::seed_from_u64(seed);
        lots.set_stream(index as u64);
        let offer = |sample: &mut Sample, lot, frames| {
            sample.insert(lot, frames);
            if sample.len() > self.quota {
                sample.pop_last();
            }
        };

        // The clip's windows join the language's only once all of it has proved readable.
        let (mut front_end, mut own) = (FrontEnd::new(features), Sample::new());
        let mut keep = |frames, _| offer(&mut own, (lots.random(), index), frames);
        let audio_seconds =
            clip.read(|samples| front_end.push(samples, &mut keep)).map_err(|error| clip.skipped(error))?;
        let speech_seconds = front_end.finish(keep);
        if speech_seconds < LEAST_CLIP_SECONDS {
            return Err(clip.speechless());
        }
        let mut sample = self.samples[language].lock().expect("no reader panicked");
        own.into_iter().for_each(|(lot, frames)| offer(&mut sample, lot, frames));
        Ok(Measured { clip, language, audio_seconds, speech_seconds })
    }

    /// The sampled windows, end to end.
    pub fn take_frames(&mut self, width: usize) -> Array2<f32> {
        let mut frames = Array2::zeros((0, width));
        for sample in self.samples.drain(..) {
            for window in sample.into_inner().expect("no reader panicked").into_values() {
                frames.append(Axis(0), window.view()).expect("one width");
            }
        }
        frames
    }
}
