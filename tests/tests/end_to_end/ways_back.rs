//! Lookups, redirects, watching and webhooks.

use std::collections::BTreeMap;

use base64::prelude::*;
use dialtongue_proto::v1::{GetCallRequest, WatchCallsRequest};
use dialtongue_tests::*;
use futures_util::StreamExt;
use reqwest::Method;
use ring::hmac;
use serde_json::{Value, json};

pub async fn spanish_call(address: &str, query: &str) -> Vec<Value> {
    let mut socket = Socket::open(address, &format!("/v1/stream?encoding=mulaw&{query}")).await;
    socket.play(&mulaw(&samples_of("es-1.wav")), 160).await;
    socket.stop().await
}

#[tokio::test]
async fn a_lookup_waits_for_a_call_that_has_yet_to_come_and_the_result_is_kept_for_a_time() {
    let server = Server::with_settings("keep_seconds = 2\nfallback = 'en'");
    assert_eq!(server.get("/v1/calls/a?wait=0.1").await.0, 404);
    assert_eq!(server.get("/v1/calls/a?format=text").await, (200, "en".into()));
    assert_eq!(server.get("/v1/calls/a?format=text&fallback=fr").await.1, "fr");
    for query in ["wait=-1", "wait=soon", "wiat=1", "format=xml"] {
        assert_eq!(server.get(&format!("/v1/calls/a?{query}")).await.0, 400, "{query}");
    }

    for path in ["/v1/calls/a?format=text&wait=5s", "/v1/calls/?format=text&wait=60"] {
        assert_eq!(server.get(path).await, (400, "en".into()));
    }

    let bare = answer(request(Method::GET, &server.http, "/v1/calls/a?wait=60").header("accept", "text/plain"));
    let by_rpc = async {
        server.client().await.get_call(GetCallRequest { call_id: "a".into(), wait_seconds: 60.0, channel: None }).await
    };
    let (bare, by_rpc, _) = tokio::join!(bare, by_rpc, spanish_call(&server.http, "call_id=a"));
    assert_eq!([bare.1, by_rpc.unwrap().into_inner().call.unwrap().track.unwrap().tag], ["es", "es"]);
    eventually("it is forgotten", async || server.get("/v1/calls/a").await.0 == 404).await;
}

#[tokio::test]
async fn a_redirect_is_in_the_gateways_own_markup() {
    let server = Server::with_settings(
        "[routes]\nES-mx = 'https://example.com/es?a=1&b=<2>'\nDefault = 'https://example.com/other'",
    );
    spanish_call(&server.http, "call_id=CA1").await;
    let twiml = "<Response><Redirect method=\"POST\">https://example.com/es?a=1&amp;b=%3C2%3E</Redirect></Response>";
    assert!(server.post("/v1/route/twiml", "From=%2B1&CallSid=CA1").await.1.contains(twiml));
    assert!(server.get("/v1/route/texml?CallSid=CA1&To=1").await.1.contains(twiml));
    assert!(server.post("/v1/route/twiml?wait=8s", "CallSid=CA1").await.1.contains("/other<"));

    // The gateway asks by its own id, whatever the call is named.
    let mut socket = server.socket("/v1/jambonz?call_id=ticket-7").await;
    socket.say(json!({ "callSid": "j1", "sampleRate": 8000 })).await;
    socket.play(&linear16(&samples_of("es-1.wav").repeat(3)), 320).await;
    assert!(server.post("/v1/route/jambonz?wait=60", r#"{"call_sid": "j1"}"#).await.1.contains("/es?"));
    let (_, verbs) = server.post("/v1/route/jambonz?wait=0", r#"{"call_sid": "other", "call_id": "CA1"}"#).await;
    assert_eq!(
        serde_json::from_str::<Value>(&verbs).unwrap(),
        json!([{ "verb": "redirect", "actionHook": "https://example.com/other" }])
    );
}

#[tokio::test]
async fn webhooks_and_watchers_hear_of_the_decision_the_switch_and_the_end() {
    let (scratch, mut receiver) = (Scratch::default(), Receiver::start(1).await);
    let server = Server::with_settings(&format!("models = ['{}']\n{}", invented_model(&scratch), receiver.settings));
    let watch = async || {
        server.client().await.watch_calls(WatchCallsRequest { call_id: "two".into() }).await.unwrap().into_inner()
    };
    let watcher = watch().await;
    let recording = wav(&[&[invented_speech(1, 1, 15), invented_speech(2, 2, 12)].concat()]);
    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let upload = request(Method::POST, &server.http, "/v1/identify?call_id=one").header("traceparent", trace);
    answer(upload.body(std::fs::read(sample("es-1.wav")).unwrap())).await;
    let mut socket = server.socket("/v1/stream?call_id=two&mode=track&model=invented").await;
    socket.play(&recording, 4_000).await;
    socket.stop().await;

    let watched =
        watcher.map(Result::unwrap).map(|event| format!("{} {}", event.r#type, event.call.unwrap().track.unwrap().tag));
    assert_eq!(
        watched.collect::<Vec<_>>().await,
        ["call.started und", "call.decided qaa", "call.switched qab", "call.ended qaa"]
    );
    assert_eq!(watch().await.count().await, 3);

    let (key, mut by_id) = (hmac::Key::new(hmac::HMAC_SHA256, b"012345678901234567890123"), BTreeMap::new());
    for _ in 0..6 {
        let (headers, body) = receiver.deliveries.recv().await.unwrap();
        let [id, time, signature] =
            ["id", "timestamp", "signature"].map(|name| headers[&format!("webhook-{name}")].to_str().unwrap());
        assert_eq!(
            signature,
            format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, format!("{id}.{time}.{body}").as_bytes())))
        );
        let event: Value = serde_json::from_str(&body).unwrap();
        let is_traced =
            headers.get("traceparent").is_some_and(|own| own.as_bytes().starts_with(&trace.as_bytes()[..36]));
        assert_eq!(is_traced, event["data"]["call_id"] == "one");
        by_id.insert(id.to_owned(), format!("{} {}", event["data"]["call_id"], event["type"]).replace('"', ""));
    }
    // The one that was refused came again under its own id.
    let mut events = Vec::from_iter(by_id.into_values());
    events.sort();
    assert_eq!(
        events,
        ["one call.decided", "one call.ended", "two call.decided", "two call.ended", "two call.switched"]
    );
}

#[tokio::test]
async fn an_upload_gives_a_line_for_each_channel_or_the_cause() {
    let server = Server::with_settings("");
    let stereo = wav(&[&samples_of("es-1.wav"), &samples_of("en-1.wav")]);
    assert_eq!(
        server.post("/v1/identify?mode=route", stereo.clone()).await.1,
        identify_bytes(&["--mode", "route"], &stereo).stdout
    );
    assert!(
        server
            .post("/v1/identify?name=a.ulaw", mulaw(&samples_of("es-1.wav")))
            .await
            .1
            .contains(r#""language":"es","speech"#)
    );
    for (query, body, cause) in
        [("", "", "input is empty"), ("", "some words", "this is text"), ("mode=x", "", "unknown mode")]
    {
        let (status, text) = server.post(&format!("/v1/identify?{query}"), body).await;
        assert!(status == 400 && text.contains(cause), "{status} {text}");
    }
}
