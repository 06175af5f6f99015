//! A second opinion on whether a window is speech at all, from the first network's state. The gate
//! lets a little music or crying through, and Whisper would take that for English.

use ndarray::{Array1, ArrayView1};
use rayon::prelude::*;

use super::examples::Example;
use super::head::Head;
use super::states::States;
use crate::corpus::{Clip, Skipped};
use crate::engine::TICK_SAMPLES;
use crate::error::Result;
use crate::model::Tensors;

const SECONDS_READ: f64 = 30.0;
/// Windows of each of these lengths are cut from each recording.
const WINDOW_TICKS: [usize; 3] = [1, 3, 8];
const WINDOWS_PER_LENGTH: usize = 4;
/// Windows with less than this share of their recording's peak are its silences.
const LEAST_PEAK: f32 = 0.1;

#[derive(Clone)]
pub struct Veto {
    weights: Array1<f32>,
    intercept: f32,
}

impl Veto {
    /// `None` if there are no sounds to fit it on.
    pub fn fit(
        speech: &[Example],
        not_speech: &[Clip],
        network: &States,
        skipped: &mut Vec<Skipped>,
    ) -> Result<Option<Self>> {
        let mut windows = Vec::new();
        for clip in not_speech {
            let mut samples = Vec::new();
            if let Err(error) = clip.part(0.0..SECONDS_READ).read(|block| samples.extend_from_slice(block)) {
                skipped.push(clip.skipped(error));
            }
            let peak = |samples: &[f32]| samples.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
            let least = LEAST_PEAK * peak(&samples);
            for ticks in WINDOW_TICKS {
                let loud = samples.chunks_exact(ticks * TICK_SAMPLES as usize).filter(|window| peak(window) > least);
                windows.extend(loud.take(WINDOWS_PER_LENGTH).map(<[f32]>::to_vec));
            }
        }
        if windows.is_empty() {
            return Ok(None);
        }
        let others = windows.par_iter().map(|window| network.of(window)).collect::<Result<Vec<_>>>()?;
        let labelled = speech.iter().map(|example| (0, example.readings[0].state.view()));
        let head = Head::fit(&Vec::from_iter(labelled.chain(others.iter().map(|other| (1, other.state.view())))), 2)?;
        let (weights, intercept) = head.contrast(1, 0);
        Ok(Some(Self { weights, intercept }))
    }

    pub fn rejects(&self, state: ArrayView1<f32>) -> bool {
        self.weights.dot(&state) + self.intercept > 0.0
    }

    pub fn to_tensors(&self) -> Tensors<'static> {
        Tensors::default().with("weights", &self.weights).with("intercept", &ndarray::arr1(&[self.intercept]))
    }

    pub fn from_tensors(tensors: &Tensors, width: usize) -> Result<Self> {
        let intercept: Array1<f32> = tensors.get_shaped("intercept", 1)?;
        Ok(Self { weights: tensors.get_shaped("weights", width)?, intercept: intercept[0] })
    }
}
