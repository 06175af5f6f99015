//! The product on AVX-512 VNNI and on AVX2.

use std::arch::x86_64::*;

use super::product::{Lanes, Operands, multiply, multiply_in_tiles};
use super::runs::Runs;

#[target_feature(enable = "avx512f,avx512vnni")]
pub fn with_vnni(operands: &Operands, output: &mut [f32]) {
    // SAFETY: this function has the features.
    unsafe { multiply::<__m512i, 8, 2>(operands, output) }
}

#[target_feature(enable = "avx2")]
pub fn with_avx2(operands: &Operands, output: &mut [f32]) {
    // SAFETY: this function has the feature.
    unsafe {
        // With few rows, preparing a strip costs more than it saves.
        match operands.row_scales.len() {
            ..8 => multiply::<__m256i, 4, 2>(operands, output),
            _ => multiply_in_tiles(Runs::new(operands), operands, output),
        }
    }
}

// SAFETY: it needs AVX-512F and VNNI, and only `with_vnni` uses it.
unsafe impl Lanes for __m512i {
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn broadcast(activations: [u8; 4]) -> Self {
        _mm512_set1_epi32(i32::from_le_bytes(activations))
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512vnni")]
    unsafe fn add_dots(self, activations: Self, weights: Self) -> Self {
        _mm512_dpbusd_epi32(self, activations, weights)
    }
}

// SAFETY: it needs AVX2, and only `with_avx2` uses it.
unsafe impl Lanes for __m256i {
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn broadcast(activations: [u8; 4]) -> Self {
        _mm256_set1_epi32(i32::from_le_bytes(activations))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn add_dots(self, activations: Self, weights: Self) -> Self {
        _mm256_add_epi32(self, _mm256_madd_epi16(_mm256_maddubs_epi16(activations, weights), _mm256_set1_epi16(1)))
    }
}
