//! A silence detector: a hop is loud if it stands above the line's noise and near the voice's level.
//!
//! The noise floor is the lowest recent power (minimum statistics), so the detector works at
//! any gain and takes steady noise for silence.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::HOP_SAMPLES;

/// -66 dBFS, just above the smallest steps of G.711.
const QUIETEST_POWER: f32 = 2.5e-7;
/// 7 dB.
const ABOVE_NOISE: f32 = 5.0;
/// -33 dB.
const BELOW_PEAK: f32 = 5e-4;
/// Peak and floor are taken over the last 1.5 s or so, in blocks of a quarter of a second.
const BLOCK_HOPS: usize = 25;
const BLOCKS: usize = 6;

pub struct EnergyDetector {
    previous_powers: Option<[f32; 2]>,
    floors: [f32; BLOCKS],
    peaks: [f32; BLOCKS],
    hops_in_block: usize,
}

impl Default for EnergyDetector {
    fn default() -> Self {
        Self { previous_powers: None, floors: [f32::INFINITY; BLOCKS], peaks: [0.0; BLOCKS], hops_in_block: 0 }
    }
}

impl EnergyDetector {
    pub fn is_loud(&mut self, power: f32) -> bool {
        if self.hops_in_block == BLOCK_HOPS {
            self.hops_in_block = 0;
            self.floors.rotate_right(1);
            self.peaks.rotate_right(1);
            (self.floors[0], self.peaks[0]) = (f32::INFINITY, 0.0);
        }
        self.hops_in_block += 1;

        let [older, old] = self.previous_powers.unwrap_or([power; 2]);
        self.previous_powers = Some([old, power]);
        // The least of three hops ignores a click, and their mean steadies the floor.
        let sustained = power.min(old).min(older);
        self.floors[0] = self.floors[0].min((power + old + older) / 3.0);
        self.peaks[0] = self.peaks[0].max(sustained);

        sustained > QUIETEST_POWER
            && self.floors.iter().any(|floor| sustained > floor * ABOVE_NOISE)
            && self.peaks.iter().all(|peak| sustained > peak * BELOW_PEAK)
    }
}

/// The variance of each hop: its power without any constant offset.
pub fn powers(hops: &[[f32; HOP_SAMPLES]]) -> Vec<f32> {
    let mut powers = vec![0.0; hops.len()];
    dispatch!(Level::new(), simd => fill_powers(simd, hops, &mut powers));
    powers
}

#[simd]
fn fill_powers<S: Simd>(simd: S, hops: &[[f32; HOP_SAMPLES]], powers: &mut [f32]) {
    for (hop, power) in hops.iter().zip(powers) {
        let (mut sum, mut squares) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for part in hop.as_chunks().0 {
            let samples = f32x16::load_array_ref(simd, part) - hop[0];
            sum += samples;
            squares = samples.mul_add(samples, squares);
        }
        let mean = sum.reduce_sum() / HOP_SAMPLES as f32;
        *power = squares.reduce_sum() / HOP_SAMPLES as f32 - mean * mean;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_match_the_plain_variance() {
        let samples: Vec<f32> = crate::testing::noise(1, 800, 0.1).iter().map(|sample| sample + 0.3).collect();
        let hops = samples.as_chunks().0;
        for (hop, power) in hops.iter().zip(powers(hops)) {
            let variance = ndarray::aview1(hop).var(0.0);
            assert!((power / variance - 1.0).abs() < 1e-4, "{power} against {variance}");
        }
    }
}
