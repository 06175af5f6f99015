//! One channel of one call: samples in, reports out, in constant memory.

use std::sync::Arc;

use crate::decide::decide;
use crate::error::{Result, fail};
use crate::front_end::FrontEnd;
use crate::score::{Evidence, Scoring};
use crate::{Language, LanguageScore, Model, Outcome, RawScore, Report, Segment};

/// What a caller may choose about a session.
#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    /// The candidates; by default, all of the model's languages.
    pub languages: Vec<Language>,
    /// Adds each scorer's own value to the scores.
    pub raw_scores: bool,
}

impl SessionOptions {
    pub(crate) fn candidates(&self, known: &[Language]) -> Result<Vec<usize>> {
        let candidates = Language::select(&self.languages, known, "the model")?;
        if let [only] = candidates[..] {
            fail!(Options, "{} is the only candidate, so it would win whatever is said; name two or more", known[only]);
        }
        Ok(candidates)
    }
}

/// The reports are the same however the samples are cut.
pub struct Session {
    model: Arc<Model>,
    candidates: Vec<usize>,
    raw_scores: bool,
    channel: usize,
    front_end: FrontEnd,
    scoring: Scoring,
}

impl Session {
    /// Fails if the model does not know a candidate, or if there is nothing to choose between.
    pub fn new(model: Arc<Model>, options: &SessionOptions) -> Result<Self> {
        let candidates = options.candidates(model.languages())?;
        Ok(Self::among(model, candidates, options.raw_scores, 0))
    }

    /// A new session with the same settings.
    pub(crate) fn for_channel(&self, channel: usize) -> Self {
        Self::among(self.model.clone(), self.candidates.clone(), self.raw_scores, channel)
    }

    fn among(model: Arc<Model>, candidates: Vec<usize>, raw_scores: bool, channel: usize) -> Self {
        let scoring = model.scorers.begin();
        Self { model, candidates, raw_scores, channel, front_end: FrontEnd::default(), scoring }
    }

    /// Takes 8 kHz samples with full scale at 1. This is cheap: it only finds the speech, which
    /// then waits for [`advance`](Self::advance).
    pub fn push(&mut self, samples: &[f32]) {
        self.front_end.gate.push(samples);
    }

    /// Scores the next half second of speech; `false` if that much is not waiting.
    pub fn advance(&mut self) -> bool {
        self.front_end.next_window().map(|frames| self.scoring.add(frames.view(), false)).is_some()
    }

    /// Scores all that is left, and gives the final report.
    pub fn finish(mut self) -> Report {
        self.score_the_rest();
        self.report()
    }

    pub(crate) fn score_the_rest(&mut self) {
        while self.advance() {}
        self.scoring.add(self.front_end.last_window().view(), true);
    }

    pub(crate) fn evidence(&self) -> &Evidence {
        self.scoring.evidence()
    }

    /// The judgement of the speech that has been scored.
    pub fn report(&self) -> Report {
        let log_likelihoods = self.model.calibration.log_likelihoods(self.evidence());
        let decision = decide(log_likelihoods.as_deref(), &self.candidates);
        let log_likelihoods = log_likelihoods.unwrap_or_default();
        let score = |&(language, probability): &(usize, f64)| LanguageScore {
            language: self.model.languages()[language].clone(),
            log_likelihood: log_likelihoods[language],
            probability,
            raw: if self.raw_scores { self.raw(language) } else { Vec::new() },
        };
        let scores: Vec<_> = decision.ranking.iter().map(score).collect();
        let language = (decision.outcome == Outcome::Identified).then(|| scores[0].language.clone());
        let (start_seconds, end_seconds) = self.front_end.gate.span_seconds();
        Report {
            channel: self.channel,
            outcome: decision.outcome,
            segments: Vec::from_iter(language.clone().map(|language| Segment { start_seconds, end_seconds, language })),
            language,
            speech_seconds: self.front_end.gate.speech_seconds(),
            scores,
            truncated: false,
        }
    }

    fn raw(&self, language: usize) -> Vec<RawScore> {
        let sums = self.model.scorers().iter().zip(&self.evidence().sums);
        sums.map(|(&scorer, sums)| RawScore { scorer, value: sums.values[language], count: sums.count }).collect()
    }
}
