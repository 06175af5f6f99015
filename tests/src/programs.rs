//! Runs the binaries.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};
use std::thread::{self, JoinHandle};

use dialtongue_proto::v1::language_id_service_client::LanguageIdServiceClient;
use serde_json::Value;
use tonic::transport::{Channel, Endpoint};

/// Cargo builds a package's binaries only for that package's own tests, so they are built here.
/// `--tests` selects the features that `cargo test` did, so that its work is reused.
static BINARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--workspace", "--bins", "--tests"]).current_dir(crate::repository());
    // Build scripts watch these, and would run again because this test's own are set.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG") || name.starts_with("CARGO_MANIFEST"))
    {
        cargo.env_remove(name);
    }
    assert!(cargo.args((!cfg!(debug_assertions)).then_some("--release")).status().unwrap().success());
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
});

/// With `classic` as the default model, so that nothing is downloaded unless a test asks.
fn program(name: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARIES.join(name));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("DIALTONGUE_") && name != "DIALTONGUE_CACHE")
    {
        command.env_remove(name);
    }
    command.args(arguments).env("DIALTONGUE_MODEL", "classic");
    command
}

pub fn command(arguments: &[&str]) -> Command {
    program("dialtongue", arguments)
}

pub fn server_command(arguments: &[&str]) -> Command {
    program("dialtongue-server", arguments)
}

/// Runs `dialtongue` to its end.
pub fn cli(arguments: &[&str]) -> Ran {
    run(&mut command(arguments), &[])
}

/// `dialtongue identify --json` on bytes from standard input.
pub fn identify_bytes(options: &[&str], bytes: &[u8]) -> Ran {
    run(command(&["identify", "--json", "-"]).args(options), bytes)
}

pub fn run(command: &mut Command, stdin: &[u8]) -> Ran {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut pipe = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        scope.spawn(move || drop(pipe.write_all(stdin)));
        child.wait_with_output().unwrap()
    });
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { status: output.status.code(), stdout, stderr }
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0, "")
    }

    #[track_caller]
    pub fn exits(self, status: i32, message: &str) -> Self {
        let is_expected = self.status == Some(status) && self.stderr.contains(message);
        assert!(is_expected && !self.stderr.contains("panicked"), "expected {status} and {message:?}: {self:#?}");
        self
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The one line of a successful run, less its path.
    #[track_caller]
    pub fn json(self) -> Value {
        let [mut line] = <[Value; 1]>::try_from(self.succeeds().json_lines()).unwrap();
        line.as_object_mut().unwrap().remove("path");
        line
    }
}

/// A program that is killed when this is dropped.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// For programs that cannot choose a port themselves. It is below those that the system hands out.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(21_000);
    std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed))
        .find(|&port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

/// A running `dialtongue-server`. The addresses of listeners that are off are empty.
pub struct Server {
    pub address: String,
    pub http: String,
    pub audiosocket: String,
    pub rtp: String,
    child: Background,
    log: Option<JoinHandle<String>>,
}

impl Server {
    /// On a free loopback port.
    pub fn start(arguments: &[&str]) -> Self {
        Self::spawn(server_command(arguments).args(["--listen", "127.0.0.1:0"]))
    }

    /// With every listener on, and this text as its file of settings.
    pub fn with_settings(settings: &str) -> Self {
        Self::with_file(&crate::Scratch::default().write("server.toml", settings))
    }

    pub fn with_file(path: &str) -> Self {
        let listeners = ["--http-listen", "--audiosocket-listen", "--rtp-listen"].map(|flag| [flag, "127.0.0.1:0"]);
        Self::start(&[listeners.as_flattened(), &["--config", path]].concat())
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let (mut stderr, mut log) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        while !log.contains("listening") {
            assert!(stderr.read_line(&mut log).unwrap() > 0, "the server did not start: {log}");
        }
        // As text or as JSON.
        let fields = log.lines().last().unwrap().replace("\":\"", "=").replace('"', " ");
        let [address, http, audiosocket, rtp] = ["address=", "http=", "audiosocket=", "rtp="].map(|name| {
            fields.split_whitespace().find_map(|field| field.strip_prefix(name)).unwrap_or_default().into()
        });
        let log = thread::spawn(move || stderr.read_to_string(&mut log).map(|_| log).unwrap());
        Self { address, http, audiosocket, rtp, child: Background(child), log: Some(log) }
    }

    pub async fn channel(&self) -> Channel {
        Endpoint::from_shared(format!("http://{}", self.address)).unwrap().connect().await.unwrap()
    }

    pub async fn client(&self) -> LanguageIdServiceClient<Channel> {
        LanguageIdServiceClient::new(self.channel().await)
    }

    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub fn signal(&self, name: &str) {
        run(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.0.id())]), &[]).succeeds();
    }

    /// Waits for it to exit; `stderr` is its whole log.
    pub fn wait(mut self) -> Ran {
        let status = self.child.0.wait().unwrap().code();
        Ran { status, stdout: String::new(), stderr: self.log.take().unwrap().join().unwrap() }
    }
}
