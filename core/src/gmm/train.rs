//! Expectation-maximisation, with each frame shared between its two best Gaussians.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand::Rng;
use rayon::prelude::*;

use super::{Gmm, shares};
use crate::kernel::BestTwo;

const ITERATIONS: usize = 16;
/// Features have about unit variance.
const VARIANCE_FLOOR: f64 = 0.02;
/// A Gaussian left with fewer frames starts again elsewhere.
const FEWEST_FRAMES: f64 = 4.0;
/// Sums are split at fixed rows, so they round alike at any thread count.
const ROWS_PER_TASK: usize = 10_000;

/// How much of the data each Gaussian explains, and the mean and variance of that part.
pub struct Moments {
    pub counts: Array1<f64>,
    pub means: Array2<f32>,
    pub variances: Array2<f32>,
}

impl Gmm {
    /// Fits the leading `dimensions` of `frames`, which must have at least `size` rows.
    pub fn train(frames: ArrayView2<f32>, dimensions: usize, size: usize, random: &mut impl Rng) -> Self {
        let modelled = frames.slice(s![.., ..dimensions]);
        let starts = rand::seq::index::sample(random, frames.nrows(), size).into_vec();
        let means = modelled.select(Axis(0), &starts);
        let mut gmm = Self::new(Array1::from_elem(size, 1.0 / size as f32), means, Array2::ones((size, dimensions)));
        for _ in 0..ITERATIONS {
            let mut moments = gmm.moments(frames, dimensions, 1.0);
            moments.revive_starved();
            let weights = moments.counts.mapv(|count| (count / frames.nrows() as f64).max(1e-9) as f32);
            gmm = Self::new(weights, moments.means, moments.variances);
        }
        gmm
    }

    /// The moments of the leading `columns`, which may be more than the mixture itself models.
    pub fn moments(&self, frames: ArrayView2<f32>, columns: usize, temperature: f32) -> Moments {
        let blocks: Vec<_> = frames.axis_chunks_iter(Axis(0), ROWS_PER_TASK).collect();
        let sums_of = |block: &ArrayView2<f32>| self.sums(*block, &self.best_two(*block), columns, temperature);
        let parts: Vec<_> = blocks.par_iter().map(sums_of).collect();
        let mut totals = Array2::<f64>::zeros((self.size(), 1 + 2 * columns));
        for part in parts {
            totals.zip_mut_with(&part, |total, &part| *total += f64::from(part));
        }
        let averages = &totals / &totals.slice(s![.., ..1]).mapv(|count| count.max(1e-6));
        let (means, squares) = averages.slice(s![.., 1..]).split_at(Axis(1), columns);
        Moments {
            counts: totals.column(0).to_owned(),
            means: means.mapv(|mean| mean as f32),
            variances: (&squares - &means * &means).mapv(|variance| variance.max(VARIANCE_FLOOR) as f32),
        }
    }

    /// A row for each Gaussian: its count, its sums, then its sums of squares.
    fn sums(&self, frames: ArrayView2<f32>, best: &[BestTwo], columns: usize, temperature: f32) -> Array2<f32> {
        let width = 1 + 2 * columns;
        let mut totals = vec![0.0; self.size() * width];
        for (frame, best) in frames.rows().into_iter().zip(best) {
            let frame = frame.to_slice().expect("rows are contiguous");
            for (gaussian, share) in shares(best, temperature) {
                let row = &mut totals[gaussian * width..][..width];
                row[0] += share;
                let (sums, squares) = row[1..].split_at_mut(columns);
                for ((sum, square), value) in sums.iter_mut().zip(squares).zip(frame) {
                    *sum += share * value;
                    *square += share * value * value;
                }
            }
        }
        Array2::from_shape_vec((self.size(), width), totals).expect("sized above")
    }
}

impl Moments {
    /// Gives each starved Gaussian half of the heaviest one.
    fn revive_starved(&mut self) {
        for starved in 0..self.counts.len() {
            if self.counts[starved] >= FEWEST_FRAMES {
                continue;
            }
            let by_count = |&a: &usize, &b: &usize| self.counts[a].total_cmp(&self.counts[b]);
            let heaviest = (0..self.counts.len()).max_by(by_count).unwrap_or(starved);
            let (mean, variance) = (self.means.row(heaviest).to_owned(), self.variances.row(heaviest).to_owned());
            let step = 0.2 * variance.sqrt();
            self.means.row_mut(heaviest).assign(&(&mean - &step));
            self.means.row_mut(starved).assign(&(&mean + &step));
            self.variances.row_mut(starved).assign(&variance);
            self.counts[heaviest] /= 2.0;
            self.counts[starved] = self.counts[heaviest];
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn training_recovers_two_clusters() {
        // Uniform on [-1, 1) has a variance of a third.
        let mut frames = crate::testing::matrix(1, 4_000, 3);
        frames.slice_mut(s![..1_000, ..]).mapv_inplace(|value| 2.0 * value + 8.0);
        let gmm = Gmm::train(frames.view(), 3, 2, &mut rand_chacha::ChaCha8Rng::seed_from_u64(1));
        let far = usize::from(gmm.means[(1, 0)] > gmm.means[(0, 0)]);
        for (gaussian, weight, mean, variance) in [(far, 0.25, 8.0, 4.0 / 3.0), (1 - far, 0.75, 0.0, 1.0 / 3.0)] {
            assert!((gmm.weights[gaussian] - weight).abs() < 0.01);
            assert!(gmm.means.row(gaussian).iter().all(|found| (found - mean).abs() < 0.15));
            assert!(gmm.variances.row(gaussian).iter().all(|found| (found / variance - 1.0).abs() < 0.1));
        }
    }
}
