//! `--report`: one HTML page that needs no other file, no script and no network.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dialtongue_core::Language;
use dialtongue_core::corpus::Clip;
use dialtongue_core::eval::{Evaluation, Metrics, WorstTrial};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{SUMMARY, charts, percent};

/// `subject` says what was measured, and on what.
pub fn write(path: &Path, subject: &str, data: &[PathBuf], evaluation: &Evaluation) -> Result<()> {
    let mut results = Vec::from_iter(&evaluation.results);
    results.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let figures = [
        (
            charts::accuracy(&results)?,
            "Accuracy against seconds.",
            "How often the top language is right, and how often there is an answer.",
        ),
        (
            charts::detection(&results)?,
            "DET curves.",
            "All languages pooled. Each meets the diagonal at its equal error rate.",
        ),
        (
            charts::reliability(&results)?,
            "Reliability.",
            "Points under the diagonal are too confident. Few trials make them jump.",
        ),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Dialtongue: " (subject) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { "Dialtongue: " (subject) }
                p { "On " (Vec::from_iter(data.iter().map(|path| path.display().to_string())).join(", ")) "." }
                p { "Candidates: " (Language::join(&evaluation.candidates)) "." }
                @if !evaluation.unknown_languages.is_empty() {
                    p { "Left out, as the model does not know them: " (Language::join(&evaluation.unknown_languages)) "." }
                }
                .wide { table {
                    @for (name, cell) in SUMMARY {
                        tr { th scope="row" { (name) } @for metrics in &results {
                            @if name.is_empty() { th scope="col" { (cell(metrics)) } } @else { td { (cell(metrics)) } }
                        } }
                    }
                } }
                h2 { "Curves" }
                .charts { @for (chart, name, caption) in figures {
                    figure { (PreEscaped(chart)) figcaption { b { (name) } " " (caption) } }
                } }
                h2 { "Confusion matrix" }
                p { "A row for each label, and a column for each top-scoring language. A dash is for no answer." }
                (by_length(&results, confusions))
                h2 { "Worst clips" }
                p { "The mistakes that gave the label the least probability. Some may be wrong labels." }
                (by_length(&results, worst))
            }
        }
    };
    std::fs::write(path, page.into_string()).with_context(|| format!("cannot write {}", path.display()))
}

fn by_length(results: &[&Metrics], content: fn(&Metrics) -> Markup) -> Markup {
    html! { @for (index, metrics) in results.iter().enumerate() {
        details open[index == 0] { summary { (metrics.seconds) " s, " (metrics.trials) " trials" } .wide { (content(metrics)) } }
    } }
}

fn confusions(Metrics { languages, confusions, .. }: &Metrics) -> Markup {
    let mut columns = Vec::from_iter(languages.iter().map(|own| Some(&own.language)));
    let mut others = Vec::from_iter(
        confusions.iter().map(|wrong| wrong.taken_for.as_ref()).filter(|other| !columns.contains(other)),
    );
    others.sort();
    others.dedup();
    columns.extend(others);
    let name = |column: Option<&Language>| column.map_or("-".into(), Language::to_string);
    html! { table.matrix {
        tr { td {} @for &column in &columns { th scope="col" { (name(column)) } } th scope="col" { "right" } }
        @for row in languages {
            tr {
                th scope="row" { (row.language) }
                @for &column in &columns {
                    @let is_right = column == Some(&row.language);
                    @let wrong = confusions.iter().find(|wrong| wrong.language == row.language && wrong.taken_for.as_ref() == column);
                    @let count = if is_right { (row.accuracy * row.trials as f64).round() } else { wrong.map_or(0.0, |wrong| wrong.trials as f64) };
                    @if count > 0.0 {
                        @let (colour, strength) = (if is_right { "86 180 233" } else { "230 120 0" }, 0.15 + 0.75 * count / row.trials as f64);
                        td style=(format!("background: rgb({colour} / {strength:.2})")) title={ (row.language) " as " (name(column)) } { (count) }
                    } @else { td {} }
                }
                td { (percent(Some(row.accuracy))) }
            }
        }
    } }
}

fn worst(metrics: &Metrics) -> Markup {
    let part = |Clip { path, span_seconds: span, channel, .. }: &Clip| {
        let channel = channel.map_or(String::new(), |channel| format!(", channel {channel}"));
        format!(
            "{}{channel}{}",
            path.display(),
            if span.start > 0.0 { format!(", from {} s", span.start) } else { String::new() }
        )
    };
    html! {
        @if metrics.details.worst.is_empty() { p { "None." } } @else { table {
            tr { @for title in ["Label", "Its probability", "Taken for", "Its probability"] { th { (title) } } th.clips { "Clips" } }
            @for WorstTrial { clips, language, taken_for } in &metrics.details.worst {
                tr {
                    th scope="row" { (language.0) } td { (percent(Some(language.1))) }
                    td { (taken_for.0) } td { (percent(Some(taken_for.1))) }
                    td.clips { @for clip in clips { div { (part(clip)) } } }
                }
            }
        } }
    }
}
