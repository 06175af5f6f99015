//! A linear head on a network's state: discriminant analysis with a shrunken covariance.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, ArrayView1, Axis};

use crate::error::{Result, fail};
use crate::model::Tensors;

/// How far the covariance is moved towards a multiple of the identity. More, or moving it towards its own diagonal,
/// makes more errors in cross-validation.
const SHRINKAGE: f32 = 0.15;

#[derive(Clone)]
pub struct Head {
    /// The examples of each language; zero for one that the head does not know.
    counts: Array1<f32>,
    weights: Array2<f32>,
    intercepts: Array1<f32>,
}

impl Head {
    /// From states, each with the position of its language.
    pub fn fit(examples: &[(usize, ArrayView1<f32>)], languages: usize) -> Result<Self> {
        let width = examples.first().map_or(0, |(_, state)| state.len());
        let (mut counts, mut means) = (Array1::<f32>::zeros(languages), Array2::<f32>::zeros((languages, width)));
        for (language, state) in examples {
            counts[*language] += 1.0;
            means.row_mut(*language).scaled_add(1.0, state);
        }
        means /= &counts.mapv(|count| count.max(1.0)).insert_axis(Axis(1));
        let mut residuals = Array2::zeros((examples.len(), width));
        for (mut residual, (language, state)) in residuals.rows_mut().into_iter().zip(examples) {
            residual.assign(&(state - &means.row(*language)));
        }
        let covariance = residuals.t().dot(&residuals) / examples.len() as f32;

        let known = counts.mapv(|count| count.min(1.0));
        let centre = known.dot(&means) / known.sum();
        let offsets = (means - &centre) * &known.insert_axis(Axis(1));

        let shrunken =
            (1.0 - SHRINKAGE) * &covariance + SHRINKAGE * covariance.diag().sum() / width as f32 * Array2::eye(width);
        let Some(factors) = DMatrix::from_fn(width, width, |row, column| f64::from(shrunken[(row, column)])).cholesky()
        else {
            fail!(Data, "there are too few different recordings to fit a head");
        };
        let solved = factors
            .solve(&DMatrix::from_fn(width, languages, |column, language| f64::from(offsets[(language, column)])));
        let weights = Array2::from_shape_fn((languages, width), |(language, column)| solved[(column, language)] as f32);
        let intercepts = -(&weights * (0.5 * offsets + centre)).sum_axis(Axis(1));
        Ok(Self { counts, weights, intercepts })
    }

    pub fn knows(&self, language: usize) -> bool {
        self.counts[language] > 0.0
    }

    /// A log-likelihood, up to a constant, for each language that it knows; zero for the others.
    pub fn scores(&self, state: ArrayView1<f32>) -> Array1<f32> {
        self.weights.dot(&state) + &self.intercepts
    }

    /// The weights and intercept of one language's score less another's.
    pub fn contrast(&self, one: usize, other: usize) -> (Array1<f32>, f32) {
        (&self.weights.row(one) - &self.weights.row(other), self.intercepts[one] - self.intercepts[other])
    }

    pub fn to_tensors(&self) -> Tensors<'static> {
        Tensors::default()
            .with("counts", &self.counts)
            .with("weights", &self.weights)
            .with("intercepts", &self.intercepts)
    }

    pub fn from_tensors(tensors: &Tensors, languages: usize, width: usize) -> Result<Self> {
        Ok(Self {
            counts: tensors.get_shaped("counts", languages)?,
            weights: tensors.get_shaped("weights", (languages, width))?,
            intercepts: tensors.get_shaped("intercepts", languages)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_separates_its_languages() {
        let mut states = crate::testing::matrix(1, 300, 8);
        let language = |row: usize| [0, 1, 3][row % 3];
        (0..300).for_each(|row| states[(row, language(row))] += 3.0);
        let examples: Vec<_> = (0..300).map(|row| (language(row), states.row(row))).collect();
        let head = Head::fit(&examples[..150], 4).unwrap();

        assert!(head.knows(3) && !head.knows(2));
        for &(language, state) in &examples[150..] {
            let scores = head.scores(state);
            assert!([0, 1, 3].iter().all(|&other| other == language || scores[other] < scores[language]));
        }
    }
}
