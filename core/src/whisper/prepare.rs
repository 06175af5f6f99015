//! Writes the file that `layout` reads, a layer at a time.

use std::io::{Read, Seek, Write};

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use super::Excerpt;
use super::layout::HEAD_WIDTH;
use crate::error::Result;
use crate::kernel::int8::{INPUT_BLOCK, Linear};

impl Excerpt {
    /// Turns the excerpt's bytes, which the caller has verified, into a prepared network.
    pub fn prepare(&self, bytes: impl Read + Seek, output: impl Write) -> Result<()> {
        let mut file = Preparer { excerpt: self, bytes, output, checksum: crc32fast::Hasher::new() };
        for name in ["encoder.conv1", "encoder.conv2"] {
            file.convolution(name)?;
        }
        file.copy("encoder.embed_positions.weight")?;
        for layer in 0..self.network.layers() {
            file.encoder_layer(&format!("encoder.layers.{layer}"))?;
        }
        file.norm("encoder.layer_norm")?;

        let tokens = file.tensor("decoder.embed_tokens.weight")?;
        let start = file.tensor("decoder.embed_positions.weight")? + tokens.row(0);
        file.write_floats(start.view())?;
        for layer in 0..self.network.layers() {
            file.decoder_layer(&format!("decoder.layers.{layer}"))?;
        }
        file.norm("decoder.layer_norm")?;
        file.write_floats(tokens.slice(s![1.., ..]))?;
        Ok(file.output.write_all(&file.checksum.finalize().to_le_bytes())?)
    }
}

/// A row of weights for each output, and the bias.
type Affine = (Array2<f32>, Array1<f32>);

struct Preparer<'a, R, W> {
    excerpt: &'a Excerpt,
    bytes: R,
    output: W,
    checksum: crc32fast::Hasher,
}

impl<R: Read + Seek, W: Write> Preparer<'_, R, W> {
    fn encoder_layer(&mut self, layer: &str) -> Result<()> {
        self.norm(&format!("{layer}.self_attn_layer_norm"))?;
        let queries = self.queries(&format!("{layer}.self_attn"))?;
        let keys = self.tensor(&format!("{layer}.self_attn.k_proj.weight"))?;
        let values = self.affine(&format!("{layer}.self_attn.v_proj"))?;
        let bias = concatenate![Axis(0), queries.1, Array1::zeros(keys.nrows()), values.1];
        self.pack((concatenate![Axis(0), queries.0, keys, values.0], bias))?;
        self.linear(&format!("{layer}.self_attn.out_proj"))?;
        self.feed_forward(layer)
    }

    fn decoder_layer(&mut self, layer: &str) -> Result<()> {
        self.norm(&format!("{layer}.self_attn_layer_norm"))?;
        let value = self.affine(&format!("{layer}.self_attn.v_proj"))?;
        let output = self.affine(&format!("{layer}.self_attn.out_proj"))?;
        self.pack((output.0.dot(&value.0), output.0.dot(&value.1) + output.1))?;

        self.norm(&format!("{layer}.encoder_attn_layer_norm"))?;
        let query = self.queries(&format!("{layer}.encoder_attn"))?;
        self.pack(query)?;
        let key = self.tensor(&format!("{layer}.encoder_attn.k_proj.weight"))?;
        self.pack((key.reversed_axes(), Array1::zeros(self.excerpt.network.width())))?;
        self.linear(&format!("{layer}.encoder_attn.v_proj"))?;
        self.linear(&format!("{layer}.encoder_attn.out_proj"))?;
        self.feed_forward(layer)
    }

    fn feed_forward(&mut self, layer: &str) -> Result<()> {
        self.norm(&format!("{layer}.final_layer_norm"))?;
        self.linear(&format!("{layer}.fc1"))?;
        self.linear(&format!("{layer}.fc2"))
    }

    /// The checkpoint has three taps for each channel; a patch has all the channels for each tap.
    fn convolution(&mut self, name: &str) -> Result<()> {
        let (weights, bias) = self.affine(name)?;
        let (outputs, channels) = (weights.nrows(), weights.ncols() / 3);
        let by_tap =
            Array2::from_shape_fn((outputs, weights.ncols().next_multiple_of(INPUT_BLOCK)), |(output, input)| {
                if input < weights.ncols() { weights[(output, input % channels * 3 + input / channels)] } else { 0.0 }
            });
        self.pack((by_tap, bias))
    }

    fn queries(&mut self, attention: &str) -> Result<Affine> {
        let ((weights, bias), scale) = (self.affine(&format!("{attention}.q_proj"))?, (HEAD_WIDTH as f32).powf(-0.5));
        Ok((weights * scale, bias * scale))
    }

    fn linear(&mut self, name: &str) -> Result<()> {
        self.affine(name).and_then(|affine| self.pack(affine))
    }

    fn norm(&mut self, name: &str) -> Result<()> {
        self.copy(&format!("{name}.weight"))?;
        self.copy(&format!("{name}.bias"))
    }

    fn copy(&mut self, name: &str) -> Result<()> {
        self.tensor(name).and_then(|values| self.write_floats(values.view()))
    }

    fn affine(&mut self, name: &str) -> Result<Affine> {
        Ok((self.tensor(&format!("{name}.weight"))?, self.tensor(&format!("{name}.bias"))?.into_flat()))
    }

    fn tensor(&mut self, name: &str) -> Result<Array2<f32>> {
        self.excerpt.read(&mut self.bytes, name)
    }

    fn pack(&mut self, (weights, bias): Affine) -> Result<()> {
        self.write(&Linear::pack(weights.view(), bias.view()))
    }

    fn write_floats(&mut self, values: ArrayView2<f32>) -> Result<()> {
        self.write(bytemuck::cast_slice(values.to_slice().expect("rows are contiguous")))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.checksum.update(bytes);
        Ok(self.output.write_all(bytes)?)
    }
}
