//! The cascade at work on one stream.
//!
//! The encoder cannot be extended, only run again. So the first window is scored afresh as it
//! doubles in length, and each later one is scored once and added to the evidence.

use std::sync::Arc;

use super::{Cascade, WINDOW_SAMPLES};
use crate::decide::decide;
use crate::engine::{Engine, Listener};
use crate::gate::Gate;
use crate::score::Sums;
use crate::{RawScore, SAMPLE_RATE_HZ};

const SECOND: usize = SAMPLE_RATE_HZ as usize;
/// Earlier updates are soon replaced, so they are not worth a larger network.
const LARGER_NETWORKS_FROM: usize = 4 * SECOND;
/// Less speech than this in all is not scored, and nor is an ending shorter than a second.
const LEAST_SAMPLES: usize = SECOND / 4;

/// A sum over windows of their log-probabilities, each weighted by its length in whole windows.
#[derive(Clone)]
struct Evidence {
    totals: Vec<f64>,
    windows: f64,
    /// For each stage.
    logits: Vec<Sums>,
}

impl Evidence {
    /// The windows' mean, trusted up to twice as much as one window: a voice that misleads the
    /// networks goes on misleading them.
    fn log_likelihoods(&self) -> Vec<f64> {
        let trust = (2.0 * self.windows / (self.windows + 1.0)).max(1.0);
        self.totals.iter().map(|total| total / self.windows * trust).collect()
    }
}

pub struct CascadeListener {
    engine: Arc<Cascade>,
    candidates: Vec<usize>,
    gate: Gate,
    /// The open window, and the length at which it is next scored.
    speech: Vec<f32>,
    due_at: usize,
    /// Of the closed windows, and of those and the open one.
    settled: Evidence,
    latest: Evidence,
}

impl CascadeListener {
    pub fn new(engine: Arc<Cascade>, candidates: &[usize], final_only: bool) -> Self {
        let zeros = vec![0.0; engine.tokens.len()];
        let logits = vec![Sums { values: zeros.clone(), count: 0 }; engine.stages.len()];
        let settled = Evidence { totals: zeros, windows: 0.0, logits };
        let due_at = if final_only { WINDOW_SAMPLES } else { SECOND };
        let (gate, speech) = Default::default();
        Self { engine, candidates: candidates.to_vec(), gate, speech, due_at, latest: settled.clone(), settled }
    }

    fn score(&mut self, most_stages: usize) {
        let weight = self.speech.len() as f64 / WINDOW_SAMPLES as f64;
        let mut opinions = Vec::new();
        self.latest = Evidence { windows: self.settled.windows + weight, ..self.settled.clone() };
        for stage in 0..most_stages.min(self.engine.stages.len()) {
            let (opinion, sums) = (self.engine.opinion(stage, &self.speech), &mut self.latest.logits[stage]);
            sums.values.iter_mut().zip(&opinion.logits).for_each(|(sum, &logit)| *sum += f64::from(logit));
            sums.count += 1;
            opinions.push(opinion);

            let fused = self.engine.fuse(&opinions).into_iter().zip(&self.settled.totals);
            self.latest.totals = fused.map(|(value, settled)| settled + weight * value).collect();
            if decide(Some(&self.latest.log_likelihoods()), &self.candidates).ranking[0].1
                >= self.engine.settings.sure_from
            {
                break;
            }
        }
    }

    /// Grows the open window to `length`, if enough speech is waiting.
    fn fill_to(&mut self, length: usize) -> bool {
        let missing = length - self.speech.len();
        let is_enough = self.gate.queued() >= missing;
        if is_enough {
            self.speech.extend_from_slice(self.gate.take(missing));
        }
        is_enough
    }

    fn close_window_if_full(&mut self) -> bool {
        if !self.fill_to(WINDOW_SAMPLES) {
            return false;
        }
        self.score(usize::MAX);
        (self.settled, self.speech, self.due_at) = (self.latest.clone(), Vec::new(), WINDOW_SAMPLES);
        true
    }
}

impl Listener for CascadeListener {
    fn gate(&self) -> &Gate {
        &self.gate
    }

    fn push(&mut self, samples: &[f32]) {
        self.gate.push(samples);
    }

    fn advance(&mut self) -> bool {
        if self.due_at >= WINDOW_SAMPLES {
            return self.close_window_if_full();
        }
        if !self.fill_to(self.due_at) {
            return false;
        }
        self.score(if self.due_at < LARGER_NETWORKS_FROM { 1 } else { usize::MAX });
        self.due_at *= 2;
        true
    }

    fn finish(&mut self) {
        while self.close_window_if_full() {}
        self.speech.extend_from_slice(self.gate.take(self.gate.queued()));
        if self.speech.len() >= if self.settled.windows > 0.0 { SECOND } else { LEAST_SAMPLES } {
            self.score(usize::MAX);
        }
    }

    fn log_likelihoods(&self) -> Option<Vec<f64>> {
        (self.latest.windows > 0.0).then(|| self.latest.log_likelihoods())
    }

    fn raw_scores(&self, language: usize) -> Vec<RawScore> {
        let sums = self.engine.scorers().into_iter().zip(&self.latest.logits);
        sums.map(|(scorer, sums)| sums.raw_score(scorer, language)).collect()
    }
}
