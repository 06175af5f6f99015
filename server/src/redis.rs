//! The Redis or Valkey server that replicas share. No call waits on it.

use std::time::Duration;

use redis::aio::{ConnectionManager, ConnectionManagerConfig, PubSub};
use redis::{Client, Cmd, FromRedisValue, Pipeline, RedisError};
use tracing::warn;

use crate::metrics::METRICS;
use dialtongue_core::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Redis {
    client: Client,
    connection: ConnectionManager,
}

/// The tenant's length keeps `a` with `b:c` apart from `a:b` with `c`.
pub fn key(kind: &str, tenant: &str, name: &str) -> String {
    format!("dialtongue:{kind}:{}:{tenant}:{name}", tenant.len())
}

impl Redis {
    /// Connects on first use, and again whenever it must.
    pub fn open(url: &str) -> anyhow::Result<Self> {
        let client = Client::open(url)?;
        let config = (ConnectionManagerConfig::new().set_number_of_retries(0))
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE));
        Ok(Self { connection: ConnectionManager::new_lazy_with_config(client.clone(), config)?, client })
    }

    pub async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        match command.query_async(&mut self.connection.clone()).await {
            // It is only by failing that a connection is found to be dead, and made afresh.
            Err(error) if error.is_unrecoverable_error() => command.query_async(&mut self.connection.clone()).await,
            answer => answer,
        }
        .map_err(unreachable)
    }

    pub async fn run(&self, commands: &Pipeline) -> Result<()> {
        commands.exec_async(&mut self.connection.clone()).await.map_err(unreachable)
    }

    pub async fn subscribe(&self, channel: &str) -> Result<PubSub> {
        let subscribe = async {
            let mut subscription = self.client.get_async_pubsub().await?;
            subscription.subscribe(channel).await.map(|()| subscription)
        };
        let timed_out = |_| Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into());
        tokio::time::timeout(PATIENCE, subscribe).await.unwrap_or_else(timed_out).map_err(unreachable)
    }
}

fn unreachable(cause: RedisError) -> Error {
    METRICS.redis_errors.inc();
    // An outage fails every call's write, so the log hears less of it as it goes on.
    if (METRICS.redis_errors.get() as u64).is_power_of_two() {
        warn!(%cause, "Redis does not answer");
    }
    Error::Unreachable("the store that replicas share does not answer".into())
}
