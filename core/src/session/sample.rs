//! `sample`: judges a few windows spread over the speech.
//!
//! A stream's length is not known until it ends. So every window is kept at first, and whenever
//! there are too many, every other one is let go.

use std::ops::Range;

use super::ear::Ear;
use super::{Findings, Policy, Tick};
use crate::Segment;
use crate::engine::{LONGEST_SPAN_SAMPLES, Listener, SECOND, TICK_SAMPLES};
use crate::score::Evidence;

const WINDOW_SAMPLES: u64 = 4 * SECOND;
const MOST_KEPT: usize = 12;
const JUDGED: usize = 3;
/// How many of those may be given to the costlier scorers.
const MOST_STUDIED: usize = 2;

struct Window {
    speech: Vec<f32>,
    seconds: Range<f64>,
}

#[derive(Default)]
pub struct Sample {
    windows: Vec<Window>,
    /// One window in two to this power is kept.
    thinnings: u32,
    evidence: Evidence,
    segments: Vec<Segment>,
    samples_judged: u64,
}

impl Sample {
    fn keep(&mut self, ear: &Ear, speech: Vec<f32>) {
        let (clock, start) = (&ear.gate.clock, ear.now() - speech.len() as u64);
        if speech.is_empty() || !(start / WINDOW_SAMPLES).is_multiple_of(1 << self.thinnings) {
            return;
        }
        if start.is_multiple_of(WINDOW_SAMPLES) {
            if self.windows.len() == MOST_KEPT {
                self.windows = self.windows.drain(..).step_by(2).collect();
                self.thinnings += 1;
            }
            self.windows.push(Window { speech: Vec::new(), seconds: clock.start_seconds(start)..0.0 });
        }
        if let Some(window) = self.windows.last_mut() {
            window.speech.extend(speech);
            window.seconds.end = clock.end_seconds(ear.now());
        }
    }

    /// The middles of equal parts of the speech, or all of it if there is little.
    fn chosen(&mut self, speech_samples: u64) -> Vec<Window> {
        let windows = std::mem::take(&mut self.windows);
        if speech_samples <= LONGEST_SPAN_SAMPLES {
            let join = |a: Window, b: Window| Window {
                speech: [a.speech, b.speech].concat(),
                seconds: a.seconds.start..b.seconds.end,
            };
            return Vec::from_iter(windows.into_iter().reduce(join));
        }
        let middles: [_; JUDGED] = std::array::from_fn(|part| (2 * part + 1) * windows.len() / (2 * JUDGED));
        windows.into_iter().enumerate().filter(|(index, _)| middles.contains(index)).map(|(_, window)| window).collect()
    }

    fn judge(&mut self, ear: &Ear) {
        let (windows, judge) = (self.chosen(ear.now()), &ear.judge);
        let hear = |window: &Window| {
            let mut listener = judge.engine.clone().listen();
            let ticks = window.speech.chunks(TICK_SAMPLES as usize);
            (1..=ticks.len()).rev().zip(ticks).for_each(|(left, tick)| listener.hear(tick, left == 1));
            (listener, 0..window.speech.len() as u64)
        };
        let mut heard: Vec<(Box<dyn Listener>, _)> = windows.iter().map(hear).collect();
        let mut parts: Vec<_> =
            heard.iter_mut().map(|(listener, span)| listener.judge(span.clone(), &|_| true)).collect();
        for (index, (listener, span)) in heard.iter_mut().enumerate().take(MOST_STUDIED) {
            if !judge.is_sure(&parts.iter().sum()) {
                parts[index] = listener.judge(span.clone(), &|_| false);
            }
        }
        self.evidence = parts.iter().sum();
        self.samples_judged = heard.iter().map(|(_, span)| span.end).sum();
        let agreeing =
            windows.into_iter().zip(&parts).filter(|(_, part)| judge.leader(part) == judge.leader(&self.evidence));
        self.segments = agreeing.filter_map(|(window, _)| judge.segment(&self.evidence, window.seconds)).collect();
    }
}

impl Policy for Sample {
    fn hear(&mut self, ear: &mut Ear, speech: Vec<f32>, is_last: bool) -> Tick {
        self.keep(ear, speech);
        if !is_last {
            return Tick::Quiet;
        }
        self.judge(ear);
        Tick::Over
    }

    fn findings(&self, ear: &Ear) -> Findings {
        Findings {
            segments: self.segments.clone(),
            speech_samples: self.samples_judged,
            ..Findings::of(ear, self.evidence.clone())
        }
    }
}
