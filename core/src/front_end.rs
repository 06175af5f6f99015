//! Samples to speech, and to windows of feature frames as a session makes them, for work outside a call.

use std::sync::Arc;

use ndarray::{Array2, Axis};

use crate::engine::{SECOND, TICK_SAMPLES};
use crate::error::{Result, fail};
use crate::features::{EncoderFeatures, FeatureKind, Features, Mfcc};
use crate::gate::{Clock, Gate};
use crate::whisper::Threads;
use crate::{Decoder, HOP_SAMPLES, Step, seconds_in};

/// The encoder runs on this much speech at a time, which is about what a call gives it.
const ENCODED_SAMPLES: usize = 6 * SECOND as usize;

pub struct FrontEnd {
    gate: Gate,
    framer: Framer,
}

enum Framer {
    Mfcc(Box<Mfcc>),
    Encoder(Arc<EncoderFeatures>),
}

impl FrontEnd {
    pub fn new(features: &Features) -> Self {
        let framer = match features {
            Features::Mfcc => Framer::Mfcc(Box::default()),
            Features::Encoder(encoder) => Framer::Encoder(encoder.clone()),
        };
        Self { gate: Gate::default(), framer }
    }

    /// Passes the frames of each window that `samples` complete to `take`.
    pub fn push(&mut self, samples: &[f32], mut take: impl FnMut(Array2<f32>, bool)) {
        self.push_timed(samples, |frames, is_last, _| take(frames, is_last));
    }

    /// Passes on the rest, marking the last window, and gives the seconds of speech in all.
    pub fn finish(&mut self, mut take: impl FnMut(Array2<f32>, bool)) -> f64 {
        self.finish_timed(|frames, is_last, _| take(frames, is_last))
    }

    /// Like [`push`](Self::push), with a clock that tells when the recent frames were.
    pub fn push_timed(&mut self, samples: &[f32], mut take: impl FnMut(Array2<f32>, bool, &Clock)) {
        self.gate.push(samples);
        // The encoder leaves some behind, so that the last of the speech has a context too.
        let (count, spare) = match self.framer {
            Framer::Mfcc(_) => (TICK_SAMPLES as usize, 0),
            Framer::Encoder(_) => (ENCODED_SAMPLES, ENCODED_SAMPLES / 3),
        };
        while self.gate.queued() >= count + spare {
            self.frame(count, false, &mut take);
        }
    }

    pub fn finish_timed(&mut self, mut take: impl FnMut(Array2<f32>, bool, &Clock)) -> f64 {
        self.gate.finish();
        self.push_timed(&[], &mut take);
        self.frame(usize::MAX, true, &mut take);
        seconds_in(self.gate.clock.position())
    }

    fn frame(&mut self, samples: usize, is_last: bool, take: &mut impl FnMut(Array2<f32>, bool, &Clock)) {
        let (speech, clock) = (self.gate.take(samples), &self.gate.clock);
        match &mut self.framer {
            Framer::Mfcc(mfcc) => take(mfcc.frames(&speech, is_last), is_last, clock),
            Framer::Encoder(_) if speech.is_empty() => {}
            Framer::Encoder(encoder) => {
                let frames = encoder.frames(&speech, Threads::ONE);
                let per_tick = TICK_SAMPLES as usize / HOP_SAMPLES / FeatureKind::Encoder.hops_per_frame();
                let mut windows = frames.axis_chunks_iter(Axis(0), per_tick).peekable();
                while let Some(window) = windows.next() {
                    take(window.to_owned(), is_last && windows.peek().is_none(), clock);
                }
            }
        }
    }
}

/// The next samples of a recording in which one channel is heard; `None` at its end.
pub fn next_samples(decoder: &mut Decoder) -> Result<Option<&[f32]>> {
    match decoder.next_block()? {
        Step::Ready([samples]) => Ok(Some(samples)),
        Step::Ready(channels) => {
            fail!(
                Audio,
                "the audio has {} channels; pass --channel N, from 0, or --channel mix (over gRPC, channel or mix_channels)",
                channels.len()
            )
        }
        Step::NeedsBytes | Step::End => Ok(None),
    }
}

/// The first speech of a recording, without its pauses.
pub fn speech_in(mut decoder: Decoder, most_seconds: f64) -> Result<Vec<f32>> {
    let (mut gate, most) = (Gate::default(), (most_seconds * SECOND as f64) as usize);
    while gate.queued() < most
        && let Some(samples) = next_samples(&mut decoder)?
    {
        gate.push(samples);
    }
    gate.finish();
    Ok(gate.take(most))
}
