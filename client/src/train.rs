//! `dialtongue train`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use dialtongue_core::corpus::{self, Clip};
use dialtongue_core::train::{
    self, FeatureKind, LanguageSummary, SalientRule, ScorerKind, SegmenterKind, TrainOptions,
};
use dialtongue_core::units::UnitSets;
use dialtongue_core::whisper::Network;
use dialtongue_core::{Language, Model};

use crate::terminal::{complain, model_name, with_progress};

#[derive(Args)]
pub struct Arguments {
    /// The model folder to write. A model that is already there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Teach the data's languages to this model, in place of training a new one: auto, fast, or a folder made so
    #[arg(long, value_name = "NAME|DIR", conflicts_with_all = ["features", "scorers", "segmenter", "slicer_size",
        "tokenizer_sizes", "units", "salient_rule", "salient_length", "n_best"])]
    from: Option<PathBuf>,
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
    /// What the scorers listen to: mfcc, or encoder for Whisper's
    #[arg(long, default_value_t = TrainOptions::default().features)]
    features: FeatureKind,
    /// The scorers to fuse, of phonotactic, acoustic and salient
    #[arg(long, value_delimiter = ',', default_values_t = TrainOptions::default().scorers)]
    scorers: Vec<ScorerKind>,
    /// How the phonotactic scorer joins frames: gaussian, euclidean or frame
    #[arg(long, default_value_t = TrainOptions::default().segmenter)]
    segmenter: SegmenterKind,
    /// Gaussians in the slicer, up to 4096
    #[arg(long, value_name = "N", default_value_t = TrainOptions::default().slicer_size)]
    slicer_size: usize,
    /// Tokens in the tokenizer's alphabet, up to 512. Several sizes run in parallel and are fused
    /// [default: 128, or 512 with encoder features]
    #[arg(long = "tokenizer-size", value_delimiter = ',', value_name = "N")]
    tokenizer_sizes: Vec<usize>,
    /// Find ALISP units: shared, per-gender or parallel [default: parallel for the salient scorer, shared
    /// with its longest rule, else none]
    #[arg(long, value_name = "SETS")]
    units: Option<UnitSets>,
    /// How salient sequences are judged: weighted or longest
    #[arg(long, value_name = "RULE", default_value_t = TrainOptions::default().salient_rule)]
    salient_rule: SalientRule,
    /// Units in the longest salient sequence [default and most: 16, or 4 with the longest rule]
    #[arg(long, value_name = "N")]
    salient_length: Option<usize>,
    /// Decodings to look for salient sequences in, up to 32 [default: 8, or 1 with the longest rule]
    #[arg(long, value_name = "N")]
    n_best: Option<usize>,
    /// Settles every random choice
    #[arg(long, value_name = "N", default_value_t = TrainOptions::default().seed)]
    seed: u64,
}

impl From<Recipe> for TrainOptions {
    fn from(recipe: Recipe) -> Self {
        Self {
            languages: recipe.languages,
            features: recipe.features,
            scorers: recipe.scorers,
            segmenter: recipe.segmenter,
            slicer_size: recipe.slicer_size,
            tokenizer_sizes: recipe.tokenizer_sizes,
            units: recipe.units,
            salient_rule: recipe.salient_rule,
            salient_length: recipe.salient_length,
            n_best: recipe.n_best,
            seed: recipe.seed,
        }
    }
}

#[derive(Args)]
pub struct Data {
    /// A CSV with path and language columns, or a folder with one subfolder per language
    #[arg(required = true, value_name = "DATA")]
    pub sources: Vec<PathBuf>,
}

impl Data {
    pub fn load(&self) -> Result<Vec<Clip>> {
        Ok(self.sources.iter().map(|source| corpus::load(source)).collect::<Result<Vec<_>, _>>()?.concat())
    }
}

pub fn run(Arguments { out, from, recipe, data }: Arguments) -> Result<ExitCode> {
    let (clips, options) = (data.load()?, TrainOptions::from(recipe));
    Model::check_destination(&out)?;
    let pupil = from.as_deref().map(dialtongue_hub::load).transpose()?;
    let (trained, status) = with_progress(|progress, skipped| match &pupil {
        Some(pupil) => train::teach(pupil, &clips, &options.languages, options.seed, progress, skipped),
        None => train::train(&clips, &options, &dialtongue_hub::open, progress, skipped),
    });
    let trained = trained?;
    // A folder that was made for a machine with no network must stay fit for one.
    match from.is_some_and(|from| from.join(Network::Base.file_name()).exists()) {
        true => trained.model.save_with_networks(&out)?,
        false => trained.model.save(&out)?,
    }
    trained.warnings.iter().for_each(|warning| complain(format!("warning: {warning}")));

    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "language   clips  speakers       speech  held out")?;
    for LanguageSummary { language, clips, speakers, speech_seconds, accuracy } in &trained.languages {
        let (minutes, percent) = (speech_seconds / 60.0, 100.0 * accuracy);
        writeln!(stdout, "{language:8} {clips:7} {speakers:9} {minutes:8.1} min {percent:8.1}%")?;
    }
    trained.forecast.iter().try_for_each(|line| writeln!(stdout, "{line}"))?;
    writeln!(stdout, "Wrote {0}; use it with --model {0}", model_name(&out))?;
    Ok(status)
}
