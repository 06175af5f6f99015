//! `dialtongue salient`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use dialtongue_core::Language;
use dialtongue_core::units::{Occurrence, SalientSequence, SalientSequences};
use serde_json::json;

use crate::inputs::OneChannel;
use crate::terminal::{complain, printable};

#[derive(Args)]
pub struct Arguments {
    /// A model folder with the salient scorer
    #[arg(long, env = "DIALTONGUE_MODEL", value_name = "DIR")]
    model: PathBuf,
    /// The languages whose sequences are wanted [default: all of the model's]
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    languages: Vec<Language>,
    /// How many sequences of each language
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print a line of JSON for each
    #[arg(long)]
    json: bool,
    /// Show where these recordings, or folders of them, have the sequences
    #[arg(value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    audio: OneChannel,
}

pub fn run(Arguments { model, languages, top, json, paths, audio }: Arguments) -> Result<ExitCode> {
    let (inputs, model) = (audio.expand(&paths)?, dialtongue_hub::load(&model)?);
    let (salient, out) = (SalientSequences::of(&model, &languages, top)?, &mut io::stdout().lock());
    if inputs.is_empty() {
        list(&salient.sequences, json, out)?;
    }
    let mut status = ExitCode::SUCCESS;
    for input in inputs {
        match input.decoder(audio.heard()).and_then(|decoder| salient.find(decoder)) {
            Ok(found) if found.is_empty() => complain(format!("{}: none of the sequences is in it", input.name())),
            Ok(found) => found.iter().try_for_each(|occurrence| show(&input.name(), occurrence, json, out))?,
            Err(error) => {
                complain(format!("{}: {error}", input.name()));
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn list(sequences: &[SalientSequence], json: bool, out: &mut impl Write) -> io::Result<()> {
    if !json {
        writeln!(out, "language  its speakers  others  sequence")?;
    }
    sequences.iter().try_for_each(|SalientSequence { language, name, speakers, other_speakers, .. }| match json {
        true => writeln!(
            out,
            "{}",
            json!({"language": language, "sequence": name, "speakers": speakers, "other_speakers": other_speakers})
        ),
        false => writeln!(out, "{language:8} {speakers:13} {other_speakers:7}  {name}"),
    })
}

fn show(path: &str, Occurrence { sequence, seconds }: &Occurrence, json: bool, out: &mut impl Write) -> io::Result<()> {
    let (SalientSequence { language, name, .. }, [start, end]) =
        (sequence, [seconds.start, seconds.end].map(|time| (time * 100.0).round() / 100.0));
    match json {
        true => writeln!(
            out,
            "{}",
            json!({"path": path, "start_seconds": start, "end_seconds": end, "language": language, "sequence": name})
        ),
        false => writeln!(out, "{}: {start:.2} to {end:.2} s  {language}  {name}", printable(path)),
    }
}
