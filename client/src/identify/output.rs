//! Prints results: as JSON, as plain lines, or as bars on a terminal.

use std::io::{self, IsTerminal, Write};

use dialtongue_core::{Event, Report};
use serde::Serialize;

use super::live::{Bars, verdict};
use crate::terminal::{complain, printable};

/// With more inputs than this, bars would scroll by unread, so each gets one line.
const MOST_INPUTS_WITH_BARS: usize = 10;
const SCORES_IN_A_LINE: usize = 3;

pub enum Output {
    Json { updates: bool },
    Lines { updates: bool },
    Bars(Bars),
}

#[derive(Serialize)]
struct JsonLine<'a> {
    path: &'a str,
    #[serde(flatten)]
    report: &'a Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_final: Option<bool>,
}

#[derive(Serialize)]
struct JsonFailure<'a> {
    path: &'a str,
    error: &'a str,
}

impl Output {
    pub fn new(json: bool, updates: bool, inputs: usize) -> Self {
        if json {
            Self::Json { updates }
        } else if io::stdout().is_terminal() && !updates && inputs <= MOST_INPUTS_WITH_BARS {
            Self::Bars(Bars::default())
        } else {
            Self::Lines { updates }
        }
    }

    pub fn wants_updates(&self) -> bool {
        matches!(self, Self::Json { updates: true } | Self::Lines { updates: true } | Self::Bars(_))
    }

    pub fn event(&mut self, path: &str, event: Event) -> io::Result<()> {
        let is_final = matches!(event, Event::Final(_));
        let (Event::Update(report) | Event::Final(report)) = event else { return Ok(()) };
        match self {
            Self::Json { updates } => {
                print_json(&JsonLine { path, report: &report, is_final: updates.then_some(is_final) })
            }
            Self::Lines { .. } => writeln!(io::stdout(), "{}", plain_line(path, &report, is_final)),
            Self::Bars(bars) => bars.show(path, report, is_final),
        }
    }

    pub fn failure(&mut self, path: &str, error: &str) -> io::Result<()> {
        match self {
            Self::Json { .. } => print_json(&JsonFailure { path, error })?,
            Self::Lines { .. } => {}
            Self::Bars(bars) => bars.abandon()?,
        }
        complain(format!("{path}: {error}"));
        Ok(())
    }
}

fn print_json(line: &impl Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(line)?)
}

fn plain_line(path: &str, report: &Report, is_final: bool) -> String {
    let scores =
        report.scores.iter().take(SCORES_IN_A_LINE).map(|score| {
            format!("  {} {:.1}% ({:.2})", score.language, 100.0 * score.probability, score.log_likelihood)
        });
    format!("{}{}", verdict(&printable(path), report, is_final), String::from_iter(scores))
}
