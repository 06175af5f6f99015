//! Times the kernels for the benchmarks, on this thread. Not part of the crate's interface.

use std::hint::black_box;
use std::time::Instant;

use ndarray::{Array1, Array2};

use crate::Model;
use crate::kernel::int8::Linear;
use crate::mixtures::Mixtures;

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
