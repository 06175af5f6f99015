//! What a pass through a network leaves of a window of speech.

use ndarray::Array1;

/// Summaries of a window of speech. The last two say more about a language that Whisper lacks.
#[derive(Clone)]
pub struct Reading {
    /// The decoder's final state, which its guess at the language is read from.
    pub state: Array1<f32>,
    /// The mean output of a middle layer of the encoder.
    pub pooled: Array1<f32>,
    /// The mean of what that layer's attention gathered.
    pub attended: Array1<f32>,
}

impl Reading {
    pub(crate) const PARTS: [&str; 3] = ["state", "pooled", "attended"];

    pub(crate) fn parts(&self) -> [&Array1<f32>; 3] {
        [&self.state, &self.pooled, &self.attended]
    }

    /// From the values of its parts, end to end.
    pub(crate) fn from_values(values: &[f32]) -> Self {
        let width = values.len() / Self::PARTS.len();
        let [state, pooled, attended] = std::array::from_fn(|part| values[part * width..][..width].to_vec().into());
        Self { state, pooled, attended }
    }
}
