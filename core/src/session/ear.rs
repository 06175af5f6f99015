//! What every mode works with: the speech so far, an engine to score it, and the caller's question.

use std::ops::Range;
use std::sync::Arc;

use crate::decide::{Decision, Question, UNKNOWN_BAR};
use crate::engine::{Engine, Listener};
use crate::gate::Gate;
use crate::score::Evidence;
use crate::whisper::Threads;
use crate::{Language, Outcome, Segment};

/// Turns evidence into decisions.
pub struct Judge {
    pub engine: Arc<dyn Engine>,
    pub question: Question,
    /// Below this [`Decision::risk`], more work is not worth its cost.
    pub most_risk: f64,
    pub threads: Threads,
}

impl Judge {
    pub fn listen(&self) -> Box<dyn Listener> {
        self.engine.clone().listen(self.threads)
    }

    pub fn decide(&self, evidence: &Evidence) -> Option<Decision> {
        Some(self.question.decide(&self.engine.log_likelihoods(evidence)?, evidence.seconds()))
    }

    pub fn is_sure(&self, evidence: &Evidence) -> bool {
        self.decide(evidence).is_some_and(|decision| decision.risk <= self.most_risk)
    }

    pub fn is_sure_without_favour(&self, evidence: &Evidence) -> bool {
        let even = self.engine.even_log_likelihoods(evidence);
        even.is_some_and(|even| self.question.decide(&even, evidence.seconds()).risk <= self.most_risk)
    }

    /// The likeliest answer; `None` if that is none of the candidates.
    pub fn leader(&self, evidence: &Evidence) -> Option<usize> {
        self.decide(evidence)
            .filter(|decision| decision.unknown_probability < UNKNOWN_BAR)
            .map(|decision| decision.ranking[0].answer)
    }

    /// The log Bayes factor for a switch of language between the two. A language that `later` is
    /// read in favour of would never seem to end.
    pub fn surprise(&self, earlier: &Evidence, later: &Evidence) -> f64 {
        let both = self.engine.log_likelihoods(earlier).zip(self.engine.even_log_likelihoods(later));
        both.map_or(f64::NEG_INFINITY, |(earlier, later)| self.question.surprise(&earlier, &later))
    }

    pub fn name(&self, answer: usize) -> &Language {
        &self.engine.languages()[self.question.members(answer).next().expect("an answer has a language")]
    }

    /// `None` unless the evidence identifies a language.
    pub fn segment(&self, evidence: &Evidence, seconds: Range<f64>) -> Option<Segment> {
        self.segment_if(evidence, seconds, |decision| decision.outcome == Outcome::Identified)
    }

    /// `None` unless one language is more likely than not.
    pub fn likely_segment(&self, evidence: &Evidence, seconds: Range<f64>) -> Option<Segment> {
        self.segment_if(evidence, seconds, |decision| {
            decision.ranking[0].probability * (1.0 - decision.unknown_probability) > 0.5
        })
    }

    fn segment_if(
        &self,
        evidence: &Evidence,
        seconds: Range<f64>,
        is_enough: fn(&Decision) -> bool,
    ) -> Option<Segment> {
        let decision = self.decide(evidence).filter(is_enough)?;
        let language = self.name(decision.ranking[0].answer).clone();
        Some(Segment { start_seconds: seconds.start, end_seconds: seconds.end, language })
    }
}

pub struct Ear {
    pub judge: Arc<Judge>,
    pub gate: Gate,
    pub listener: Box<dyn Listener>,
    pub is_in_a_hurry: bool,
    pub has_skipped: bool,
}

impl Ear {
    /// Whether to leave a window unscored, because there is a hurry and the speech for the next one,
    /// which ends at this position, is already waiting.
    pub fn skips_to(&mut self, position: u64) -> bool {
        let skips = self.is_in_a_hurry && !self.is_incremental() && self.now() + self.gate.queued() as u64 >= position;
        self.has_skipped |= skips;
        skips
    }

    /// The position of the end of the speech that has been heard.
    pub fn now(&self) -> u64 {
        self.gate.clock.position()
    }

    pub fn is_incremental(&self) -> bool {
        self.judge.engine.is_incremental()
    }

    /// The evidence of the cheapest scorer alone.
    pub fn glance(&mut self, span: Range<u64>) -> Evidence {
        self.listener.judge(span, &|_| true)
    }

    /// The evidence of as many scorers as it takes to be sure, given what is `known` already.
    pub fn study(&mut self, span: Range<u64>, known: &Evidence) -> Evidence {
        self.listener.judge(span, &|evidence| self.judge.is_sure(&known.plus(evidence)))
    }

    /// Like [`study`](Self::study), for an answer that cannot be taken back: favour alone does not spare it a scorer.
    pub fn study_for_good(&mut self, span: Range<u64>, known: &Evidence) -> Evidence {
        self.listener.judge(span, &|evidence| {
            let all = known.plus(evidence);
            self.judge.is_sure(&all) && self.judge.is_sure_without_favour(&all)
        })
    }
}
