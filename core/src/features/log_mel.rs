//! Whisper's log-mel spectrogram, straight from 8 kHz audio.
//!
//! Its 400-point frames at 16 kHz have the bins of 200-point frames at 8 kHz, so nothing is
//! upsampled: the bands above 4 kHz are simply empty.

use std::f32::consts::{LN_10, TAU};
use std::sync::LazyLock;

use ndarray::Array2;

use super::spectrum::{FRAME_SAMPLES, Spectrum};
use crate::HOP_SAMPLES;
use crate::kernel::{Dense, ln_in_place};

const BANDS: usize = 80;
const BINS: usize = 100;
const BIN_HZ: f32 = 40.0;
/// Frames of half as many samples have a quarter of the power.
const POWER_GAIN: f32 = 4.0;
const POWER_FLOOR: f32 = 1e-10;
const RANGE_DECADES: f32 = 8.0;

static TABLES: LazyLock<(Spectrum<FRAME_SAMPLES, 1, BINS>, Dense)> = LazyLock::new(|| {
    let hann = |sample| 0.5 - 0.5 * (TAU * sample as f32 / FRAME_SAMPLES as f32).cos();
    let bank =
        Array2::from_shape_fn((BINS, BANDS), |(bin, band)| POWER_GAIN * band_weight((bin + 1) as f32 * BIN_HZ, band));
    (Spectrum::new(hann, HOP_SAMPLES), Dense::new(bank.view(), |_| POWER_FLOOR))
});

/// Slaney's triangles of equal area, from 0 to 8 kHz: linear below 1 kHz and logarithmic above.
fn band_weight(hz: f32, band: usize) -> f32 {
    let step = 6.4f32.ln() / 27.0;
    let edge = |index: usize| match (15.0 + 8f32.ln() / step) * index as f32 / (BANDS + 1) as f32 {
        mel if mel < 15.0 => mel * 200.0 / 3.0,
        mel => 1000.0 * ((mel - 15.0) * step).exp(),
    };
    let [low, peak, high] = [band, band + 1, band + 2].map(edge);
    ((hz - low) / (peak - low)).min((high - hz) / (high - peak)).max(0.0) * 2.0 / (high - low)
}

/// `frames` rows, centred 10 ms apart, of `speech` followed by silence.
pub fn log_mel(speech: &[f32], frames: usize) -> Array2<f32> {
    let reflected = (1..=FRAME_SAMPLES / 2).rev().map(|at| speech.get(at).copied().unwrap_or(0.0));
    let mut samples: Vec<f32> = reflected.chain(speech.iter().copied()).collect();
    samples.resize((frames - 1) * HOP_SAMPLES + FRAME_SAMPLES, 0.0);

    let (spectrum, bank) = &*TABLES;
    let mut bands = bank.apply(spectrum.powers(&samples).view());
    ln_in_place(bands.as_slice_mut().expect("rows are contiguous"));
    let floor = bands.fold(f32::MIN, |peak, &value| peak.max(value)) - RANGE_DECADES * LN_10;
    bands.mapv_into(|value| value.max(floor) * (0.25 / LN_10) + 1.0)
}
