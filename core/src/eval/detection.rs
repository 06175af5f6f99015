//! Measures of a detector, from its log-likelihood ratios on true and false claims.

use std::f64::consts::LN_2;

/// One claim that a trial is in some language.
#[derive(Clone, Copy)]
pub struct Claim {
    pub log_ratio: f64,
    pub is_true: bool,
    /// Which trial it is about.
    pub trial: usize,
}

/// Claims in order of score.
pub struct Claims(Vec<Claim>);

/// The weights of some true and some false claims.
type Tally = (f64, f64);

impl Claims {
    pub fn new(claims: impl Iterator<Item = Claim>) -> Self {
        let mut claims: Vec<_> = claims.collect();
        claims.sort_by(|a, b| a.log_ratio.total_cmp(&b.log_ratio));
        Self(claims)
    }

    /// For each distinct score, lowest first: its share of the true claims and of the false ones.
    fn shares(&self, weight: impl Fn(usize) -> f64) -> Option<Vec<Tally>> {
        let tally = |claims: &[Claim]| {
            claims.iter().fold((0.0, 0.0), |(true_ones, false_ones), claim| match claim.is_true {
                true => (true_ones + weight(claim.trial), false_ones),
                false => (true_ones, false_ones + weight(claim.trial)),
            })
        };
        let (all_true, all_false) = tally(&self.0);
        let ties = self.0.chunk_by(|a, b| a.log_ratio == b.log_ratio).map(tally);
        (all_true > 0.0 && all_false > 0.0)
            .then(|| ties.map(|(hits, alarms)| (hits / all_true, alarms / all_false)).collect())
    }

    /// Where the miss and false-alarm rates cross, with each trial counted `weight` times.
    pub fn equal_error_rate(&self, weight: impl Fn(usize) -> f64) -> Option<f64> {
        let (mut misses, mut false_alarms) = (0.0, 1.0);
        for (true_share, false_share) in self.shares(weight)? {
            let (gap, stride) = (false_alarms - misses, true_share + false_share);
            if stride >= gap && stride > 0.0 {
                return Some(misses + true_share * gap / stride);
            }
            misses += true_share;
            false_alarms -= false_share;
        }
        Some(misses)
    }

    /// The score at which the miss and false-alarm rates are nearest, midway between two claims.
    pub fn equal_error_threshold(&self) -> Option<f64> {
        let scores = Vec::from_iter(self.0.chunk_by(|a, b| a.log_ratio == b.log_ratio).map(|ties| ties[0].log_ratio));
        let gap = |[false_alarms, misses]: [f64; 2]| (false_alarms - misses).abs();
        let cuts = scores.windows(2).zip(self.trade_offs());
        cuts.min_by(|a, b| gap(a.1).total_cmp(&gap(b.1))).map(|(pair, _)| (pair[0] + pair[1]) / 2.0)
    }

    /// The false-alarm and miss rates just above each distinct score, lowest first.
    pub fn trade_offs(&self) -> impl Iterator<Item = [f64; 2]> + use<> {
        self.shares(|_| 1.0).into_iter().flatten().scan([1.0, 0.0], |rates: &mut [f64; 2], (hits, alarms)| {
            *rates = [rates[0] - alarms, rates[1] + hits];
            Some(*rates)
        })
    }

    /// Cllr (Brümmer and du Preez, 2006): the bits lost by taking the ratios at their word.
    pub fn cost_bits(&self) -> Option<f64> {
        let mean_cost = |is_true: bool| {
            let against = |claim: &Claim| if is_true { -claim.log_ratio } else { claim.log_ratio };
            let softplus = |value: f64| value.max(0.0) + (-value.abs()).exp().ln_1p();
            super::metrics::mean(
                self.0.iter().filter(|claim| claim.is_true == is_true).map(|claim| softplus(against(claim))),
            )
        };
        Some((mean_cost(true)? + mean_cost(false)?) / (2.0 * LN_2))
    }

    /// Cllr after the best order-keeping recalibration, found by pooling adjacent violators.
    pub fn least_cost_bits(&self) -> Option<f64> {
        let mut pools: Vec<Tally> = Vec::new();
        for mut pool in self.shares(|_| 1.0)? {
            while let Some(lower) = pools.pop_if(|lower| lower.0 * pool.1 >= pool.0 * lower.1) {
                pool = (pool.0 + lower.0, pool.1 + lower.1);
            }
            pools.push(pool);
        }
        let cost = |share: f64, other: f64| if share > 0.0 { share * (1.0 + other / share).log2() } else { 0.0 };
        Some(pools.iter().map(|&(hits, alarms)| cost(hits, alarms) + cost(alarms, hits)).sum::<f64>() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(true_ones: &[f64], false_ones: &[f64]) -> Claims {
        let of = |is_true| move |&log_ratio| Claim { log_ratio, is_true, trial: 0 };
        Claims::new(true_ones.iter().map(of(true)).chain(false_ones.iter().map(of(false))))
    }

    #[test]
    fn equal_error_rates_of_worked_examples() {
        let rate = |true_ones, false_ones| claims(true_ones, false_ones).equal_error_rate(|_| 1.0);
        assert_eq!(rate(&[2.0, 3.0], &[0.0, 1.0]), Some(0.0));
        assert_eq!(rate(&[0.0, 1.0], &[2.0, 3.0]), Some(1.0));
        assert_eq!(rate(&[1.0, 1.0], &[1.0, 1.0, 1.0, 1.0]), Some(0.5));
        assert_eq!(rate(&[1.5, 5.0, 6.0, 7.0], &[0.0, 1.0, 1.2, 2.0]), Some(0.25));
        assert_eq!(rate(&[1.0], &[]), None);
    }

    #[test]
    fn the_threshold_is_where_the_errors_are_equal() {
        assert_eq!(claims(&[8.0, 9.0], &[0.0, 1.0, 2.0]).equal_error_threshold(), Some(5.0));
        assert_eq!(claims(&[1.5, 5.0, 6.0, 7.0], &[0.0, 1.0, 1.2, 2.0]).equal_error_threshold(), Some(1.75));
    }

    #[test]
    fn costs_of_worked_examples() {
        let ignorant = claims(&[0.0], &[0.0]);
        assert_eq!((ignorant.cost_bits(), ignorant.least_cost_bits()), (Some(1.0), Some(1.0)));

        // Right three times in four, and says so: nothing is lost to calibration.
        let odds = 3f64.ln();
        let honest = claims(&[odds, odds, odds, -odds], &[-odds, -odds, -odds, odds]);
        assert!((honest.cost_bits().unwrap() - 0.8113).abs() < 1e-4);
        assert!((honest.least_cost_bits().unwrap() - 0.8113).abs() < 1e-4);

        let shifted = claims(&[11.0, 12.0], &[9.0, 10.0]);
        assert!(shifted.cost_bits().unwrap() > 6.0);
        assert_eq!(shifted.least_cost_bits(), Some(0.0));
    }
}
