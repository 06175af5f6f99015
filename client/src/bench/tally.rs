//! What a load test saw while it was measuring, and the figures that this makes.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tokio::time::Instant;

use crate::dial::News;

/// A refusal comes as the call opens, and a call that was taken is shed only once it is far behind.
const REFUSED_WITHIN: Duration = Duration::from_secs(5);

pub struct Tally {
    measured: Range<Instant>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    /// When each call that is still held began.
    open: BTreeMap<usize, Instant>,
    placed: usize,
    offered: usize,
    held_seconds: f64,
    decisions: Vec<Duration>,
    updates: Vec<Duration>,
    refusals: Vec<Duration>,
    identified: usize,
    hurried: usize,
    shed: usize,
    failed: usize,
    first_error: Option<String>,
}

pub struct CallTally<'a> {
    tally: &'a Tally,
    number: usize,
    began: Instant,
    /// Whether it is decided, and how far into the audio the news has come.
    heard: Mutex<(bool, f64)>,
}

/// The server's.
pub struct Usage {
    pub cpu_seconds: f64,
    pub idle_bytes: f64,
    pub bytes: f64,
}

#[derive(Serialize)]
pub struct Delays {
    count: usize,
    p50_ms: Option<f64>,
    p99_ms: Option<f64>,
}

#[derive(Serialize)]
pub struct Summary {
    seconds: f64,
    offered: usize,
    calls_held: f64,
    decisions_per_second: f64,
    identified: usize,
    hurried: usize,
    decision_delay: Delays,
    update_delay: Delays,
    refused: Delays,
    shed: usize,
    failed: usize,
    #[serde(flatten)]
    server: Option<ServerCost>,
    #[serde(skip)]
    pub first_error: Option<String>,
}

#[derive(Serialize)]
struct ServerCost {
    cores: f64,
    core_percent_per_call: f64,
    decisions_per_cpu_second: f64,
    memory_mb: f64,
    memory_kb_per_call: f64,
}

impl Tally {
    pub fn new(measured: Range<Instant>) -> Self {
        Self { measured, counts: Mutex::default() }
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().expect("nothing panics with it")
    }

    fn is_measuring(&self) -> bool {
        self.measured.contains(&Instant::now())
    }

    fn seconds_held(&self, began: Instant) -> f64 {
        Instant::now().min(self.measured.end).saturating_duration_since(began.max(self.measured.start)).as_secs_f64()
    }

    pub fn open_call(&self) -> CallTally<'_> {
        let (mut counts, began) = (self.counts(), Instant::now());
        let number = counts.placed;
        counts.open.insert(number, began);
        counts.placed += 1;
        counts.offered += usize::from(self.is_measuring());
        CallTally { tally: self, number, began, heard: Mutex::default() }
    }

    pub fn summary(&self, usage: Option<Usage>) -> Summary {
        let (counts, seconds) = (&mut *self.counts(), (self.measured.end - self.measured.start).as_secs_f64());
        let calls_held =
            (counts.held_seconds + counts.open.values().map(|&began| self.seconds_held(began)).sum::<f64>()) / seconds;
        let decisions = counts.decisions.len() as f64;
        Summary {
            seconds,
            offered: counts.offered,
            calls_held,
            decisions_per_second: decisions / seconds,
            identified: counts.identified,
            hurried: counts.hurried,
            decision_delay: Delays::of(&mut counts.decisions),
            update_delay: Delays::of(&mut counts.updates),
            refused: Delays::of(&mut counts.refusals),
            shed: counts.shed,
            failed: counts.failed,
            server: usage.filter(|_| calls_held > 0.0).map(|Usage { cpu_seconds, idle_bytes, bytes }| ServerCost {
                cores: cpu_seconds / seconds,
                core_percent_per_call: 100.0 * cpu_seconds / seconds / calls_held,
                decisions_per_cpu_second: decisions / cpu_seconds.max(0.01),
                memory_mb: bytes / 1e6,
                memory_kb_per_call: (bytes - idle_bytes).max(0.0) / 1e3 / calls_held,
            }),
            first_error: counts.first_error.take(),
        }
    }
}

impl CallTally<'_> {
    pub fn hear(&self, news: &News, delay: Duration) {
        let (was_decided, seconds) = &mut *self.heard.lock().expect("nothing panics with it");
        let is_first = news.is_decided && !std::mem::replace(was_decided, true);
        // A lookup at the call's end repeats what was already known.
        let is_new = news.needed_seconds > std::mem::replace(seconds, news.needed_seconds);
        let was_held = news.shed.is_some() && self.release();
        if !self.tally.is_measuring() {
            return;
        }
        let mut counts = self.tally.counts();
        match news.shed {
            Some(_) if !was_held => {}
            Some(_) if is_first && *seconds == 0.0 && self.began.elapsed() < REFUSED_WITHIN => {
                counts.refusals.push(self.began.elapsed())
            }
            Some(_) => counts.shed += 1,
            None => {
                counts.updates.extend(is_new.then_some(delay));
                if is_first {
                    counts.decisions.push(delay);
                    counts.identified += usize::from(news.report.language.is_some());
                    counts.hurried += usize::from(news.report.hurried);
                }
            }
        }
    }

    /// Whether the call was still held.
    fn release(&self) -> bool {
        let mut counts = self.tally.counts();
        let began = counts.open.remove(&self.number);
        counts.held_seconds += began.map_or(0.0, |began| self.tally.seconds_held(began));
        began.is_some()
    }

    pub fn end(self, ended: Result<()>) {
        self.release();
        if let Err(error) = ended {
            let mut counts = self.tally.counts();
            counts.failed += 1;
            counts.first_error.get_or_insert_with(|| format!("{error:#}"));
        }
    }
}

impl Delays {
    fn of(delays: &mut [Duration]) -> Self {
        delays.sort_unstable();
        let at = |percent: usize| {
            Some(delays.get((delays.len() * percent).div_ceil(100).checked_sub(1)?)?.as_secs_f64() * 1e3)
        };
        Self { count: delays.len(), p50_ms: at(50), p99_ms: at(99) }
    }
}

impl fmt::Display for Delays {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.count)?;
        self.p50_ms
            .zip(self.p99_ms)
            .map_or(Ok(()), |(p50, p99)| write!(formatter, ", after {p50:.0} ms (p50) and {p99:.0} ms (p99)"))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "Calls held   {:.0} at once; {} arrived in {} s",
            self.calls_held, self.offered, self.seconds
        )?;
        writeln!(formatter, "Decisions    {}", self.decision_delay)?;
        let Self { decisions_per_second, identified, hurried, .. } = self;
        writeln!(
            formatter,
            "             {decisions_per_second:.2} a second; {identified} identified, {hurried} hurried"
        )?;
        writeln!(formatter, "All results  {}", self.update_delay)?;
        writeln!(formatter, "Refused      {}", self.refused)?;
        writeln!(formatter, "Shed         {}", self.shed)?;
        writeln!(formatter, "Failed       {}", self.failed)?;
        let Some(ServerCost { cores, core_percent_per_call, decisions_per_cpu_second, memory_mb, memory_kb_per_call }) =
            &self.server
        else {
            return write!(formatter, "Pass --http for the server's CPU and memory");
        };
        let each =
            format!("{core_percent_per_call:.3}% of one a call; {decisions_per_cpu_second:.1} decisions a CPU-second");
        writeln!(formatter, "Server CPU   {cores:.2} cores; {each}")?;
        write!(formatter, "Memory       {memory_mb:.0} MB; {memory_kb_per_call:.0} KB a call")
    }
}
