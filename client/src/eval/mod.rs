//! `dialtongue eval` and `dialtongue cross-validate`.

mod charts;
mod report;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use dialtongue_core::eval::{self, Evaluation, Metrics};
use dialtongue_core::{Language, Model};

use crate::terminal::{check_output, with_progress};
use crate::train::{Data, Recipe};

const CONFUSIONS_SHOWN: usize = 8;

/// A row's name, and its cell for one length of trial.
type Row = (&'static str, fn(&Metrics) -> String);

const SUMMARY: [Row; 12] = [
    ("", |metrics| format!("{} s", metrics.seconds)),
    ("trials", |metrics| metrics.trials.to_string()),
    ("accuracy", |metrics| percent(metrics.accuracy)),
    ("unanswered", |metrics| percent(metrics.unanswered)),
    ("identified", |metrics| percent(metrics.identified)),
    ("  of those, right", |metrics| percent(metrics.precision)),
    ("pooled EER", |metrics| percent(metrics.pooled_eer)),
    ("  95% interval", |metrics| interval(metrics.pooled_eer_interval)),
    ("Cavg", |metrics| decimal(metrics.cavg)),
    ("Cllr, bits", |metrics| decimal(metrics.cllr)),
    ("  calibration loss", |metrics| decimal(metrics.calibration_loss)),
    ("calibration error", |metrics| decimal(metrics.ece)),
];

#[derive(Args)]
pub struct Arguments {
    /// A built-in model or a model folder
    #[arg(long, env = "DIALTONGUE_MODEL", value_name = "NAME|DIR", default_value = Model::DEFAULT)]
    model: PathBuf,
    /// The candidates, and the clips to use [default: all of the model's languages]
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    languages: Vec<Language>,
    #[command(flatten)]
    trials: Trials,
    #[command(flatten)]
    data: Data,
}

#[derive(Args)]
pub struct CrossValidation {
    /// How many groups to deal the speakers into
    #[arg(long, value_name = "N", default_value_t = 5)]
    folds: usize,
    #[command(flatten)]
    recipe: Recipe,
    #[command(flatten)]
    trials: Trials,
    #[command(flatten)]
    data: Data,
}

#[derive(Args)]
struct Trials {
    /// Lengths of trial. Under 10 s, a trial is the start of one clip; from 10 s, clips are joined
    #[arg(long, value_delimiter = ',', default_value = "3,10,30")]
    seconds: Vec<f64>,
    /// Print one JSON object, with every confusion
    #[arg(long)]
    json: bool,
    /// Also write a page with curves, a confusion matrix and the worst clips
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Trials {
    fn check(&self) -> Result<()> {
        Ok(self.report.iter().try_for_each(|path| check_output("--report", path, &["html", "htm"]))?)
    }

    fn show(&self, subject: &str, data: &Data, evaluation: &Evaluation) -> Result<()> {
        let written = self.report.iter().try_for_each(|path| report::write(path, subject, &data.sources, evaluation));
        let printed = print(evaluation, self.json);
        written.and(printed.map_err(Into::into))
    }
}

pub fn run(Arguments { model, languages, trials, data }: Arguments) -> Result<ExitCode> {
    trials.check()?;
    let (subject, clips, model) = (model.display().to_string(), data.load()?, dialtongue_hub::load(&model)?);
    let (evaluation, status) = with_progress(|progress, skipped| {
        eval::evaluate(&model, &clips, &languages, &trials.seconds, progress, skipped)
    });
    trials.show(&subject, &data, &evaluation?)?;
    Ok(status)
}

pub fn cross_validate(CrossValidation { folds, recipe, trials, data }: CrossValidation) -> Result<ExitCode> {
    trials.check()?;
    let (options, clips) = (recipe.into(), data.load()?);
    let (evaluation, status) = with_progress(|progress, skipped| {
        eval::cross_validate(&clips, &options, &dialtongue_hub::open, folds, &trials.seconds, progress, skipped)
    });
    trials.show(&format!("cross-validation in {folds} folds"), &data, &evaluation?)?;
    Ok(status)
}

fn print(evaluation: &Evaluation, json: bool) -> io::Result<()> {
    let out = &mut io::stdout().lock();
    if json {
        return writeln!(out, "{}", serde_json::to_string(evaluation)?);
    }
    writeln!(out, "Candidates: {}", Language::join(&evaluation.candidates))?;
    if !evaluation.unknown_languages.is_empty() {
        writeln!(out, "Left out, as the model does not know them: {}", Language::join(&evaluation.unknown_languages))?;
    }
    print_summary(out, &evaluation.results)?;
    print_languages(out, evaluation)?;
    print_confusions(out, &evaluation.results)
}

fn print_summary(out: &mut impl Write, results: &[Metrics]) -> io::Result<()> {
    writeln!(out)?;
    SUMMARY.into_iter().try_for_each(|(name, cell)| print_row(out, name, results.iter().map(cell)))
}

fn print_languages(out: &mut impl Write, Evaluation { candidates, results, .. }: &Evaluation) -> io::Result<()> {
    writeln!(out, "\nAccuracy, then EER, by language")?;
    for language in candidates {
        let own = || results.iter().map(|metrics| metrics.languages.iter().find(|own| own.language == *language));
        if own().any(|own| own.is_some()) {
            let cells = own().map(|own| (own.map(|own| own.accuracy), own.and_then(|own| own.eer)));
            print_row(
                out,
                language.as_str(),
                cells.map(|(accuracy, eer)| format!("{} {:>6}", percent(accuracy), percent(eer))),
            )?;
        }
    }
    Ok(())
}

fn print_confusions(out: &mut impl Write, results: &[Metrics]) -> io::Result<()> {
    writeln!(out, "\nCommonest confusions")?;
    for Metrics { seconds, confusions, trials, .. } in results {
        let shown = confusions.iter().take(CONFUSIONS_SHOWN).map(|confusion| {
            let taken_for = confusion.taken_for.as_ref().map_or("no answer", Language::as_str);
            format!("{} as {taken_for} ({})", confusion.language, confusion.trials)
        });
        match (trials, confusions.len()) {
            (0, _) => writeln!(out, "{seconds} s: there is too little audio for a trial")?,
            (_, 0) => writeln!(out, "{seconds} s: none")?,
            _ => writeln!(out, "{seconds} s: {}", Vec::from_iter(shown).join(", "))?,
        }
    }
    Ok(())
}

fn print_row(out: &mut impl Write, name: &str, cells: impl Iterator<Item = String>) -> io::Result<()> {
    writeln!(out, "{name:18}{}", String::from_iter(cells.map(|cell| format!("{cell:>17}"))))
}

fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

fn interval(shares: Option<[f64; 2]>) -> String {
    shares.map_or("-".into(), |[low, high]| format!("{:.1}-{:.1}%", 100.0 * low, 100.0 * high))
}

fn decimal(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.3}"))
}
