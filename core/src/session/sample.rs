//! `sample`: judges a few windows spread over the speech.
//!
//! A stream's length is not known until it ends. So every window is kept at first, and whenever
//! there are too many, every other one is let go, and the next are taken twice as far apart. The audio
//! between them is skipped, so the work grows with the logarithm of the length.

use std::ops::Range;

use super::coverage::Coverage;
use super::ear::{Ear, Judge};
use super::timeline::Timeline;
use super::{Findings, Policy, Tick};
use crate::engine::{LONGEST_SPAN_SAMPLES, Listener, SECOND, TICK_SAMPLES};
use crate::gate::LEAST_SKIP_SAMPLES;
use crate::score::Evidence;
use crate::seconds_in;

const WINDOW_SAMPLES: u64 = 4 * SECOND;
const MOST_KEPT: usize = 12;
const JUDGED: usize = 3;
/// How many of those may be given to the costlier scorers.
const MOST_STUDIED: usize = 2;

struct Window {
    speech: Vec<f32>,
    /// The position of its start in the speech that was heard.
    start: u64,
    seconds: Range<f64>,
}

#[derive(Default)]
pub struct Sample {
    windows: Vec<Window>,
    /// The least time from the start of one window to that of the next.
    spacing_seconds: f64,
    coverage: Coverage,
    timeline: Timeline,
    samples_judged: u64,
}

impl Sample {
    fn keep(&mut self, ear: &mut Ear, speech: Vec<f32>) {
        let (clock, is_full) = (&ear.gate.clock, |window: &Window| window.speech.len() as u64 == WINDOW_SAMPLES);
        if self.windows.last().is_none_or(is_full) {
            let start = ear.now() - speech.len() as u64;
            let start_seconds = clock.start_seconds(start);
            if speech.is_empty() || start_seconds < self.next_start_seconds() {
                return self.skip_to_next(ear);
            }
            if self.windows.len() == MOST_KEPT {
                self.thin();
            }
            self.windows.push(Window { speech: Vec::new(), start, seconds: start_seconds..0.0 });
        }
        let window = self.windows.last_mut().expect("one is open");
        window.speech.extend(speech);
        window.seconds.end = clock.end_seconds(ear.now());
    }

    fn skip_to_next(&mut self, ear: &mut Ear) {
        let (now_seconds, next_start) =
            (ear.gate.clock.end_seconds(ear.now()), (self.next_start_seconds() * SECOND as f64) as u64);
        if self.coverage.is_long_enough(now_seconds) && next_start >= ear.gate.needed + LEAST_SKIP_SAMPLES {
            self.coverage.skip(now_seconds..seconds_in(next_start), ear.now());
            ear.gate.skip_to(next_start);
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

    /// Those nearest to the middles of equal parts of the speech, each with how many parts it stands for. If there
    /// is little speech, all of it is one window.
    fn chosen(&mut self, speech_samples: u64) -> Vec<(Window, u64)> {
        let windows = std::mem::take(&mut self.windows);
        if speech_samples <= LONGEST_SPAN_SAMPLES {
            let join = |a: Window, b: Window| Window {
                speech: [a.speech, b.speech].concat(),
                seconds: a.seconds.start..b.seconds.end,
                ..a
            };
            return Vec::from_iter(windows.into_iter().reduce(join).map(|window| (window, 1)));
        }
        let place = |window: &Window| self.coverage.seconds_before(window.start + window.speech.len() as u64 / 2);
        let (places, total) = (Vec::from_iter(windows.iter().map(place)), self.coverage.seconds_before(speech_samples));
        let mut counts = vec![0; windows.len()];
        for part in 0..JUDGED {
            let distance = |index: &usize| (places[*index] - total * (part as f64 + 0.5) / JUDGED as f64).abs();
            counts[(0..places.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there is speech")] += 1;
        }
        windows.into_iter().zip(counts).filter(|&(_, count)| count > 0).collect()
    }

    fn judge(&mut self, ear: &Ear) {
        self.coverage.end(seconds_in(ear.gate.pushed()), ear.now());
        let (windows, judge) = (self.chosen(ear.now()), &ear.judge);
        let hear = |(window, _): &(Window, _)| {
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
        self.samples_judged = heard.iter().map(|(_, span)| span.end).sum();
        self.timeline = pooled(judge, &windows, &parts);
    }
}

/// Only windows that are probably in one language are added up, since a sum over two can favour a third between them.
fn pooled(judge: &Judge, windows: &[(Window, u64)], parts: &[Evidence]) -> Timeline {
    let (mut timeline, mut groups) = (Timeline::default(), Vec::<(Evidence, u64)>::new());
    for ((window, count), part) in windows.iter().zip(parts).filter(|(_, part)| part.frames > 0) {
        let samples = count * window.speech.len() as u64;
        match groups.iter_mut().find(|(group, _)| judge.surprise(group, part) < 0.0) {
            Some(group) => *group = (group.0.plus(part), group.1 + samples),
            None => groups.push((part.clone(), samples)),
        }
    }
    groups.iter().for_each(|(evidence, samples)| timeline.add(judge, evidence, *samples, None));
    if let Some((main, _)) = groups.iter().max_by_key(|(_, samples)| *samples) {
        let agreeing = windows.iter().zip(parts).filter(|(_, part)| judge.leader(part) == judge.leader(main));
        timeline.segments =
            agreeing.filter_map(|((window, _), _)| judge.segment(main, window.seconds.clone())).collect();
    }
    timeline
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
            log_likelihoods: self.timeline.log_likelihoods(&ear.judge),
            segments: self.timeline.segments.clone(),
            speech_samples: self.samples_judged,
            ..Findings::of(ear, self.timeline.evidence())
        }
    }
}
