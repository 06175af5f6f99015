//! `Config` to and from the engine's options.

use dialtongue_core::{
    CallOptions, Channels, Encoding, Error, Group, Language, Mode, Prior, RawFormat, Result, SessionOptions,
};

use crate::v1::config::ChannelChoice;
use crate::{parse_all, v1};

const ENCODINGS: [(v1::Encoding, Encoding); 6] = [
    (v1::Encoding::Mulaw, Encoding::Mulaw),
    (v1::Encoding::Alaw, Encoding::Alaw),
    (v1::Encoding::Linear16, Encoding::Linear16),
    (v1::Encoding::Float32, Encoding::Float32),
    (v1::Encoding::Gsm, Encoding::Gsm),
    (v1::Encoding::G722, Encoding::G722),
];
const MODES: [(v1::Mode, Mode); 3] =
    [(v1::Mode::Track, Mode::Track), (v1::Mode::Route, Mode::Route), (v1::Mode::Sample, Mode::Sample)];
const MOST_TAGS: usize = 1_000;

impl v1::Config {
    pub fn new(options: &CallOptions, raw: Option<RawFormat>) -> Self {
        let (session, (encoding, sample_rate_hz, channels)) = (&options.session, raw_to_wire(raw));
        let tags = |languages: &[Language]| languages.iter().map(ToString::to_string).collect();
        Self {
            languages: tags(&session.languages),
            encoding,
            sample_rate_hz,
            channels,
            max_seconds: options.max_seconds.unwrap_or(0.0),
            raw_scores: session.raw_scores,
            final_only: session.final_only,
            mode: to_wire(&MODES, session.mode),
            threshold: session.threshold,
            groups: session.groups.iter().map(|group| v1::Group { languages: tags(&group.0) }).collect(),
            priors: session.priors.iter().map(|prior| (prior.language.to_string(), prior.weight)).collect(),
            skip_seconds: session.skip_seconds,
            give_up_seconds: session.give_up_seconds,
            keep_open: options.keep_open,
            channel_choice: match options.channels {
                Channels::Apart => None,
                Channels::Mixed => Some(ChannelChoice::MixChannels(true)),
                Channels::Only(channel) => Some(ChannelChoice::Channel(channel as u32)),
            },
            ..Self::default()
        }
    }

    pub fn call_options(&self) -> Result<CallOptions> {
        let grouped = self.groups.iter().map(|group| group.languages.len().max(1)).sum();
        for (field, count) in [("languages", self.languages.len()), ("groups", grouped), ("priors", self.priors.len())]
        {
            if count > MOST_TAGS {
                return Err(Error::Options(format!("{field} lists more than {MOST_TAGS} tags")));
            }
        }
        let prior = |(tag, &weight): (&String, &f64)| Ok(Prior { language: tag.parse()?, weight });
        let session = SessionOptions {
            mode: from_wire(&MODES, "mode", self.mode)?.unwrap_or_default(),
            languages: parse_all(&self.languages)?,
            groups: self.groups.iter().map(|group| parse_all(&group.languages).map(Group)).collect::<Result<_>>()?,
            priors: self.priors.iter().map(prior).collect::<Result<_>>()?,
            threshold: self.threshold,
            skip_seconds: self.skip_seconds,
            give_up_seconds: self.give_up_seconds,
            raw_scores: self.raw_scores,
            final_only: self.final_only,
            in_parallel: false,
        };
        let channels = match self.channel_choice {
            Some(ChannelChoice::Channel(channel)) => Channels::Only(channel as usize),
            Some(ChannelChoice::MixChannels(true)) => Channels::Mixed,
            _ => Channels::Apart,
        };
        Ok(CallOptions { session, max_seconds: if_set(self.max_seconds), channels, keep_open: self.keep_open })
    }

    /// `None` if the audio's own header is to say what it is.
    pub fn raw_format(&self) -> Result<Option<RawFormat>> {
        raw_from_wire(self.encoding, self.sample_rate_hz, self.channels)
    }
}

/// The encoding, rate and channel count.
pub(crate) fn raw_to_wire(raw: Option<RawFormat>) -> (i32, u32, u32) {
    raw.map_or((0, 0, 0), |raw| (to_wire(&ENCODINGS, raw.encoding()), raw.rate_hz(), raw.channels()))
}

pub(crate) fn raw_from_wire(encoding: i32, sample_rate_hz: u32, channels: u32) -> Result<Option<RawFormat>> {
    let format = |encoding| RawFormat::new(encoding, if_set(sample_rate_hz), if_set(channels));
    from_wire(&ENCODINGS, "encoding", encoding)?.map(format).transpose()
}

fn to_wire<W: Copy + Into<i32>, T: PartialEq>(pairs: &[(W, T)], value: T) -> i32 {
    pairs.iter().find(|(_, own)| *own == value).map_or(0, |&(wire, _)| wire.into())
}

/// `None` if the field is not set.
fn from_wire<W: Copy + Into<i32>, T: Copy>(pairs: &[(W, T)], field: &str, number: i32) -> Result<Option<T>> {
    match pairs.iter().find(|&&(wire, _)| wire.into() == number) {
        None if number != 0 => Err(Error::Options(format!("{field} {number} is not one that this server knows"))),
        found => Ok(found.map(|&(_, value)| value)),
    }
}

fn if_set<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}
