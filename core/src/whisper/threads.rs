//! How many threads share one pass through a network. The result is the same for any number.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

/// Each thread reads all of the weights, which fewer rows would not repay.
const LEAST_ROWS: usize = 32;

#[derive(Clone, Copy)]
pub struct Threads(usize);

impl Threads {
    pub const ONE: Self = Self(1);

    pub fn new(in_parallel: bool) -> Self {
        if in_parallel { Self(rayon::current_num_threads()) } else { Self::ONE }
    }

    /// Runs `work` on each part of the rows, with the position of its first, and stacks what that gives.
    pub(super) fn by_rows(
        self,
        rows: ArrayView2<f32>,
        work: impl Fn(usize, ArrayView2<f32>) -> Array2<f32> + Sync,
    ) -> Array2<f32> {
        let count = self.0.min(rows.nrows() / LEAST_ROWS);
        if count < 2 {
            return work(0, rows);
        }
        let size = rows.nrows().div_ceil(count);
        let parts = Vec::from_iter(rows.axis_chunks_iter(Axis(0), size));
        let parts = self.each(parts.len(), |index| work(index * size, parts[index]));
        ndarray::concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.view())))
            .expect("all have one width")
    }

    pub(super) fn each<T: Send>(self, count: usize, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
        if self.0 > 1 { (0..count).into_par_iter().map(work).collect() } else { (0..count).map(work).collect() }
    }
}
