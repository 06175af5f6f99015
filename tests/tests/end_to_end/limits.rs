//! Each limit, and clients that stall, vanish or race ahead.

use std::time::Duration;

use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::{Config, Encoding};
use dialtongue_tests::*;
use futures_util::{StreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic::Code;

use crate::access::{KEYS, SECRETS};
use crate::grpc::{audio, message};
use crate::lifecycle::open_call;

/// Speech without end, as fast as it is taken.
fn endless() -> impl futures_util::Stream<Item = dialtongue_proto::v1::StreamIdentifyRequest> {
    let config = Part::Config(Config { encoding: Encoding::Mulaw.into(), ..Config::default() });
    stream::iter([config]).chain(stream::repeat(audio(&mulaw(&samples_of("es-1.wav"))))).map(message)
}

#[tokio::test]
async fn a_full_server_or_key_refuses_until_a_call_goes() {
    let server = Server::with_settings("max_calls = 1");
    let first = open_call(&server).await;
    let refused = server.client().await.stream_identify(endless()).await.unwrap_err();
    assert_eq!(
        (refused.code(), refused.message()),
        (Code::ResourceExhausted, "the server already has its max_calls, 1")
    );
    assert_eq!(server.post("/v1/identify", "").await.0, 503);
    drop(first);
    server.wait_for_metric("dialtongue_open_calls", 0.0).await;
    open_call(&server).await;

    let (server, [one, two]) = (Server::with_settings(KEYS), SECRETS);
    let mut socket = server.socket(&format!("/v1/stream?encoding=mulaw&call_id=a&token={one}")).await;
    socket.play(&[0xff], 1).await;
    eventually("it is open", async || server.get(&format!("/v1/calls/a?token={one}")).await.0 == 200).await;
    let upload = async |key| {
        server.post(&format!("/v1/identify?token={key}"), std::fs::read(sample("es-1.wav")).unwrap()).await.0
    };
    assert_eq!([upload(one).await, upload(two).await], [429, 200]);
}

#[tokio::test]
async fn sizes_and_lengths_past_their_limits_are_named() {
    let server = Server::with_settings("max_upload_mib = 1\nmax_audio_seconds = 30\nmax_frame_kib = 8");
    for (bytes, cause) in [(1 << 20 | 1, "max_upload_mib, 1"), (300_000, "max_audio_seconds, 30")] {
        // The first is refused on its header alone, before its body is sent.
        let head = format!(
            "POST /v1/identify?encoding=mulaw HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {bytes}\r\n\r\n"
        );
        let (mut stream, mut reply) = (tokio::net::TcpStream::connect(&server.http).await.unwrap(), String::new());
        stream.write_all(&[head.as_bytes(), &vec![0xff; bytes % (1 << 20 | 1)]].concat()).await.unwrap();
        stream.read_to_string(&mut reply).await.unwrap();
        assert!(reply.starts_with("HTTP/1.1 413") && reply.contains(cause), "{reply}");
    }
    let mut socket = server.socket("/v1/stream?encoding=mulaw&call_id=a").await;
    socket.play(&[0xff; 160], 160).await;
    socket.play(&[0xff; 9_000], 9_000).await;
    assert_eq!(server.call("a", "ended").await["shed"], "a message is over max_frame_kib, 8");
}

#[tokio::test]
async fn an_hour_long_recording_is_within_the_usual_limits() {
    let mut hour = mulaw(&samples_of("es-1.wav"));
    hour.resize(8_000 * 3_600, 0xff);
    let (status, line) = Server::with_settings("").post("/v1/identify?encoding=mulaw", hour).await;
    assert!(status == 200 && line.contains(r#""audio_seconds":3600.0"#), "{line}");
}

#[tokio::test]
async fn idle_and_overlong_calls_and_silent_connections_are_ended() {
    for (settings, cause) in [("idle_seconds = 1", "idle for 1 s"), ("max_call_seconds = 1", "max_call_seconds, 1")] {
        let server = Server::with_settings(settings);
        let (_sender, mut responses) = open_call(&server).await;
        let mut socket = server.socket("/v1/stream?encoding=mulaw").await;
        socket.play(&[0xff], 1).await;
        let status = responses.message().await.unwrap_err();
        assert!(status.code() == Code::DeadlineExceeded && status.message().contains(cause), "{status}");
        assert_eq!(socket.events().await.last().unwrap()["type"], "call.ended");
    }
    let server = Server::with_settings("idle_seconds = 1");
    let silent = [&server.address, &server.http, &server.audiosocket]
        .map(|address| std::net::TcpStream::connect(address).unwrap());
    for mut stream in silent {
        std::io::copy(&mut stream, &mut std::io::sink()).unwrap();
    }
}

#[tokio::test]
async fn a_client_that_races_ahead_and_never_reads_is_held_back_and_then_dropped() {
    let server = Server::with_settings("idle_seconds = 2\nworkers = 1");
    let mut client = server.client().await;
    let _unread = client.stream_identify(endless()).await.unwrap();
    assert_eq!(server.post("/v1/identify", std::fs::read(sample("es-1.wav")).unwrap()).await.0, 200);
    server.wait_for_metric("dialtongue_failures_total{reason=\"timed_out\"", 1.0).await;
    assert_eq!(server.metric("dialtongue_open_calls").await, 0.0);
}

#[tokio::test]
async fn a_deadline_or_a_cancellation_stops_the_work() {
    let server = Server::with_settings("");
    let mut request = tonic::Request::new(endless());
    request.set_timeout(Duration::from_secs(1));
    let responses = server.client().await.stream_identify(request).await.unwrap().into_inner();
    let ends = responses.filter_map(async |response| response.err()).collect::<Vec<_>>().await;
    assert_eq!(ends[0].code(), Code::DeadlineExceeded);

    let upload = server.post("/v1/identify?encoding=mulaw", mulaw(&samples_of("es-1.wav")).repeat(3_000));
    tokio::select! {
        _ = upload => panic!("five hours were judged at once"),
        () = server.wait_for_metric("dialtongue_calls_total", 2.0) => {}
    }
    server.wait_for_metric("dialtongue_failures_total{reason=\"cancelled\"", 1.0).await;
    assert_eq!(server.metric("dialtongue_open_calls").await + server.metric("dialtongue_results_total").await, 0.0);
}
