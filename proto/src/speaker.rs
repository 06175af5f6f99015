//! The speaker service's messages to and from the engine's types.

use dialtongue_core::speaker::{Enrolled, Verdict};
use dialtongue_core::{Channels, Decoder, RawFormat, Result};

use crate::config::{raw_from_wire, raw_to_wire};
use crate::v1;
use crate::v1::recording::ChannelChoice;

impl v1::Recording {
    pub fn new(audio: Vec<u8>, raw: Option<RawFormat>, heard: Channels) -> Self {
        let (encoding, sample_rate_hz, channels) = raw_to_wire(raw);
        let channel_choice = match heard {
            Channels::Apart => None,
            Channels::Mixed => Some(ChannelChoice::MixChannels(true)),
            Channels::Only(channel) => Some(ChannelChoice::Channel(channel as u32)),
        };
        Self { audio: audio.into(), encoding, sample_rate_hz, channels, channel_choice }
    }

    pub fn into_decoder(self) -> Result<Decoder> {
        let raw = raw_from_wire(self.encoding, self.sample_rate_hz, self.channels)?;
        Ok(Decoder::from_bytes(self.audio, raw).hearing(match self.channel_choice {
            Some(ChannelChoice::Channel(channel)) => Channels::Only(channel as usize),
            Some(ChannelChoice::MixChannels(true)) => Channels::Mixed,
            _ => Channels::Apart,
        }))
    }
}

impl From<Enrolled> for v1::Speaker {
    fn from(Enrolled { speaker, speech_seconds }: Enrolled) -> Self {
        Self { name: speaker, speech_seconds }
    }
}

impl From<v1::Speaker> for Enrolled {
    fn from(v1::Speaker { name, speech_seconds }: v1::Speaker) -> Self {
        Self { speaker: name, speech_seconds }
    }
}

impl From<Verdict> for v1::VerifyResponse {
    fn from(Verdict { accepted, score, threshold, count_ratio, speech_seconds }: Verdict) -> Self {
        Self { accepted, score, threshold, count_ratio, speech_seconds }
    }
}

impl From<v1::VerifyResponse> for Verdict {
    fn from(
        v1::VerifyResponse { accepted, score, threshold, count_ratio, speech_seconds }: v1::VerifyResponse,
    ) -> Self {
        Self { accepted, score, threshold, count_ratio, speech_seconds }
    }
}
