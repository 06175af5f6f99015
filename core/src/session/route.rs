//! `route`: looks at the opening speech as it grows, and stops at the first decision.

use super::ear::Ear;
use super::stretch::{BLOCK_SAMPLES, Stretch};
use super::{Findings, Policy, Tick};
use crate::decide::Decision;
use crate::engine::SECOND;
use crate::{Outcome, seconds_in};

/// Each look is another chance to be wrong, so stopping early takes more than the threshold.
pub const MOST_RISK: f64 = 1.0 / 3.0;
/// From here on the networks take few more looks, and the threshold itself is enough.
const THRESHOLD_FROM_SAMPLES: u64 = 4 * SECOND;
/// A minor look is taken only if the last one came within this factor of the risk that stops the call.
const NEAR: f64 = 4.0;
/// Less speech seldom settles anything that the cheapest scorer leaves open.
const STUDIED_FROM_SAMPLES: u64 = 2 * SECOND;

/// A time to score the open block. The major ones double, so that all together cost about twice the last.
enum Look {
    First,
    /// With the position of the next.
    Major(u64),
    /// It only brings a decision a little sooner.
    Minor,
    /// The block is full, and the next span would be too long without it.
    Due,
}

impl Look {
    fn at(position: u64) -> Option<Self> {
        match (position / SECOND, position % SECOND, position % BLOCK_SAMPLES) {
            (_, 1.., _) => None,
            (.., 0) => Some(Self::Due),
            (1, ..) => Some(Self::First),
            (2 | 4, ..) => Some(Self::Major(2 * position)),
            (3 | 6, ..) => Some(Self::Minor),
            (.., in_block) => (in_block == BLOCK_SAMPLES / 2).then_some(Self::Minor),
        }
    }
}

pub struct Route {
    stretch: Stretch,
    give_up_seconds: f64,
    is_near: bool,
    is_over: bool,
}

impl Route {
    pub fn new(give_up_seconds: f64) -> Self {
        Self { stretch: Stretch::default(), give_up_seconds, is_near: false, is_over: false }
    }

    fn looks_now(&self, ear: &mut Ear) -> bool {
        match Look::at(ear.now()) {
            None => false,
            Some(Look::First) => !ear.skips_to(ear.now()),
            Some(Look::Minor) => self.is_near && !ear.skips_to(ear.now()),
            Some(Look::Major(next)) => !ear.skips_to(next),
            Some(Look::Due) => true,
        }
    }
}

impl Policy for Route {
    fn hear(&mut self, ear: &mut Ear, speech: Vec<f32>, is_last: bool) -> Tick {
        ear.listener.hear(&speech, is_last);
        let now = ear.now();
        self.is_over = is_last || seconds_in(now) >= self.give_up_seconds;
        if !self.is_over && !ear.is_incremental() && !self.looks_now(ear) {
            return Tick::Quiet;
        }
        let is_worth_study = self.is_over || now >= STUDIED_FROM_SAMPLES;
        let score = |span, known: &_| if is_worth_study { ear.study_for_good(span, known) } else { ear.glance(span) };
        self.stretch.rescore(now, score);
        if self.stretch.is_block_full() {
            self.stretch.settle();
        }
        let (judge, evidence) = (&ear.judge, self.stretch.evidence());
        if let Some(Decision { risk, outcome, .. }) = judge.decide(&evidence) {
            let most_risk = if now >= THRESHOLD_FROM_SAMPLES && !ear.is_incremental() { 1.0 } else { MOST_RISK };
            // At first, any speech at all can pass for a language that the model favours.
            let is_sure = risk <= most_risk && (is_worth_study || judge.is_sure_without_favour(&evidence));
            self.is_over |= is_sure || (outcome == Outcome::UnknownLanguage && self.stretch.blocks_settled > 0);
            self.is_near = risk <= NEAR * MOST_RISK;
        }
        if self.is_over { Tick::Over } else { Tick::News }
    }

    fn findings(&self, ear: &Ear) -> Findings {
        let evidence = self.stretch.evidence();
        let seconds = ear.gate.clock.opening_seconds()..ear.gate.clock.end_seconds(ear.now());
        let segments = Vec::from_iter(ear.judge.segment(&evidence, seconds).filter(|_| self.is_over));
        Findings { is_withheld: !self.is_over, segments, ..Findings::of(ear, evidence) }
    }
}
