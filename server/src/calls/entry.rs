//! Writing down one call as it goes on.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use dialtongue_core::Report;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use super::record::{Happening, Notice, Record, Track, timestamp};
use super::{Address, Calls};
use crate::failure::Failure;
use crate::trace::Trace;

const NOTICES_QUEUED: usize = 256;
/// Updates are dropped for a socket that is slow, which leaves this much room for the other events.
const KEPT_FREE: usize = 64;

/// The call ends when the last of these is dropped.
pub struct Entry {
    pub(super) calls: Arc<Calls>,
    pub(super) address: Address,
    pub(super) alias: OnceLock<Address>,
    pub(super) trace: Option<Trace>,
    pub record: watch::Sender<Record>,
    pub(super) socket: Mutex<Option<(mpsc::Sender<Arc<Notice>>, bool)>>,
}

impl Entry {
    /// For an engine call whose channel 0 is the record's `offset`, and which owns these channels of it.
    pub fn pen(self: &Arc<Self>, offset: usize, channels: Range<usize>) -> Pen {
        Pen { entry: self.clone(), offset, channels }
    }

    /// The call's events, for its own socket. They end after `call.ended`.
    pub fn notices(&self, with_updates: bool) -> mpsc::Receiver<Arc<Notice>> {
        let (sender, receiver) = mpsc::channel(NOTICES_QUEUED);
        *self.socket.lock() = Some((sender, with_updates));
        let _ = self.socket.lock().as_ref().map(|(socket, _)| socket.try_send(self.notice(Happening::Started, None)));
        receiver
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = &Address> {
        std::iter::once(&self.address).chain(self.alias.get())
    }

    fn notice(&self, happening: Happening, channel: Option<usize>) -> Arc<Notice> {
        let data = self.record.borrow().speaking_for(channel).expect("events are about channels that exist");
        Arc::new(Notice { happening, timestamp: timestamp(), data })
    }

    pub(super) fn announce(&self, happening: Happening, channel: Option<usize>) {
        // Held throughout, so that events leave in the order of the records that they carry.
        let socket = self.socket.lock();
        let is_update = happening == Happening::Updated;
        let takes_it = |(socket, with_updates): &&(mpsc::Sender<_>, bool)| {
            !is_update || (*with_updates && socket.capacity() > KEPT_FREE)
        };
        let socket = socket.as_ref().filter(takes_it);
        if socket.is_some() || !is_update {
            let notice = self.notice(happening, channel);
            socket.inspect(|(socket, _)| drop(socket.try_send(notice.clone())));
            if !is_update {
                self.calls.spread(self, notice);
            }
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.record.send_modify(|record| record.is_over = true);
        self.announce(Happening::Ended, None);
        self.calls.retire(self);
    }
}

pub struct Pen {
    entry: Arc<Entry>,
    offset: usize,
    channels: Range<usize>,
}

impl Pen {
    pub fn write(&self, report: &Report, is_final: bool) {
        let (channel, fallback) = (report.channel + self.offset, &self.entry.calls.fallback);
        let mut happening = Happening::Updated;
        self.entry.record.send_if_modified(|record| {
            let track = record.track_of(channel, fallback);
            happening = track.hear(report, is_final, fallback);
            track.report.channel = channel;
            happening != Happening::Updated
        });
        self.entry.announce(happening, Some(channel));
    }

    pub fn restart(&self) {
        let fallback = &self.entry.calls.fallback;
        self.change(Happening::Started, |_| true, |track| *track = Track::new(track.report.channel, fallback));
    }

    /// Gives up the channels that have no final result. What was known of them stands.
    pub fn shed(&self, failure: &Failure) {
        let shed = |track: &mut Track| {
            (track.is_decided, track.is_final, track.shed) = (true, true, Some(failure.message.clone()));
        };
        self.change(Happening::Shed, |track| !track.is_final, shed);
    }

    fn change(&self, happening: Happening, applies: impl Fn(&Track) -> bool, change: impl Fn(&mut Track)) {
        let mut first = None;
        self.entry.record.send_modify(|record| {
            for track in record.tracks().filter(|track| self.channels.contains(&track.report.channel) && applies(track))
            {
                change(track);
                first.get_or_insert(track.report.channel);
            }
        });
        first.inspect(|&channel| self.entry.announce(happening, Some(channel)));
    }
}
