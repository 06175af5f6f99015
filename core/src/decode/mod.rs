//! Bytes to 8 kHz samples, one stream per channel, a bounded block at a time.
//!
//! Headerless audio and WAV are decoded as their bytes arrive. FLAC, MP3 and Ogg are read from
//! a file or pipe as needed; pushed to a decoder, they are held until their last byte.

mod container;
mod input;
mod pcm;
mod resample;
mod sniff;
mod wav;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use symphonia::core::io::{MediaSource, ReadOnlySource};

use self::container::Container;
use self::input::Input;
use self::pcm::PcmFormat;
pub use self::pcm::{Encoding, RawFormat};
pub(crate) use self::resample::Resampler;
use self::sniff::Form;
pub use self::sniff::is_audio_path;
use self::wav::Wav;
use crate::SAMPLE_RATE_HZ;
use crate::error::{Result, fail};

const RATES_HZ: std::ops::RangeInclusive<u32> = 4_000..=384_000;
const MOST_CHANNELS: usize = 16;
/// Float files are sometimes scaled like integers, but never beyond 32 bits.
const LARGEST_SAMPLE: f32 = 4.3e9;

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

impl<T> Step<T> {
    fn map<U>(self, change: impl FnOnce(T) -> U) -> Step<U> {
        match self {
            Self::Ready(value) => Step::Ready(change(value)),
            Self::NeedsBytes => Step::NeedsBytes,
            Self::End => Step::End,
        }
    }
}

/// Turns the bytes of one format into interleaved samples at their own rate.
trait Codec: Send {
    fn layout(&self) -> Layout;

    /// Replaces `samples` with the next few.
    fn decode(&mut self, input: &mut Input, samples: &mut Vec<f32>) -> Result<Step<()>>;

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
        let header = wav::Header::default();
        Self { input, raw, start_seconds: 0.0, end_seconds: f64::INFINITY, header, stream: None }
    }

    /// Decodes only the audio between these two times.
    pub(crate) fn between(self, start_seconds: f64, end_seconds: f64) -> Self {
        Self { start_seconds, end_seconds, ..self }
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
            self.stream = Some(Stream::new(codec, position, wanted));
        }
        self.stream.as_mut().map_or(Ok(Step::NeedsBytes), |stream| stream.next_block(&mut self.input))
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
            Form::Raw(raw) => Some(Box::new(PcmFormat::from(raw))),
            Form::Wav => self.header.read(&mut self.input)?.map(|wav: Wav| Box::new(wav) as _),
            Form::Container(name) => match self.input.take_source(name)? {
                Some(source) => Some(Box::new(Container::open(source, name)?)),
                None => None,
            },
        })
    }
}

/// Cuts a codec's output to the wanted span, splits its channels and resamples them.
struct Stream {
    codec: Box<dyn Codec>,
    position: u64,
    wanted: std::ops::Range<u64>,
    interleaved: Vec<f32>,
    resamplers: Vec<Resampler>,
    channels: Vec<Vec<f32>>,
    ended: bool,
    truncated: bool,
}

impl Stream {
    fn new(codec: Box<dyn Codec>, position: u64, wanted: std::ops::Range<u64>) -> Self {
        let Layout { rate_hz, channels } = codec.layout();
        Self {
            codec,
            position,
            wanted,
            interleaved: Vec::new(),
            resamplers: (0..channels).map(|_| Resampler::new(rate_hz, SAMPLE_RATE_HZ)).collect(),
            channels: vec![Vec::new(); channels],
            ended: false,
            truncated: false,
        }
    }

    fn next_block(&mut self, input: &mut Input) -> Result<Step<&[Vec<f32>]>> {
        if self.ended {
            return Ok(Step::End);
        }
        self.channels.iter_mut().for_each(Vec::clear);
        let wants_more = self.position < self.wanted.end;
        match if wants_more { self.codec.decode(input, &mut self.interleaved)? } else { Step::End } {
            Step::Ready(()) => self.split_and_resample()?,
            Step::NeedsBytes => {
                // An idle stream should not keep the room that its largest message needed.
                self.interleaved = Vec::new();
                self.channels.fill(Vec::new());
                return Ok(Step::NeedsBytes);
            }
            Step::End => {
                if wants_more && self.position == 0 {
                    fail!(Audio, "there is no audio after the header");
                }
                self.ended = true;
                self.truncated = wants_more && self.codec.is_truncated();
                for (resampler, channel) in self.resamplers.iter_mut().zip(&mut self.channels) {
                    resampler.finish(channel);
                }
            }
        }
        Ok(Step::Ready(&self.channels))
    }

    fn split_and_resample(&mut self) -> Result<()> {
        let count = self.channels.len();
        let frames = (self.interleaved.len() / count) as u64;
        let offset = |frame: u64| frame.saturating_sub(self.position).min(frames) as usize * count;
        let samples = &self.interleaved[offset(self.wanted.start)..offset(self.wanted.end)];
        self.position += frames;
        // A fold, unlike `all`, has no early exit to keep it from being vectorised.
        if !samples.iter().fold(true, |sane, sample| sane & (sample.abs() <= LARGEST_SAMPLE)) {
            fail!(Audio, "the audio holds samples that are NaN, infinite or absurdly large");
        }
        if count == 1 {
            self.resamplers[0].push(samples, &mut self.channels[0]);
            return Ok(());
        }
        let mut single = Vec::new();
        for (index, (resampler, channel)) in self.resamplers.iter_mut().zip(&mut self.channels).enumerate() {
            single.clear();
            single.extend(samples.chunks_exact(count).map(|frame| frame[index]));
            resampler.push(&single, channel);
        }
        Ok(())
    }
}
