//! What lies between a transport and the engine: audio on its way in, and events on their way out.

use std::collections::VecDeque;
use std::time::Instant;

use dialtongue_core::{Event, RawFormat};

use super::pool::Class;
use crate::failure::Result;

const FULL_INBOX_BYTES: usize = 512 * 1024;
const FULL_OUTBOX_EVENTS: usize = 16;
/// Audio is gathered no longer than this, even if nothing can come of it.
const MOST_GATHERED_SECONDS: f64 = 0.7;
/// A sender counts as live once it has sent this many pieces, and until it gets well ahead of the clock.
const LIVE_FROM_PIECES: usize = 4;
const AHEAD_SECONDS: f64 = 1.5;
const AHEAD_FACTOR: f64 = 1.25;
/// Later in a call, a burst may only be a network catching up, unless it is this long.
const BURST_SECONDS: f64 = 10.0;

pub enum Input {
    Audio(Vec<u8>),
    Format(RawFormat),
    Restart,
    Close,
}

pub struct Mailbox {
    opened: Instant,
    raw: Option<RawFormat>,
    inbox: VecDeque<Input>,
    inbox_bytes: usize,
    pieces: usize,
    pub received_seconds: f64,
    /// The audio that the clock has not yet made up for, and when that was last worked out.
    burst_seconds: (f64, f64),
    is_ahead: bool,
    /// The time that the audio must reach before a turn is worth taking; `None` if one is already.
    due_seconds: Option<f64>,
    is_read: bool,
    pub outbox: VecDeque<Event>,
    pub is_on_pool: bool,
    pub is_decided: bool,
    pub end: Option<Result<()>>,
}

impl Mailbox {
    pub fn new(raw: Option<RawFormat>, is_whole: bool, is_read: bool) -> Self {
        Self {
            opened: Instant::now(),
            raw,
            inbox: VecDeque::new(),
            inbox_bytes: 0,
            pieces: 0,
            received_seconds: 0.0,
            burst_seconds: (0.0, 0.0),
            is_ahead: raw.is_none(),
            due_seconds: (!is_whole).then_some(0.0),
            is_read,
            outbox: VecDeque::new(),
            is_on_pool: false,
            is_decided: false,
            end: None,
        }
    }

    pub fn put_audio(&mut self, bytes: &[u8]) {
        (self.inbox_bytes, self.pieces) = (self.inbox_bytes + bytes.len(), self.pieces + 1);
        let seconds = self.raw.map_or(0.0, |raw| raw.seconds_in(bytes.len()));
        let (allowed, (burst, allowed_before)) =
            (AHEAD_FACTOR * self.opened.elapsed().as_secs_f64(), self.burst_seconds);
        self.burst_seconds = ((burst - (allowed - allowed_before)).max(0.0) + seconds, allowed);
        self.received_seconds += seconds;
        self.is_ahead |= self.received_seconds > AHEAD_SECONDS + allowed || self.burst_seconds.0 > BURST_SECONDS;
        match self.inbox.back_mut() {
            Some(Input::Audio(gathered)) => gathered.extend_from_slice(bytes),
            _ => self.inbox.push_back(Input::Audio(bytes.into())),
        }
    }

    pub fn put(&mut self, input: Input) {
        if let Input::Format(raw) = input {
            self.raw = Some(raw);
        }
        // A flood of them fills the inbox as audio does.
        self.inbox_bytes += size_of::<Input>();
        self.inbox.push_back(input);
    }

    /// The next input. Only audio may be taken before the engine has asked for more.
    pub fn take(&mut self, is_asked_for: bool) -> Option<Input> {
        let is_next = self.inbox.front().is_some_and(|input| is_asked_for || matches!(input, Input::Audio(_)));
        let input = is_next.then(|| self.inbox.pop_front())??;
        self.inbox_bytes -= if let Input::Audio(bytes) = &input { bytes.len() } else { size_of::<Input>() };
        Some(input)
    }

    pub fn post(&mut self, event: Event) {
        self.outbox.extend(self.is_read.then_some(event));
    }

    pub fn close(&mut self, end: Result<()>) {
        (self.end, self.inbox, self.inbox_bytes) = (Some(end), VecDeque::new(), 0);
    }

    pub fn is_inbox_full(&self) -> bool {
        self.inbox_bytes >= FULL_INBOX_BYTES
    }

    pub fn is_outbox_full(&self) -> bool {
        self.outbox.len() >= FULL_OUTBOX_EVENTS
    }

    pub fn is_ahead(&self) -> bool {
        self.is_ahead
    }

    pub fn is_live(&self) -> bool {
        !self.is_ahead && self.pieces >= LIVE_FROM_PIECES
    }

    /// Ends a turn. `due_seconds` is given if the engine has done all that it can.
    pub fn rest(&mut self, due_seconds: Option<f64>) {
        (self.is_on_pool, self.due_seconds) = (false, due_seconds);
        // A client that leaves its events unread is not waiting on them.
        self.is_ahead |= self.is_outbox_full();
    }

    /// The class in which the call should now join the pool, if it should.
    pub fn claim_turn(&mut self) -> Option<Class> {
        let is_due = match (self.due_seconds, self.inbox.back(), self.raw) {
            (None, ..) => true,
            (_, None, _) => false,
            (Some(due), Some(Input::Audio(bytes)), Some(raw)) if self.inbox.len() == 1 && !self.is_inbox_full() => {
                self.received_seconds + 1e-6 >= due || raw.seconds_in(bytes.len()) >= MOST_GATHERED_SECONDS
            }
            _ => true,
        };
        if !is_due || self.is_on_pool || self.end.is_some() || self.is_outbox_full() {
            return None;
        }
        self.is_on_pool = true;
        Some(match (self.is_ahead, self.is_decided) {
            (true, _) => Class::Recorded,
            (false, true) => Class::Tracking,
            (false, false) => Class::Deciding,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use dialtongue_core::Encoding;

    use super::*;

    #[test]
    fn a_recording_sent_late_in_a_call_is_not_taken_for_a_live_call_that_has_fallen_behind() {
        let mut mailbox = Mailbox::new(RawFormat::new(Encoding::Mulaw, None, None).ok(), false, true);
        mailbox.opened -= Duration::from_secs(30);
        (0..250).for_each(|_| mailbox.put_audio(&[0; 160]));
        assert!(mailbox.is_live());
        (0..500).for_each(|_| mailbox.put_audio(&[0; 160]));
        assert!(!mailbox.is_live());
    }
}
