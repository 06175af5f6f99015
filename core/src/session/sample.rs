//! `sample`: judges a few windows spread over the speech.
//!
//! A stream's length is not known until it ends. So every window is kept at first, and whenever
//! there are too many, every other one is let go, and the next are taken twice as far apart. The audio
//! between them is skipped, so the work grows with the logarithm of the length.

use std::ops::Range;

use super::ear::Ear;
use super::{Findings, Policy, Tick};
use crate::Segment;
use crate::engine::{LONGEST_SPAN_SAMPLES, Listener, SECOND, TICK_SAMPLES};
use crate::gate::LEAST_SKIP_SAMPLES;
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
    /// The least time from the start of one window to that of the next.
    spacing_seconds: f64,
    evidence: Evidence,
    segments: Vec<Segment>,
    samples_judged: u64,
}

impl Sample {
    fn keep(&mut self, ear: &mut Ear, speech: Vec<f32>) {
        let (clock, is_full) = (&ear.gate.clock, |window: &Window| window.speech.len() as u64 == WINDOW_SAMPLES);
        if self.windows.last().is_none_or(is_full) {
            let start_seconds = clock.start_seconds(ear.now() - speech.len() as u64);
            if speech.is_empty() || start_seconds < self.next_start_seconds() {
                return;
            }
            if self.windows.len() == MOST_KEPT {
                self.thin();
            }
            self.windows.push(Window { speech: Vec::new(), seconds: start_seconds..0.0 });
        }
        let window = self.windows.last_mut().expect("one is open");
        window.speech.extend(speech);
        window.seconds.end = clock.end_seconds(ear.now());
        if is_full(window) {
            let next_start = (self.next_start_seconds() * SECOND as f64) as u64;
            if next_start >= ear.gate.needed + LEAST_SKIP_SAMPLES {
                ear.gate.skip_to(next_start);
            }
        }
    }

    fn next_start_seconds(&self) -> f64 {
        self.windows.last().map_or(0.0, |window| window.seconds.start + self.spacing_seconds)
    }

    /// The spacing follows the median gap, since a hold would stretch the mean.
    fn thin(&mut self) {
        let mut gaps =
            Vec::from_iter(self.windows.windows(2).map(|pair| pair[1].seconds.start - pair[0].seconds.start));
        gaps.sort_by(f64::total_cmp);
        self.spacing_seconds = 2.0 * gaps[gaps.len() / 2];
        self.windows = self.windows.drain(..).step_by(2).collect();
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
            let mut listener = judge.listen();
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
