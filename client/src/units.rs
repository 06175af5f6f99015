//! `dialtongue units`.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use dialtongue_core::units::{Label, LabelKind, Labeller};
use dialtongue_core::{Channels, Error};
use rayon::prelude::*;

use crate::inputs::{Input, OneChannel};
use crate::terminal::{complain, write_file};

/// HTK counts time in steps of 100 ns.
const HTK_STEPS_PER_SECOND: f64 = 1e7;

#[derive(Args)]
pub struct Arguments {
    /// classic, or a model folder that `train` wrote
    #[arg(long, value_name = "NAME|DIR", default_value = "classic")]
    model: PathBuf,
    /// alisp for ALISP units, or gaussian for the phonotactic scorer's segments
    #[arg(long, default_value_t = LabelKind::Alisp)]
    kind: LabelKind,
    /// The form of the labels [default: lab, or both with --out]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Write NAME.KIND.lab and NAME.KIND.txt in this folder, in place of printing
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A recording, or - for standard input. With --out, several, or folders of them
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    audio: OneChannel,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// HTK's, which WaveSurfer also reads
    Lab,
    /// For File > Import > Labels
    Audacity,
}

impl Format {
    fn extension(self) -> &'static str {
        match self {
            Self::Lab => "lab",
            Self::Audacity => "txt",
        }
    }

    fn write(self, labels: &[Label], out: &mut impl Write) -> io::Result<()> {
        labels.iter().try_for_each(|Label { seconds, name }| match (self, seconds.start, seconds.end) {
            (Self::Lab, start, end) => {
                writeln!(out, "{:.0} {:.0} {name}", start * HTK_STEPS_PER_SECOND, end * HTK_STEPS_PER_SECOND)
            }
            (Self::Audacity, start, end) => writeln!(out, "{start:.6}\t{end:.6}\t{name}"),
        })
    }
}

pub fn run(Arguments { model, kind, format, out, paths, audio }: Arguments) -> Result<ExitCode> {
    let (inputs, model) = (audio.expand(&paths)?, dialtongue_hub::load(&model)?);
    let labeller = Labeller::new(&model, kind)?;
    let stem = |input: &Input| Path::new(&input.name()).file_stem().unwrap_or_default().display().to_string();
    if out.is_none() && inputs.len() > 1 {
        return Err(Error::Options("the labels of several recordings need a folder; pass --out".into()).into());
    }
    let mut stems = BTreeMap::new();
    for input in &inputs {
        if let Some(twin) = stems.insert(stem(input).to_lowercase(), input.name()) {
            let both = format!("{twin} and {}", input.name());
            return Err(
                Error::Options(format!("the labels of {both} would have one name; give each its own --out")).into()
            );
        }
    }
    let channel = if let Channels::Only(number) = audio.heard() { format!(".{number}") } else { String::new() };

    let label = |input: &Input| -> Result<()> {
        let labels = labeller.labels(input.decoder(audio.heard())?)?;
        if labels.is_empty() {
            complain(format!("{}: no speech was found, so there are no labels", input.name()));
        }
        let Some(folder) = &out else {
            let mut stdout = BufWriter::new(io::stdout().lock());
            return Ok(format.unwrap_or(Format::Lab).write(&labels, &mut stdout).and_then(|()| stdout.flush())?);
        };
        let name = if input.name() == "-" { "stdin".into() } else { stem(input) };
        format.as_ref().map_or(Format::value_variants(), std::slice::from_ref).iter().try_for_each(|format| {
            write_file(folder, &format!("{name}{channel}.{kind}.{}", format.extension()), |file| {
                format.write(&labels, file)
            })
        })
    };
    let mut status = ExitCode::SUCCESS;
    for (input, outcome) in inputs.iter().zip(inputs.par_iter().map(label).collect::<Vec<_>>()) {
        match outcome.map_err(|error| error.context(input.name())) {
            Err(error) if inputs.len() == 1 => return Err(error),
            Err(error) => (_, status) = (complain(format!("{error:#}")), ExitCode::FAILURE),
            Ok(()) => {}
        }
    }
    Ok(status)
}
