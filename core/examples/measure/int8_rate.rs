//! The 8-bit kernel on the encoders' layers, beside the rate at which this core can multiply at all.

use std::time::Instant;

use dialtongue_core::measure::int8_operations;

/// 3 s of speech and the silence after it.
const ROWS: usize = 174;

fn main() {
    let peak = (0..20).map(|_| peak_operations()).fold(0.0, f64::max);
    println!("peak, from registers: {:.0} GOP/s", peak / 1e9);
    for (name, width) in [("whisper-base", 512), ("whisper-small", 768)] {
        let shapes = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)];
        let size = |&(inputs, outputs): &(usize, usize)| (inputs * outputs) as f64;
        let time: f64 = shapes.iter().map(|shape| size(shape) / int8_operations(ROWS, shape.0, shape.1)).sum();
        let rate = shapes.iter().map(size).sum::<f64>() / time;
        println!("{name}'s layer, rounding included: {:.0} GOP/s, {:.0}% of peak", rate / 1e9, 100.0 * rate / peak);
    }
}

/// Twelve independent dot products a round, with no loads. NaN where that is not written.
fn peak_operations() -> f64 {
    const ROUNDS: u64 = 2_000_000;
    let started = Instant::now();
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! repeat {
            ($products:literal, $($step:literal),+) => {{
                // SAFETY: the instructions' features are detected, and every register that they write is declared.
                unsafe {
                    std::arch::asm!(
                        "2:", ".irp n,0,1,2,3,4,5,6,7,8,9,10,11", $($step,)+ ".endr", "dec rcx", "jnz 2b", "vzeroupper",
                        inout("rcx") ROUNDS => _, clobber_abi("sysv64"),
                    );
                }
                return (ROUNDS * 12 * $products * 2) as f64 / started.elapsed().as_secs_f64();
            }};
        }
        if is_x86_feature_detected!("avx512vnni") {
            repeat!(64, "vpdpbusd zmm\\n, zmm14, zmm15");
        } else if is_x86_feature_detected!("avx2") {
            repeat!(32, "vpmaddubsw ymm12, ymm14, ymm15", "vpaddw ymm\\n, ymm\\n, ymm12");
        }
    }
    let _ = (ROUNDS, started);
    f64::NAN
}
