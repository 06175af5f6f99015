//! Adds each frame's context: deltas, double deltas, and shifted deltas (Torres-Carrasquillo and
//! others, 2002), which span a syllable or so.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2};

use super::cepstra::CEPSTRA;
use crate::kernel::LANES;

/// The deltas of the lowest cepstra are repeated from this many frames away.
const SHIFTS: [isize; 8] = [-12, -9, -6, -3, 3, 6, 9, 12];
const SHIFTED_CEPSTRA: usize = 7;
/// A delta is the slope of a line fitted to this many frames on each side.
const REACH: usize = 2;
const CONTEXT: usize = SHIFTS[SHIFTS.len() - 1] as usize + REACH;

pub const WIDTH: usize = (3 * CEPSTRA + SHIFTS.len() * SHIFTED_CEPSTRA).next_multiple_of(LANES);

type Row = [f32; LANES];

/// The first and last cepstra of a stream are repeated to give its ends a context.
#[derive(Default)]
pub struct Deltas {
    history: Vec<Row>,
}

impl Deltas {
    /// The frames whose context is now complete.
    pub fn push(&mut self, cepstra: ArrayView2<f32>, is_last: bool) -> Array2<f32> {
        let new: &[Row] = cepstra.to_slice().expect("rows are contiguous").as_chunks().0;
        let mut rows = match new.first() {
            Some(&first) if self.history.is_empty() => [&[first; CONTEXT], new].concat(),
            _ => [&self.history, new].concat(),
        };
        if let Some(&last) = rows.last().filter(|_| is_last) {
            rows.extend([last; CONTEXT]);
        }
        let count = rows.len().saturating_sub(2 * CONTEXT);
        let mut frames = vec![0.0; count * WIDTH];
        dispatch!(Level::new(), simd => assemble(simd, &rows, frames.as_chunks_mut().0));
        rows[count..].clone_into(&mut self.history);
        Array2::from_shape_vec((count, WIDTH), frames).expect("sized above")
    }
}

#[simd]
fn assemble<S: Simd>(simd: S, rows: &[Row], frames: &mut [[f32; WIDTH]]) {
    let mut deltas = vec![[0.0; LANES]; rows.len()];
    for (at, delta) in deltas.iter_mut().enumerate().take(rows.len().saturating_sub(REACH)).skip(REACH) {
        *delta = slope(simd, rows, at);
    }
    for (index, frame) in frames.iter_mut().enumerate() {
        let at = index + CONTEXT;
        // Whole vectors are written left to right, each over the padding of the one before.
        frame[..LANES].copy_from_slice(&rows[at]);
        frame[CEPSTRA..][..LANES].copy_from_slice(&deltas[at]);
        frame[2 * CEPSTRA..][..LANES].copy_from_slice(&slope(simd, &deltas, at));
        for (block, shift) in SHIFTS.into_iter().enumerate() {
            frame[3 * CEPSTRA + block * SHIFTED_CEPSTRA..][..SHIFTED_CEPSTRA]
                .copy_from_slice(&deltas[at.wrapping_add_signed(shift)][..SHIFTED_CEPSTRA]);
        }
    }
}

#[inline(always)]
fn slope<S: Simd>(simd: S, rows: &[Row], at: usize) -> Row {
    let near = f32x16::load_array_ref(simd, &rows[at + 1]) - f32x16::load_array_ref(simd, &rows[at - 1]);
    let far = f32x16::load_array_ref(simd, &rows[at + 2]) - f32x16::load_array_ref(simd, &rows[at - 2]);
    (near * 0.1 + far * 0.2).to_array()
}

#[cfg(test)]
mod tests {
    use ndarray::{Axis, s};

    use super::*;

    #[test]
    fn streamed_frames_match_the_plain_formulas() {
        let mut cepstra = crate::testing::matrix(1, 45, LANES);
        cepstra.slice_mut(s![.., CEPSTRA..]).fill(0.0);
        let mut deltas = Deltas::default();
        let blocks: Vec<_> =
            cepstra.axis_chunks_iter(Axis(0), 7).map(|block| deltas.push(block, block.nrows() < 7)).collect();
        let frames: Vec<_> = blocks.iter().flat_map(|block| block.rows()).collect();
        assert_eq!(frames.len(), 45);

        let slope = |of: &dyn Fn(isize) -> f32, at: isize| (-2..=2).map(|k| k as f32 * of(at + k)).sum::<f32>() / 10.0;
        let value = |at: isize, order: usize| cepstra[(at.clamp(0, 44) as usize, order)];
        let delta = |at: isize, order: usize| slope(&|at| value(at, order), at);
        for (at, frame) in (0..).zip(frames) {
            let mut plain: Vec<f32> = (0..CEPSTRA).map(|order| value(at, order)).collect();
            plain.extend((0..CEPSTRA).map(|order| delta(at, order)));
            plain.extend((0..CEPSTRA).map(|order| slope(&|at| delta(at, order), at)));
            plain.extend(
                SHIFTS.iter().flat_map(|shift| (0..SHIFTED_CEPSTRA).map(move |order| delta(at + shift, order))),
            );
            plain.resize(WIDTH, 0.0);
            assert!(frame.iter().zip(plain).all(|(fast, plain)| (fast - plain).abs() < 1e-5), "frame {at}");
        }
    }
}
