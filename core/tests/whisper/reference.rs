//! Whisper written plainly, in `f32`, with nothing folded or skipped.

use std::collections::HashMap;
use std::f64::consts::{PI, TAU};
use std::path::Path;

use ndarray::{Array1, Array2, Axis, s};

const START_TOKEN: usize = 50_258;

pub struct Reference(HashMap<String, Array2<f32>>);

impl Reference {
    pub fn load(checkpoint: &Path) -> Self {
        let bytes = std::fs::read(checkpoint).unwrap_or_else(|error| panic!("{}: {error}", checkpoint.display()));
        let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
        let matrix = |view: safetensors::tensor::TensorView| {
            let shape = (view.shape()[0], view.shape()[1..].iter().product());
            Array2::from_shape_vec(shape, bytemuck::pod_collect_to_vec(view.data())).unwrap()
        };
        Self(file.iter().map(|(name, view)| (name.trim_start_matches("model.").to_owned(), matrix(view))).collect())
    }

    /// The 99 language logits for 8 kHz speech at -24 dBFS, followed by a second of silence.
    pub fn logits(&self, speech: &[f32]) -> Array1<f32> {
        let layers = (0..).take_while(|layer| self.0.contains_key(&format!("encoder.layers.{layer}.fc1.weight")));
        let mut rows = self.convolve("encoder.conv2", &self.convolve("encoder.conv1", &log_mel(speech), 1), 2);
        rows += &self.0["encoder.embed_positions.weight"].slice(s![..rows.nrows(), ..]);
        for layer in layers.clone() {
            rows = self.layer(&format!("encoder.layers.{layer}"), rows, None);
        }
        let encoded = self.norm("encoder.layer_norm", &rows);

        let tokens = &self.0["decoder.embed_tokens.weight"];
        let mut state =
            (&tokens.row(START_TOKEN) + &self.0["decoder.embed_positions.weight"].row(0)).insert_axis(Axis(0));
        for layer in layers {
            state = self.layer(&format!("decoder.layers.{layer}"), state, Some(&encoded));
        }
        tokens.slice(s![START_TOKEN + 1..START_TOKEN + 100, ..]).dot(&self.norm("decoder.layer_norm", &state).row(0))
    }

    fn layer(&self, name: &str, mut rows: Array2<f32>, encoded: Option<&Array2<f32>>) -> Array2<f32> {
        let normed = self.norm(&format!("{name}.self_attn_layer_norm"), &rows);
        rows += &self.attention(&format!("{name}.self_attn"), &normed, &normed);
        if let Some(encoded) = encoded {
            let normed = self.norm(&format!("{name}.encoder_attn_layer_norm"), &rows);
            rows += &self.attention(&format!("{name}.encoder_attn"), &normed, encoded);
        }
        let wide = self.linear(&format!("{name}.fc1"), &self.norm(&format!("{name}.final_layer_norm"), &rows));
        rows + self.linear(&format!("{name}.fc2"), &wide.mapv(gelu))
    }

    fn attention(&self, name: &str, from: &Array2<f32>, to: &Array2<f32>) -> Array2<f32> {
        let [queries, keys, values] =
            [("q", from), ("k", to), ("v", to)].map(|(part, rows)| self.linear(&format!("{name}.{part}_proj"), rows));
        let mut attended = Array2::zeros(from.dim());
        for first in (0..from.ncols()).step_by(64) {
            let head = s![.., first..first + 64];
            let mut weights = queries.slice(head).dot(&keys.slice(head).t()) / 8.0;
            for mut row in weights.rows_mut() {
                let peak = row.fold(f32::MIN, |peak, &value| peak.max(value));
                row.mapv_inplace(|value| (value - peak).exp());
                row /= row.sum();
            }
            attended.slice_mut(head).assign(&weights.dot(&values.slice(head)));
        }
        self.linear(&format!("{name}.out_proj"), &attended)
    }

    fn convolve(&self, name: &str, rows: &Array2<f32>, stride: usize) -> Array2<f32> {
        let patches = Array2::from_shape_fn((rows.nrows() / stride, 3 * rows.ncols()), |(row, input)| {
            rows.get(((row * stride + input % 3).wrapping_sub(1), input / 3)).copied().unwrap_or(0.0)
        });
        self.linear(name, &patches).mapv(gelu)
    }

    fn linear(&self, name: &str, rows: &Array2<f32>) -> Array2<f32> {
        let product = rows.dot(&self.0[&format!("{name}.weight")].t());
        self.0.get(&format!("{name}.bias")).map_or(product.clone(), |bias| product + bias.t())
    }

    fn norm(&self, name: &str, rows: &Array2<f32>) -> Array2<f32> {
        let means = rows.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1));
        let spreads = (rows.var_axis(Axis(1), 0.0) + 1e-5).sqrt().insert_axis(Axis(1));
        (rows - means) / spreads * self.0[&format!("{name}.weight")].t() + self.0[&format!("{name}.bias")].t()
    }
}

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + libm::erff(x / std::f32::consts::SQRT_2))
}

fn log_mel(speech: &[f32]) -> Array2<f32> {
    let gain =
        0.063 / (speech.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>() / speech.len() as f64).sqrt();
    let frames = Array2::from_shape_fn((2 * (speech.len().div_ceil(160) + 50), 200), |(frame, at)| {
        let sample = speech.get((80 * frame + at).abs_diff(100)).copied().unwrap_or(0.0);
        // Twice, for the samples that 16 kHz would have between these.
        2.0 * gain * f64::from(sample) * (PI * at as f64 / 200.0).sin().powi(2)
    });
    let angles = Array2::from_shape_fn((200, 101), |(at, bin)| TAU * (at * bin) as f64 / 200.0);
    let powers = frames.dot(&angles.cos()).pow2() + frames.dot(&angles.sin()).pow2();

    let to_hz = |mel: f64| if mel < 15.0 { mel * 200.0 / 3.0 } else { 1000.0 * 6.4f64.powf((mel - 15.0) / 27.0) };
    let edges = Array1::linspace(0.0, 15.0 + 27.0 * 8f64.log(6.4), 82).mapv(to_hz);
    let bank = Array2::from_shape_fn((101, 80), |(bin, band)| {
        let (hz, low, peak, high) = (40.0 * bin as f64, edges[band], edges[band + 1], edges[band + 2]);
        ((hz - low) / (peak - low)).min((high - hz) / (high - peak)).max(0.0) * 2.0 / (high - low)
    });
    let logs = powers.dot(&bank).mapv(|power| power.max(1e-10).log10());
    let floor = logs.fold(f64::MIN, |peak, &value| peak.max(value)) - 8.0;
    logs.mapv(|value| ((value.max(floor) + 4.0) / 4.0) as f32)
}
