//! `--timeline`: where each language is spoken, as a bar and a list.

use console::{Color, style};
use dialtongue_core::{Language, Report};

const WIDTH: usize = 60;
/// Each language has a pattern as well as a colour, so that the bar still reads in a pipe.
const LOOKS: [(char, Color); 6] = [
    ('█', Color::Cyan),
    ('▒', Color::Magenta),
    ('▄', Color::Yellow),
    ('░', Color::Green),
    ('▀', Color::Blue),
    ('▓', Color::Red),
];

pub fn lines(report: &Report) -> Vec<String> {
    let mut languages: Vec<&Language> = Vec::new();
    for segment in &report.segments {
        languages.extend((!languages.contains(&&segment.language)).then_some(&segment.language));
    }
    let mark = |language: &Language| {
        let (pattern, colour) = LOOKS[languages.iter().position(|own| *own == language).unwrap_or(0) % LOOKS.len()];
        style(pattern).fg(colour).to_string()
    };
    let cell = |column: usize| {
        let [from, to] = [column, column + 1].map(|edge| edge as f64 / WIDTH as f64 * report.audio_seconds);
        let overlaps = report.segments.iter().map(|own| (own, own.end_seconds.min(to) - own.start_seconds.max(from)));
        let most = overlaps.filter(|(_, overlap)| *overlap > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
        most.map_or(style('·').dim().to_string(), |(segment, _)| mark(&segment.language))
    };
    let bar = format!("  0:00 {} {}", String::from_iter((0..WIDTH).map(cell)), clock(report.audio_seconds));
    let list = report.segments.iter().map(|segment| {
        let (start, end) = (clock(segment.start_seconds), clock(segment.end_seconds));
        format!("  {} {start:>7} to {end:>7}  {}", mark(&segment.language), segment.language)
    });
    std::iter::once(bar).chain(list).collect()
}

/// Such as `2:05.3`.
fn clock(seconds: f64) -> String {
    let tenths = (10.0 * seconds).round() as u64;
    format!("{}:{:02}.{}", tenths / 600, tenths / 10 % 60, tenths % 10)
}
