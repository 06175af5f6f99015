//! `SpeakerService`. Each request is one job, on a thread apart from the calls'. Names are kept out of
//! the log, so that deleting a profile leaves nothing of its speaker.

use std::sync::Arc;

use dialtongue_core::speaker::{Profiles, Verifier};
use dialtongue_core::{Error, Result};
use dialtongue_proto::v1;
use dialtongue_proto::v1::speaker_service_server::SpeakerService;
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status};
use tracing::info;

use super::request::context;
use super::shelf::SharedShelf;
use crate::failure::Failure;
use crate::server::Server;

const MOST_RECORDINGS: usize = 1_000;

type Answer<T> = Result<Response<T>, Status>;

pub struct Speakers {
    server: Arc<Server>,
    verifier: Arc<Verifier>,
    jobs: Arc<Semaphore>,
}

impl Speakers {
    /// `None` if the settings name no speaker model.
    pub fn open(server: &Arc<Server>) -> Result<Option<Self>> {
        let Some(model) = &server.settings.speaker_model else { return Ok(None) };
        let (verifier, jobs) = (Verifier::load(model)?.into(), Semaphore::new(server.settings.workers.get()).into());
        server.settings.speaker_profiles.as_deref().map(Profiles::prepare).transpose()?;
        Ok(Some(Self { server: server.clone(), verifier, jobs }))
    }

    fn profiles_of(&self, tenant: &str) -> Profiles {
        match (&self.server.settings.speaker_profiles, &self.server.redis) {
            (Some(folder), _) => Profiles::new(folder, tenant),
            (None, Some(redis)) => Profiles::on(SharedShelf { redis: redis.clone(), tenant: tenant.into() }),
            (None, None) => unreachable!("the settings were checked"),
        }
    }

    async fn run<M: Send + 'static, T: Send + 'static>(
        &self,
        action: &str,
        request: Request<M>,
        job: fn(M, &Verifier, &Profiles) -> Result<T>,
    ) -> Answer<T> {
        let (caller, bounds) = context(&request);
        let (verifier, profiles) = (self.verifier.clone(), self.profiles_of(&caller.tenant.name));
        let held = (self.jobs.clone().acquire_owned().await, bounds);
        let work = move || (job(request.into_inner(), &verifier, &profiles), drop(held)).0;
        let outcome = tokio::task::spawn_blocking(work).await;
        let answer = outcome.map_or(Err(Failure::panicked()), |done| Ok(done?)).map_err(Status::from);
        let code = answer.as_ref().map_or_else(Status::code, |_| tonic::Code::Ok);
        info!(action, key = &*caller.tenant.name, ?code, "speaker request");
        answer.map(Response::new)
    }
}

#[tonic::async_trait]
impl SpeakerService for Speakers {
    async fn enrol(&self, request: Request<v1::EnrolRequest>) -> Answer<v1::EnrolResponse> {
        self.run("enrol", request, |v1::EnrolRequest { speaker, recordings, replace }, verifier, profiles| {
            if recordings.len() > MOST_RECORDINGS {
                return Err(Error::Limit(format!("there are more than {MOST_RECORDINGS} recordings")));
            }
            let number =
                |(recording, number): (v1::Recording, usize)| (format!("recording {number}"), recording.into_decoder());
            let enrolled = verifier.enrol(profiles, &speaker, recordings.into_iter().zip(1..).map(number), replace)?;
            Ok(v1::EnrolResponse { speaker: Some(enrolled.into()) })
        })
        .await
    }

    async fn verify(&self, request: Request<v1::VerifyRequest>) -> Answer<v1::VerifyResponse> {
        self.run("verify", request, |v1::VerifyRequest { speaker, recording, threshold }, verifier, profiles| {
            let profile = profiles.get(&speaker)?;
            Ok(verifier.verify(&profile, recording.unwrap_or_default().into_decoder()?, threshold)?.into())
        })
        .await
    }

    async fn list_speakers(&self, request: Request<v1::ListSpeakersRequest>) -> Answer<v1::ListSpeakersResponse> {
        self.run("list", request, |_, _, profiles| {
            let (speakers, faults) = profiles.list()?;
            Ok(v1::ListSpeakersResponse { speakers: speakers.into_iter().map(Into::into).collect(), faults })
        })
        .await
    }

    async fn delete_speaker(&self, request: Request<v1::DeleteSpeakerRequest>) -> Answer<v1::DeleteSpeakerResponse> {
        self.run("delete", request, |request, _, profiles| {
            profiles.delete(&request.speaker).map(|()| v1::DeleteSpeakerResponse {})
        })
        .await
    }
}
