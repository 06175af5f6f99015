//! Audio in blocks of a fixed size: linear PCM, floats, G.711, GSM 06.10 and G.722.

use std::sync::LazyLock;

use audio_codec::Decoder as _;
use audio_codec::g722::G722Decoder;
use audio_codec_algorithms::{decode_alaw, decode_ulaw};
use oxideav_gsm::{DecoderState as GsmDecoder, FRAME_SAMPLES as GSM_SAMPLES, UnpackedFrame};

use super::{Codec, Encoding, Input, Layout, Step, WARM_UP_SECONDS};
use crate::error::{Error, Result, fail};

/// At 8 kHz, ten steps of the gate, which fill two tiles of its matrix products.
const MOST_FRAMES: usize = 6_400;

#[derive(Clone, Copy)]
pub enum Coding {
    Mulaw,
    Alaw,
    U8,
    I8,
    I16,
    I16BigEndian,
    I24,
    I32,
    F32,
    F64,
    Gsm,
    /// Two frames in 65 bytes, as WAV holds them.
    GsmPairs,
    G722,
}

impl Coding {
    /// The bytes in the least piece of one channel that can be decoded, and the samples that it holds.
    pub fn block(self) -> (usize, usize) {
        match self {
            Self::Mulaw | Self::Alaw | Self::U8 | Self::I8 => (1, 1),
            Self::I16 | Self::I16BigEndian => (2, 1),
            Self::I24 => (3, 1),
            Self::I32 | Self::F32 => (4, 1),
            Self::F64 => (8, 1),
            Self::Gsm => (33, GSM_SAMPLES),
            Self::GsmPairs => (65, 2 * GSM_SAMPLES),
            Self::G722 => (1, 2),
        }
    }
}

impl From<Encoding> for Coding {
    fn from(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Mulaw => Self::Mulaw,
            Encoding::Alaw => Self::Alaw,
            Encoding::Linear16 => Self::I16,
            Encoding::Float32 => Self::F32,
            Encoding::Gsm => Self::Gsm,
            Encoding::G722 => Self::G722,
        }
    }
}

pub struct Blocks {
    coding: Coding,
    layout: Layout,
    pub block_bytes: usize,
    pub block_frames: usize,
    gsm: Option<Box<GsmDecoder>>,
    g722: Option<Box<G722Decoder>>,
    frames_decoded: u64,
    ends_mid_block: bool,
}

impl Blocks {
    pub fn new(coding: Coding, layout: Layout) -> Result<Self> {
        let (bytes, block_frames) = coding.block();
        if block_frames > 1 && layout.channels > 1 {
            fail!(Audio, "GSM and G.722 have one channel, but the header says {}", layout.channels);
        }
        let block_bytes = bytes * layout.channels;
        Ok(Self {
            coding,
            layout,
            block_bytes,
            block_frames,
            gsm: None,
            g722: None,
            frames_decoded: 0,
            ends_mid_block: false,
        })
    }

    /// Like [`Codec::decode`], on the whole blocks that are at hand, up to `most_bytes` of them.
    pub fn decode_at_most(
        &mut self,
        most_bytes: u64,
        input: &mut Input,
        samples: &mut Vec<f32>,
        unwanted: u64,
    ) -> Result<Step<u64>> {
        if !input.want(self.block_bytes)? {
            self.ends_mid_block = input.is_closed() && self.block_frames > 1 && !input.bytes().is_empty();
            return Ok(if input.is_closed() { Step::End } else { Step::NeedsBytes });
        }
        let at_hand = most_bytes.min(input.bytes().len() as u64) as usize / self.block_bytes;
        let mut blocks = (unwanted / self.block_frames as u64).min(at_hand as u64) as usize;
        samples.clear();
        if blocks > 0 {
            // Or what follows would depend on how far decoding had got.
            (self.gsm, self.g722) = (None, None);
        } else {
            blocks = at_hand.min(MOST_FRAMES / self.block_frames);
            self.decode_blocks(&input.bytes()[..blocks * self.block_bytes], samples)?;
        }
        let frames = (blocks * self.block_frames) as u64;
        self.frames_decoded += frames;
        input.consume(blocks * self.block_bytes);
        Ok(Step::Ready(frames))
    }

    fn decode_blocks(&mut self, bytes: &[u8], samples: &mut Vec<f32>) -> Result<()> {
        static MULAW: LazyLock<[f32; 256]> = LazyLock::new(|| g711_table(decode_ulaw));
        static ALAW: LazyLock<[f32; 256]> = LazyLock::new(|| g711_table(decode_alaw));

        match self.coding {
            Coding::Mulaw => look_up(bytes, samples, &MULAW),
            Coding::Alaw => look_up(bytes, samples, &ALAW),
            Coding::U8 => convert(bytes, samples, |[byte]| (f32::from(byte) - 128.0) / 128.0),
            Coding::I8 => convert(bytes, samples, |[byte]| f32::from(byte as i8) / 128.0),
            Coding::I16 => convert(bytes, samples, |bytes| from_i16(i16::from_le_bytes(bytes))),
            Coding::I16BigEndian => convert(bytes, samples, |bytes| from_i16(i16::from_be_bytes(bytes))),
            Coding::I24 => convert(bytes, samples, |[a, b, c]| from_i32([0, a, b, c])),
            Coding::I32 => convert(bytes, samples, from_i32),
            Coding::F32 => convert(bytes, samples, f32::from_le_bytes),
            Coding::F64 => convert(bytes, samples, |bytes| f64::from_le_bytes(bytes) as f32),
            Coding::Gsm => {
                let decoder = self.gsm.get_or_insert_default();
                for block in bytes.chunks(self.block_bytes) {
                    let frame = match UnpackedFrame::from_gsm_byte_frame(block) {
                        Ok(frame) => decoder.decode_frame(&frame),
                        Err(_) if self.frames_decoded == 0 && samples.is_empty() => {
                            fail!(Audio, "this is not GSM 06.10 audio: its first frame lacks the signature")
                        }
                        Err(_) => [0; GSM_SAMPLES],
                    };
                    samples.extend(frame.map(from_i16));
                }
            }
            Coding::GsmPairs => {
                let decoder = self.gsm.get_or_insert_default();
                for block in bytes.chunks(self.block_bytes) {
                    let (first, second) = UnpackedFrame::pair_from_msgsm_block(block).map_err(damaged)?;
                    samples.extend([first, second].iter().flat_map(|frame| decoder.decode_frame(frame).map(from_i16)));
                }
            }
            Coding::G722 => {
                let mut decoded = [0; MOST_FRAMES];
                let count = self.g722.get_or_insert_default().decode_into(bytes, &mut decoded).map_err(damaged)?;
                samples.extend(decoded[..count].iter().copied().map(from_i16));
            }
        }
        Ok(())
    }
}

impl Codec for Blocks {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn decode(&mut self, input: &mut Input, samples: &mut Vec<f32>, unwanted: u64) -> Result<Step<u64>> {
        self.decode_at_most(u64::MAX, input, samples, unwanted)
    }

    fn seek(&mut self, input: &mut Input, frame: u64) -> Result<u64> {
        let warm_up = if self.block_frames > 1 { self.layout.frames_in(WARM_UP_SECONDS) } else { 0 };
        let blocks = frame.saturating_sub(warm_up) / self.block_frames as u64;
        if input.jump(blocks.saturating_mul(self.block_bytes as u64))? {
            self.frames_decoded = blocks * self.block_frames as u64;
        }
        Ok(self.frames_decoded)
    }

    fn is_truncated(&self) -> bool {
        self.ends_mid_block
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Audio(format!("the audio is damaged: {cause}"))
}

fn convert<const WIDTH: usize>(bytes: &[u8], samples: &mut Vec<f32>, sample: impl Fn([u8; WIDTH]) -> f32) {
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
