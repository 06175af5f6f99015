//! `GET /v1/calls` and `GET /v1/calls/{id}`.

use axum::extract::{Path, State};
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

pub async fn one(
    State(server): Shared,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    form: Form,
) -> Result<Response> {
    let query = query(&id, &form.options, 0.0)?;
    if form.wants_text {
        return Ok(tag(&server, &caller, &query, &form.options).await?.into_response());
    }
    let mut record = find(&server, &caller, &query).await?;
    if let (Some(fallback), None) = (form.options.text("fallback"), &record.track.report.language) {
        record.track.tag = fallback.into();
    }
    Ok(Json(record).into_response())
}

pub fn query<'a>(call_id: &'a str, options: &Options, usual_wait_seconds: f64) -> Result<Query<'a>> {
    options.allow_only(LOOKUP_OPTIONS)?;
    let until_over = match options.text("until") {
        None | Some("decided") => false,
        Some("ended") => true,
        Some(_) => return Err(Kind::Invalid.because("until is decided or ended")),
    };
    let wait_seconds = options.get("wait")?.unwrap_or(usual_wait_seconds);
    Ok(Query { call_id, channel: options.get("channel")?, wait_seconds, until_over })
}

/// What to route on. A call flow needs an answer even if the call cannot be found.
pub async fn tag(server: &Server, caller: &Caller, query: &Query<'_>, options: &Options) -> Result<String> {
    let language = match find(server, caller, query).await {
        Ok(record) => record.track.report.language,
        Err(failure) if failure.kind == Kind::Invalid => return Err(failure),
        Err(failure) => {
            info!(call_id = format!("{:.256}", query.call_id), cause = failure.message, "gave the fallback");
            None
        }
    };
    Ok(language.map_or(options.text("fallback").unwrap_or(&server.calls.fallback).into(), String::from))
}

async fn find(server: &Server, caller: &Caller, query: &Query<'_>) -> Result<Record> {
    let finding = server.calls.find(&caller.tenant.name, query);
    server.life.stopping.run_until_cancelled(finding).await.unwrap_or_else(|| Err(Failure::shutting_down()))
}
