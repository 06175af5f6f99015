//! CSV manifests, as people and spreadsheets save them.

use std::path::{Path, PathBuf};

use csv::{ReaderBuilder, StringRecord, Trim};

use super::{Clip, Labels};
use crate::error::{Error, Result, fail};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Titles and notes above the header are passed over, up to this many rows.
const ROWS_BEFORE_HEADER: usize = 50;
const COLUMNS: [&str; 7] = ["path", "language", "speaker", "gender", "channel", "start", "end"];

/// The position of each of [`COLUMNS`].
type Header = [Option<usize>; COLUMNS.len()];

pub fn read(path: &Path, labels: Labels) -> Result<Vec<Clip>> {
    let text = crate::read_text(path)?;
    let folder = path.parent().unwrap_or(path);
    for separator in SEPARATORS {
        let mut reader = ReaderBuilder::new();
        let reader = reader.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
        let mut rows = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
        let is_header =
            |row: &StringRecord| ["path", labels.column()].iter().all(|name| positions(row, name).next().is_some());
        let Some(titles) = rows.by_ref().take(ROWS_BEFORE_HEADER).find(is_header) else { continue };
        if let Some(name) = COLUMNS.iter().find(|name| positions(&titles, name).count() > 1) {
            fail!(Data, "{}: there is more than one {name} column", path.display());
        }
        let header = COLUMNS.map(|name| positions(&titles, name).next());
        let to_clip = |row: StringRecord| {
            parse_row(&row, &header, folder, labels)
                .map_err(|error| Error::Data(format!("{}, line {}: {error}", path.display(), line_of(&row, &text))))
        };
        // Joined manifests repeat their header.
        return rows.filter(|row| !is_blank_or_comment(row) && !is_header(row)).map(to_clip).collect();
    }
    fail!(Data, "{}: no header row with the columns path and {}", path.display(), labels.column())
}

/// A row's own position is the end of the row before it, ahead of any empty lines.
fn line_of(row: &StringRecord, text: &str) -> usize {
    let rest = text[row.position().map_or(0, |position| position.byte() as usize)..].trim_start_matches(['\r', '\n']);
    1 + text[..text.len() - rest.len()].replace("\r\n", "\n").matches(['\r', '\n']).count()
}

fn positions(row: &StringRecord, name: &str) -> impl Iterator<Item = usize> {
    (0..row.len()).filter(move |&position| unquoted(&row[position]).eq_ignore_ascii_case(name))
}

/// A quote after a space, as in `a, "b"`, is not one that CSV removes.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
}

fn is_blank_or_comment(row: &StringRecord) -> bool {
    row.iter().all(str::is_empty) || (row[0].starts_with('#') && !crate::is_audio_path(row[0].as_ref()))
}

fn parse_row(row: &StringRecord, header: &Header, folder: &Path, labels: Labels) -> Result<Clip> {
    let [path, language, speaker, gender, channel, start, end] =
        header.map(|position| row.get(position?).map(unquoted).filter(|cell| !cell.is_empty()));
    let is_placeholder = |name: &&str| {
        ["-", "na", "n/a", "null", "none", "unknown"].iter().any(|blank| name.eq_ignore_ascii_case(blank))
    };
    let speaker = speaker.filter(|name| !is_placeholder(name));
    let language = match labels {
        Labels::Languages => language,
        Labels::Speakers => speaker.and(Some(Labels::UNSTATED)),
        Labels::None => Some(Labels::UNSTATED),
    };
    let (Some(path), Some(language)) = (path, language) else {
        fail!(Data, "the row needs both a path and a {}", labels.column());
    };
    let span_seconds = start.map_or(Ok(0.0), parse_seconds)?..end.map_or(Ok(f64::INFINITY), parse_seconds)?;
    if span_seconds.is_empty() {
        fail!(Data, "the end, {} s, is not after the start, {} s", span_seconds.end, span_seconds.start);
    }
    Ok(Clip {
        path: resolve(folder, path),
        language: language.parse()?,
        speaker: speaker.map(str::to_owned),
        // Corpora also say "other" and "do_not_wish_to_say".
        gender: gender.and_then(|gender| gender.parse().ok()),
        channel: channel.map(parse_channel).transpose()?,
        span_seconds,
    })
}

/// Manifests written on Windows separate folders with backslashes.
fn resolve(folder: &Path, path: &str) -> PathBuf {
    let literal = folder.join(path);
    if path.contains('\\') && !literal.exists() { folder.join(path.replace('\\', "/")) } else { literal }
}

fn parse_channel(cell: &str) -> Result<usize> {
    match (cell.to_ascii_lowercase().as_str(), parse_number(cell)) {
        ("left" | "a", _) => Ok(0),
        ("right" | "b", _) => Ok(1),
        (_, Some(number)) if number.fract() == 0.0 => Ok(number as usize),
        _ => fail!(Data, "{cell:?} is not a channel; write 0, 1, left or right"),
    }
}

/// Seconds, or `minutes:seconds`, or `hours:minutes:seconds`.
fn parse_seconds(cell: &str) -> Result<f64> {
    if let Some((whole, part)) = cell.split_once(',')
        && part.len() == 3
        && (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
    {
        fail!(Data, "{cell:?} could be {whole}.{part} or {whole}{part} seconds; write one of those");
    }
    match cell.splitn(3, ':').try_fold(0.0, |total, part| Some(total * 60.0 + parse_number(part)?)) {
        Some(seconds) => Ok(seconds),
        None => fail!(Data, "{cell:?} is not a time; write seconds, such as 62.5, or 1:02.5"),
    }
}

fn parse_number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}
