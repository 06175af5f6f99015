//! Signed webhooks (Standard Webhooks). Each target has a queue of its own, so one that is down delays no other.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use backon::{ExponentialBuilder, Retryable};
use base64::prelude::*;
use reqwest::{Client, StatusCode, redirect};
use ring::hmac;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;
use tracing::warn;
use uuid::Uuid;

use super::{Happening, Notice};
use crate::life::Life;
use crate::metrics::METRICS;
use crate::settings::Webhook;
use crate::trace::Trace;

const USUAL_EVENTS: [Happening; 4] = [Happening::Decided, Happening::Switched, Happening::Shed, Happening::Ended];
const MOST_QUEUED: usize = 10_000;
const MOST_AT_ONCE: usize = 64;
const PATIENCE: Duration = Duration::from_secs(10);
/// Waits of about 0.5, 1.5, 4.5, 14, 40, 60 and 60 s, each lengthened at random by up to as much again.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_factor(3.0)
    .with_max_times(7)
    .with_jitter();

struct Target {
    webhook: Webhook,
    client: Client,
    queue: Arc<Semaphore>,
    requests: Semaphore,
}

pub struct Webhooks {
    targets: Vec<Arc<Target>>,
    errands: TaskTracker,
    /// Events come from the engine's threads too.
    runtime: tokio::runtime::Handle,
}

impl Webhooks {
    pub fn new(webhooks: &[Webhook], life: &Life) -> reqwest::Result<Self> {
        let target = |webhook: &Webhook| {
            // A redirect would be a target that the settings do not name.
            let mut client = Client::builder().redirect(redirect::Policy::none()).timeout(PATIENCE);
            if webhook.url.0.0.scheme() == "http" {
                client = client.tls_certs_only([]);
            }
            let client = client.user_agent(concat!("dialtongue/", env!("CARGO_PKG_VERSION"))).build()?;
            let (queue, requests) = (Semaphore::new(MOST_QUEUED).into(), Semaphore::new(MOST_AT_ONCE));
            Ok(Arc::new(Target { webhook: webhook.clone(), client, queue, requests }))
        };
        let targets = webhooks.iter().map(target).collect::<reqwest::Result<_>>()?;
        Ok(Self { targets, errands: life.errands.clone(), runtime: tokio::runtime::Handle::current() })
    }

    pub fn send(&self, tenant: &str, notice: &Arc<Notice>, trace: Option<&Trace>) {
        for target in self.targets.iter().filter(|target| target.wants(tenant, notice.happening)) {
            let Ok(place) = target.queue.clone().try_acquire_owned() else {
                METRICS.webhooks.with_label_values(&["dropped"]).inc();
                continue;
            };
            let (target, notice, trace) = (target.clone(), notice.clone(), trace.cloned());
            self.errands.spawn_on(async move { (target.deliver(&notice, trace).await, drop(place)) }, &self.runtime);
        }
    }
}

impl Target {
    fn wants(&self, tenant: &str, happening: Happening) -> bool {
        let Webhook { events, key, .. } = &self.webhook;
        events.as_deref().unwrap_or(&USUAL_EVENTS).contains(&happening) && key.as_ref().is_none_or(|key| key == tenant)
    }

    async fn deliver(&self, notice: &Notice, trace: Option<Trace>) {
        let id = format!("msg_{}", Uuid::new_v4().simple());
        let body = serde_json::to_string(notice).expect("a notice is plain data");
        let attempt = || self.attempt(&id, &body, trace.as_ref());
        let outcome = attempt.retry(BACKOFF).when(|(status, _)| *status != Some(StatusCode::GONE)).await;
        METRICS.webhooks.with_label_values(&[if outcome.is_ok() { "delivered" } else { "failed" }]).inc();
        if let Err((_, cause)) = outcome {
            // The rest of the URL may hold a secret.
            warn!(
                call_id = notice.data.call_id,
                host = self.webhook.url.0.0.host_str(),
                cause,
                "a webhook was given up"
            );
        }
    }

    async fn attempt(&self, id: &str, body: &str, trace: Option<&Trace>) -> Result<(), (Option<StatusCode>, String)> {
        let _turn = self.requests.acquire().await;
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let signature = hmac::sign(&self.webhook.secret.0.0, format!("{id}.{seconds}.{body}").as_bytes());
        let headers = [
            ("content-type", "application/json".to_owned()),
            ("webhook-id", id.to_owned()),
            ("webhook-timestamp", seconds.to_string()),
            ("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature))),
        ];
        let request = self.client.post(self.webhook.url.0.0.clone()).body(body.to_owned());
        let headers = headers.into_iter().chain(trace.into_iter().flat_map(Trace::headers));
        match headers.fold(request, |request, (name, value)| request.header(name, value)).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err((Some(response.status()), response.status().to_string())),
            Err(error) => Err((None, format!("{:#}", anyhow::Error::from(error.without_url())))),
        }
    }
}
