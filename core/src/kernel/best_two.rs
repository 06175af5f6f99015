//! The two largest outputs of an affine map, found without storing the rest.
//!
//! Each output's index replaces the lowest bits of its value, so plain `max` and `min` carry the
//! index along. With 512 outputs that rounds a value by one part in 16,000.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use ndarray::ArrayView2;

use super::dense::{Dense, Sink};

/// More would leave too few bits for the value.
pub const MOST_OUTPUTS: usize = 4096;

/// The best output and the runner-up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BestTwo {
    pub indices: [u16; 2],
    pub values: [f32; 2],
}

impl Dense {
    /// Appends the best two outputs for each row.
    pub fn best_two(&self, rows: ArrayView2<f32>, found: &mut Vec<BestTwo>) {
        assert!(self.outputs() <= MOST_OUTPUTS);
        dispatch!(self.level, simd => find(simd, self, rows, found));
    }
}

#[simd]
fn find<S: Simd>(simd: S, dense: &Dense, rows: ArrayView2<f32>, found: &mut Vec<BestTwo>) {
    let index_mask = dense.outputs().next_power_of_two() as u32 - 1;
    let mut leaders = Leaders::<S> {
        rows: vec![[S::f32s::splat(simd, f32::MIN); 2]; rows.nrows()],
        lane_numbers: S::u32s::from_fn(simd, |lane| lane as u32),
        value_mask: S::u32s::splat(simd, !index_mask),
    };
    dense.multiply(simd, rows, &mut leaders);
    found.reserve(rows.nrows());
    for [first, second] in leaders.rows {
        let best = first.reduce_max();
        let runner_up = first.simd_eq(best).select(second, first).reduce_max();
        let values = [best, runner_up];
        found.push(BestTwo { indices: values.map(|value| (value.to_bits() & index_mask) as u16), values });
    }
}

/// For each row, the two largest values seen in each lane.
struct Leaders<S: Simd> {
    rows: Vec<[S::f32s; 2]>,
    lane_numbers: S::u32s,
    value_mask: S::u32s,
}

impl<S: Simd> Sink<S> for Leaders<S> {
    #[inline(always)]
    fn take<const VECTORS: usize>(&mut self, _: S, row: usize, column: usize, values: [S::f32s; VECTORS]) {
        let [mut first, mut second] = self.rows[row];
        for (vector, value) in values.into_iter().enumerate() {
            let indices = self.lane_numbers + (column + vector * S::f32s::LEN) as u32;
            let value = S::f32s::from_bits(value.to_bits() & self.value_mask | indices);
            second = second.max(first.min(value));
            first = first.max(value);
        }
        self.rows[row] = [first, second];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{matrix, seeded};

    proptest! {
        #![proptest_config(seeded(48))]

        #[test]
        fn matches_sorting(rows in 0..23usize, outputs in 2..600usize, shift in -20.0..20f32, seed: u64) {
            let (values, weights) = (matrix(seed, rows, 9), matrix(!seed, 9, outputs));
            let product = values.dot(&weights) + shift;
            for level in crate::kernel::levels() {
                let mut dense = Dense::new(weights.view(), |output| if output < outputs { shift } else { -1e30 });
                dense.level = level;
                let mut found = Vec::new();
                dense.best_two(values.view(), &mut found);
                prop_assert_eq!(found.len(), rows);
                for (row, best) in product.rows().into_iter().zip(found) {
                    let mut sorted = row.to_vec();
                    sorted.sort_by(|a, b| b.total_cmp(a));
                    prop_assert_ne!(best.indices[0], best.indices[1]);
                    for rank in 0..2 {
                        prop_assert!((best.values[rank] - sorted[rank]).abs() < 0.01);
                        prop_assert!((row[usize::from(best.indices[rank])] - sorted[rank]).abs() < 0.01);
                    }
                }
            }
        }
    }
}
