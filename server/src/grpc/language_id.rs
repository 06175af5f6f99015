//! `LanguageIdService`: a thin adapter from its messages to the call pipeline.

use std::pin::Pin;
use std::sync::Arc;

use dialtongue_core::{Event, Step};
use dialtongue_proto::v1::language_id_service_server::LanguageIdService;
use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::{self, Config, StreamIdentifyRequest, StreamIdentifyResponse};
use futures_util::stream::{Stream, try_unfold};
use prost::bytes::Bytes;
use tonic::{Request, Response, Status, Streaming};
use tracing::{Instrument, info};

use crate::Phase;
use crate::pipeline::{Failure, Input, OpenCall, Opening, Pipeline};

pub struct LanguageId(pub Arc<Pipeline>);

#[tonic::async_trait]
impl LanguageIdService for LanguageId {
    type StreamIdentifyStream = Pin<Box<dyn Stream<Item = Result<StreamIdentifyResponse, Status>> + Send>>;

    async fn identify(&self, request: Request<v1::IdentifyRequest>) -> Result<Response<v1::IdentifyResponse>, Status> {
        let v1::IdentifyRequest { config, audio } = request.into_inner();
        let config = Config { final_only: true, ..config.unwrap_or_default() };
        let mut exchange = self.open(&config, Some(audio), None)?;
        let mut results = Vec::new();
        while let Some(response) = exchange.next_response().await? {
            results.extend(response.result);
        }
        results.sort_by_key(|result: &v1::Result| result.channel);
        Ok(Response::new(v1::IdentifyResponse { results }))
    }

    async fn stream_identify(
        &self,
        request: Request<Streaming<StreamIdentifyRequest>>,
    ) -> Result<Response<Self::StreamIdentifyStream>, Status> {
        let mut requests = request.into_inner();
        let Some(StreamIdentifyRequest { part: Some(Part::Config(config)) }) = requests.message().await? else {
            return Err(logged(Status::invalid_argument("a stream's first message must be a config")));
        };
        let exchange = self.open(&config, None, Some(requests))?;
        let responses = try_unfold(exchange, |mut exchange| async move {
            Ok(exchange.next_response().await?.map(|response| (response, exchange)))
        });
        Ok(Response::new(Box::pin(responses)))
    }

    async fn list_models(&self, _: Request<v1::ListModelsRequest>) -> Result<Response<v1::ListModelsResponse>, Status> {
        let models = self.0.models.iter().map(|(name, model)| v1::Model {
            name: name.to_owned(),
            languages: model.languages().iter().map(ToString::to_string).collect(),
            features: model.features(),
            scorers: model.scorers(),
            is_default: name == self.0.models.default_name(),
        });
        Ok(Response::new(v1::ListModelsResponse { models: models.collect() }))
    }
}

impl LanguageId {
    fn open(
        &self,
        config: &Config,
        recording: Option<Bytes>,
        requests: Option<Streaming<StreamIdentifyRequest>>,
    ) -> Result<Exchange, Status> {
        let open = || {
            let (options, raw) = (config.call_options()?, config.raw_format()?);
            self.0.open(&Opening { call_id: &config.call_id, model: &config.model, options, raw }, recording)
        };
        let call = open().map_err(|failure| logged(failure.into()))?;
        Ok(Exchange { pipeline: self.0.clone(), call, requests })
    }
}

/// One RPC's call, with the stream that feeds it unless it was given a whole recording.
struct Exchange {
    pipeline: Arc<Pipeline>,
    call: OpenCall,
    requests: Option<Streaming<StreamIdentifyRequest>>,
}

impl Exchange {
    async fn next_response(&mut self) -> Result<Option<StreamIdentifyResponse>, Status> {
        let (stopping, span) = (self.pipeline.reached(Phase::Stopping), self.call.span.clone());
        let respond = async {
            tokio::select! {
                biased;
                response = self.advance() => response.map_err(logged),
                () = stopping => Err(logged(Failure::ShuttingDown.into())),
            }
        };
        respond.instrument(span).await
    }

    async fn advance(&mut self) -> Result<Option<StreamIdentifyResponse>, Status> {
        loop {
            let (report, is_final) = match self.call.next_event().await? {
                Step::Ready(Event::Update(report)) => (report, false),
                Step::Ready(Event::Final(report)) => (report, true),
                Step::Ready(Event::Progress) => continue,
                Step::NeedsBytes => {
                    let input = self.next_input().await?;
                    self.call.feed(input);
                    continue;
                }
                Step::End => return Ok(None),
            };
            return Ok(Some(StreamIdentifyResponse { result: Some(report.into()), is_final }));
        }
    }

    async fn next_input(&mut self) -> Result<Input, Status> {
        let Some(requests) = &mut self.requests else { return Ok(Input::Close) };
        match requests.message().await?.map(|request| request.part) {
            Some(Some(Part::Audio(audio))) => Ok(Input::Audio(audio)),
            Some(Some(Part::Restart(_))) => Ok(Input::Restart),
            Some(Some(Part::Config(_))) => {
                Err(Status::invalid_argument("only a stream's first message may be a config"))
            }
            Some(None) => Ok(Input::Audio(Bytes::new())),
            None => Ok(Input::Close),
        }
    }
}

fn logged(status: Status) -> Status {
    info!(code = ?status.code(), cause = status.message(), "failed");
    status
}
