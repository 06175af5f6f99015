//! `Result` to and from the engine's report. Nothing is lost either way.

use dialtongue_core::{Error, LanguageScore, Outcome, RawScore, Report, Result, Segment};

use crate::v1;

impl From<Report> for v1::Result {
    fn from(report: Report) -> Self {
        let outcome = match report.outcome {
            Outcome::Identified => v1::Outcome::Identified,
            Outcome::Undecided => v1::Outcome::Undecided,
            Outcome::NoSpeech => v1::Outcome::NoSpeech,
        };
        let raw = |RawScore { scorer, value, count }| v1::RawScore { scorer, value, count };
        let score = |score: LanguageScore| v1::Score {
            language: score.language.into(),
            log_likelihood: score.log_likelihood,
            probability: score.probability,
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
            scores: report.scores.into_iter().map(score).collect(),
            segments: report.segments.into_iter().map(segment).collect(),
            truncated: report.truncated,
        }
    }
}

impl TryFrom<v1::Result> for Report {
    type Error = Error;

    fn try_from(result: v1::Result) -> Result<Self> {
        let outcome = match result.outcome() {
            v1::Outcome::Identified => Outcome::Identified,
            v1::Outcome::Undecided | v1::Outcome::Unspecified => Outcome::Undecided,
            v1::Outcome::NoSpeech => Outcome::NoSpeech,
        };
        let raw = |v1::RawScore { scorer, value, count }| RawScore { scorer, value, count };
        let score = |score: v1::Score| {
            Ok(LanguageScore {
                language: score.language.parse()?,
                log_likelihood: score.log_likelihood,
                probability: score.probability,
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
            scores: result.scores.into_iter().map(score).collect::<Result<_>>()?,
            segments: result.segments.into_iter().map(segment).collect::<Result<_>>()?,
            truncated: result.truncated,
        })
    }
}
