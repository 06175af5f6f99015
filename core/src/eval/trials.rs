//! Makes trials of a given length out of clips, and plays each through a session.

use std::sync::Arc;

use rayon::prelude::*;

use crate::corpus::Clip;
use crate::error::Result;
use crate::{Language, Model, Outcome, Progress, Session, SessionOptions};

/// Shorter trials are each the start of one clip. Clips are seldom as long as this, so trials of
/// this length or more join consecutive clips of one language.
const JOINED_FROM_SECONDS: f64 = 10.0;

pub struct Labelled<'a> {
    pub clip: &'a Clip,
    /// A position among the candidates.
    pub language: usize,
    pub seconds: f64,
}

pub struct Judged {
    /// A position among the lengths.
    pub length: usize,
    pub language: usize,
    pub outcome: Outcome,
    pub clips: Vec<Clip>,
    /// One for each candidate; all equal if there was no speech.
    pub log_likelihoods: Vec<f64>,
}

pub fn run(
    model: &Arc<Model>,
    candidates: &[Language],
    clips: &[&Labelled],
    lengths: &[f64],
    progress: &dyn Progress,
) -> Result<Vec<Judged>> {
    let mut trials = Vec::new();
    for (length, &seconds) in lengths.iter().enumerate() {
        let mut open = vec![(Vec::<Clip>::new(), 0.0); candidates.len()];
        for clip in clips {
            let (parts, so_far) = &mut open[clip.language];
            parts.push(clip.clip.part(0.0..seconds - *so_far));
            *so_far += clip.seconds;
            // The slack keeps a rounding error from asking for a part with no samples in it.
            if seconds < JOINED_FROM_SECONDS || *so_far > seconds - 0.01 {
                trials.push((length, clip.language, std::mem::take(&mut open[clip.language]).0));
            }
        }
    }

    progress.begin("Running the trials", trials.len());
    let options = SessionOptions { languages: candidates.to_vec(), final_only: true, ..SessionOptions::default() };
    let play = |(length, language, parts): (usize, usize, Vec<Clip>)| {
        let mut session = Session::new(model.clone(), &options)?;
        for part in &parts {
            part.read_again(|samples| {
                session.push(samples);
                while session.advance().is_some() {}
            })?;
        }
        let report = session.finish().unwrap_or_default();
        let score_of = |candidate: &Language| report.scores.iter().find(|score| score.language == *candidate);
        let log_likelihoods =
            candidates.iter().map(|candidate| score_of(candidate).map_or(0.0, |score| score.log_likelihood));
        progress.step();
        Ok(Judged {
            length,
            language,
            outcome: report.outcome,
            clips: parts,
            log_likelihoods: log_likelihoods.collect(),
        })
    };
    trials.into_par_iter().map(play).collect()
}
