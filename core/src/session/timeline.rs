//! The stretches of a call that have been judged, and the answer for the call as a whole.

use std::collections::BTreeMap;

use super::ear::Judge;
use crate::decide::log_sum_exp;
use crate::score::Evidence;
use crate::{Segment, seconds_in};

/// How far off a language's total may be, since switches are not placed exactly: this many seconds,
/// and this share of the call.
const SLACK_SECONDS: f64 = 1.0;
const SLACK_SHARE: f64 = 0.02;
/// A stretch this short between two in one language is more often an odd phrase than two switches.
const BRIEF_SECONDS: f64 = 4.0;

#[derive(Clone, Default)]
pub struct Timeline {
    pub segments: Vec<Segment>,
    /// How many of the last stretches in a row made segments. Only those may be joined.
    unbroken: usize,
    /// The evidence and the samples of speech under each stretch's likeliest answer.
    pools: BTreeMap<Option<usize>, (Evidence, u64)>,
}

impl Timeline {
    pub fn add(&mut self, judge: &Judge, evidence: &Evidence, speech_samples: u64, segment: Option<Segment>) {
        let (pooled, samples) = self.pools.entry(judge.leader(evidence)).or_default();
        (*pooled, *samples) = (pooled.plus(evidence), *samples + speech_samples);
        self.append(segment);
    }

    fn append(&mut self, segment: Option<Segment>) {
        let Some(mut next) = segment else { return self.unbroken = 0 };
        let is_brief = |own: &Segment| own.end_seconds - own.start_seconds < BRIEF_SECONDS;
        let absorbed = match &self.segments[self.segments.len() - self.unbroken..] {
            [.., last] if last.language == next.language => 1,
            [.., before, last] if before.language == next.language && is_brief(last) => 2,
            _ => 0,
        };
        if let Some(first) = self.segments.drain(self.segments.len() - absorbed..).next() {
            next.start_seconds = first.start_seconds;
        }
        self.segments.push(next);
        self.unbroken = self.unbroken - absorbed + 1;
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

#[cfg(test)]
mod tests {
    use super::*;

    /// From each stretch's language, if it has one, and its end.
    fn segments_of(stretches: &[(&str, f64)]) -> String {
        let (mut timeline, mut start_seconds) = (Timeline::default(), 0.0);
        for &(tag, end_seconds) in stretches {
            timeline.append(tag.parse().ok().map(|language| Segment { start_seconds, end_seconds, language }));
            start_seconds = end_seconds;
        }
        let shown = |own: &Segment| format!("{} {}-{}", own.language, own.start_seconds, own.end_seconds);
        Vec::from_iter(timeline.segments.iter().map(shown)).join(", ")
    }

    #[test]
    fn only_a_brief_stretch_between_two_of_one_language_is_withdrawn() {
        assert_eq!(segments_of(&[("es", 10.0), ("pt", 13.0), ("es", 20.0), ("es", 30.0)]), "es 0-30");
        assert_eq!(segments_of(&[("es", 10.0), ("pt", 15.0), ("es", 20.0)]), "es 0-10, pt 10-15, es 15-20");
        assert_eq!(segments_of(&[("es", 10.0), ("pt", 13.0), ("en", 20.0)]), "es 0-10, pt 10-13, en 13-20");
        assert_eq!(segments_of(&[("es", 10.0), ("", 13.0), ("es", 20.0)]), "es 0-10, es 13-20");
    }
}
