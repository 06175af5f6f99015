//! Frames from a middle layer of Whisper's encoder, one every 20 ms. Mixtures have diagonal
//! covariances and expect unit variance, so the frames are cut down to their whitened main components.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use crate::Progress;
use crate::corpus::Clip;
use crate::error::{Result, fail};
use crate::kernel::Dense;
use crate::model::{Files, Tensors};
use crate::whisper::{Network, Threads, Whisper};

pub const WIDTH: usize = 96;
const FILE: &str = "projection";
/// The components are found in the first seconds of this many clips.
const SAMPLED_CLIPS: usize = 300;
const SAMPLED_SECONDS: f64 = 4.0;

pub struct EncoderFeatures {
    pub whisper: Whisper,
    weights: Array2<f32>,
    biases: Array1<f32>,
    projection: Dense,
}

impl EncoderFeatures {
    pub const NETWORK: Network = Network::Base;

    fn new(whisper: Whisper, weights: Array2<f32>, biases: Array1<f32>) -> Self {
        Self { projection: Dense::new(weights.view(), |component| biases[component]), whisper, weights, biases }
    }

    /// Clips that cannot be read are passed over here, and reported when training reads them all.
    pub fn fit(whisper: Whisper, clips: &[Clip], progress: &dyn Progress) -> Result<Self> {
        let sampled = Vec::from_iter(clips.iter().step_by(clips.len().div_ceil(SAMPLED_CLIPS)));
        progress.begin("Finding the encoder's main components", sampled.len());
        let encode = |clip: &Clip| {
            progress.step();
            let speech = clip.speech(SAMPLED_SECONDS).ok().filter(|speech| !speech.is_empty())?;
            Some(whisper.frames(&speech, Threads::ONE))
        };
        let parts: Vec<_> = sampled.into_par_iter().filter_map(encode).collect();
        let frames = ndarray::concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.view()))).ok();
        let Some(mut frames) = frames.filter(|frames| frames.nrows() > 4 * WIDTH) else {
            fail!(Data, "there is too little usable speech for encoder features; add audio");
        };
        let (means, deviations) = (frames.mean_axis(Axis(0)).expect("not empty"), frames.std_axis(Axis(0), 0.0) + 1e-6);
        frames -= &means;
        frames /= &deviations;
        let correlations = frames.t().dot(&frames) / frames.nrows() as f32;

        let width = means.len();
        let eigen = DMatrix::from_fn(width, width, |row, column| correlations[(row, column)]).symmetric_eigen();
        let mut order = Vec::from_iter(0..width);
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let weights = Array2::from_shape_fn((width, WIDTH), |(input, component)| {
            let spread = eigen.eigenvalues[order[component]].max(1e-3).sqrt();
            eigen.eigenvectors[(input, order[component])] / (spread * deviations[input])
        });
        let biases = -means.dot(&weights);
        Ok(Self::new(whisper, weights, biases))
    }

    pub fn load(files: &Files, open: impl Fn(Network) -> Result<Whisper>) -> Result<Self> {
        let (weights, biases) = files.read(FILE, |tensors| {
            Ok((tensors.get_shaped("weights", (Self::NETWORK.width(), WIDTH))?, tensors.get_shaped("biases", WIDTH)?))
        })?;
        Ok(Self::new(open(Self::NETWORK)?, weights, biases))
    }

    pub fn save(&self, files: &mut Files) {
        files.write(FILE, &Tensors::default().with("weights", &self.weights).with("biases", &self.biases));
    }

    /// For up to 10 s of speech.
    pub fn frames(&self, speech: &[f32], threads: Threads) -> Array2<f32> {
        self.projection.apply(self.whisper.frames(speech, threads).view())
    }
}
