//! Vector kernels. Each is written once, and compiled for AVX-512, AVX2, SSE and NEON; the
//! processor's best is chosen at run time.
//!
//! A row's result never depends on the rows that it is batched with. That is what makes a stream's
//! result independent of how it is cut, and training independent of the thread count.

mod activations;
mod best_two;
mod dense;
pub mod int8;
mod logarithm;

pub use self::activations::{gelu, layer_norm, softmax};
pub use self::best_two::{BestTwo, MOST_OUTPUTS};
pub use self::dense::Dense;
pub use self::logarithm::ln_in_place;

/// The `f32`s in the widest vector, and in a cache line.
pub const LANES: usize = 16;

/// Every instruction set that this processor can run, so that tests cover them all.
#[cfg(test)]
pub fn levels() -> Vec<fearless_simd::Level> {
    use fearless_simd::Level;
    let mut levels = vec![Level::new(), Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(Level::new().as_avx2().map(Level::Avx2));
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}
