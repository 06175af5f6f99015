//! Logs, reloads, draining and the load generator.

use dialtongue_tests::*;
use reqwest::Method;
use serde_json::{Value, json};

use crate::audiosocket::{dial, expect_hand_back};
use crate::lifecycle::{copy_of_classic, open_call};

#[tokio::test]
async fn json_logs_name_the_call_and_its_trace() {
    let server = Server::with_settings("log_format = 'json'");
    let upload = request(Method::POST, &server.http, "/v1/identify?call_id=a%22%0Ab");
    let upload = upload.header("traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01");
    answer(upload.body(std::fs::read(sample("es-1.wav")).unwrap())).await;
    server.terminate();
    let lines = Vec::from_iter(server.wait().stderr.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let judged = lines.iter().find(|line| line["message"] == "judged").unwrap();
    let named = json!([judged["span"]["call_id"], judged["span"]["trace_id"], judged["language"]]);
    assert_eq!(named, json!(["a\"\nb", "0af7651916cd43dd8448eb211c80319c", "es"]));
}

#[tokio::test]
async fn a_reload_keeps_open_calls_and_a_bad_one_changes_nothing() {
    let scratch = Scratch::default();
    let (model, file) = (copy_of_classic(&scratch, "mine"), scratch.write("server.toml", ""));
    let server = Server::with_file(&file);
    let identify = async || server.post("/v1/identify?model=mine", std::fs::read(sample("es-1.wav")).unwrap()).await.0;
    let (sender, mut responses) = open_call(&server).await;
    assert_eq!(identify().await, 400);

    scratch.write("server.toml", "models = ['mine']");
    server.signal("HUP");
    server.wait_for_metric("dialtongue_reloads_total{outcome=\"done\"", 1.0).await;
    std::fs::write(format!("{model}/slicer.safetensors"), "damaged").unwrap();
    server.signal("HUP");
    server.wait_for_metric("dialtongue_reloads_total{outcome=\"failed\"", 1.0).await;
    assert_eq!(identify().await, 200);
    drop(sender);
    assert_eq!(responses.message().await.unwrap().unwrap().result.unwrap().language, "es");
}

#[tokio::test]
async fn while_draining_open_calls_get_their_answers_and_new_ones_are_handed_back() {
    let mut receiver = Receiver::start(0).await;
    let server = Server::with_settings(&format!("grace_seconds = 600\n{}events = ['call.decided']", receiver.settings));
    let mut socket = server.socket("/v1/stream?encoding=mulaw&call_id=open").await;
    socket.play(&[0xff; 160], 160).await;
    server.wait_for_metric("dialtongue_open_calls", 1.0).await;
    server.post("/v1/audiosocket", "call_id=ABABABAB-ABAB-ABAB-ABAB-ABABABABABAB").await;
    server.terminate();
    eventually("it is not ready", async || server.get("/readyz").await.0 == 503).await;
    assert_eq!(server.post("/v1/audiosocket", "").await.0, 503);

    socket.play(&mulaw(&samples_of("es-1.wav")), 160).await;
    assert_eq!(socket.stop().await.last().unwrap()["data"]["tag"], "es");

    // The call that was announced still finds the server there.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    expect_hand_back(&mut dial(&server.audiosocket, 0xab, &[]).await).await;
    assert_eq!(
        server.call("ABABABAB-ABAB-ABAB-ABAB-ABABABABABAB", "ended").await["shed"],
        "the server is shutting down"
    );
    tokio::task::spawn_blocking(|| server.wait().exits(0, "stopped")).await.unwrap();
    assert!(receiver.deliveries.try_recv().unwrap().1.contains(r#""tag":"es""#));
}

#[test]
fn bench_counts_what_was_decided_and_what_was_refused() {
    let server = Server::with_settings("max_calls = 5");
    let mut bench = command(&["bench", &sample("es-1.wav"), "--json", "--mode", "track", "--server", &server.address]);
    let figures = run(bench.args(["--calls", "20", "--call-seconds", "2", "--seconds", "4"]), &[]).json();
    let figure = |path: &str| figures.pointer(path).and_then(Value::as_f64).unwrap();
    assert!(figure("/decision_delay/count") > 0.0 && figure("/refused/count") > figure("/offered") / 2.0, "{figures}");
    assert!(figure("/calls_held") < 10.0 && figure("/failed") == 0.0, "{figures}");
}

#[test]
fn both_programs_print_completions() {
    assert!(cli(&["completions", "bash"]).succeeds().stdout.contains("--call-seconds"));
    assert!(run(&mut server_command(&["--completions", "zsh"]), &[]).succeeds().stdout.contains("--check-config"));
}
