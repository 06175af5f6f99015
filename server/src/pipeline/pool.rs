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

/// Each call with the time at which it joined.
type Queue = VecDeque<(Instant, Arc<Slot>)>;

pub struct Pool {
    queues: Mutex<[Queue; 3]>,
    has_work: Condvar,
    pub workers: usize,
}

impl Pool {
    pub fn start(workers: usize) -> std::io::Result<Arc<Self>> {
        METRICS.workers.set(workers as i64);
        let pool = Arc::new(Self { queues: Mutex::default(), has_work: Condvar::new(), workers });
        for pool in std::iter::repeat_n(pool.clone(), workers) {
            std::thread::Builder::new().name("engine".into()).spawn(move || pool.work())?;
        }
        Ok(pool)
    }

    pub fn enqueue(&self, slot: Arc<Slot>, class: Class) {
        self.queues.lock()[class as usize].push_back((Instant::now(), slot));
        self.has_work.notify_one();
    }

    pub fn longest_wait(&self, class: Class) -> Duration {
        self.queues.lock()[class as usize].front().map_or(Duration::ZERO, |(since, _)| since.elapsed())
    }

    fn work(&self) {
        let waits = CLASSES.map(|(name, _)| METRICS.queue_wait.with_label_values(&[name]));
        loop {
            let (class, since, slot) = self.next();
            let started = Instant::now();
            waits[class].observe((started - since).as_secs_f64());
            slot.take_turn(started - since);
            METRICS.engine_seconds.inc_by(started.elapsed().as_secs_f64());
        }
    }

    fn next(&self) -> (usize, Instant, Arc<Slot>) {
        let mut queues = self.queues.lock();
        loop {
            let due = |class: usize| queues[class].front().map(|(since, _)| (*since + CLASSES[class].1, class));
            if let Some((_, class)) = (0..CLASSES.len()).filter_map(due).min()
                && let Some((since, slot)) = queues[class].pop_front()
            {
                return (class, since, slot);
            }
            self.has_work.wait(&mut queues);
        }
    }
}
