//! The server's start, settings and shutdown.

use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::{Config, StreamIdentifyRequest, StreamIdentifyResponse};
use dialtongue_tests::*;
use tokio::sync::mpsc::{Sender, channel};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Streaming};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::grpc::{audio, message};

pub fn copy_of_classic(scratch: &Scratch, name: &str) -> String {
    copy_of("classic", scratch, name)
}

fn copy_of(built_in: &str, scratch: &Scratch, name: &str) -> String {
    for entry in std::fs::read_dir(repository().join("core/models").join(built_in)).unwrap().map(Result::unwrap) {
        scratch.write(&format!("{name}/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
    }
    scratch.path(name)
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let scratch = Scratch::default();
    copy_of_classic(&scratch, "beside");
    let file = scratch.write("server.toml", "listen = '127.0.0.1:0'\nworkers = 3\nmodel = 'beside'\n");
    for (variable, flags, workers) in [(None, &[][..], 3), (Some("4"), &[], 4), (Some("4"), &["--workers", "5"], 5)] {
        let mut command = server_command(&["--config", &file]);
        let server = Server::spawn(
            command
                .env_remove("DIALTONGUE_MODEL")
                .args(flags)
                .envs(variable.map(|value| ("DIALTONGUE_WORKERS", value))),
        );
        server.terminate();
        server.wait().exits(0, &format!("model=\"beside\" workers={workers}"));
    }
}

#[test]
fn a_bad_setting_is_named() {
    let scratch = Scratch::default();
    for (text, cause) in
        [("lisen = 'x'", "unknown field `lisen`"), ("workers = 'two'", "workers"), ("log = 'loud'", "\"loud\"")]
    {
        run(&mut server_command(&["--config", &scratch.write("server.toml", text)]), &[]).exits(2, cause);
    }
    let first = Server::start(&[]);
    run(&mut server_command(&["--listen", &first.address]), &[]).exits(1, "cannot listen on");
}

#[test]
fn a_damaged_or_newer_model_is_refused_at_start() {
    let replace = |from: &'static str, to: &'static str| {
        move |bytes: Vec<u8>| Some(String::from_utf8(bytes).unwrap().replacen(from, to, 1).into_bytes())
    };
    let flip_a_bit = |mut bytes: Vec<u8>| {
        bytes[5_000] ^= 1;
        Some(bytes)
    };
    type Damage<'a> = &'a dyn Fn(Vec<u8>) -> Option<Vec<u8>>;
    let cases: [(&str, Damage, &str); 7] = [
        ("model.toml", &replace("format_version = 1", "format_version = 3\nnovelty = 1"), "version 3 is newer"),
        ("model.toml", &replace("\"es\"", "\"es\", \"fr\""), "model.toml is damaged"),
        ("model.toml", &|bytes| Some(bytes[..90].to_vec()), "model.toml is damaged"),
        ("model.toml", &|_| None, "model.toml: No such file"),
        ("slicer.safetensors", &flip_a_bit, "slicer.safetensors is damaged"),
        ("acoustic.safetensors", &|bytes| Some(bytes[..100].to_vec()), "acoustic.safetensors is damaged"),
        ("trigram-es.safetensors", &|_| None, "trigram-es.safetensors: No such file"),
    ];
    for (file, damage, cause) in cases {
        let scratch = Scratch::default();
        let model = copy_of_classic(&scratch, "model");
        let path = format!("{model}/{file}");
        match damage(std::fs::read(&path).unwrap()) {
            Some(bytes) => std::fs::write(path, bytes).unwrap(),
            None => std::fs::remove_file(path).unwrap(),
        }
        run(&mut server_command(&["--model", &model, "--listen", "127.0.0.1:0"]), &[]).exits(1, cause);
        run(&mut server_command(&["--model", &model, "--check-config"]), &[]).exits(2, cause);
    }
}

#[test]
fn check_config_reads_every_head_though_the_weights_are_elsewhere() {
    let scratch = Scratch::default();
    let model = copy_of("auto", &scratch, "model");
    let check = || run(&mut server_command(&["--model", &model, "--check-config"]), &[]);
    check().succeeds();
    let manifest = std::fs::read_to_string(format!("{model}/model.toml")).unwrap();
    scratch.write("model/model.toml", manifest.replace("\"head-whisper-small", "# "));
    check().exits(2, "does not list head-whisper-small");
}

pub async fn open_call(server: &Server) -> (Sender<StreamIdentifyRequest>, Streaming<StreamIdentifyResponse>) {
    let (sender, requests) = channel(2);
    sender.send(message(Part::Config(Config { final_only: true, ..Config::default() }))).await.unwrap();
    sender.send(message(audio(&std::fs::read(sample("es-1.wav")).unwrap()))).await.unwrap();
    (sender, server.client().await.stream_identify(ReceiverStream::new(requests)).await.unwrap().into_inner())
}

#[tokio::test]
async fn shutdown_turns_health_off_and_lets_an_open_call_finish() {
    let server = Server::start(&["--grace-seconds", "600"]);
    let request = HealthCheckRequest { service: "dialtongue.v1.LanguageIdService".into() };
    let mut health = HealthClient::new(server.channel().await).watch(request).await.unwrap().into_inner();
    assert_eq!(health.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
    let (sender, mut responses) = open_call(&server).await;

    server.terminate();
    assert_eq!(health.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
    drop((health, sender));
    assert_eq!(responses.message().await.unwrap().unwrap().result.unwrap().language, "es");
    drop(responses);
    tokio::task::spawn_blocking(|| server.wait().exits(0, "stopped")).await.unwrap();
}

#[tokio::test]
async fn a_call_that_outlasts_the_grace_period_is_told_why() {
    let server = Server::start(&["--grace-seconds", "0"]);
    let (_sender, mut responses) = open_call(&server).await;
    server.terminate();
    let status = responses.message().await.unwrap_err();
    assert_eq!((status.code(), status.message()), (Code::Unavailable, "the server is shutting down"));
    tokio::task::spawn_blocking(|| server.wait().exits(0, "stopped")).await.unwrap();
}
