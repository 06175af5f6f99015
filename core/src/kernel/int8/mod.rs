//! Linear layers in 8-bit integers, with a scale for each row of activations and of weights.
//!
//! A few of a transformer's activations are far larger than the rest, and would take all of the
//! range. So both sides are first turned by the same Hadamard rotation, which spreads each outlier
//! over sixteen values and leaves the product unchanged (as in QuaRot; Ashkboos and others, 2024).

#[cfg(target_arch = "aarch64")]
mod arm;
mod product;
#[cfg(target_arch = "x86_64")]
mod runs;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::LazyLock;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, ArrayView1, ArrayView2};

use self::product::{Line, Operands, Product, STRIP, ZERO_POINT};
use super::LANES;

/// A layer's inputs are a multiple of this.
pub const INPUT_BLOCK: usize = LANES * LANES;
/// A layer's outputs are a multiple of this.
pub const OUTPUT_BLOCK: usize = 4 * STRIP;
const LARGEST_WEIGHT: f32 = 63.0;
const LARGEST_ACTIVATION: f32 = 127.0;

static FASTEST: LazyLock<Product> = LazyLock::new(|| product::available()[0].1);

/// A packed layer, read in place. Its bytes hold the weights, zero sums, scales and bias.
#[derive(Clone, Copy)]
pub struct Linear<'a> {
    bytes: &'a [u8],
    inputs: usize,
    outputs: usize,
}

impl<'a> Linear<'a> {
    pub const fn packed_bytes(inputs: usize, outputs: usize) -> usize {
        outputs * (inputs + 12)
    }

    /// `weights` has a row for each output.
    pub fn pack(weights: ArrayView2<f32>, bias: ArrayView1<f32>) -> Vec<u8> {
        let (outputs, inputs) = weights.dim();
        assert!(inputs % INPUT_BLOCK == 0 && outputs % OUTPUT_BLOCK == 0 && bias.len() == outputs);
        let (rounded, scales) = quantise(weights.as_standard_layout().view(), LARGEST_WEIGHT);
        let mut lines = vec![Line::default(); outputs / STRIP * inputs / 4];
        let mut zero_sums = vec![0; outputs];
        for (output, row) in rounded.chunks_exact(inputs / 4).enumerate() {
            for (line, four) in lines[output / STRIP * inputs / 4..].iter_mut().zip(row) {
                line[output % STRIP] = four.map(|byte| (i32::from(byte) - ZERO_POINT) as i8);
                zero_sums[output] += ZERO_POINT * line[output % STRIP].map(i32::from).iter().sum::<i32>();
            }
        }
        // The rotation is not normalised, so it multiplies each product by its size.
        let scales: Vec<f32> = scales.iter().map(|scale| scale / LANES as f32).collect();
        use bytemuck::cast_slice as bytes;
        [bytes::<_, u8>(&lines), bytes(&zero_sums), bytes(&scales), bytes(&bias.to_vec())].concat()
    }

    /// `bytes` came from [`pack`](Self::pack), and are aligned to at least four.
    pub fn new(bytes: &'a [u8], inputs: usize, outputs: usize) -> Self {
        assert_eq!(bytes.len(), Self::packed_bytes(inputs, outputs));
        Self { bytes, inputs, outputs }
    }

    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        self.apply_with(*FASTEST, rows)
    }

    fn apply_with(&self, product: Product, rows: ArrayView2<f32>) -> Array2<f32> {
        assert_eq!(rows.ncols(), self.inputs);
        let (activations, row_scales) = quantise(rows, LARGEST_ACTIVATION);
        let (lines, rest) = self.bytes.split_at(self.inputs * self.outputs);
        let column = |index: usize| &rest[4 * self.outputs * index..][..4 * self.outputs];
        let operands = Operands {
            activations: &activations,
            row_scales: &row_scales,
            lines: bytemuck::cast_slice(lines),
            zero_sums: bytemuck::cast_slice(column(0)),
            scales: bytemuck::cast_slice(column(1)),
            bias: bytemuck::cast_slice(column(2)),
        };
        let mut output = Array2::zeros((rows.nrows(), self.outputs));
        product(&operands, output.as_slice_mut().expect("rows are contiguous"));
        output
    }
}

/// Rotates each row, and rounds it to within `largest` of the zero point. Gives each row's scale too.
fn quantise(rows: ArrayView2<f32>, largest: f32) -> (Vec<[u8; 4]>, Vec<f32>) {
    let (mut rounded, mut scales) = (vec![[0; 4]; rows.len() / 4], vec![0.0; rows.nrows()]);
    dispatch!(Level::new(), simd => rotate_and_round(simd, rows, largest, rounded.as_flattened_mut(), &mut scales));
    (rounded, scales)
}

#[simd]
fn rotate_and_round<S: Simd>(simd: S, rows: ArrayView2<f32>, largest: f32, rounded: &mut [u8], scales: &mut [f32]) {
    /// Added to a small number, this leaves its nearest integer in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0 + ZERO_POINT as f32;
    let mut rotated = vec![[[0.0; LANES]; LANES]; rows.ncols() / INPUT_BLOCK];
    for ((row, rounded), scale) in rows.rows().into_iter().zip(rounded.chunks_exact_mut(rows.ncols())).zip(scales) {
        let blocks = row.to_slice().expect("rows are contiguous").as_chunks::<LANES>().0.as_chunks::<LANES>().0;
        let mut peak = f32x16::splat(simd, 1e-12);
        for (block, rotated) in blocks.iter().zip(&mut rotated) {
            let mut vectors = [peak; LANES];
            for (vector, values) in vectors.iter_mut().zip(block) {
                *vector = f32x16::load_array_ref(simd, values);
            }
            for _ in 0..LANES.ilog2() {
                let before = vectors;
                for pair in 0..LANES / 2 {
                    vectors[pair] = before[2 * pair] + before[2 * pair + 1];
                    vectors[pair + LANES / 2] = before[2 * pair] - before[2 * pair + 1];
                }
            }
            for (vector, values) in vectors.iter().zip(rotated) {
                peak = peak.max(vector.abs());
                vector.store_array(values);
            }
        }
        *scale = peak.reduce_max() / largest;
        let inverse = 1.0 / *scale;
        for (byte, value) in rounded.iter_mut().zip(rotated.as_flattened().as_flattened()) {
            *byte = (value * inverse + ROUNDER).to_bits() as u8;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{matrix, seeded};

    proptest! {
        #![proptest_config(seeded(24))]

        #[test]
        fn every_path_agrees_and_is_near_the_plain_product(rows in 1..20usize, blocks in 1..4usize, strips in 1..4usize, seed: u64) {
            let (inputs, outputs) = (blocks * INPUT_BLOCK, strips * OUTPUT_BLOCK);
            let (mut values, mut weights) = (matrix(seed, rows, inputs), matrix(!seed, outputs, inputs));
            // An outlier, and a pair of rows that rotate to the largest bytes throughout.
            values[(rows - 1, 40)] = 60.0;
            for mut row in [values.row_mut(0), weights.row_mut(0)] {
                row.indexed_iter_mut().for_each(|(at, value)| *value = f32::from(at % INPUT_BLOCK < LANES));
            }
            let bias = matrix(seed, 1, outputs).into_flat();
            let packed: Vec<u32> = bytemuck::pod_collect_to_vec(&Linear::pack(weights.view(), bias.view()));
            let layer = Linear::new(bytemuck::cast_slice(&packed), inputs, outputs);

            let (fast, plain) = (layer.apply(values.view()), values.dot(&weights.t()) + &bias);
            prop_assert!((&fast - &plain).pow2().sum().sqrt() < 0.03 * plain.pow2().sum().sqrt());
            for (name, product) in product::available() {
                prop_assert_eq!(&layer.apply_with(product, values.view()), &fast, "{}", name);
            }
        }
    }
}
