//! `dialtongue speaker`.

mod desk;
mod model;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use dialtongue_core::speaker::{Enrolled, Verdict};
use dialtongue_core::{Error, is_audio_path};
use rayon::prelude::*;
use serde::Serialize;

use self::desk::{Desk, Place};
use crate::inputs::OneChannel;
use crate::terminal::{complain, printable};

/// Recordings that are verified together before their results are printed.
const INPUTS_PER_BATCH: usize = 32;
const REJECTED_STATUS: u8 = 3;

#[derive(Subcommand)]
pub enum Command {
    /// Make a speaker model: ALISP units, a world dictionary and a threshold
    Train(model::Training),
    /// Store a speaker's profile, from 10 s of their speech or, better, two minutes
    #[command(alias = "enroll")]
    Enrol {
        #[command(flatten)]
        claim: Claim,
        /// Replace the profile if the name is taken
        #[arg(long)]
        replace: bool,
    },
    /// Tell whether recordings are of an enrolled speaker. The status is 0 if all are accepted, and 3 if one is rejected
    Verify {
        #[command(flatten)]
        claim: Claim,
        /// The score that a claim needs [default: the model's]
        #[arg(long, value_name = "SCORE", allow_negative_numbers = true)]
        threshold: Option<f64>,
        /// Print a line of JSON for each recording
        #[arg(long)]
        json: bool,
    },
    /// Measure a speaker model on labelled recordings
    Eval(model::Evaluation),
    /// Show the enrolled speakers
    List {
        #[command(flatten)]
        place: Place,
        /// Print a line of JSON for each
        #[arg(long)]
        json: bool,
    },
    /// Remove a speaker's profile
    Delete {
        #[command(flatten)]
        place: Place,
        /// The speaker's name
        name: String,
    },
}

#[derive(Args)]
pub struct Claim {
    /// A folder that `speaker train` wrote
    #[arg(long, env = "DIALTONGUE_SPEAKER_MODEL", value_name = "DIR")]
    model: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
    /// The speaker's name
    name: String,
    /// Recordings, folders of them, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR|-")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    audio: OneChannel,
}

#[derive(Serialize)]
struct Line<'a> {
    path: String,
    #[serde(flatten)]
    verdict: Option<&'a Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub fn run(command: Command) -> Result<ExitCode> {
    let succeeded = match command {
        Command::Train(training) => return model::train(training),
        Command::Eval(evaluation) => return model::evaluate(evaluation),
        Command::Enrol { claim: Claim { model, place, name, paths, audio }, replace } => {
            if is_audio_path(name.as_ref()) && Path::new(&name).is_file() {
                return Err(Error::Options(format!("{name} is a recording; the speaker's name comes first")).into());
            }
            let enrolled =
                Desk::open(place, true)?.enrol(model, &name, &audio.expand(&paths)?, audio.heard(), replace)?;
            writeln!(io::stdout(), "Enrolled {}", describe(&enrolled)).map(|()| true)?
        }
        Command::Verify { claim, threshold, json } => return verify(claim, threshold, json),
        Command::List { place, json } => {
            let (speakers, faults) = Desk::open(place, false)?.list()?;
            for enrolled in speakers {
                writeln!(
                    io::stdout(),
                    "{}",
                    if json { serde_json::to_string(&enrolled)? } else { describe(&enrolled) }
                )?;
            }
            faults.iter().for_each(complain);
            faults.is_empty()
        }
        Command::Delete { place, name } => {
            Desk::open(place, false)?.delete(&name)?;
            writeln!(io::stdout(), "Deleted {}", printable(name)).map(|()| true)?
        }
    };
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe(Enrolled { speaker, speech_seconds }: &Enrolled) -> String {
    format!("{}, from {speech_seconds:.1} s of speech", printable(speaker))
}

fn verify(Claim { model, place, name, paths, audio }: Claim, threshold: Option<f64>, json: bool) -> Result<ExitCode> {
    let (inputs, desk) = (audio.expand(&paths)?, Desk::open(place, false)?);
    let judge = desk.judge(model, &name, audio.heard(), threshold)?;
    let (mut has_failed, mut has_rejected) = (false, false);
    for batch in inputs.chunks(INPUTS_PER_BATCH) {
        for (input, verdict) in batch.iter().zip(batch.par_iter().map(&judge).collect::<Vec<_>>()) {
            let (path, error) = (input.name(), verdict.as_ref().err().map(|error| format!("{error:#}")));
            let text = match &verdict {
                _ if json => serde_json::to_string(&Line { path, verdict: verdict.as_ref().ok(), error })?,
                Ok(Verdict { accepted, score, threshold, speech_seconds, .. }) => printable(format!(
                    "{path}: {}, with a score of {score:.1} against {threshold:.1}, from {speech_seconds:.1} s of speech",
                    if *accepted { "accepted" } else { "rejected" }
                )),
                Err(error) => {
                    complain(format!("{path}: {error:#}"));
                    has_failed = true;
                    continue;
                }
            };
            // A closed pipe must not end in the status of an accepted claim.
            has_failed |= writeln!(io::stdout(), "{text}").is_err() || verdict.is_err();
            has_rejected |= verdict.is_ok_and(|verdict| !verdict.accepted);
        }
    }
    Ok(if has_failed {
        ExitCode::FAILURE
    } else if has_rejected {
        REJECTED_STATUS.into()
    } else {
        ExitCode::SUCCESS
    })
}
