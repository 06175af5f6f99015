//! The encoder, on the speech and a little silence where Whisper was trained on 30 s.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::Threads;
use super::layout::{EncoderLayer, HEAD_WIDTH, Weights};
use crate::HOP_SAMPLES;
use crate::features::log_mel;
use crate::kernel::int8::INPUT_BLOCK;
use crate::kernel::{Dense, gelu, softmax};

const FRAMES_PER_POSITION: usize = 2;

pub const fn positions_for(samples: usize, silent_positions: usize) -> usize {
    samples.div_ceil(FRAMES_PER_POSITION * HOP_SAMPLES) + silent_positions
}

/// A row for every 20 ms, of the speech and then of the silence: the first layer's input.
pub fn embed(weights: &Weights, speech: &[f32], silent_positions: usize, threads: Threads) -> Array2<f32> {
    let positions = positions_for(speech.len(), silent_positions);
    let mut rows = log_mel(speech, positions * FRAMES_PER_POSITION);
    for (convolution, stride) in weights.convolutions.iter().zip([1, FRAMES_PER_POSITION]) {
        rows = threads.by_rows(with_neighbours(rows.view(), stride).view(), |_, part| gelu(convolution.apply(part)));
    }
    rows + weights.positions.slice(s![..positions, ..])
}

/// The last layer's output, and what its attention gathered.
pub fn apply(layers: &[EncoderLayer], mut rows: Array2<f32>, threads: Threads) -> (Array2<f32>, Array2<f32>) {
    let (mut attended, width) = (Array2::zeros(rows.dim()), rows.ncols());
    for layer in layers {
        let projected =
            threads.by_rows(rows.view(), |_, part| layer.queries_keys_values.apply(layer.norm.apply(part).view()));
        let heads = threads.each(width / HEAD_WIDTH, |head| {
            let part = |which: usize| projected.slice(s![.., which * width + head * HEAD_WIDTH..]);
            let [queries, keys, values] = [0, 1, 2].map(|which| part(which).slice_move(s![.., ..HEAD_WIDTH]));
            Memory::new(keys, values).attend(queries)
        });
        attended.axis_chunks_iter_mut(Axis(1), HEAD_WIDTH).zip(heads).for_each(|(mut part, head)| part.assign(&head));
        rows = threads.by_rows(attended.view(), |first, part| {
            let mut sums = layer.output.apply(part) + rows.slice(s![first..first + part.nrows(), ..]);
            layer.feed_forward.add_to(&mut sums);
            sums
        });
    }
    (rows, attended)
}

/// Each `stride`th row between its two neighbours, so that a convolution is a linear layer.
fn with_neighbours(rows: ArrayView2<f32>, stride: usize) -> Array2<f32> {
    let (count, width) = rows.dim();
    let values = rows.to_slice().expect("rows are contiguous");
    let mut patches = Array2::zeros((count / stride, (3 * width).next_multiple_of(INPUT_BLOCK)));
    for (centre, patch) in (0..count).step_by(stride).zip(patches.rows_mut()) {
        let source = &values[centre.saturating_sub(1) * width..count.min(centre + 2) * width];
        let patch = patch.into_slice().expect("rows are contiguous");
        patch[if centre == 0 { width } else { 0 }..][..source.len()].copy_from_slice(source);
    }
    patches
}

/// Keys and values, packed to be attended to.
pub struct Memory {
    keys: Dense,
    values: Dense,
}

impl Memory {
    pub fn new(keys: ArrayView2<f32>, values: ArrayView2<f32>) -> Self {
        let hide_padding = |position| if position < keys.nrows() { 0.0 } else { -1e30 };
        Self { keys: Dense::new(keys.t(), hide_padding), values: Dense::new(values, |_| 0.0) }
    }

    pub fn attend(&self, queries: ArrayView2<f32>) -> Array2<f32> {
        self.values.apply(softmax(self.keys.apply(queries)).view())
    }
}
