//! Twilio's and Telnyx's media streams: JSON events, with each track's audio in base64.

use std::borrow::Cow;
use std::ops::ControlFlow;

use base64::prelude::*;
use dialtongue_core::{Encoding, RawFormat};
use serde::Deserialize;
use serde_json::Value;

use super::openings::Start;
use crate::failure::{Kind, Result};
use crate::gateways::LiveCall;
use crate::gateways::reorder::Reorder;
use crate::options::Options;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow)]
    event: Cow<'a, str>,
    #[serde(borrow)]
    media: Option<Media<'a>>,
}

#[derive(Deserialize)]
struct Media<'a> {
    #[serde(borrow, default)]
    track: Cow<'a, str>,
    /// A number, or usually a string of one.
    #[serde(default)]
    chunk: Value,
    #[serde(borrow)]
    payload: Cow<'a, str>,
}

#[derive(Default)]
pub struct MediaStream {
    tracks: [Reorder<Vec<u8>>; 2],
    /// For L16: how rough it has been when read little-endian, and big-endian.
    roughness: Option<[u64; 2]>,
}

pub fn start(text: Option<&str>, in_url: &Options) -> Option<Start> {
    let event: Value = serde_json::from_str(text?).ok().filter(|event: &Value| event["event"] == "start")?;
    let start = &event["start"];
    let call_id = ["callSid", "call_control_id", "call_sid"].into_iter().find_map(|field| start[field].as_str());
    let format = format_of(either(start, "mediaFormat", "media_format"));
    // Telnyx does not say which tracks will come.
    let named = start["tracks"].as_array().into_iter().flatten().filter_map(Value::as_str).map(number_of);
    let tracks = Some(named.clone().min().unwrap_or(0)..named.max().unwrap_or(0) + 1);
    let is_linear = matches!(format, Ok(raw) if raw.encoding() == Encoding::Linear16);
    Some(Start {
        call_id: call_id.map(Into::into),
        options: Options::among(either(start, "customParameters", "custom_parameters")).over(in_url),
        format: format.map(Some),
        tracks,
        media: Some(MediaStream { roughness: is_linear.then_some([0; 2]), ..MediaStream::default() }),
    })
}

fn either<'a>(object: &'a Value, camel_case: &str, snake_case: &str) -> &'a Value {
    object.get(camel_case).unwrap_or(&object[snake_case])
}

fn number_of(track: &str) -> usize {
    usize::from(track.starts_with("outbound"))
}

fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

fn format_of(format: &Value) -> Result<RawFormat> {
    let name = format["encoding"].as_str().unwrap_or("mulaw").to_ascii_lowercase();
    let encoding = match name.trim_start_matches("audio/").trim_start_matches("x-") {
        "l16" => Encoding::Linear16,
        other => {
            other.parse().map_err(|_| Kind::Invalid.because(format!("{name:.20} is not PCMU, PCMA, G722 or L16")))?
        }
    };
    let rate_hz = integer(either(format, "sampleRate", "sample_rate")).and_then(|rate_hz| rate_hz.try_into().ok());
    Ok(RawFormat::new(encoding, rate_hz, None)?)
}

impl MediaStream {
    /// `None` if the message makes no sense.
    pub fn read(&mut self, text: &str, call: &mut LiveCall) -> Option<ControlFlow<()>> {
        let is_listening = call.is_listening();
        if !is_listening && !text.contains("stop") {
            return Some(ControlFlow::Continue(()));
        }
        match serde_json::from_str(text).ok()? {
            Event { event, .. } if event == "stop" => return Some(ControlFlow::Break(())),
            Event { media: Some(Media { track, chunk, payload }), .. } if is_listening => {
                let (number, mut audio) = (number_of(&track), BASE64_STANDARD.decode(&*payload).ok()?);
                if let Some(roughness) = &mut self.roughness {
                    audio.len().is_multiple_of(2).then(|| make_little_endian(&mut audio, roughness))?;
                }
                match integer(&chunk) {
                    Some(chunk) => self.tracks[number].push(chunk, audio),
                    None => call.feed(number, None, &audio),
                }
                self.play(call, false);
            }
            _ => {}
        }
        Some(ControlFlow::Continue(()))
    }

    pub fn flush(&mut self, call: &mut LiveCall) {
        self.play(call, true);
    }

    fn play(&mut self, call: &mut LiveCall, is_last: bool) {
        for (number, track) in self.tracks.iter_mut().enumerate() {
            std::iter::from_fn(|| track.pop(is_last)).for_each(|audio| call.feed(number, None, &audio));
        }
    }
}

/// Telnyx calls its L16 an RTP payload, which is big-endian, yet its users report little-endian.
/// Sound read in the wrong order jumps about wildly, so the audio itself settles it.
fn make_little_endian(audio: &mut [u8], roughness: &mut [u64; 2]) {
    for (total, read) in roughness.iter_mut().zip([i16::from_le_bytes, i16::from_be_bytes]) {
        *total +=
            audio.as_chunks().0.windows(2).map(|pair| u64::from(read(pair[0]).abs_diff(read(pair[1])))).sum::<u64>();
    }
    if roughness[1] < roughness[0] {
        audio.chunks_exact_mut(2).for_each(<[u8]>::reverse);
    }
}
