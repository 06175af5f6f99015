//! Speech to feature frames.
//!
//! An [`Mfcc`] frame holds 13 cepstra, their deltas and their double deltas, which the slicer and
//! tokenizer read; shifted deltas follow, for the acoustic scorer. [`log_mel`] is Whisper's input,
//! and [`EncoderFeatures`] come out of its encoder. [`lpcc`] serves to find ALISP units.

mod cepstra;
mod deltas;
mod encoder;
mod log_mel;
mod lpcc;
mod normalise;
mod spectrum;

use std::sync::Arc;

use ndarray::{Array2, Axis};

use self::cepstra::{CEPSTRA, Cepstra};
use self::deltas::Deltas;
pub use self::encoder::EncoderFeatures;
pub use self::log_mel::log_mel;
pub use self::lpcc::lpcc;
use self::normalise::Normaliser;
pub use self::spectrum::{FRAME_SAMPLES, Spectrum, hamming};
use crate::engine::TICK_SAMPLES;
use crate::named::named_enum;

named_enum! {
    /// What a model's scorers listen to.
    "kind of features" FeatureKind {
        /// Mel-frequency cepstra and their changes.
        Mfcc = "mfcc",
        /// The main components of a middle layer of Whisper's encoder.
        Encoder = "encoder",
    }
}

/// A kind of features, with what it needs.
#[derive(Clone)]
pub enum Features {
    Mfcc,
    Encoder(Arc<EncoderFeatures>),
}

/// Which leading columns of a frame hold what.
#[derive(Clone, Copy, Debug)]
pub struct FrameShape {
    /// Those that describe the present instant alone.
    pub instant: usize,
    /// Those that the slicer and tokenizer model.
    pub sliced: usize,
    /// All of them; a multiple of the vector width.
    pub width: usize,
}

impl FeatureKind {
    pub(crate) const fn shape(self) -> FrameShape {
        match self {
            Self::Mfcc => FrameShape { instant: CEPSTRA, sliced: 3 * CEPSTRA, width: deltas::WIDTH },
            Self::Encoder => FrameShape { instant: encoder::WIDTH, sliced: encoder::WIDTH, width: encoder::WIDTH },
        }
    }

    /// From one frame to the next, in steps of 10 ms.
    pub(crate) const fn hops_per_frame(self) -> usize {
        match self {
            Self::Mfcc => 1,
            Self::Encoder => 2,
        }
    }
}

/// The MFCC front end of one stream.
#[derive(Default)]
pub struct Mfcc {
    cepstra: Cepstra,
    deltas: Deltas,
    normaliser: Normaliser,
}

impl Mfcc {
    /// The frames that this window of speech completes. The last window brings out all the rest.
    pub fn frames(&mut self, speech: &[f32], is_last: bool) -> Array2<f32> {
        let mut frames = self.deltas.push(self.cepstra.push(speech).view(), is_last);
        self.normaliser.apply(&mut frames);
        frames
    }

    /// All the frames of some speech, as a stream of it would give them.
    pub fn of(speech: &[f32]) -> Array2<f32> {
        let (mut mfcc, mut frames) = (Self::default(), Array2::zeros((0, deltas::WIDTH)));
        let ticks = speech.chunks_exact(TICK_SAMPLES as usize);
        for (tick, is_last) in ticks.clone().map(|tick| (tick, false)).chain([(ticks.remainder(), true)]) {
            frames.append(Axis(0), mfcc.frames(tick, is_last).view()).expect("one width");
        }
        frames
    }
}
