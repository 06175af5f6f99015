//! Seeded inputs for unit tests.

use ndarray::Array2;
use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Uniform between `-amplitude` and `amplitude`.
pub fn noise(seed: u64, count: usize, amplitude: f32) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| random.random_range(-amplitude..amplitude)).collect()
}

pub fn matrix(seed: u64, rows: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_vec((rows, columns), noise(seed, rows * columns, 1.0)).unwrap()
}

/// Noise that swells four times a second, as syllables do.
pub fn babble(seed: u64, count: usize) -> Vec<f32> {
    let swell = |at: usize| 0.02 + (std::f32::consts::PI * at as f32 / 2_000.0).sin().powi(2);
    noise(seed, count, 0.3).iter().enumerate().map(|(at, sample)| sample * swell(at)).collect()
}
