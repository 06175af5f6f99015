//! Samples to windows of feature frames: the part of the path that sessions and training share.

use ndarray::Array2;

use crate::features::Mfcc;
use crate::gate::Gate;

/// Half a second of speech.
const WINDOW_SAMPLES: usize = 4_000;

#[derive(Default)]
pub struct FrontEnd {
    pub gate: Gate,
    mfcc: Mfcc,
}

impl FrontEnd {
    /// The frames of the next whole window of speech.
    pub fn next_window(&mut self) -> Option<Array2<f32>> {
        (self.gate.queued() >= WINDOW_SAMPLES).then(|| self.mfcc.frames(self.gate.take(WINDOW_SAMPLES), false))
    }

    /// The frames of the speech that is left once the whole windows are taken.
    pub fn last_window(&mut self) -> Array2<f32> {
        self.mfcc.frames(self.gate.take(self.gate.queued()), true)
    }
}
