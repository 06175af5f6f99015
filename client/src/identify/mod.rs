//! `dialtongue identify`: judges many inputs at once, and prints them in the order given.

mod inputs;
mod live;
mod local;
mod output;
mod remote;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::Result;
use clap::Args;
use dialtongue_core::{CallOptions, Encoding, Event, Language, Model, RawFormat, SessionOptions};

use self::inputs::Input;
use self::local::Local;
use self::output::Output;
use self::remote::Remote;

/// Inputs started ahead of the one being printed, so that one long file does not idle the cores.
const INPUTS_AHEAD: usize = 1_024;
/// An input that is not yet being printed waits once it has this many events, which bounds memory.
const EVENTS_AHEAD: usize = 32;

#[derive(Args)]
pub struct Arguments {
    /// A built-in model or a model folder; with --server, one of its models [default: auto]
    #[arg(long, env = "DIALTONGUE_MODEL", value_name = "NAME|DIR")]
    model: Option<PathBuf>,
    /// Stream the audio to this server, such as http://127.0.0.1:50051
    #[arg(long, env = "DIALTONGUE_SERVER", value_name = "URL")]
    server: Option<String>,
    /// The candidates [default: all of the model's languages]
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    languages: Vec<Language>,
    /// Read only the first N seconds of each file
    #[arg(long, value_name = "N")]
    max_seconds: Option<f64>,
    /// Print a line of JSON for each file and channel
    #[arg(long)]
    json: bool,
    /// Also print a line for every update, as the speech is scored
    #[arg(long)]
    updates: bool,
    /// Add each scorer's own value to the JSON
    #[arg(long, requires = "json")]
    raw_scores: bool,
    /// For headerless audio: mulaw, alaw, linear16 or float32
    #[arg(long)]
    encoding: Option<Encoding>,
    /// For headerless audio: its sample rate [default: 8000 for mulaw and alaw]
    #[arg(long, value_name = "HZ", requires = "encoding")]
    rate: Option<u32>,
    /// For headerless audio: its interleaved channels [default: 1]
    #[arg(long, value_name = "N", requires = "encoding")]
    channels: Option<u32>,
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
}

/// The engine, in this process or behind a server.
trait Engine: Send + Sync + 'static {
    /// Passes each update and final report to `emit`.
    fn identify(&self, input: &Input, emit: &dyn Fn(Event)) -> Result<()>;

    /// How many inputs keep it busy; 0 for one on each core.
    fn threads(&self) -> usize;
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let raw =
        arguments.encoding.map(|encoding| RawFormat::new(encoding, arguments.rate, arguments.channels)).transpose()?;
    let inputs = inputs::expand(&arguments.paths, raw)?;
    let mut output = Output::new(arguments.json, arguments.updates, inputs.len());
    let options = CallOptions {
        session: SessionOptions {
            languages: arguments.languages,
            raw_scores: arguments.raw_scores,
            final_only: !output.wants_updates(),
        },
        max_seconds: arguments.max_seconds,
    };
    // Leaked, so that the process can end while a worker still waits on a pipe.
    let engine: &dyn Engine = match &arguments.server {
        Some(url) => Box::leak(Box::new(Remote::connect(url, arguments.model.as_deref(), options)?)),
        None => Box::leak(Box::new(Local::load(&arguments.model.unwrap_or(Model::DEFAULT.into()), options)?)),
    };

    let pool = rayon::ThreadPoolBuilder::new().num_threads(engine.threads()).build()?;
    let start = |input: Input| {
        let (sender, events) = mpsc::sync_channel(EVENTS_AHEAD);
        let name = input.name();
        // First in, first out: the input being printed is never left waiting behind later ones.
        pool.spawn_fifo(move || {
            if let Err(error) = engine.identify(&input, &|event| drop(sender.send(Ok(event)))) {
                drop(sender.send(Err(error)));
            }
        });
        (name, events)
    };
    let mut waiting = inputs.into_iter().map(start);
    let mut started: VecDeque<_> = waiting.by_ref().take(INPUTS_AHEAD).collect();
    let mut status = ExitCode::SUCCESS;
    while let Some((name, events)) = started.pop_front() {
        for event in events {
            match event {
                Ok(event) => output.event(&name, event)?,
                Err(error) => {
                    output.failure(&name, &format!("{error:#}"))?;
                    status = ExitCode::FAILURE;
                }
            }
        }
        started.extend(waiting.next());
    }
    Ok(status)
}
