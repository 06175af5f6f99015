//! Streams audio to a server, and passes on its updates as they arrive.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use backon::{BlockingRetryable, ExponentialBuilder};
use dialtongue_core::{CallOptions, Error, Event, Language};
use dialtongue_proto::v1::language_id_service_client::LanguageIdServiceClient;
use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::{Config, Model, StreamIdentifyRequest};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::Engine;
use crate::connection::{Channel, Connection, STREAMS, explain, is_passing};
use crate::credentials::Credentials;
use crate::inputs::Input;

const CHUNK_BYTES: usize = 64 * 1024;
/// About 6 s in all, which is time for a load balancer to find that a replica has gone.
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(5);

pub struct Remote {
    runtime: Runtime,
    client: LanguageIdServiceClient<Channel>,
    model: String,
    options: CallOptions,
}

impl Remote {
    /// Checks the server, model and options once, so that a mistake is not reported for every file.
    pub fn connect(url: &str, credentials: &Credentials, model: Option<&Path>, options: CallOptions) -> Result<Self> {
        let Connection { runtime, channel, models } = Connection::open(url, credentials)?;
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
    /// A file that is cut off is sent again. It gives the same events, so those already passed on are left out.
    fn identify(&self, input: &Input, emit: &dyn Fn(Event)) -> Result<()> {
        let mut emitted = HashMap::<usize, usize>::new();
        let attempt = || {
            let mut seen = HashMap::<usize, usize>::new();
            self.stream(input, &mut |event| {
                let (Event::Update(report) | Event::Final(report)) = &event else { return };
                let [seen, emitted] = [&mut seen, &mut emitted].map(|counts| counts.entry(report.channel).or_default());
                *seen += 1;
                if seen > emitted {
                    *emitted = *seen;
                    emit(event);
                }
            })
        };
        let is_worth_retry =
            |error: &anyhow::Error| input.can_be_read_again() && error.downcast_ref().is_some_and(is_passing);
        let outcome = attempt.retry(RETRIES).when(is_worth_retry).call();
        outcome.map_err(|error| error.downcast().map_or_else(|error| error, explain))
    }

    fn threads(&self) -> usize {
        STREAMS
    }
}

impl Remote {
    fn stream(&self, input: &Input, emit: &mut dyn FnMut(Event)) -> Result<()> {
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
            let mut responses = client.stream_identify(ReceiverStream::new(requests)).await?.into_inner();
            let mut is_final = false;
            loop {
                let response = responses.message().await;
                if let Ok(error) = fault.try_recv() {
                    return Err(Error::Read(error).into());
                }
                let Some(response) = response? else { break };
                is_final = response.is_final;
                let report = response.into_report()?;
                emit(if is_final { Event::Final(report) } else { Event::Update(report) });
            }
            if is_final { Ok(()) } else { Err(Status::unavailable("the stream ended without a final result").into()) }
        })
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
