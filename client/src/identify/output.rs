//! Prints results: as JSON, as plain lines, or as bars on a terminal.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use dialtongue_core::{Event, NamedReport, Report};
use serde::Serialize;

use super::live::{Bars, block, headline, name_of};
use super::plot::Plot;
use super::timeline;
use crate::terminal::complain;

/// With more inputs than this, bars would scroll by unread, so each gets one line.
const MOST_INPUTS_WITH_BARS: usize = 10;
const SCORES_IN_A_LINE: usize = 3;

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Shown {
    /// Print a line of JSON for each file and channel
    #[arg(long)]
    json: bool,
    /// Also print a line for every update, as the speech is scored
    #[arg(long)]
    updates: bool,
    /// Add each scorer's own value to the JSON
    #[arg(long, requires = "json")]
    pub raw_scores: bool,
    /// Draw where each language is spoken
    #[arg(long, conflicts_with = "json")]
    timeline: bool,
    /// Plot the probabilities over time
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

enum Style {
    Json,
    Lines,
    Bars(Bars),
}

pub struct Output {
    style: Style,
    prints_updates: bool,
    draws_timeline: bool,
    plot: Option<Plot>,
    /// The present input's final reports. Channels may be decided in any order, but are printed in theirs.
    finals: Vec<Report>,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    #[serde(flatten)]
    named: NamedReport<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_final: Option<bool>,
}

#[derive(Serialize)]
struct JsonFailure<'a> {
    path: &'a str,
    error: &'a str,
}

impl Output {
    pub fn new(shown: &Shown, inputs: usize) -> dialtongue_core::Result<Self> {
        let style = if shown.json {
            Style::Json
        } else if io::stdout().is_terminal() && !shown.updates && inputs <= MOST_INPUTS_WITH_BARS {
            Style::Bars(Bars::default())
        } else {
            Style::Lines
        };
        let plot = shown.plot.clone().map(|path| Plot::new(path, inputs)).transpose()?;
        Ok(Self { style, prints_updates: shown.updates, draws_timeline: shown.timeline, plot, finals: Vec::new() })
    }

    pub fn wants_updates(&self) -> bool {
        self.prints_updates || self.plot.is_some() || matches!(self.style, Style::Bars(_))
    }

    pub fn event(&mut self, path: &str, event: Event) -> io::Result<()> {
        self.plot.iter_mut().for_each(|plot| plot.add(path, &event));
        match (event, &mut self.style) {
            (Event::Final(report), _) if self.prints_updates => self.print(path, &report, true, report.channel > 0)?,
            (Event::Final(report), _) => self.finals.push(report),
            (Event::Update(report), Style::Bars(bars)) => bars.update(path, report)?,
            (Event::Update(report), _) if self.prints_updates => {
                self.print(path, &report, false, report.channel > 0)?
            }
            _ => {}
        }
        Ok(())
    }

    pub fn end_input(&mut self, path: &str) -> io::Result<()> {
        if let Style::Bars(bars) = &mut self.style {
            bars.erase()?;
        }
        let mut finals = std::mem::take(&mut self.finals);
        finals.sort_by_key(|report| report.channel);
        let names_channels = finals.iter().any(|report| report.channel > 0);
        finals.iter().try_for_each(|report| self.print(path, report, true, names_channels))
    }

    pub fn failure(&mut self, path: &str, error: &str) -> io::Result<()> {
        self.plot.iter_mut().for_each(Plot::abandon);
        self.end_input(path)?;
        if let Style::Json = self.style {
            print_json(&JsonFailure { path, error })?;
        }
        complain(format!("{path}: {error}"));
        Ok(())
    }

    pub fn finish(self) -> anyhow::Result<()> {
        self.plot.as_ref().map_or(Ok(()), Plot::write)
    }

    fn print(&self, path: &str, report: &Report, is_final: bool, names_channel: bool) -> io::Result<()> {
        let name = name_of(path, report, names_channel);
        let mut lines = match self.style {
            Style::Json => {
                return print_json(&JsonLine {
                    named: NamedReport { path, report },
                    is_final: self.prints_updates.then_some(is_final),
                });
            }
            Style::Lines => vec![plain_line(&name, report, is_final)],
            Style::Bars(_) => block(&name, report, is_final),
        };
        if is_final && self.draws_timeline {
            lines.extend(timeline::lines(report));
        }
        writeln!(io::stdout(), "{}", lines.join("\n"))
    }
}

fn print_json(line: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(line)?)
}

pub fn plain_line(name: &str, report: &Report, is_final: bool) -> String {
    let scores =
        report.scores.iter().take(SCORES_IN_A_LINE).map(|score| {
            format!("  {} {:.1}% ({:.2})", score.language, 100.0 * score.probability, score.log_likelihood)
        });
    format!("{}{}", headline(name, report, is_final), String::from_iter(scores))
}
