//! A whole recording or live stream: a decoder, and a session for each of its channels.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Result, fail};
use crate::gate::LEAST_SKIP_SAMPLES;
use crate::{Channels, Decoder, Language, Model, RawFormat, Report, Session, SessionOptions, Step, seconds_in};

/// What a caller may choose about a call.
#[derive(Clone, Debug, Default)]
pub struct CallOptions {
    /// Applies to each channel.
    pub session: SessionOptions,
    /// Reads only this much of the audio.
    pub max_seconds: Option<f64>,
    /// Which channels are judged.
    pub channels: Channels,
    /// Goes on reading once every channel has its final report, in case of a [restart](Call::restart).
    pub keep_open: bool,
}

impl CallOptions {
    /// Fails if a call with a model of these languages would refuse the options.
    pub fn check(&self, known: &[Language]) -> Result<()> {
        if let Some(seconds) = self.max_seconds.filter(|seconds| seconds.is_nan() || *seconds <= 0.0) {
            fail!(Options, "the most seconds to read must be above zero, not {seconds}");
        }
        if let Some(most) = self.max_seconds.filter(|&most| most <= self.session.skip_seconds) {
            fail!(Options, "skipping {} s leaves nothing of the first {most} s", self.session.skip_seconds);
        }
        self.session.question(known).map(drop)
    }
}

/// What a step of a call brings.
#[derive(Debug, PartialEq)]
pub enum Event {
    /// Some audio was worked through, with nothing to report.
    Progress,
    /// A channel has had another window of speech scored.
    Update(Report),
    /// A channel's last report: it is decided, or the audio is over.
    Final(Report),
}

/// Every way into the engine drives one of these, so all give the same results.
pub struct Call {
    decoder: Decoder,
    /// The audio before the decoder's own, in earlier formats.
    earlier_samples: u64,
    sessions: Vec<Session>,
    channels: Channels,
    keep_open: bool,
    max_seconds: f64,
    is_read: bool,
    is_in_a_hurry: bool,
}

impl Call {
    /// Checks the options. No audio is read yet.
    pub fn new(model: Arc<Model>, decoder: Decoder, options: &CallOptions) -> Result<Self> {
        options.check(model.languages())?;
        let CallOptions { channels, keep_open, .. } = *options;
        let max_seconds = options.max_seconds.unwrap_or(f64::INFINITY);
        let decoder = decoder.between(0.0, max_seconds).hearing(channels);
        let first = Session::new(model, &options.session)?.for_channel(channels.number(0));
        Ok(Self {
            decoder,
            earlier_samples: 0,
            sessions: vec![first],
            channels,
            keep_open,
            max_seconds,
            is_read: false,
            is_in_a_hurry: false,
        })
    }

    /// For pushing bytes to, after [`Step::NeedsBytes`].
    pub fn decoder(&mut self) -> &mut Decoder {
        &mut self.decoder
    }

    /// After [`Step::NeedsBytes`]: forgets the speech so far in every channel, and judges afresh.
    pub fn restart(&mut self) -> Result<()> {
        if self.decoder.is_holding() {
            fail!(Options, "a restart needs audio that is judged as it arrives: headerless, WAV or SPHERE");
        }
        self.decoder.resume();
        self.sessions.iter_mut().for_each(Session::restart);
        Ok(())
    }

    /// After [`Step::NeedsBytes`]: the bytes from here on are in another format, as after a transfer.
    pub fn change_format(&mut self, raw: RawFormat) {
        let seconds_left = (self.max_seconds - self.audio_seconds()).max(0.0);
        self.earlier_samples = self.sessions[0].samples_pushed();
        self.decoder = Decoder::pushed(Some(raw), 0).between(0.0, seconds_left).hearing(self.channels);
    }

    /// For a live call that has fallen behind. While this is set, all the bytes at hand are read
    /// first, and a window is skipped if a newer one is waiting.
    pub fn hurry(&mut self, is_in_a_hurry: bool) {
        self.is_in_a_hurry = is_in_a_hurry;
    }

    /// How much audio has been decoded.
    pub fn audio_seconds(&self) -> f64 {
        seconds_in(self.sessions[0].samples_pushed())
    }

    /// The same, less the speech that is waiting to be scored.
    pub fn seconds_done(&self) -> f64 {
        self.audio_seconds() - self.sessions.iter().map(Session::seconds_waiting).fold(0.0, f64::max)
    }

    /// After [`Step::NeedsBytes`]: the time that the audio must reach before there can be another
    /// event. Bytes may be gathered until then at no cost in delay.
    pub fn due_seconds(&self) -> f64 {
        self.sessions.iter().map(Session::due_seconds).fold(self.max_seconds, f64::min)
    }

    /// Does a small, bounded piece of work. After an error the call is over.
    pub fn next_event(&mut self) -> Result<Step<Event>> {
        if self.is_in_a_hurry && !self.is_read && self.read()? {
            return Ok(Step::Ready(Event::Progress));
        }
        if let Some(mut event) = self.sessions.iter_mut().find_map(|session| session.advance_in(self.is_in_a_hurry)) {
            if let Event::Final(report) = &mut event {
                report.truncated = self.is_read && self.decoder.is_truncated();
            }
            return Ok(Step::Ready(event));
        }
        if self.sessions.iter().all(Session::is_over) && (self.is_read || !self.keep_open) {
            return Ok(Step::End);
        }
        Ok(if self.read()? { Step::Ready(Event::Progress) } else { Step::NeedsBytes })
    }

    /// Where the audio is next of use, if no channel has a use for a good while.
    fn end_of_skipping(&self) -> Option<u64> {
        let overlap = |all: Range<u64>, session: &Session| {
            session.skipping().map(|own| all.start.max(own.start)..all.end.min(own.end))
        };
        let shared = self.sessions.iter().try_fold(0..u64::MAX, overlap)?;
        (shared.start + LEAST_SKIP_SAMPLES..u64::MAX).contains(&shared.end).then_some(shared.end)
    }

    /// Passes the next block to the sessions; `false` if that takes more bytes.
    fn read(&mut self) -> Result<bool> {
        if let Some(end) = self.end_of_skipping() {
            // A whole second is a whole number of frames at any rate.
            self.decoder.pass_over(seconds_in(end - self.earlier_samples).floor());
        }
        match self.decoder.next_block()? {
            Step::Ready(channels) => {
                for (index, samples) in channels.iter().enumerate() {
                    if index == self.sessions.len() {
                        self.sessions.push(self.sessions[0].for_channel(self.channels.number(index)));
                    }
                    self.sessions[index].push(samples);
                }
            }
            Step::NeedsBytes => return Ok(false),
            Step::End => {
                self.is_read = true;
                self.sessions.iter_mut().for_each(Session::close);
            }
        }
        Ok(true)
    }
}
