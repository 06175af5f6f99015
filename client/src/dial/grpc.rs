//! A call as a `StreamIdentify` that stays open after its decision, as a gateway's would.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use dialtongue_core::{Encoding, RawFormat};
use dialtongue_proto::v1::language_id_service_client::LanguageIdServiceClient;
use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::{Config, StreamIdentifyRequest};
use futures_util::stream::{self, Stream, StreamExt};
use tonic::Status;

use super::{Dialling, News, Playing, Refused};
use crate::connection::{Channel, connect, explain};

const CALLS_PER_CONNECTION: usize = 100;

pub struct Grpc {
    channels: Vec<Channel>,
    placed: AtomicUsize,
    config: Config,
}

impl Grpc {
    pub async fn connect(dialling: &Dialling, calls: usize) -> Result<Self> {
        let mut channels = Vec::new();
        for _ in 0..calls.div_ceil(CALLS_PER_CONNECTION) {
            channels.push(connect(&dialling.server, &dialling.credentials).await?.0);
        }
        let config = Config::new(&dialling.call_options(), Some(RawFormat::new(Encoding::Mulaw, None, None)?));
        let config = Config { model: dialling.model.clone().unwrap_or_default(), ..config };
        Ok(Self { channels, placed: AtomicUsize::new(0), config })
    }

    pub async fn play(&self, call_id: &str, playing: Playing, hear: &(dyn Fn(News) + Sync)) -> Result<()> {
        let channel = self.channels[self.placed.fetch_add(1, Ordering::Relaxed) % self.channels.len()].clone();
        let requests = requests(Config { call_id: call_id.into(), ..self.config.clone() }, playing.clone());
        let converse = async {
            let mut responses = LanguageIdServiceClient::new(channel).stream_identify(requests).await?.into_inner();
            while let Some(response) = responses.message().await? {
                let (is_final, report) = (response.is_final, response.into_report()?);
                let is_decided = is_final || report.language_now().is_some();
                hear(News { is_decided, shed: None, needed_seconds: report.needed_seconds, report });
            }
            anyhow::Ok(())
        };
        let ended = converse.await.map_err(anyhow::Error::downcast::<Status>);
        playing.hang_up();
        match ended {
            Err(Ok(status)) if status.metadata().contains_key("retry-after") => {
                Err(Refused(status.message().into()).into())
            }
            other => other.map_err(|error| error.map_or_else(|error| error, explain)),
        }
    }
}

fn requests(config: Config, playing: Playing) -> impl Stream<Item = StreamIdentifyRequest> + Send + 'static {
    let parts = stream::iter([Part::Config(config)]).chain(playing.mulaw().map(|(_, frame)| Part::Audio(frame)));
    parts.map(|part| StreamIdentifyRequest { part: Some(part) })
}
