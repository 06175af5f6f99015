//! FLAC, MP3, Ogg, M4A and WebM, through Symphonia.

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};

use symphonia::core::errors::Error as Fault;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatOptions, FormatReader, SeekMode, SeekTo, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::meta::MetadataOptions;
use symphonia::core::packet::Packet;
use symphonia::core::units::{TimeBase, Timestamp};

use super::opus::Opus;
use super::packets::PacketDecoder;
use super::sniff::{ContainerKind, IF_HEADERLESS};
use super::{Codec, Input, Layout, Step, WARM_UP_SECONDS};
use crate::error::{Error, Result, fail};

/// Encoders pad and trim by less than this.
const LENGTH_SLACK_SECONDS: f64 = 0.25;
const MOST_LOST_SECONDS: f64 = 10.0;
const MOST_BAD_PAGES: usize = 1_000;

pub struct Container {
    kind: ContainerKind,
    reader: Box<dyn FormatReader>,
    track: Track,
    frames_decoded: u64,
    has_decoded: bool,
    has_passed_over: bool,
    bad_pages: usize,
    cut_short: bool,
}

struct Track {
    id: u32,
    decoder: PacketDecoder,
    layout: Layout,
    /// The unit of its timestamps.
    frames_per_tick: f64,
    declared_frames: Option<u64>,
}

impl Container {
    pub fn open(source: Box<dyn MediaSource>, kind: ContainerKind) -> Result<Self> {
        guarded(kind, || {
            let source = if kind.is_read_in_order() { Box::new(ReadOnlySource::new(source)) } else { source };
            let stream = MediaSourceStream::new(source, Default::default());
            let reader = symphonia::default::get_probe()
                .probe(&Hint::new(), stream, FormatOptions::default(), MetadataOptions::default())
                .map_err(|fault| match (kind, explain(kind, fault)) {
                    (ContainerKind::M4a { .. }, Error::Audio(cause)) => Error::Audio(format!(
                        "{cause}; an M4A file cannot be read if it loses its index, as by being cut short"
                    )),
                    // Mu-law near silence can start as an MP3 does.
                    (ContainerKind::Mp3, Error::Audio(cause)) => Error::Audio(format!("{cause}; {IF_HEADERLESS}")),
                    (ContainerKind::Ogg, Error::Audio(cause)) => {
                        Error::Audio(format!("{cause}; it must hold Vorbis, FLAC, or plain mono or stereo Opus"))
                    }
                    (_, error) => error,
                })?;
            let track = Track::of(reader.as_ref(), kind)?;
            Ok(Self {
                kind,
                reader,
                track,
                frames_decoded: 0,
                has_decoded: false,
                has_passed_over: false,
                bad_pages: 0,
                cut_short: false,
            })
        })
    }

    fn decode_packet(&mut self, samples: &mut Vec<f32>, unwanted: u64) -> Result<Step<u64>> {
        samples.clear();
        let layout = self.track.layout;
        match self.reader.next_packet() {
            Ok(None) => return Ok(Step::End),
            Ok(Some(packet)) if packet.track_id != self.track.id => {}
            Ok(Some(packet))
                if self.track.has_exact_lengths() && (1..=unwanted).contains(&self.track.frames_of(&packet)) =>
            {
                self.has_passed_over = true;
                self.frames_decoded += self.track.frames_of(&packet);
                return Ok(Step::Ready(self.track.frames_of(&packet)));
            }
            Ok(Some(packet)) => match self.track.decoder.decode(&packet, samples) {
                Ok(()) => {
                    self.has_decoded = true;
                    // How much a Vorbis packet gives depends on the one that was decoded before it.
                    if std::mem::take(&mut self.has_passed_over) {
                        samples.resize(self.track.frames_of(&packet) as usize * layout.channels, 0.0);
                    }
                    self.fill_lost_pages(packet.pts.get(), samples);
                }
                Err(fault @ Fault::Unsupported(_)) if !self.has_decoded => return Err(explain(self.kind, fault)),
                // One bad packet should not cost the recording; silence keeps later times true.
                Err(_) => *samples = vec![0.0; self.track.frames_of(&packet) as usize * layout.channels],
            },
            // Ogg files may be chained end to end.
            Err(Fault::ResetRequired) => self.track = Track::of(self.reader.as_ref(), self.kind)?,
            Err(Fault::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                // A WebM stream has no end marker.
                self.cut_short = self.kind != ContainerKind::Webm;
                return Ok(Step::End);
            }
            // The Ogg reader has passed the bad page, and goes on with the next.
            Err(Fault::DecodeError(_)) if self.kind == ContainerKind::Ogg && self.bad_pages < MOST_BAD_PAGES => {
                self.bad_pages += 1
            }
            Err(fault) => match explain(self.kind, fault) {
                Error::Audio(_) if self.has_decoded => {
                    self.cut_short = true;
                    return Ok(Step::End);
                }
                error => return Err(error),
            },
        }
        if self.track.decoder.rate_and_channels() != (layout.rate_hz, layout.channels) {
            fail!(Audio, "the {} audio changes its sample rate or channel count part-way", self.kind);
        }
        let frames = (samples.len() / layout.channels) as u64;
        self.frames_decoded += frames;
        Ok(Step::Ready(frames))
    }

    /// Puts silence before `samples` if they start late, which keeps the times true.
    fn fill_lost_pages(&self, start_ticks: i64, samples: &mut Vec<f32>) {
        let layout = self.track.layout;
        let lost = self.track.frames_in(start_ticks.max(0) as u64).saturating_sub(self.frames_decoded);
        if self.kind == ContainerKind::Ogg
            && (layout.frames_in(LENGTH_SLACK_SECONDS)..layout.frames_in(MOST_LOST_SECONDS)).contains(&lost)
        {
            samples.splice(..0, vec![0.0; lost as usize * layout.channels]);
        }
    }
}

impl Track {
    fn of(reader: &dyn FormatReader, kind: ContainerKind) -> Result<Self> {
        let track = reader.default_track(TrackType::Audio);
        let Some((track, audio)) = track.and_then(|track| Some((track, track.codec_params.as_ref()?.audio()?))) else {
            fail!(Audio, "the {kind} file holds no audio that is supported");
        };
        let decoder = PacketDecoder::new(audio).map_err(|fault| explain(kind, fault))?;
        let (rate_hz, channels) = decoder.rate_and_channels();
        let layout = Layout::new(rate_hz, channels)?;
        let frames_per =
            |base: TimeBase| f64::from(rate_hz) * f64::from(base.numer.get()) / f64::from(base.denom.get());
        let frames_per_tick = track.time_base.map_or(1.0, frames_per);
        let ticks = track.duration.map(|duration| duration.get()).or(track.num_frames);
        let media = reader.media_info();
        let of_whole_file = media.duration.zip(media.time_base).filter(|_| kind == ContainerKind::Webm);
        let declared_frames = ticks
            .map(|ticks| ticks as f64 * frames_per_tick)
            .or(of_whole_file.map(|(duration, base)| duration.get() as f64 * frames_per(base)));
        Ok(Self {
            id: track.id,
            decoder,
            layout,
            frames_per_tick,
            declared_frames: declared_frames.map(|frames| frames.round() as u64),
        })
    }

    /// A damaged packet may claim any length, so no more than a second is believed.
    fn frames_of(&self, packet: &Packet) -> u64 {
        let own = matches!(self.decoder, PacketDecoder::Opus(_)).then(|| Opus::frames_in(&packet.data)).flatten();
        own.unwrap_or(self.frames_in(packet.dur.get())).min(self.layout.rate_hz.into())
    }

    /// WebM's timestamps are too coarse, but an Opus packet states its own length.
    fn has_exact_lengths(&self) -> bool {
        self.frames_per_tick <= 1.0 || matches!(self.decoder, PacketDecoder::Opus(_))
    }

    fn frames_in(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.frames_per_tick).round() as u64
    }
}

impl Codec for Container {
    fn layout(&self) -> Layout {
        self.track.layout
    }

    fn decode(&mut self, _: &mut Input, samples: &mut Vec<f32>, unwanted: u64) -> Result<Step<u64>> {
        guarded(self.kind, || self.decode_packet(samples, unwanted))
    }

    fn seek(&mut self, _: &mut Input, frame: u64) -> Result<u64> {
        let (early, is_mp3) =
            (frame.saturating_sub(self.track.layout.frames_in(WARM_UP_SECONDS)), self.kind == ContainerKind::Mp3);
        if early == 0
            || (self.kind.is_read_in_order() && !is_mp3)
            || self.track.declared_frames.map_or(!is_mp3, |frames| early >= frames)
        {
            return Ok(0);
        }
        guarded(self.kind, || {
            let ts = Timestamp::new((early as f64 / self.track.frames_per_tick) as i64);
            match self.reader.seek(SeekMode::Accurate, SeekTo::Timestamp { ts, track_id: self.track.id }) {
                // It has read to the end without finding that time.
                Err(Fault::SeekError(_)) if is_mp3 => return Ok(early),
                sought => sought.map_err(|fault| explain(self.kind, fault))?,
            };
            // The first packet only primes the decoder; the audio resumes at its end.
            let Some(packet) = self.reader.next_packet().map_err(|fault| explain(self.kind, fault))? else {
                return Ok(early);
            };
            let _ = self.track.decoder.decode(&packet, &mut Vec::new());
            let end = packet.pts.get().saturating_add_unsigned(packet.dur.get()).max(0);
            self.frames_decoded = self.track.frames_in(end as u64);
            Ok(self.frames_decoded)
        })
    }

    fn is_truncated(&self) -> bool {
        let reached = self.frames_decoded + self.track.layout.frames_in(LENGTH_SLACK_SECONDS);
        self.cut_short || self.track.declared_frames.is_some_and(|frames| reached < frames)
    }
}

fn explain(kind: ContainerKind, fault: Fault) -> Error {
    match fault {
        Fault::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Error::Audio(format!("the {kind} file ends inside its header, before any audio"))
        }
        Fault::IoError(error) if error.raw_os_error().is_some() => Error::Read(error),
        fault => Error::Audio(format!("the {kind} file is damaged or not supported: {fault}")),
    }
}

/// Symphonia asserts some things that a damaged file can make false.
fn guarded<T>(kind: ContainerKind, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| fail!(Audio, "the {kind} file is damaged"))
}
