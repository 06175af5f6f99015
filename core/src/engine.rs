//! What a session needs of a model, whichever way the model works.

use std::any::Any;
use std::sync::Arc;

use crate::gate::Gate;
use crate::model::{Description, Files};
use crate::{Language, RawScore};

/// The immutable part, shared by all calls.
pub trait Engine: Any + Send + Sync {
    fn languages(&self) -> &[Language];

    fn features(&self) -> String;

    fn scorers(&self) -> Vec<String>;

    /// With `final_only`, work that serves only the early updates may be skipped.
    fn listen(self: Arc<Self>, candidates: &[usize], final_only: bool) -> Box<dyn Listener>;

    /// Adds its tensors to `files`, and gives its part of the manifest.
    fn save(&self, files: &mut Files) -> Description;
}

/// An engine at work on one stream. It takes speech from its gate a window at a time.
pub trait Listener: Send {
    fn gate(&self) -> &Gate;

    fn push(&mut self, samples: &[f32]);

    /// Scores the next window; `false` if there is not yet enough speech for it.
    fn advance(&mut self) -> bool;

    /// Scores all the speech that is left.
    fn finish(&mut self);

    /// One for each of the model's languages, up to a constant; `None` if nothing has been scored.
    fn log_likelihoods(&self) -> Option<Vec<f64>>;

    fn raw_scores(&self, language: usize) -> Vec<RawScore>;
}
