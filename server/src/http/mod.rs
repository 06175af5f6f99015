//! The HTTP listener: uploads, lookups, WebSocket gateways, probes, metrics and the page.

mod announce;
mod calls;
mod identify;
mod routing;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::{Bytes, to_bytes};
use axum::extract::{FromRequest, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};

use crate::access::guard_http;
use crate::failure::{Failure, Kind, Result};
use crate::gateways::websocket::{DIALECTS, upgrade};
use crate::metrics;
use crate::options::Options;
use crate::server::Server;

const LARGEST_FORM_BYTES: usize = 64 * 1024;
const PAGE_POLICY: &str = "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'";

type Shared = State<Arc<Server>>;

/// The other two are where AudioSocket and RTP are taken, if they are.
pub fn router(server: &Arc<Server>, audiosocket: Option<SocketAddr>, rtp: Option<SocketAddr>) -> Router {
    let mut guarded = Router::new()
        .route("/v1/identify", post(identify::identify))
        .route("/v1/calls", get(calls::list))
        .route("/v1/calls/", get(calls::one))
        .route("/v1/calls/{*id}", get(calls::one))
        .route("/v1/route/{markup}", get(routing::redirect).post(routing::redirect))
        .route(
            "/v1/audiosocket",
            post(move |server, caller, form| announce::audiosocket(audiosocket, server, caller, form)),
        )
        .route("/v1/rtp", post(move |server, caller, local, form| announce::rtp(rtp, server, caller, local, form)))
        .route("/metrics", get(async || ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], metrics::render().await)));
    for dialect in &DIALECTS {
        let open = get(move |server, caller, query, socket| upgrade(dialect, server, caller, query, socket));
        guarded = guarded.route(dialect.path, open.clone()).route(&format!("{}/", dialect.path), open);
    }
    (guarded.route_layer(from_fn_with_state(server.clone(), guard_http)))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/", file("text/html; charset=utf-8", include_str!("page/index.html")))
        .route("/page.css", file("text/css", include_str!("page/page.css")))
        .route("/page.js", file("text/javascript", include_str!("page/page.js")))
        .route("/microphone.js", file("text/javascript", include_str!("page/microphone.js")))
        .fallback(async || Kind::Missing.because("there is nothing at this path"))
        .with_state(server.clone())
}

fn file(kind: &'static str, text: &'static str) -> MethodRouter<Arc<Server>> {
    get(([(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, PAGE_POLICY)], text))
}

/// The server listens only once its models are warm.
async fn readiness(State(server): Shared) -> impl IntoResponse {
    if server.life.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
    } else {
        (StatusCode::OK, "ready\n")
    }
}

/// A small request: the options in its URL, and its body.
struct Form {
    options: Options,
    body: Bytes,
    /// Whether `format=text` or the `Accept` header asks for a bare answer, which a dialplan can use.
    wants_text: bool,
}

impl FromRequest<Arc<Server>> for Form {
    type Rejection = Failure;

    async fn from_request(request: Request, server: &Arc<Server>) -> Result<Self> {
        let mut options = Options::from_form(request.uri().query().unwrap_or_default().as_bytes());
        let wants_text = match options.take("format").map(|format| format.to_ascii_lowercase()).as_deref() {
            Some("text") => true,
            Some("json") => false,
            Some(_) => return Err(Kind::Invalid.because("format is text or json")),
            None => {
                request.headers().get(header::ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/plain"))
            }
        };
        let body = server.patience().wait(to_bytes(request.into_body(), LARGEST_FORM_BYTES)).await?;
        let body = body.map_err(|_| Kind::TooLarge.because(format!("the body is over {LARGEST_FORM_BYTES} bytes")))?;
        Ok(Self { options, body, wants_text })
    }
}

impl Form {
    /// The body's fields, whether it is JSON or a form.
    fn fields(&self) -> Options {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| Options::from_form(&self.body))
    }
}
