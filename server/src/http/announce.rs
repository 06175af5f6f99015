//! `POST /v1/audiosocket` and `POST /v1/rtp`: a call's id and options, for protocols that cannot carry them.

use std::net::SocketAddr;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use dialtongue_core::Mode;
use serde_json::json;
use uuid::Uuid;

use super::{Form, Shared};
use crate::access::Caller;
use crate::failure::{Failure, Kind, Result};
use crate::gateways::rtp;
use crate::listener::LocalAddress;
use crate::options::Options;
use crate::pipeline::check_name;
use crate::server::Server;

/// A mistake is told now, while there is someone to tell.
fn checked_options(server: &Server, form: &Form) -> Result<Options> {
    if server.life.draining.is_cancelled() {
        return Err(Failure::shutting_down());
    }
    let options = form.fields().over(&form.options);
    let all = options.clone().over(&server.settings.defaults);
    let loaded = server.loaded();
    let model = &loaded.models.get(all.text("model").unwrap_or_default())?.model;
    all.call_options(Mode::Route)?.check(model.languages())?;
    all.get::<u32>("rate").map(|_| options)
}

pub async fn audiosocket(
    listener: Option<SocketAddr>,
    State(server): Shared,
    Extension(caller): Extension<Caller>,
    form: Form,
) -> Result<Response> {
    let listener = listener.ok_or_else(|| Kind::Missing.because("AudioSocket is off; set audiosocket_listen"))?;
    if *caller.tenant.name != *server.loaded().access.keyless.name {
        return Err(Kind::Forbidden.because("AudioSocket's calls belong to gateway_key, and this is another"));
    }
    let mut options = checked_options(&server, &form)?;
    let id = options.take("call_id").map_or(Ok(Uuid::new_v4()), |id| id.parse());
    let id = id.map_err(|_| Kind::Invalid.because("AudioSocket's call_id must be a UUID"))?;
    server.calls.expected.leave(id, options).await?;
    Ok(answer(&form, id.to_string(), json!({ "call_id": id.to_string(), "port": listener.port() })))
}

pub async fn rtp(
    listener: Option<SocketAddr>,
    State(server): Shared,
    Extension(caller): Extension<Caller>,
    Extension(LocalAddress(local)): Extension<LocalAddress>,
    form: Form,
) -> Result<Response> {
    let listener = listener.ok_or_else(|| Kind::Missing.because("RTP is off; set rtp_listen"))?;
    let mut options = checked_options(&server, &form)?;
    let call_id = options.take("call_id").unwrap_or_else(|| Uuid::new_v4().to_string());
    check_name("call_id", &call_id)?;
    let port = rtp::open_port(&server, listener.ip(), caller, call_id.clone(), options).await?;
    // Behind a load balancer, this is the replica's own address.
    let host = if listener.ip().is_unspecified() { local.ip().to_canonical() } else { listener.ip() };
    let address = SocketAddr::new(host, port).to_string();
    Ok(answer(&form, address.clone(), json!({ "call_id": call_id, "address": address, "port": port })))
}

fn answer(form: &Form, text: String, json: serde_json::Value) -> Response {
    if form.wants_text { text.into_response() } else { Json(json).into_response() }
}
