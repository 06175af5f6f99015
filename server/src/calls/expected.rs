//! Options left for an AudioSocket call that is about to come, since its protocol carries only a UUID.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use uuid::Uuid;

use crate::failure::{Kind, Result};
use crate::options::Options;
use crate::redis::{Redis, key};

const LIFETIME: Duration = Duration::from_secs(120);
const MOST_WAITING: usize = 20_000;

#[derive(Default)]
struct Waiting {
    options: HashMap<Uuid, (Instant, Options)>,
    order: VecDeque<(Instant, Uuid)>,
}

pub struct Expected {
    waiting: Mutex<Waiting>,
    redis: Option<Redis>,
}

impl Expected {
    pub fn new(redis: Option<Redis>) -> Self {
        Self { waiting: Mutex::default(), redis }
    }

    pub async fn leave(&self, id: Uuid, options: Options) -> Result<()> {
        let json = serde_json::json!(options).to_string();
        {
            let (waiting, now) = (&mut *self.waiting.lock(), Instant::now());
            while let Some(&(left, id)) = waiting.order.front().filter(|(left, _)| left.elapsed() > LIFETIME) {
                waiting.order.pop_front();
                if waiting.options.get(&id).is_some_and(|(latest, _)| *latest == left) {
                    waiting.options.remove(&id);
                }
            }
            if waiting.options.len() >= MOST_WAITING || waiting.order.len() >= 10 * MOST_WAITING {
                return Err(Kind::Overloaded.because("too many calls are announced and have not come"));
            }
            waiting.options.insert(id, (now, options));
            waiting.order.push_back((now, id));
        }
        if let Some(redis) = &self.redis {
            // Without Redis, the call still gets its options here, and the defaults elsewhere.
            let _ = redis.ask::<()>(&redis::Cmd::set_ex(address(id), json, LIFETIME.as_secs())).await;
        }
        Ok(())
    }

    pub async fn collect(&self, id: Uuid) -> Options {
        let here = self.waiting.lock().options.remove(&id).filter(|(left, _)| left.elapsed() <= LIFETIME);
        let shared = match &self.redis {
            Some(redis) => redis.ask::<Option<String>>(&redis::Cmd::get_del(address(id))).await.ok().flatten(),
            None => None,
        };
        shared
            .and_then(|json| serde_json::from_str(&json).ok())
            .or(here.map(|(_, options)| options))
            .unwrap_or_default()
    }
}

fn address(id: Uuid) -> String {
    key("expected", "", &id.to_string())
}
