//! Gaussian mixtures with diagonal covariances.

mod train;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use crate::error::{Result, fail};
use crate::kernel::{BestTwo, Dense, MOST_OUTPUTS};
use crate::model::Tensors;

/// Rows scored together: with one tile of weights, they fit the first-level cache.
const BATCH_ROWS: usize = 50;

pub struct Gmm {
    weights: Array1<f32>,
    means: Array2<f32>,
    variances: Array2<f32>,
    /// A Gaussian's log-density is an affine map of a frame and its squares.
    log_densities: Dense,
}

impl Gmm {
    pub const SIZES: std::ops::RangeInclusive<usize> = 2..=MOST_OUTPUTS;

    fn new(weights: Array1<f32>, means: Array2<f32>, variances: Array2<f32>) -> Self {
        let linear = &means / &variances;
        let spread =
            (&means * &linear + variances.mapv(|variance| (std::f32::consts::TAU * variance).ln())).sum_axis(Axis(1));
        let constants = weights.mapv(f32::ln) - 0.5 * spread;
        let map = concatenate![Axis(1), linear, -0.5 / &variances];
        let log_densities = Dense::new(map.t(), |gaussian| constants.get(gaussian).copied().unwrap_or(-1e30));
        Self { weights, means, variances, log_densities }
    }

    /// Every mixture's first Gaussian, then every one's second, and so on. They must be of one size.
    pub fn interleaved(mixtures: &[Self]) -> Self {
        let (count, dimensions) = (mixtures.len() * mixtures[0].size(), mixtures[0].dimensions());
        let source = |gaussian: usize| (&mixtures[gaussian % mixtures.len()], gaussian / mixtures.len());
        let gather = |table: fn(&Self) -> &Array2<f32>| {
            Array2::from_shape_fn((count, dimensions), |(at, column)| table(source(at).0)[(source(at).1, column)])
        };
        let weights = Array1::from_shape_fn(count, |at| source(at).0.weights[source(at).1]);
        Self::new(weights, gather(|gmm| &gmm.means), gather(|gmm| &gmm.variances))
    }

    pub fn size(&self) -> usize {
        self.weights.len()
    }

    pub fn dimensions(&self) -> usize {
        self.means.ncols()
    }

    /// For the leading columns of each frame: the two likeliest Gaussians, with the logarithms of
    /// their weighted densities.
    pub fn best_two(&self, frames: ArrayView2<f32>) -> Vec<BestTwo> {
        let mut found = Vec::with_capacity(frames.nrows());
        self.batches(frames).for_each(|batch| self.log_densities.best_two(batch.view(), &mut found));
        found
    }

    /// The logarithm of every weighted density, a few dozen frames at a time.
    pub fn log_densities(&self, frames: ArrayView2<f32>) -> impl Iterator<Item = Array2<f32>> {
        self.batches(frames).map(|batch| self.log_densities.apply(batch.view()))
    }

    fn batches(&self, frames: ArrayView2<f32>) -> impl Iterator<Item = Array2<f32>> {
        let expand = |batch| dispatch!(Level::new(), simd => with_squares(simd, batch, self.dimensions()));
        let rows = move |first: usize| frames.slice_move(s![first..frames.nrows().min(first + BATCH_ROWS), ..]);
        (0..frames.nrows()).step_by(BATCH_ROWS).map(rows).map(expand)
    }

    pub fn to_tensors(&self) -> Tensors<'static> {
        Tensors::default().with("weights", &self.weights).with("means", &self.means).with("variances", &self.variances)
    }

    pub fn from_tensors(tensors: &Tensors, dimensions: usize) -> Result<Self> {
        let weights: Array1<f32> = tensors.get("weights")?;
        if !Self::SIZES.contains(&weights.len()) {
            fail!(Model, "a mixture cannot have {} Gaussians", weights.len());
        }
        let means = tensors.get_shaped("means", (weights.len(), dimensions))?;
        let variances = tensors.get_shaped("variances", (weights.len(), dimensions))?;
        // Within these bounds no density can overflow, or sink to the level of the padding.
        let in_range = |value: &f32| (1e-12..1e6).contains(value);
        if !weights.iter().chain(&variances).all(in_range) || means.iter().any(|mean: &f32| mean.abs() > 1e6) {
            fail!(Model, "a weight, mean or variance is out of range");
        }
        Ok(Self::new(weights, means, variances))
    }
}

/// Splits a frame between its two best Gaussians. A `temperature` above 1 splits it more evenly.
pub fn shares(best: &BestTwo, temperature: f32) -> [(usize, f32); 2] {
    let first = 1.0 / (1.0 + ((best.values[1] - best.values[0]) / temperature).exp());
    [(best.indices[0].into(), first), (best.indices[1].into(), 1.0 - first)]
}

#[simd]
fn with_squares<S: Simd>(_: S, frames: ArrayView2<f32>, dimensions: usize) -> Array2<f32> {
    let mut expanded = vec![0.0; frames.nrows() * 2 * dimensions];
    let rows = frames.to_slice().expect("rows are contiguous").chunks_exact(frames.ncols());
    for (frame, row) in rows.zip(expanded.chunks_exact_mut(2 * dimensions)) {
        let (values, squares) = row.split_at_mut(dimensions);
        for ((value, square), &input) in values.iter_mut().zip(squares).zip(frame) {
            (*value, *square) = (input, input * input);
        }
    }
    Array2::from_shape_vec((frames.nrows(), 2 * dimensions), expanded).expect("sized above")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::matrix;

    #[test]
    fn the_best_two_match_the_plain_densities() {
        let weights = Array1::linspace(0.01, 0.04, 37);
        let gmm = Gmm::new(weights, matrix(1, 37, 11), matrix(2, 37, 11) + 1.3);
        let frames = matrix(3, 123, 16);
        for (frame, best) in frames.rows().into_iter().zip(gmm.best_two(frames.view())) {
            let density = |gaussian: usize| {
                let factor = |column: usize| {
                    let (mean, variance) = (gmm.means[(gaussian, column)], gmm.variances[(gaussian, column)]);
                    (-(frame[column] - mean).powi(2) / (2.0 * variance)).exp()
                        / (std::f32::consts::TAU * variance).sqrt()
                };
                (gmm.weights[gaussian] * (0..11).map(factor).product::<f32>()).ln()
            };
            let mut plain: Vec<f32> = (0..37).map(density).collect();
            plain.sort_by(|a, b| b.total_cmp(a));
            for (rank, plain) in plain[..2].iter().enumerate() {
                assert!((best.values[rank] - plain).abs() < 1e-3);
                assert!((density(best.indices[rank].into()) - plain).abs() < 1e-3);
            }
        }
    }
}
