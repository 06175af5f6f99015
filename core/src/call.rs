//! A whole recording or live stream: a decoder, and a session for each of its channels.

use std::sync::Arc;

use crate::error::{Result, fail};
use crate::{Channels, Decoder, Language, Model, Report, Session, SessionOptions, Step};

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
    sessions: Vec<Session>,
    channels: Channels,
    keep_open: bool,
    is_read: bool,
}

impl Call {
    /// Checks the options. No audio is read yet.
    pub fn new(model: Arc<Model>, decoder: Decoder, options: &CallOptions) -> Result<Self> {
        options.check(model.languages())?;
        let CallOptions { channels, keep_open, .. } = *options;
        let decoder = decoder.between(0.0, options.max_seconds.unwrap_or(f64::INFINITY)).hearing(channels);
        let first = Session::new(model, &options.session)?.for_channel(channels.number(0));
        Ok(Self { decoder, sessions: vec![first], channels, keep_open, is_read: false })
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
        self.sessions.iter_mut().for_each(Session::restart);
        Ok(())
    }

    /// Does a small, bounded piece of work. After an error the call is over.
    pub fn next_event(&mut self) -> Result<Step<Event>> {
        if let Some(mut event) = self.sessions.iter_mut().find_map(Session::advance) {
            if let Event::Final(report) = &mut event {
                report.truncated = self.is_read && self.decoder.is_truncated();
            }
            return Ok(Step::Ready(event));
        }
        if self.sessions.iter().all(Session::is_over) && (self.is_read || !self.keep_open) {
            return Ok(Step::End);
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
            Step::NeedsBytes => return Ok(Step::NeedsBytes),
            Step::End => {
                self.is_read = true;
                self.sessions.iter_mut().for_each(Session::close);
            }
        }
        Ok(Step::Ready(Event::Progress))
    }
}
