//! One channel of one call: samples in, reports out. A mode chooses which speech is scored, and when.

mod coverage;
mod ear;
mod findings;
mod options;
mod route;
mod sample;
mod stretch;
mod timeline;
mod track;

use std::ops::Range;
use std::sync::Arc;

use self::ear::{Ear, Judge};
use self::findings::Findings;
pub use self::options::{Mode, SessionOptions};
use self::route::Route;
use self::sample::Sample;
use self::track::Track;
use crate::engine::{SECOND, TICK_SAMPLES};
use crate::error::Result;
use crate::gate::Gate;
use crate::whisper::Threads;
use crate::{Event, Model, Report, seconds_in};

/// What a tick of speech came to.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tick {
    Quiet,
    News,
    Over,
}

/// A mode at work.
trait Policy: Send {
    /// Takes a tick of speech, or less if it is the last.
    fn hear(&mut self, ear: &mut Ear, speech: Vec<f32>, is_last: bool) -> Tick;

    fn findings(&self, ear: &Ear) -> Findings;
}

/// The reports are the same however the samples are cut.
pub struct Session {
    judge: Arc<Judge>,
    options: Arc<SessionOptions>,
    channel: usize,
    samples_pushed: u64,
    is_closed: bool,
    /// `None` once the final report is given.
    work: Option<Box<(Ear, Box<dyn Policy>)>>,
}

impl Session {
    /// Fails if an option is wrong, such as a candidate that the model does not know.
    pub fn new(model: Arc<Model>, options: &SessionOptions) -> Result<Self> {
        let most_risk = if options.mode == Mode::Route { route::MOST_RISK } else { 1.0 };
        let (question, threads) = (options.question(model.languages())?, Threads::new(options.in_parallel));
        let judge = Judge { question, engine: model.engine.clone(), most_risk, threads };
        Ok(Self::begin(Arc::new(judge), Arc::new(options.clone()), 0))
    }

    /// A new session with the same settings.
    pub(crate) fn for_channel(&self, channel: usize) -> Self {
        Self::begin(self.judge.clone(), self.options.clone(), channel)
    }

    fn begin(judge: Arc<Judge>, options: Arc<SessionOptions>, channel: usize) -> Self {
        let mut session = Self { judge, options, channel, samples_pushed: 0, is_closed: false, work: None };
        session.restart();
        session
    }

    /// Forgets the speech so far and judges afresh, as after a menu or a transfer. Times run on.
    pub fn restart(&mut self) {
        let policy: Box<dyn Policy> = match self.options.mode {
            Mode::Track => Box::new(Track::new(!self.options.final_only)),
            Mode::Route => {
                Box::new(Route::new(self.options.give_up_seconds.unwrap_or(SessionOptions::DEFAULT_GIVE_UP_SECONDS)))
            }
            Mode::Sample => Box::new(Sample::default()),
        };
        let mut gate = Gate::starting_at(self.samples_pushed);
        gate.skip_to((self.options.skip_seconds * SECOND as f64).round() as u64);
        let (judge, listener) = (self.judge.clone(), self.judge.listen());
        let ear = Ear { judge, gate, listener, is_in_a_hurry: false, has_skipped: false };
        (self.work, self.is_closed) = (Some(Box::new((ear, policy))), false);
    }

    /// Takes 8 kHz samples with full scale at 1. This is cheap: it only finds the speech, which
    /// then waits for [`advance`](Self::advance). After the final report it costs nothing.
    pub fn push(&mut self, samples: &[f32]) {
        for piece in samples.chunks(SECOND as usize) {
            self.samples_pushed += piece.len() as u64;
            self.work.iter_mut().for_each(|work| work.0.gate.push(piece));
            // It scores nothing before the end, and must say what to skip before that is listened to.
            while self.options.mode == Mode::Sample && !self.is_closed && self.advance().is_some() {}
        }
    }

    /// Says that the audio is over, so that [`advance`](Self::advance) goes on to the final report.
    pub fn close(&mut self) {
        if let (false, Some((ear, _))) = (std::mem::replace(&mut self.is_closed, true), self.work.as_deref_mut()) {
            ear.gate.finish();
        }
    }

    /// The audio that it has no use for, if that is what comes next.
    pub(crate) fn skipping(&self) -> Option<Range<u64>> {
        self.work.as_ref().map_or(Some(0..u64::MAX), |work| work.0.gate.skipping())
    }

    pub(crate) fn samples_pushed(&self) -> u64 {
        self.samples_pushed
    }

    pub(crate) fn seconds_waiting(&self) -> f64 {
        self.work.as_ref().map_or(0.0, |work| seconds_in(work.0.gate.queued() as u64))
    }

    /// The time that the audio must reach before [`advance`](Self::advance) can have more to do.
    pub(crate) fn due_seconds(&self) -> f64 {
        self.work.as_ref().map_or(f64::INFINITY, |work| seconds_in(work.0.gate.earliest_with(TICK_SAMPLES as usize)))
    }

    /// Works through the next half second of speech, which is the costly part; `None` if none is waiting.
    pub fn advance(&mut self) -> Option<Event> {
        self.advance_in(false)
    }

    /// See [`Call::hurry`](crate::Call::hurry).
    pub(crate) fn advance_in(&mut self, a_hurry: bool) -> Option<Event> {
        let (ear, policy) = self.work.as_deref_mut()?;
        ear.is_in_a_hurry = a_hurry;
        let is_last = ear.gate.queued() < TICK_SAMPLES as usize;
        if is_last && !self.is_closed {
            return None;
        }
        let speech = ear.gate.take(TICK_SAMPLES as usize);
        let is_final = match policy.hear(ear, speech, is_last) {
            Tick::Over => true,
            Tick::News if !self.options.final_only => false,
            Tick::News | Tick::Quiet => return Some(Event::Progress),
        };
        let mut findings = policy.findings(ear);
        if is_final {
            findings.present.clear();
        }
        let audio_seconds =
            if is_last { seconds_in(self.samples_pushed) } else { ear.gate.clock.end_seconds(ear.now()) };
        let report = Report {
            channel: self.channel,
            audio_seconds,
            needed_seconds: if is_last { audio_seconds } else { seconds_in(ear.gate.needed) },
            hurried: ear.has_skipped,
            ..findings.into_report(&self.judge, self.options.raw_scores)
        };
        self.work.take_if(|_| is_final);
        Some(if is_final { Event::Final(report) } else { Event::Update(report) })
    }

    /// Whether the final report has been given.
    pub fn is_over(&self) -> bool {
        self.work.is_none()
    }

    /// Closes the session and gives its final report, unless [`advance`](Self::advance) already has.
    pub fn finish(mut self) -> Option<Report> {
        self.close();
        std::iter::from_fn(|| self.advance())
            .find_map(|event| if let Event::Final(report) = event { Some(report) } else { None })
    }
}
