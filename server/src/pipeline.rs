//! Runs calls for every transport: audio in, events out, with the engine kept off the async threads.
//!
//! A call holds no thread while it waits. It takes short turns on the engine's pool, so a large
//! upload cannot hold up a live call, and dropping a call stops its work.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use dialtongue_core::{Call, CallOptions, Decoder, Error, Event, RawFormat, Step};
use prost::bytes::Bytes;
use tokio::sync::watch;
use tracing::{Span, info, info_span};

use crate::Phase;
use crate::models::Models;

const TURN: Duration = Duration::from_millis(2);
const EVENTS_PER_TURN: usize = 16;
const LONGEST_NAME_BYTES: usize = 256;

/// Why a call ended without its final results.
pub enum Failure {
    Engine(Error),
    ShuttingDown,
    /// A fault in the server, which has been logged.
    Panicked,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

/// What a transport knows about a new call.
pub struct Opening<'a> {
    pub call_id: &'a str,
    pub model: &'a str,
    pub options: CallOptions,
    pub raw: Option<RawFormat>,
}

pub struct Pipeline {
    pub models: Models,
    pub max_upload_bytes: usize,
    phases: watch::Receiver<Phase>,
}

impl Pipeline {
    pub fn new(models: Models, max_upload_bytes: usize, phases: watch::Receiver<Phase>) -> Self {
        Self { models, max_upload_bytes, phases }
    }

    /// Waits until the server has come as far as `phase`.
    pub fn reached(&self, phase: Phase) -> impl Future<Output = ()> + use<> {
        let mut phases = self.phases.clone();
        async move { drop(phases.wait_for(|now| *now >= phase).await) }
    }

    /// Opens a call on a whole recording, or else one that audio is to be pushed to.
    pub fn open(&self, opening: &Opening, recording: Option<Bytes>) -> Result<OpenCall, Failure> {
        for (field, name) in [("call_id", opening.call_id), ("model", opening.model)] {
            if name.len() > LONGEST_NAME_BYTES {
                return Err(Error::Options(format!("{field} is longer than {LONGEST_NAME_BYTES} bytes")).into());
            }
        }
        let (decoder, state) = match recording {
            Some(bytes) => (Decoder::from_bytes(bytes, opening.raw), State::Busy),
            None => (Decoder::pushed(opening.raw, self.max_upload_bytes), State::Hungry),
        };
        let call = Call::new(self.models.get(opening.model)?, decoder, &opening.options)?;
        // Debug formatting escapes the caller's text, so it cannot forge a log line.
        let span = info_span!("call", id = ?opening.call_id);
        Ok(OpenCall { call: Some(Box::new(call)), state, input: None, events: VecDeque::new(), span })
    }
}

enum State {
    Hungry,
    Busy,
    Failed(Error),
    Over,
}

/// What a transport has for a call that needs bytes.
pub enum Input {
    Audio(Bytes),
    Restart,
    Close,
}

pub struct OpenCall {
    /// Absent while it is on the pool.
    call: Option<Box<Call>>,
    state: State,
    input: Option<Input>,
    events: VecDeque<Event>,
    pub span: Span,
}

impl OpenCall {
    /// The next update or final result.
    pub async fn next_event(&mut self) -> Result<Step<Event>, Failure> {
        loop {
            if let Some(event) = self.events.pop_front() {
                self.log(&event);
                return Ok(Step::Ready(event));
            }
            match std::mem::replace(&mut self.state, State::Over) {
                State::Busy => self.take_turn().await?,
                State::Hungry => return Ok(Step::NeedsBytes),
                State::Failed(error) => return Err(error.into()),
                State::Over => return Ok(Step::End),
            }
        }
    }

    /// Answers [`Step::NeedsBytes`].
    pub fn feed(&mut self, input: Input) {
        self.input = Some(input);
        self.state = State::Busy;
    }

    async fn take_turn(&mut self) -> Result<(), Failure> {
        let (mut call, input) = (self.call.take().ok_or(Failure::Panicked)?, self.input.take());
        let turn = tokio::task::spawn_blocking(move || (work(&mut call, input), Some(call)));
        ((self.events, self.state), self.call) = turn.await.map_err(|_| Failure::Panicked)?;
        Ok(())
    }

    fn log(&self, event: &Event) {
        if let Event::Final(report) = event {
            let language = report.language.as_ref().map(|language| language.as_str());
            let (channel, outcome, speech_seconds) = (report.channel, report.outcome, report.speech_seconds);
            info!(parent: &self.span, channel, %outcome, language, speech_seconds, "judged");
        }
    }
}

fn work(call: &mut Call, input: Option<Input>) -> (VecDeque<Event>, State) {
    match input {
        Some(Input::Audio(bytes)) => call.decoder().push(&bytes),
        Some(Input::Restart) => {
            if let Err(error) = call.restart() {
                return (VecDeque::new(), State::Failed(error));
            }
        }
        Some(Input::Close) => call.decoder().close(),
        None => {}
    }
    let (mut events, started) = (VecDeque::new(), Instant::now());
    while events.len() < EVENTS_PER_TURN && started.elapsed() < TURN {
        match call.next_event() {
            Ok(Step::Ready(Event::Progress)) => {}
            Ok(Step::Ready(event)) => events.push_back(event),
            Ok(Step::NeedsBytes) => return (events, State::Hungry),
            Ok(Step::End) => return (events, State::Over),
            Err(error) => return (events, State::Failed(error)),
        }
    }
    (events, State::Busy)
}
