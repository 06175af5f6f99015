//! Messages and progress on standard error.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use dialtongue_core::Progress;
use dialtongue_core::corpus::Skipped;
use indicatif::{ProgressBar, ProgressStyle};

/// Escapes control characters, so that a file's name cannot steer the terminal or forge a line.
pub fn printable(text: impl Display) -> String {
    let escape = |letter: char| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() };
    text.to_string().chars().map(escape).collect()
}

pub fn complain(message: impl Display) {
    // With standard error gone, there is nowhere left to say so.
    let _ = writeln!(std::io::stderr(), "{}", printable(message));
}

/// Runs a long job with its progress shown, then lists the recordings that it left out.
/// The status is a failure if any could not be read.
pub fn with_progress<T>(job: impl FnOnce(&dyn Progress, &mut Vec<Skipped>) -> T) -> (T, ExitCode) {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}").expect("a valid template");
    let (stages, mut skipped) = (Stages(ProgressBar::new(0).with_style(style)), Vec::new());
    let outcome = job(&stages, &mut skipped);
    stages.0.finish_and_clear();
    for Skipped { path, reason } in &skipped {
        complain(format!("skipped {path}: {reason}"));
    }
    (outcome, if skipped.iter().all(Skipped::is_speechless) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A bar on a terminal, and a line for each stage in a log.
struct Stages(ProgressBar);

impl Progress for Stages {
    fn begin(&self, stage: &str, steps: usize) {
        if self.0.is_hidden() {
            complain(stage);
        }
        self.0.set_message(stage.to_owned());
        self.0.set_length(steps as u64);
        self.0.set_position(0);
    }

    fn step(&self) {
        self.0.inc(1);
    }
}
