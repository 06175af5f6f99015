//! The gRPC listener: language identification, speaker verification, health and reflection.

mod language_id;
mod speaker;
mod status;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use dialtongue_proto::v1::language_id_service_server::{LanguageIdServiceServer, SERVICE_NAME};
use dialtongue_proto::v1::speaker_service_server::{self, SpeakerServiceServer};
use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic_health::ServingStatus;

use self::language_id::LanguageId;
pub use self::speaker::Speakers;
use crate::Phase;
use crate::pipeline::Pipeline;

/// Finds clients that vanished without closing their connection.
const PING_INTERVAL: Duration = Duration::from_secs(60);

/// Serves until the server is draining and its last connection has closed.
pub async fn serve(listener: TcpListener, pipeline: Pipeline, speakers: Option<Speakers>) -> Result<()> {
    let (health, health_service) = tonic_health::server::health_reporter();
    let names = Vec::from_iter(
        [SERVICE_NAME].into_iter().chain(speakers.as_ref().map(|_| speaker_service_server::SERVICE_NAME)),
    );
    for service in &names {
        health.set_service_status(service, ServingStatus::Serving).await;
    }
    let draining = pipeline.reached(Phase::Draining);
    let stop_accepting = async {
        draining.await;
        for service in [""].iter().chain(&names) {
            health.set_service_status(service, ServingStatus::NotServing).await;
        }
    };

    let reflection = || {
        let listed = names.iter().chain(&[tonic_health::pb::health_server::SERVICE_NAME]);
        listed
            .fold(tonic_reflection::server::Builder::configure(), |builder, name| builder.with_service_name(*name))
            .register_encoded_file_descriptor_set(dialtongue_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let largest_message = pipeline.max_upload_bytes;
    let language_id = LanguageIdServiceServer::new(LanguageId(Arc::new(pipeline)));
    Server::builder()
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .add_service(language_id.max_decoding_message_size(largest_message))
        .add_optional_service(
            speakers.map(|speakers| SpeakerServiceServer::new(speakers).max_decoding_message_size(largest_message)),
        )
        .add_service(health_service)
        .add_service(reflection().build_v1()?)
        // Python's grpcio-reflection and Postman ask for this one.
        .add_service(reflection().build_v1alpha()?)
        .serve_with_incoming_shutdown(TcpIncoming::from(listener).with_nodelay(Some(true)), stop_accepting)
        .await?;
    Ok(())
}
