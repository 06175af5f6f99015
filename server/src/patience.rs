//! How long the server waits: for a whole call, and for its next message.

use std::pin::{Pin, pin};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, Sleep, sleep};

use crate::failure::{Failure, Kind};
use crate::server::Server;
use crate::settings::duration;

/// Audio that nobody needs is left in the socket this long, and then read in one go.
const DOZE: Duration = Duration::from_millis(250);

impl Server {
    /// Ends when a call that starts now must be cut off.
    pub async fn cut_off(&self) -> Failure {
        let seconds = self.settings.max_call_seconds;
        tokio::select! {
            () = self.life.stopping.cancelled() => Failure::shutting_down(),
            () = sleep(duration(seconds)) => Kind::TimedOut.because(format!("the call is over max_call_seconds, {seconds}")),
        }
    }

    pub fn patience(&self) -> Patience {
        let idle = duration(self.settings.idle_seconds);
        Patience { idle, alarm: Box::pin(sleep(idle)) }
    }
}

/// An idle timeout that is not set afresh for each of a call's frames.
pub struct Patience {
    idle: Duration,
    alarm: Pin<Box<Sleep>>,
}

impl Patience {
    pub async fn wait<T>(&mut self, future: impl Future<Output = T>) -> Result<T, Failure> {
        let (mut future, deadline) = (pin!(future), Instant::now() + self.idle);
        loop {
            tokio::select! {
                biased;
                value = &mut future => return Ok(value),
                () = &mut self.alarm => self.alarm.as_mut().reset(deadline),
            }
            if Instant::now() >= deadline {
                return Err(Kind::TimedOut.because(format!("the client was idle for {} s", self.idle.as_secs())));
            }
        }
    }

    /// Waits for a frame. If it will only be thrown away, it is not worth waking for.
    pub async fn read<T>(&mut self, is_wanted: bool, frame: impl Future<Output = T>) -> Result<T, Failure> {
        let mut frame = pin!(frame);
        if !is_wanted {
            match frame.as_mut().now_or_never() {
                Some(frame) => return Ok(frame),
                None => sleep(DOZE).await,
            }
        }
        self.wait(frame).await
    }
}
