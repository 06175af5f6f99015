//! Linear-prediction cepstral coefficients (Atal, 1974): 20 ms every 10 ms.

use std::f32::consts::TAU;

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::cepstra::PRE_EMPHASIS;
use crate::HOP_SAMPLES;

const WINDOW_SAMPLES: usize = 160;
const ORDER: usize = 10;
const COEFFICIENTS: usize = 13;
/// The log gain varies far more than the rest, and would be all that a distance measured.
const GAIN_WEIGHT: f64 = 0.4;

/// A row for each whole window: the gain, then twelve cepstra, less their means over `speech`.
pub fn lpcc(speech: &[f32]) -> Array2<f32> {
    let before = std::iter::once(&0.0).chain(speech);
    let emphasised = Vec::from_iter(speech.iter().zip(before).map(|(sample, before)| sample - PRE_EMPHASIS * before));
    let hamming = Array1::linspace(0.0, TAU, WINDOW_SAMPLES).mapv(|angle| 0.54 - 0.46 * angle.cos());
    let windows = emphasised.windows(WINDOW_SAMPLES).step_by(HOP_SAMPLES);
    let rows =
        Array2::from(Vec::from_iter(windows.map(|window| cepstra((&hamming * &ndarray::aview1(window)).view()))));
    rows.mean_axis(Axis(0)).map_or_else(|| rows.clone(), |mean| &rows - &mean)
}

fn cepstra(window: ArrayView1<f32>) -> [f32; COEFFICIENTS] {
    let correlation = |lag: usize| f64::from(window.slice(s![lag..]).dot(&window.slice(s![..window.len() - lag])));
    let mut correlations: [f64; ORDER + 1] = std::array::from_fn(correlation);
    // A little white noise keeps the recursion stable on a tone or on digital silence.
    correlations[0] = 1.0001 * correlations[0] + 1e-7;

    // Levinson and Durbin.
    let (mut predictor, mut error) = ([0.0; COEFFICIENTS], correlations[0]);
    for order in 1..=ORDER {
        let predicted: f64 = (1..order).map(|lag| predictor[lag] * correlations[order - lag]).sum();
        let (reflection, lower) = ((correlations[order] - predicted) / error, predictor);
        (1..order).for_each(|lag| predictor[lag] -= reflection * lower[order - lag]);
        predictor[order] = reflection;
        error *= 1.0 - reflection * reflection;
    }

    let mut cepstra = [GAIN_WEIGHT * 0.5 * error.ln(); COEFFICIENTS];
    for n in 1..COEFFICIENTS {
        cepstra[n] = predictor[n] + (1..n).map(|k| k as f64 * cepstra[k] * predictor[n - k]).sum::<f64>() / n as f64;
    }
    cepstra.map(|value| value as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resonance_gives_its_known_cepstrum() {
        let (radius, angle) = (0.9f32, 1.1f32);
        let ringing = Array1::from_shape_fn(400, |n| radius.powi(n as i32) * (angle * (n + 1) as f32).sin());
        for (n, found) in cepstra(ringing.view()).into_iter().enumerate().skip(1) {
            let expected = 2.0 * radius.powi(n as i32) * (angle * n as f32).cos() / n as f32;
            assert!((found - expected).abs() < 0.01, "c{n} is {found}, not {expected}");
        }
    }

    #[test]
    fn silence_and_short_input_are_harmless() {
        assert_eq!(lpcc(&[0.0; 159]).nrows(), 0);
        assert_eq!(lpcc(&[0.0; 400]).abs().sum(), 0.0);
    }
}
