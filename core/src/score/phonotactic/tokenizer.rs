//! Names each segment by the likeliest Gaussian of a second, smaller mixture.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use ndarray::{Axis, concatenate};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::segmenter::{Segmenter, SegmenterKind};
use super::trigram::Token;
use crate::error::{Result, fail};
use crate::features::FrameShape;
use crate::gmm::Gmm;
use crate::mixtures::Settings;
use crate::model::Files;
use crate::score::{Member, Window};
use crate::train::Groundwork;

const FILE: &str = "tokenizer";
const FRAMES_PER_TASK: usize = 10_000;

pub struct Tokenizer {
    pub member: Member,
    segmenter: SegmenterKind,
    shape: FrameShape,
    gmm: Gmm,
}

impl Tokenizer {
    /// A language's bigram table grows with the square of this.
    pub const SIZES: RangeInclusive<usize> = 2..=512;

    pub fn train(groundwork: &Groundwork, member: Member) -> Result<Self> {
        let Groundwork { settings, options, slicer, frames, .. } = groundwork;
        let (segmenter, shape) = (settings.segmenter, settings.features.shape());
        let blocks: Vec<_> = frames.axis_chunks_iter(Axis(0), FRAMES_PER_TASK).collect();
        let segment = |block| Segmenter::new(segmenter, shape).push(&Window::new(slicer, block, true));
        let parts: Vec<_> = blocks.into_par_iter().map(segment).collect();
        let segments = concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.view()))).expect("one width");
        let size = options.tokenizer_sizes()[member.rank];
        if segments.nrows() < size {
            fail!(
                Data,
                "the speech has {} segments, too few for {size} tokens; add audio, or lower the tokenizer size",
                segments.nrows()
            );
        }
        let mut random = ChaCha8Rng::seed_from_u64(options.seed);
        random.set_stream(member.rank as u64);
        let gmm = Gmm::train(segments.view(), shape.sliced, size, &mut random);
        Ok(Self { member, segmenter, shape, gmm })
    }

    pub fn load(files: &Files, settings: &Settings, member: Member) -> Result<Self> {
        let shape = settings.features.shape();
        files.read(&member.numbered(FILE), |tensors| {
            let gmm = Gmm::from_tensors(tensors, shape.sliced)?;
            if !Self::SIZES.contains(&gmm.size()) {
                fail!(Model, "a tokenizer cannot have {} tokens", gmm.size());
            }
            Ok(Self { member, segmenter: settings.segmenter, shape, gmm })
        })
    }

    pub fn save(&self, files: &mut Files) {
        files.write(&self.member.numbered(FILE), &self.gmm.to_tensors());
    }

    pub fn size(&self) -> usize {
        self.gmm.size()
    }

    pub fn begin(self: &Arc<Self>) -> TokenStream {
        TokenStream { tokenizer: self.clone(), segmenter: Segmenter::new(self.segmenter, self.shape) }
    }
}

/// The tokenizer at work on one stream.
pub struct TokenStream {
    tokenizer: Arc<Tokenizer>,
    segmenter: Segmenter,
}

impl TokenStream {
    /// A token for each segment that this window ends.
    pub fn push(&mut self, window: &Window) -> impl Iterator<Item = Token> + use<> {
        let segments = self.segmenter.push(window);
        self.tokenizer.gmm.best_two(segments.view()).into_iter().map(|best| best.indices[0])
    }

    /// The frames of each token that the last window ended.
    pub fn spans(&self) -> &[Range<usize>] {
        self.segmenter.spans()
    }
}
