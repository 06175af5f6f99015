//! The stretches of a tracked call that are over, and the answer for the call as a whole.

use std::collections::BTreeMap;

use super::ear::Judge;
use crate::decide::log_sum_exp;
use crate::score::Evidence;
use crate::{Segment, seconds_in};

/// How far off a language's total may be, since switches are not placed exactly: this many seconds,
/// and this share of the call.
const SLACK_SECONDS: f64 = 1.0;
const SLACK_SHARE: f64 = 0.02;

#[derive(Clone, Default)]
pub struct Timeline {
    pub segments: Vec<Segment>,
    /// Whether the last stretch made a segment, which the next may go on with.
    is_joinable: bool,
    /// The evidence and the samples of speech under each stretch's likeliest answer.
    pools: BTreeMap<Option<usize>, (Evidence, u64)>,
}

impl Timeline {
    pub fn add(&mut self, judge: &Judge, evidence: &Evidence, speech_samples: u64, segment: Option<Segment>) {
        let (pooled, samples) = self.pools.entry(judge.leader(evidence)).or_default();
        (*pooled, *samples) = (pooled.plus(evidence), *samples + speech_samples);

        let is_joinable = std::mem::replace(&mut self.is_joinable, segment.is_some());
        match (self.segments.last_mut(), segment) {
            (Some(last), Some(next)) if is_joinable && last.language == next.language => {
                last.end_seconds = next.end_seconds
            }
            (_, next) => self.segments.extend(next),
        }
    }

    pub fn evidence(&self) -> Evidence {
        self.pools.values().map(|(evidence, _)| evidence).sum()
    }

    /// Of each language being the one that is spoken most. Adding up the evidence instead could
    /// favour a language between two that were spoken.
    pub fn log_likelihoods(&self, judge: &Judge) -> Option<Vec<f64>> {
        let slack = SLACK_SECONDS + SLACK_SHARE * seconds_in(self.pools.values().map(|(_, samples)| samples).sum());
        let weighted = |(evidence, samples): &(Evidence, u64)| {
            let values = judge.engine.log_likelihoods(evidence)?;
            let shift = seconds_in(*samples) / slack - judge.question.log_marginal(&values, evidence.seconds());
            Some(Vec::from_iter(values.iter().map(|value| value + shift)))
        };
        let pools: Vec<_> = self.pools.values().filter_map(weighted).collect();
        let mixed = |language: usize| log_sum_exp(pools.iter().map(|values| values[language]));
        Some((0..pools.first()?.len()).map(mixed).collect())
    }
}
