//! What a session needs of a model, whichever way the model works.

use std::any::Any;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crate::model::{Description, Files};
use crate::score::Evidence;
use crate::whisper::{Threads, Whisper};
use crate::{Language, SAMPLE_RATE_HZ};

pub const SECOND: u64 = SAMPLE_RATE_HZ as u64;
/// Speech is heard in pieces of this length, and spans start and end between them.
pub const TICK_SAMPLES: u64 = SECOND / 2;
/// The longest span that may be judged.
pub const LONGEST_SPAN_SAMPLES: u64 = crate::whisper::LONGEST_SAMPLES as u64;
/// How far back a span may start.
pub const RECALL_SAMPLES: u64 = 14 * SECOND;

/// The immutable part, shared by all calls.
pub trait Engine: Any + Send + Sync {
    fn languages(&self) -> &[Language];

    fn features(&self) -> String;

    fn scorers(&self) -> Vec<String>;

    fn networks(&self) -> Vec<&Whisper>;

    /// Whether its work is done as it hears, so that judging costs nothing and the evidence of a
    /// span is exactly the sum of its parts'.
    fn is_incremental(&self) -> bool;

    fn listen(self: Arc<Self>, threads: Threads) -> Box<dyn Listener>;

    /// One for each language, up to a constant; `None` if nothing was scored.
    fn log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>>;

    /// The same, less any favour that it shows a language on purpose.
    fn even_log_likelihoods(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        self.log_likelihoods(evidence)
    }

    /// Adds its tensors to `files`, and gives its part of the manifest.
    fn save(&self, files: &mut Files) -> Description;
}

/// An engine at work on one stream of speech.
pub trait Listener: Send {
    /// Takes a tick of speech, or less if it is the last.
    fn hear(&mut self, speech: &[f32], is_last: bool);

    /// The evidence in a span of the recent speech. A costlier scorer is asked only while the
    /// evidence so far is not enough.
    fn judge(&mut self, span: Range<u64>, is_enough: &dyn Fn(&Evidence) -> bool) -> Evidence;
}

/// Something for each tick that a span may still reach back to.
pub struct Recent<T> {
    ticks: VecDeque<T>,
    forgotten: u64,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self { ticks: VecDeque::new(), forgotten: 0 }
    }
}

impl<T> Recent<T> {
    pub fn push(&mut self, tick: T) {
        if self.ticks.len() as u64 > RECALL_SAMPLES / TICK_SAMPLES + 1 {
            self.ticks.pop_front();
            self.forgotten += 1;
        }
        self.ticks.push_back(tick);
    }

    fn index(&self, position: u64) -> usize {
        (position.div_ceil(TICK_SAMPLES) - self.forgotten) as usize
    }

    /// That of the tick which starts at this sample.
    pub fn at(&self, position: u64) -> &T {
        &self.ticks[self.index(position)]
    }
}

impl Recent<Vec<f32>> {
    /// `None` if the span is too short to score.
    pub fn speech(&self, span: &Range<u64>) -> Option<Vec<f32>> {
        let ticks = || self.ticks.range(self.index(span.start)..self.index(span.end));
        (span.end - span.start >= SECOND / 4).then(|| ticks().flatten().copied().collect())
    }
}
