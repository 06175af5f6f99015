//! Clients that share no code with the server.

use std::process::Command;

use dialtongue_tests::*;

#[test]
#[ignore = "needs grpcurl"]
fn grpcurl_works_through_reflection() {
    let server = Server::start(&[]);
    let grpcurl = |target: &str| {
        run(Command::new("grpcurl").args(["-plaintext", &server.address, target]), &[]).succeeds().stdout
    };
    assert!(grpcurl("list").contains("dialtongue.v1.LanguageIdService"));
    assert!(grpcurl("grpc.health.v1.Health/Check").contains("\"SERVING\""));
    let script = repository().join("examples/identify.sh");
    let response = run(Command::new(script).args([&sample("es-1.wav"), &server.address]), &[]).succeeds().stdout;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&response).unwrap()["results"][0]["language"], "es");
}

#[test]
#[ignore = "needs Python with grpcio-tools"]
fn the_python_example_streams() {
    let server = Server::start(&[]);
    let mut python = Command::new("python3");
    python.arg(repository().join("examples/stream.py")).args([&sample("es-1.wav"), &server.address]);
    let stdout = run(&mut python, &[]).succeeds().stdout;
    assert!(stdout.lines().count() > 10 && stdout.ends_with("channel 0: es\n"), "{stdout}");
}

#[test]
#[ignore = "needs script, from util-linux"]
fn a_terminal_gets_bars_that_are_redrawn() {
    let server = Server::start(&[]);
    let binary = command(&[]).get_program().display().to_string();
    let line = format!("'{binary}' identify --server {} '{}'", server.address, sample("es-1.wav"));
    let screen =
        run(Command::new("script").args(["-qec", &line, "/dev/null"]).env("TERM", "xterm"), &[]).succeeds().stdout;
    let (updates, last) = screen.rsplit_once("\x1b[2K").expect("lines are erased");
    assert!(updates.contains("so far") && last.contains('█') && !last.contains("so far"), "{screen}");
}

#[test]
#[ignore = "needs Node.js with @grpc/grpc-js and @grpc/proto-loader"]
fn the_node_example_streams() {
    let server = Server::start(&[]);
    let mut node = Command::new("node");
    node.arg(repository().join("examples/stream.js")).args([&sample("es-1.wav"), &server.address]);
    let stdout = run(&mut node, &[]).succeeds().stdout;
    assert!(stdout.lines().count() > 10 && stdout.ends_with("channel 0: es\n"), "{stdout}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium, and Python with playwright"]
async fn the_page_judges_a_dropped_file_and_the_microphone_and_lists_calls() {
    let server = Server::with_settings("api_key = 'a-key-for-the-page'");
    let mut other = server.socket("/v1/stream?encoding=mulaw&token=a-key-for-the-page&call_id=%3Cimg+src=x%3E").await;
    other.play(&[0xff; 160], 160).await;
    let mut python = Command::new("python3");
    python.arg(repository().join("tests/clients/page.py")).arg(format!("http://{}/", server.http));
    run(python.args(["a-key-for-the-page", &sample("es-1.wav"), &sample("en-1.wav")]), &[]).succeeds();
}

#[test]
#[ignore = "needs the tools that deploy/check.sh runs"]
fn the_deployment_files_pass_their_own_tools() {
    run(Command::new(repository().join("deploy/check.sh")).arg(server_command(&[]).get_program()), &[]).succeeds();
}
