//! `track`: follows all of the speech, and notices when its language changes.
//!
//! While nothing changes, the cheapest scorer probes each few seconds. A probe that the language so
//! far explains badly opens a doubt: the speech from there on is studied as it grows, until it
//! proves to be a switch or more of the same.

use super::ear::Ear;
use super::stretch::{BLOCK_SAMPLES, Stretch};
use super::timeline::Timeline;
use super::{Findings, Policy, Tick};
use crate::engine::{LONGEST_SPAN_SAMPLES, SECOND, TICK_SAMPLES};
use crate::score::Evidence;
use crate::seconds_in;

/// Log Bayes factors for a switch: that keeps a doubt open, that drops one though another language
/// leads, and that proves one.
const DOUBT_FROM: f64 = -0.15;
const SAME_BELOW: f64 = -0.5;
const SWITCH_FROM: f64 = 1.25;
/// A probe can speak against a switch by up to the log of the number of answers. One that does so
/// by less than this share of that opens a doubt.
const REASSURING_SHARE: f64 = 0.2;
/// A voice that has fooled the probes will do so again, so each false alarm raises that bar by this
/// much, up to a limit. It sinks back a little at each probe.
const WARINESS_PER_ALARM: f64 = 0.3;
const MOST_WARINESS: f64 = 1.0;
const WARINESS_KEPT: f64 = 0.95;
/// One odd phrase can pass for another language, so a switch needs one more for each second short of this.
const AMPLE_SECONDS: f64 = 4.0;

const OPENING_SAMPLES: u64 = 4 * SECOND;
const PROBE_SAMPLES: u64 = 2 * SECOND;
/// A doubt, and then a new language that is still unsure, is studied every second between these lengths.
/// A strong doubt is studied at once.
const FIRST_LOOK_SAMPLES: u64 = 3 * SECOND;
const FRESH_SAMPLES: u64 = 5 * SECOND;
/// A switch is put at the longest pause this near to the probe that noticed it.
const PAUSE_SEARCH_SAMPLES: u64 = 5 * SECOND / 4;
/// A doubt that is still open after this many blocks is dropped.
const MOST_DOUBT_BLOCKS: u32 = 3;
/// While a stretch is unsure, this many blocks are studied, and then one in every few.
const FIRST_BLOCKS_STUDIED: u32 = 3;
const BLOCKS_BETWEEN_STUDIES: u32 = 4;

struct Doubt {
    stretch: Stretch,
    /// When the speech before it ends, and its own starts.
    boundary_seconds: (f64, f64),
    surprise: f64,
    next_look: u64,
}

#[derive(Default)]
pub struct Track {
    past: Timeline,
    current: Stretch,
    /// When `current` starts, once there has been a switch.
    switch_seconds: Option<f64>,
    doubt: Option<Doubt>,
    wariness: f64,
    /// Of the speech after `current`. It serves only an update.
    preview: Evidence,
    wants_updates: bool,
}

impl Track {
    pub fn new(wants_updates: bool) -> Self {
        Self { wants_updates, ..Self::default() }
    }

    fn probe(&mut self, ear: &mut Ear, is_last: bool) -> Tick {
        let span = self.current.block.end..ear.now();
        let (length, is_opening) = (span.end - span.start, span.start == 0);
        let is_fresh = self.current.start > 0 && span.end - self.current.start <= FRESH_SAMPLES;
        if is_fresh && length >= SECOND && !ear.is_incremental() && !ear.judge.is_sure(&self.current.evidence()) {
            self.current.rescore(span.end, |span, known| ear.study(span, known));
            return Tick::News;
        }
        if length < if is_opening { OPENING_SAMPLES } else { PROBE_SAMPLES } && !is_last {
            let is_due = ear.is_incremental() || (is_opening && length.is_multiple_of(SECOND));
            if !(self.wants_updates && is_due) || ear.skips_to(span.end + SECOND) {
                return Tick::Quiet;
            }
            self.preview = ear.glance(span);
            return Tick::News;
        }
        let is_stale = !is_opening && ear.skips_to(span.end + PROBE_SAMPLES);
        let is_scored = (length >= SECOND || ear.is_incremental()) && !is_stale;
        let probe = if is_scored { ear.glance(span.clone()) } else { Evidence::default() };
        let surprise = ear.judge.surprise(&self.current.evidence(), &probe);
        let reassuring = DOUBT_FROM.min(-REASSURING_SHARE * (ear.judge.question.answer_count() as f64).ln());
        let bar = reassuring + self.wariness.min(MOST_WARINESS);
        self.wariness *= WARINESS_KEPT;
        if surprise > bar && length >= SECOND {
            self.open_doubt(ear, if surprise > SWITCH_FROM { PROBE_SAMPLES } else { FIRST_LOOK_SAMPLES });
        } else {
            self.current.extend(span.end, &probe);
        }
        Tick::News
    }

    fn open_doubt(&mut self, ear: &mut Ear, first_look_samples: u64) {
        let (current, clock) = (&mut self.current, &ear.gate.clock);
        let earliest = (current.block.end.saturating_sub(PAUSE_SEARCH_SAMPLES)).max(current.start + SECOND);
        let latest = (current.block.end + PAUSE_SEARCH_SAMPLES).min(ear.now() - SECOND / 2);
        let boundary = clock.longest_pause(earliest..latest).unwrap_or(current.block.end);
        let boundary_seconds = (clock.end_seconds(boundary), clock.start_seconds(boundary));
        let mut start = (boundary + TICK_SAMPLES / 2) / TICK_SAMPLES * TICK_SAMPLES;
        if ear.is_incremental() || current.blocks_settled == 0 {
            start = start.max(current.block.start);
            current.rescore(start, |span, known| ear.study(span, known));
        }
        self.doubt = Some(Doubt {
            stretch: Stretch::starting_at(start),
            boundary_seconds,
            surprise: 0.0,
            next_look: start + first_look_samples,
        });
    }

    fn pursue(&mut self, ear: &mut Ear, mut doubt: Doubt, is_last: bool) -> Tick {
        let (now, before, judge) = (ear.now(), self.current.evidence(), &ear.judge);
        if now < doubt.next_look && !is_last {
            self.doubt = Some(doubt);
            return Tick::Quiet;
        }
        let is_same = |evidence: &Evidence| {
            judge.surprise(&before, evidence)
                < if judge.leader(evidence) == judge.leader(&before) { DOUBT_FROM } else { SAME_BELOW }
        };
        doubt.stretch.rescore(now, |span, known| ear.listener.judge(span, &|evidence| is_same(&known.plus(evidence))));
        let (evidence, length) = (doubt.stretch.evidence(), now - doubt.stretch.start);
        doubt.surprise = judge.surprise(&before, &evidence);
        if doubt.stretch.is_block_full() {
            doubt.stretch.settle();
        }

        let proof = SWITCH_FROM + (AMPLE_SECONDS - seconds_in(length)).max(0.0);
        if doubt.surprise > proof && length >= PROBE_SAMPLES && judge.leader(&evidence) != judge.leader(&before) {
            let (end_seconds, start_seconds) = doubt.boundary_seconds;
            let seconds =
                self.switch_seconds.replace(start_seconds).unwrap_or(ear.gate.clock.opening_seconds())..end_seconds;
            self.past.add(judge, &before, doubt.stretch.start - self.current.start, judge.segment(&before, seconds));
            self.current = doubt.stretch;
        } else if is_same(&evidence) || is_last || doubt.stretch.blocks_settled == MOST_DOUBT_BLOCKS {
            self.current.extend(now, &evidence);
            self.wariness += WARINESS_PER_ALARM;
        } else {
            let wait = match length {
                _ if ear.is_incremental() => 0,
                ..FRESH_SAMPLES => SECOND,
                _ => BLOCK_SAMPLES,
            };
            doubt.next_look = (now + wait).min(doubt.stretch.block.start + BLOCK_SAMPLES);
            self.doubt = Some(doubt);
        }
        Tick::News
    }

    /// Probes are weak evidence. They stand only where they bear out what is sure already.
    fn close_block(&mut self, ear: &mut Ear) {
        let (current, judge) = (&mut self.current, &ear.judge);
        let (evidence, index) = (current.evidence(), current.blocks_settled);
        let is_borne_out =
            index > 0 && judge.is_sure(&evidence) && judge.leader(&evidence) == judge.leader(&current.settled);
        let length = current.block.end - current.block.start;
        if !is_borne_out && !ear.is_incremental() && length <= LONGEST_SPAN_SAMPLES {
            let is_due = index < FIRST_BLOCKS_STUDIED || index.is_multiple_of(BLOCKS_BETWEEN_STUDIES);
            let is_worth_study = is_due && (index == 0 || length >= SECOND);
            current.rescore(current.block.end, |span, known| {
                if is_worth_study { ear.study(span, known) } else { Evidence::default() }
            });
        }
        current.settle();
    }
}

impl Policy for Track {
    fn hear(&mut self, ear: &mut Ear, speech: Vec<f32>, is_last: bool) -> Tick {
        ear.listener.hear(&speech, is_last);
        self.preview = Evidence::default();
        let mut tick = if self.doubt.is_none() { self.probe(ear, is_last) } else { Tick::Quiet };
        if let Some(doubt) = self.doubt.take() {
            tick = tick.max(self.pursue(ear, doubt, is_last));
        }
        if is_last || (self.doubt.is_none() && self.current.is_block_full()) {
            self.close_block(ear);
        }
        if is_last { Tick::Over } else { tick }
    }

    fn findings(&self, ear: &Ear) -> Findings {
        let (judge, mut timeline) = (&ear.judge, self.past.clone());
        let current = self.current.evidence().plus(&self.preview);
        let seconds =
            self.switch_seconds.unwrap_or(ear.gate.clock.opening_seconds())..ear.gate.clock.end_seconds(ear.now());
        // News of a switch cannot wait until the new language is beyond doubt.
        let is_fresh = self.current.start > 0 && self.current.blocks_settled == 0;
        let segment = if is_fresh { judge.likely_segment(&current, seconds) } else { judge.segment(&current, seconds) };
        timeline.add(judge, &current, ear.now() - self.current.start, segment);
        let mut present = vec![(current, 1.0)];
        if let Some(Doubt { stretch, surprise, .. }) = &self.doubt
            && stretch.evidence().frames > 0
        {
            let switched = 1.0 / (1.0 + (SWITCH_FROM - surprise).exp());
            present[0].1 -= switched;
            present.push((stretch.evidence(), switched));
        }
        Findings {
            log_likelihoods: timeline.log_likelihoods(judge),
            evidence: timeline.evidence(),
            speech_samples: ear.now(),
            segments: timeline.segments,
            present,
            is_withheld: false,
        }
    }
}
