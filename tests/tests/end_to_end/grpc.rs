//! The RPCs, through a real client.

use dialtongue_proto::v1::stream_identify_request::Part;
use dialtongue_proto::v1::*;
use dialtongue_tests::*;
use rand::{RngExt, SeedableRng};
use tokio_stream::StreamExt;
use tonic::{Code, Status};

type Answer<T> = std::result::Result<T, Status>;

pub fn message(part: Part) -> StreamIdentifyRequest {
    StreamIdentifyRequest { part: Some(part) }
}

pub fn audio(bytes: &[u8]) -> Part {
    Part::Audio(bytes.to_vec().into())
}

async fn stream(server: &Server, parts: Vec<Part>) -> Answer<Vec<StreamIdentifyResponse>> {
    let requests = tokio_stream::iter(parts.into_iter().map(message));
    let mut responses = server.client().await.stream_identify(requests).await?.into_inner();
    let mut all = Vec::new();
    while let Some(response) = responses.message().await? {
        all.push(response);
    }
    Ok(all)
}

async fn identify(server: &Server, config: Option<Config>, bytes: &[u8]) -> Answer<Vec<Result>> {
    let request = IdentifyRequest { config, audio: bytes.to_vec().into() };
    Ok(server.client().await.identify(request).await?.into_inner().results)
}

#[tokio::test]
async fn a_stream_cut_anywhere_gives_updates_and_then_the_unary_result() {
    let server = Server::start(&[]);
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let headerless = Config { encoding: Encoding::Linear16.into(), sample_rate_hz: 8_000, ..Config::default() };
    let mut cases = vec![(headerless, linear16(&samples_of("es-1.wav")))];
    cases.extend(["es-1.wav", "es-2.ogg"].map(|name| (Config::default(), std::fs::read(sample(name)).unwrap())));
    for (config, bytes) in cases {
        let whole = identify(&server, Some(config.clone()), &bytes).await.unwrap();
        assert_eq!(whole[0].language, "es");

        let (mut parts, mut rest) = (vec![Part::Config(config)], &bytes[..]);
        while !rest.is_empty() {
            let most = if parts.len() < 40 { 4 } else { 900 };
            parts.push(audio(rest.split_off(..random.random_range(0..most).min(rest.len())).unwrap()));
        }
        let mut responses = stream(&server, parts).await.unwrap();
        assert_eq!(responses.pop(), Some(StreamIdentifyResponse { result: whole.first().cloned(), is_final: true }));
        assert_eq!(responses.len(), (whole[0].speech_seconds * 2.0) as usize);
        for (count, StreamIdentifyResponse { result, is_final }) in (1..).zip(responses) {
            let result = result.unwrap();
            assert_eq!((is_final, result.speech_seconds, result.scores.len()), (false, f64::from(count) / 2.0, 2));
        }
    }
}

#[tokio::test]
async fn a_routed_stream_ends_at_its_decision_unless_it_is_kept_open_for_a_restart() {
    let scratch = Scratch::default();
    let server = Server::start(&["--model", &invented_model(&scratch)]);
    let (menu, caller) = (linear16(&invented_speech(1, 1, 20)), linear16(&invented_speech(2, 1, 20)));
    let config = Config {
        encoding: Encoding::Linear16.into(),
        sample_rate_hz: 8_000,
        mode: Mode::Route.into(),
        threshold: Some(0.9),
        final_only: true,
        ..Config::default()
    };
    let never_closed =
        tokio_stream::iter([Part::Config(config.clone()), audio(&menu)].map(message)).chain(tokio_stream::pending());
    let responses: Vec<_> =
        server.client().await.stream_identify(never_closed).await.unwrap().into_inner().collect().await;
    let [Ok(StreamIdentifyResponse { result: Some(first), is_final: true })] = &responses[..] else {
        panic!("{responses:?}")
    };
    assert_eq!(identify(&server, Some(config.clone()), &menu).await.unwrap(), std::slice::from_ref(first));

    let kept = Part::Config(Config { keep_open: true, ..config });
    let responses = stream(&server, vec![kept, audio(&menu), Part::Restart(Restart {}), audio(&caller)]).await.unwrap();
    let [before, after] = &Vec::from_iter(responses.into_iter().filter_map(|response| response.result))[..] else {
        panic!()
    };
    assert_eq!((before, first.language.as_str(), after.language.as_str()), (first, "qaa", "qab"));
    assert!((20.0..20.5).contains(&after.segments[0].start_seconds), "{after:?}");

    let held = vec![
        Part::Config(Config::default()),
        audio(&std::fs::read(sample("en-2.flac")).unwrap()),
        Part::Restart(Restart {}),
    ];
    assert!(stream(&server, held).await.unwrap_err().message().contains("a restart needs"));
}

#[tokio::test]
async fn bad_config_and_audio_are_invalid_arguments_that_name_the_cause() {
    let server = Server::start(&[]);
    let good = std::fs::read(sample("en-1.wav")).unwrap();
    let base = Config::default;
    for (config, bytes, cause) in [
        (Config { model: "/etc".into(), ..base() }, &good[..], "no model \"/etc\"; it has classic"),
        (Config { languages: vec!["en".into(), "xx".into()], ..base() }, &good, "no language xx"),
        (Config { languages: vec!["e n".into()], ..base() }, &good, "not a language tag"),
        (Config { encoding: 77, ..base() }, &good, "encoding 77"),
        (Config { encoding: Encoding::Linear16.into(), ..base() }, &good, "needs a sample rate"),
        (Config { encoding: Encoding::Mulaw.into(), channels: 999, ..base() }, &good, "channel count of 999"),
        (Config { max_seconds: f64::NAN, ..base() }, &good, "above zero"),
        (Config { mode: 77, ..base() }, &good, "mode 77"),
        (Config { threshold: Some(f64::NAN), ..base() }, &good, "threshold"),
        (Config { skip_seconds: f64::NAN, ..base() }, &good, "seconds to skip"),
        (Config { priors: [("en".into(), f64::INFINITY)].into(), ..base() }, &good, "prior of en"),
        (Config { groups: vec![Group::default()], ..base() }, &good, "a group needs"),
        (Config { call_id: "x".repeat(300), ..base() }, &good, "call_id is longer"),
        (base(), &[], "empty"),
        (base(), &good[44..], "headerless"),
        (base(), &good[..20], "ends inside its header"),
    ] {
        let unary = identify(&server, Some(config.clone()), bytes).await.unwrap_err();
        let streamed = stream(&server, vec![Part::Config(config), audio(bytes)]).await.unwrap_err();
        for status in [unary, streamed] {
            assert!(status.code() == Code::InvalidArgument && status.message().contains(cause), "{cause}: {status}");
        }
    }
    for parts in [vec![], vec![audio(&good)], vec![Part::Config(base()), audio(&good), Part::Config(base())]] {
        let status = stream(&server, parts).await.unwrap_err();
        assert!(status.code() == Code::InvalidArgument && status.message().contains("first message"), "{status}");
    }
    assert_eq!(identify(&server, None, &good).await.unwrap()[0].language, "en");
}

#[tokio::test]
async fn the_upload_limit_is_above_the_grpc_default_and_spares_streamed_wav() {
    let long = wav(&[&samples_of("en-1.wav").repeat(50)]);
    assert!(long.len() > 5_000_000);
    assert_eq!(identify(&Server::start(&[]), None, &long).await.unwrap()[0].language, "en");

    let server = Server::start(&["--max-upload-mib", "1"]);
    let chunked =
        |bytes: &[u8]| [Part::Config(Config::default())].into_iter().chain(bytes.chunks(60_000).map(audio)).collect();
    assert!(stream(&server, chunked(&long)).await.unwrap().pop().unwrap().is_final);
    assert_eq!(identify(&server, None, &long).await.unwrap_err().code(), Code::OutOfRange);
    let status = stream(&server, chunked(&[b"fLaC", &long[..]].concat())).await.unwrap_err();
    assert!(status.code() == Code::ResourceExhausted && status.message().contains("1048576 bytes"), "{status}");
}

#[tokio::test]
async fn the_model_is_listed() {
    let server = Server::start(&[]);
    let models = server.client().await.list_models(ListModelsRequest {}).await.unwrap().into_inner().models;
    let expected = Model {
        name: "classic".into(),
        languages: vec!["en".into(), "es".into()],
        features: "mfcc".into(),
        scorers: vec!["phonotactic".into(), "acoustic".into()],
        is_default: true,
    };
    assert_eq!(models, [expected]);
}

#[tokio::test]
async fn a_call_id_cannot_forge_a_log_line() {
    let server = Server::start(&[]);
    let config = Config { call_id: "one\nERROR forged".into(), ..Config::default() };
    identify(&server, Some(config), &std::fs::read(sample("en-1.wav")).unwrap()).await.unwrap();
    server.terminate();
    let log = tokio::task::spawn_blocking(|| server.wait()).await.unwrap().succeeds().stderr;
    assert!(log.contains(r#"call{call_id="one\nERROR forged" via="grpc" key="default"}: judged channel=0"#), "{log}");
}
