//! Speakers' profiles in Redis, where every replica finds them: a key for each, and a set that lists a tenant's.

use dialtongue_core::Result;
use dialtongue_core::speaker::Shelf;
use redis::{Cmd, FromRedisValue, cmd};
use tokio::runtime::Handle;

use crate::redis::{Redis, key};

/// Its methods block, so they are for the blocking threads.
pub struct SharedShelf {
    pub redis: Redis,
    pub tenant: String,
}

impl SharedShelf {
    fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        Handle::current().block_on(self.redis.ask(command))
    }

    fn profile(&self, name: &str) -> String {
        key("profile", &self.tenant, name)
    }

    fn index(&self) -> String {
        key("profiles", &self.tenant, "")
    }
}

impl Shelf for SharedShelf {
    /// The set is written first and cleared last, so a failure between the two never hides a profile.
    fn put(&self, key: &str, bytes: &[u8], replace: bool) -> Result<bool> {
        self.ask::<()>(&Cmd::sadd(self.index(), key))?;
        self.ask(cmd("SET").arg(self.profile(key)).arg(bytes).arg((!replace).then_some("NX")))
    }

    fn get(&self, key: &str, most_bytes: usize) -> Result<Option<Vec<u8>>> {
        let last = isize::try_from(most_bytes).map_or(-1, |count| count - 1);
        let bytes: Vec<u8> = self.ask(&Cmd::getrange(self.profile(key), 0, last))?;
        Ok((!bytes.is_empty()).then_some(bytes))
    }

    fn keys(&self) -> Result<Vec<String>> {
        self.ask(&Cmd::smembers(self.index()))
    }

    fn delete(&self, key: &str) -> Result<bool> {
        let was_there = self.ask(&Cmd::del(self.profile(key)))?;
        self.ask::<()>(&Cmd::srem(self.index(), key)).map(|()| was_there)
    }
}
