//! One call on the server, and the turn that it takes on the pool.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use dialtongue_core::{Call, Event, Language, Step};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tracing::info;

use super::admission::Ticket;
use super::mailbox::{Input, Mailbox};
use super::pool::Pool;
use super::{Claim, Label};
use crate::calls::Pen;
use crate::failure::{Failure, Kind, Result};
use crate::metrics::METRICS;

/// A turn ends after the step that passes this, so a large upload cannot hold up a live call.
const TURN: Duration = Duration::from_millis(2);
/// A live call skips stale windows if it waited this long for its turn, or has this much audio waiting.
const HURRY_FROM_WAIT: Duration = Duration::from_millis(200);
const HURRY_FROM_LAG_SECONDS: f64 = 1.5;
const SHED_FROM_LAG_SECONDS: f64 = 15.0;

/// All that a call needs until it ends. Only a worker holds it for long.
pub struct Job {
    call: Call,
    ticket: Ticket,
    held: Claim,
    pen: Option<Pen>,
    max_audio_seconds: u32,
    spent: Duration,
}

impl Job {
    pub fn new(call: Call, ticket: Ticket, held: Claim, pen: Option<Pen>, max_audio_seconds: u32) -> Box<Self> {
        Box::new(Self { call, ticket, held, pen, max_audio_seconds, spent: Duration::ZERO })
    }

    fn take(&mut self, input: Input) -> Result<()> {
        match input {
            Input::Audio(bytes) => {
                self.call.decoder().push(&bytes);
                if self.call.decoder().is_holding() {
                    self.held.add(bytes.len())?;
                }
            }
            Input::Format(raw) => self.call.change_format(raw),
            Input::Restart => {
                self.call.restart()?;
                self.pen.iter().for_each(Pen::restart);
            }
            Input::Close => self.call.decoder().close(),
        }
        Ok(())
    }
}

pub struct Slot {
    job: Mutex<Option<Box<Job>>>,
    pub mailbox: Mutex<Mailbox>,
    pub has_room: Notify,
    pub has_news: Notify,
    label: Label,
    pool: Arc<Pool>,
    _work: TaskTrackerToken,
}

impl Slot {
    pub fn new(job: Box<Job>, mailbox: Mailbox, label: Label, pool: Arc<Pool>, _work: TaskTrackerToken) -> Arc<Self> {
        let (job, mailbox, has_room, has_news) = (Some(job).into(), mailbox.into(), Notify::new(), Notify::new());
        let slot = Arc::new(Self { job, mailbox, has_room, has_news, label, pool, _work });
        slot.schedule(slot.mailbox.lock());
        slot
    }

    pub fn schedule(self: &Arc<Self>, mut mailbox: MutexGuard<Mailbox>) {
        if let Some(class) = mailbox.claim_turn() {
            drop(mailbox);
            self.pool.enqueue(self.clone(), class);
        }
    }

    /// Ends the call, unless it is over. A step that is under way runs to its end.
    pub fn end(&self, end: Result<()>) {
        let mut mailbox = self.mailbox.lock();
        if mailbox.end.is_none() {
            mailbox.close(end.map_err(|failure| self.label.failed(failure)));
        }
        self.clear_up(&mailbox);
    }

    /// If a worker has the job, it does this itself when its turn ends.
    fn clear_up(&self, mailbox: &Mailbox) {
        if let Some(job) = self.job.try_lock().and_then(|mut job| job.take())
            && let (Some(pen), Some(Err(failure))) = (&job.pen, &mailbox.end)
        {
            pen.shed(failure);
        }
        self.has_room.notify_one();
        self.has_news.notify_one();
    }

    pub fn take_turn(self: &Arc<Self>, waited: Duration) {
        let work = || self.job.lock().as_mut().map_or(Ok(Step::End), |job| self.work(job, waited));
        match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Failure::panicked())) {
            Ok(Step::Ready(due_seconds)) => {
                let mut mailbox = self.mailbox.lock();
                if mailbox.end.is_some() {
                    return self.clear_up(&mailbox);
                }
                mailbox.rest(due_seconds);
                self.schedule(mailbox);
            }
            ended => self.end(ended.map(drop)),
        }
    }

    /// Gives [`Step::End`], or else the time at which more is due if all that could be done is done.
    fn work(&self, job: &mut Job, waited: Duration) -> Result<Step<Option<f64>>> {
        let (started, mailbox) = (Instant::now(), self.mailbox.lock());
        let (is_live, is_ahead) = (mailbox.is_live(), mailbox.is_ahead());
        let lag_seconds = mailbox.received_seconds - job.call.seconds_done();
        drop(mailbox);
        if is_live && lag_seconds > SHED_FROM_LAG_SECONDS {
            return Err(Kind::Overloaded.because("the server is overloaded, and fell too far behind this call"));
        }
        if is_ahead {
            job.ticket.settle(None);
        }
        let is_in_a_hurry = is_live && (waited > HURRY_FROM_WAIT || lag_seconds > HURRY_FROM_LAG_SECONDS);
        job.call.hurry(is_in_a_hurry);
        if is_in_a_hurry {
            self.take_input(job, false)?;
        }

        let due_seconds = loop {
            let step = job.call.next_event()?;
            if job.call.audio_seconds() > job.max_audio_seconds.into() {
                return Err(
                    Kind::TooLarge.because(format!("the audio is over max_audio_seconds, {}", job.max_audio_seconds))
                );
            }
            match step {
                Step::Ready(Event::Progress) => {}
                Step::Ready(event) => {
                    let is_last = matches!(event, Event::Final(_));
                    if !self.publish(job, event, job.spent + started.elapsed()) {
                        break None;
                    }
                    // The end of the call is likely to be the next step, and should not wait for a turn.
                    if is_last {
                        continue;
                    }
                }
                Step::NeedsBytes if self.take_input(job, true)? => {}
                Step::NeedsBytes => break Some(job.call.due_seconds()),
                Step::End => return Ok(Step::End),
            }
            if started.elapsed() > TURN {
                break None;
            }
        };
        job.spent += started.elapsed();
        Ok(Step::Ready(due_seconds))
    }

    fn take_input(&self, job: &mut Job, is_asked_for: bool) -> Result<bool> {
        let mut mailbox = self.mailbox.lock();
        let was_full = mailbox.is_inbox_full();
        let Some(input) = mailbox.take(is_asked_for) else { return Ok(false) };
        mailbox.is_decided &= !matches!(input, Input::Restart);
        drop(mailbox);
        if was_full {
            self.has_room.notify_one();
        }
        job.take(input).map(|()| true)
    }

    /// Whether there is room for another event.
    fn publish(&self, job: &mut Job, event: Event, spent: Duration) -> bool {
        let (Event::Update(report) | Event::Final(report)) = &event else { return true };
        let is_final = matches!(event, Event::Final(_));
        if is_final {
            let (outcome, language) = (report.outcome.to_string(), report.language.as_ref().map(Language::as_str));
            METRICS.results.with_label_values(&[&outcome, language.unwrap_or_default()]).inc();
            let (channel, speech_seconds) = (report.channel, report.speech_seconds);
            info!(parent: &self.label.span, channel, %outcome, language, speech_seconds, "judged");
        }
        job.pen.iter().for_each(|pen| pen.write(report, is_final));

        let mut mailbox = self.mailbox.lock();
        if !mailbox.is_decided && (is_final || report.language_now().is_some()) {
            mailbox.is_decided = true;
            job.ticket.settle(mailbox.is_live().then_some(spent));
            if mailbox.is_live() {
                METRICS.decision_delay.observe((mailbox.received_seconds - report.needed_seconds).max(0.0));
            }
        }
        mailbox.post(event);
        self.has_news.notify_one();
        !mailbox.is_outbox_full()
    }
}
