//! The gRPC services: language identification, speaker verification, health and reflection.

mod language_id;
mod request;
mod shelf;
mod speaker;
mod stream;
mod watch;

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::middleware::from_fn_with_state;
use dialtongue_proto::v1::language_id_service_server::{LanguageIdServiceServer, SERVICE_NAME};
use dialtongue_proto::v1::speaker_service_server::{self, SpeakerServiceServer};
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic_health::ServingStatus;

use self::language_id::LanguageId;
use self::speaker::Speakers;
use crate::access::guard_grpc;
use crate::server::Server;

pub async fn router(server: &Arc<Server>) -> Result<Router> {
    let speakers = Speakers::open(server)?;
    let (health, health_service) = tonic_health::server::health_reporter();
    let names = Vec::from_iter(
        [SERVICE_NAME].into_iter().chain(speakers.as_ref().map(|_| speaker_service_server::SERVICE_NAME)),
    );
    for service in &names {
        health.set_service_status(service, ServingStatus::Serving).await;
    }
    let reflection = || {
        let listed = names.iter().chain(&[tonic_health::pb::health_server::SERVICE_NAME]);
        listed
            .fold(tonic_reflection::server::Builder::configure(), |builder, name| builder.with_service_name(*name))
            .register_encoded_file_descriptor_set(dialtongue_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let largest_message = server.settings.max_upload_bytes();
    let language_id = LanguageIdServiceServer::new(LanguageId(server.clone()));
    let mut routes = Routes::new(language_id.max_decoding_message_size(largest_message))
        .add_service(reflection().build_v1()?)
        // Python's grpcio-reflection and Postman ask for this one.
        .add_service(reflection().build_v1alpha()?);
    if let Some(speakers) = speakers {
        routes = routes.add_service(SpeakerServiceServer::new(speakers).max_decoding_message_size(largest_message));
    }

    let draining = server.life.draining.clone();
    tokio::spawn(async move {
        draining.cancelled().await;
        for service in [""].iter().chain(&names) {
            health.set_service_status(service, ServingStatus::NotServing).await;
        }
    });
    let guarded = (routes.into_axum_router())
        .layer(from_fn_with_state(server.clone(), request::limit))
        .layer(from_fn_with_state(server.clone(), guard_grpc));
    // Probes carry no key.
    Ok(guarded.route_service(&every_method_of(&health_service), health_service).with_state(()))
}

fn every_method_of<S: NamedService>(_: &S) -> String {
    format!("/{}/{{*method}}", S::NAME)
}
