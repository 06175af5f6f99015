//! `Result` to and from the engine's report. Nothing is lost either way.

use dialtongue_core::{Error, Event, LanguageScore, Outcome, RawScore, Report, Result, Segment};

use crate::{parse_all, v1};

impl v1::StreamIdentifyResponse {
    /// `None` for an event with no report.
    pub fn new(event: Event) -> Option<Self> {
        let is_final = matches!(event, Event::Final(_));
        let (Event::Update(report) | Event::Final(report)) = event else { return None };
        Some(Self { result: Some(report.into()), is_final })
    }

    pub fn into_report(self) -> Result<Report> {
        self.result.ok_or_else(|| Error::Data("the server sent an empty response".into()))?.try_into()
    }
}

impl From<Report> for v1::Result {
    fn from(report: Report) -> Self {
        let outcome = match report.outcome {
            Outcome::Identified => v1::Outcome::Identified,
            Outcome::Undecided => v1::Outcome::Undecided,
            Outcome::UnknownLanguage => v1::Outcome::UnknownLanguage,
            Outcome::NoSpeech => v1::Outcome::NoSpeech,
        };
        let raw = |RawScore { scorer, value, count }| v1::RawScore { scorer, value, count };
        let score = |score: LanguageScore| v1::Score {
            language: score.language.into(),
            includes: score.includes.into_iter().map(String::from).collect(),
            log_likelihood: score.log_likelihood,
            probability: score.probability,
            probability_now: score.probability_now,
            raw: score.raw.into_iter().map(raw).collect(),
        };
        let segment = |Segment { start_seconds, end_seconds, language }| v1::Segment {
            start_seconds,
            end_seconds,
            language: language.into(),
        };
        Self {
            channel: report.channel as u32,
            outcome: outcome.into(),
            language: report.language.map(String::from).unwrap_or_default(),
            speech_seconds: report.speech_seconds,
            audio_seconds: report.audio_seconds,
            unknown_probability: report.unknown_probability,
            scores: report.scores.into_iter().map(score).collect(),
            segments: report.segments.into_iter().map(segment).collect(),
            truncated: report.truncated,
            hurried: report.hurried,
            needed_seconds: report.needed_seconds,
        }
    }
}

impl TryFrom<v1::Result> for Report {
    type Error = Error;

    fn try_from(result: v1::Result) -> Result<Self> {
        let outcome = match result.outcome() {
            v1::Outcome::Identified => Outcome::Identified,
            v1::Outcome::Undecided | v1::Outcome::Unspecified => Outcome::Undecided,
            v1::Outcome::UnknownLanguage => Outcome::UnknownLanguage,
            v1::Outcome::NoSpeech => Outcome::NoSpeech,
        };
        let raw = |v1::RawScore { scorer, value, count }| RawScore { scorer, value, count };
        let score = |score: v1::Score| {
            Ok(LanguageScore {
                language: score.language.parse()?,
                includes: parse_all(&score.includes)?,
                log_likelihood: score.log_likelihood,
                probability: score.probability,
                probability_now: score.probability_now,
                raw: score.raw.into_iter().map(raw).collect(),
            })
        };
        let segment = |v1::Segment { start_seconds, end_seconds, language }| {
            Ok(Segment { start_seconds, end_seconds, language: language.parse()? })
        };
        Ok(Self {
            channel: result.channel as usize,
            outcome,
            language: (outcome == Outcome::Identified).then(|| result.language.parse()).transpose()?,
            speech_seconds: result.speech_seconds,
            audio_seconds: result.audio_seconds,
            unknown_probability: result.unknown_probability,
            scores: result.scores.into_iter().map(score).collect::<Result<_>>()?,
            segments: result.segments.into_iter().map(segment).collect::<Result<_>>()?,
            truncated: result.truncated,
            hurried: result.hurried,
            needed_seconds: result.needed_seconds,
        })
    }
}
