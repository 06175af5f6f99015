//! The acoustic scorer: each language is the slicer with its means moved.
//!
//! A frame is scored on the slicer's two best Gaussians only, by the first-order term of the
//! log-likelihood ratio (linear scoring; Glembek and others, 2009). The Gaussians are extended over
//! the whole frame, so the shifted deltas count here without making the slicer any dearer.

mod nuisance;
mod train;

use std::sync::Arc;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{Array2, Array3};

pub use self::train::AcousticTrainer;
use super::{Scorer, Sums, Tally, Window};
use crate::error::Result;
use crate::gmm::{Gmm, shares};
use crate::kernel::LANES;
use crate::mixtures::Settings;
use crate::model::{Files, Tensors};

const FILE: &str = "acoustic";
/// Overlapping frames make the slicer too sure of its best Gaussian.
const TEMPERATURE: f32 = 3.0;

pub struct Acoustic {
    /// By Gaussian, language and column: the move of the mean, over the variance.
    slopes: Array3<f32>,
    /// By Gaussian and language: what makes the unmoved mean score zero.
    intercepts: Array2<f32>,
}

impl Acoustic {
    pub fn load(files: &Files, settings: &Settings, slicer: &Gmm) -> Result<Self> {
        let (gaussians, languages) = (slicer.size(), settings.languages.len());
        files.read(FILE, |tensors| {
            Ok(Self {
                slopes: tensors.get_shaped("slopes", (gaussians, languages, settings.features.shape().width))?,
                intercepts: tensors.get_shaped("intercepts", (gaussians, languages))?,
            })
        })
    }
}

impl Scorer for Acoustic {
    fn begin(self: Arc<Self>) -> Box<dyn Tally> {
        Box::new(self)
    }

    fn save(&self, _: &Settings, files: &mut Files) {
        files.write(FILE, &Tensors::default().with("slopes", &self.slopes).with("intercepts", &self.intercepts));
    }
}

impl Tally for Arc<Acoustic> {
    fn add(&mut self, window: &Window, sums: &mut Sums) {
        dispatch!(Level::new(), simd => add_scores(simd, self, window, &mut sums.values));
        sums.count += window.best.len() as u64;
    }
}

#[simd]
fn add_scores<S: Simd>(simd: S, model: &Acoustic, window: &Window, sums: &mut [f64]) {
    fn vectors(values: Option<&[f32]>) -> &[[f32; LANES]] {
        values.expect("rows are contiguous").as_chunks().0
    }
    let (_, languages, columns) = model.slopes.dim();
    let (slopes, width) = (vectors(model.slopes.as_slice()), columns / LANES);
    let intercepts = model.intercepts.as_slice().expect("rows are contiguous");
    let mut totals = vec![(f32x16::splat(simd, 0.0), 0.0); languages];
    for (frame, best) in vectors(window.frames.to_slice()).chunks_exact(width).zip(&window.best) {
        for (gaussian, share) in shares(best, TEMPERATURE) {
            let lines =
                slopes[gaussian * languages * width..].chunks_exact(width).zip(&intercepts[gaussian * languages..]);
            for ((products, constants), (slopes, intercept)) in totals.iter_mut().zip(lines) {
                let mut product = f32x16::splat(simd, 0.0);
                for (values, slope) in frame.iter().zip(slopes) {
                    product =
                        f32x16::load_array_ref(simd, values).mul_add(f32x16::load_array_ref(simd, slope), product);
                }
                *products = product.mul_add(share, *products);
                *constants += share * intercept;
            }
        }
    }
    for (sum, (products, constants)) in sums.iter_mut().zip(totals) {
        *sum += f64::from(products.reduce_sum() + constants);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;
    use crate::kernel::BestTwo;
    use crate::testing::matrix;

    #[test]
    fn scores_match_the_plain_sum() {
        let slopes = matrix(1, 4 * 3, 32).into_shape_with_order((4, 3, 32)).unwrap();
        let model = Arc::new(Acoustic { slopes, intercepts: matrix(2, 4, 3) });
        let frames = matrix(3, 9, 32);
        let best =
            (0..9).map(|at| BestTwo { indices: [at % 4, (at + 1) % 4], values: [0.0, -f32::from(at)] }).collect();
        let window = Window { frames: frames.view(), best, is_last: true };
        let mut sums = Sums { values: vec![0.0; 3], count: 0 };
        model.clone().begin().add(&window, &mut sums);

        assert_eq!(sums.count, 9);
        for (language, sum) in sums.values.iter().enumerate() {
            let mut plain = 0.0;
            for (frame, best) in frames.rows().into_iter().zip(&window.best) {
                for (gaussian, share) in shares(best, TEMPERATURE) {
                    let slopes = model.slopes.slice(s![gaussian, language, ..]);
                    plain += share * (frame.dot(&slopes) + model.intercepts[(gaussian, language)]);
                }
            }
            assert!((sum - f64::from(plain)).abs() < 1e-4);
        }
    }
}
