//! What bounds every RPC: its deadline, the wait for its bytes, and the memory that they take.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::future::OptionFuture;
use futures_util::stream::{StreamExt, try_unfold};
use tokio::time::{Instant, sleep_until};
use tonic::Status;

use crate::access::Caller;
use crate::failure::{Failure, Kind};
use crate::pipeline::Claim;
use crate::server::Server;

/// [`limit`] puts one in each request.
#[derive(Clone)]
pub struct Bounds {
    deadline: Option<Instant>,
    /// The bytes that have come. A stream gives them back as it takes each message.
    pub held: Arc<Claim>,
}

impl Bounds {
    pub async fn cut_off(&self, server: &Server) -> Failure {
        tokio::select! {
            failure = server.cut_off() => failure,
            Some(()) = OptionFuture::from(self.deadline.map(sleep_until)) => Kind::TimedOut.because("the deadline has passed"),
        }
    }
}

/// What the guards have put in a request.
pub fn context<T>(request: &tonic::Request<T>) -> (Caller, Bounds) {
    let extensions = request.extensions();
    extensions.get().cloned().zip(extensions.get().cloned()).expect("every RPC has passed the guards")
}

pub async fn limit(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    let allowed = request.headers().get("grpc-timeout").and_then(|value| parse_timeout(value.to_str().ok()?));
    let deadline = allowed.and_then(|allowed| Instant::now().checked_add(allowed));
    let bounds = Bounds { deadline, held: server.pipeline.uploads.claim().into() };
    request.extensions_mut().insert(bounds.clone());
    let request = request.map(|body| {
        let state = Box::new((body.into_data_stream(), server.patience(), bounds.held.clone()));
        Body::from_stream(try_unfold(state, async |mut state| {
            let (chunks, patience, held) = &mut *state;
            let Some(chunk) = patience.wait(chunks.next()).await? else { return Ok::<_, Status>(None) };
            // A reset must not pass for the end of the audio.
            let chunk = chunk.map_err(|_| Status::aborted("the client went away"))?;
            held.add(chunk.len())?;
            Ok(Some((chunk, state)))
        }))
    });
    tokio::select! {
        response = next.run(request) => response,
        failure = bounds.cut_off(&server) => Status::from(failure).into_http(),
    }
}

/// Up to eight digits and a unit, as gRPC's specification has it.
fn parse_timeout(text: &str) -> Option<Duration> {
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3_600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}
