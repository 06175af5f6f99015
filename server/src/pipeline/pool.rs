//! The engine's threads, and the order in which calls get them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::slot::Slot;
use crate::metrics::METRICS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A live call that has no answer yet.
    Deciding,
    Tracking,
    /// Audio that comes faster than it was spoken, so no caller is waiting on the line.
    Recorded,
}

/// Each class's name, and how long it lets more urgent turns go first. So none is starved.
const CLASSES: [(&str, Duration); 3] =
    [("deciding", Duration::ZERO), ("tracking", Duration::from_secs(3)), ("recorded", Duration::from_secs(5))];

const RECORDED: usize = Class::Recorded as usize;
/// A window through the networks cannot be interrupted. So for this long after a live call's turn,
/// recordings leave one worker free.
const LIVE_MEMORY: Duration = Duration::from_secs(2);

/// Each call with the time at which it joined.
type Queue = VecDeque<(Instant, Arc<Slot>)>;

#[derive(Default)]
struct Work {
    queues: [Queue; 3],
    recordings_running: usize,
    last_live: Option<Instant>,
}

pub struct Pool {
    work: Mutex<Work>,
    has_work: Condvar,
    pub workers: usize,
}

impl Pool {
    pub fn start(workers: usize) -> std::io::Result<Arc<Self>> {
        METRICS.workers.set(workers as i64);
        let pool = Arc::new(Self { work: Mutex::default(), has_work: Condvar::new(), workers });
        for pool in std::iter::repeat_n(pool.clone(), workers) {
            std::thread::Builder::new().name("engine".into()).spawn(move || pool.run())?;
        }
        Ok(pool)
    }

    pub fn enqueue(&self, slot: Arc<Slot>, class: Class) {
        self.work.lock().queues[class as usize].push_back((Instant::now(), slot));
        self.has_work.notify_one();
    }

    pub fn longest_wait(&self, class: Class) -> Duration {
        self.work.lock().queues[class as usize].front().map_or(Duration::ZERO, |(since, _)| since.elapsed())
    }

    fn run(&self) {
        let waits = CLASSES.map(|(name, _)| METRICS.queue_wait.with_label_values(&[name]));
        loop {
            let (class, since, slot) = self.next();
            let started = Instant::now();
            waits[class].observe((started - since).as_secs_f64());
            slot.take_turn(started - since);
            METRICS.engine_seconds.inc_by(started.elapsed().as_secs_f64());
            if class == RECORDED {
                self.work.lock().recordings_running -= 1;
            }
        }
    }

    fn next(&self) -> (usize, Instant, Arc<Slot>) {
        let mut work = self.work.lock();
        loop {
            let is_live = work.last_live.is_some_and(|time| time.elapsed() < LIVE_MEMORY);
            let may_take_recording = !is_live || work.recordings_running < (self.workers - 1).max(1);
            let due = |class: usize| work.queues[class].front().map(|(since, _)| (*since + CLASSES[class].1, class));
            let classes = (0..CLASSES.len()).filter(|&class| class != RECORDED || may_take_recording);
            if let Some((_, class)) = classes.filter_map(due).min()
                && let Some((since, slot)) = work.queues[class].pop_front()
            {
                match class {
                    RECORDED => work.recordings_running += 1,
                    _ => work.last_live = Some(Instant::now()),
                }
                return (class, since, slot);
            }
            self.has_work.wait(&mut work);
        }
    }
}
