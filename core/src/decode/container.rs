//! FLAC, MP3 and Ogg Vorbis, through Symphonia.

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};

use symphonia::core::codecs::audio::well_known::{CODEC_ID_MP3, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, FormatReader, SeekMode, SeekTo, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::meta::MetadataOptions;
use symphonia::core::units::Timestamp;

use super::{Codec, Input, Layout, Step};
use crate::error::{Error, Result, fail};

/// MP3 and Vorbis frames lean on the ones before them, so a seek lands this much early.
const WARM_UP_SECONDS: f64 = 1.0;
/// Encoders pad and trim by less than this.
const LENGTH_SLACK_SECONDS: f64 = 0.25;

pub struct Container {
    name: &'static str,
    reader: Box<dyn FormatReader>,
    track: Track,
    frames_decoded: u64,
    cut_short: bool,
}

struct Track {
    id: u32,
    decoder: Box<dyn AudioDecoder>,
    layout: Layout,
    declared_frames: Option<u64>,
    is_mp3: bool,
}

impl Container {
    pub fn open(source: Box<dyn MediaSource>, name: &'static str) -> Result<Self> {
        guarded(name, || {
            // Given an MP3 that it can seek in, Symphonia guesses its length from the first frames.
            let source = if name == "MP3" { Box::new(ReadOnlySource::new(source)) } else { source };
            let stream = MediaSourceStream::new(source, Default::default());
            let reader = symphonia::default::get_probe()
                .probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default())
                .map_err(|fault| explain(name, fault))?;
            let track = Track::of(reader.as_ref(), name)?;
            Ok(Self { name, reader, track, frames_decoded: 0, cut_short: false })
        })
    }

    fn decode_packet(&mut self, samples: &mut Vec<f32>) -> Result<Step<()>> {
        samples.clear();
        let layout = self.track.layout;
        match self.reader.next_packet() {
            Ok(None) => return Ok(Step::End),
            Ok(Some(packet)) if packet.track_id != self.track.id => {}
            Ok(Some(packet)) => match self.track.decoder.decode(&packet) {
                Ok(audio) => {
                    audio.copy_to_vec_interleaved(samples);
                    let found = Layout::new(audio.spec().rate(), audio.num_planes())?;
                    self.expect(found, layout)?;
                    if self.track.is_mp3 {
                        samples.drain(..samples.len().min(packet.trim_start.get() as usize * layout.channels));
                    }
                }
                // One bad packet should not cost the recording; silence keeps later times true.
                Err(Fault::DecodeError(_) | Fault::IoError(_)) => {
                    let frames = packet.dur.get().min(layout.rate_hz.into()) as usize;
                    samples.resize(frames * layout.channels, 0.0);
                }
                Err(fault) => return Err(explain(self.name, fault)),
            },
            // Ogg files may be chained end to end.
            Err(Fault::ResetRequired) => {
                self.track = Track::of(self.reader.as_ref(), self.name)?;
                self.expect(self.track.layout, layout)?;
            }
            Err(Fault::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                self.cut_short = true;
                return Ok(Step::End);
            }
            Err(fault) => return Err(explain(self.name, fault)),
        }
        self.frames_decoded += (samples.len() / layout.channels) as u64;
        Ok(Step::Ready(()))
    }

    fn expect(&self, found: Layout, expected: Layout) -> Result<()> {
        if found != expected {
            fail!(Audio, "the {} audio changes its sample rate or channel count part-way", self.name);
        }
        Ok(())
    }
}

impl Track {
    fn of(reader: &dyn FormatReader, name: &str) -> Result<Self> {
        let track = reader.default_track(TrackType::Audio);
        let Some((track, audio)) = track.and_then(|track| Some((track, track.codec_params.as_ref()?.audio()?))) else {
            fail!(Audio, "the {name} file holds no audio that is supported");
        };
        if audio.codec == CODEC_ID_OPUS {
            fail!(Audio, "Opus is not supported; convert it to WAV, FLAC, MP3 or Ogg Vorbis");
        }
        let channels = audio.channels.as_ref().map_or(0, |channels| channels.count());
        let layout = Layout::new(audio.sample_rate.unwrap_or(0), channels)?;
        // Trimming an MP3 to its declared length would drop any others that are joined on to it.
        let is_mp3 = audio.codec == CODEC_ID_MP3;
        let decoder = symphonia::default::get_codecs()
            .make_audio_decoder(audio, &AudioDecoderOptions::default().gapless(!is_mp3))
            .map_err(|fault| explain(name, fault))?;
        Ok(Self { id: track.id, decoder, layout, declared_frames: track.num_frames, is_mp3 })
    }
}

impl Codec for Container {
    fn layout(&self) -> Layout {
        self.track.layout
    }

    fn decode(&mut self, _: &mut Input, samples: &mut Vec<f32>) -> Result<Step<()>> {
        guarded(self.name, || self.decode_packet(samples))
    }

    fn seek(&mut self, _: &mut Input, frame: u64) -> Result<u64> {
        let early = frame.saturating_sub(self.track.layout.frames_in(WARM_UP_SECONDS));
        if early == 0 || self.track.declared_frames.map_or(!self.track.is_mp3, |frames| early >= frames) {
            return Ok(0);
        }
        guarded(self.name, || {
            let to = SeekTo::Timestamp { ts: Timestamp::new(early as i64), track_id: self.track.id };
            match self.reader.seek(SeekMode::Accurate, to) {
                // It has read to the end without finding that time.
                Err(Fault::SeekError(_)) if self.track.is_mp3 => return Ok(early),
                sought => sought.map_err(|fault| explain(self.name, fault))?,
            };
            self.track.decoder.reset();
            // The first packet only primes the decoder; the audio resumes at its end.
            let Some(packet) = self.reader.next_packet().map_err(|fault| explain(self.name, fault))? else {
                return Ok(early);
            };
            let _ = self.track.decoder.decode(&packet);
            self.frames_decoded = packet.pts.get().saturating_add_unsigned(packet.dur.get()).max(0) as u64;
            Ok(self.frames_decoded)
        })
    }

    fn is_truncated(&self) -> bool {
        let reached = self.frames_decoded + self.track.layout.frames_in(LENGTH_SLACK_SECONDS);
        self.cut_short || self.track.declared_frames.is_some_and(|frames| reached < frames)
    }
}

fn explain(name: &str, fault: Fault) -> Error {
    match fault {
        Fault::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Error::Audio(format!("the {name} file ends inside its header, before any audio"))
        }
        Fault::IoError(error) if error.raw_os_error().is_some() => Error::Read(error),
        fault => Error::Audio(format!("the {name} file is damaged or not supported: {fault}")),
    }
}

/// Symphonia asserts some things that a damaged file can make false.
fn guarded<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| fail!(Audio, "the {name} file is damaged"))
}
