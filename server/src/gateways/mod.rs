//! Telephony gateways. Each adapter turns its wire format into a [`LiveCall`], which never fails and
//! never makes a caller wait: when anything goes wrong, the analysis is shed and the audio is drained.

pub mod audiosocket;
mod reorder;
pub mod rtp;
pub mod websocket;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use dialtongue_core::{CallOptions, Channels, Mode, RawFormat};
use tokio::sync::mpsc;
use tokio_util::task::task_tracker::TaskTrackerToken;
use uuid::Uuid;

use crate::access::Caller;
use crate::calls::{Entry, Notice};
use crate::failure::{Failure, Kind, Result};
use crate::metrics::METRICS;
use crate::options::Options;
use crate::pipeline::{Input, Label, OpenCall, Opening, check_name};
use crate::server::Server;

/// What a gateway says of a call as it starts.
pub struct Arrival<'a> {
    pub caller: &'a Caller,
    pub via: &'static str,
    /// The gateway's own, which a `call_id` among the options overrules.
    pub call_id: Option<&'a str>,
    pub options: Options,
    /// `None` for audio with a header.
    pub format: Result<Option<RawFormat>>,
    /// If each side comes as a stream of its own, those that are sure to: 0 is the caller's and 1 the other's.
    pub tracks: Option<Range<usize>>,
    /// Whether events are wanted on the socket, and if so whether updates are among them.
    pub notices: Option<bool>,
}

struct Track {
    number: usize,
    call: OpenCall,
    raw: Option<RawFormat>,
    has_audio: bool,
}

/// How each of a call's tracks is to be judged.
struct Plan {
    server: Arc<Server>,
    caller: Caller,
    options: CallOptions,
    raw: Option<RawFormat>,
    are_apart: bool,
    /// The tracks that are wanted, and have yet to be opened.
    awaited: Vec<usize>,
}

pub struct LiveCall {
    entry: Arc<Entry>,
    label: Label,
    /// `None` once no more tracks are to be opened.
    plan: Option<Plan>,
    tracks: Vec<Track>,
    options: Options,
    pub notices: Option<mpsc::Receiver<Arc<Notice>>>,
    _work: TaskTrackerToken,
}

pub fn count_bad_frame(via: &str) {
    METRICS.bad_frames.with_label_values(&[via]).inc();
}

impl Plan {
    /// Gives the channels that the call's record starts with too.
    fn new(server: &Arc<Server>, arrival: &Arrival, options: &Options) -> Result<(Self, Range<usize>)> {
        let (raw, mut options) = (arrival.format.clone()?, options.call_options(Mode::Route)?);
        let (channels, awaited) = match (options.channels, arrival.tracks.clone()) {
            (Channels::Apart, None) => (0..raw.map_or(1, |raw| raw.channels() as usize), vec![0]),
            (Channels::Mixed, None) => (0..1, vec![0]),
            (Channels::Only(channel), None) => (channel..channel + 1, vec![0]),
            (Channels::Apart, Some(announced)) => (announced, vec![0, 1]),
            (Channels::Only(channel @ ..2), Some(_)) => (channel..channel + 1, vec![channel]),
            (_, Some(_)) => return Err(Kind::Invalid.because("with separate tracks, channel is 0, 1 or each")),
        };
        let are_apart = arrival.tracks.is_some();
        if are_apart {
            options.channels = Channels::Apart;
        }
        Ok((
            Self { server: server.clone(), caller: arrival.caller.clone(), options, raw, are_apart, awaited },
            channels,
        ))
    }
}

impl LiveCall {
    pub fn open(server: &Arc<Server>, arrival: Arrival) -> Self {
        let options = arrival.options.clone().over(&server.settings.defaults);
        let given = options.text("call_id").or(arrival.call_id).filter(|id| !id.is_empty());
        let is_usable = given.map_or(Ok(()), |id| check_name("call_id", id));
        let call_id = given.filter(|_| is_usable.is_ok()).map_or_else(|| Uuid::new_v4().to_string(), String::from);
        let plan = is_usable.and_then(|()| Plan::new(server, &arrival, &options));
        let channels = plan.as_ref().map_or(0..1, |(_, channels)| channels.clone());

        let label = Label::new(arrival.via, &call_id, arrival.caller);
        let entry = server.calls.begin(arrival.caller, &call_id, arrival.via, channels.clone());
        arrival.call_id.filter(|id| check_name("call_id", id).is_ok()).inspect(|id| server.calls.alias(&entry, id));
        let notices = arrival.notices.map(|with_updates| entry.notices(with_updates));
        let plan = plan.map(|(plan, _)| plan).map_err(|failure| entry.pen(0, 0..1).shed(&label.failed(failure))).ok();
        let mut live =
            Self { entry, label, plan, tracks: Vec::new(), options, notices, _work: server.life.work.token() };
        arrival.tracks.map_or(0..1, |_| channels).for_each(|number| live.open_track(number));
        live
    }

    /// Unless it is open already, or not wanted.
    fn open_track(&mut self, number: usize) {
        let Some(plan) = self.plan.as_mut().filter(|plan| plan.awaited.contains(&number)) else { return };
        plan.awaited.retain(|&awaited| awaited != number);
        let pen = self.entry.pen(number, if plan.are_apart { number..number + 1 } else { 0..usize::MAX });
        let opening = Opening {
            caller: &plan.caller,
            label: self.label.clone(),
            model: self.options.text("model").unwrap_or_default(),
            options: plan.options.clone(),
            raw: plan.raw,
            recording: None,
        };
        let opened = plan.server.open_track(pen, opening);
        self.tracks.extend(opened.map(|call| Track { number, call, raw: plan.raw, has_audio: false }));
    }

    /// Whether any audio is still of use.
    pub fn is_listening(&self) -> bool {
        self.tracks.iter().any(|track| !track.call.is_over())
    }

    /// Audio in the format that the call has had so far, or else in this one.
    pub fn feed(&mut self, number: usize, format: Option<RawFormat>, audio: &[u8]) {
        self.open_track(number);
        if let Some(track) = self.tracks.iter_mut().find(|track| track.number == number && !audio.is_empty()) {
            if let Some(raw) = format.filter(|&raw| track.raw.replace(raw) != Some(raw)) {
                track.call.tell(Input::Format(raw));
            }
            track.has_audio = true;
            track.call.feed(audio);
        }
    }

    /// Holds back a sender that is ahead of the clock, which no caller is. A caller is never held.
    pub async fn keep_pace(&self) {
        for Track { call, .. } in self.tracks.iter().filter(|track| track.call.is_ahead()) {
            call.room().await;
        }
        self.shed_if_full();
    }

    pub fn shed_if_full(&self) {
        for Track { call, .. } in self.tracks.iter().filter(|track| track.call.is_full()) {
            call.fail(Kind::Overloaded.because("the audio came faster than it could be judged"));
        }
    }

    pub fn shed(&mut self, failure: &Failure) {
        self.plan = None;
        self.tracks.drain(..).for_each(|track| drop(track.call.fail(failure.clone())));
    }

    /// For gateways whose dialplan waits on the socket: ends once the caller's channel is decided or
    /// the time is up. It never ends if `hand_back_seconds` is 0, which `usual_seconds` stands in for.
    pub fn hand_back(&self, usual_seconds: f64) -> impl Future<Output = ()> + use<> {
        let usual_seconds = self.options.may_route().then_some(usual_seconds);
        let seconds = self.options.get("hand_back_seconds").ok().flatten().or(usual_seconds);
        let limit =
            seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|limit| !limit.is_zero());
        let mut record = self.entry.record.subscribe();
        async move {
            let Some(limit) = limit else { return std::future::pending().await };
            let _ = tokio::time::timeout(limit, record.wait_for(|record| record.is_settled(false))).await;
        }
    }
}

/// The audio so far is still judged.
impl Drop for LiveCall {
    fn drop(&mut self) {
        for Track { call, raw, has_audio, .. } in self.tracks.drain(..) {
            // A call with no audio has no speech, where a file with none is at fault.
            if let (Some(raw), false) = (raw, has_audio) {
                call.feed(&raw.silence(0.02));
            }
            call.finish();
        }
    }
}
