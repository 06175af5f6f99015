//! Runs calls for every transport: audio in, events out, with the engine kept off the async threads.
//!
//! A call holds no thread while it waits. Its audio gathers until it can matter, and then the call
//! takes a short turn on the pool. Dropping a call stops its work.

mod admission;
mod budget;
mod mailbox;
mod open_call;
mod pool;
mod slot;

use std::sync::Arc;

use dialtongue_core::{Call, CallOptions, Decoder, RawFormat};
use prost::bytes::Bytes;
use tracing::{Span, error_span, info};

pub use self::admission::Cost;
use self::admission::{Admission, Ticket};
pub use self::budget::{Budget, Claim};
pub use self::mailbox::Input;
use self::mailbox::Mailbox;
pub use self::open_call::OpenCall;
use self::pool::Pool;
use self::slot::{Job, Slot};
use crate::access::Caller;
use crate::calls::Pen;
use crate::failure::{Failure, Kind, Result};
use crate::metrics::METRICS;
use crate::server::Server;
use crate::settings::Settings;

const LONGEST_NAME_BYTES: usize = 256;

pub fn check_name(field: &str, name: &str) -> Result<()> {
    if name.len() > LONGEST_NAME_BYTES {
        return Err(Kind::Invalid.because(format!("{field} is longer than {LONGEST_NAME_BYTES} bytes")));
    }
    Ok(())
}

pub struct Pipeline {
    pool: Arc<Pool>,
    admission: Arc<Admission>,
    pub uploads: Budget,
}

impl Pipeline {
    pub fn start(settings: &Settings) -> std::io::Result<Self> {
        let pool = Pool::start(settings.workers.get())?;
        let admission = Admission::new(settings.max_calls.get(), pool.clone());
        Ok(Self { pool, admission, uploads: Budget::new(settings.max_upload_bytes()) })
    }
}

/// How a call is named in the log and the metrics.
#[derive(Clone)]
pub struct Label {
    pub via: &'static str,
    pub span: Span,
}

impl Label {
    /// Counts a call that has arrived.
    pub fn new(via: &'static str, call_id: &str, caller: &Caller) -> Self {
        METRICS.calls.with_label_values(&[via]).inc();
        let (call_id, trace_id) =
            (format!("{call_id:.LONGEST_NAME_BYTES$}"), caller.trace.as_ref().map(|trace| &trace.id));
        // At this level, the span names the call whatever the log's level is.
        Self { via, span: error_span!("call", call_id, via, key = &*caller.tenant.name, trace_id) }
    }

    pub fn failed(&self, failure: Failure) -> Failure {
        METRICS.failures.with_label_values(&[self.via, failure.kind.label()]).inc();
        info!(parent: &self.span, reason = failure.kind.label(), cause = failure.message, "failed");
        failure
    }
}

/// What a transport knows about a new call.
pub struct Opening<'a> {
    pub caller: &'a Caller,
    pub label: Label,
    pub model: &'a str,
    pub options: CallOptions,
    pub raw: Option<RawFormat>,
    /// All of the audio, unless it is to be fed.
    pub recording: Option<Bytes>,
}

impl Server {
    /// Opens a call whose transport reads its events, and keeps a record of it if it has an id.
    pub fn open_request(&self, call_id: &str, opening: Opening) -> Result<OpenCall> {
        check_name("call_id", call_id).map_err(|failure| opening.label.failed(failure))?;
        let first = opening.options.channels.number(0);
        let record = || self.calls.begin(opening.caller, call_id, opening.label.via, first..first + 1);
        let pen = (!call_id.is_empty()).then(|| record().pen(0, 0..usize::MAX));
        self.open(opening, pen, true)
    }

    /// Opens a call whose results are only written down.
    pub fn open_track(&self, pen: Pen, opening: Opening) -> Result<OpenCall> {
        self.open(opening, Some(pen), false)
    }

    /// A refusal is logged, counted and written down.
    fn open(&self, mut opening: Opening, pen: Option<Pen>, is_read: bool) -> Result<OpenCall> {
        let (Pipeline { pool, uploads, .. }, is_whole) = (&self.pipeline, opening.recording.is_some());
        let timed = opening.raw.filter(|_| !is_whole);
        let (call, ticket) = self.admit(&mut opening, timed.is_some()).map_err(|failure| {
            pen.iter().for_each(|pen| pen.shed(&failure));
            opening.label.failed(failure)
        })?;
        let job = Job::new(call, ticket, uploads.claim(), pen, self.settings.max_audio_seconds.get());
        let mailbox = Mailbox::new(timed, is_whole, is_read);
        Ok(OpenCall::new(Slot::new(job, mailbox, opening.label, pool.clone(), self.life.work.token())))
    }

    fn admit(&self, opening: &mut Opening, may_be_live: bool) -> Result<(Call, Ticket)> {
        if self.life.draining.is_cancelled() {
            return Err(Failure::shutting_down());
        }
        check_name("model", opening.model)?;
        let loaded = self.loaded();
        let served = loaded.models.get(opening.model)?;
        let decoder = match opening.recording.take() {
            Some(bytes) => Decoder::from_bytes(bytes, opening.raw),
            None => Decoder::pushed(opening.raw, self.settings.max_upload_bytes()),
        };
        let call = Call::new(served.model.clone(), decoder, &opening.options)?;
        let cost = may_be_live.then(|| served.first_decision.clone());
        Ok((call, self.pipeline.admission.admit(&opening.caller.tenant, cost)?))
    }
}
