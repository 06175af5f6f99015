//! Bytes to 8 kHz samples, one stream per channel, a bounded block at a time.
//!
//! Headerless audio, WAV and SPHERE are decoded as their bytes arrive. The other containers are
//! read from a file or pipe as needed; pushed to a decoder, they are held until their last byte.

mod blocks;
mod channels;
mod container;
mod input;
mod opus;
mod packets;
mod raw;
mod resample;
mod sniff;
mod sphere;
mod stream;
mod wav;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use symphonia::core::io::{MediaSource, ReadOnlySource};

use self::blocks::Blocks;
pub use self::channels::Channels;
use self::container::Container;
use self::input::Input;
pub use self::raw::{Encoding, RawFormat};
pub(crate) use self::resample::Resampler;
use self::sniff::Form;
pub use self::sniff::is_audio_path;
use self::sphere::Sphere;
use self::stream::Stream;
use crate::error::{Result, fail};

const RATES_HZ: std::ops::RangeInclusive<u32> = 4_000..=384_000;
const MOST_CHANNELS: usize = 16;
/// A codec's frames lean on the ones before them, so decoding starts this much early.
const WARM_UP_SECONDS: f64 = 1.0;

/// The rate and channel count of audio before resampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Layout {
    rate_hz: u32,
    channels: usize,
}

impl Layout {
    fn new(rate_hz: u32, channels: usize) -> Result<Self> {
        if !RATES_HZ.contains(&rate_hz) {
            let (lowest, highest) = RATES_HZ.into_inner();
            fail!(Audio, "a sample rate of {rate_hz} Hz is outside {lowest} to {highest} Hz");
        }
        if !(1..=MOST_CHANNELS).contains(&channels) {
            fail!(Audio, "a channel count of {channels} is outside 1 to {MOST_CHANNELS}");
        }
        Ok(Self { rate_hz, channels })
    }

    fn samples_at_8_khz(self, frames: u64) -> u64 {
        (u128::from(frames) * u128::from(crate::SAMPLE_RATE_HZ) / u128::from(self.rate_hz)) as u64
    }

    fn frames_in(self, seconds: f64) -> u64 {
        (seconds * f64::from(self.rate_hz)).round() as u64
    }
}

/// How far a step of decoding got.
#[derive(Debug, PartialEq)]
pub enum Step<T> {
    /// There is something to take.
    Ready(T),
    /// Push more bytes, or close the input.
    NeedsBytes,
    /// The audio is over.
    End,
}

/// Turns the bytes of one format into interleaved samples at their own rate.
trait Codec: Send {
    fn layout(&self) -> Layout;

    /// Replaces `samples` with the next few, and gives their frames. If those are all among the
    /// next `unwanted` frames, it may pass over them and leave `samples` empty.
    fn decode(&mut self, input: &mut Input, samples: &mut Vec<f32>, unwanted: u64) -> Result<Step<u64>>;

    /// Before the first `decode`: jumps towards `frame` if it can, and says where it landed.
    fn seek(&mut self, input: &mut Input, frame: u64) -> Result<u64>;

    /// After the end: whether the audio stopped short of what its header promised.
    fn is_truncated(&self) -> bool {
        false
    }
}

/// Decodes one recording or live stream.
pub struct Decoder {
    input: Input,
    raw: Option<RawFormat>,
    start_seconds: f64,
    end_seconds: f64,
    channels: Channels,
    header: wav::Header,
    stream: Option<Stream>,
}

impl Decoder {
    /// A decoder to [`push`](Self::push) bytes to. `raw` describes them if they have no header.
    /// It holds at most `buffer_limit_bytes` of a container that must be complete to be read.
    pub fn pushed(raw: Option<RawFormat>, buffer_limit_bytes: usize) -> Self {
        Self::new(Input::pushed(buffer_limit_bytes), raw)
    }

    /// Decodes a file. Without `raw`, an extension such as `.ulaw` describes headerless audio.
    pub fn open(path: &Path, raw: Option<RawFormat>) -> Result<Self> {
        Ok(Self::pulled(File::open(path)?, raw.or_else(|| RawFormat::from_extension(path))))
    }

    /// Decodes a pipe, or anything else that cannot seek.
    pub fn from_reader(reader: impl Read + Send + Sync + 'static, raw: Option<RawFormat>) -> Self {
        Self::pulled(ReadOnlySource::new(reader), raw)
    }

    /// Decodes a recording that is already in memory.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static, raw: Option<RawFormat>) -> Self {
        Self::pulled(Cursor::new(bytes), raw)
    }

    fn pulled(source: impl MediaSource + 'static, raw: Option<RawFormat>) -> Self {
        Self::new(Input::pulled(Box::new(source)), raw)
    }

    fn new(input: Input, raw: Option<RawFormat>) -> Self {
        let (channels, header) = Default::default();
        Self { input, raw, start_seconds: 0.0, end_seconds: f64::INFINITY, channels, header, stream: None }
    }

    /// Decodes only the audio between these two times.
    pub(crate) fn between(self, start_seconds: f64, end_seconds: f64) -> Self {
        Self { start_seconds, end_seconds, ..self }
    }

    /// Decodes only these channels.
    pub fn hearing(self, channels: Channels) -> Self {
        Self { channels, ..self }
    }

    /// Whether pushed bytes are being held until their container is complete.
    pub fn is_holding(&self) -> bool {
        self.stream.is_none() && matches!(sniff::form(self.input.bytes(), self.raw), Ok(Form::Container(_)))
    }

    /// Adds bytes, which may be cut anywhere.
    pub fn push(&mut self, bytes: &[u8]) {
        self.input.push(bytes);
    }

    /// Says that no more bytes will be pushed.
    pub fn close(&mut self) {
        self.input.close();
    }

    /// The next samples of each channel, at 8 kHz.
    pub fn next_block(&mut self) -> Result<Step<&[Vec<f32>]>> {
        if self.stream.is_none() {
            let Some(mut codec) = self.find_codec()? else { return Ok(Step::NeedsBytes) };
            let layout = codec.layout();
            let wanted = layout.frames_in(self.start_seconds)..layout.frames_in(self.end_seconds);
            let position = if wanted.start > 0 { codec.seek(&mut self.input, wanted.start)? } else { 0 };
            self.stream = Some(Stream::new(codec, position, wanted, self.channels)?);
        }
        self.stream.as_mut().map_or(Ok(Step::NeedsBytes), |stream| stream.next_block(&mut self.input))
    }

    /// Gives silence in place of the audio up to this time, which then need not be decoded.
    pub(crate) fn pass_over(&mut self, until_seconds: f64) {
        self.stream.iter_mut().for_each(|stream| stream.pass_over(until_seconds));
    }

    /// Stops passing over audio.
    pub(crate) fn resume(&mut self) {
        self.stream.iter_mut().for_each(Stream::resume);
    }

    /// After the end: whether the audio stopped short of what its header promised.
    pub fn is_truncated(&self) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.truncated)
    }

    fn find_codec(&mut self) -> Result<Option<Box<dyn Codec>>> {
        let form = if self.header.has_begun() {
            Form::Wav
        } else if self.input.want(sniff::HEAD_BYTES)? || self.input.is_closed() {
            sniff::form(self.input.bytes(), self.raw)?
        } else {
            return Ok(None);
        };
        Ok(match form {
            Form::Raw(raw) => Some(Box::new(Blocks::new(raw.encoding().into(), raw.layout)?)),
            Form::Wav => self.header.read(&mut self.input)?.map(|wav| Box::new(wav) as _),
            Form::Sphere => Sphere::read(&mut self.input)?.map(|sphere| Box::new(sphere) as _),
            Form::Container(kind) => match self.input.take_source(kind)? {
                Some(source) => Some(Box::new(Container::open(source, kind)?)),
                None => None,
            },
        })
    }
}
