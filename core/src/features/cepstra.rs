//! Mel-frequency cepstral coefficients (Davis and Mermelstein): 25 ms every 10 ms.

use std::f32::consts::PI;
use std::ops::Range;
use std::sync::LazyLock;

use ndarray::Array2;

use super::spectrum::{Spectrum, hamming};
use crate::kernel::{Dense, ln_in_place};
use crate::{HOP_SAMPLES, SAMPLE_RATE_HZ};

pub const CEPSTRA: usize = 13;
const FFT_SAMPLES: usize = 256;
pub const PRE_EMPHASIS: f32 = 0.97;
const BANDS: usize = 24;
/// The telephone band: anything outside it would tell recordings apart, not languages.
const BAND_HZ: Range<f32> = 200.0..3600.0;
/// The FFT bins that cover that band.
const BINS: Range<usize> = 6..118;
/// About the noise of 16-bit samples, so that digital silence is no outlier.
const POWER_FLOOR: f32 = 1e-7;

struct Tables {
    spectrum: Spectrum<FFT_SAMPLES, { BINS.start }, { BINS.end - BINS.start }>,
    filter_bank: Dense,
    cosine_transform: Dense,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let filter_bank = Array2::from_shape_fn((BINS.len(), BANDS), |(bin, band)| band_weight(BINS.start + bin, band));
    let cosines = Array2::from_shape_fn((BANDS, CEPSTRA), |(band, order)| cosine(band, order));
    Tables {
        spectrum: Spectrum::new(hamming, HOP_SAMPLES),
        filter_bank: Dense::new(filter_bank.view(), |_| POWER_FLOOR),
        cosine_transform: Dense::new(cosines.view(), |_| 0.0),
    }
});

/// Triangles, evenly spaced on the mel scale.
fn band_weight(bin: usize, band: usize) -> f32 {
    let mel = |hz: f32| (hz / 700.0).ln_1p();
    let spacing = (mel(BAND_HZ.end) - mel(BAND_HZ.start)) / (BANDS + 1) as f32;
    let position = (mel(bin as f32 * SAMPLE_RATE_HZ as f32 / FFT_SAMPLES as f32) - mel(BAND_HZ.start)) / spacing;
    (1.0 - (position - (band + 1) as f32).abs()).max(0.0)
}

fn cosine(band: usize, order: usize) -> f32 {
    (2.0 / BANDS as f32).sqrt() * (PI * order as f32 * (band as f32 + 0.5) / BANDS as f32).cos()
}

#[derive(Default)]
pub struct Cepstra {
    previous_sample: f32,
    /// Pre-emphasised samples that later frames overlap.
    tail: Vec<f32>,
}

impl Cepstra {
    /// A row for each frame that `speech` completes, padded with zeros to a whole vector.
    pub fn push(&mut self, speech: &[f32]) -> Array2<f32> {
        let mut samples = Vec::with_capacity(self.tail.len() + speech.len());
        samples.extend_from_slice(&self.tail);
        if let [first, ..] = speech {
            samples.push(first - PRE_EMPHASIS * std::mem::replace(&mut self.previous_sample, speech[speech.len() - 1]));
            samples.extend(speech[1..].iter().zip(speech).map(|(sample, previous)| sample - PRE_EMPHASIS * previous));
        }
        let mut bands = TABLES.filter_bank.apply(TABLES.spectrum.powers(&samples).view());
        samples[bands.nrows() * HOP_SAMPLES..].clone_into(&mut self.tail);
        ln_in_place(bands.as_slice_mut().expect("rows are contiguous"));
        TABLES.cosine_transform.apply(bands.view())
    }
}

#[cfg(test)]
mod tests {
    use rustfft::num_complex::Complex32;

    use super::*;
    use crate::features::FRAME_SAMPLES;
    use std::f32::consts::TAU;

    fn plain_cepstra(speech: &[f32], frame: usize) -> Vec<f32> {
        let emphasised = |at: usize| speech[at] - at.checked_sub(1).map_or(0.0, |before| PRE_EMPHASIS * speech[before]);
        let power = |bin: usize| {
            let term = |n: usize| {
                let angle = TAU * (bin * n % FFT_SAMPLES) as f32 / FFT_SAMPLES as f32;
                Complex32::cis(-angle) * emphasised(frame * HOP_SAMPLES + n) * hamming(n)
            };
            (0..FRAME_SAMPLES).map(term).sum::<Complex32>().norm_sqr()
        };
        let powers: Vec<f32> = (0..=FFT_SAMPLES / 2).map(power).collect();
        let log_band = |band| {
            (powers.iter().enumerate().map(|(bin, power)| power * band_weight(bin, band)).sum::<f32>() + POWER_FLOOR)
                .ln()
        };
        (0..CEPSTRA).map(|order| (0..BANDS).map(|band| log_band(band) * cosine(band, order)).sum()).collect()
    }

    #[test]
    fn streamed_cepstra_match_a_plain_transform() {
        let speech = crate::testing::babble(1, 1_000);
        let mut cepstra = Cepstra::default();
        let blocks: Vec<_> = speech.chunks(170).map(|chunk| cepstra.push(chunk)).collect();
        let rows: Vec<_> = blocks.iter().flat_map(|block| block.rows()).collect();
        assert_eq!(rows.len(), 11);
        for (frame, row) in rows.iter().enumerate() {
            for (fast, plain) in row.iter().zip(plain_cepstra(&speech, frame)) {
                assert!((fast - plain).abs() < 5e-3, "frame {frame}: {fast} against {plain}");
            }
        }
    }
}
