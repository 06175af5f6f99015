//! What the gate's network sees of each 20 ms: the spectrum against the recent peak, how fast it
//! changes, and how sharply it ripples. Music holds its pitches, noise has none, and speech glides.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use ndarray::{Array2, Axis, s};

use super::STEP_SAMPLES;
use crate::SAMPLE_RATE_HZ;
use crate::features::{FRAME_SAMPLES, Spectrum, hamming};
use crate::kernel::{Dense, ln_in_place};

const HOP_SAMPLES: usize = 160;
pub const OVERLAP_SAMPLES: usize = FRAME_SAMPLES - HOP_SAMPLES;
const POINTS: usize = 256;
/// 280 to 3400 Hz, which every line carries.
const FIRST_BIN: usize = 9;
const BINS: usize = 100;
/// A bin's ripple is its contrast with the one this far above.
const RIPPLE_BINS: usize = 2;
const FINE_BANDS: usize = 32;
const COARSE_BANDS: usize = 16;
const FRAME_WIDTH: usize = FINE_BANDS + 2 * COARSE_BANDS;
pub const STEP_WIDTH: usize = FRAME_WIDTH * STEP_SAMPLES / HOP_SAMPLES;

/// About -50 dBFS. Below this, audio is not brought up to the usual level.
const QUIETEST_PEAK: f32 = 0.1;
/// 13 dB a second.
const PEAK_KEPT: f32 = 0.941_764_5;
/// 70 dB below the peak.
const FLOOR: f32 = 1e-7;

struct Tables {
    spectrum: Spectrum<POINTS, FIRST_BIN, { BINS + RIPPLE_BINS }>,
    fine: Dense,
    coarse: Dense,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| Tables {
    spectrum: Spectrum::new(hamming, HOP_SAMPLES),
    fine: Dense::new(filter_bank(FINE_BANDS).view(), |_| 0.0),
    coarse: Dense::new((4.0 * filter_bank(COARSE_BANDS)).view(), |_| -2.0),
});

/// Mel triangles that each take a mean.
fn filter_bank(bands: usize) -> Array2<f32> {
    let mel = |bin: usize| (((FIRST_BIN + bin) * SAMPLE_RATE_HZ as usize) as f32 / POINTS as f32 / 700.0).ln_1p();
    let position = |bin| (mel(bin) - mel(0)) / (mel(BINS - 1) - mel(0)) * (bands - 1) as f32;
    let triangles =
        Array2::from_shape_fn((BINS, bands), |(bin, band)| (1.0 - (position(bin) - band as f32).abs()).max(0.0));
    &triangles / triangles.sum_axis(Axis(0))
}

pub struct Features {
    peak: f32,
    previous: [f32; BINS],
}

impl Default for Features {
    fn default() -> Self {
        Self { peak: 0.0, previous: [FLOOR; BINS] }
    }
}

impl Features {
    /// A row for each step. `samples` are whole steps, after the end of the one before.
    pub fn of(&mut self, samples: &[f32]) -> Array2<f32> {
        let mut powers = TABLES.spectrum.powers(samples);
        let frames = powers.nrows();
        let mut contrasts = vec![[0.0; BINS]; 2 * frames];
        let rows = powers.as_slice_mut().expect("rows are contiguous").as_chunks_mut().0;
        dispatch!(Level::new(), simd => compare(simd, self, rows, contrasts.as_chunks_mut().0));

        let mut levels = TABLES.fine.apply(powers.slice(s![.., ..BINS])).into_raw_vec_and_offset().0;
        ln_in_place(&mut levels);
        let contrasts = TABLES.coarse.apply(Array2::from(contrasts).view()).into_raw_vec_and_offset().0;
        let mut values = Vec::with_capacity(frames * FRAME_WIDTH);
        for (levels, contrasts) in levels.chunks(FINE_BANDS).zip(contrasts.chunks(2 * COARSE_BANDS)) {
            values.extend(levels.iter().map(|level| level / 4.0 + 2.5));
            values.extend_from_slice(contrasts);
        }
        Array2::from_shape_vec((values.len() / STEP_WIDTH, STEP_WIDTH), values).expect("whole steps")
    }
}

/// Scales each frame by the peak, and contrasts each bin with its past and with its neighbour.
#[simd]
fn compare<S: Simd>(
    _: S,
    state: &mut Features,
    frames: &mut [[f32; BINS + RIPPLE_BINS]],
    contrasts: &mut [[[f32; BINS]; 2]],
) {
    let contrast = |a: f32, b: f32| (a - b).abs() / (a + b);
    for (powers, [changes, ripples]) in frames.iter_mut().zip(contrasts) {
        let mut sums = [0.0; 4];
        for part in powers[..BINS].as_chunks::<4>().0 {
            sums = std::array::from_fn(|lane| sums[lane] + part[lane]);
        }
        state.peak = (state.peak * PEAK_KEPT).max(sums.iter().sum()).max(QUIETEST_PEAK);
        let gain = 1.0 / state.peak;
        powers.iter_mut().for_each(|power| *power = *power * gain + FLOOR);
        for bin in 0..BINS {
            changes[bin] = contrast(powers[bin], state.previous[bin]);
            ripples[bin] = contrast(powers[bin], powers[bin + RIPPLE_BINS]);
        }
        state.previous.copy_from_slice(&powers[..BINS]);
    }
}
