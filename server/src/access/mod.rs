//! Who may use the server, and whose calls and profiles they see.

mod origin;
mod tls;
mod twilio;

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use dialtongue_core::speaker::Profiles;
use headers::authorization::{Basic, Bearer};
use headers::{Authorization, HeaderMapExt};
use ipnet::IpNet;
use reqwest::Url;
use ring::digest::{Digest, SHA256, digest};
use subtle::ConstantTimeEq;

pub use self::tls::tls;
use self::twilio::Twilio;
use crate::failure::{Failure, Kind, Result};
use crate::metrics::METRICS;
use crate::server::Server;
use crate::settings::Settings;
use crate::trace::Trace;

/// The owner of some calls and profiles.
#[derive(Clone)]
pub struct Tenant {
    pub name: Arc<str>,
    pub max_calls: usize,
}

/// Who a request is from. The guards put one in each request that they let in.
#[derive(Clone)]
pub struct Caller {
    pub tenant: Tenant,
    pub trace: Option<Trace>,
}

pub struct Access {
    /// Hashed, so that comparing them does not even tell their lengths.
    keys: Vec<(Digest, Tenant)>,
    pub keyless: Tenant,
    twilio: Option<Twilio>,
    /// `None` lets in any address. That is loopback's alone, unless the settings say otherwise.
    allow: Option<Vec<IpNet>>,
    public_url: Option<Url>,
    is_for_this_machine: bool,
}

impl Access {
    pub fn new(settings: &Settings) -> Self {
        let tenant = |name: &str| {
            let limits = settings.keys.iter().filter(|key| key.name == name).filter_map(|key| key.max_calls);
            Tenant { name: name.into(), max_calls: limits.min().map_or(usize::MAX, Into::into) }
        };
        let public_url = settings.public_url.as_ref().map(|url| url.0.0.clone());
        let twilio = settings.twilio_auth_token.as_ref().zip(public_url.as_ref());
        Self {
            keys: settings.keys.iter().map(|key| (digest(&SHA256, key.secret.as_bytes()), tenant(&key.name))).collect(),
            keyless: tenant(settings.gateway_tenant()),
            twilio: twilio.map(|(token, url)| Twilio::new(token, url)),
            allow: settings.allow.as_ref().map(|networks| networks.iter().map(|network| network.0.0).collect()),
            is_for_this_machine: !settings.allow_unauthenticated && settings.tls_client_ca.is_none(),
            public_url,
        }
    }

    /// For AudioSocket and RTP, which have only an address to show.
    pub fn by_address(&self, address: IpAddr, via: &str) -> Option<Caller> {
        let is_listed =
            |networks: &Vec<IpNet>| networks.iter().any(|network| network.contains(&address.to_canonical()));
        let caller =
            self.allow.as_ref().is_none_or(is_listed).then(|| Caller { tenant: self.keyless.clone(), trace: None });
        if caller.is_none() {
            METRICS.denials.with_label_values(&[via]).inc();
        }
        caller
    }

    fn by_key(&self, request: &Request) -> Result<Tenant> {
        let mut found = None;
        for offered in offered_keys(request).map(|key| digest(&SHA256, key.as_bytes())) {
            for (key, tenant) in &self.keys {
                found = if key.as_ref().ct_eq(offered.as_ref()).into() { Some(tenant) } else { found };
            }
        }
        found.cloned().ok_or_else(|| Kind::Unauthenticated.because("the API key is missing or wrong"))
    }

    fn anyone() -> Tenant {
        Tenant { name: Profiles::DEFAULT_TENANT.into(), max_calls: usize::MAX }
    }

    async fn admit_http(&self, request: &mut Request) -> Result<Tenant> {
        let is_open = self.keys.is_empty() && self.twilio.is_none();
        origin::check(request, self.public_url.as_ref(), is_open && self.is_for_this_machine)?;
        match &self.twilio {
            _ if is_open => Ok(Self::anyone()),
            Some(twilio) if Twilio::has_signed(request) => twilio.verify(request).await.map(|()| self.keyless.clone()),
            _ => self.by_key(request),
        }
    }

    fn admit_grpc(&self, request: &Request) -> Result<Tenant> {
        // No browser speaks gRPC, but a page can post its bytes.
        if request.headers().contains_key("origin") {
            return Err(Kind::Forbidden.because("web pages may not use gRPC"));
        }
        if self.keys.is_empty() { Ok(Self::anyone()) } else { self.by_key(request) }
    }
}

/// Each gateway has its own way to carry one.
fn offered_keys(request: &Request) -> impl Iterator<Item = String> {
    let headers = request.headers();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(String::from);
    let mut query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    [
        headers.typed_get::<Authorization<Bearer>>().map(|bearer| bearer.token().into()),
        headers.typed_get::<Authorization<Basic>>().map(|basic| basic.password().into()),
        header("x-api-key"),
        header("x-telnyx-streaming-auth-token"),
        query.find(|(name, _)| name == "token").map(|(_, token)| token.into_owned()),
    ]
    .into_iter()
    .flatten()
}

async fn pass(server: &Server, tenant: Tenant, mut request: Request, next: Next) -> Response {
    let (_work, trace) = (server.life.work.token(), Trace::of(request.headers()));
    request.extensions_mut().insert(Caller { tenant, trace });
    next.run(request).await
}

fn denied(via: &str, failure: Failure) -> Failure {
    METRICS.denials.with_label_values(&[via]).inc();
    tracing::info!(via, cause = failure.message, "denied");
    failure
}

pub async fn guard_http(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    let loaded = server.loaded();
    let admitted = loaded.access.admit_http(&mut request).await;
    drop(loaded);
    match admitted {
        Ok(tenant) => pass(&server, tenant, request, next).await,
        Err(failure) => denied("http", failure).into_response(),
    }
}

pub async fn guard_grpc(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let admitted = server.loaded().access.admit_grpc(&request);
    match admitted {
        Ok(tenant) => pass(&server, tenant, request, next).await,
        Err(failure) => tonic::Status::from(denied("grpc", failure)).into_http(),
    }
}
