//! `dialtongue speaker train` and `dialtongue speaker eval`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use dialtongue_core::Error;
use dialtongue_core::corpus::load_speakers;
use dialtongue_core::speaker::{self, SpeakerMetrics, TrainedVerifier, Verifier};
use dialtongue_core::units::UnitSets;

use crate::terminal::{complain, printable, with_progress};

#[derive(Args)]
pub struct Training {
    /// The model folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace a speaker model that is there. Its speakers must then be enrolled again
    #[arg(long)]
    replace: bool,
    /// Other speakers, with two or more recordings each, to set the threshold on
    #[arg(long, value_name = "DATA")]
    dev: PathBuf,
    /// The ALISP units to find: shared or per-gender
    #[arg(long, value_name = "SETS", default_value_t = UnitSets::Shared)]
    units: UnitSets,
    /// Settles every random choice
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
    /// The world's speakers: a CSV with path and speaker columns, or a folder with one subfolder per speaker
    #[arg(value_name = "DATA")]
    world: PathBuf,
}

#[derive(Args)]
pub struct Evaluation {
    /// A folder that `speaker train` wrote
    #[arg(long, env = "DIALTONGUE_SPEAKER_MODEL", value_name = "DIR")]
    model: PathBuf,
    /// The recordings to enrol the speakers from. No profile is stored
    #[arg(long, alias = "enroll", value_name = "DATA")]
    enrol: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Other recordings, each of which is tried against every speaker
    #[arg(value_name = "DATA")]
    tests: PathBuf,
}

pub fn train(Training { out, replace, dev, units, seed, world }: Training) -> Result<ExitCode> {
    let (world, dev) = (load_speakers(&world)?, load_speakers(&dev)?);
    Verifier::check_destination(&out)?;
    if !replace && Verifier::load(&out).is_ok() {
        let risk = "holds a speaker model, and its profiles are no use without it";
        return Err(
            Error::Options(format!("{} {risk}; choose another folder, or pass --replace", out.display())).into()
        );
    }
    let (trained, status) =
        with_progress(|progress, skipped| speaker::train(&world, &dev, units, seed, progress, skipped));
    let TrainedVerifier { verifier, world_speakers, world_segments, development, warnings } = trained?;
    verifier.save(&out)?;
    warnings.iter().for_each(|warning| complain(format!("warning: {warning}")));
    writeln!(
        io::stdout(),
        "The world has {world_segments} segments of {world_speakers} speakers. On the development data:"
    )?;
    print(&development)?;
    writeln!(io::stdout(), "Wrote {}", printable(out.display()))?;
    Ok(status)
}

pub fn evaluate(Evaluation { model, enrol, json, tests }: Evaluation) -> Result<ExitCode> {
    let (verifier, enrolment, tests) = (Verifier::load(&model)?, load_speakers(&enrol)?, load_speakers(&tests)?);
    let (metrics, status) =
        with_progress(|progress, skipped| speaker::evaluate(&verifier, &enrolment, &tests, progress, skipped));
    let metrics = metrics?;
    if !metrics.not_enrolled.is_empty() {
        complain(format!(
            "warning: these are not enrolled, so they are only impostors: {}",
            metrics.not_enrolled.join(", ")
        ));
    }
    if json { writeln!(io::stdout(), "{}", serde_json::to_string(&metrics)?) } else { print(&metrics) }?;
    Ok(status)
}

fn print(metrics: &SpeakerMetrics) -> io::Result<()> {
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let rows = [
        ("speakers", metrics.speakers.to_string()),
        ("true claims", metrics.target_trials.to_string()),
        ("false claims", metrics.impostor_trials.to_string()),
        ("EER, plain", percent(metrics.plain_eer)),
        ("EER, normalised", percent(metrics.normalised_eer)),
        ("threshold", format!("{:.2}", metrics.threshold)),
        ("  true claims refused", percent(metrics.false_rejections)),
        ("  false claims accepted", percent(metrics.false_acceptances)),
    ];
    rows.iter().try_for_each(|(name, value)| writeln!(io::stdout(), "{name:24}{value:>8}"))
}
