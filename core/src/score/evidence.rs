//! What scorers make of some speech, in a form that adds up over separate spans of it.

use std::iter::Sum;

use crate::{HOP_SAMPLES, RawScore, seconds_in};

/// One scorer's total for each language, and the number of terms in it.
#[derive(Clone, Debug)]
pub struct Sums {
    pub values: Vec<f64>,
    pub count: u64,
}

impl Sums {
    pub fn raw_score(&self, scorer: String, language: usize) -> RawScore {
        RawScore { scorer, value: self.values[language], count: self.count }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// First one for each of the model's scorers. Empty if nothing was scored.
    pub sums: Vec<Sums>,
    /// The speech, in steps of 10 ms.
    pub frames: u64,
}

impl Evidence {
    pub fn seconds(&self) -> f64 {
        seconds_in(self.frames * HOP_SAMPLES as u64)
    }

    pub fn plus(&self, other: &Self) -> Self {
        if self.sums.is_empty() { other.clone() } else { self.with(other, 1) }
    }

    /// What was added since `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        self.with(earlier, -1)
    }

    fn with(&self, other: &Self, sign: i64) -> Self {
        let mut result =
            Self { sums: self.sums.clone(), frames: self.frames.wrapping_add_signed(sign * other.frames as i64) };
        for (sums, other) in result.sums.iter_mut().zip(&other.sums) {
            sums.count = sums.count.wrapping_add_signed(sign * other.count as i64);
            sums.values.iter_mut().zip(&other.values).for_each(|(value, other)| *value += sign as f64 * other);
        }
        result
    }
}

impl<'a> Sum<&'a Self> for Evidence {
    fn sum<I: Iterator<Item = &'a Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| total.plus(part))
    }
}
