//! Which new calls are taken. A call's costly work comes seconds after it opens, so a full queue is
//! too late a sign: under load, the work that young calls have yet to bring is counted too.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::pool::{Class, Pool};
use crate::access::Tenant;
use crate::failure::{Kind, Result};
use crate::metrics::METRICS;

/// Most calls that will speak at once are decided within this time. Older ones may be on hold.
const YOUTH: Duration = Duration::from_secs(3);
/// A wait like this is a sign of load, which is remembered for a while.
const STRAINED_FROM: Duration = Duration::from_millis(250);
const STRAIN_MEMORY: Duration = Duration::from_secs(10);
/// With a wait like this for deciding or for tracking, no live call is taken.
const FULL_FROM: [(Class, Duration); 2] =
    [(Class::Deciding, Duration::from_secs(1)), (Class::Tracking, Duration::from_secs(2))];
/// The weight of the latest call in the mean cost.
const NEWS_SHARE: f64 = 0.05;

/// The workers' time that a model has lately needed for a live call's first decision.
#[derive(Default)]
pub struct Cost(Mutex<(f64, u32)>);

impl Cost {
    fn add(&self, seconds: f64) {
        let (mean, count) = &mut *self.0.lock();
        *count = count.saturating_add(1);
        *mean += (seconds - *mean) * NEWS_SHARE.max(1.0 / f64::from(*count));
    }
}

#[derive(Default)]
struct Ledger {
    open: usize,
    open_by_tenant: HashMap<Arc<str>, usize>,
    issued: u64,
    /// Young calls with no decision, by ticket: when each opened, and what it is expected to cost.
    young: BTreeMap<u64, (Instant, f64)>,
    promised_seconds: f64,
    last_strained: Option<Instant>,
}

impl Ledger {
    fn release(&mut self, number: u64) {
        self.promised_seconds -= self.young.remove(&number).map_or(0.0, |(_, seconds)| seconds);
    }
}

pub struct Admission {
    ledger: Mutex<Ledger>,
    max_calls: usize,
    pool: Arc<Pool>,
}

impl Admission {
    pub fn new(max_calls: usize, pool: Arc<Pool>) -> Arc<Self> {
        Arc::new(Self { ledger: Mutex::default(), max_calls, pool })
    }

    /// `cost` is given for a call that may be live. A recording can wait, so load never refuses one.
    pub fn admit(self: &Arc<Self>, tenant: &Tenant, cost: Option<Arc<Cost>>) -> Result<Ticket> {
        let mut ledger = self.ledger.lock();
        if ledger.open_by_tenant.get(&tenant.name).is_some_and(|&open| open >= tenant.max_calls) {
            return Err(Kind::KeyLimit.because(format!("this key already has its max_calls, {}", tenant.max_calls)));
        }
        if ledger.open >= self.max_calls {
            return Err(Kind::Overloaded.because(format!("the server already has its max_calls, {}", self.max_calls)));
        }
        let number = ledger.issued;
        if let Some(cost) = &cost {
            if self.is_full(&mut ledger) {
                return Err(Kind::Overloaded.because("the server is overloaded"));
            }
            let seconds = cost.0.lock().0;
            ledger.young.insert(number, (Instant::now(), seconds));
            ledger.promised_seconds += seconds;
        }
        (ledger.open, ledger.issued) = (ledger.open + 1, number + 1);
        *ledger.open_by_tenant.entry(tenant.name.clone()).or_default() += 1;
        METRICS.open_calls.inc();
        Ok(Ticket { admission: self.clone(), tenant: tenant.name.clone(), number, cost })
    }

    fn is_full(&self, ledger: &mut Ledger) -> bool {
        while let Some((&number, _)) =
            ledger.young.first_key_value().filter(|(_, (opened, _))| opened.elapsed() > YOUTH)
        {
            ledger.release(number);
        }
        if self.pool.longest_wait(Class::Deciding) > STRAINED_FROM {
            ledger.last_strained = Some(Instant::now());
        }
        let is_strained = ledger.last_strained.is_some_and(|time| time.elapsed() < STRAIN_MEMORY);
        (is_strained && ledger.promised_seconds >= YOUTH.as_secs_f64() * self.pool.workers as f64)
            || FULL_FROM.iter().any(|&(class, most)| self.pool.longest_wait(class) > most)
    }
}

/// A call's place on the server.
pub struct Ticket {
    admission: Arc<Admission>,
    tenant: Arc<str>,
    number: u64,
    cost: Option<Arc<Cost>>,
}

impl Ticket {
    /// The call needs no more of the room that was kept for it. `spent` is what a live call's first decision took.
    pub fn settle(&mut self, spent: Option<Duration>) {
        if let Some(cost) = self.cost.take() {
            spent.inspect(|spent| cost.add(spent.as_secs_f64()));
            self.admission.ledger.lock().release(self.number);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.settle(None);
        let mut ledger = self.admission.ledger.lock();
        ledger.open -= 1;
        ledger.open_by_tenant.entry(self.tenant.clone()).and_modify(|open| *open -= 1);
        METRICS.open_calls.dec();
    }
}
