//! Online mean and variance normalisation, which takes out the line's gain and colouring.
//!
//! Each window is scaled by statistics that include it and forget the past within a few seconds,
//! so the first words are normalised too, and a change of speaker or line is soon followed.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use ndarray::Array2;

use super::cepstra::CEPSTRA;
use super::deltas::WIDTH;

/// The share of the statistics that is kept from one window to the next.
const MEMORY: f32 = 0.85;
const VARIANCE_FLOOR: f32 = 1e-3;

pub struct Normaliser {
    count: f32,
    sums: [f32; WIDTH],
    squares: [f32; WIDTH],
}

impl Default for Normaliser {
    fn default() -> Self {
        Self { count: 0.0, sums: [0.0; WIDTH], squares: [0.0; WIDTH] }
    }
}

impl Normaliser {
    pub fn apply(&mut self, frames: &mut Array2<f32>) {
        let frames = frames.as_slice_mut().expect("rows are contiguous").as_chunks_mut().0;
        dispatch!(Level::new(), simd => normalise(simd, self, frames));
    }
}

#[simd]
fn normalise<S: Simd>(_: S, state: &mut Normaliser, frames: &mut [[f32; WIDTH]]) {
    let count = state.count * MEMORY + frames.len() as f32;
    let mut sums = state.sums.map(|sum| sum * MEMORY);
    let mut squares = state.squares.map(|square| square * MEMORY);
    for frame in frames.iter() {
        for column in 0..WIDTH {
            sums[column] += frame[column];
            squares[column] += frame[column] * frame[column];
        }
    }
    *state = Normaliser { count, sums, squares };

    let (mut means, mut scales) = ([0.0; WIDTH], [0.0; WIDTH]);
    for column in 0..WIDTH {
        // A fixed line adds nothing to a delta, so its mean is known to be zero.
        means[column] = if column < CEPSTRA { sums[column] / count } else { 0.0 };
        let variance = (squares[column] / count - means[column] * means[column]).max(0.0);
        scales[column] = 1.0 / (variance + VARIANCE_FLOOR).sqrt();
    }
    for frame in frames {
        for column in 0..WIDTH {
            frame[column] = (frame[column] - means[column]) * scales[column];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cepstra_settle_at_zero_mean_and_unit_variance_after_the_line_changes() {
        let mut normaliser = Normaliser::default();
        let mut frames = Array2::zeros((0, WIDTH));
        for window in 0..90 {
            let (gain, offset) = if window < 10 { (1.0, -6.0) } else { (4.0, 9.0) };
            frames = crate::testing::matrix(window, 500, WIDTH) * gain + offset;
            normaliser.apply(&mut frames);
        }
        for column in frames.columns().into_iter().take(CEPSTRA) {
            assert!(column.mean().unwrap().abs() < 0.2 && (column.std(0.0) - 1.0).abs() < 0.1);
        }
    }
}
