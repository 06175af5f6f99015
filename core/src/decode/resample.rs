//! Band-limited resampling of a stream, with the filter's delay taken out.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};

/// Filter blocks of 20 ms are flat to 3.6 kHz at 8 kHz, and small enough to keep one per call.
const BLOCKS_PER_SECOND: usize = 50;

/// Gives the same output however its input is cut.
pub struct Resampler(Option<Box<Converter>>);

struct Converter {
    filter: Fft<f32>,
    pending: Vec<f32>,
    delay_left: usize,
}

impl Resampler {
    pub fn new(from_hz: u32, to_hz: u32) -> Self {
        Self((from_hz != to_hz).then(|| {
            let (from_hz, to_hz) = (from_hz as usize, to_hz as usize);
            let block = from_hz / BLOCKS_PER_SECOND;
            let filter = Fft::new_custom(from_hz, to_hz, block, 1, 1, WindowFunction::Blackman, FixedSync::Both)
                .expect("rates are above zero");
            let pending = Vec::with_capacity(filter.input_frames_next());
            Box::new(Converter { delay_left: filter.output_delay(), filter, pending })
        }))
    }

    /// Appends to `output` all that `samples` complete.
    pub fn push(&mut self, mut samples: &[f32], output: &mut Vec<f32>) {
        let Some(converter) = &mut self.0 else { return output.extend_from_slice(samples) };
        let block = converter.filter.input_frames_next();
        while let Some((head, rest)) = samples.split_at_checked(block - converter.pending.len()) {
            converter.pending.extend_from_slice(head);
            converter.convert_block(output);
            samples = rest;
        }
        converter.pending.extend_from_slice(samples);
    }

    /// Appends what is still inside the filter.
    pub fn finish(&mut self, output: &mut Vec<f32>) {
        let Some(mut converter) = self.0.take() else { return };
        let filter = &converter.filter;
        let pending = (converter.pending.len() as f64 * filter.resample_ratio()).round() as usize;
        let end = output.len() + pending + filter.output_delay() - converter.delay_left;
        while output.len() < end {
            converter.pending.resize(converter.filter.input_frames_next(), 0.0);
            converter.convert_block(output);
        }
        output.truncate(end);
    }
}

impl Converter {
    fn convert_block(&mut self, output: &mut Vec<f32>) {
        let (start, count) = (output.len(), self.filter.output_frames_next());
        output.resize(start + count, 0.0);
        let from = InterleavedSlice::new(&self.pending, 1, self.pending.len()).expect("one channel");
        let mut to = InterleavedSlice::new_mut(&mut output[start..], 1, count).expect("one channel");
        self.filter.process_into_buffer(&from, &mut to, None).expect("both are one block long");
        self.pending.clear();
        let delayed = self.delay_left.min(count);
        output.drain(start..start + delayed);
        self.delay_left -= delayed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATES_HZ: [u32; 9] = [6_000, 11_025, 12_000, 16_000, 22_050, 32_000, 44_100, 48_000, 192_000];

    fn tone(hz: f64, rate_hz: u32) -> Vec<f32> {
        (0..rate_hz).map(|n| (std::f64::consts::TAU * hz * f64::from(n) / f64::from(rate_hz)).sin() as f32).collect()
    }

    fn to_8_khz(samples: &[f32], rate_hz: u32) -> Vec<f32> {
        let (mut resampler, mut output) = (Resampler::new(rate_hz, 8_000), Vec::new());
        samples.chunks(777).for_each(|chunk| resampler.push(chunk, &mut output));
        resampler.finish(&mut output);
        output
    }

    fn level_db(samples: &[f32]) -> f32 {
        10.0 * (samples[1000..7000].iter().map(|sample| sample * sample).sum::<f32>() / 3000.0).log10()
    }

    #[test]
    fn the_telephone_band_keeps_its_level_length_and_timing() {
        for rate_hz in RATES_HZ {
            let highest_hz = 0.44 * f64::from(rate_hz.min(8_000));
            assert!(level_db(&to_8_khz(&tone(highest_hz, rate_hz), rate_hz)).abs() < 0.1, "{rate_hz}");
            let output = to_8_khz(&tone(100.0, rate_hz), rate_hz);
            assert_eq!(output.len(), 8_000, "{rate_hz}");
            let error: Vec<f32> = output.iter().zip(tone(100.0, 8_000)).map(|(got, ideal)| got - ideal).collect();
            assert!(level_db(&error) < -22.0, "{rate_hz}: shifted by more than a sample");
        }
    }

    #[test]
    fn sound_above_4_khz_does_not_fold_back() {
        for rate_hz in RATES_HZ.into_iter().filter(|&rate_hz| rate_hz > 10_000) {
            assert!(level_db(&to_8_khz(&tone(4_300.0, rate_hz), rate_hz)) < -70.0, "{rate_hz}");
        }
    }
}
