//! Vector quantisation by Lloyd's algorithm.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::Rng;

use crate::kernel::Dense;

const ITERATIONS: usize = 20;

pub struct Codebook(Dense);

impl Codebook {
    /// `vectors` must have at least `size` rows.
    pub fn train(vectors: ArrayView2<f32>, size: usize, random: &mut impl Rng) -> Self {
        let mut codes = vectors.select(Axis(0), &rand::seq::index::sample(random, vectors.nrows(), size).into_vec());
        for _ in 0..ITERATIONS {
            // Each code counts as one of its own vectors, so one that gets none stays where it is.
            let mut counts = Array1::<f32>::ones(size);
            for (vector, code) in vectors.rows().into_iter().zip(Self::new(&codes).nearest(vectors)) {
                codes.row_mut(code).scaled_add(1.0, &vector);
                counts[code] += 1.0;
            }
            codes /= &counts.insert_axis(Axis(1));
        }
        Self::new(&codes)
    }

    /// The nearest code is the one with the largest product, less half its squared length.
    fn new(codes: &Array2<f32>) -> Self {
        let lengths = codes.pow2().sum_axis(Axis(1));
        Self(Dense::new(codes.t(), |code| lengths.get(code).map_or(-1e30, |length| -0.5 * length)))
    }

    pub fn nearest(&self, vectors: ArrayView2<f32>) -> Vec<usize> {
        let mut found = Vec::new();
        self.0.best_two(vectors, &mut found);
        found.into_iter().map(|best| best.indices[0].into()).collect()
    }
}
