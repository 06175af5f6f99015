//! The row-by-row steps of a transformer.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use ndarray::Array2;

use super::LANES;

const NORM_EPSILON: f32 = 1e-5;

/// GELU in its tanh form, which is within 0.0005 of the exact one.
pub fn gelu(mut values: Array2<f32>) -> Array2<f32> {
    dispatch!(Level::new(), simd => gelu_in_place(simd, vectors_of(&mut values)));
    values
}

pub fn softmax(mut rows: Array2<f32>) -> Array2<f32> {
    let width = rows.ncols() / LANES;
    dispatch!(Level::new(), simd => softmax_in_place(simd, vectors_of(&mut rows), width));
    rows
}

pub fn layer_norm(mut rows: Array2<f32>, gain: &[f32], bias: &[f32]) -> Array2<f32> {
    dispatch!(Level::new(), simd => normalise_in_place(simd, vectors_of(&mut rows), gain.as_chunks().0, bias.as_chunks().0));
    rows
}

fn vectors_of(rows: &mut Array2<f32>) -> &mut [[f32; LANES]] {
    assert_eq!(rows.ncols() % LANES, 0);
    rows.as_slice_mut().expect("rows are contiguous").as_chunks_mut().0
}

/// `2^x`, to one part in 100,000. It stops short of the subnormals, which are slow.
#[inline(always)]
fn exp2<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    let x = x.max(-60.0).min(60.0);
    let shifted = x + ROUNDER;
    let part = x - (shifted - ROUNDER);
    let series =
        part.mul_add(0.009_666_37, 0.055_921_98).mul_add(part, 0.240_223_5).mul_add(part, 0.693_121).mul_add(part, 1.0);
    series * f32x16::from_bits(shifted.to_bits() << 23)
}

#[simd]
fn gelu_in_place<S: Simd>(simd: S, vectors: &mut [[f32; LANES]]) {
    for values in vectors {
        let x = f32x16::load_array_ref(simd, values);
        (x / (exp2(x * (x * x).mul_add(-0.102_943_24, -2.302_208_2)) + 1.0)).store_array(values);
    }
}

#[simd]
fn softmax_in_place<S: Simd>(simd: S, vectors: &mut [[f32; LANES]], width: usize) {
    for row in vectors.chunks_exact_mut(width) {
        let (mut peak, mut total) = (f32x16::splat(simd, f32::MIN), f32x16::splat(simd, 0.0));
        for values in row.iter() {
            peak = peak.max(f32x16::load_array_ref(simd, values));
        }
        let peak = peak.reduce_max();
        for values in row.iter_mut() {
            let weights = exp2((f32x16::load_array_ref(simd, values) - peak) * std::f32::consts::LOG2_E);
            total += weights;
            weights.store_array(values);
        }
        let share = 1.0 / total.reduce_sum();
        for values in row {
            (f32x16::load_array_ref(simd, values) * share).store_array(values);
        }
    }
}

#[simd]
fn normalise_in_place<S: Simd>(simd: S, vectors: &mut [[f32; LANES]], gain: &[[f32; LANES]], bias: &[[f32; LANES]]) {
    let count = (gain.len() * LANES) as f32;
    for row in vectors.chunks_exact_mut(gain.len()) {
        let (mut sum, mut squares) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for values in row.iter() {
            let values = f32x16::load_array_ref(simd, values);
            sum += values;
            squares = values.mul_add(values, squares);
        }
        let mean = sum.reduce_sum() / count;
        let scale = 1.0 / ((squares.reduce_sum() / count - mean * mean).max(0.0) + NORM_EPSILON).sqrt();
        for ((values, gain), bias) in row.iter_mut().zip(gain).zip(bias) {
            let standard = (f32x16::load_array_ref(simd, values) - mean) * scale;
            standard
                .mul_add(f32x16::load_array_ref(simd, gain), f32x16::load_array_ref(simd, bias))
                .store_array(values);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;

    use super::*;

    fn assert_near(fast: Array2<f32>, plain: Array2<f32>) {
        assert!(fast.iter().zip(&plain).all(|(fast, plain)| (fast - plain).abs() < 1e-4), "{fast} against {plain}");
    }

    #[test]
    fn each_step_matches_its_formula() {
        let rows = crate::testing::matrix(1, 9, 48).powi(3) * 30.0;
        let plain_gelu = |x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh());
        assert_near(gelu(rows.clone()), rows.mapv(plain_gelu));
        assert_near(softmax(rows.clone()), rows.exp() / rows.exp().sum_axis(Axis(1)).insert_axis(Axis(1)));
        let [means, spreads] =
            [rows.mean_axis(Axis(1)).unwrap(), rows.std_axis(Axis(1), 0.0)].map(|column| column.insert_axis(Axis(1)));
        assert_near(layer_norm(rows.clone(), &[2.0; 48], &[0.5; 48]), (&rows - means) / spreads * 2.0 + 0.5);
    }
}
