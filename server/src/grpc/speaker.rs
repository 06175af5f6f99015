//! `SpeakerService`. Each request is one job on the engine's pool. Names are kept out of the log, so
//! that deleting a profile leaves nothing of its speaker.

use std::path::Path;
use std::sync::Arc;

use dialtongue_core::speaker::{Profiles, Verifier};
use dialtongue_core::{Error, Result};
use dialtongue_proto::v1;
use dialtongue_proto::v1::speaker_service_server::SpeakerService;
use tonic::{Request, Response, Status};
use tracing::info;

use crate::pipeline::Failure;

const MOST_RECORDINGS: usize = 1_000;

type Answer<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Speakers(Arc<(Verifier, Profiles)>);

impl Speakers {
    pub fn open(model: &Path, profiles: &Path) -> Result<Self> {
        let (verifier, profiles) = (Verifier::load(model)?, Profiles::new(profiles, Profiles::DEFAULT_TENANT));
        profiles.prepare().map(|()| Self(Arc::new((verifier, profiles))))
    }

    async fn run<T: Send + 'static>(
        &self,
        action: &str,
        job: impl FnOnce(&Verifier, &Profiles) -> Result<T> + Send + 'static,
    ) -> Answer<T> {
        let shared = self.0.clone();
        let outcome = tokio::task::spawn_blocking(move || job(&shared.0, &shared.1)).await;
        let answer = outcome.map_or(Err(Failure::Panicked), |done| Ok(done?)).map_err(Status::from);
        info!(action, code = ?answer.as_ref().map_or_else(Status::code, |_| tonic::Code::Ok), "speaker request");
        answer.map(Response::new)
    }
}

#[tonic::async_trait]
impl SpeakerService for Speakers {
    async fn enrol(&self, request: Request<v1::EnrolRequest>) -> Answer<v1::EnrolResponse> {
        let v1::EnrolRequest { speaker, recordings, replace } = request.into_inner();
        let enrol = move |verifier: &Verifier, profiles: &Profiles| {
            if recordings.len() > MOST_RECORDINGS {
                return Err(Error::Limit(format!("there are more than {MOST_RECORDINGS} recordings")));
            }
            let number =
                |(recording, number): (v1::Recording, usize)| (format!("recording {number}"), recording.into_decoder());
            let enrolled = verifier.enrol(profiles, &speaker, recordings.into_iter().zip(1..).map(number), replace)?;
            Ok(v1::EnrolResponse { speaker: Some(enrolled.into()) })
        };
        self.run("enrol", enrol).await
    }

    async fn verify(&self, request: Request<v1::VerifyRequest>) -> Answer<v1::VerifyResponse> {
        let v1::VerifyRequest { speaker, recording, threshold } = request.into_inner();
        let verify = move |verifier: &Verifier, profiles: &Profiles| {
            Ok(verifier
                .verify(&profiles.get(&speaker)?, recording.unwrap_or_default().into_decoder()?, threshold)?
                .into())
        };
        self.run("verify", verify).await
    }

    async fn list_speakers(&self, _: Request<v1::ListSpeakersRequest>) -> Answer<v1::ListSpeakersResponse> {
        let list = |_: &Verifier, profiles: &Profiles| {
            let (speakers, faults) = profiles.list()?;
            Ok(v1::ListSpeakersResponse { speakers: speakers.into_iter().map(Into::into).collect(), faults })
        };
        self.run("list", list).await
    }

    async fn delete_speaker(&self, request: Request<v1::DeleteSpeakerRequest>) -> Answer<v1::DeleteSpeakerResponse> {
        let speaker = request.into_inner().speaker;
        self.run("delete", move |_, profiles| profiles.delete(&speaker).map(|()| v1::DeleteSpeakerResponse {})).await
    }
}
