//! Nuisance attribute projection (Solomonoff and others, 2005): finds the directions in which
//! speakers differ most, and takes them out of a vector.

use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

const ITERATIONS: usize = 40;
/// Sums are split at fixed columns, so they round alike at any thread count.
const COLUMNS_PER_TASK: usize = 4_096;

/// Orthonormal rows that span the `rank` main directions of `rows`, by subspace iteration on
/// their Gram matrix, which is far smaller than their covariance.
pub fn main_directions(rows: ArrayView2<f32>, rank: usize, seed: u64) -> Array2<f32> {
    let blocks: Vec<_> = rows.axis_chunks_iter(Axis(1), COLUMNS_PER_TASK).collect();
    let parts: Vec<_> = blocks.par_iter().map(|block| block.dot(&block.t())).collect();
    let gram = parts.into_iter().reduce(|total, part| total + part).expect("there are columns");

    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut mixes = Array2::from_shape_simple_fn((rank, rows.nrows()), || random.random_range(-1.0..1.0));
    for _ in 0..ITERATIONS {
        mixes = orthonormalised(mixes.dot(&gram));
    }
    orthonormalised(mixes.dot(&rows))
}

/// Takes the orthonormal `directions` out of `vector`, and scales what is left to length 1.
/// If only rounding errors are left, the result is zero.
pub fn keep_the_rest(mut vector: ArrayViewMut1<f32>, directions: ArrayView2<f32>) {
    let length_before = vector.dot(&vector).sqrt();
    for direction in directions.rows() {
        let along = vector.dot(&direction);
        vector.scaled_add(-along, &direction);
    }
    let length = vector.dot(&vector).sqrt();
    vector *= if length > 1e-4 * length_before { 1.0 / length } else { 0.0 };
}

fn orthonormalised(mut rows: Array2<f32>) -> Array2<f32> {
    for next in 0..rows.nrows() {
        let (done, mut rest) = rows.view_mut().split_at(Axis(0), next);
        keep_the_rest(rest.row_mut(0), done.view());
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::matrix;

    #[test]
    fn planted_directions_are_found_and_removed() {
        let planted = orthonormalised(matrix(1, 3, 5_000));
        let rows = matrix(2, 60, 3).dot(&planted) * 100.0 + matrix(3, 60, 5_000) * 0.1;
        let found = main_directions(rows.view(), 3, 0);
        let wanted = matrix(4, 1, 5_000).row(0).to_owned() / 40.0;
        let mut vector = &wanted + planted.sum_axis(Axis(0));
        keep_the_rest(vector.view_mut(), found.view());
        assert!(vector.dot(&wanted) / wanted.dot(&wanted).sqrt() > 0.99);
    }
}
