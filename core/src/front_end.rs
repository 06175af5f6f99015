//! Samples to windows of feature frames, as a session makes them, for training.

use ndarray::Array2;

use crate::engine::TICK_SAMPLES;
use crate::features::Mfcc;
use crate::gate::Gate;
use crate::seconds_in;

#[derive(Default)]
pub struct FrontEnd {
    gate: Gate,
    mfcc: Mfcc,
}

impl FrontEnd {
    /// Passes the frames of each window that `samples` complete to `take`.
    pub fn push(&mut self, samples: &[f32], mut take: impl FnMut(Array2<f32>, bool)) {
        self.gate.push(samples);
        while self.gate.queued() >= TICK_SAMPLES as usize {
            take(self.mfcc.frames(&self.gate.take(TICK_SAMPLES as usize), false), false);
        }
    }

    /// Passes on the rest, marking the last window, and gives the seconds of speech in all.
    pub fn finish(&mut self, mut take: impl FnMut(Array2<f32>, bool)) -> f64 {
        self.gate.finish();
        self.push(&[], &mut take);
        take(self.mfcc.frames(&self.gate.take(usize::MAX), true), true);
        seconds_in(self.gate.clock.position())
    }
}
