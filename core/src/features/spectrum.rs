//! Short-time power spectra.

use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use ndarray::Array2;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

/// 25 ms.
pub const FRAME_SAMPLES: usize = 200;

pub fn hamming(sample: usize) -> f32 {
    0.54 - 0.46 * (std::f32::consts::TAU * sample as f32 / (FRAME_SAMPLES - 1) as f32).cos()
}

/// Gives `BINS` bins, from `FIRST` (1 or more), of a transform of `POINTS` points.
pub struct Spectrum<const POINTS: usize, const FIRST: usize, const BINS: usize> {
    window: [f32; FRAME_SAMPLES],
    hop_samples: usize,
    fft: Arc<dyn Fft<f32>>,
}

impl<const POINTS: usize, const FIRST: usize, const BINS: usize> Spectrum<POINTS, FIRST, BINS> {
    pub fn new(window: fn(usize) -> f32, hop_samples: usize) -> Self {
        Self { window: std::array::from_fn(window), hop_samples, fft: FftPlanner::new().plan_fft_forward(POINTS) }
    }

    /// A row for each whole frame in `samples`.
    pub fn powers(&self, samples: &[f32]) -> Array2<f32> {
        let count = (samples.len() + self.hop_samples).saturating_sub(FRAME_SAMPLES) / self.hop_samples;
        let mut powers = vec![[0.0; BINS]; count.next_multiple_of(2)];
        dispatch!(Level::new(), simd => fill(simd, self, samples, count, &mut powers));
        powers.truncate(count);
        Array2::from(powers)
    }
}

/// Two real frames share one complex FFT, as its real and imaginary parts. An odd frame out is
/// paired with itself.
#[simd]
fn fill<S: Simd, const POINTS: usize, const FIRST: usize, const BINS: usize>(
    _: S,
    spectrum: &Spectrum<POINTS, FIRST, BINS>,
    samples: &[f32],
    count: usize,
    powers: &mut [[f32; BINS]],
) {
    let mut pair = [Complex32::ZERO; POINTS];
    let mut scratch = vec![Complex32::ZERO; spectrum.fft.get_inplace_scratch_len()];
    let frame = |index: usize| &samples[index.min(count - 1) * spectrum.hop_samples..][..FRAME_SAMPLES];
    for (index, [first_powers, second_powers]) in powers.as_chunks_mut().0.iter_mut().enumerate() {
        let (first, second) = (frame(2 * index), frame(2 * index + 1));
        for at in 0..FRAME_SAMPLES {
            pair[at] = Complex32::new(first[at], second[at]) * spectrum.window[at];
        }
        pair[FRAME_SAMPLES..].fill(Complex32::ZERO);
        spectrum.fft.process_with_scratch(&mut pair, &mut scratch);
        for at in 0..BINS {
            let (bin, mirror) = (pair[FIRST + at], pair[POINTS - FIRST - at].conj());
            first_powers[at] = 0.25 * (bin + mirror).norm_sqr();
            second_powers[at] = 0.25 * (bin - mirror).norm_sqr();
        }
    }
}
