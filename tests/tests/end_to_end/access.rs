//! Keys, origins, TLS, and what is refused at the start.

use std::process::Command;

use dialtongue_proto::v1::WatchCallsRequest;
use dialtongue_tests::*;
use reqwest::Method;
use tonic::Code;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::ways_back::spanish_call;

pub const SECRETS: [&str; 2] = ["the-secret-of-one", "the-secret-of-two"];
pub const KEYS: &str = "gateway_key = 'one'
    keys = [{ name = 'one', secret = 'the-secret-of-one', max_calls = 1 }, { name = 'two', secret = 'the-secret-of-two' }]\n";

#[tokio::test]
async fn a_key_sees_only_its_own_calls_and_is_never_logged() {
    let (server, [one, two]) = (Server::with_settings(&format!("log = 'trace'\n{KEYS}")), SECRETS);
    let mut watch = tonic::Request::new(WatchCallsRequest::default());
    watch.metadata_mut().insert("x-api-key", two.parse().unwrap());
    let mut watcher = server.client().await.watch_calls(watch).await.unwrap().into_inner();
    spanish_call(&server.http, &format!("call_id=a&token={one}")).await;
    spanish_call(&server.http, &format!("call_id=b&token={two}")).await;
    assert_eq!(watcher.message().await.unwrap().unwrap().call.unwrap().call_id, "b");

    let get = |path: &str| request(Method::GET, &server.http, path);
    assert_eq!(answer(get("/v1/calls/a").bearer_auth(one)).await.0, 200);
    assert_eq!(answer(get("/v1/calls/a").basic_auth("anyone", Some(two))).await.0, 404);
    for path in
        ["/v1/calls/a", "/v1/calls", "/metrics", "/v1/stream", "/v1/route/twiml", "/v1/calls/a?token=the-secret-of-on"]
    {
        assert_eq!(server.get(path).await.0, 401, "{path}");
    }
    assert_eq!(server.post(&format!("/v1/audiosocket?token={two}"), "").await.0, 403);
    assert_eq!(server.get("/readyz").await.0, 200);
    HealthClient::new(server.channel().await).check(HealthCheckRequest::default()).await.unwrap();
    let refused = server.client().await.watch_calls(WatchCallsRequest::default()).await;
    assert_eq!(refused.unwrap_err().code(), Code::Unauthenticated);
    cli(&["identify", "--server", &server.address, &sample("es-1.wav")]).exits(1, "set DIALTONGUE_API_KEY");
    cli(&["identify", "--server", &server.address, "--api-key", one, &sample("es-1.wav")]).succeeds();

    drop(watcher);
    server.terminate();
    let log = tokio::task::spawn_blocking(|| server.wait()).await.unwrap().exits(0, "key=\"two\"").stderr;
    assert!(!log.contains("the-secret"), "{log}");
}

#[tokio::test]
async fn a_page_from_elsewhere_cannot_use_a_loopback_server() {
    let server = Server::with_settings("");
    let own = format!("http://{}", server.http);
    for (name, value, status) in [
        ("origin", own.as_str(), 200),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "http://127.0.0.1", 403),
        ("origin", "https://example.com", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "cross-site", 403),
        ("host", "localhost:1", 200),
        ("host", "127.0.0.1.example.com", 403),
    ] {
        let browser = request(Method::GET, &server.http, "/v1/calls").header("user-agent", "Mozilla/5.0");
        assert_eq!(answer(browser.header(name, value)).await.0, status, "{name}: {value}");
    }
    let posted = request(Method::POST, &server.address, "/dialtongue.v1.LanguageIdService/Identify");
    assert_eq!(posted.header("origin", "https://example.com").send().await.unwrap().headers()["grpc-status"], "7");
}

#[test]
fn twilios_signature_opens_its_stream_and_nothing_else() {
    let http = format!("127.0.0.1:{}", free_port());
    let url = format!("http://{http}");
    let _server = Server::start(&[
        "--http-listen",
        &http,
        "--public-url",
        &url,
        "--twilio-auth-token",
        "right",
        "--api-key",
        SECRETS[0],
    ]);
    let call = |token: &str| {
        let mut call =
            command(&["call", &sample("es-1.wav"), "--via", "twilio", "--http", &url, "--api-key", SECRETS[0]]);
        run(call.env("DIALTONGUE_TWILIO_AUTH_TOKEN", token), &[])
    };
    call("wrong").exits(1, "Twilio's signature is wrong");
    call("right").succeeds();
}

#[test]
fn settings_that_are_unsafe_or_mistyped_are_named_without_their_secrets() {
    let scratch = Scratch::default();
    let check = |text: &str| {
        run(&mut server_command(&["--check-config", "--config", &scratch.write("server.toml", text)]), &[])
    };
    for (text, cause) in [
        ("listen = '0.0.0.0:1'", "set api_key"),
        ("http_listen = '[::]:1'", "set api_key"),
        ("listen = '0.0.0.0:1'\npublic_url = 'https://example.com'\ntwilio_auth_token = 'the-secret'", "set api_key"),
        ("public_url = 'https://example.com'", "set api_key"),
        ("api_key = 'the-secret-of-one'\nrtp_listen = '0.0.0.0:1'", "in allow"),
        ("listen = '127.0.0.1:1'\nhttp_listen = '127.0.0.1:1'", "listen and http_listen both have the port 1"),
        ("api_key = 'the-secret'", "16 or more"),
        ("api_key = the-secret-of-one", "line 1"),
        ("[defaults]\nlanguage = 'es'", "unknown option \"language\""),
        ("[defaults]\nlanguages = 'fr'", "defaults"),
        ("[routes]\nes = 'https://example.com'", "needs a default"),
        ("[routes]\ndefault = 'https://example.com'\napi_key = 'the-secret-of-one'", "above [routes]"),
        ("[routes]\ndefault = 'https://example.com'\npublic_url = 'https://example.com'", "above [routes]"),
        ("[webhooks]\nurl = 'https://example.com'", "double brackets"),
        ("[[webhooks]]\nurl = 'http://127.0.0.1'\nsecret = 'the-secret'", "whsec_"),
        ("[[keys]]\nname = 'a'\nsecert = 'the-secret-of-one'", "secert"),
        ("redis_url = 'redis//:the-secret@127.0.0.1'", "redis_url"),
        ("models = ['missing']", "no model"),
    ] {
        assert!(!check(text).exits(2, cause).stderr.contains("the-secret"), "{text}");
    }
    check("listen = '0.0.0.0:1'\nallow_unauthenticated = true").succeeds();
    check(&format!("listen = '0.0.0.0:1'\nrtp_listen = '0.0.0.0:1'\nallow = ['10.0.0.0/8', '::1']\n{KEYS}")).succeeds();
}

#[test]
#[ignore = "needs openssl"]
fn mutual_tls_lets_in_only_clients_that_the_authority_signed() {
    let scratch = Scratch::default();
    let script = "new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem $2; }
        leaf='-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1'
        new ca; new server \"$leaf -CA ca.pem -CAkey ca.key\"; new client \"$leaf -CA ca.pem -CAkey ca.key\"; new stranger \"$leaf\"";
    run(Command::new("sh").args(["-ec", script]).current_dir(scratch.path("")), &[]).succeeds();
    let server = Server::with_file(
        &scratch.write("server.toml", "tls_cert = 'server.pem'\ntls_key = 'server.key'\ntls_client_ca = 'ca.pem'"),
    );
    let ([grpc, http], recording) =
        ([&server.address, &server.http].map(|address| format!("https://{address}")), sample("es-1.wav"));
    for arguments in [&["identify", "--server", &grpc][..], &["call", "--via", "jambonz", "--http", &http]] {
        let with =
            |more: &[&str]| run(command(arguments).arg(&recording).args(more).current_dir(scratch.path("")), &[]);
        with(&["--ca", "ca.pem", "--client-cert", "client.pem", "--client-key", "client.key"]).succeeds();
        with(&["--ca", "ca.pem", "--client-cert", "stranger.pem", "--client-key", "stranger.key"]).exits(1, "");
        with(&["--ca", "ca.pem"]).exits(1, "");
        with(&["--client-cert", "client.pem", "--client-key", "client.key"]).exits(1, "certificate");
    }
    cli(&["identify", "--server", &server.address, &recording]).exits(1, "no Dialtongue server answers");
}
