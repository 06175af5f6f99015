//! What a session says about one channel.

use serde::{Deserialize, Serialize};

use crate::Language;
use crate::named::named_enum;

/// Before this, any speech at all can pass for a language that the model favours.
const TRUSTED_FROM_SECONDS: f64 = 2.0;

/// The judgement of all the speech so far in one channel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Counted from 0.
    pub channel: usize,
    /// Whether there is an answer.
    pub outcome: Outcome,
    /// The answer, if [`Outcome::Identified`].
    pub language: Option<Language>,
    /// How much speech has been scored.
    pub speech_seconds: f64,
    /// How far into the audio this report reaches, silence included.
    pub audio_seconds: f64,
    /// The chance that the speech is in one of the model's languages that is no candidate.
    pub unknown_probability: f64,
    /// Every candidate, best first; empty if there was no speech.
    pub scores: Vec<LanguageScore>,
    /// Where in the audio each identified language is spoken, in order.
    pub segments: Vec<Segment>,
    /// The recording stopped short of what its header promised.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// A server that was behind a live call skipped stale windows, so the scores may differ from a file's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hurried: bool,
    /// How much audio had to arrive before this report could be given. Delays are measured from there.
    #[serde(skip)]
    pub needed_seconds: f64,
}

/// A report with the name of its recording, as the command line and the server print it in JSON.
#[derive(Serialize)]
pub struct NamedReport<'a> {
    /// What the user called the recording.
    pub path: &'a str,
    /// Its fields stand beside the path.
    #[serde(flatten)]
    pub report: &'a Report,
}

impl Report {
    /// In an update: the language being spoken, once there is enough speech to act on.
    pub fn language_now(&self) -> Option<&Language> {
        let latest = self.segments.last().map(|segment| &segment.language).or(self.language.as_ref());
        latest.filter(|_| self.speech_seconds >= TRUSTED_FROM_SECONDS)
    }
}

named_enum! {
    /// Whether there is an answer.
    #[derive(Default)]
    "outcome" Outcome {
        /// One candidate is likely enough to act on.
        Identified = "identified",
        /// There was speech, but no candidate is likely enough.
        Undecided = "undecided",
        /// The speech is confidently in none of the candidates.
        UnknownLanguage = "unknown_language",
        /// There was too little speech to score.
        #[default]
        NoSpeech = "no_speech",
    }
}

/// The evidence for one language.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LanguageScore {
    /// The candidate.
    pub language: Language,
    /// The other languages of its group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub includes: Vec<Language>,
    /// A calibrated natural log, free of priors, up to a constant that all languages share.
    pub log_likelihood: f64,
    /// The chance of this language, given that one of the candidates is spoken.
    pub probability: f64,
    /// In an update of `track`: its chance in the latest speech, which may differ from the call's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability_now: Option<f64>,
    /// Each scorer's own value, if asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub raw: Vec<RawScore>,
}

/// One scorer's value before calibration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RawScore {
    /// Which scorer.
    pub scorer: String,
    /// Phonotactic: the summed trigram log-probability. Acoustic: the summed frame scores.
    /// A network: the sum of its own logits, over the windows that it scored.
    pub value: f64,
    /// The number of terms in that sum: tokens, frames or windows.
    pub count: u64,
}

/// A stretch of the audio in one language.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    /// From the start of the audio, silence included.
    pub start_seconds: f64,
    /// From the start of the audio, silence included.
    pub end_seconds: f64,
    /// What is spoken there.
    pub language: Language,
}
