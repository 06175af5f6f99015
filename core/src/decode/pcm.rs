//! Audio with a fixed number of bytes per sample: linear PCM, floats and G.711.

use std::path::Path;
use std::sync::LazyLock;

use audio_codec_algorithms::{decode_alaw, decode_ulaw};

use super::{Codec, Input, Layout, Step};
use crate::SAMPLE_RATE_HZ;
use crate::error::{Error, Result, fail};
use crate::named::named_enum;

const BLOCK_FRAMES: usize = 4096;

named_enum! {
    /// How headerless audio stores a sample.
    "encoding" Encoding {
        /// G.711 mu-law.
        Mulaw = "mulaw",
        /// G.711 A-law.
        Alaw = "alaw",
        /// Signed 16-bit little-endian.
        Linear16 = "linear16",
        /// 32-bit little-endian floats, with full scale at 1.
        Float32 = "float32",
    }
}

/// What a header would have said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawFormat {
    encoding: Encoding,
    layout: Layout,
}

impl RawFormat {
    /// G.711 is 8 kHz unless stated. Other encodings have no usual rate, so they need one.
    pub fn new(encoding: Encoding, rate_hz: Option<u32>, channels: Option<u32>) -> Result<Self> {
        let rate_hz = match (rate_hz, encoding) {
            (Some(rate_hz), _) => rate_hz,
            (None, Encoding::Mulaw | Encoding::Alaw) => SAMPLE_RATE_HZ,
            (None, _) => fail!(Options, "{encoding} audio needs a sample rate"),
        };
        let layout = Layout::new(rate_hz, channels.unwrap_or(1) as usize);
        Ok(Self { encoding, layout: layout.map_err(|error| Error::Options(error.to_string()))? })
    }

    /// The format that Asterisk and SoX mean by the file's extension.
    pub fn from_extension(path: &Path) -> Option<Self> {
        let (encoding, rate_hz) = match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "ulaw" | "mulaw" | "ul" | "pcmu" => (Encoding::Mulaw, 8_000),
            "alaw" | "al" | "pcma" => (Encoding::Alaw, 8_000),
            "sln" => (Encoding::Linear16, 8_000),
            "sln16" => (Encoding::Linear16, 16_000),
            _ => return None,
        };
        Some(Self { encoding, layout: Layout { rate_hz, channels: 1 } })
    }

    /// How a sample is stored.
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

#[derive(Clone, Copy, Debug)]
pub enum Sample {
    Mulaw,
    Alaw,
    U8,
    I16,
    I24,
    I32,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug)]
pub struct PcmFormat {
    pub sample: Sample,
    pub layout: Layout,
}

impl From<RawFormat> for PcmFormat {
    fn from(raw: RawFormat) -> Self {
        let sample = match raw.encoding {
            Encoding::Mulaw => Sample::Mulaw,
            Encoding::Alaw => Sample::Alaw,
            Encoding::Linear16 => Sample::I16,
            Encoding::Float32 => Sample::F32,
        };
        Self { sample, layout: raw.layout }
    }
}

impl PcmFormat {
    pub fn frame_bytes(&self) -> usize {
        self.layout.channels
            * match self.sample {
                Sample::Mulaw | Sample::Alaw | Sample::U8 => 1,
                Sample::I16 => 2,
                Sample::I24 => 3,
                Sample::I32 | Sample::F32 => 4,
                Sample::F64 => 8,
            }
    }

    /// Decodes the whole frames that are at hand, up to `most_bytes` of them.
    pub fn decode_at_most(&self, most_bytes: u64, input: &mut Input, samples: &mut Vec<f32>) -> Result<Step<usize>> {
        static MULAW: LazyLock<[f32; 256]> = LazyLock::new(|| g711_table(decode_ulaw));
        static ALAW: LazyLock<[f32; 256]> = LazyLock::new(|| g711_table(decode_alaw));

        let frame_bytes = self.frame_bytes();
        if !input.want(frame_bytes)? {
            return Ok(if input.is_closed() { Step::End } else { Step::NeedsBytes });
        }
        let usable = most_bytes.min(input.bytes().len() as u64) as usize;
        let count = (usable / frame_bytes).min(BLOCK_FRAMES) * frame_bytes;
        let bytes = &input.bytes()[..count];
        match self.sample {
            Sample::Mulaw => look_up(bytes, samples, &MULAW),
            Sample::Alaw => look_up(bytes, samples, &ALAW),
            Sample::U8 => convert(bytes, samples, |[byte]| (f32::from(byte) - 128.0) / 128.0),
            Sample::I16 => convert(bytes, samples, |bytes| from_i16(i16::from_le_bytes(bytes))),
            Sample::I24 => convert(bytes, samples, |[a, b, c]| from_i32([0, a, b, c])),
            Sample::I32 => convert(bytes, samples, from_i32),
            Sample::F32 => convert(bytes, samples, f32::from_le_bytes),
            Sample::F64 => convert(bytes, samples, |bytes| f64::from_le_bytes(bytes) as f32),
        }
        input.consume(count);
        Ok(Step::Ready(count))
    }
}

impl Codec for PcmFormat {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn decode(&mut self, input: &mut Input, samples: &mut Vec<f32>) -> Result<Step<()>> {
        Ok(self.decode_at_most(u64::MAX, input, samples)?.map(drop))
    }

    fn seek(&mut self, input: &mut Input, frame: u64) -> Result<u64> {
        Ok(if input.jump(frame.saturating_mul(self.frame_bytes() as u64))? { frame } else { 0 })
    }
}

fn convert<const WIDTH: usize>(bytes: &[u8], samples: &mut Vec<f32>, sample: impl Fn([u8; WIDTH]) -> f32) {
    samples.clear();
    samples.extend(bytes.as_chunks().0.iter().map(|&bytes| sample(bytes)));
}

fn look_up(bytes: &[u8], samples: &mut Vec<f32>, table: &[f32; 256]) {
    convert(bytes, samples, |[byte]| table[usize::from(byte)]);
}

fn g711_table(decode: fn(u8) -> i16) -> [f32; 256] {
    std::array::from_fn(|byte| from_i16(decode(byte as u8)))
}

fn from_i16(sample: i16) -> f32 {
    f32::from(sample) / 32_768.0
}

fn from_i32(bytes: [u8; 4]) -> f32 {
    i32::from_le_bytes(bytes) as f32 / 2_147_483_648.0
}
