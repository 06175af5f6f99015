//! Labelled recordings: a CSV manifest, or a folder with one subfolder per language.

pub(crate) mod folds;
mod manifest;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, Result, fail};
use crate::front_end::speech_in;
use crate::named::named_enum;
use crate::{Channels, Decoder, Language, Step, is_audio_path, seconds_in};

named_enum! {
    /// Which set of ALISP units a speaker's recordings train.
    "gender" Gender {
        /// The women's.
        Female = "female" | "f" | "woman" | "female_feminine",
        /// The men's.
        Male = "male" | "m" | "man" | "male_masculine",
    }
}

/// What a corpus must say about each recording.
#[derive(Clone, Copy, PartialEq)]
enum Labels {
    Languages,
    Speakers,
    None,
}

impl Labels {
    /// The tag of a recording whose language does not matter.
    const UNSTATED: &str = "und";

    fn column(self) -> &'static str {
        match self {
            Self::Languages => "language",
            Self::Speakers => "speaker",
            Self::None => "path",
        }
    }
}

/// A recording, or part of one, in one language.
#[derive(Clone, Debug)]
pub struct Clip {
    /// The audio file.
    pub path: PathBuf,
    /// What is spoken.
    pub language: Language,
    /// Who speaks. Without it, each file counts as a speaker of its own.
    pub speaker: Option<String>,
    /// Only units per gender use it.
    pub gender: Option<Gender>,
    /// The channel to use, from 0. Without it, the channels are mixed.
    pub channel: Option<usize>,
    /// The part of the file to use.
    pub span_seconds: Range<f64>,
}

/// A clip that was left out, and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Skipped {
    /// The audio file.
    pub path: String,
    /// What is wrong with it.
    pub reason: String,
    /// Whether the recording was read, and only lacks speech.
    pub is_speechless: bool,
}

/// The clips that a CSV manifest or a folder lists. No audio is read yet.
pub fn load(data: &Path) -> Result<Vec<Clip>> {
    load_by(data, Labels::Languages)
}

/// The clips of a CSV manifest with a `speaker` column, or of a folder with a subfolder per speaker.
pub fn load_speakers(data: &Path) -> Result<Vec<Clip>> {
    load_by(data, Labels::Speakers)
}

/// The clips that a CSV manifest of music and noise lists.
pub fn load_not_speech(manifest: &Path) -> Result<Vec<Clip>> {
    manifest::read(manifest, Labels::None)
}

fn load_by(data: &Path, labels: Labels) -> Result<Vec<Clip>> {
    let clips = if data.is_dir() { from_folder(data, labels)? } else { manifest::read(data, labels)? };
    if clips.is_empty() {
        let (data, label) = (data.display(), labels.column());
        fail!(Data, "{data} lists no recordings; give a CSV manifest, or a folder with a subfolder per {label}");
    }
    Ok(clips)
}

/// The distinct languages of `clips`, in order.
pub fn languages(clips: &[Clip]) -> Vec<Language> {
    BTreeSet::from_iter(clips.iter().map(|clip| clip.language.clone())).into_iter().collect()
}

/// The recordings in `folder` and below it, in order of name, leaving out what is hidden.
pub fn audio_files(folder: &Path) -> impl Iterator<Item = Result<PathBuf, (PathBuf, Error)>> + use<> {
    let root = folder.to_owned();
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())).filter_map(move |entry| match entry {
        Ok(entry) => (entry.file_type().is_file() && is_audio_path(entry.path())).then(|| Ok(entry.into_path())),
        Err(error) => Some(Err((error.path().unwrap_or(&root).to_owned(), Error::Read(error.into())))),
    })
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX")
}

fn from_folder(root: &Path, labels: Labels) -> Result<Vec<Clip>> {
    let mut clips = Vec::new();
    for found in audio_files(root) {
        // What cannot be read stays in the list, to be skipped with its reason.
        let path = found.unwrap_or_else(|(path, _)| path);
        let mut parts = path.strip_prefix(root).unwrap_or(&path).iter();
        let (Some(subfolder), true) = (parts.next(), parts.next().is_some() || path.is_dir()) else {
            let (path, label) = (path.display(), labels.column());
            fail!(Data, "{path} has no {label}; move it into a subfolder named for its {label}");
        };
        let in_subfolder = |error| Error::Data(format!("{}: {error}", root.join(subfolder).display()));
        let (language, speaker) = match (labels, subfolder.to_string_lossy()) {
            (Labels::Speakers, name) => (Labels::UNSTATED.parse()?, Some(name.into_owned())),
            (_, tag) => (tag.parse().map_err(in_subfolder)?, None),
        };
        clips.push(Clip { path, language, speaker, gender: None, channel: None, span_seconds: 0.0..f64::INFINITY });
    }
    Ok(clips)
}

impl Clip {
    fn decoder(&self) -> Result<Decoder> {
        let decoder = Decoder::open(&self.path, None)?.between(self.span_seconds.start, self.span_seconds.end);
        Ok(decoder.hearing(self.channel.map_or(Channels::Mixed, Channels::Only)))
    }

    /// The clip's first speech, without its pauses.
    pub(crate) fn speech(&self, most_seconds: f64) -> Result<Vec<f32>> {
        speech_in(self.decoder()?, most_seconds)
    }

    /// Streams the clip as 8 kHz mono, and gives its length in seconds.
    pub(crate) fn read(&self, mut take: impl FnMut(&[f32])) -> Result<f64> {
        let (mut decoder, mut count) = (self.decoder()?, 0);
        while let Step::Ready(channels) = decoder.next_block()? {
            count += channels[0].len() as u64;
            take(&channels[0]);
        }
        if count == 0 {
            fail!(Audio, "there is no audio after {} s", self.span_seconds.start);
        }
        Ok(seconds_in(count))
    }

    /// Like [`read`](Self::read), for a clip that has been read before and so must not fail.
    pub(crate) fn read_again(&self, take: impl FnMut(&[f32])) -> Result<f64> {
        self.read(take).map_err(|error| self.unreadable(error))
    }

    /// The error for a clip that could be read before.
    pub(crate) fn unreadable(&self, error: Error) -> Error {
        Error::Data(format!("{} can no longer be read: {error}", self.path.display()))
    }

    /// A part of the clip, in seconds from the clip's own start.
    pub(crate) fn part(&self, seconds: Range<f64>) -> Self {
        let Range { start, end } = self.span_seconds;
        Self { span_seconds: start + seconds.start..end.min(start + seconds.end), ..self.clone() }
    }

    /// Equal for clips of one speaker, as far as is known.
    pub(crate) fn voice(&self) -> Voice<'_> {
        self.speaker.as_deref().map_or(Voice::File(&self.path), Voice::Named)
    }

    /// The note that this clip was left out.
    pub fn skipped(&self, reason: impl ToString) -> Skipped {
        Skipped { path: self.path.display().to_string(), reason: reason.to_string(), is_speechless: false }
    }

    pub(crate) fn speechless(&self) -> Skipped {
        Skipped { is_speechless: true, ..self.skipped("too little speech was found in it") }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Voice<'a> {
    Named(&'a str),
    File(&'a Path),
}
