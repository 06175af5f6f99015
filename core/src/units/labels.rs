//! A recording as a list of units, with their times in the audio.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::{UnitStream, Units};
use crate::error::{Result, fail};
use crate::front_end::{FrontEnd, next_samples};
use crate::gate::Clock;
use crate::mixtures::Mixtures;
use crate::named::named_enum;
use crate::score::Window;
use crate::score::phonotactic::{Phonotactic, Tokenizer};
use crate::{Decoder, HOP_SAMPLES, Model, arpa, seconds_in};

named_enum! {
    /// What a recording is labelled with.
    "kind of unit" LabelKind {
        /// ALISP units.
        Alisp = "alisp",
        /// The segments of the phonotactic scorer, each named by its token.
        Gaussian = "gaussian",
    }
}

/// One unit, or the part of one on one side of a pause.
pub struct Label {
    /// Its time in the audio.
    pub seconds: Range<f64>,
    /// Such as `u07` or `t115`.
    pub name: String,
}

/// Labels recordings with one model's units.
pub struct Labeller<'a> {
    model: &'a Mixtures,
    source: Source<'a>,
}

enum Source<'a> {
    Units(&'a Arc<Units>),
    Tokens(&'a Arc<Tokenizer>),
}

impl<'a> Labeller<'a> {
    /// Fails if the model has no units of this kind.
    pub fn new(model: &'a Model, kind: LabelKind) -> Result<Self> {
        let found = model.engine_as::<Mixtures>().and_then(|model| match kind {
            LabelKind::Alisp => Some((model, Source::Units(model.units.as_ref()?))),
            LabelKind::Gaussian => Some((model, Source::Tokens(&model.scorers.find::<Phonotactic>()?.1.tokenizer))),
        });
        match (found, kind) {
            (Some((model, source)), _) => Ok(Self { model, source }),
            (None, LabelKind::Alisp) => {
                fail!(Options, "the model has no ALISP units; use classic, or train one with --units shared")
            }
            (None, LabelKind::Gaussian) => fail!(Options, "the model has no phonotactic scorer, so it has no segments"),
        }
    }

    /// The labels in order. Whatever is not speech has none.
    pub fn labels(&self, decoder: Decoder) -> Result<Vec<Label>> {
        let mut labels = Vec::new();
        let mut add = |times: &Timed, frames: &Range<usize>, name: String| {
            labels.extend(times.of(frames).into_iter().map(|seconds| Label { seconds, name: name.clone() }));
        };
        match self.source {
            Source::Units(units) => {
                let mut stream = UnitStream::new(units.clone());
                Timed::read(self.model, decoder, |frames, is_last, times| {
                    for segment in stream.push(frames.view(), is_last) {
                        add(times, &segment.frames, units.name(segment.unit));
                    }
                })?;
            }
            Source::Tokens(tokenizer) => {
                let mut stream = tokenizer.begin();
                Timed::read(self.model, decoder, |frames, is_last, times| {
                    let tokens = stream.push(&Window::new(&self.model.scorers.slicer, frames.view(), is_last));
                    tokens.zip(stream.spans()).for_each(|(token, span)| add(times, span, arpa::format::word(token)));
                })?;
            }
        }
        Ok(labels)
    }
}

/// When each frame starts in the audio.
pub(crate) struct Timed {
    starts_seconds: Vec<f64>,
    frame_samples: usize,
}

impl Timed {
    /// Passes each window of a recording's frames to `take`, with whether it is the last.
    pub fn read(model: &Mixtures, mut decoder: Decoder, mut take: impl FnMut(Array2<f32>, bool, &Self)) -> Result<()> {
        let frame_samples = HOP_SAMPLES * model.settings.features.hops_per_frame();
        let mut times = Self { starts_seconds: Vec::new(), frame_samples };
        let mut take = |frames: Array2<f32>, is_last, clock: &Clock| {
            let new = (times.starts_seconds.len()..).take(frames.nrows());
            times.starts_seconds.extend(new.map(|frame| clock.start_seconds((frame * frame_samples) as u64)));
            take(frames, is_last, &times);
        };
        let mut front_end = FrontEnd::new(&model.features);
        while let Some(samples) = next_samples(&mut decoder)? {
            front_end.push_timed(samples, &mut take);
        }
        front_end.finish_timed(take);
        Ok(())
    }

    /// The times of these frames, cut at any pause among them.
    pub fn of(&self, frames: &Range<usize>) -> Vec<Range<f64>> {
        let length = seconds_in(self.frame_samples as u64);
        let runs = self.starts_seconds[frames.clone()].chunk_by(|a, b| b - a < 1.5 * length);
        runs.map(|run| run[0]..run[run.len() - 1] + length).collect()
    }
}
