//! A transport's handle on its call.

use std::sync::Arc;

use dialtongue_core::{Event, Report};

use super::Input;
use super::slot::Slot;
use crate::failure::{Failure, Kind, Result};

pub struct OpenCall {
    slot: Arc<Slot>,
    is_left_to_finish: bool,
}

impl OpenCall {
    pub(super) fn new(slot: Arc<Slot>) -> Self {
        Self { slot, is_left_to_finish: false }
    }

    /// Never waits, so follow it with [`room`](Self::room). Once the call is over, it does nothing.
    pub fn feed(&self, audio: &[u8]) {
        let mut mailbox = self.slot.mailbox.lock();
        if mailbox.end.is_none() && !audio.is_empty() {
            mailbox.put_audio(audio);
            self.slot.schedule(mailbox);
        }
    }

    pub fn tell(&self, input: Input) {
        let mut mailbox = self.slot.mailbox.lock();
        if mailbox.end.is_none() {
            mailbox.put(input);
            self.slot.schedule(mailbox);
        }
    }

    /// Waits until more may be fed.
    pub async fn room(&self) {
        while self.is_full() {
            self.slot.has_room.notified().await;
        }
    }

    pub fn is_full(&self) -> bool {
        self.slot.mailbox.lock().is_inbox_full()
    }

    /// Whether the audio comes faster than a caller could speak it.
    pub fn is_ahead(&self) -> bool {
        self.slot.mailbox.lock().is_ahead()
    }

    pub fn is_over(&self) -> bool {
        self.slot.mailbox.lock().end.is_some()
    }

    /// The next update or final result; `None` after the last.
    pub async fn next_event(&self) -> Result<Option<Event>> {
        loop {
            {
                let mut mailbox = self.slot.mailbox.lock();
                if let Some(event) = mailbox.outbox.pop_front() {
                    self.slot.schedule(mailbox);
                    return Ok(Some(event));
                }
                if let Some(end) = &mailbox.end {
                    return end.clone().map(|()| None);
                }
            }
            self.slot.has_news.notified().await;
        }
    }

    /// Every channel's final result, in order.
    pub async fn results(&self) -> Result<Vec<Report>> {
        let mut results = Vec::new();
        while let Some(event) = self.next_event().await? {
            if let Event::Final(report) = event {
                results.push(report);
            }
        }
        results.sort_by_key(|report| report.channel);
        Ok(results)
    }

    /// Stops the work, and gives the failure back.
    pub fn fail(&self, failure: Failure) -> Failure {
        self.slot.end(Err(failure.clone()));
        failure
    }

    /// Ends the audio, and leaves the engine to write down the results.
    pub fn finish(mut self) {
        self.tell(Input::Close);
        self.is_left_to_finish = true;
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        if !self.is_left_to_finish {
            self.fail(Kind::Cancelled.because("the client went away"));
        }
    }
}
