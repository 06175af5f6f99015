//! `Config` to and from the engine's options.

use dialtongue_core::{CallOptions, Encoding, Error, RawFormat, Result, SessionOptions};

use crate::v1;

const ENCODINGS: [(v1::Encoding, Encoding); 4] = [
    (v1::Encoding::Mulaw, Encoding::Mulaw),
    (v1::Encoding::Alaw, Encoding::Alaw),
    (v1::Encoding::Linear16, Encoding::Linear16),
    (v1::Encoding::Float32, Encoding::Float32),
];
const MOST_CANDIDATES: usize = 1_000;

impl v1::Config {
    pub fn new(options: &CallOptions, raw: Option<RawFormat>) -> Self {
        let encoding = ENCODINGS.iter().find(|(_, own)| Some(*own) == raw.map(|raw| raw.encoding()));
        Self {
            languages: options.session.languages.iter().map(ToString::to_string).collect(),
            encoding: encoding.map_or(0, |(wire, _)| *wire as i32),
            sample_rate_hz: raw.map_or(0, |raw| raw.rate_hz()),
            channels: raw.map_or(0, |raw| raw.channels()),
            max_seconds: options.max_seconds.unwrap_or(0.0),
            raw_scores: options.session.raw_scores,
            final_only: options.session.final_only,
            ..Self::default()
        }
    }

    pub fn call_options(&self) -> Result<CallOptions> {
        if self.languages.len() > MOST_CANDIDATES {
            return Err(Error::Options(format!("languages lists more than {MOST_CANDIDATES} tags")));
        }
        let languages = self.languages.iter().map(|tag| tag.parse()).collect::<Result<_>>()?;
        Ok(CallOptions {
            session: SessionOptions { languages, raw_scores: self.raw_scores, final_only: self.final_only },
            max_seconds: if_set(self.max_seconds),
        })
    }

    /// `None` if the audio's own header is to say what it is.
    pub fn raw_format(&self) -> Result<Option<RawFormat>> {
        let Some(number) = if_set(self.encoding) else { return Ok(None) };
        match ENCODINGS.iter().find(|(wire, _)| *wire as i32 == number) {
            Some(&(_, encoding)) => {
                RawFormat::new(encoding, if_set(self.sample_rate_hz), if_set(self.channels)).map(Some)
            }
            None => Err(Error::Options(format!("encoding {number} is not one that this server knows"))),
        }
    }
}

fn if_set<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}
