//! AVX2 has no four-way dot product, and widening each pair to 32 bits takes a second multiply. So
//! runs of eight steps are summed in 16 bits, wherever Cauchy-Schwarz proves that they fit, which on
//! real activations is nearly everywhere. The sums are still exact.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::product::{Line, Operands, STRIP, Tiler, ZERO_POINT};

const RUN: usize = 8;
pub const ROWS: usize = 4;
const MOST_ENERGY_PRODUCT: u64 = (i16::MAX as u64).pow(2);

type Pair = [__m256i; 2];

/// A 16-bit lane sums the first two of each step's four products, or the last two. An energy is the
/// largest sum of squares that any lane meets in a run.
pub struct Runs {
    /// For each tile and run.
    activation_energies: Vec<u32>,
    /// For each run of the present strip: what cancels the zero point, and the weights' energy.
    strip: Vec<(Pair, u16)>,
}

impl Runs {
    #[target_feature(enable = "avx2")]
    pub fn new(operands: &Operands) -> Self {
        let rows = operands.row_scales.len();
        let runs = operands.activations.len() / rows / RUN;
        let mut activation_energies = vec![0; rows.div_ceil(ROWS) * runs];
        for (row, activations) in operands.activations.as_chunks::<RUN>().0.chunks(runs).enumerate() {
            for (energy, run) in activation_energies[row / ROWS * runs..].iter_mut().zip(activations) {
                let squares = cast::<_, [__m128i; 2]>(*run).map(|bytes| {
                    let centred = _mm256_sub_epi16(_mm256_cvtepu8_epi16(bytes), _mm256_set1_epi16(ZERO_POINT as i16));
                    _mm256_madd_epi16(centred, centred)
                });
                let [a, b, c, d, e, f, g, h]: [u32; 8] = cast(_mm256_add_epi32(squares[0], squares[1]));
                *energy = (a + c + e + g).max(b + d + f + h).max(*energy);
            }
        }
        Self { activation_energies, strip: Vec::with_capacity(runs) }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn zero_point_times(weights: __m256i) -> __m256i {
    _mm256_maddubs_epi16(_mm256_set1_epi8(ZERO_POINT as i8), weights)
}

#[inline]
#[target_feature(enable = "avx2")]
fn add_widened(sums: __m256i, narrow: __m256i) -> __m256i {
    _mm256_add_epi32(sums, _mm256_madd_epi16(narrow, _mm256_set1_epi16(1)))
}

/// Keeps the compiler from regrouping the additions, which would take more registers than there are.
#[inline]
#[target_feature(enable = "avx2")]
fn pinned(mut sum: __m256i) -> __m256i {
    // SAFETY: it is empty.
    unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags)) };
    sum
}

// SAFETY: it needs AVX2, and so does the only way to make one.
unsafe impl Tiler<__m256i, ROWS, 2> for Runs {
    const HAS_ZERO_POINT: bool = false;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn begin(&mut self, strips: &[&[Line]; 2]) {
        const { assert!(2 * size_of::<__m256i>() == 4 * STRIP) };
        self.strip.clear();
        for run in strips[0].as_chunks::<RUN>().0 {
            let [mut starts, mut energies] = [[_mm256_setzero_si256(); 2]; 2];
            for line in run {
                for (vector, weights) in cast::<_, Pair>(*line).into_iter().enumerate() {
                    let sizes = _mm256_abs_epi8(weights);
                    starts[vector] = _mm256_sub_epi16(starts[vector], zero_point_times(weights));
                    energies[vector] = _mm256_add_epi16(energies[vector], _mm256_maddubs_epi16(sizes, sizes));
                }
            }
            let energies: [u16; 16] = cast(_mm256_max_epu16(energies[0], energies[1]));
            self.strip.push((starts, energies.into_iter().fold(0, u16::max)));
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn sums(
        &self,
        tile: &[&[[u8; 4]]; ROWS],
        first_row: usize,
        strips: &[&[Line]; 2],
        _: usize,
    ) -> [Pair; ROWS] {
        let runs = self.strip.len();
        let (lines, energies) =
            (&strips[0].as_chunks::<RUN>().0[..runs], &self.activation_energies[first_row / ROWS * runs..][..runs]);
        let mut rows = [&[][..]; ROWS];
        for row in 0..ROWS {
            rows[row] = &tile[row].as_chunks::<RUN>().0[..runs];
        }
        let mut sums = [[_mm256_setzero_si256(); 2]; ROWS];
        for (run, &(starts, weight_energy)) in self.strip.iter().enumerate() {
            if u64::from(energies[run]) * u64::from(weight_energy) > MOST_ENERGY_PRODUCT {
                add_step_by_step(&mut sums, &rows, run, &lines[run]);
                continue;
            }
            // These wrap on the way, and come out right since the true totals fit.
            let mut narrow = [starts; ROWS];
            for (step, line) in lines[run].iter().enumerate() {
                let weights: Pair = cast(*line);
                for row in 0..ROWS {
                    let four = _mm256_set1_epi32(i32::from_le_bytes(rows[row][run][step]));
                    for vector in 0..2 {
                        let products = _mm256_maddubs_epi16(four, weights[vector]);
                        narrow[row][vector] = pinned(_mm256_add_epi16(narrow[row][vector], products));
                    }
                }
            }
            for row in 0..ROWS {
                for vector in 0..2 {
                    sums[row][vector] = add_widened(sums[row][vector], narrow[row][vector]);
                }
            }
        }
        sums
    }
}

#[cold]
#[inline(never)]
#[target_feature(enable = "avx2")]
fn add_step_by_step(sums: &mut [Pair; ROWS], rows: &[&[[[u8; 4]; RUN]]; ROWS], run: usize, lines: &[Line; RUN]) {
    for (sums, row) in sums.iter_mut().zip(rows) {
        for (four, line) in row[run].iter().zip(lines) {
            for (sum, weights) in sums.iter_mut().zip(cast::<_, Pair>(*line)) {
                let products = _mm256_maddubs_epi16(_mm256_set1_epi32(i32::from_le_bytes(*four)), weights);
                *sum = add_widened(*sum, _mm256_sub_epi16(products, zero_point_times(weights)));
            }
        }
    }
}
