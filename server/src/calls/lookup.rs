//! Reading calls: one, those that are open, or what happens to them.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::BroadcastStream;

use super::{Calls, Notice, Record, filed};
use crate::failure::{Kind, Result};

const LONGEST_WAIT_SECONDS: f64 = 60.0;
/// How often a call that is not on this replica is looked for.
const POLL: Duration = Duration::from_millis(50);
const MOST_LISTED: usize = 100;

pub struct Query<'a> {
    pub call_id: &'a str,
    pub channel: Option<usize>,
    pub wait_seconds: f64,
    /// Waits for the call's end, and not only its decision.
    pub until_over: bool,
}

impl Calls {
    /// The call as it stands once it is settled, or the wait is over.
    pub async fn find(&self, tenant: &Arc<str>, query: &Query<'_>) -> Result<Record> {
        if query.wait_seconds.is_nan() || query.wait_seconds < 0.0 {
            return Err(Kind::Invalid.because("the seconds to wait must be zero or more"));
        }
        let address = (tenant.clone(), filed(query.call_id));
        let mut found = Err(Kind::Unavailable.because("the store that replicas share does not answer"));
        let mut look = async || {
            let mut here = self.book.lock().records.get(&address).cloned();
            let record = here.as_mut().map(|record| record.borrow_and_update().clone());
            found = self.latest(tenant, &address.1, record).await;
            let is_over = found.as_ref().is_ok_and(|record| record.is_over);
            found = found.clone().and_then(|record| {
                record.speaking_for(query.channel).ok_or_else(|| Kind::Missing.because("the call has no such channel"))
            });
            (is_over || found.as_ref().is_ok_and(|record| record.is_settled(query.until_over)), here)
        };
        let deadline =
            tokio::time::Instant::now() + Duration::from_secs_f64(query.wait_seconds.min(LONGEST_WAIT_SECONDS));
        while let (false, here) = look().await {
            let left = deadline.saturating_duration_since(tokio::time::Instant::now());
            match here.filter(|record| !record.borrow().is_over) {
                _ if left.is_zero() => break,
                Some(mut record) => drop(timeout(left, record.changed()).await),
                None => sleep(POLL.min(left)).await,
            }
        }
        found
    }

    /// A call that has ended here may have been tried again on another replica.
    async fn latest(&self, tenant: &str, call_id: &str, here: Option<Record>) -> Result<Record> {
        let elsewhere = match &self.replicas {
            Some(replicas) if here.as_ref().is_none_or(|record| record.is_over) => replicas.get(tenant, call_id).await,
            _ => Ok(None),
        };
        match (here, elsewhere) {
            (Some(here), Ok(Some(elsewhere))) if elsewhere.started_at > here.started_at => Ok(elsewhere),
            (Some(here), _) => Ok(here),
            (None, elsewhere) => elsewhere?.ok_or_else(|| Kind::Missing.because("there is no call with that id")),
        }
    }

    /// This replica's newest open calls, and how many it has.
    pub fn open(&self, tenant: &str) -> (Vec<Record>, usize) {
        let book = self.book.lock();
        let open = book.open.keys().filter(|(own, _)| **own == *tenant).filter_map(|address| book.records.get(address));
        let mut open = Vec::from_iter(open.cloned());
        drop(book);
        open.sort_by_cached_key(|record| std::cmp::Reverse(record.borrow().started_at.clone()));
        (open.iter().take(MOST_LISTED).map(|record| record.borrow().clone()).collect(), open.len())
    }

    /// A tenant's events from now on, from every replica. `None` stands for some that were missed.
    pub async fn watch(&self, tenant: Arc<str>) -> BoxStream<'static, Option<Arc<Notice>>> {
        let here = BroadcastStream::new(self.watchers.subscribe());
        let elsewhere = match &self.replicas {
            Some(replicas) => replicas.watch(&tenant).await.map(Some).boxed(),
            None => stream::empty().boxed(),
        };
        let own = here.filter_map(move |event| {
            std::future::ready(event.map_or(Some(None), |(owner, notice)| (owner == tenant).then_some(Some(notice))))
        });
        stream::select(own, elsewhere).boxed()
    }
}
