//! Fits the calibration to held-out streams, with every language weighted alike.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{Calibration, discount};
use crate::regression::{self, Fit, Trial};
use crate::score::Evidence;

/// Capped, because short clips cannot show that a long call deserves more confidence.
const SATURATIONS_SECONDS: [f64; 6] = [1.0, 2.0, 4.0, 8.0, 12.0, 16.0];

/// The evidence at one moment of a stream whose speaker the scorers were not trained on.
#[derive(Clone)]
pub struct Observation {
    pub language: usize,
    pub evidence: Evidence,
}

impl Calibration {
    /// `observations` must cover each language, and come from `streams` independent streams.
    pub fn fit(observations: &[Observation], streams: usize) -> Self {
        let mut problem = Problem::new(observations, streams);
        let fits: Vec<_> = SATURATIONS_SECONDS.par_iter().map(|&saturation| problem.solve(saturation)).collect();
        let (mut loss, mut best) = fits.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are saturations");

        // A few hundred speakers can give a useless scorer a weight by chance, so each must earn its
        // place by Schwarz's criterion. The weakest are tried first, and the strongest always stays.
        let mut scorers = Vec::from_iter(0..best.weights.len());
        let loss_alone = |&scorer: &usize| {
            problem.is_dropped.iter_mut().enumerate().for_each(|(other, is_dropped)| *is_dropped = other != scorer);
            // A loss is not negative, so its bits are in order.
            std::cmp::Reverse(problem.solve(best.saturation_seconds).0.to_bits())
        };
        scorers.sort_by_cached_key(loss_alone);
        problem.is_dropped.fill(false);
        scorers.pop();
        for scorer in scorers {
            problem.is_dropped[scorer] = true;
            match problem.solve(best.saturation_seconds) {
                without if without.0 < loss + 0.5 * (streams as f64).ln() => (loss, best) = without,
                _ => problem.is_dropped[scorer] = false,
            }
        }
        best
    }
}

struct Problem<'a> {
    observations: &'a [Observation],
    /// The weight of one observation of each language; all of them together weigh `streams`.
    shares: Vec<f64>,
    /// By language and scorer: the score per second that any speech gets.
    baselines: DMatrix<f64>,
    /// For each observation, by language and scorer: its scores, less the baselines, standardised.
    scores: Vec<DMatrix<f64>>,
    spreads: Vec<f64>,
    is_dropped: Vec<bool>,
}

impl<'a> Problem<'a> {
    fn new(observations: &'a [Observation], streams: usize) -> Self {
        let sums = &observations[0].evidence.sums;
        let (languages, scorers) = (sums[0].values.len(), sums.len());
        let mut counts = vec![0.0; languages];
        observations.iter().for_each(|observation| counts[observation.language] += 1.0);
        let shares: Vec<f64> = counts.iter().map(|count| streams as f64 / (languages as f64 * count)).collect();

        let centred = |Observation { evidence, .. }: &Observation| {
            let mut scores =
                DMatrix::from_fn(languages, scorers, |language, scorer| evidence.sums[scorer].values[language]);
            scores.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
            scores
        };
        let mut scores: Vec<_> = observations.iter().map(centred).collect();
        let (mut baselines, mut seconds) = (DMatrix::zeros(languages, scorers), 0.0);
        for (observation, scores) in observations.iter().zip(&scores) {
            baselines += scores * shares[observation.language];
            seconds += observation.evidence.seconds() * shares[observation.language];
        }
        baselines /= seconds;
        for (observation, scores) in observations.iter().zip(&mut scores) {
            *scores -= &baselines * observation.evidence.seconds();
        }
        let spread = |scorer| {
            let squares: f64 = scores.iter().map(|scores| scores.column(scorer).norm_squared()).sum();
            (squares / (languages * observations.len()) as f64).sqrt().max(1e-6)
        };
        let spreads: Vec<f64> = (0..scorers).map(spread).collect();
        for scores in &mut scores {
            scores.column_iter_mut().zip(&spreads).for_each(|(mut column, &spread)| column /= spread);
        }
        Self { observations, shares, baselines, scores, spreads, is_dropped: vec![false; scorers] }
    }

    /// The least loss at this saturation, and the calibration that reaches it.
    fn solve(&self, saturation_seconds: f64) -> (f64, Calibration) {
        let trial = |(Observation { language, evidence }, scores): (&Observation, &DMatrix<f64>)| {
            let discount = discount(evidence.seconds(), saturation_seconds);
            let exposure = evidence.seconds() * discount;
            let kept =
                |language, scorer| if self.is_dropped[scorer] { 0.0 } else { scores[(language, scorer)] * discount };
            let scores = DMatrix::from_fn(scores.nrows(), scores.ncols(), kept);
            Trial { language: *language, share: self.shares[*language], scores, exposure }
        };
        let trials: Vec<_> = self.observations.iter().zip(&self.scores).map(trial).collect();
        let Fit { loss, mut weights, offsets } = regression::fit(&trials);
        weights.iter_mut().zip(&self.spreads).for_each(|(weight, spread)| *weight /= spread);
        let offsets_per_second = (offsets - &self.baselines * &weights).data.into();
        (loss, Calibration { weights: weights.data.into(), offsets_per_second, saturation_seconds })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::score::Sums;

    /// The first scorer is informative, badly scaled and biased; the second is pure noise.
    fn observations(seed: u64) -> Vec<Observation> {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut normal = move || (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
        let observe = |index: usize| {
            let (language, seconds) = ([0, 0, 0, 1, 2][index % 5], [1.0f64, 4.0, 16.0][index % 3]);
            let spread = (seconds + seconds * seconds / 4.0).sqrt();
            let mean = |other: usize| seconds * (f64::from(other == language) * 0.8 + other as f64);
            let useful = (0..3).map(|other| 50.0 * (mean(other) + spread * normal())).collect();
            let useless = (0..3).map(|_| 50.0 * spread * normal()).collect();
            let sums = [useful, useless].map(|values| Sums { values, count: 1 }).into();
            Observation { language, evidence: Evidence { sums, frames: 100 * seconds as u64 } }
        };
        (0..6_000).map(observe).collect()
    }

    #[test]
    fn the_fit_recovers_the_model_behind_the_scores() {
        let fit = Calibration::fit(&observations(1), 6_000);
        assert_eq!(fit.saturation_seconds, 4.0);
        assert!((fit.weights[0] * 50.0 - 0.8).abs() < 0.05 && fit.weights[1] == 0.0, "{fit:?}");
        assert!((fit.offsets_per_second[0] - fit.offsets_per_second[2] - 1.6).abs() < 0.1, "{fit:?}");
    }
}
