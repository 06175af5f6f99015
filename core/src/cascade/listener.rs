//! The cascade at work on one stream. The encoder cannot be extended, only run again, so the recent
//! speech is kept and each span is scored afresh.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::Cascade;
use super::fusion::Opinion;
use crate::engine::{Listener, RECALL_SAMPLES, SECOND, TICK_SAMPLES};
use crate::score::Evidence;

/// Less speech than this is not scored.
const LEAST_SAMPLES: u64 = SECOND / 4;

pub struct CascadeListener {
    engine: Arc<Cascade>,
    ticks: VecDeque<Vec<f32>>,
    ticks_forgotten: u64,
    /// The last span, since it is often judged again with more effort.
    judged: Range<u64>,
    opinions: Vec<Opinion>,
}

impl CascadeListener {
    pub fn new(engine: Arc<Cascade>) -> Self {
        Self { engine, ticks: VecDeque::new(), ticks_forgotten: 0, judged: 0..0, opinions: Vec::new() }
    }

    fn speech(&self, span: &Range<u64>) -> Vec<f32> {
        let index = |position: u64| (position.div_ceil(TICK_SAMPLES) - self.ticks_forgotten) as usize;
        self.ticks.range(index(span.start)..index(span.end)).flatten().copied().collect()
    }
}

impl Listener for CascadeListener {
    fn hear(&mut self, speech: &[f32], _: bool) {
        if self.ticks.len() as u64 > RECALL_SAMPLES / TICK_SAMPLES {
            self.ticks.pop_front();
            self.ticks_forgotten += 1;
        }
        self.ticks.push_back(speech.to_vec());
    }

    fn judge(&mut self, span: Range<u64>, is_enough: &dyn Fn(&Evidence) -> bool) -> Evidence {
        let mut evidence = Evidence::default();
        if span.end - span.start < LEAST_SAMPLES {
            return evidence;
        }
        if self.judged != span {
            (self.judged, self.opinions) = (span.clone(), Vec::new());
        }
        let speech = self.speech(&span);
        for stage in 0..self.engine.stages.len() {
            if stage == self.opinions.len() {
                let Some(opinion) = self.engine.opinion(stage, &speech) else { break };
                self.opinions.push(opinion);
            }
            evidence = self.engine.evidence(&self.opinions[..=stage], speech.len());
            if is_enough(&evidence) {
                break;
            }
        }
        evidence
    }
}
