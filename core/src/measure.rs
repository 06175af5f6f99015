//! Times the kernels for the benchmarks, on this thread. Not part of the crate's interface.

use std::hint::black_box;
use std::time::Instant;

use ndarray::{Array1, Array2};

use crate::kernel::int8::Linear;
use crate::mixtures::Mixtures;
use crate::speaker::dtw::{Wanted, plain_distance};
use crate::speaker::voice::Token;
use crate::speaker::{Dictionary, Profile, Verdict, Verifier};
use crate::{Decoder, Model, Result};

/// The slicer's FLOP/s on one window. It counts only the multiply-adds, but times the search too.
pub fn slicer_flops(model: &Model) -> Option<f64> {
    let slicer = &model.engine_as::<Mixtures>()?.scorers.slicer;
    let frames = varied(50, slicer.dimensions());
    Some(rate(4 * frames.len() * slicer.size(), || slicer.best_two(frames.view())))
}

/// Operations a second of an 8-bit layer, from `f32` rows to `f32` rows.
pub fn int8_operations(rows: usize, inputs: usize, outputs: usize) -> f64 {
    let packed = Linear::pack(varied(outputs, inputs).view(), Array1::zeros(outputs).view());
    let mut room = vec![0; packed.len() + 64];
    let start = room.as_ptr().align_offset(64);
    let aligned = &mut room[start..][..packed.len()];
    aligned.copy_from_slice(&packed);
    let (layer, values) = (Linear::new(aligned, inputs, outputs), varied(rows, inputs));
    rate(2 * rows * inputs * outputs, || layer.apply(values.view()))
}

/// The seconds that a verdict takes, and the verdict: by the real search, by plain DTW on every
/// segment of the same unit, and by plain DTW on every segment.
pub fn speaker_searches(verifier: &Verifier, profile: &Profile, recording: Decoder) -> Result<[(f64, Verdict); 3]> {
    type Search<'a> = &'a dyn Fn(&Dictionary, &Token, Wanted) -> f32;
    let plain = |dictionary: &Dictionary, token: &Token, is_any_unit: bool| {
        let others = dictionary.entries.iter().filter(|(other, _)| is_any_unit || other.unit == token.unit);
        others.map(|(other, _)| plain_distance(&token.frames, &other.frames)).fold(f32::MAX, f32::min)
    };
    let searches: [Search; 3] =
        [&Dictionary::nearest, &|all, one, _| plain(all, one, false), &|all, one, _| plain(all, one, true)];
    let voice = verifier.hear(recording)?;
    // The first search packs the segments, which a server does once.
    verifier.judge(profile, &voice, Dictionary::nearest);
    Ok(searches.map(|search| {
        let started = Instant::now();
        let verdict = verifier.judge(profile, &voice, search);
        (started.elapsed().as_secs_f64(), verdict)
    }))
}

fn varied(rows: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, columns), |(row, column)| ((row * columns + column) as f32).sin())
}

/// The best of many short runs.
fn rate<T>(operations: usize, work: impl Fn() -> T) -> f64 {
    let rounds = 1 + 1_000_000_000 / operations;
    let run = |_| {
        let started = Instant::now();
        (0..rounds).for_each(|_| drop(black_box(work())));
        (rounds * operations) as f64 / started.elapsed().as_secs_f64()
    };
    (0..30).map(run).fold(0.0, f64::max)
}
