//! The ways back to the call flow: each call with an id is written down, to be looked up, watched
//! and announced. Audio never comes here.

mod entry;
mod expected;
mod lookup;
mod record;
mod replicas;
mod webhooks;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

pub use self::entry::{Entry, Pen};
use self::expected::Expected;
pub use self::lookup::Query;
pub use self::record::{Happening, Notice, Record};
use self::record::{Track, timestamp};
use self::replicas::Replicas;
use self::webhooks::Webhooks;
use crate::access::Caller;
use crate::life::Life;
use crate::redis::Redis;
use crate::settings::{Settings, duration};

/// Beyond this, the oldest results go before their time.
const MOST_KEPT: usize = 100_000;
const NOTICES_FOR_WATCHERS: usize = 4_096;

/// A tenant and a call id.
type Address = (Arc<str>, String);

/// The form that an id is filed under. AudioSocket carries a UUID's bytes, not its spelling.
pub fn filed(call_id: &str) -> String {
    if call_id.parse::<uuid::fmt::Hyphenated>().is_ok() { call_id.to_ascii_lowercase() } else { call_id.into() }
}

#[derive(Default)]
struct Book {
    records: HashMap<Address, watch::Receiver<Record>>,
    open: HashMap<Address, Weak<Entry>>,
    ended: VecDeque<(Instant, Address, watch::Receiver<Record>)>,
}

impl Book {
    fn forget_older_than(&mut self, keep: Duration) {
        while self.ended.front().is_some_and(|(time, ..)| time.elapsed() > keep || self.ended.len() > MOST_KEPT) {
            let (_, address, record) = self.ended.pop_front().expect("it has a front");
            // A later call may have taken the id.
            if self.records.get(&address).is_some_and(|latest| latest.same_channel(&record)) {
                self.records.remove(&address);
            }
        }
    }
}

pub struct Calls {
    pub fallback: String,
    pub expected: Expected,
    keep: Duration,
    book: Mutex<Book>,
    watchers: broadcast::Sender<(Arc<str>, Arc<Notice>)>,
    webhooks: Webhooks,
    replicas: Option<Replicas>,
}

impl Calls {
    pub fn start(settings: &Settings, life: &Life, redis: Option<Redis>) -> anyhow::Result<Arc<Self>> {
        let calls = Arc::new(Self {
            fallback: settings.fallback.clone(),
            expected: Expected::new(redis.clone(), life.work.clone()),
            keep: duration(settings.keep_seconds),
            book: Mutex::default(),
            watchers: broadcast::channel(NOTICES_FOR_WATCHERS).0,
            webhooks: Webhooks::new(&settings.webhooks, life)?,
            replicas: redis.map(|redis| Replicas::start(redis, settings, life)),
        });
        let own = calls.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                own.book.lock().forget_older_than(own.keep);
            }
        });
        Ok(calls)
    }

    /// A second stream of an open call joins it if it brings other channels. Otherwise the id is the new call's.
    pub fn begin(self: &Arc<Self>, caller: &Caller, call_id: &str, via: &str, channels: Range<usize>) -> Arc<Entry> {
        let address = (caller.tenant.name.clone(), filed(call_id));
        // Dropping the last handle on an entry takes the book, so this one outlives the lock.
        let earlier;
        let mut book = self.book.lock();
        earlier = book.open.get(&address).and_then(Weak::upgrade);
        let is_apart = |entry: &&Arc<Entry>| {
            let record = entry.record.borrow();
            channels.clone().all(|channel| record.speaking_for(Some(channel)).is_none())
        };
        let entry = earlier.as_ref().filter(is_apart).cloned().unwrap_or_else(|| {
            let (track, call_id, via) = (Track::new(channels.start, &self.fallback), call_id.into(), via.into());
            let record = Record {
                call_id,
                key: address.0.to_string(),
                via,
                started_at: timestamp(),
                is_over: false,
                track,
                other_channels: Vec::new(),
            };
            let (calls, address, trace) = (self.clone(), address.clone(), caller.trace.clone());
            Arc::new(Entry {
                calls,
                address,
                alias: OnceLock::new(),
                trace,
                record: watch::channel(record).0,
                socket: Mutex::default(),
            })
        });
        entry
            .record
            .send_modify(|record| channels.clone().for_each(|channel| _ = record.track_of(channel, &self.fallback)));
        book.open.insert(address.clone(), Arc::downgrade(&entry));
        book.records.insert(address, entry.record.subscribe());
        drop(book);
        entry.announce(Happening::Started, Some(channels.start));
        entry
    }

    /// The call can be looked up by this id too: the gateway's own, which is all that its redirects carry.
    pub fn alias(&self, entry: &Entry, call_id: &str) {
        let address = (entry.address.0.clone(), filed(call_id));
        if address != entry.address && entry.alias.set(address.clone()).is_ok() {
            self.book.lock().records.insert(address, entry.record.subscribe());
        }
    }

    fn spread(&self, entry: &Entry, notice: Arc<Notice>) {
        let tenant = &entry.address.0;
        self.webhooks.send(tenant, &notice, entry.trace.as_ref());
        if let Some(replicas) = &self.replicas {
            let is_latest =
                self.book.lock().open.get(&entry.address).is_some_and(|latest| std::ptr::eq(latest.as_ptr(), entry));
            let ids = entry.addresses().filter(|_| is_latest).map(|(_, id)| id.clone());
            replicas.tell(tenant.clone(), notice.clone(), ids.collect());
        }
        let _ = self.watchers.send((tenant.clone(), notice));
    }

    fn retire(&self, entry: &Entry) {
        let mut book = self.book.lock();
        if book.open.get(&entry.address).is_some_and(|latest| std::ptr::eq(latest.as_ptr(), entry)) {
            book.open.remove(&entry.address);
        }
        book.ended.extend(entry.addresses().map(|address| (Instant::now(), address.clone(), entry.record.subscribe())));
        book.forget_older_than(self.keep);
    }
}
