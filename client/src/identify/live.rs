//! Bars that move on the terminal as a recording is heard.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use console::{Term, style, truncate_str};
use dialtongue_core::{Outcome, Report};

use crate::terminal::printable;

const BARS_SHOWN: usize = 5;
const BAR_WIDTH: usize = 30;
/// A file gives thousands of updates a second; a live call's come slowly enough to all be drawn.
const REDRAW_INTERVAL: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Bars {
    /// The latest update of each channel that has no final report yet.
    channels: BTreeMap<usize, Report>,
    last_drawn: BTreeMap<usize, Instant>,
    lines_drawn: usize,
}

impl Bars {
    pub fn show(&mut self, path: &str, report: Report, is_final: bool) -> io::Result<()> {
        let (mut terminal, path) = (Term::buffered_stdout(), printable(path));
        if is_final {
            self.abandon()?;
            block(&path, &report, true).try_for_each(|line| writeln!(terminal, "{line}"))?;
            return terminal.flush();
        }
        let channel = report.channel;
        self.channels.insert(channel, report);
        if self.last_drawn.get(&channel).is_some_and(|time| time.elapsed() < REDRAW_INTERVAL) {
            return Ok(());
        }
        self.last_drawn.insert(channel, Instant::now());

        // Lines that wrapped or scrolled off could not be erased.
        let (rows, columns) = terminal.size();
        terminal.clear_last_lines(std::mem::take(&mut self.lines_drawn))?;
        let lines = self.channels.values().flat_map(|report| block(&path, report, false));
        for line in lines.take(usize::from(rows).saturating_sub(1)) {
            writeln!(terminal, "{}", truncate_str(&line, columns.into(), "…"))?;
            self.lines_drawn += 1;
        }
        terminal.flush()
    }

    /// Erases the updates.
    pub fn abandon(&mut self) -> io::Result<()> {
        match std::mem::take(self).lines_drawn {
            0 => Ok(()),
            lines => Term::stdout().clear_last_lines(lines),
        }
    }
}

/// Such as `call.wav: es, from 2.9 s of speech`.
pub fn verdict(path: &str, report: &Report, is_final: bool) -> String {
    let channel = if report.channel > 0 { format!(" (channel {})", report.channel) } else { String::new() };
    let truncated = if report.truncated { "; the file is cut short" } else { "" };
    if report.outcome == Outcome::NoSpeech {
        return format!("{path}{channel}: no speech{truncated}");
    }
    let answer = report.language.as_ref().map_or(report.outcome.to_string(), ToString::to_string);
    let so_far = if is_final { "" } else { " so far" };
    format!(
        "{path}{channel}: {}{so_far}, from {:.1} s of speech{truncated}",
        style(answer).bold(),
        report.speech_seconds
    )
}

fn block(path: &str, report: &Report, is_final: bool) -> impl Iterator<Item = String> {
    let shown = &report.scores[..report.scores.len().min(BARS_SHOWN)];
    let width = shown.iter().map(|score| score.language.as_str().len()).max().unwrap_or(0);
    let bars = shown.iter().map(move |score| {
        let filled = ((score.probability * BAR_WIDTH as f64).round() as usize).min(BAR_WIDTH);
        let (full, empty) = (style("█".repeat(filled)).cyan(), style("░".repeat(BAR_WIDTH - filled)).dim());
        let (language, percent) = (&score.language, 100.0 * score.probability);
        format!("  {language:width$} {full}{empty} {percent:5.1}%  log-likelihood {:6.2}", score.log_likelihood)
    });
    std::iter::once(verdict(path, report, is_final)).chain(bars)
}
