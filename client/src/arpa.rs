//! `dialtongue arpa`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args, Subcommand};
use dialtongue_core::arpa::LanguageModels;
use dialtongue_core::corpus::{self, Clip};
use dialtongue_core::{Language, Model, read_text, train};
use rayon::prelude::*;

use crate::terminal::{with_progress, write_file};
use crate::train::Data;

const CLIPS_PER_BATCH: usize = 256;

#[derive(Subcommand)]
pub enum Command {
    /// Write each language's trigram model as TAG.arpa
    Export(Folders),
    /// Write each language's recordings as TAG.txt, a line of tokens for each, to train on
    Tokens {
        #[command(flatten)]
        folders: Folders,
        #[command(flatten)]
        data: Data,
    },
    /// Make a copy of a model with trigram models from files named TAG.arpa
    #[command(group = ArgGroup::new("calibration").required(true))]
    Import {
        #[command(flatten)]
        folders: Folders,
        /// Recordings of speakers that neither model was trained on, to fit the probabilities again
        #[arg(long, value_name = "DATA", group = "calibration")]
        calibrate_on: Option<PathBuf>,
        /// Keep the calibration, which is right only if the new scores are much like the old
        #[arg(long, group = "calibration")]
        keep_calibration: bool,
        #[arg(required = true, value_name = "TAG.arpa")]
        files: Vec<PathBuf>,
    },
}

#[derive(Args)]
pub struct Folders {
    /// A built-in model or a model folder
    #[arg(long, env = "DIALTONGUE_MODEL", value_name = "NAME|DIR", default_value = "classic")]
    model: PathBuf,
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(command: Command) -> Result<ExitCode> {
    let (Command::Export(folders) | Command::Tokens { folders, .. } | Command::Import { folders, .. }) = &command;
    let (model, out) = (dialtongue_hub::load(&folders.model)?, &folders.out);
    let models = LanguageModels::of(&model)?;
    match &command {
        Command::Export(_) => {
            for (position, language) in model.languages().iter().enumerate() {
                write_file(out, &format!("{language}.arpa"), |file| models.export(position, file))?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Command::Tokens { data, .. } => write_tokens(&models, &data.load()?, out),
        Command::Import { calibrate_on, files, .. } => import(&models, files, calibrate_on.as_deref(), out),
    }
}

fn write_tokens(models: &LanguageModels, clips: &[Clip], out: &Path) -> Result<ExitCode> {
    let (written, status) = with_progress(|progress, skipped| {
        progress.begin("Tokenizing the recordings", clips.len());
        corpus::languages(clips).iter().try_for_each(|language| {
            let own: Vec<_> = clips.iter().filter(|clip| clip.language == *language).collect();
            write_file(out, &format!("{language}.txt"), |file| {
                for batch in own.chunks(CLIPS_PER_BATCH) {
                    let lines: Vec<_> = batch.par_iter().map(|clip| models.transcribe(clip)).collect();
                    for (clip, line) in batch.iter().zip(lines) {
                        progress.step();
                        match line {
                            Ok(line) => writeln!(file, "{line}")?,
                            Err(error) => skipped.push(clip.skipped(error)),
                        }
                    }
                }
                Ok(())
            })
        })
    });
    written.map(|()| status)
}

fn import(models: &LanguageModels, files: &[PathBuf], calibrate_on: Option<&Path>, out: &Path) -> Result<ExitCode> {
    Model::check_destination(out)?;
    let read = |path: &PathBuf| -> Result<(Language, String)> {
        let tag = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok((tag.parse().with_context(|| format!("{} must be named TAG.arpa", path.display()))?, read_text(path)?))
    };
    let model = models.import(&files.iter().map(read).collect::<Result<Vec<_>>>()?)?;
    let (model, status) = with_progress(|progress, skipped| match calibrate_on {
        Some(data) => train::recalibrate(&model, &corpus::load(data)?, progress, skipped),
        None => Ok(model),
    });
    model?.save(out)?;
    Ok(status)
}
