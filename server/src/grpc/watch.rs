//! `WatchCalls`.

use std::future::ready;
use std::sync::Arc;

use dialtongue_proto::v1::WatchCallsResponse;
use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::Status;

use crate::calls::{Happening, Query, Record, filed};
use crate::failure::Failure;
use crate::server::Server;

/// With an empty `call_id`, those of all of the tenant's calls.
pub async fn events(
    server: &Server,
    tenant: Arc<str>,
    call_id: String,
) -> BoxStream<'static, Result<WatchCallsResponse, Status>> {
    let coming = server.calls.watch(tenant.clone()).await;
    let (is_for_one, query) =
        (!call_id.is_empty(), Query { call_id: &call_id, channel: None, wait_seconds: 0.0, until_over: false });
    let past =
        if is_for_one { server.calls.find(&tenant, &query).await.map(history).unwrap_or_default() } else { Vec::new() };
    let coming = coming
        .filter(move |notice| {
            ready(notice.as_ref().is_none_or(|notice| !is_for_one || filed(&notice.data.call_id) == filed(&call_id)))
        })
        .map(|notice| notice.map(|notice| (notice.happening, notice.data.clone())))
        .map(|event| event.ok_or_else(|| Status::data_loss("this watcher fell too far behind")))
        .take_until(server.life.stopping.clone().cancelled_owned())
        .chain(stream::once(ready(Err(Failure::shutting_down().into()))));

    let events = stream::iter(past).map(Ok).chain(coming).boxed();
    let respond = move |events: Option<BoxStream<'static, _>>| async move {
        let mut events = events?;
        let event: Result<(Happening, Record), Status> = events.next().await?;
        let is_last = is_for_one && matches!(event, Ok((Happening::Ended, _)));
        let response = event.map(|(happening, record)| WatchCallsResponse {
            r#type: serde_json::json!(happening).as_str().unwrap_or_default().into(),
            call: Some(record.into()),
        });
        Some((response, (!is_last).then_some(events)))
    };
    stream::unfold(Some(events), respond).boxed()
}

fn history(record: Record) -> Vec<(Happening, Record)> {
    let decision = if record.track.shed.is_some() { Happening::Shed } else { Happening::Decided };
    let happened =
        [(Happening::Started, true), (decision, record.track.is_decided), (Happening::Ended, record.is_over)];
    happened.into_iter().filter(|(_, has)| *has).map(|(happening, _)| (happening, record.clone())).collect()
}
