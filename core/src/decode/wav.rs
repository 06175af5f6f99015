//! WAV, parsed as its bytes arrive.
//!
//! Recorders and pipes leave the size of the `data` chunk at zero, at a huge placeholder or at a
//! stale value. So the audio ends where that size says only if another chunk starts there.

use super::blocks::{Blocks, Coding};
use super::{Codec, Input, Layout, Step};
use crate::error::{Result, fail};

const RIFF_HEADER_BYTES: u64 = 12;
const CHUNK_HEADER_BYTES: usize = 8;
/// As far as the format tag inside a `WAVE_FORMAT_EXTENSIBLE` chunk.
const FORMAT_BYTES_READ: u32 = 26;
/// Sizes from here up mean "unknown" (SoX writes 0x7FFFF000, FFmpeg 0xFFFFFFFF).
const SMALLEST_PLACEHOLDER: u32 = 0x7fff_0000;
/// Some writers count their own header into the size of the audio.
const SIZE_SLACK_BYTES: u64 = 128;

/// The chunks before the audio.
#[derive(Default)]
pub struct Header {
    begun: bool,
    bytes_to_skip: u64,
    format: Option<Blocks>,
}

impl Header {
    pub fn has_begun(&self) -> bool {
        self.begun
    }

    /// Reads on to the start of the audio; `None` if the bytes run out first.
    pub fn read(&mut self, input: &mut Input) -> Result<Option<Wav>> {
        if !std::mem::replace(&mut self.begun, true) {
            self.bytes_to_skip = RIFF_HEADER_BYTES;
        }
        while input.want(CHUNK_HEADER_BYTES)? {
            if self.bytes_to_skip > 0 {
                let count = self.bytes_to_skip.min(input.bytes().len() as u64);
                input.consume(count as usize);
                self.bytes_to_skip -= count;
                continue;
            }
            let size = u32_at(input.bytes(), 4);
            match &input.bytes()[..4] {
                b"data" => {
                    let Some(format) = self.format.take() else { fail!(Audio, "the WAV header has no fmt chunk") };
                    input.consume(CHUNK_HEADER_BYTES);
                    return Ok(Some(Wav { format, declared_bytes: size, bytes_left: Some(size.into()) }));
                }
                b"fmt " => {
                    let end = CHUNK_HEADER_BYTES + size.min(FORMAT_BYTES_READ) as usize;
                    if !input.want(end)? {
                        break;
                    }
                    self.format = Some(parse_format(&input.bytes()[CHUNK_HEADER_BYTES..end])?);
                }
                _ => {}
            }
            self.bytes_to_skip = CHUNK_HEADER_BYTES as u64 + u64::from(size).next_multiple_of(2);
        }
        if input.is_closed() {
            fail!(Audio, "the WAV file ends inside its header, before any audio");
        }
        Ok(None)
    }
}

fn parse_format(chunk: &[u8]) -> Result<Blocks> {
    if chunk.len() < 16 {
        fail!(Audio, "the WAV fmt chunk has {} bytes, fewer than 16", chunk.len());
    }
    let tag = match u16_at(chunk, 0) {
        0xfffe if chunk.len() >= FORMAT_BYTES_READ as usize => u16_at(chunk, 24),
        tag => tag,
    };
    let bits = u16_at(chunk, 14);
    let coding = match (tag, bits.div_ceil(8)) {
        (1, 1) => Coding::U8,
        (1, 2) => Coding::I16,
        (1, 3) => Coding::I24,
        (1, 4) => Coding::I32,
        (3, 4) => Coding::F32,
        (3, 8) => Coding::F64,
        (6, _) => Coding::Alaw,
        (7, _) => Coding::Mulaw,
        (0x31, _) => Coding::GsmPairs,
        (0x65 | 0x28f, _) => Coding::G722,
        _ => {
            let codec = match tag {
                1 | 3 => format!("{bits}-bit samples"),
                0x02 | 0x11 => "ADPCM".into(),
                0x55 => "MP3".into(),
                _ => format!("format {tag:#x}"),
            };
            fail!(Audio, "WAV that holds {codec} is not supported; convert it to PCM, float, G.711, GSM or G.722")
        }
    };
    // Some headers give G.722 the rate of its RTP clock.
    let rate_hz = if matches!(coding, Coding::G722) { 16_000 } else { u32_at(chunk, 4) };
    Blocks::new(coding, Layout::new(rate_hz, u16_at(chunk, 2).into())?)
}

/// The audio of a WAV file.
pub struct Wav {
    format: Blocks,
    declared_bytes: u32,
    /// `None` once the audio has run past its declared size.
    bytes_left: Option<u64>,
}

impl Codec for Wav {
    fn layout(&self) -> Layout {
        self.format.layout()
    }

    fn decode(&mut self, input: &mut Input, samples: &mut Vec<f32>, unwanted: u64) -> Result<Step<u64>> {
        if let Some(left) = self.bytes_left.filter(|&left| left < self.format.block_bytes as u64) {
            let end = left as usize;
            let padded_end = end + self.declared_bytes as usize % 2;
            if !input.want(padded_end + CHUNK_HEADER_BYTES)? {
                return Ok(if input.is_closed() { Step::End } else { Step::NeedsBytes });
            }
            if starts_metadata(&input.bytes()[end..]) || starts_metadata(&input.bytes()[padded_end..]) {
                return Ok(Step::End);
            }
            self.bytes_left = None;
        }
        let step = self.format.decode_at_most(self.bytes_left.unwrap_or(u64::MAX), input, samples, unwanted)?;
        if let (Step::Ready(frames), Some(left)) = (&step, &mut self.bytes_left) {
            *left -= frames / self.format.block_frames as u64 * self.format.block_bytes as u64;
        }
        Ok(step)
    }

    fn seek(&mut self, input: &mut Input, frame: u64) -> Result<u64> {
        let (block_bytes, block_frames) = (self.format.block_bytes as u64, self.format.block_frames as u64);
        let declared = u64::from(self.declared_bytes);
        let landed = self.format.seek(input, frame.min(declared / block_bytes * block_frames))?;
        self.bytes_left = Some(declared - landed / block_frames * block_bytes);
        Ok(landed)
    }

    fn is_truncated(&self) -> bool {
        self.declared_bytes < SMALLEST_PLACEHOLDER && self.bytes_left.is_some_and(|left| left > SIZE_SLACK_BYTES)
    }
}

/// A chunk's name and a size under 16 MB, or an ID3 tag. Audio very rarely looks like either.
fn starts_metadata(bytes: &[u8]) -> bool {
    let named = bytes[..4].iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte));
    (named && bytes[7] == 0) || bytes.starts_with(b"ID3") || bytes.starts_with(b"TAG")
}

fn u16_at(bytes: &[u8], offset: usize) -> u16 {
    u16::from_le_bytes(std::array::from_fn(|index| bytes[offset + index]))
}

fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[offset + index]))
}
