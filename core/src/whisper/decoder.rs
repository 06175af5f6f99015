//! One step of the decoder, on the start token.
//!
//! With a single query, cross-attention needs no keys or values for the encoder's rows: each head's
//! query is carried back through the key projection, and the value projection is applied after the
//! weighted sum.

use ndarray::{Array1, Array2, ArrayView2};

use super::encoder::Memory;
use super::layout::{HEAD_WIDTH, Weights};

pub fn step(weights: &Weights, encoded: ArrayView2<f32>) -> Array1<f32> {
    let (memory, width) = (Memory::new(encoded, encoded), encoded.ncols());
    let mut state = weights.start.to_owned();
    for layer in &weights.decoder {
        state += &layer.self_attention.apply(layer.self_norm.apply(state.view()).view());

        let query = layer.query.apply(layer.cross_norm.apply(state.view()).view());
        let mut by_head = Array2::zeros((width / HEAD_WIDTH, width));
        (0..width).for_each(|column| by_head[(column / HEAD_WIDTH, column)] = query[(0, column)]);
        let values = layer.value.apply(memory.attend(layer.unkey.apply(by_head.view()).view()).view());
        let attended = Array2::from_shape_fn((1, width), |(_, column)| values[(column / HEAD_WIDTH, column)]);
        state += &layer.output.apply(attended.view());

        layer.feed_forward.add_to(&mut state);
    }
    weights.decoder_norm.apply(state.view()).into_flat()
}
