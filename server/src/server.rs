//! What every listener shares.

use std::sync::Arc;

use parking_lot::RwLock;
use tokio_rustls::TlsAcceptor;

use crate::access::{self, Access};
use crate::calls::Calls;
use crate::life::Life;
use crate::models::Models;
use crate::pipeline::Pipeline;
use crate::redis::Redis;
use crate::settings::Settings;

pub struct Server {
    pub settings: Settings,
    pub life: Life,
    pub pipeline: Pipeline,
    pub calls: Arc<Calls>,
    pub redis: Option<Redis>,
    loaded: RwLock<Arc<Loaded>>,
}

/// What a reload replaces, whole or not at all. A call keeps the model that it began with.
pub struct Loaded {
    pub models: Models,
    pub access: Access,
    pub tls: Option<TlsAcceptor>,
}

impl Loaded {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        Ok(Self { tls: access::tls(settings)?, access: Access::new(settings), models: Models::load(settings)? })
    }
}

impl Server {
    pub fn new(settings: Settings, loaded: Loaded) -> anyhow::Result<Arc<Self>> {
        let (life, redis) = (Life::default(), settings.redis_url.as_deref().map(Redis::open).transpose()?);
        let (pipeline, calls) = (Pipeline::start(&settings)?, Calls::start(&settings, &life, redis.clone())?);
        Ok(Arc::new(Self { settings, life, pipeline, calls, redis, loaded: Arc::new(loaded).into() }))
    }

    pub fn loaded(&self) -> Arc<Loaded> {
        self.loaded.read().clone()
    }

    pub fn replace(&self, loaded: Loaded) {
        *self.loaded.write() = Arc::new(loaded);
    }
}
