//! A connection to a server, and its failures in the words of the command line.

use std::time::Duration;

use anyhow::{Result, anyhow};
use dialtongue_core::Error;
use dialtongue_proto::v1::language_id_service_client::LanguageIdServiceClient;
use dialtongue_proto::v1::{ListModelsRequest, Model};
use tokio::runtime::Runtime;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};

/// The streams that may be open at once.
pub const STREAMS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(10);
/// A stream whose turn to be printed has not come stops reading. Together, such streams must not
/// fill the connection's window, or the one being printed would starve.
const STREAM_WINDOW_BYTES: u32 = 256 * 1024;
const CONNECTION_WINDOW_BYTES: u32 = 2 * STREAMS as u32 * STREAM_WINDOW_BYTES;

pub struct Connection {
    pub runtime: Runtime,
    pub channel: Channel,
    pub models: Vec<Model>,
}

impl Connection {
    pub fn open(url: &str) -> Result<Self> {
        let endpoint = endpoint(url)?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let greet = async {
            let channel = endpoint.connect().await?;
            let listed = LanguageIdServiceClient::new(channel.clone()).list_models(ListModelsRequest {}).await;
            anyhow::Ok((channel, listed.map_err(explain)?.into_inner().models))
        };
        let (channel, models) = runtime
            .block_on(async { tokio::time::timeout(PATIENCE, greet).await? })
            .map_err(|error| anyhow!("no Dialtongue server answers at {url}: {}", error.root_cause()))?;
        Ok(Self { runtime, channel, models })
    }
}

fn endpoint(url: &str) -> Result<Endpoint, Error> {
    let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    let endpoint =
        Endpoint::from_shared(url.clone()).ok().filter(|endpoint| endpoint.uri().scheme_str() == Some("http"));
    let endpoint =
        endpoint.ok_or_else(|| Error::Options(format!("{url} is not a server address like http://127.0.0.1:50051")))?;
    Ok(endpoint
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .http2_keep_alive_interval(3 * PATIENCE))
}

/// A fault in the audio reads the same as it would without a server.
pub fn explain(status: Status) -> anyhow::Error {
    match status.code() {
        Code::InvalidArgument
        | Code::ResourceExhausted
        | Code::NotFound
        | Code::AlreadyExists
        | Code::FailedPrecondition => anyhow!("{}", status.message()),
        Code::Unknown | Code::Cancelled => anyhow!("the connection to the server was lost: {}", status.message()),
        code => anyhow!("the call to the server failed ({code:?}): {}", status.message()),
    }
}
