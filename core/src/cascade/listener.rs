//! The cascade at work on one stream. The encoder cannot be extended, only run again, so the recent
//! speech is kept and each span is scored afresh.

use std::ops::Range;
use std::sync::Arc;

use super::{Cascade, Heard};
use crate::engine::{Listener, Recent};
use crate::score::Evidence;
use crate::whisper::Threads;

pub struct CascadeListener {
    engine: Arc<Cascade>,
    threads: Threads,
    ticks: Recent<Vec<f32>>,
    /// The last span, since it is often judged again with more effort.
    judged: Range<u64>,
    heard: Heard,
}

impl CascadeListener {
    pub fn new(engine: Arc<Cascade>, threads: Threads) -> Self {
        Self { engine, threads, ticks: Recent::default(), judged: 0..0, heard: Heard::default() }
    }
}

impl Listener for CascadeListener {
    fn hear(&mut self, speech: &[f32], _: bool) {
        self.ticks.push(speech.to_vec());
    }

    fn judge(&mut self, span: Range<u64>, is_enough: &dyn Fn(&Evidence) -> bool) -> Evidence {
        let mut evidence = Evidence::default();
        let Some(speech) = self.ticks.speech(&span) else { return evidence };
        if self.judged != span {
            (self.judged, self.heard) = (span.clone(), Heard::default());
        }
        for depth in 1..=self.engine.stages.len() {
            self.engine.hear(&speech, &mut self.heard, depth, self.threads);
            if self.engine.is_vetoed(&self.heard) {
                break;
            }
            let is_suspect;
            (evidence, is_suspect) = self.engine.evidence(&self.heard, depth, speech.len());
            if !is_suspect && is_enough(&evidence) {
                break;
            }
        }
        evidence
    }
}
