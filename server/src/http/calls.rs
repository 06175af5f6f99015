//! `GET /v1/calls` and `GET /v1/calls/{id}`.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::{Value, json};
use tracing::info;

use super::{Form, Shared};
use crate::access::Caller;
use crate::calls::{Query, Record};
use crate::failure::{Failure, Kind, Result};
use crate::options::Options;
use crate::server::Server;

const LOOKUP_OPTIONS: [&str; 4] = ["wait", "until", "channel", "fallback"];

pub async fn list(State(server): Shared, Extension(caller): Extension<Caller>) -> Json<Value> {
    let (calls, open) = server.calls.open(&caller.tenant.name);
    Json(json!({ "open": open, "calls": calls }))
}

/// A dialplan whose variable is not set leaves the id out.
pub async fn one(
    State(server): Shared,
    Extension(caller): Extension<Caller>,
    id: Option<Path<String>>,
    form: Form,
) -> Result<Response> {
    let id = id.map(|Path(id)| id).unwrap_or_default();
    if form.wants_text {
        // A dialplan takes the body for a tag whatever the status is, so a mistake is told in a header.
        return Ok(match tag(&server, &caller, &id, &form.options, 0.0).await {
            (tag, Some(Failure { kind: Kind::Invalid, message })) => {
                (StatusCode::BAD_REQUEST, [("dialtongue-error", message.escape_default().to_string())], tag)
                    .into_response()
            }
            (tag, _) => tag.into_response(),
        });
    }
    let mut record = find(&server, &caller, &id, &form.options, 0.0).await?;
    if let (Some(fallback), None) = (form.options.text("fallback"), &record.track.report.language) {
        record.track.tag = fallback.into();
    }
    Ok(Json(record).into_response())
}

/// What to route on, and what went wrong if anything did. A call flow needs an answer either way.
pub async fn tag(
    server: &Server,
    caller: &Caller,
    call_id: &str,
    options: &Options,
    usual_wait_seconds: f64,
) -> (String, Option<Failure>) {
    let found = find(server, caller, call_id, options, usual_wait_seconds).await;
    if let Err(failure) = &found {
        info!(call_id = format!("{call_id:.256}"), cause = failure.message, "gave the fallback");
    }
    let language = found.as_ref().ok().and_then(|record| record.track.report.language.as_ref());
    let fallback = options.text("fallback").unwrap_or(&server.calls.fallback);
    (language.map_or(fallback, |language| language.as_str()).into(), found.err())
}

async fn find(
    server: &Server,
    caller: &Caller,
    call_id: &str,
    options: &Options,
    usual_wait_seconds: f64,
) -> Result<Record> {
    options.allow_only(LOOKUP_OPTIONS)?;
    let until_over = match options.text("until") {
        None | Some("decided") => false,
        Some("ended") => true,
        Some(_) => return Err(Kind::Invalid.because("until is decided or ended")),
    };
    if call_id.is_empty() {
        return Err(Kind::Invalid.because("the call's id is missing"));
    }
    let wait_seconds = options.get("wait")?.unwrap_or(usual_wait_seconds);
    let query = Query { call_id, channel: options.get("channel")?, wait_seconds, until_over };
    let finding = server.calls.find(&caller.tenant.name, &query);
    server.life.stopping.run_until_cancelled(finding).await.unwrap_or_else(|| Err(Failure::shutting_down()))
}
