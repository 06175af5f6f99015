//! A whole recording or live stream: a decoder, and a session for each of its channels.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::error::{Result, fail};
use crate::{Decoder, Language, Model, Report, Session, SessionOptions, Step};

/// What a caller may choose about a call.
#[derive(Clone, Debug, Default)]
pub struct CallOptions {
    /// Applies to each channel.
    pub session: SessionOptions,
    /// Reads only this much of the audio.
    pub max_seconds: Option<f64>,
}

impl CallOptions {
    /// Fails if a call with a model of these languages would refuse the options.
    pub fn check(&self, known: &[Language]) -> Result<()> {
        if let Some(seconds) = self.max_seconds.filter(|seconds| seconds.is_nan() || *seconds <= 0.0) {
            fail!(Options, "the most seconds to read must be above zero, not {seconds}");
        }
        self.session.candidates(known).map(drop)
    }
}

/// What a step of a call brings.
#[derive(Debug, PartialEq)]
pub enum Event {
    /// Some audio was worked through, with nothing to report.
    Progress,
    /// A channel has had another window of speech scored.
    Update(Report),
    /// The audio is over. Each channel gives one of these, in order.
    Final(Report),
}

/// Every way into the engine drives one of these, so all give the same results.
pub struct Call {
    decoder: Decoder,
    sessions: VecDeque<Session>,
    final_only: bool,
}

impl Call {
    /// Checks the options. No audio is read yet.
    pub fn new(model: Arc<Model>, decoder: Decoder, options: &CallOptions) -> Result<Self> {
        options.check(model.languages())?;
        let max_seconds = options.max_seconds.unwrap_or(f64::INFINITY);
        let sessions = [Session::new(model, &options.session)?].into();
        Ok(Self { decoder: decoder.between(0.0, max_seconds), sessions, final_only: options.session.final_only })
    }

    /// For pushing bytes to, after [`Step::NeedsBytes`].
    pub fn decoder(&mut self) -> &mut Decoder {
        &mut self.decoder
    }

    /// Does a small, bounded piece of work. After an error the call is over.
    pub fn next_event(&mut self) -> Result<Step<Event>> {
        for session in &mut self.sessions {
            if session.advance() {
                return Ok(Step::Ready(if self.final_only {
                    Event::Progress
                } else {
                    Event::Update(session.report())
                }));
            }
        }
        Ok(match self.decoder.next_block()? {
            Step::Ready(channels) => {
                for (channel, samples) in channels.iter().enumerate() {
                    if channel == self.sessions.len() {
                        self.sessions.push_back(self.sessions[0].for_channel(channel)?);
                    }
                    self.sessions[channel].push(samples);
                }
                Step::Ready(Event::Progress)
            }
            Step::NeedsBytes => Step::NeedsBytes,
            Step::End => self.sessions.pop_front().map_or(Step::End, |session| {
                Step::Ready(Event::Final(Report { truncated: self.decoder.is_truncated(), ..session.finish() }))
            }),
        })
    }
}
