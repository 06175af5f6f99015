//! One set of units: for each, a left-to-right hidden Markov model on MFCC.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use ndarray::{Array1, Array2, ArrayView2, s};

use crate::error::{Result, fail};
use crate::features::FeatureKind;
use crate::gmm::Gmm;
use crate::model::Tensors;

pub const UNITS: usize = 64;
pub const STATES: usize = 3;
pub const GAUSSIANS_PER_STATE: usize = 4;
pub const DIMENSIONS: usize = FeatureKind::Mfcc.shape().sliced;
const ALL_STATES: usize = STATES * UNITS;

pub struct Hmms {
    /// Each state's first Gaussian, then each one's second, and so on.
    gaussians: Gmm,
    /// By state and unit: the log-probabilities of staying for another frame, and of moving on.
    pub stays: Array2<f32>,
    pub leaves: Array2<f32>,
}

impl Hmms {
    /// From each state's mixture and its chance of being left, in the order of the emissions.
    pub fn new(states: Vec<(Gmm, f32)>) -> Self {
        let (mixtures, chances): (Vec<_>, Vec<_>) = states.into_iter().unzip();
        let chances = Array1::from(chances).into_shape_with_order((STATES, UNITS)).expect("one for each state");
        Self { gaussians: Gmm::interleaved(&mixtures), stays: (1.0 - &chances).ln(), leaves: chances.ln() }
    }

    /// For each frame: the log-likelihood of every unit's first state, then second, then third. A
    /// state's likeliest Gaussian stands for its mixture.
    pub fn emissions(&self, frames: ArrayView2<f32>) -> Array2<f32> {
        let mut emissions = Vec::with_capacity(frames.nrows());
        for densities in self.gaussians.log_densities(frames) {
            let densities = densities.as_slice().expect("rows are contiguous").as_chunks().0;
            dispatch!(Level::new(), simd => keep_likeliest(simd, densities, &mut emissions));
        }
        emissions.into()
    }

    /// Where the second and third states start, in the emissions of one segment of `unit`.
    pub fn align(&self, unit: usize, emissions: ArrayView2<f32>) -> [usize; 2] {
        let mut paths = [(f32::NEG_INFINITY, [0; 2]); STATES];
        for (frame, row) in emissions.slice(s![.., unit..;UNITS]).rows().into_iter().enumerate() {
            for state in (0..STATES).rev() {
                paths[state].0 = if frame + state == 0 { 0.0 } else { paths[state].0 + self.stays[(state, unit)] };
                if state > 0 && paths[state - 1].0 > paths[state].0 {
                    paths[state] = paths[state - 1];
                    paths[state].1[state - 1] = frame;
                }
                paths[state].0 += row[state];
            }
        }
        paths[STATES - 1].1
    }

    pub fn to_tensors(&self) -> Tensors<'static> {
        self.gaussians.to_tensors().with("stays", &self.stays).with("leaves", &self.leaves)
    }

    pub fn from_tensors(tensors: &Tensors) -> Result<Self> {
        let gaussians = Gmm::from_tensors(tensors, DIMENSIONS)?;
        if gaussians.size() != GAUSSIANS_PER_STATE * ALL_STATES {
            fail!(Model, "a set of units cannot have {} Gaussians", gaussians.size());
        }
        let table = |name| tensors.get_shaped(name, (STATES, UNITS));
        Ok(Self { gaussians, stays: table("stays")?, leaves: table("leaves")? })
    }

    #[cfg(test)]
    pub fn invented(seed: u64) -> Self {
        use rand::{RngExt, SeedableRng};
        let (frames, random) =
            (crate::testing::matrix(seed, 20, DIMENSIONS), &mut rand_chacha::ChaCha8Rng::seed_from_u64(seed));
        let state =
            |_| (Gmm::train(frames.view(), DIMENSIONS, GAUSSIANS_PER_STATE, random), random.random_range(0.1..0.9));
        Self::new((0..ALL_STATES).map(state).collect())
    }
}

#[simd]
fn keep_likeliest<S: Simd>(_: S, densities: &[[f32; ALL_STATES]], emissions: &mut Vec<[f32; ALL_STATES]>) {
    for frame in densities.as_chunks::<GAUSSIANS_PER_STATE>().0 {
        let mut best = frame[0];
        for others in &frame[1..] {
            for (best, &other) in best.iter_mut().zip(others) {
                *best = if other > *best { other } else { *best };
            }
        }
        emissions.push(best);
    }
}
