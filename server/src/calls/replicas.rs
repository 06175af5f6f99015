//! Shares each call's record and events with the other replicas, through Redis.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use futures_util::stream::{self, Stream, StreamExt};
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;
use uuid::Uuid;

use super::{Notice, Record};
use crate::failure::Result;
use crate::life::Life;
use crate::metrics::METRICS;
use crate::redis::{Redis, key};
use crate::settings::Settings;

const MOST_QUEUED: usize = 20_000;
const BATCH: usize = 256;
const RECONNECT: Duration = Duration::from_secs(1);

struct Write {
    tenant: Arc<str>,
    notice: Arc<Notice>,
    /// The ids that are still this call's.
    ids: Vec<String>,
    _errand: TaskTrackerToken,
}

pub struct Replicas {
    redis: Redis,
    /// Heads each event, so that a replica can pass over its own.
    own_mark: String,
    writes: mpsc::Sender<Write>,
    errands: TaskTracker,
}

impl Replicas {
    pub fn start(redis: Redis, settings: &Settings, life: &Life) -> Self {
        let (own_mark, (writes, queue)) = (Uuid::new_v4().to_string(), mpsc::channel(MOST_QUEUED));
        // The record of a call whose replica died must go too.
        let keep = u64::from(settings.keep_seconds.get());
        let lifetimes = [keep + u64::from(settings.max_call_seconds.get()), keep];
        tokio::spawn(write(redis.clone(), queue, own_mark.clone(), lifetimes));
        Self { redis, own_mark, writes, errands: life.errands.clone() }
    }

    pub fn tell(&self, tenant: Arc<str>, notice: Arc<Notice>, ids: Vec<String>) {
        if self.writes.try_send(Write { tenant, notice, ids, _errand: self.errands.token() }).is_err() {
            METRICS.redis_errors.inc();
        }
    }

    pub async fn get(&self, tenant: &str, call_id: &str) -> Result<Option<Record>> {
        let json: Option<String> = self.redis.ask(&redis::Cmd::get(key("call", tenant, call_id))).await?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// The other replicas' events. Those sent while Redis is away are missed.
    pub async fn watch(&self, tenant: &str) -> impl Stream<Item = Arc<Notice>> + use<> {
        let (redis, channel, own_mark) = (self.redis.clone(), key("events", tenant, ""), self.own_mark.clone());
        let first = redis.subscribe(&channel).await;
        let again = stream::repeat((redis, channel)).then(async |(redis, channel)| {
            tokio::time::sleep(RECONNECT).await;
            redis.subscribe(&channel).await
        });
        let subscriptions = stream::iter([first]).chain(again).flat_map(stream::iter);
        subscriptions.flat_map(|subscription| subscription.into_on_message()).flat_map(move |message| {
            let text = message.get_payload::<String>().unwrap_or_default();
            let json = text.split_once(' ').filter(|(mark, _)| *mark != own_mark);
            stream::iter(json.and_then(|(_, json)| serde_json::from_str(json).ok()))
        })
    }
}

/// `lifetimes` are in seconds, for an open call's record and an ended one's.
async fn write(redis: Redis, mut queue: mpsc::Receiver<Write>, own_mark: String, lifetimes: [u64; 2]) {
    let mut batch = Vec::new();
    while queue.recv_many(&mut batch, BATCH).await > 0 {
        let mut commands = redis::pipe();
        for Write { tenant, notice, ids, .. } in &batch {
            let record = &notice.data;
            for id in ids {
                let json = serde_json::json!(record).to_string();
                commands.set_ex(key("call", tenant, id), json, lifetimes[usize::from(record.is_over)]);
            }
            commands.publish(key("events", tenant, ""), format!("{own_mark} {}", serde_json::json!(notice)));
        }
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_max_delay(RECONNECT);
        let _ = (|| redis.run(&commands)).retry(backoff.with_max_times(60)).await;
        batch.clear();
    }
}
