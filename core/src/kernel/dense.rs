//! `inputs * weights + bias` for a few dozen rows at a time, with the weights packed once.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView2, Axis};

use super::LANES;

/// Rows per tile. Five divides a window's 50 frames, and its sums fit AVX2's 16 registers.
const ROWS: usize = 5;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([f32; LANES]);

/// An affine map. Its outputs are padded to a multiple of [`LANES`].
pub struct Dense {
    pub(super) level: Level,
    inputs: usize,
    outputs: usize,
    /// For each strip of `LANES` outputs: their bias, then their weights for each input.
    lines: Vec<Line>,
}

/// Takes each finished part of an output row while it is still in registers.
pub(super) trait Sink<S: Simd> {
    fn take<const VECTORS: usize>(&mut self, simd: S, row: usize, column: usize, values: [S::f32s; VECTORS]);
}

impl Dense {
    /// `weights` has a row for each input. `bias` is also asked about the padding.
    pub fn new(weights: ArrayView2<f32>, bias: impl Fn(usize) -> f32) -> Self {
        let (inputs, outputs) = (weights.nrows(), weights.ncols().next_multiple_of(LANES));
        let mut lines = Vec::with_capacity((inputs + 1) * outputs / LANES);
        for (strip, weights) in weights.axis_chunks_iter(Axis(1), LANES).enumerate() {
            lines.push(Line(std::array::from_fn(|lane| bias(strip * LANES + lane))));
            lines.extend(weights.rows().into_iter().map(
                |row| match row.as_slice().and_then(|row| row.try_into().ok()) {
                    Some(whole) => Line(whole),
                    None => Line(std::array::from_fn(|lane| row.get(lane).copied().unwrap_or(0.0))),
                },
            ));
        }
        Self { level: Level::new(), inputs, outputs, lines }
    }

    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Maps the leading columns of each row.
    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        let mut store = Store { values: vec![0.0; rows.nrows() * self.outputs], width: self.outputs };
        dispatch!(self.level, simd => self.multiply(simd, rows, &mut store));
        Array2::from_shape_vec((rows.nrows(), self.outputs), store.values).expect("sized above")
    }

    /// Uses the widest tiles that fit the registers, and narrower ones for the columns left over.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(&self, simd: S, rows: ArrayView2<f32>, sink: &mut impl Sink<S>) {
        let has_32_registers = S::f32s::LEN == 16 || cfg!(target_arch = "aarch64");
        let end_of = |vectors: usize| self.outputs - self.outputs % (vectors * S::f32s::LEN);
        let wide = if has_32_registers { end_of(4) } else { 0 };
        multiply_in_tiles::<S, 4>(simd, self, 0..wide, rows, sink);
        multiply_in_tiles::<S, 2>(simd, self, wide..end_of(2), rows, sink);
        multiply_in_tiles::<S, 1>(simd, self, end_of(2)..self.outputs, rows, sink);
    }
}

/// Columns are the outer loop, so that a tile's weights stay in the first-level cache.
#[simd]
#[expect(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
fn multiply_in_tiles<S: Simd, const VECTORS: usize>(
    simd: S,
    dense: &Dense,
    columns: Range<usize>,
    rows: ArrayView2<f32>,
    sink: &mut impl Sink<S>,
) {
    if columns.is_empty() {
        return;
    }
    let rows: Vec<&[f32]> = rows.into_outer_iter().map(|row| row.to_slice().expect("a row is contiguous")).collect();
    let (count, inputs, lanes) = (rows.len(), dense.inputs, S::f32s::LEN);
    for column in columns.step_by(VECTORS * lanes) {
        let mut strips = [&dense.lines[..inputs]; VECTORS];
        let mut biases = [S::f32s::splat(simd, 0.0); VECTORS];
        let mut offsets = [0; VECTORS];
        for vector in 0..VECTORS {
            let first = column + vector * lanes;
            let strip = &dense.lines[first / LANES * (inputs + 1)..];
            offsets[vector] = first / lanes % (LANES / lanes) * lanes;
            biases[vector] = S::f32s::from_slice(simd, &strip[0].0[offsets[vector]..][..lanes]);
            strips[vector] = &strip[1..][..inputs];
        }
        for first_row in (0..count).step_by(ROWS) {
            let mut tile = [&rows[0][..inputs]; ROWS];
            for row in 0..ROWS {
                // A short last tile repeats its last row.
                tile[row] = &rows[(first_row + row).min(count - 1)][..inputs];
            }
            let mut sums = [biases; ROWS];
            for input in 0..inputs {
                let mut weights = biases;
                for vector in 0..VECTORS {
                    weights[vector] = S::f32s::from_slice(simd, &strips[vector][input].0[offsets[vector]..][..lanes]);
                }
                for row in 0..ROWS {
                    let value = S::f32s::splat(simd, tile[row][input]);
                    for vector in 0..VECTORS {
                        sums[row][vector] = value.mul_add(weights[vector], sums[row][vector]);
                    }
                }
            }
            for row in 0..ROWS {
                if first_row + row < count {
                    sink.take(simd, first_row + row, column, sums[row]);
                }
            }
        }
    }
}

struct Store {
    values: Vec<f32>,
    width: usize,
}

impl<S: Simd> Sink<S> for Store {
    #[inline(always)]
    fn take<const VECTORS: usize>(&mut self, _: S, row: usize, column: usize, values: [S::f32s; VECTORS]) {
        let target = &mut self.values[row * self.width + column..][..VECTORS * S::f32s::LEN];
        for (part, vector) in target.chunks_exact_mut(S::f32s::LEN).zip(values) {
            vector.store_slice(part);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{matrix, seeded};

    proptest! {
        #![proptest_config(seeded(48))]

        #[test]
        fn matches_a_plain_product(rows in 0..23usize, inputs in 1..90usize, outputs in 1..140usize, seed: u64) {
            let (values, weights) = (matrix(seed, rows, inputs + 3), matrix(!seed, inputs, outputs));
            let expected = values.slice(s![.., ..inputs]).dot(&weights);
            for level in crate::kernel::levels() {
                let dense = Dense { level, ..Dense::new(weights.view(), |output| output as f32) };
                let product = dense.apply(values.view());
                for ((row, output), expected) in expected.indexed_iter() {
                    prop_assert!((product[(row, output)] - expected - output as f32).abs() < 1e-3, "{level:?}");
                }
            }
        }
    }
}
