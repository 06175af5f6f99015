//! Options left for an AudioSocket call that is about to come, since its protocol carries only a UUID.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::failure::{Kind, Result};
use crate::options::Options;
use crate::redis::{Redis, key};

const LIFETIME: Duration = Duration::from_secs(120);
const MOST_WAITING: usize = 20_000;

/// Dropping the sender ends the wait for that call.
type Waiting = HashMap<Uuid, (Options, oneshot::Sender<()>)>;

pub struct Expected {
    waiting: Arc<Mutex<Waiting>>,
    redis: Option<Redis>,
    work: TaskTracker,
}

impl Expected {
    pub fn new(redis: Option<Redis>, work: TaskTracker) -> Self {
        Self { waiting: Arc::default(), redis, work }
    }

    /// A server that is stopping waits for the call, since Asterisk hangs up if it cannot connect.
    pub async fn leave(&self, id: Uuid, options: Options) -> Result<()> {
        if self.waiting.lock().len() >= MOST_WAITING {
            return Err(Kind::Overloaded.because("too many calls are announced and have not come"));
        }
        let (json, (sender, has_come), waiting) =
            (serde_json::json!(options).to_string(), oneshot::channel(), self.waiting.clone());
        waiting.lock().insert(id, (options, sender));
        self.work.spawn(async move {
            if tokio::time::timeout(LIFETIME, has_come).await.is_err() {
                waiting.lock().remove(&id);
            }
        });
        if let Some(redis) = &self.redis {
            // Without Redis, the call still gets its options here, and the defaults elsewhere.
            let _ = redis.ask::<()>(&redis::Cmd::set_ex(address(id), json, LIFETIME.as_secs())).await;
        }
        Ok(())
    }

    pub async fn collect(&self, id: Uuid) -> Options {
        let shared = match &self.redis {
            Some(redis) => redis.ask::<Option<String>>(&redis::Cmd::get_del(address(id))).await.ok().flatten(),
            None => None,
        };
        let here = self.waiting.lock().remove(&id).map(|(options, _)| options);
        shared.and_then(|json| serde_json::from_str(&json).ok()).or(here).unwrap_or_default()
    }
}

fn address(id: Uuid) -> String {
    key("expected", "", &id.to_string())
}
