//! `dialtongue models`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use dialtongue_core::whisper::Network;
use dialtongue_core::{BuiltIn, Model, corpus, train};
use dialtongue_hub::Store;
use indicatif::HumanBytes;

use crate::terminal::{model_name, printable, with_progress};
use crate::train::Data;

#[derive(Subcommand)]
pub enum Command {
    /// Show the built-in models, and whether their weights are here
    List,
    /// Fetch a model's weights now, instead of on first use
    Pull {
        #[arg(default_value = Model::DEFAULT, value_parser = built_in)]
        name: BuiltIn,
        /// Also write a model folder that needs nothing else, for a machine with no network
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Read whisper-base/model.safetensors and whisper-small/model.safetensors from this folder
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Delete a model's weights. auto's include fast's
    Remove {
        #[arg(value_parser = built_in)]
        name: BuiltIn,
    },
    /// Fit the heads and calibration of a model like auto, from labelled recordings
    Fit {
        /// The model folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Where to keep the networks' outputs, so that a second run resumes
        #[arg(long, value_name = "DIR")]
        states: PathBuf,
        /// A CSV manifest of music and noise; its language column may be empty
        #[arg(long, value_name = "CSV")]
        not_speech: Option<PathBuf>,
        #[command(flatten)]
        data: Data,
    },
}

fn built_in(name: &str) -> Result<BuiltIn, String> {
    Model::built_in(name.as_ref())
        .ok_or_else(|| format!("choose from {}", Model::BUILT_IN.map(|model| model.name).join(", ")))
}

pub fn run(command: Command) -> Result<ExitCode> {
    let store = Store::locate()?;
    match command {
        Command::List => list(&store)?,
        Command::Pull { name: BuiltIn { name, networks, .. }, out, from } => {
            out.as_deref().map(Model::check_destination).transpose()?;
            for &network in networks.iter().filter(|&&network| store.path(network).exists() && !store.holds(network)) {
                store.remove(network)?;
            }
            let model = dialtongue_hub::load_from(name.as_ref(), from.as_deref())?;
            writeln!(io::stdout(), "{name} is ready")?;
            if let Some(out) = out {
                model.save_with_networks(&out)?;
                writeln!(io::stdout(), "Wrote {0}; use it with --model {0}", model_name(&out))?;
            }
        }
        Command::Remove { name } => {
            name.networks.iter().try_for_each(|&network| store.remove(network))?;
            list(&store)?;
        }
        Command::Fit { out, states, not_speech, data } => {
            return fit(&out, &states, not_speech.as_deref(), &data);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(store: &Store) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    for BuiltIn { name, summary, networks, .. } in Model::BUILT_IN {
        let (here, missing): (Vec<Network>, Vec<Network>) = networks.iter().partition(|&&network| store.holds(network));
        let size = |network| store.path(network).metadata().map_or(0, |file| file.len());
        let status = if missing.iter().any(|&network| store.path(network).exists()) {
            "damaged; pull it again".into()
        } else if !missing.is_empty() {
            format!("{} to fetch", HumanBytes(missing.into_iter().map(|network| store.bytes_to_fetch(network)).sum()))
        } else if here.is_empty() {
            "ready".into()
        } else {
            format!("ready, {} on disk", HumanBytes(here.into_iter().map(size).sum()))
        };
        writeln!(stdout, "{name:8} {status:26} {summary}")?;
    }
    writeln!(stdout, "Weights are kept in {}", printable(store.folder().display()))
}

fn fit(out: &Path, states: &Path, not_speech: Option<&Path>, data: &Data) -> Result<ExitCode> {
    let (clips, not_speech) = (data.load()?, not_speech.map(corpus::load_not_speech).transpose()?.unwrap_or_default());
    Model::check_destination(out)?;
    let networks = Network::ALL.into_iter().map(dialtongue_hub::open).collect::<Result<_, _>>()?;
    let (model, status) =
        with_progress(|progress, skipped| train::fit_heads(networks, &clips, &not_speech, states, progress, skipped));
    model?.save(out)?;
    writeln!(io::stdout(), "Wrote {}", model_name(out))?;
    Ok(status)
}
