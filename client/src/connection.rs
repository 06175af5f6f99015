//! A connection to a server, and its failures in the words of the command line.

use std::time::Duration;

use anyhow::{Result, anyhow};
use dialtongue_core::Error;
use dialtongue_proto::v1::language_id_service_client::LanguageIdServiceClient;
use dialtongue_proto::v1::{ListModelsRequest, Model};
use tokio::runtime::Runtime;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Request, Status};

use crate::credentials::{Certificates, Credentials};

/// The streams that may be open at once.
pub const STREAMS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(10);
/// A stream whose turn to be printed has not come stops reading. Together, such streams must not
/// fill the connection's window, or the one being printed would starve.
const STREAM_WINDOW_BYTES: u32 = 256 * 1024;
const CONNECTION_WINDOW_BYTES: u32 = 2 * STREAMS as u32 * STREAM_WINDOW_BYTES;

pub type Channel = InterceptedService<tonic::transport::Channel, Bearer>;

#[derive(Clone)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        self.0.clone().map(|value| request.metadata_mut().insert("authorization", value));
        Ok(request)
    }
}

pub struct Connection {
    pub runtime: Runtime,
    pub channel: Channel,
    pub models: Vec<Model>,
}

impl Connection {
    pub fn open(url: &str, credentials: &Credentials) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (channel, models) = runtime.block_on(connect(url, credentials))?;
        Ok(Self { runtime, channel, models })
    }
}

/// Gives the server's models too.
pub async fn connect(url: &str, credentials: &Credentials) -> Result<(Channel, Vec<Model>)> {
    let endpoint = endpoint(url, credentials)?;
    let bearer = Bearer(credentials.api_key()?.map(|key| format!("Bearer {key}").parse()).transpose()?);
    let greet = async {
        let channel = InterceptedService::new(endpoint.connect().await?, bearer);
        let listed = LanguageIdServiceClient::new(channel.clone()).list_models(ListModelsRequest {}).await?;
        anyhow::Ok((channel, listed.into_inner().models))
    };
    let greeted = tokio::time::timeout(PATIENCE, greet).await.unwrap_or_else(|late| Err(late.into()));
    greeted.map_err(|error| match error.downcast_ref::<Status>() {
        Some(status) if status.code() == Code::Unauthenticated => explain(status.clone()),
        Some(status) if matches!(status.code(), Code::Internal | Code::Unimplemented) => {
            anyhow!("no Dialtongue server answers at {url}: it speaks HTTP, but not gRPC ({})", status.message())
        }
        _ => anyhow!("no Dialtongue server answers at {url}: {}", error.root_cause()),
    })
}

fn endpoint(url: &str, credentials: &Credentials) -> Result<Endpoint> {
    let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    let is_web = |endpoint: &Endpoint| matches!(endpoint.uri().scheme_str(), Some("http" | "https"));
    let mut endpoint = (Endpoint::from_shared(url.clone()).ok().filter(is_web))
        .ok_or_else(|| Error::Options(format!("{url} is not a server address like http://127.0.0.1:50051")))?;
    if endpoint.uri().scheme_str() == Some("https") {
        let Certificates { ca, identity } = credentials.certificates()?;
        let tls = ClientTlsConfig::new();
        let tls =
            if let Some(pem) = ca { tls.ca_certificate(Certificate::from_pem(pem)) } else { tls.with_native_roots() };
        let tls = identity.into_iter().fold(tls, |tls, (chain, key)| tls.identity(Identity::from_pem(chain, key)));
        endpoint = endpoint.tls_config(tls)?;
    }
    Ok(endpoint
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .http2_keep_alive_interval(3 * PATIENCE))
}

/// Whether the same request may well succeed a moment later, or on another replica.
pub fn is_passing(status: &Status) -> bool {
    // An `Internal` that the server gave has no error beneath it.
    let is_cut_off = matches!(status.code(), Code::Unknown | Code::Cancelled | Code::Unavailable)
        || (status.code() == Code::Internal && std::error::Error::source(status).is_some());
    is_cut_off || status.metadata().contains_key("retry-after")
}

/// A fault in the audio reads the same as it would without a server.
pub fn explain(status: Status) -> anyhow::Error {
    match status.code() {
        Code::InvalidArgument
        | Code::ResourceExhausted
        | Code::NotFound
        | Code::AlreadyExists
        | Code::FailedPrecondition => anyhow!("{}", status.message()),
        Code::Unauthenticated => anyhow!("{}; set DIALTONGUE_API_KEY", status.message()),
        Code::Unknown | Code::Cancelled => anyhow!("the connection to the server was lost: {}", status.message()),
        code => anyhow!("the call to the server failed ({code:?}): {}", status.message()),
    }
}
