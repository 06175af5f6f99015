//! `dialtongue identify`: judges many inputs at once, and prints them in the order given.

mod live;
mod local;
mod options;
mod output;
mod plot;
mod remote;
mod timeline;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::Result;
use clap::Args;
use dialtongue_core::{Event, Model, Outcome};

use self::local::Local;
use self::options::Judging;
pub use self::output::plain_line;
use self::output::{Output, Shown};
use self::remote::Remote;
use crate::credentials::Credentials;
use crate::inputs::{Headerless, Input};
use crate::terminal::complain;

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
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    shown: Shown,
    #[command(flatten)]
    headerless: Headerless,
    #[command(flatten)]
    credentials: Credentials,
}

/// The engine, in this process or behind a server.
trait Engine: Send + Sync + 'static {
    /// Passes each update and final report to `emit`.
    fn identify(&self, input: &Input, emit: &dyn Fn(Event)) -> Result<()>;

    /// How many inputs keep it busy; 0 for one on each core.
    fn threads(&self) -> usize;
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let inputs = arguments.headerless.expand(&arguments.paths)?;
    let mut output = Output::new(&arguments.shown, inputs.len())?;
    // With several, a thread that waited for its helpers could take up a later input, which waits to be printed.
    let is_alone = inputs.len() == 1;
    let options = arguments.judging.into_options(arguments.shown.raw_scores, !output.wants_updates(), is_alone);
    // Leaked, so that the process can end while a worker still waits on a pipe.
    let engine: &dyn Engine = match &arguments.server {
        Some(url) => {
            Box::leak(Box::new(Remote::connect(url, &arguments.credentials, arguments.model.as_deref(), options)?))
        }
        None => Box::leak(Box::new(Local::load(&arguments.model.unwrap_or(Model::DEFAULT.into()), options)?)),
    };

    let pool = rayon::ThreadPoolBuilder::new().num_threads(engine.threads()).build()?;
    let start = |input: Input| {
        let (sender, events) = mpsc::sync_channel(EVENTS_AHEAD);
        let (name, is_guessed) = (input.name(), input.is_format_guessed);
        // First in, first out: the input being printed is never left waiting behind later ones.
        pool.spawn_fifo(move || {
            if let Err(error) = engine.identify(&input, &|event| drop(sender.send(Ok(event)))) {
                drop(sender.send(Err(error)));
            }
        });
        (name, is_guessed, events)
    };
    let mut waiting = inputs.into_iter().map(start);
    let mut started: VecDeque<_> = waiting.by_ref().take(INPUTS_AHEAD).collect();
    let mut status = ExitCode::SUCCESS;
    while let Some((name, is_guessed, events)) = started.pop_front() {
        for event in events {
            match event {
                Ok(event) => {
                    let is_silent = matches!(&event, Event::Final(report) if report.outcome == Outcome::NoSpeech);
                    if is_silent && is_guessed {
                        complain(format!("{name}: it was read as 16 bits at 8 kHz; if it is not, pass --encoding"));
                    }
                    output.event(&name, event)?;
                }
                Err(error) => {
                    output.failure(&name, &format!("{error:#}"))?;
                    status = ExitCode::FAILURE;
                }
            }
        }
        output.end_input(&name)?;
        started.extend(waiting.next());
    }
    output.finish()?;
    Ok(status)
}
