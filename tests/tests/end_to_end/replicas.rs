//! Two replicas behind HAProxy, with the shipped settings, sharing a real Redis.

use std::process::{Command, Stdio};

use dialtongue_proto::v1::WatchCallsRequest;
use dialtongue_tests::*;
use futures_util::StreamExt;
use reqwest::Method;

use crate::access::{KEYS, SECRETS};
use crate::audiosocket::{ID, dial, expect_hand_back};
use crate::speakers::Bench;
use crate::ways_back::spanish_call;

async fn listening(port: u16, command: &mut Command) -> Background {
    let child = Background(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    eventually("it listens", async || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
    child
}

async fn redis(port: u16) -> Background {
    listening(
        port,
        Command::new("redis-server").args(["--bind", "127.0.0.1", "--save", "", "--port", &port.to_string()]),
    )
    .await
}

/// Gives its addresses for gRPC, HTTP and AudioSocket too.
async fn haproxy(replicas: &[Server; 2]) -> (Background, [String; 3]) {
    let (mut command, ports) = (Command::new("haproxy"), [(); 3].map(|()| free_port()));
    for (index, name) in ["GRPC", "HTTP", "AUDIOSOCKET"].into_iter().enumerate() {
        command.env(format!("{name}_PORT"), ports[index].to_string());
        for (replica, number) in replicas.iter().zip(1..) {
            command.env(format!("{name}_{number}"), [&replica.address, &replica.http, &replica.audiosocket][index]);
        }
    }
    command.args(["-db", "-n", "200", "-f"]).arg(repository().join("deploy/haproxy.cfg"));
    (listening(ports[2], &mut command).await, ports.map(|port| format!("127.0.0.1:{port}")))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs haproxy and redis-server"]
async fn calls_are_answered_through_the_loss_of_a_replica_and_then_of_redis() {
    let (scratch, port) = (Scratch::default(), free_port());
    let store = redis(port).await;
    let replicas = [(); 2]
        .map(|()| Server::with_settings(&format!("redis_url = 'redis://127.0.0.1:{port}'\nhand_back_seconds = 600")));
    let (_haproxy, [grpc, http, audiosocket]) = haproxy(&replicas).await;
    let tag =
        async |id: &str| answer(request(Method::GET, &http, &format!("/v1/calls/{id}?wait=60&format=text"))).await.1;

    // Either replica answers for the other's calls, and takes the options that were left with it.
    let watcher = replicas[1].client().await.watch_calls(WatchCallsRequest { call_id: "a".into() }).await.unwrap();
    let (call, _) = tokio::join!(replicas[1].call("a", "decided"), spanish_call(&replicas[0].http, "call_id=a"));
    assert!(call["tag"] == "es" && watcher.into_inner().count().await == 3);
    replicas[0].post("/v1/audiosocket", format!("call_id={ID}&hand_back_seconds=0.1")).await;
    expect_hand_back(&mut dial(&replicas[1].audiosocket, 1, &[]).await).await;
    expect_hand_back(&mut dial(&audiosocket, 2, &samples_of("es-1.wav").repeat(3)).await).await;
    assert_eq!(tag(&ID.replace('1', "2")).await, "es");

    // The replica that is judging a long file dies, while a call is open on the other.
    let long = scratch.write("long.ulaw", mulaw(&samples_of("es-1.wav")).repeat(1_000));
    let expected = cli(&["identify", "--json", "--updates", &long]);
    let identify =
        tokio::task::spawn_blocking(move || cli(&["identify", "--json", "--updates", "--server", &grpc, &long]));
    let is_judging = async |replica: &Server| replica.metric("dialtongue_calls_total{via=\"grpc\"").await == 1.0;
    eventually("the file is sent", async || is_judging(&replicas[0]).await || is_judging(&replicas[1]).await).await;
    let [doomed, survivor] =
        if is_judging(&replicas[0]).await { replicas.each_ref() } else { [&replicas[1], &replicas[0]] };
    let mut open = survivor.socket("/v1/stream?encoding=mulaw&call_id=open").await;
    open.play(&[0xff; 160], 160).await;
    doomed.signal("KILL");
    assert!(identify.await.unwrap().succeeds() == expected && is_judging(survivor).await);
    assert_eq!(tag("a").await, "es");

    drop(store);
    open.play(&mulaw(&samples_of("es-1.wav")), 160).await;
    open.stop().await;
    spanish_call(&http, "call_id=b").await;
    assert_eq!([tag("open").await, tag("b").await], ["es", "es"]);
    assert_eq!(survivor.get("/v1/calls/other").await.0, 503);

    let _store = redis(port).await;
    let newcomer = Server::with_settings(&format!("redis_url = 'redis://127.0.0.1:{port}'"));
    spanish_call(&http, "call_id=c").await;
    assert_eq!(newcomer.call("c", "decided").await["tag"], "es");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn any_replica_verifies_a_speaker_and_only_for_the_key_that_enrolled_them() {
    let (Bench { scratch, model, .. }, port) = (Bench::new(), free_port());
    let _store = redis(port).await;
    let settings = format!("redis_url = 'redis://127.0.0.1:{port}'\nspeaker_model = '{model}'\n{KEYS}");
    let ([first, second], [one, two]) = ([(); 2].map(|()| Server::with_settings(&settings)), SECRETS);
    let voice = scratch.write("voice.wav", wav(&[&invented_voice(6, 0, 30)]));
    let speaker = |server: &Server, key: &str, arguments: &[&str]| {
        cli(&[&["speaker"], arguments, &["--server", &server.address, "--api-key", key]].concat())
    };
    speaker(&first, one, &["enrol", "a:b", &voice]).succeeds();
    speaker(&second, one, &["enrol", "a:b", &voice]).exits(1, "already enrolled");
    speaker(&second, one, &["verify", "a:b", &voice]).succeeds();
    speaker(&second, two, &["verify", "a:b", &voice]).exits(1, "no speaker");
    speaker(&second, two, &["delete", "a:b"]).exits(1, "no speaker");
    assert_eq!([one, two].map(|key| speaker(&second, key, &["list"]).stdout.contains("a:b")), [true, false]);
    speaker(&second, one, &["delete", "a:b"]).succeeds();
    let left = run(Command::new("redis-cli").args(["-p", &port.to_string(), "dbsize"]), &[]);
    assert_eq!(left.stdout, "0\n");
}
