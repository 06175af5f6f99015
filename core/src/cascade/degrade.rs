//! Another speaker on a bad line, made from clean speech, so that heads and calibration have met both.

use ndarray::Array1;
use oxideav_gsm::{DecoderState, EncoderState, FRAME_SAMPLES};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::SAMPLE_RATE_HZ;
use crate::decode::Resampler;

const SPEEDS_PERCENT: [u32; 4] = [90, 95, 105, 110];

/// At another speed, and then with GSM coding, lost packets or noise.
pub fn degraded(speech: &[f32], seed: u64) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let speed = SPEEDS_PERCENT.choose(&mut random).expect("there are speeds");
    let (mut resampler, mut samples) = (Resampler::new(SAMPLE_RATE_HZ * speed / 100, SAMPLE_RATE_HZ), Vec::new());
    resampler.push(speech, &mut samples);
    resampler.finish(&mut samples);

    let rms = (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32).sqrt();
    let frames = samples.as_chunks_mut::<FRAME_SAMPLES>().0;
    match random.random_range(0..5) {
        0 | 1 => {
            let (mut encoder, mut decoder) = (EncoderState::new(), DecoderState::new());
            for frame in frames {
                let coded = encoder.encode_frame(&frame.map(|sample| (sample * 32_768.0) as i16));
                *frame = decoder.decode_frame(&coded).map(|sample| f32::from(sample) / 32_768.0);
            }
        }
        2 => frames.iter_mut().filter(|_| random.random_bool(0.07)).for_each(|frame| frame.fill(0.0)),
        _ => {
            // Uniform noise of this peak is 6 to 20 dB below the speech.
            let peak = 3f32.sqrt() * rms * 10f32.powf(random.random_range(-1.0..-0.3));
            samples.iter_mut().for_each(|sample| *sample += peak * random.random_range(-1.0..1.0));
        }
    }
    samples
}

/// `length` samples from anywhere in `speech`, through a microphone with its own tilt and resonance,
/// in a room with one echo.
pub fn coloured(speech: &[f32], length: usize, seed: u64) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let speech = &speech[random.random_range(0..=speech.len() - length)..][..length];
    let (tilt, echo, delay) =
        (random.random_range(-0.6..0.8), random.random_range(0.0..0.4), random.random_range(20..400));
    let (radius, angle): (f32, f32) = (random.random_range(0.0..0.7), random.random_range(0.3..2.6));
    let before = |at: usize, by: usize| at.checked_sub(by).map_or(0.0, |at| speech[at]);
    let mut last = [0.0; 2];
    let filter = |at: usize| {
        let heard = speech[at] - tilt * before(at, 1) + echo * before(at, delay);
        last = [heard + 2.0 * radius * angle.cos() * last[0] - radius * radius * last[1], last[0]];
        last[0]
    };
    let filtered = Array1::from_iter((0..length).map(filter));
    let gain = (ndarray::aview1(speech).pow2().sum() / filtered.pow2().sum().max(1e-12)).sqrt();
    (filtered * gain).to_vec()
}
