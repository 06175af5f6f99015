//! Streams audio to a server, and passes on its updates as they arrive.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use dialtongue_core::{CallOptions, Error, Event, Language};
use dialtongue_proto::v1::language_id_service_client::LanguageIdServiceClient;
use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::{Config, Model, StreamIdentifyRequest};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;

use super::Engine;
use crate::connection::{Connection, STREAMS, explain};
use crate::inputs::Input;

const CHUNK_BYTES: usize = 64 * 1024;

pub struct Remote {
    runtime: Runtime,
    client: LanguageIdServiceClient<Channel>,
    model: String,
    options: CallOptions,
}

impl Remote {
    /// Checks the server, model and options once, so that a mistake is not reported for every file.
    pub fn connect(url: &str, model: Option<&Path>, options: CallOptions) -> Result<Self> {
        let Connection { runtime, channel, models } = Connection::open(url)?;
        let model = choose(&models, model)?;
        options.check(&model.languages.iter().map(|tag| tag.parse()).collect::<Result<Vec<Language>, _>>()?)?;
        Ok(Self { runtime, client: LanguageIdServiceClient::new(channel), model: model.name.clone(), options })
    }
}

fn choose<'a>(models: &'a [Model], wanted: Option<&Path>) -> Result<&'a Model, Error> {
    let is_wanted = |model: &&Model| wanted.map_or(model.is_default, |wanted| wanted.ends_with(&model.name));
    models.iter().find(is_wanted).ok_or_else(|| {
        let names = Vec::from_iter(models.iter().map(|model| model.name.as_str())).join(", ");
        Error::Options(format!(
            "the server has no model {}; it has {names}",
            wanted.unwrap_or("by default".as_ref()).display()
        ))
    })
}

impl Engine for Remote {
    fn identify(&self, input: &Input, emit: &dyn Fn(Event)) -> Result<()> {
        let reader = input.reader()?;
        let config = Config { model: self.model.clone(), ..Config::new(&self.options, input.raw) };
        let (sender, requests) = mpsc::channel(2);
        let (fault_sender, mut fault) = oneshot::channel();
        std::thread::spawn(move || {
            // The fault is posted before `sender` drops, so it is seen before any final result.
            if let Err(error) = send(config, reader, &sender) {
                drop(fault_sender.send(error));
            }
        });

        self.runtime.block_on(async {
            let mut client = self.client.clone();
            let mut responses =
                client.stream_identify(ReceiverStream::new(requests)).await.map_err(explain)?.into_inner();
            let mut is_final = false;
            loop {
                let response = responses.message().await;
                if let Ok(error) = fault.try_recv() {
                    return Err(Error::Read(error).into());
                }
                let Some(response) = response.map_err(explain)? else { break };
                let report = response.result.context("the server sent an empty response")?.try_into()?;
                is_final = response.is_final;
                emit(if is_final { Event::Final(report) } else { Event::Update(report) });
            }
            ensure!(is_final, "the server ended the stream without a final result");
            Ok(())
        })
    }

    fn threads(&self) -> usize {
        STREAMS
    }
}

/// Sends whatever each read brings, so that a live pipe is heard at once.
fn send(config: Config, mut reader: impl Read, sender: &mpsc::Sender<StreamIdentifyRequest>) -> io::Result<()> {
    let (mut part, mut buffer) = (Part::Config(config), vec![0; CHUNK_BYTES]);
    while sender.blocking_send(StreamIdentifyRequest { part: Some(part) }).is_ok() {
        part = match reader.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => Part::Audio(buffer[..count].to_vec().into()),
            Err(error) if error.kind() == ErrorKind::Interrupted => Part::Audio(Default::default()),
            Err(error) => return Err(error),
        };
    }
    Ok(())
}
