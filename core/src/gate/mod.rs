//! Keeps the speech and drops the rest: silence, tones, noise and music.
//!
//! A step is kept as soon as the network is sure of it, which within speech is at once. Otherwise
//! it waits for the network's last word on it, about half a second later.

mod clock;
mod features;
mod network;

use std::collections::VecDeque;
use std::ops::Range;

pub use self::clock::Clock;
use self::features::{Features, OVERLAP_SAMPLES};
use self::network::{LAGS, Network};

/// 80 ms.
const STEP_SAMPLES: usize = 640;
/// No less is skipped at a time. Audio is pushed in smaller pieces than this, so what is skipped does
/// not depend on how it is cut.
pub const LEAST_SKIP_SAMPLES: u64 = 4 * crate::engine::SECOND;
/// The log-odds needed for a step after one that was dropped, and after one that was kept.
const SURE: [f32; 2] = [5.0, 2.0];
const AT_DEADLINE: [f32; 2] = [3.0, -1.5];

struct Step {
    /// The position of its first sample in the audio.
    start: u64,
    samples: Box<[f32]>,
    /// How much audio had come when it was kept.
    kept_at: u64,
}

/// Samples go in; the speech among them queues up, joined end to end.
pub struct Gate {
    features: Features,
    network: Network,
    /// The end of the last whole step, and what has come since.
    recent: Vec<f32>,
    next_start: u64,
    /// The samples before `next_start` that have yet to come, and are not listened to.
    to_skip: u64,
    undecided: VecDeque<Step>,
    latest_log_odds: [f32; LAGS],
    is_open: bool,
    queue: VecDeque<Step>,
    /// How much of the first step in the queue has been taken.
    taken: usize,
    queued: usize,
    /// How much audio had to come before the speech that has been taken could be.
    pub needed: u64,
    pub clock: Clock,
}

impl Default for Gate {
    fn default() -> Self {
        Self::starting_at(0)
    }
}

impl Gate {
    /// For audio that starts at this sample of a longer stream.
    pub fn starting_at(next_start: u64) -> Self {
        let (features, network, undecided, latest_log_odds, queue, clock) = Default::default();
        let recent = vec![0.0; OVERLAP_SAMPLES];
        Self {
            features,
            network,
            recent,
            next_start,
            to_skip: 0,
            undecided,
            latest_log_odds,
            is_open: false,
            queue,
            taken: 0,
            queued: 0,
            needed: next_start,
            clock,
        }
    }

    /// The position that the audio has reached.
    pub fn pushed(&self) -> u64 {
        self.next_start + (self.recent.len() - OVERLAP_SAMPLES) as u64 - self.to_skip
    }

    /// Drops the speech that is waiting, and listens afresh from this sample, unless it has come already.
    pub fn skip_to(&mut self, position: u64) {
        let pushed = self.pushed();
        if position > pushed {
            let clock = std::mem::take(&mut self.clock);
            *self = Self { to_skip: position - pushed, needed: self.needed, clock, ..Self::starting_at(position) };
        }
    }

    /// The audio that it is skipping, if it is.
    pub fn skipping(&self) -> Option<Range<u64>> {
        (self.to_skip > 0).then_some(self.needed..self.next_start)
    }

    pub fn push(&mut self, samples: &[f32]) {
        let skipped = self.to_skip.min(samples.len() as u64);
        self.to_skip -= skipped;
        self.recent.extend_from_slice(&samples[skipped as usize..]);
        let whole = (self.recent.len() - OVERLAP_SAMPLES) / STEP_SAMPLES * STEP_SAMPLES;
        if whole == 0 {
            return;
        }
        let rest = self.recent[whole..].to_vec();
        let recent = std::mem::replace(&mut self.recent, rest);
        let log_odds = self.network.log_odds(self.features.of(&recent[..OVERLAP_SAMPLES + whole]).view());
        for (samples, log_odds) in recent[OVERLAP_SAMPLES..].chunks(STEP_SAMPLES).zip(log_odds.rows()) {
            self.undecided.push_back(Step { start: self.next_start, samples: samples.into(), kept_at: 0 });
            self.next_start += STEP_SAMPLES as u64;
            self.latest_log_odds = std::array::from_fn(|lag| log_odds[lag]);
            self.decide(LAGS - 1);
        }
    }

    /// Says that the audio is over, so that the steps in doubt are decided now.
    pub fn finish(&mut self) {
        self.decide(0);
        let samples = self.recent.split_off(OVERLAP_SAMPLES).into();
        self.admit(Step { start: self.next_start, samples, kept_at: 0 });
    }

    /// Decides the oldest steps for as long as the network is sure, or they are `deadline` steps old.
    fn decide(&mut self, deadline: usize) {
        for lag in (0..self.undecided.len()).rev() {
            let needed = if lag >= deadline { AT_DEADLINE } else { SURE }[usize::from(self.is_open)];
            // A word's first sound is faint, so the step before a sure one is kept too.
            let latest = if self.is_open { lag } else { lag.saturating_sub(1) };
            let is_speech = self.latest_log_odds[latest..=lag].iter().any(|&log_odds| log_odds > needed);
            if !is_speech && lag < deadline {
                return;
            }
            self.is_open = is_speech;
            let step = self.undecided.pop_front().expect("one for each lag");
            self.admit(step);
        }
    }

    fn admit(&mut self, step: Step) {
        if self.is_open {
            self.queued += step.samples.len();
            self.queue.push_back(Step { kept_at: self.next_start, ..step });
        }
    }

    /// Samples of speech that are waiting.
    pub fn queued(&self) -> usize {
        self.queued
    }

    /// The position that the audio must reach before `count` samples of speech can be waiting.
    pub fn earliest_with(&self, count: usize) -> u64 {
        let missing = count.saturating_sub(self.queued + self.undecided.len() * STEP_SAMPLES);
        self.next_start + missing.max(1).next_multiple_of(STEP_SAMPLES) as u64
    }

    /// Takes the next samples of speech: `most`, or all that are waiting.
    pub fn take(&mut self, most: usize) -> Vec<f32> {
        let count = most.min(self.queued);
        self.queued -= count;
        let mut speech = Vec::with_capacity(count);
        while speech.len() < count {
            let Step { start, samples, kept_at } = &self.queue[0];
            self.needed = *kept_at;
            let part = &samples[self.taken..samples.len().min(self.taken + count - speech.len())];
            self.clock.advance(start + self.taken as u64, part.len());
            speech.extend_from_slice(part);
            self.taken += part.len();
            if self.taken == samples.len() {
                self.taken = 0;
                self.queue.pop_front();
            }
        }
        speech
    }
}
