//! `POST /v1/identify`: a recording in, and the command line's JSON out.

use axum::Extension;
use axum::body::BodyDataStream;
use axum::extract::{Request, State};
use axum::http::header;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use dialtongue_core::{Mode, NamedReport};
use futures_util::StreamExt;
use headers::{ContentLength, HeaderMapExt};

use super::Shared;
use crate::access::Caller;
use crate::failure::{Failure, Kind, Result};
use crate::options::Options;
use crate::pipeline::{Input, Label, OpenCall, Opening};
use crate::server::Server;

pub async fn identify(
    State(server): Shared,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<impl IntoResponse> {
    let (Parts { uri, headers, .. }, body) = request.into_parts();
    let given = Options::from_form(uri.query().unwrap_or_default().as_bytes());
    let (call_id, model) = (given.text("call_id").unwrap_or_default(), given.text("model").unwrap_or_default());
    let label = Label::new("http", call_id, &caller);
    let read = || {
        if headers.typed_get().is_some_and(|ContentLength(bytes)| bytes > server.settings.max_upload_bytes() as u64) {
            return Err(too_large(&server));
        }
        if headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
            return Err(
                Kind::Invalid.because("send the recording itself as the body, as curl --data-binary @FILE does")
            );
        }
        Ok((given.call_options(Mode::Track)?, given.raw_format(None)?))
    };
    let (mut options, raw) = read().map_err(|failure| label.failed(failure))?;
    options.session.final_only = true;
    let opening = Opening { caller: &caller, label, model, options, raw, recording: None };
    let call = server.open_request(call_id, opening)?;

    // The body is read to its end even once there is an answer, or some clients would never see that.
    let judged = async { tokio::join!(feed(&server, &call, body.into_data_stream()), call.results()) };
    let results = tokio::select! {
        (fed, results) = judged => fed.and(results)?,
        failure = server.cut_off() => return Err(call.fail(failure)),
    };
    let path = given.text("name").unwrap_or("-");
    let line = |report| serde_json::to_string(&NamedReport { path, report }).expect("a report is plain data") + "\n";
    let kind = if results.len() == 1 { "application/json" } else { "application/x-ndjson" };
    Ok(([(header::CONTENT_TYPE, kind)], String::from_iter(results.iter().map(line))))
}

async fn feed(server: &Server, call: &OpenCall, mut body: BodyDataStream) -> Result<()> {
    let (mut patience, mut bytes) = (server.patience(), 0);
    while let Some(chunk) = patience.wait(body.next()).await.map_err(|failure| call.fail(failure))? {
        let chunk = chunk.map_err(|_| call.fail(Kind::Cancelled.because("the upload was cut off")))?;
        bytes += chunk.len();
        if bytes > server.settings.max_upload_bytes() {
            return Err(call.fail(too_large(server)));
        }
        call.feed(&chunk);
        call.room().await;
    }
    call.tell(Input::Close);
    Ok(())
}

fn too_large(server: &Server) -> Failure {
    Kind::TooLarge.because(format!("the upload is over max_upload_mib, {}", server.settings.max_upload_mib))
}
