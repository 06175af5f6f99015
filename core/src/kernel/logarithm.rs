//! A natural logarithm with no branches, so that it vectorises.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

/// Replaces positive, normal numbers with their logarithms.
pub fn ln_in_place(values: &mut [f32]) {
    dispatch!(Level::new(), simd => take_logarithms(simd, values));
}

#[simd]
fn take_logarithms<S: Simd>(_: S, values: &mut [f32]) {
    const SPLIT: i32 = std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32;
    for value in values {
        // value = mantissa * 2^exponent with the mantissa near 1, where the atanh series is short.
        let bits = value.to_bits() as i32;
        let exponent = (bits - SPLIT) >> 23;
        let mantissa = f32::from_bits((bits - (exponent << 23)) as u32);
        let ratio = (mantissa - 1.0) / (mantissa + 1.0);
        let square = ratio * ratio;
        let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
        *value = exponent as f32 * std::f32::consts::LN_2 + ratio * series;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_the_standard_logarithm() {
        let inputs: Vec<f32> = (-4000..4000).map(|step| 1.01f32.powi(step)).collect();
        let mut outputs = inputs.clone();
        super::ln_in_place(&mut outputs);
        for (input, output) in inputs.iter().zip(outputs) {
            assert!((output - input.ln()).abs() < 1e-5, "ln {input} is not {output}");
        }
    }
}
