//! One channel of one call: samples in, reports out, in constant memory.

use std::sync::Arc;

use crate::decide::{decide, log_sum_exp};
use crate::engine::Listener;
use crate::error::{Result, fail};
use crate::{Language, LanguageScore, Model, Outcome, Report, Segment};

/// What a caller may choose about a session.
#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    /// The candidates; by default, all of the model's languages.
    pub languages: Vec<Language>,
    /// Adds each scorer's own value to the scores.
    pub raw_scores: bool,
    /// Skips work that serves only the updates. The final report is the same either way.
    pub final_only: bool,
}

impl SessionOptions {
    pub(crate) fn candidates(&self, known: &[Language]) -> Result<Vec<usize>> {
        let candidates = Language::select(&self.languages, known, "the model")?;
        if let [only] = candidates[..] {
            fail!(
                Options,
                "{} is the only candidate, so it would win whatever is said; name two or more, as in en,es",
                known[only]
            );
        }
        Ok(candidates)
    }
}

/// The reports are the same however the samples are cut.
pub struct Session {
    model: Arc<Model>,
    options: SessionOptions,
    candidates: Vec<usize>,
    channel: usize,
    listener: Box<dyn Listener>,
}

impl Session {
    /// Fails if the model does not know a candidate, or if there is nothing to choose between.
    pub fn new(model: Arc<Model>, options: &SessionOptions) -> Result<Self> {
        let candidates = options.candidates(model.languages())?;
        let listener = model.engine.clone().listen(&candidates, options.final_only);
        Ok(Self { model, options: options.clone(), candidates, channel: 0, listener })
    }

    /// A new session with the same settings.
    pub(crate) fn for_channel(&self, channel: usize) -> Result<Self> {
        Ok(Self { channel, ..Self::new(self.model.clone(), &self.options)? })
    }

    /// Takes 8 kHz samples with full scale at 1. This is cheap: it only finds the speech, which
    /// then waits for [`advance`](Self::advance).
    pub fn push(&mut self, samples: &[f32]) {
        self.listener.push(samples);
    }

    /// Scores the next window of speech, which is the costly part; `false` if none is waiting.
    pub fn advance(&mut self) -> bool {
        self.listener.advance()
    }

    /// Scores all that is left, and gives the final report.
    pub fn finish(mut self) -> Report {
        self.listener.finish();
        self.report()
    }

    /// The judgement of the speech that has been scored.
    pub fn report(&self) -> Report {
        let log_likelihoods = self.listener.log_likelihoods();
        let decision = decide(log_likelihoods.as_deref(), &self.candidates);
        let log_likelihoods = log_likelihoods.unwrap_or_default();
        let total = log_sum_exp(log_likelihoods.iter().copied());
        let score = |&(language, probability): &(usize, f64)| LanguageScore {
            language: self.model.languages()[language].clone(),
            log_likelihood: log_likelihoods[language] - total,
            probability,
            raw: if self.options.raw_scores { self.listener.raw_scores(language) } else { Vec::new() },
        };
        let scores: Vec<_> = decision.ranking.iter().map(score).collect();
        let language = (decision.outcome == Outcome::Identified).then(|| scores[0].language.clone());
        let (start_seconds, end_seconds) = self.listener.gate().span_seconds();
        Report {
            channel: self.channel,
            outcome: decision.outcome,
            segments: Vec::from_iter(language.clone().map(|language| Segment { start_seconds, end_seconds, language })),
            language,
            speech_seconds: self.listener.gate().speech_seconds(),
            scores,
            truncated: false,
        }
    }
}
