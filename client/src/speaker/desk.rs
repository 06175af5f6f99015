//! Where speakers are enrolled and verified: in this process, or on a server.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use dialtongue_core::speaker::{Enrolled, Profiles, Verdict, Verifier};
use dialtongue_core::{Channels, Error};
use dialtongue_proto::v1::speaker_service_client::SpeakerServiceClient;
use dialtongue_proto::v1::{self, Recording};
use tonic::{Code, Response, Status};

use crate::connection::{Channel, Connection, explain};
use crate::credentials::Credentials;
use crate::inputs::Input;

#[derive(Args)]
pub struct Place {
    /// The folder of profiles [env: DIALTONGUE_SPEAKER_PROFILES]
    #[arg(long, value_name = "DIR", conflicts_with = "server")]
    profiles: Option<PathBuf>,
    /// Use this server's model and profiles, such as http://127.0.0.1:50051 [env: DIALTONGUE_SERVER]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    credentials: Credentials,
}

pub enum Desk {
    Local(Profiles),
    Remote(Connection),
}

/// Judges one recording against one speaker.
pub type Judge<'a> = Box<dyn Fn(&Input) -> Result<Verdict> + Sync + 'a>;

impl Desk {
    /// Only enrolment makes a folder of profiles, so to anything else a missing one is a slip.
    pub fn open(Place { mut profiles, mut server, credentials }: Place, may_be_new: bool) -> Result<Self> {
        // Either flag beats both variables.
        if profiles.is_none() && server.is_none() {
            let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
            profiles = variable("DIALTONGUE_SPEAKER_PROFILES").map(PathBuf::from);
            server = variable("DIALTONGUE_SERVER").map(|url| url.display().to_string());
        }
        match (profiles, server) {
            (Some(folder), None) if may_be_new || folder.is_dir() => {
                Ok(Self::Local(Profiles::new(&folder, Profiles::DEFAULT_TENANT)))
            }
            (Some(folder), None) => {
                Err(anyhow!("there is no folder {}; enrolling a speaker makes it", folder.display()))
            }
            (None, Some(url)) => Connection::open(&url, &credentials).map(Self::Remote),
            _ => {
                Err(Error::Options("pass --profiles or --server, or set the variable of just one of them".into())
                    .into())
            }
        }
    }

    pub fn enrol(
        &self,
        model: Option<PathBuf>,
        name: &str,
        inputs: &[Input],
        heard: Channels,
        replace: bool,
    ) -> Result<Enrolled> {
        match self {
            Self::Local(profiles) => {
                let recordings = inputs.iter().map(|input| (input.name(), input.decoder(heard)));
                Ok(load(model)?.enrol(profiles, name, recordings, replace)?)
            }
            Self::Remote(connection) => {
                let read =
                    |input: &Input| recording(input, heard).map_err(|error| anyhow!("{}: {error}", input.name()));
                let request = v1::EnrolRequest {
                    speaker: name.into(),
                    recordings: inputs.iter().map(read).collect::<Result<_>>()?,
                    replace,
                };
                // The server knows the recordings only by their numbers.
                let named = |error: anyhow::Error| {
                    let message = error.to_string();
                    let name = |(input, number): (&Input, usize)| {
                        Some(anyhow!("{}:{}", input.name(), message.strip_prefix(&format!("recording {number}:"))?))
                    };
                    inputs.iter().zip(1..).find_map(name).unwrap_or(error)
                };
                let enrolled = ask(connection, async |mut client| client.enrol(request).await).map_err(named)?;
                Ok(enrolled.speaker.unwrap_or_default().into())
            }
        }
    }

    pub fn judge<'a>(
        &'a self,
        model: Option<PathBuf>,
        name: &'a str,
        heard: Channels,
        threshold: Option<f64>,
    ) -> Result<Judge<'a>> {
        Ok(match self {
            Self::Local(profiles) => {
                let (verifier, profile) = (load(model)?, profiles.get(name)?);
                Box::new(move |input| Ok(verifier.verify(&profile, input.decoder(heard)?, threshold)?))
            }
            Self::Remote(connection) => Box::new(move |input| {
                let request =
                    v1::VerifyRequest { speaker: name.into(), recording: Some(recording(input, heard)?), threshold };
                Ok(ask(connection, async |mut client| client.verify(request).await)?.into())
            }),
        })
    }

    /// The speakers, and what is wrong with any profile that cannot be read.
    pub fn list(&self) -> Result<(Vec<Enrolled>, Vec<String>)> {
        match self {
            Self::Local(profiles) => Ok(profiles.list()?),
            Self::Remote(connection) => {
                let listed =
                    ask(connection, async |mut client| client.list_speakers(v1::ListSpeakersRequest {}).await)?;
                Ok((listed.speakers.into_iter().map(Into::into).collect(), listed.faults))
            }
        }
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        match self {
            Self::Local(profiles) => Ok(profiles.delete(name)?),
            Self::Remote(connection) => {
                let request = v1::DeleteSpeakerRequest { speaker: name.into() };
                ask(connection, async |mut client| client.delete_speaker(request).await).map(drop)
            }
        }
    }
}

fn load(model: Option<PathBuf>) -> Result<Verifier, Error> {
    Verifier::load(
        &model.ok_or(Error::Options("pass --model, with a folder that `dialtongue speaker train` wrote".into()))?,
    )
}

fn recording(input: &Input, heard: Channels) -> Result<Recording> {
    let mut audio = Vec::new();
    input.reader()?.read_to_end(&mut audio)?;
    Ok(Recording::new(audio, input.raw, heard))
}

fn ask<T>(
    connection: &Connection,
    call: impl AsyncFnOnce(SpeakerServiceClient<Channel>) -> Result<Response<T>, Status>,
) -> Result<T> {
    match connection.runtime.block_on(call(SpeakerServiceClient::new(connection.channel.clone()))) {
        Ok(response) => Ok(response.into_inner()),
        Err(status) if status.code() == Code::Unimplemented => {
            Err(anyhow!("the server does not verify speakers; start it with --speaker-model and --speaker-profiles"))
        }
        Err(status) => Err(explain(status)),
    }
}
