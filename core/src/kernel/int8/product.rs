//! The 8-bit matrix product, written once over each instruction set's four-way dot product.
//!
//! Weights keep to 7 bits, so that AVX2's 16-bit intermediate cannot saturate. Every path then
//! gives exactly the same sums.

/// Outputs in a strip of weights.
pub const STRIP: usize = 16;
/// Activations are stored with this added, as x86 needs them unsigned.
pub const ZERO_POINT: i32 = 128;

/// For each output of a strip, its weights on four consecutive inputs.
pub type Line = [[i8; 4]; STRIP];

pub struct Operands<'a> {
    /// Row by row, four inputs at a time.
    pub activations: &'a [[u8; 4]],
    pub row_scales: &'a [f32],
    /// Strip by strip. The outputs are a multiple of four strips.
    pub lines: &'a [Line],
    /// For each output: what the zero point adds to its sum.
    pub zero_sums: &'a [i32],
    pub scales: &'a [f32],
    pub bias: &'a [f32],
}

pub type Product = fn(&Operands, &mut [f32]);

/// The products that this processor can run, fastest first.
pub fn available() -> Vec<(&'static str, Product)> {
    let mut found: Vec<(&str, Product)> = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        if is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512f") {
            // SAFETY: the features were detected just above.
            found.push(("AVX-512 VNNI", |operands, output| unsafe { super::x86::with_vnni(operands, output) }));
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the feature was detected just above.
            found.push(("AVX2", |operands, output| unsafe { super::x86::with_avx2(operands, output) }));
        }
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("dotprod") {
        // SAFETY: the feature was detected just above.
        found.push(("NEON", |operands, output| unsafe { super::arm::with_dotprod(operands, output) }));
    }
    // SAFETY: this one needs no features.
    found.push(("portable", |operands, output| unsafe { multiply::<[i32; 4], 4, 4>(operands, output) }));
    found
}

/// A vector of 32-bit lanes, each of which is a sum or four bytes. It is plain data.
///
/// # Safety
///
/// The methods may be called only where the type's instruction set is present.
pub(super) unsafe trait Lanes: Copy {
    const COUNT: usize = size_of::<Self>() / 4;
    /// Whether `broadcast` leaves the zero point in.
    const IS_UNSIGNED: bool = true;

    unsafe fn broadcast(activations: [u8; 4]) -> Self;

    unsafe fn add_dots(self, activations: Self, weights: Self) -> Self;
}

/// Makes the sums of a few rows with a few vectors of outputs.
///
/// # Safety
///
/// The methods may be called only where `L`'s instruction set is present.
pub(super) unsafe trait Tiler<L, const ROWS: usize, const VECTORS: usize> {
    /// Whether its sums still hold what the zero point adds.
    const HAS_ZERO_POINT: bool;

    /// The tiles that follow use these weights: for each vector, the strip that it lies in.
    unsafe fn begin(&mut self, _strips: &[&[Line]; VECTORS]) {}

    unsafe fn sums(
        &self,
        tile: &[&[[u8; 4]]; ROWS],
        first_row: usize,
        strips: &[&[Line]; VECTORS],
        column: usize,
    ) -> [[L; VECTORS]; ROWS];
}

/// One dot product after another.
struct Dots;

// SAFETY: it uses only `L`'s instructions.
unsafe impl<L: Lanes, const ROWS: usize, const VECTORS: usize> Tiler<L, ROWS, VECTORS> for Dots {
    const HAS_ZERO_POINT: bool = L::IS_UNSIGNED;

    #[inline(always)]
    unsafe fn sums(
        &self,
        tile: &[&[[u8; 4]]; ROWS],
        _: usize,
        strips: &[&[Line]; VECTORS],
        column: usize,
    ) -> [[L; VECTORS]; ROWS] {
        // SAFETY: `L` is plain data, each read is of a slice of its size, and the caller vouches
        // for the instruction set.
        unsafe {
            let mut sums = [[std::mem::zeroed::<L>(); VECTORS]; ROWS];
            for step in 0..tile[0].len() {
                let mut weights = [std::mem::zeroed::<L>(); VECTORS];
                for vector in 0..VECTORS {
                    let lane = (column / L::COUNT + vector) % (STRIP / L::COUNT) * L::COUNT;
                    weights[vector] = strips[vector][step][lane..][..L::COUNT].as_ptr().cast::<L>().read_unaligned();
                }
                for row in 0..ROWS {
                    let four = L::broadcast(tile[row][step]);
                    for vector in 0..VECTORS {
                        sums[row][vector] = sums[row][vector].add_dots(four, weights[vector]);
                    }
                }
            }
            sums
        }
    }
}

#[inline(always)]
pub(super) unsafe fn multiply<L: Lanes, const ROWS: usize, const VECTORS: usize>(
    operands: &Operands,
    output: &mut [f32],
) {
    // SAFETY: the caller vouches for the instruction set.
    unsafe {
        match operands.row_scales.len() {
            0 => {}
            1 => multiply_in_tiles::<L, _, 1, VECTORS>(Dots, operands, output),
            _ => multiply_in_tiles::<L, _, ROWS, VECTORS>(Dots, operands, output),
        }
    }
}

#[inline(always)]
pub(super) unsafe fn multiply_in_tiles<
    L: Lanes,
    T: Tiler<L, ROWS, VECTORS>,
    const ROWS: usize,
    const VECTORS: usize,
>(
    mut tiler: T,
    operands: &Operands,
    output: &mut [f32],
) {
    let Operands { activations, row_scales, lines, zero_sums, scales, bias } = *operands;
    let (rows, outputs, width) = (row_scales.len(), scales.len(), VECTORS * L::COUNT);
    let steps = activations.len() / rows;
    for column in (0..outputs).step_by(width) {
        let mut strips = [&lines[..steps]; VECTORS];
        for vector in 0..VECTORS {
            strips[vector] = &lines[(column + vector * L::COUNT) / STRIP * steps..][..steps];
        }
        // SAFETY: the caller vouches for the instruction set.
        unsafe { tiler.begin(&strips) };
        let (zero_sums, scales, bias) =
            (&zero_sums[column..][..width], &scales[column..][..width], &bias[column..][..width]);
        // The next columns' weights come from memory while these are worked on.
        let upcoming = lines.get((column + width) / STRIP * steps..).unwrap_or_default();
        let mut upcoming = upcoming[..upcoming.len().min(width / STRIP * steps)]
            .chunks((width / STRIP * steps).div_ceil(rows.div_ceil(ROWS)));
        for first_row in (0..rows).step_by(ROWS) {
            if ROWS > 1 {
                upcoming.next().unwrap_or_default().iter().for_each(prefetch);
            }
            let mut tile = [&activations[..steps]; ROWS];
            for row in 0..ROWS {
                // A short last tile repeats its last row.
                tile[row] = &activations[(first_row + row).min(rows - 1) * steps..][..steps];
            }
            // SAFETY: the caller vouches for the instruction set.
            let sums = unsafe { tiler.sums(&tile, first_row, &strips, column) };
            for row in 0..ROWS {
                if first_row + row < rows {
                    let row_sums = sums[row];
                    // SAFETY: the vectors are `width` 32-bit lanes, and outlive the slice.
                    let row_sums = unsafe { std::slice::from_raw_parts(row_sums.as_ptr().cast::<i32>(), width) };
                    let (target, row_scale) =
                        (&mut output[(first_row + row) * outputs + column..][..width], row_scales[first_row + row]);
                    for at in 0..width {
                        let sum = if T::HAS_ZERO_POINT { row_sums[at] - zero_sums[at] } else { row_sums[at] };
                        target[at] = sum as f32 * (row_scale * scales[at]) + bias[at];
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn prefetch(_line: &Line) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_line.as_ptr().cast());
    }
}

// SAFETY: it uses no special instructions.
unsafe impl Lanes for [i32; 4] {
    #[inline(always)]
    unsafe fn broadcast(activations: [u8; 4]) -> Self {
        activations.map(i32::from)
    }

    #[inline(always)]
    unsafe fn add_dots(self, activations: Self, weights: Self) -> Self {
        let weight = |lane: usize, byte: usize| weights[lane] << (24 - 8 * byte) >> 24;
        std::array::from_fn(|lane| (0..4).fold(self[lane], |sum, byte| sum + activations[byte] * weight(lane, byte)))
    }
}
