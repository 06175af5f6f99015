//! What a mode has found so far, and the report that this makes.

use super::ear::{Ear, Judge};
use crate::decide::{Ranked, log_sum_exp};
use crate::score::Evidence;
use crate::{LanguageScore, Outcome, Report, Segment, seconds_in};

pub struct Findings {
    /// `None` if no speech was scored.
    pub log_likelihoods: Option<Vec<f64>>,
    pub evidence: Evidence,
    pub speech_samples: u64,
    pub segments: Vec<Segment>,
    /// Accounts of what is being spoken now, each with its chance. Only `track` has any.
    pub present: Vec<(Evidence, f64)>,
    /// No answer is to be given yet, whatever the probabilities are.
    pub is_withheld: bool,
}

impl Findings {
    /// For speech in one language.
    pub fn of(ear: &Ear, evidence: Evidence) -> Self {
        let (log_likelihoods, segments, present) =
            (ear.judge.engine.log_likelihoods(&evidence), Vec::new(), Vec::new());
        Self { log_likelihoods, evidence, speech_samples: ear.now(), segments, present, is_withheld: false }
    }

    pub fn into_report(self, judge: &Judge, raw_scores: bool) -> Report {
        let Some(log_likelihoods) = &self.log_likelihoods else { return Report::default() };
        let decision = judge.question.decide(log_likelihoods, self.evidence.seconds());
        let total = log_sum_exp(log_likelihoods.iter().copied());

        let mut chances_now = vec![None; decision.ranking.len()];
        for (evidence, share) in &self.present {
            for Ranked { answer, probability, .. } in judge.decide(evidence).into_iter().flat_map(|now| now.ranking) {
                *chances_now[answer].get_or_insert(0.0) += share * probability;
            }
        }
        let scorers = if raw_scores { judge.engine.scorers() } else { Vec::new() };
        let score = |&Ranked { answer, log_likelihood, probability }: &Ranked| {
            let mut members = judge.question.members(answer);
            let first = members.next().expect("an answer has a language");
            LanguageScore {
                language: judge.name(answer).clone(),
                includes: members.map(|member| judge.engine.languages()[member].clone()).collect(),
                log_likelihood: log_likelihood - total,
                probability,
                probability_now: chances_now[answer],
                raw: scorers
                    .iter()
                    .zip(&self.evidence.sums)
                    .map(|(name, sums)| sums.raw_score(name.clone(), first))
                    .collect(),
            }
        };
        let scores: Vec<_> = decision.ranking.iter().map(score).collect();
        let outcome = if self.is_withheld { Outcome::Undecided } else { decision.outcome };
        Report {
            outcome,
            language: (outcome == Outcome::Identified).then(|| scores[0].language.clone()),
            speech_seconds: seconds_in(self.speech_samples),
            unknown_probability: decision.unknown_probability,
            scores,
            segments: self.segments,
            ..Report::default()
        }
    }
}
