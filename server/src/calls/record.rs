//! What is known of a call, in the one form that lookups, webhooks, sockets and Redis all use.

use std::time::SystemTime;

use dialtongue_core::{Language, Outcome, Report};
use dialtongue_proto::v1;
use serde::{Deserialize, Serialize};

const SCORES_KEPT: usize = 5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub call_id: String,
    /// The name of the API key that it belongs to.
    pub key: String,
    pub via: String,
    pub started_at: String,
    pub is_over: bool,
    /// The channel that the record speaks for.
    #[serde(flatten)]
    pub track: Track,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_channels: Vec<Track>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    pub tag: String,
    pub is_decided: bool,
    pub shed: Option<String>,
    pub needed_seconds: f64,
    #[serde(skip)]
    pub is_final: bool,
    #[serde(flatten)]
    pub report: Report,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Happening {
    #[serde(rename = "call.started")]
    Started,
    #[serde(rename = "call.updated")]
    Updated,
    #[serde(rename = "call.decided")]
    Decided,
    #[serde(rename = "call.switched")]
    Switched,
    #[serde(rename = "call.shed")]
    Shed,
    #[serde(rename = "call.ended")]
    Ended,
}

/// An event, in the shape of Standard Webhooks.
#[derive(Serialize, Deserialize)]
pub struct Notice {
    #[serde(rename = "type")]
    pub happening: Happening,
    pub timestamp: String,
    pub data: Record,
}

pub fn timestamp() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

impl Track {
    pub fn new(channel: usize, fallback: &str) -> Self {
        Self { tag: fallback.into(), report: Report { channel, ..Report::default() }, ..Self::default() }
    }

    /// Takes the next report. An answer that has been given stands until another takes its place.
    pub fn hear(&mut self, report: &Report, is_final: bool, fallback: &str) -> Happening {
        let before = self.report.language.take();
        let heard = if is_final { report.language.as_ref() } else { report.language_now() };
        let language = heard.or(before.as_ref()).cloned();
        let happening = match (&before, &language) {
            (None, Some(_)) => Happening::Decided,
            (None, None) if is_final => Happening::Decided,
            (Some(before), Some(now)) if before != now && !is_final => Happening::Switched,
            _ => Happening::Updated,
        };
        let outcome = match report.outcome {
            _ if language.is_some() => Outcome::Identified,
            Outcome::Identified => Outcome::Undecided,
            other => other,
        };
        self.tag = language.as_ref().map_or(fallback, Language::as_str).into();
        (self.is_decided, self.is_final) = (is_final || language.is_some(), is_final);
        self.needed_seconds = report.needed_seconds;
        // With many candidates, the one spoken now may be far down the call's ranking.
        let scores = report.scores.iter().enumerate();
        let kept = scores.filter(|(rank, score)| *rank < SCORES_KEPT || Some(&score.language) == language.as_ref());
        let (scores, segments) = (kept.map(|(_, score)| score.clone()).collect(), report.segments.clone());
        self.report = Report { language, outcome, scores, segments, ..*report };
        happening
    }
}

impl Record {
    pub fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        std::iter::once(&mut self.track).chain(&mut self.other_channels)
    }

    /// Adds the channel if it is new. The record always speaks for its lowest.
    pub fn track_of(&mut self, channel: usize, fallback: &str) -> &mut Track {
        if self.tracks().all(|track| track.report.channel != channel) {
            self.other_channels.push(Track::new(channel, fallback));
            self.speak_for(channel.min(self.track.report.channel));
        }
        self.tracks().find(|track| track.report.channel == channel).expect("it is there now")
    }

    fn speak_for(&mut self, channel: usize) {
        if let Some(other) = self.other_channels.iter_mut().find(|other| other.report.channel == channel) {
            std::mem::swap(other, &mut self.track);
            self.other_channels.sort_by_key(|track| track.report.channel);
        }
    }

    /// `None` if the call has no such channel.
    pub fn speaking_for(&self, channel: Option<usize>) -> Option<Self> {
        let mut record = self.clone();
        let lowest = record.tracks().map(|track| track.report.channel).min();
        let channel = channel.or(lowest)?;
        record.speak_for(channel);
        (record.track.report.channel == channel).then_some(record)
    }

    /// Whether there is nothing more to wait for.
    pub fn is_settled(&self, until_over: bool) -> bool {
        self.is_over || (self.track.is_decided && !until_over)
    }
}

impl From<Track> for v1::Track {
    fn from(Track { tag, is_decided, shed, needed_seconds, report, .. }: Track) -> Self {
        Self {
            tag,
            is_decided,
            shed: shed.unwrap_or_default(),
            result: Some(Report { needed_seconds, ..report }.into()),
        }
    }
}

impl From<Record> for v1::Call {
    fn from(Record { call_id, via, started_at, is_over, track, other_channels, .. }: Record) -> Self {
        let other_channels = other_channels.into_iter().map(Into::into).collect();
        Self { call_id, via, started_at, is_over, track: Some(track.into()), other_channels }
    }
}
