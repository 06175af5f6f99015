//! Bars that move on the terminal as a recording is heard.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use console::{Term, style, truncate_str};
use dialtongue_core::{Outcome, Report, UNKNOWN_BAR};

use crate::terminal::printable;

const BARS_SHOWN: usize = 5;
const BAR_WIDTH: usize = 30;
/// A file gives thousands of updates a second; a live call's come slowly enough to all be drawn.
const REDRAW_INTERVAL: Duration = Duration::from_millis(30);

#[derive(Default)]
pub struct Bars {
    /// The latest update of each channel.
    channels: BTreeMap<usize, Report>,
    last_drawn: BTreeMap<usize, Instant>,
    lines_drawn: usize,
}

impl Bars {
    pub fn update(&mut self, path: &str, report: Report) -> io::Result<()> {
        let mut terminal = Term::buffered_stdout();
        let channel = report.channel;
        self.channels.insert(channel, report);
        if self.last_drawn.get(&channel).is_some_and(|time| time.elapsed() < REDRAW_INTERVAL) {
            return Ok(());
        }
        self.last_drawn.insert(channel, Instant::now());

        // Lines that wrapped or scrolled off could not be erased.
        let (rows, columns) = terminal.size();
        terminal.clear_last_lines(std::mem::take(&mut self.lines_drawn))?;
        let lines =
            self.channels.values().flat_map(|report| block(&name_of(path, report, report.channel > 0), report, false));
        for line in lines.take(usize::from(rows).saturating_sub(1)) {
            writeln!(terminal, "{}", truncate_str(&line, columns.into(), "…"))?;
            self.lines_drawn += 1;
        }
        terminal.flush()
    }

    pub fn erase(&mut self) -> io::Result<()> {
        match std::mem::take(self).lines_drawn {
            0 => Ok(()),
            lines => Term::stdout().clear_last_lines(lines),
        }
    }
}

pub fn name_of(path: &str, report: &Report, with_channel: bool) -> String {
    printable(if with_channel { format!("{path} (channel {})", report.channel) } else { path.to_owned() })
}

/// Such as `call.wav: es, from 2.9 s of speech`.
pub fn headline(name: &str, report: &Report, is_final: bool) -> String {
    let truncated = if report.truncated { "; the file is cut short" } else { "" };
    let answer = match (report.outcome, &report.language) {
        (Outcome::NoSpeech, _) => return format!("{name}: no speech{truncated}"),
        (Outcome::UnknownLanguage, _) => "unknown language".into(),
        (_, Some(language)) => language.to_string(),
        (outcome, None) => outcome.to_string(),
    };
    let so_far = if is_final { "" } else { " so far" };
    let mut line = format!("{name}: {}{so_far}, from {:.1} s of speech", style(answer).bold(), report.speech_seconds);
    if report.outcome == Outcome::Undecided && report.unknown_probability >= UNKNOWN_BAR {
        line += "; it may be none of the candidates";
    }
    if let [first, .., last] = &report.segments[..]
        && report.segments.iter().any(|segment| segment.language != first.language)
    {
        line += &format!("; switches, {} {}", if is_final { "ending in" } else { "now" }, last.language);
    }
    line + truncated
}

pub fn block(name: &str, report: &Report, is_final: bool) -> Vec<String> {
    let shown = &report.scores[..report.scores.len().min(BARS_SHOWN)];
    let width = shown.iter().map(|score| score.language.as_str().len()).max().unwrap_or(0);
    let bars = shown.iter().map(move |score| {
        let filled = ((score.probability * BAR_WIDTH as f64).round() as usize).min(BAR_WIDTH);
        let (full, empty) = (style("█".repeat(filled)).cyan(), style("░".repeat(BAR_WIDTH - filled)).dim());
        let (language, percent) = (&score.language, 100.0 * score.probability);
        format!("  {language:width$} {full}{empty} {percent:5.1}%  log-likelihood {:6.2}", score.log_likelihood)
    });
    std::iter::once(headline(name, report, is_final)).chain(bars).collect()
}
