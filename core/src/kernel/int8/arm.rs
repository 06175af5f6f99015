//! The product on NEON's dot products.

use std::arch::aarch64::*;

use super::product::{Lanes, Operands, multiply};

#[target_feature(enable = "neon,dotprod")]
pub fn with_dotprod(operands: &Operands, output: &mut [f32]) {
    // SAFETY: this function has the features.
    unsafe { multiply::<int32x4_t, 6, 4>(operands, output) }
}

// SAFETY: it needs the dot-product extension, and only `with_dotprod` uses it.
unsafe impl Lanes for int32x4_t {
    const IS_UNSIGNED: bool = false;

    #[inline]
    #[target_feature(enable = "neon")]
    unsafe fn broadcast(activations: [u8; 4]) -> Self {
        vreinterpretq_s32_u32(vdupq_n_u32(u32::from_le_bytes(activations) ^ 0x8080_8080))
    }

    #[inline]
    #[target_feature(enable = "neon,dotprod")]
    unsafe fn add_dots(mut self, activations: Self, weights: Self) -> Self {
        // SAFETY: it touches only these registers. The intrinsic for it is not yet stable.
        unsafe {
            std::arch::asm!(
                "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                inout(vreg) self,
                in(vreg) activations,
                in(vreg) weights,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        self
    }
}
