//! Keeps the speech and drops the silence, remembering where in the audio each part was.

mod energy;

use std::collections::VecDeque;

use self::energy::EnergyDetector;
use crate::{HOP_SAMPLES, seconds_in};

/// Quiet sounds on either side of a loud one are part of the word.
const LEAD_IN_HOPS: u64 = 8;
const HANGOVER_HOPS: u64 = 10;

/// Samples go in; the speech among them queues up, joined end to end.
#[derive(Default)]
pub struct Gate {
    detector: EnergyDetector,
    partial_hop: Vec<f32>,
    /// The latest dropped hops, which become a lead-in if speech follows.
    held: VecDeque<f32>,
    hops_heard: u64,
    open_until_hop: u64,
    queue: Vec<f32>,
    queue_start: usize,
    samples_taken: u64,
    /// Where speech resumed, as positions in the speech and in the audio.
    resumptions: VecDeque<(u64, u64)>,
    first_speech_sample: Option<u64>,
}

impl Gate {
    pub fn push(&mut self, mut samples: &[f32]) {
        self.queue.drain(..std::mem::take(&mut self.queue_start));
        if !self.partial_hop.is_empty() {
            let (head, rest) = samples.split_at(samples.len().min(HOP_SAMPLES - self.partial_hop.len()));
            self.partial_hop.extend_from_slice(head);
            let Ok(hop) = <[f32; HOP_SAMPLES]>::try_from(self.partial_hop.as_slice()) else { return };
            self.partial_hop.clear();
            self.push_hops(&[hop]);
            samples = rest;
        }
        let (hops, rest) = samples.as_chunks();
        self.push_hops(hops);
        self.partial_hop.extend_from_slice(rest);
    }

    fn push_hops(&mut self, hops: &[[f32; HOP_SAMPLES]]) {
        for (hop, power) in hops.iter().zip(energy::powers(hops)) {
            if self.detector.is_loud(power) {
                if !self.held.is_empty() || self.first_speech_sample.is_none() {
                    self.resume();
                }
                self.open_until_hop = self.hops_heard + 1 + HANGOVER_HOPS;
            }
            if self.hops_heard < self.open_until_hop {
                self.queue.extend_from_slice(hop);
            } else {
                if self.held.len() == LEAD_IN_HOPS as usize * HOP_SAMPLES {
                    self.held.drain(..HOP_SAMPLES);
                }
                self.held.extend(hop);
            }
            self.hops_heard += 1;
        }
    }

    fn resume(&mut self) {
        let in_audio = self.hops_heard * HOP_SAMPLES as u64 - self.held.len() as u64;
        self.first_speech_sample.get_or_insert(in_audio);
        self.resumptions.push_back((self.samples_taken + self.queued() as u64, in_audio));
        self.queue.extend_from_slice(self.held.make_contiguous());
        self.held.clear();
    }

    /// Samples of speech that are waiting.
    pub fn queued(&self) -> usize {
        self.queue.len() - self.queue_start
    }

    /// Takes the next `count` samples of speech, which must be [`queued`](Self::queued).
    pub fn take(&mut self, count: usize) -> &[f32] {
        self.samples_taken += count as u64;
        while self.resumptions.get(1).is_some_and(|&(in_speech, _)| in_speech < self.samples_taken) {
            self.resumptions.pop_front();
        }
        self.queue_start += count;
        &self.queue[self.queue_start - count..self.queue_start]
    }

    /// The length of the speech taken so far.
    pub fn speech_seconds(&self) -> f64 {
        seconds_in(self.samples_taken)
    }

    /// The times in the audio at which the speech taken so far starts and ends.
    pub fn span_seconds(&self) -> (f64, f64) {
        let (in_speech, in_audio) = self.resumptions.front().copied().unwrap_or_default();
        (seconds_in(self.first_speech_sample.unwrap_or(0)), seconds_in(in_audio + self.samples_taken - in_speech))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{babble, noise};

    fn gated(samples: &[f32]) -> Gate {
        let mut gate = Gate::default();
        gate.push(samples);
        gate.take(gate.queued());
        gate
    }

    #[test]
    fn silence_steady_noise_an_offset_and_a_click_are_dropped() {
        let mut click = vec![0.0; 16_000];
        click[8_000] = 0.9;
        for samples in [vec![0.0; 80_000], noise(1, 80_000, 0.1), vec![0.4; 80_000], click] {
            assert_eq!(gated(&samples).speech_seconds(), 0.0);
        }
    }

    #[test]
    fn speech_is_kept_at_any_level_and_its_times_are_true() {
        for gain in [1.0, 0.02] {
            let speech: Vec<f32> = babble(1, 16_000).iter().map(|sample| sample * gain).collect();
            let pause = noise(2, 24_000, 0.001 * gain);
            let gate = gated(&[&pause[..], &speech, &pause, &speech, &pause].concat());
            let (start, end) = gate.span_seconds();
            assert!((3.8..4.4).contains(&gate.speech_seconds()), "{}", gate.speech_seconds());
            assert!((start - 3.0).abs() < 0.15 && (end - 10.0).abs() < 0.15, "{start} to {end}");
        }
    }
}
