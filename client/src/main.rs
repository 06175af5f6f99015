//! `dialtongue`: the command line.

mod arpa;
mod bench;
mod call;
mod connection;
mod credentials;
mod dial;
mod eval;
mod identify;
mod inputs;
mod models;
mod palette;
mod salient;
mod speaker;
mod terminal;
mod train;
mod units;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use dialtongue_core::Error;

/// glibc's allocator hands a network's buffers back after every layer, and faulting them in again
/// costs a seventh of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
/// `mi_option_purge_delay`, which the bindings do not name. At its default of a second, buffers for
/// windows of every length pile up.
const PURGE_DELAY_OPTION: libmimalloc_sys::mi_option_t = 15;
const PURGE_DELAY_MS: std::ffi::c_long = 50;

/// Tells which language is spoken in telephone audio.
#[derive(Parser)]
#[command(version, max_term_width = 100)]
enum Command {
    /// Tell the language of recordings, or of audio on standard input
    Identify(identify::Arguments),
    /// Play a recording to a server at the pace of a call, as a gateway would
    Call(call::Arguments),
    /// Measure how many live calls a server holds
    Bench(bench::Arguments),
    /// Train a model, or teach one new languages, from recordings labelled with their language
    Train(train::Arguments),
    /// Measure a model on labelled recordings
    Eval(eval::Arguments),
    /// Measure training options, by training on some speakers and testing on the others
    CrossValidate(eval::CrossValidation),
    /// Label a recording with ALISP units or Gaussian segments
    Units(units::Arguments),
    /// List each language's most salient sequences of units, and find them in recordings
    Salient(salient::Arguments),
    /// Enrol speakers, and verify claims to be them. This is not strong authentication
    #[command(subcommand)]
    Speaker(speaker::Command),
    /// List, fetch and remove the built-in models' weights
    #[command(subcommand)]
    Models(models::Command),
    /// Swap a model's trigram models with n-gram toolkits
    #[command(subcommand)]
    Arpa(arpa::Command),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    // SAFETY: no other thread has started.
    unsafe { libmimalloc_sys::mi_option_set(PURGE_DELAY_OPTION, PURGE_DELAY_MS) };
    dialtongue_hub::crypto();
    let outcome = match Command::parse() {
        Command::Identify(arguments) => identify::run(arguments),
        Command::Call(arguments) => call::run(arguments),
        Command::Bench(arguments) => bench::run(arguments),
        Command::Train(arguments) => train::run(arguments),
        Command::Eval(arguments) => eval::run(arguments),
        Command::CrossValidate(arguments) => eval::cross_validate(arguments),
        Command::Units(arguments) => units::run(arguments),
        Command::Salient(arguments) => salient::run(arguments),
        Command::Speaker(command) => speaker::run(command),
        Command::Models(command) => models::run(command),
        Command::Arpa(command) => arpa::run(command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "dialtongue", &mut script);
            std::io::stdout().write_all(&script).map(|()| ExitCode::SUCCESS).map_err(Into::into)
        }
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` has all that it wanted.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::complain(format!("dialtongue: {error:#}"));
        ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Options(_))) { 2 } else { 1 })
    })
}
