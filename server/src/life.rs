//! Where the server is in its life, and how it winds down.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long last results, statuses and webhooks get to leave.
const LAST_WORDS: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Life {
    /// Open calls go on, and new ones are refused or shed.
    pub draining: CancellationToken,
    /// Calls that are still open are cut off.
    pub stopping: CancellationToken,
    /// Calls and requests, which get the grace period.
    pub work: TaskTracker,
    /// Connections and deliveries, which get a moment after it.
    pub errands: TaskTracker,
}

impl Life {
    /// `linger` is for dialplans, which ask for a result just after their audio has ended.
    pub async fn wind_down(&self, grace: Duration, linger: Duration) {
        self.draining.cancel();
        self.work.close();
        let finish = async {
            if !self.work.is_empty() {
                self.work.wait().await;
                sleep(linger).await;
            }
        };
        let _ = timeout(grace, finish).await;
        self.stopping.cancel();
        self.errands.close();
        let _ = timeout(LAST_WORDS, async { (self.work.wait().await, self.errands.wait().await) }).await;
    }
}
