//! Where in the audio the recent speech was. Positions count samples of speech, and times are the audio's.

use std::collections::VecDeque;
use std::ops::Range;

use crate::engine::RECALL_SAMPLES;
use crate::seconds_in;

#[derive(Default)]
pub struct Clock {
    /// Where speech resumed, and how much audio had been dropped by then.
    resumptions: VecDeque<(u64, u64)>,
    position: u64,
    first_start: Option<u64>,
}

impl Clock {
    /// Notes `count` more samples of speech, which began at this sample of the audio.
    pub(super) fn advance(&mut self, in_audio: u64, count: usize) {
        self.first_start.get_or_insert(in_audio);
        let dropped = in_audio - self.position;
        if self.resumptions.back().is_none_or(|&(_, before)| before != dropped) {
            self.resumptions.push_back((self.position, dropped));
        }
        self.position += count as u64;
        while self.resumptions.get(1).is_some_and(|&(position, _)| position + RECALL_SAMPLES < self.position) {
            self.resumptions.pop_front();
        }
    }

    /// The speech taken so far.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// When the first speech of all started.
    pub fn opening_seconds(&self) -> f64 {
        seconds_in(self.first_start.unwrap_or(0))
    }

    /// When the speech from `position` on starts.
    pub fn start_seconds(&self, position: u64) -> f64 {
        self.seconds(position, position)
    }

    /// When the speech before `position` ends.
    pub fn end_seconds(&self, position: u64) -> f64 {
        self.seconds(position, position.saturating_sub(1))
    }

    fn seconds(&self, position: u64, resumed_by: u64) -> f64 {
        let resumption = self.resumptions.iter().rfind(|&&(resumed, _)| resumed <= resumed_by);
        seconds_in(position + resumption.map_or(0, |&(_, dropped)| dropped))
    }

    /// The position of the longest pause in `span`.
    pub fn longest_pause(&self, span: Range<u64>) -> Option<u64> {
        let pauses = self.resumptions.iter().zip(self.resumptions.iter().skip(1));
        let within = pauses.filter(|(_, (position, _))| span.contains(position));
        within.max_by_key(|((_, before), (_, after))| after - before).map(|(_, &(position, _))| position)
    }
}
