//! What commands put out: messages and progress on standard error, and files.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use dialtongue_core::corpus::Skipped;
use dialtongue_core::{Error, Model, Progress};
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
    for Skipped { path, reason, .. } in &skipped {
        complain(format!("skipped {path}: {reason}"));
    }
    (outcome, if skipped.iter().all(|clip| clip.is_speechless) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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

pub fn write_file(
    folder: &Path,
    name: &str,
    fill: impl FnOnce(&mut BufWriter<File>) -> std::io::Result<()>,
) -> Result<()> {
    let path = folder.join(name);
    let write = || {
        fs::create_dir_all(folder)?;
        let mut file = BufWriter::new(File::create(&path)?);
        fill(&mut file)?;
        file.flush()
    };
    write().with_context(|| path.display().to_string())
}

/// How to name a model folder, which a built-in model of the same name would hide.
pub fn model_name(folder: &Path) -> String {
    printable(if Model::built_in(folder).is_some() { Path::new(".").join(folder) } else { folder.into() }.display())
}

/// Checks the name of a file that `flag` will write. Without its own extension, it could be a
/// recording or a manifest that was meant as an input.
pub fn check_output(flag: &str, path: &Path, extensions: &[&str]) -> Result<(), Error> {
    if !path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))) {
        return Err(Error::Options(format!(
            "{flag} needs a name that ends in .{}, not {}",
            extensions[0],
            path.display()
        )));
    }
    if path.parent().is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        return Err(Error::Options(format!("there is no folder for {}", path.display())));
    }
    Ok(())
}
