//! The WebSocket gateways, and that every way in hears the same.

use base64::prelude::*;
use dialtongue_tests::*;
use serde_json::{Value, json};

/// What the command line makes of the samples, which a stream of them must match exactly.
pub fn routed(samples: &[i16]) -> Value {
    identify_bytes(&["--mode", "route"], &wav(&[samples])).json()["scores"].take()
}

fn media(track: &str, chunk: usize, audio: &[u8]) -> Value {
    json!({ "event": "media", "media": { "track": track, "chunk": chunk.to_string(), "payload": BASE64_STANDARD.encode(audio) } })
}

#[tokio::test]
async fn a_recording_has_the_same_language_through_every_way_in() {
    let (server, recording) = (Server::with_settings("api_key = 'sixteen-characters'"), sample("es-1.wav"));
    let ways = ["grpc", "websocket", "twilio", "telnyx", "jambonz", "freeswitch", "asterisk", "audiosocket", "rtp"];
    std::thread::scope(|scope| {
        for via in ways {
            let mut call = command(&["call", &recording, "--json", "--via", via, "--languages", "es,en"]);
            call.args(["--server", &server.address, "--http", &server.http, "--api-key", "sixteen-characters"]);
            scope.spawn(move || assert_eq!(run(&mut call, &[]).exits(0, "Decided").json()["language"], "es", "{via}"));
        }
    });
    let path = format!("/v1/identify?token=sixteen-characters&name={recording}");
    let posted = server.post(&path, std::fs::read(&recording).unwrap()).await;
    assert_eq!(posted, (200, cli(&["identify", "--json", &recording]).stdout));
    cli(&["call", &recording, "--via", "twilio", "--http", &server.http]).exits(1, "API key is missing or wrong");
}

#[tokio::test]
async fn twilio_tracks_are_judged_apart_and_bad_frames_are_passed_over() {
    let server = Server::with_settings("[defaults]\nmode = 'sample'");
    let mut socket = server.socket("/v1/twilio").await;
    let parameters = json!({ "Languages": "en, es", "mode": "track", "customer": "7" });
    // The outbound track comes unannounced, as Telnyx's does.
    let start = json!({ "callSid": "CA1", "tracks": ["inbound"], "customParameters": parameters });
    socket.say(json!({ "event": "start", "start": start })).await;
    let [caller, agent] = ["es-1.wav", "en-1.wav"].map(|name| mulaw(&samples_of(name)));
    for (chunk, (caller, agent)) in caller.chunks(160).zip(agent.chunks(160)).enumerate() {
        socket.say(media("outbound", chunk, agent)).await;
        socket.say(media("inbound", chunk, caller)).await;
        if chunk == 9 {
            socket.say("{ half a mess").await;
            socket.say(json!({ "event": "media", "media": { "payload": "not base64!" } })).await;
            socket.say(json!({ "event": "dtmf", "dtmf": { "digit": "1" } })).await;
            socket.play(&[0; 9], 9).await;
        }
    }
    socket.say(json!({ "event": "stop" })).await;
    assert_eq!(socket.events().await, [] as [Value; 0]);

    let call = server.call("CA1", "ended").await;
    assert_eq!(json!([call["via"], call["tag"], call["other_channels"][0]["tag"]]), json!(["twilio", "es", "en"]));
    assert_eq!(server.get("/v1/calls/CA1?channel=1&format=text").await.1, "en");
    assert_eq!(server.metric("dialtongue_bad_frames_total").await, 3.0);
}

#[tokio::test]
async fn two_streams_of_one_call_share_its_record() {
    let server = Server::with_settings("");
    let mut open = Vec::new();
    for (track, name, channel, tag) in [("outbound", "en-1.wav", 1, "en"), ("inbound", "es-1.wav", 0, "es")] {
        let mut socket = server.socket("/v1/twilio").await;
        socket.say(json!({ "event": "start", "start": { "callSid": "CA2", "tracks": [track] } })).await;
        socket.say(json!({ "event": "media", "media": { "track": track, "payload": BASE64_STANDARD.encode(mulaw(&samples_of(name).repeat(3))) } })).await;
        assert_eq!(server.get(&format!("/v1/calls/CA2?wait=60&format=text&channel={channel}")).await.1, tag);
        open.push(socket);
    }
    let call = server.call("CA2", "decided").await;
    assert_eq!(json!([call["tag"], call["other_channels"][0]["tag"]]), json!(["es", "en"]));
}

#[tokio::test]
async fn telnyx_frames_are_put_in_order_and_its_l16_is_read_in_either_byte_order() {
    let (server, samples) = (Server::with_settings(""), samples_of("es-1.wav"));
    for (id, order) in [("little", i16::to_le_bytes as fn(i16) -> [u8; 2]), ("big", i16::to_be_bytes)] {
        let mut socket = server.socket("/v1/telnyx").await;
        let start = json!({ "call_control_id": id, "media_format": { "encoding": "L16", "sample_rate": 8000 } });
        socket.say(json!({ "event": "start", "start": start })).await;
        let bytes = Vec::from_iter(samples.iter().copied().flat_map(order));
        for group in Vec::from_iter(bytes.chunks(320).enumerate()).chunks(4) {
            for (chunk, frame) in group.iter().rev() {
                socket.say(media("inbound", chunk + 1, frame)).await;
            }
        }
        socket.say(json!({ "event": "stop" })).await;
        let call = server.call(id, "ended").await;
        assert_eq!([&call["scores"], &call["other_channels"]], [&routed(&samples), &Value::Null], "{id}");
    }
}

#[tokio::test]
async fn the_plain_form_takes_a_file_and_tells_everything_on_the_socket() {
    let server = Server::with_settings("");
    let mut socket = server.socket("/v1/stream?mode=track").await;
    socket.play(&std::fs::read(sample("es-2.ogg")).unwrap(), 999).await;
    let events = socket.stop().await;
    let mut kinds = Vec::from_iter(events.iter().map(|event| event["type"].as_str().unwrap()));
    kinds.dedup();
    assert_eq!(kinds[..3], ["call.started", "call.updated", "call.decided"]);
    let last = events.last().unwrap();
    assert_eq!(
        json!([last["type"], last["data"]["language"], last["data"]["is_over"]]),
        json!(["call.ended", "es", true])
    );
}

#[tokio::test]
async fn a_call_that_cannot_be_judged_is_drained_and_says_why() {
    let server = Server::with_settings("fallback = 'fr'");
    for (path, opening, cause) in [
        ("/v1/freeswitch?call_id=a", "", "add rate=8000"),
        ("/v1/freeswitch?call_id=b&rate=8000&language=es", "", "unknown option \"language\""),
        ("/v1/jambonz?call_id=c", r#"{"sampleRate": 8000, "model": "other"}"#, "no model \"other\""),
        ("/v1/asterisk?call_id=d", "MEDIA_START format:opus", "c(ulaw)"),
        ("/v1/telnyx?call_id=e", r#"{"event": "start", "start": {"media_format": {"encoding": "OPUS"}}}"#, "not PCMU"),
    ] {
        let (mut socket, id) = (server.socket(path).await, &path.split("call_id=").nth(1).unwrap()[..1]);
        socket.say(opening).await;
        // More than any buffer holds, so this ends only if the server reads it.
        socket.play(&vec![1; 12 << 20], 500_000).await;
        let call = server.call(id, "decided").await;
        assert!(
            call["shed"].as_str().unwrap().contains(cause) && call["tag"] == "fr" && call["is_over"] == false,
            "{call}"
        );
    }
}
