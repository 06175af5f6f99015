//! The server's HTTP listener, from a client's side.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use dialtongue_core::Error;
use reqwest::{Client, Method, StatusCode, Url};
use rustls::ClientConfig;
use serde_json::Value;

use super::{News, Refused};
use crate::credentials::Credentials;

const WAIT_SECONDS: u64 = 20;

pub struct Web {
    base: Url,
    client: Client,
    pub(super) api_key: Option<String>,
    pub(super) tls: Arc<ClientConfig>,
}

impl Web {
    pub fn new(url: &str, credentials: &Credentials) -> Result<Self> {
        let base = Url::parse(&if url.contains("://") { url.into() } else { format!("http://{url}") }).ok();
        let base = (base.filter(|base| ["http", "https"].contains(&base.scheme())))
            .ok_or_else(|| Error::Options(format!("{url} is not an address like http://127.0.0.1:8080")))?;
        let tls = credentials.tls()?;
        // The audio does not go through a proxy either.
        let client = Client::builder().no_proxy().tls_backend_preconfigured((*tls).clone());
        let client = client.timeout(Duration::from_secs(2 * WAIT_SECONDS)).build()?;
        Ok(Self { base, client, api_key: credentials.api_key()?.map(Into::into), tls })
    }

    pub(super) fn url(&self, path: &[&str], query: &[(&str, String)]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("it is a web address").pop_if_empty().extend(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    async fn ask(&self, method: Method, url: Url) -> Result<String> {
        let request =
            self.api_key.iter().fold(self.client.request(method, url), |request, key| request.bearer_auth(key));
        let exchange = async {
            let response = request.send().await?;
            anyhow::Ok((response.status(), response.text().await?))
        };
        let (status, text) = exchange
            .await
            .map_err(|error| anyhow!("no Dialtongue server answers at {}: {}", self.base, error.root_cause()))?;
        if !status.is_success() {
            let json: Value = serde_json::from_str(&text).unwrap_or_default();
            if let (StatusCode::SERVICE_UNAVAILABLE, Some(cause)) = (status, json["error"].as_str()) {
                return Err(Refused(cause.into()).into());
            }
            bail!(
                "{} answered {status}: {}",
                self.base,
                json["error"].as_str().unwrap_or("it is not Dialtongue's HTTP listener")
            );
        }
        Ok(text)
    }

    /// Announces an AudioSocket or RTP call, and gives the address to send it to.
    pub(super) async fn announce(&self, via: &str, call_id: &str, mut options: Vec<(&str, String)>) -> Result<String> {
        options.push(("call_id", call_id.into()));
        let answer: Value = serde_json::from_str(&self.ask(Method::POST, self.url(&["v1", via], &options)).await?)?;
        let beside = || format!("{}:{}", self.base.host_str().unwrap_or_default(), answer["port"]);
        Ok(answer["address"].as_str().map_or_else(beside, Into::into))
    }

    /// `until` is `decided` or `ended`.
    pub(super) async fn wait_for(&self, call_id: &str, until: &str) -> Result<News> {
        let url = self.url(&["v1", "calls", call_id], &[("wait", WAIT_SECONDS.to_string()), ("until", until.into())]);
        loop {
            let text = self
                .ask(Method::GET, url.clone())
                .await
                .map_err(|error| anyhow!("cannot look the call up: {error}"))?;
            let call: Value = serde_json::from_str(&text)?;
            if call["is_over"] == true || (until == "decided" && call["is_decided"] == true) {
                return Ok(serde_json::from_value(call)?);
            }
        }
    }

    /// The server's CPU seconds and resident bytes so far.
    pub async fn usage(&self) -> Result<(f64, f64)> {
        let text = self.ask(Method::GET, self.url(&["metrics"], &[])).await?;
        let value = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        let usage = value("dialtongue_cpu_seconds").zip(value("process_resident_memory_bytes"));
        usage.context("the server's metrics do not give its CPU and memory; it does so only on Linux")
    }
}
