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
    /// The channels that come as separate streams: 0 is the caller's and 1 the other side's.
    pub tracks: Range<usize>,
    /// Whether events are wanted on the socket, and if so whether updates are among them.
    pub notices: Option<bool>,
}

struct Track {
    number: usize,
    call: OpenCall,
    raw: Option<RawFormat>,
    has_audio: bool,
}

pub struct LiveCall {
    entry: Arc<Entry>,
    label: Label,
    tracks: Vec<Track>,
    channels: Range<usize>,
    pub options: Options,
    pub notices: Option<mpsc::Receiver<Arc<Notice>>>,
    _work: TaskTrackerToken,
}

pub fn count_bad_frame(via: &str) {
    METRICS.bad_frames.with_label_values(&[via]).inc();
}

/// The record's channels that are judged.
fn judged(options: &CallOptions, raw: Option<RawFormat>, tracks: &Range<usize>) -> Range<usize> {
    let interleaved = raw.map_or(1, |raw| raw.channels() as usize);
    match options.channels {
        Channels::Only(channel) => channel..channel + 1,
        Channels::Apart if interleaved > 1 => 0..interleaved,
        Channels::Apart | Channels::Mixed => tracks.clone(),
    }
}

impl LiveCall {
    pub fn open(server: &Server, Arrival { caller, via, call_id, options, format, tracks, notices }: Arrival) -> Self {
        let options = options.over(&server.settings.defaults);
        let given = options.text("call_id").or(call_id).filter(|id| !id.is_empty());
        let is_usable = given.map_or(Ok(()), |id| check_name("call_id", id));
        let call_id = given.filter(|_| is_usable.is_ok()).map_or_else(|| Uuid::new_v4().to_string(), String::from);
        let plan = is_usable.and(format).and_then(|raw| Ok((options.call_options(Mode::Route)?, raw)));
        let channels = plan.as_ref().map_or(tracks.clone(), |(options, raw)| judged(options, *raw, &tracks));

        let (label, entry) =
            (Label::new(via, &call_id, caller), server.calls.begin(caller, &call_id, via, channels.clone()));
        let (notices, _work) = (notices.map(|with_updates| entry.notices(with_updates)), server.life.work.token());
        let mut live = Self { entry, label, tracks: Vec::new(), channels, options, notices, _work };
        if let Err(failure) = plan.and_then(|(options, raw)| live.open_tracks(server, caller, options, raw, tracks)) {
            live.entry.pen(0, live.channels.clone()).shed(&live.label.failed(failure));
        }
        live
    }

    fn open_tracks(
        &mut self,
        server: &Server,
        caller: &Caller,
        mut options: CallOptions,
        raw: Option<RawFormat>,
        mut tracks: Range<usize>,
    ) -> Result<()> {
        let are_apart = tracks != (0..1);
        if are_apart {
            match std::mem::take(&mut options.channels) {
                Channels::Only(channel) if tracks.contains(&channel) => tracks = channel..channel + 1,
                Channels::Only(channel) => {
                    return Err(Kind::Invalid.because(format!("channel {channel} is not streamed")));
                }
                Channels::Mixed if tracks.len() > 1 => {
                    return Err(Kind::Invalid.because("separate tracks cannot be mixed"));
                }
                _ => {}
            }
        }
        for number in tracks {
            let pen = Some(self.entry.pen(number, if are_apart { number..number + 1 } else { 0..usize::MAX }));
            let (label, model, options) =
                (self.label.clone(), self.options.text("model").unwrap_or_default(), options.clone());
            let opened =
                server.open(Opening { caller, label, model, options, raw, recording: None, pen, is_read: false });
            self.tracks.extend(opened.map(|call| Track { number, call, raw, has_audio: false }));
        }
        Ok(())
    }

    /// Whether any audio is still of use.
    pub fn is_listening(&self) -> bool {
        self.tracks.iter().any(|track| !track.call.is_over())
    }

    /// Audio in the format that the call has had so far, or else in this one.
    pub fn feed(&mut self, number: usize, format: Option<RawFormat>, audio: &[u8]) {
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
        self.tracks.drain(..).for_each(|track| drop(track.call.fail(failure.clone())));
    }

    /// Judges the audio so far, and takes no more.
    pub fn conclude(&mut self) {
        for Track { call, raw, has_audio, .. } in self.tracks.drain(..) {
            // A call with no audio has no speech, where a file with none is at fault.
            if let (Some(raw), false) = (raw, has_audio) {
                call.feed(&raw.silence(0.02));
            }
            call.finish();
        }
    }

    /// For gateways whose dialplan waits on the socket: ends once the caller's channel is decided or
    /// the time is up. It never ends if `hand_back_seconds` is 0, which `usual_seconds` stands in for.
    pub fn hand_back(&self, usual_seconds: f64) -> impl Future<Output = ()> + use<> {
        let is_routed = !self.options.get("mode").is_ok_and(|mode| mode.is_some_and(|mode: Mode| mode != Mode::Route));
        let seconds = self.options.get("hand_back_seconds").ok().flatten().or(is_routed.then_some(usual_seconds));
        let limit =
            seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|limit| !limit.is_zero());
        let mut record = self.entry.record.subscribe();
        async move {
            let Some(limit) = limit else { return std::future::pending().await };
            let _ = tokio::time::timeout(limit, record.wait_for(|record| record.is_settled(false))).await;
        }
    }
}

impl Drop for LiveCall {
    fn drop(&mut self) {
        self.conclude();
    }
}
