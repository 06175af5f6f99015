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
