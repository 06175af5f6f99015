//! What a session needs of a model, whichever way the model works.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use crate::model::{Description, Files};
use crate::score::Evidence;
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

    /// Whether its work is done as it hears, so that judging costs nothing and the evidence of a
    /// span is exactly the sum of its parts'.
    fn is_incremental(&self) -> bool;

    fn listen(self: Arc<Self>) -> Box<dyn Listener>;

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
