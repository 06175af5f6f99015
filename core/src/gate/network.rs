//! A small causal time-delay network that tells speech from everything else. `training/gate.py` trains it.
//!
//! At each step it judges that step and the seven before, so a step is judged again as more of what
//! follows it is heard.

use std::sync::LazyLock;

use ndarray::{Array1, Array2, ArrayView2, s};

use super::features::STEP_WIDTH;
use crate::kernel::Dense;
use crate::model::Tensors;

pub const LAGS: usize = 8;
const WIDE: usize = 96;
const WIDTH: usize = 64;
const DELAYS: [usize; 5] = [1, 2, 4, 8, 16];

struct Layers {
    input: Dense,
    narrow: Dense,
    delays: [Dense; DELAYS.len()],
    output: Dense,
}

static LAYERS: LazyLock<Layers> = LazyLock::new(|| {
    let tensors = Tensors::parse(include_bytes!("network.safetensors")).expect("the embedded file is whole");
    let layer = |name: &str, inputs: usize, outputs: usize| {
        let weights: Array2<f32> = tensors.get_shaped(&format!("{name}.weight"), (outputs, inputs)).expect("embedded");
        let bias: Array1<f32> = tensors.get_shaped(&format!("{name}.bias"), outputs).expect("embedded");
        Dense::new(weights.t(), |output| bias.get(output).copied().unwrap_or(0.0))
    };
    Layers {
        input: layer("input", STEP_WIDTH, WIDE),
        narrow: layer("narrow", WIDE, WIDTH),
        delays: std::array::from_fn(|index| layer(&format!("delays.{index}"), 2 * WIDTH, WIDTH)),
        output: layer("output", WIDTH, LAGS),
    }
});

/// The network's memory of one stream.
pub struct Network {
    /// For each delayed layer: its latest inputs, as a ring.
    earlier: [Vec<[f32; WIDTH]>; DELAYS.len()],
    steps: usize,
}

impl Default for Network {
    fn default() -> Self {
        Self { earlier: DELAYS.map(|delay| vec![[0.0; WIDTH]; delay]), steps: 0 }
    }
}

impl Network {
    /// For each step: the log-odds of speech in it, and in each of the steps before it.
    pub fn log_odds(&mut self, features: ArrayView2<f32>) -> Array2<f32> {
        let rectified = |layer: &Dense, rows: ArrayView2<f32>| layer.apply(rows).mapv_into(|value| value.max(0.0));
        let mut rows = rectified(&LAYERS.narrow, rectified(&LAYERS.input, features).view());
        for (layer, ring) in LAYERS.delays.iter().zip(&mut self.earlier) {
            let delay = ring.len();
            let pair = |(step, &row)| [std::mem::replace(&mut ring[step % delay], row), row];
            let now = rows.as_slice().expect("rows are contiguous").as_chunks().0;
            let pairs: Vec<[[f32; WIDTH]; 2]> = (self.steps..).zip(now).map(pair).collect();
            rows += &rectified(
                layer,
                ndarray::aview2::<f32, { 2 * WIDTH }>(pairs.as_flattened().as_flattened().as_chunks().0),
            );
        }
        self.steps += rows.nrows();
        LAYERS.output.apply(rows.view()).slice_move(s![.., ..LAGS])
    }
}
