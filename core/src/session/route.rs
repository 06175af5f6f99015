//! `route`: looks at the opening speech as it grows, and stops at the first decision.

use super::ear::Ear;
use super::stretch::{BLOCK_SAMPLES, Stretch};
use super::{Findings, Policy, Tick};
use crate::engine::{SECOND, TICK_SAMPLES};
use crate::{Outcome, seconds_in};

/// Each look is another chance to be wrong, so stopping early takes more than the threshold.
pub const MOST_RISK: f64 = 1.0 / 3.0;
/// The ticks at which the first block is scored, besides when it is half full and full, as all are.
const EARLY_LOOKS: [u64; 4] = [2, 4, 6, 12];
/// Those that only bring a decision a little sooner, and are left out in a hurry.
const MINOR_LOOKS: [u64; 3] = [2, 6, 12];
const TICKS_BETWEEN_LATE_LOOKS: u64 = 8;
/// Less speech seldom settles anything that the cheapest scorer leaves open.
const STUDIED_FROM_SAMPLES: u64 = 2 * SECOND;

fn is_look(tick: u64) -> bool {
    EARLY_LOOKS.contains(&tick) || tick.is_multiple_of(TICKS_BETWEEN_LATE_LOOKS)
}

pub struct Route {
    stretch: Stretch,
    give_up_seconds: f64,
    is_over: bool,
}

impl Route {
    pub fn new(give_up_seconds: f64) -> Self {
        Self { stretch: Stretch::default(), give_up_seconds, is_over: false }
    }
}

impl Policy for Route {
    fn hear(&mut self, ear: &mut Ear, speech: Vec<f32>, is_last: bool) -> Tick {
        ear.listener.hear(&speech, is_last);
        let (now, tick) = (ear.now(), ear.now() / TICK_SAMPLES);
        self.is_over = is_last || seconds_in(now) >= self.give_up_seconds;
        if !self.is_over && !ear.is_incremental() {
            let next_look = (tick + 1..).find(|&tick| is_look(tick)).expect("looks never end");
            let stale_from = if MINOR_LOOKS.contains(&tick) { now } else { next_look * TICK_SAMPLES };
            // A full block must be scored, or the next span would be too long.
            if !is_look(tick) || (!now.is_multiple_of(BLOCK_SAMPLES) && ear.skips_to(stale_from)) {
                return Tick::Quiet;
            }
        }
        let is_worth_study = self.is_over || now >= STUDIED_FROM_SAMPLES;
        self.stretch.rescore(now, |span, known| if is_worth_study { ear.study(span, known) } else { ear.glance(span) });
        if self.stretch.is_block_full() {
            self.stretch.settle();
        }
        let (judge, evidence) = (&ear.judge, self.stretch.evidence());
        // At first, any speech at all can pass for a language that the model favours.
        let is_too_soon = !is_worth_study && !judge.is_sure_without_favour(&evidence);
        let is_unknown = judge.decide(&evidence).is_some_and(|decision| decision.outcome == Outcome::UnknownLanguage);
        self.is_over |= (judge.is_sure(&evidence) && !is_too_soon) || (is_unknown && self.stretch.blocks_settled > 0);
        if self.is_over { Tick::Over } else { Tick::News }
    }

    fn findings(&self, ear: &Ear) -> Findings {
        let evidence = self.stretch.evidence();
        let seconds = ear.gate.clock.opening_seconds()..ear.gate.clock.end_seconds(ear.now());
        let segments = Vec::from_iter(ear.judge.segment(&evidence, seconds).filter(|_| self.is_over));
        Findings { is_withheld: !self.is_over, segments, ..Findings::of(ear, evidence) }
    }
}
