//! How each gateway that sends bare binary audio starts its call.

use std::ops::Range;

use dialtongue_core::{Encoding, RawFormat};
use serde_json::Value;

use super::media_stream::MediaStream;
use crate::failure::{Kind, Result};
use crate::options::Options;

pub struct Start {
    pub call_id: Option<String>,
    pub options: Options,
    pub format: Result<Option<RawFormat>>,
    pub tracks: Option<Range<usize>>,
    /// For audio that comes inside JSON.
    pub media: Option<MediaStream>,
}

/// Takes a message's text, or `None` for audio, and the options in the URL. Gives `None` if the call has yet to start.
pub type Starter = fn(Option<&str>, &Options) -> Option<Start>;

impl Start {
    fn new(call_id: Option<&str>, options: Options, format: Result<Option<RawFormat>>) -> Option<Self> {
        Some(Self { call_id: call_id.map(Into::into), options, format, tracks: None, media: None })
    }
}

fn json(text: Option<&str>) -> Value {
    serde_json::from_str(text.unwrap_or_default()).unwrap_or_default()
}

pub fn is_stop(text: &str) -> bool {
    json(Some(text))["type"] == "stop"
}

/// Options are in the URL, or in a first message of JSON.
pub fn plain(text: Option<&str>, in_url: &Options) -> Option<Start> {
    let options = Options::among(&json(text)).over(in_url);
    let format = options.raw_format(None);
    Start::new(None, options, format)
}

/// The same, but the audio is always 16 bits, and nothing on the wire gives its rate.
pub fn freeswitch(text: Option<&str>, in_url: &Options) -> Option<Start> {
    let options = Options::among(&json(text)).over(in_url);
    let format = match options.text("rate") {
        Some(_) => options.raw_format(Some(Encoding::Linear16)),
        None => {
            Err(Kind::Invalid.because("FreeSWITCH does not send its sample rate; add rate=8000 or the like to the URL"))
        }
    };
    Start::new(None, options, format)
}

/// jambonz spreads the verb's `metadata` among the call's own fields.
pub fn jambonz(text: Option<&str>, in_url: &Options) -> Option<Start> {
    let call = json(text);
    let mut spread = Options::among(&call);
    // That would be SIP's.
    spread.take("call_id");
    let options = Options::among(&call["metadata"]).over(&spread).over(in_url);
    let rate_hz = call["sampleRate"].as_u64().or_else(|| call["sampleRate"].as_str()?.parse().ok());
    let format = match rate_hz.and_then(|rate_hz| rate_hz.try_into().ok()) {
        None => Err(Kind::Invalid.because("jambonz's first message is JSON with a sampleRate, and this was not")),
        rate_hz => {
            let channels = if call["mixType"] == "stereo" { 2 } else { 1 };
            RawFormat::new(Encoding::Linear16, rate_hz, Some(channels)).map(Some).map_err(Into::into)
        }
    };
    Start::new(call["callSid"].as_str().or(call["call_sid"].as_str()), options, format)
}

/// `MEDIA_START`, as `key:value` words or as JSON.
pub fn asterisk(text: Option<&str>, in_url: &Options) -> Option<Start> {
    let event = match text {
        Some(text) if text.starts_with("MEDIA_START") => {
            text.split_whitespace().filter_map(|word| word.split_once(':')).collect()
        }
        Some(_) => Some(json(text)).filter(|event| event["event"] == "MEDIA_START")?,
        None => Value::Null,
    };
    let name = event["format"].as_str().unwrap_or_default();
    let format = RawFormat::from_name(name).map(Some).ok_or_else(|| {
        Kind::Invalid
            .because(format!("MEDIA_START gave the format \"{name:.20}\"; dial with c(ulaw), c(alaw) or c(slin16)"))
    });
    // With a connection made for each call, `connection_id` is only the name of its settings.
    let call_id = ["channel_id", "channel", "connection_id"].into_iter().find_map(|field| event[field].as_str());
    Start::new(call_id, in_url.clone(), format)
}
