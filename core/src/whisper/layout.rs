//! The prepared file: these arrays end to end, in the order of their fields, then a CRC-32.
//! Each is a whole number of cache lines, so all stay aligned.

use ndarray::{Array2, ArrayView2};

use super::{LANGUAGE_COUNT, LONGEST_SAMPLES, MOST_SILENT_POSITIONS, Network, encoder};
use crate::kernel::int8::{INPUT_BLOCK, Linear};
use crate::kernel::{gelu, layer_norm};

pub const HEAD_WIDTH: usize = 64;
pub const POSITIONS: usize = encoder::positions_for(LONGEST_SAMPLES, MOST_SILENT_POSITIONS);

pub struct Weights<'a> {
    pub convolutions: [Linear<'a>; 2],
    pub positions: ArrayView2<'a, f32>,
    pub encoder: Vec<EncoderLayer<'a>>,
    pub encoder_norm: Norm<'a>,
    /// The start token at position 0.
    pub start: ArrayView2<'a, f32>,
    pub decoder: Vec<DecoderLayer<'a>>,
    pub decoder_norm: Norm<'a>,
    pub language_tokens: ArrayView2<'a, f32>,
}

pub struct EncoderLayer<'a> {
    pub norm: Norm<'a>,
    /// The queries come already scaled.
    pub queries_keys_values: Linear<'a>,
    pub output: Linear<'a>,
    pub feed_forward: FeedForward<'a>,
}

pub struct DecoderLayer<'a> {
    pub self_norm: Norm<'a>,
    /// One token attends only to itself, so this is the value and output projections in one.
    pub self_attention: Linear<'a>,
    pub cross_norm: Norm<'a>,
    pub query: Linear<'a>,
    /// The key projection, transposed: it carries a query back to the encoder's space.
    pub unkey: Linear<'a>,
    pub value: Linear<'a>,
    pub output: Linear<'a>,
    pub feed_forward: FeedForward<'a>,
}

pub struct Norm<'a> {
    gain: &'a [f32],
    bias: &'a [f32],
}

impl Norm<'_> {
    pub fn apply(&self, rows: ArrayView2<f32>) -> Array2<f32> {
        layer_norm(rows.to_owned(), self.gain, self.bias)
    }
}

pub struct FeedForward<'a> {
    norm: Norm<'a>,
    widen: Linear<'a>,
    narrow: Linear<'a>,
}

impl FeedForward<'_> {
    pub fn add_to(&self, rows: &mut Array2<f32>) {
        *rows += &self.narrow.apply(gelu(self.widen.apply(self.norm.apply(rows.view()).view())).view());
    }
}

impl<'a> Weights<'a> {
    /// `None` if `bytes` is not exactly the network's size.
    pub fn new(network: Network, bytes: &'a [u8]) -> Option<Self> {
        let (width, layers) = (network.width(), 0..network.layers());
        let mut file = Reader { bytes, width };
        let weights = Self {
            convolutions: [file.linear(INPUT_BLOCK, width)?, file.linear(3 * width, width)?],
            positions: file.rows(POSITIONS)?,
            encoder: layers.clone().map(|_| file.encoder_layer()).collect::<Option<_>>()?,
            encoder_norm: file.norm()?,
            start: file.rows(1)?,
            decoder: layers.map(|_| file.decoder_layer()).collect::<Option<_>>()?,
            decoder_norm: file.norm()?,
            language_tokens: file.rows(LANGUAGE_COUNT)?,
        };
        file.bytes.is_empty().then_some(weights)
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl<'a> Reader<'a> {
    fn encoder_layer(&mut self) -> Option<EncoderLayer<'a>> {
        Some(EncoderLayer {
            norm: self.norm()?,
            queries_keys_values: self.linear(self.width, 3 * self.width)?,
            output: self.square()?,
            feed_forward: self.feed_forward()?,
        })
    }

    fn decoder_layer(&mut self) -> Option<DecoderLayer<'a>> {
        Some(DecoderLayer {
            self_norm: self.norm()?,
            self_attention: self.square()?,
            cross_norm: self.norm()?,
            query: self.square()?,
            unkey: self.square()?,
            value: self.square()?,
            output: self.square()?,
            feed_forward: self.feed_forward()?,
        })
    }

    fn feed_forward(&mut self) -> Option<FeedForward<'a>> {
        let width = self.width;
        Some(FeedForward {
            norm: self.norm()?,
            widen: self.linear(width, 4 * width)?,
            narrow: self.linear(4 * width, width)?,
        })
    }

    fn square(&mut self) -> Option<Linear<'a>> {
        self.linear(self.width, self.width)
    }

    fn linear(&mut self, inputs: usize, outputs: usize) -> Option<Linear<'a>> {
        Some(Linear::new(self.bytes.split_off(..Linear::packed_bytes(inputs, outputs))?, inputs, outputs))
    }

    fn norm(&mut self) -> Option<Norm<'a>> {
        Some(Norm { gain: self.rows(1)?.to_slice()?, bias: self.rows(1)?.to_slice()? })
    }

    fn rows(&mut self, count: usize) -> Option<ArrayView2<'a, f32>> {
        let values = bytemuck::cast_slice(self.bytes.split_off(..4 * count * self.width)?);
        ArrayView2::from_shape((count, self.width), values).ok()
    }
}
