//! `dialtongue train`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use dialtongue_core::corpus::{self, Clip};
use dialtongue_core::train::{self, LanguageSummary, TrainOptions};
use dialtongue_core::{FeatureKind, Language, Model, ScorerKind, SegmenterKind};

use crate::terminal::{complain, printable, with_progress};

#[derive(Args)]
pub struct Arguments {
    /// The model folder to write. A model that is already there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    recipe: Recipe,
    #[command(flatten)]
    data: Data,
}

#[derive(Args)]
pub struct Recipe {
    /// The languages to learn [default: all in the data]
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    languages: Vec<Language>,
    /// What the scorers listen to: mfcc
    #[arg(long, default_value_t = TrainOptions::default().features)]
    features: FeatureKind,
    /// The scorers to fuse
    #[arg(long, value_delimiter = ',', default_values_t = TrainOptions::default().scorers)]
    scorers: Vec<ScorerKind>,
    /// How the phonotactic scorer joins frames: gaussian, euclidean or frame
    #[arg(long, default_value_t = TrainOptions::default().segmenter)]
    segmenter: SegmenterKind,
    /// Gaussians in the slicer, up to 4096
    #[arg(long, value_name = "N", default_value_t = TrainOptions::default().slicer_size)]
    slicer_size: usize,
    /// Tokens in the tokenizer's alphabet, up to 512
    #[arg(long, value_name = "N", default_value_t = TrainOptions::default().tokenizer_size)]
    tokenizer_size: usize,
    /// Settles every random choice
    #[arg(long, value_name = "N", default_value_t = TrainOptions::default().seed)]
    seed: u64,
}

impl From<Recipe> for TrainOptions {
    fn from(Recipe { languages, features, scorers, segmenter, slicer_size, tokenizer_size, seed }: Recipe) -> Self {
        Self { languages, features, scorers, segmenter, slicer_size, tokenizer_size, seed }
    }
}

#[derive(Args)]
pub struct Data {
    /// A CSV with path and language columns, or a folder with one subfolder per language
    #[arg(required = true, value_name = "DATA")]
    sources: Vec<PathBuf>,
}

impl Data {
    pub fn load(&self) -> Result<Vec<Clip>> {
        Ok(self.sources.iter().map(|source| corpus::load(source)).collect::<Result<Vec<_>, _>>()?.concat())
    }
}

pub fn run(Arguments { out, recipe, data }: Arguments) -> Result<ExitCode> {
    let clips = data.load()?;
    Model::check_destination(&out)?;
    let (trained, status) = with_progress(|progress, skipped| train::train(&clips, &recipe.into(), progress, skipped));
    let trained = trained?;
    trained.model.save(&out)?;
    trained.warnings.iter().for_each(|warning| complain(format!("warning: {warning}")));

    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "language   clips  speakers  speech")?;
    for LanguageSummary { language, clips, speakers, speech_seconds } in &trained.languages {
        writeln!(stdout, "{language:8} {clips:7} {speakers:9} {:7.1} min", speech_seconds / 60.0)?;
    }
    writeln!(stdout, "Wrote {}", printable(out.display()))?;
    Ok(status)
}
