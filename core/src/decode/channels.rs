//! Which of a recording's channels are heard.

use std::str::FromStr;

use crate::error::{Error, Result, fail};

/// What to do with a recording's channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Channels {
    /// Each is judged on its own.
    #[default]
    Apart,
    /// Their mean is judged, as channel 0.
    Mixed,
    /// Only this one is judged. They are counted from 0.
    Only(usize),
}

impl Channels {
    /// How many are heard, of the `count` that there are.
    pub(super) fn heard(self, count: usize) -> Result<usize> {
        match self {
            Self::Apart => Ok(count),
            Self::Only(channel) if channel >= count => {
                fail!(Audio, "there is no channel {channel}: the audio has {count}, counted from 0")
            }
            Self::Mixed | Self::Only(_) => Ok(1),
        }
    }

    /// The recording's number for the `index`th channel that is heard.
    pub fn number(self, index: usize) -> usize {
        if let Self::Only(channel) = self { channel } else { index }
    }

    /// The `index`th channel that is heard, from samples that interleave `count`.
    pub(super) fn extract(self, index: usize, interleaved: &[f32], count: usize) -> Vec<f32> {
        let frames = interleaved.chunks_exact(count);
        match self {
            Self::Mixed => frames.map(|frame| frame.iter().sum::<f32>() / count as f32).collect(),
            _ => frames.map(|frame| frame[self.number(index)]).collect(),
        }
    }
}

impl FromStr for Channels {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "each" => Ok(Self::Apart),
            "left" => Ok(Self::Only(0)),
            "right" => Ok(Self::Only(1)),
            "mix" => Ok(Self::Mixed),
            other => match other.parse::<u16>() {
                Ok(channel) => Ok(Self::Only(channel.into())),
                Err(_) => fail!(Options, "unknown channel {text:?}; give a number from 0, mix or each"),
            },
        }
    }
}
