//! `LanguageIdService`: a thin adapter from its messages to the call pipeline.

use std::sync::Arc;

use dialtongue_proto::v1::language_id_service_server::LanguageIdService;
use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::{self, Config, StreamIdentifyRequest};
use futures_util::stream::BoxStream;
use prost::bytes::Bytes;
use tonic::{Request, Response, Status, Streaming};

use super::request::context;
use super::{stream, watch};
use crate::access::Caller;
use crate::calls::Query;
use crate::failure::{Kind, Result};
use crate::pipeline::{Label, OpenCall, Opening};
use crate::server::Server;

type Answer<T> = Result<Response<T>, Status>;

pub struct LanguageId(pub Arc<Server>);

#[tonic::async_trait]
impl LanguageIdService for LanguageId {
    type StreamIdentifyStream = stream::Responses;
    type WatchCallsStream = BoxStream<'static, Result<v1::WatchCallsResponse, Status>>;

    async fn identify(&self, request: Request<v1::IdentifyRequest>) -> Answer<v1::IdentifyResponse> {
        let ((caller, _bounds), v1::IdentifyRequest { config, audio }) = (context(&request), request.into_inner());
        let config = Config { final_only: true, ..config.unwrap_or_default() };
        let results = self.open(&caller, &config, Some(audio))?.results().await?;
        Ok(Response::new(v1::IdentifyResponse { results: results.into_iter().map(Into::into).collect() }))
    }

    async fn stream_identify(&self, request: Request<Streaming<StreamIdentifyRequest>>) -> Answer<stream::Responses> {
        let ((caller, bounds), mut requests) = (context(&request), request.into_inner());
        let Some(StreamIdentifyRequest { part: Some(Part::Config(config)) }) = requests.message().await? else {
            let failure = Kind::Invalid.because("a stream's first message must be a config");
            return Err(Label::new("grpc", "", &caller).failed(failure).into());
        };
        let call = self.open(&caller, &config, None)?;
        Ok(Response::new(stream::run(self.0.clone(), bounds, call, requests)))
    }

    async fn list_models(&self, _: Request<v1::ListModelsRequest>) -> Answer<v1::ListModelsResponse> {
        let loaded = self.0.loaded();
        let models = loaded.models.0.iter().enumerate().map(|(index, served)| v1::Model {
            name: served.name.clone(),
            languages: served.model.languages().iter().map(ToString::to_string).collect(),
            features: served.model.features(),
            scorers: served.model.scorers(),
            is_default: index == 0,
        });
        Ok(Response::new(v1::ListModelsResponse { models: models.collect() }))
    }

    async fn get_call(&self, request: Request<v1::GetCallRequest>) -> Answer<v1::GetCallResponse> {
        let ((caller, _), v1::GetCallRequest { call_id, wait_seconds, channel }) =
            (context(&request), request.get_ref());
        let channel = channel.map(|channel| channel as usize);
        let query = Query { call_id, channel, wait_seconds: *wait_seconds, until_over: false };
        let record = self.0.calls.find(&caller.tenant.name, &query).await?;
        Ok(Response::new(v1::GetCallResponse { call: Some(record.into()) }))
    }

    async fn watch_calls(&self, request: Request<v1::WatchCallsRequest>) -> Answer<Self::WatchCallsStream> {
        let tenant = context(&request).0.tenant.name;
        Ok(Response::new(watch::events(&self.0, tenant, request.into_inner().call_id).await))
    }
}

impl LanguageId {
    fn open(&self, caller: &Caller, config: &Config, recording: Option<Bytes>) -> Result<OpenCall> {
        let label = Label::new("grpc", &config.call_id, caller);
        let read = config.call_options().and_then(|options| Ok((options, config.raw_format()?)));
        let (options, raw) = read.map_err(|error| label.failed(error.into()))?;
        let opening = Opening { caller, label, model: &config.model, options, raw, recording };
        self.0.open_request(&config.call_id, opening)
    }
}
