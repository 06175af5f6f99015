//! Speech to feature frames, one every 10 ms.
//!
//! An [`Mfcc`] frame holds 13 cepstra, their deltas and their double deltas, which the slicer and
//! tokenizer read; shifted deltas follow, for the acoustic scorer. [`log_mel`] is Whisper's input.

mod cepstra;
mod deltas;
mod log_mel;
mod normalise;
mod spectrum;

use ndarray::Array2;

use self::cepstra::{CEPSTRA, Cepstra};
use self::deltas::Deltas;
pub use self::log_mel::log_mel;
use self::normalise::Normaliser;
pub use self::spectrum::{FRAME_SAMPLES, Spectrum, hamming};
use crate::named::named_enum;

named_enum! {
    /// What a model's scorers listen to.
    "kind of features" FeatureKind {
        /// Mel-frequency cepstra and their changes.
        Mfcc = "mfcc",
    }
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
    pub(crate) fn shape(self) -> FrameShape {
        match self {
            Self::Mfcc => FrameShape { instant: CEPSTRA, sliced: 3 * CEPSTRA, width: deltas::WIDTH },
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
}
