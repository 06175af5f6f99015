//! Speech to feature frames, one every 10 ms.
//!
//! A frame holds 13 MFCC, their deltas and their double deltas, which the slicer and tokenizer
//! read. Shifted deltas follow, for the acoustic scorer.

mod cepstra;
mod deltas;
mod normalise;

use ndarray::Array2;

use self::cepstra::{CEPSTRA, Cepstra};
use self::deltas::Deltas;
use self::normalise::Normaliser;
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
