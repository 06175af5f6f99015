//! Headerless audio: what the caller, or a file's extension, says that it is.

use std::path::Path;

use super::Layout;
use super::blocks::Coding;
use crate::error::{Error, Result, fail};
use crate::named::named_enum;

named_enum! {
    /// How headerless audio is coded.
    "encoding" Encoding {
        /// G.711 mu-law.
        Mulaw = "mulaw" | "ulaw" | "pcmu",
        /// G.711 A-law.
        Alaw = "alaw" | "pcma",
        /// Signed 16-bit little-endian.
        Linear16 = "linear16" | "slin" | "s16le",
        /// 32-bit little-endian floats, with full scale at 1.
        Float32 = "float32" | "f32le",
        /// GSM 06.10, in frames of 33 bytes.
        Gsm = "gsm",
        /// G.722 at 64 kbit/s.
        G722 = "g722",
    }
}

/// What the reference encoder makes of zeros.
const GSM_SILENCE: &[u8; 33] =
    b"\xd8\x20\xa2\xe1\x5a\x50\x00\x49\x24\x92\x49\x24\x50\x00\x49\x24\x92\x49\x24\x50\x00\x49\x24\x92\x49\x24\x50\x00\x49\x24\x92\x49\x24";

/// What a header would have said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawFormat {
    encoding: Encoding,
    pub(super) layout: Layout,
}

impl RawFormat {
    /// The telephone codecs have a usual rate. The other encodings need one.
    pub fn new(encoding: Encoding, rate_hz: Option<u32>, channels: Option<u32>) -> Result<Self> {
        let rate_hz = match (encoding, rate_hz) {
            // SDP calls G.722 8000 Hz, after its RTP clock.
            (Encoding::G722, None | Some(8_000 | 16_000)) => 16_000,
            (Encoding::G722, Some(other)) => fail!(Options, "g722 audio is at 16000 Hz, not {other}"),
            (Encoding::Gsm, Some(other)) if other != 8_000 => fail!(Options, "gsm audio is at 8000 Hz, not {other}"),
            (_, Some(rate_hz)) => rate_hz,
            (Encoding::Mulaw | Encoding::Alaw | Encoding::Gsm, None) => 8_000,
            (_, None) => fail!(Options, "{encoding} audio needs a sample rate"),
        };
        let channels = channels.unwrap_or(1) as usize;
        if channels > 1 && matches!(encoding, Encoding::Gsm | Encoding::G722) {
            fail!(Options, "{encoding} audio has one channel, not {channels}");
        }
        Ok(Self {
            encoding,
            layout: Layout::new(rate_hz, channels).map_err(|error| Error::Options(error.to_string()))?,
        })
    }

    /// The format that Asterisk and SoX mean by the file's extension.
    pub fn from_extension(path: &Path) -> Option<Self> {
        Self::from_name(path.extension()?.to_str()?)
    }

    /// The format that Asterisk and SoX mean by a name such as `ulaw` or `slin16`.
    pub fn from_name(name: &str) -> Option<Self> {
        let (encoding, rate_hz) = match name.to_ascii_lowercase().replace("slin", "sln").as_str() {
            "ulaw" | "mulaw" | "ul" | "ulw" | "pcmu" => (Encoding::Mulaw, 8_000),
            "alaw" | "al" | "alw" | "pcma" => (Encoding::Alaw, 8_000),
            "gsm" => (Encoding::Gsm, 8_000),
            "g722" => (Encoding::G722, 16_000),
            "sln" | "raw" => (Encoding::Linear16, 8_000),
            "sln44" => (Encoding::Linear16, 44_100),
            name @ ("sln12" | "sln16" | "sln24" | "sln32" | "sln48" | "sln96" | "sln192") => {
                (Encoding::Linear16, 1_000 * name[3..].parse::<u32>().ok()?)
            }
            _ => return None,
        };
        Some(Self { encoding, layout: Layout { rate_hz, channels: 1 } })
    }

    /// The bytes in the least piece that can be decoded, and the samples of each channel that it holds.
    pub fn block(&self) -> (usize, usize) {
        let (bytes, frames) = Coding::from(self.encoding).block();
        (bytes * self.layout.channels, frames)
    }

    /// How long this many bytes last.
    pub fn seconds_in(&self, bytes: usize) -> f64 {
        let (block_bytes, frames) = self.block();
        (bytes * frames) as f64 / (block_bytes as f64 * f64::from(self.layout.rate_hz))
    }

    /// Bytes that stand in for lost ones.
    pub fn silence(&self, seconds: f64) -> Vec<u8> {
        let (block_bytes, frames) = self.block();
        let blocks = self.layout.frames_in(seconds) as usize / frames;
        let byte = match self.encoding {
            Encoding::Mulaw => 0xff,
            Encoding::Alaw => 0xd5,
            Encoding::G722 => 0xfa,
            Encoding::Linear16 | Encoding::Float32 => 0,
            Encoding::Gsm => return GSM_SILENCE.repeat(blocks),
        };
        vec![byte; blocks * block_bytes]
    }

    /// How the audio is coded.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Samples per second in each channel.
    pub fn rate_hz(&self) -> u32 {
        self.layout.rate_hz
    }

    /// The number of interleaved channels.
    pub fn channels(&self) -> u32 {
        self.layout.channels as u32
    }
}
