//! Makes trials of a given length out of clips, and plays each through a session.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use crate::corpus::{Clip, Skipped};
use crate::engine::SECOND;
use crate::error::{Result, fail};
use crate::{Language, Model, Outcome, Progress, Report, Session, SessionOptions, seconds_in};

/// Shorter trials are each the start of one clip. Clips are seldom as long as this, so trials of
/// this length or more join consecutive clips of one language.
const JOINED_FROM_SECONDS: f64 = 10.0;

/// The clips that are held at once may last this long together, unless that would idle a core.
const BATCH_SECONDS: f64 = 3_000.0;

#[derive(Clone, Copy)]
pub struct Labelled<'a> {
    pub clip: &'a Clip,
    /// A position among the candidates.
    pub language: usize,
}

/// Each clip is decoded once, and its samples are shared by the trials of every length.
#[derive(Default)]
struct Trial {
    clips: Vec<Clip>,
    /// Each clip's samples, and how many of them are played.
    audio: Vec<(Arc<Vec<f32>>, usize)>,
    seconds: f64,
}

impl Trial {
    /// Whether it is now complete.
    fn add(&mut self, clip: &Clip, samples: &Arc<Vec<f32>>, length_seconds: f64) -> bool {
        let seconds_left = length_seconds - self.seconds;
        self.clips.push(clip.part(0.0..seconds_left));
        self.audio.push((samples.clone(), samples.len().min((seconds_left * SECOND as f64).round() as usize)));
        self.seconds += seconds_in(samples.len() as u64);
        // The slack keeps a rounding error from asking for a part with no samples in it.
        length_seconds < JOINED_FROM_SECONDS || self.seconds > length_seconds - 0.01
    }

    fn play(&self, mut session: Session) -> Report {
        for piece in self.audio.iter().flat_map(|(samples, count)| samples[..*count].chunks(SECOND as usize)) {
            session.push(piece);
            while session.advance().is_some() {}
        }
        session.finish().unwrap_or_default()
    }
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

pub fn check(lengths: &[f64]) -> Result<()> {
    match lengths.iter().find(|length| !(0.1..=3600.0).contains(*length)) {
        Some(length) => fail!(Options, "a trial of {length} s is outside 0.1 to 3600 s"),
        None => Ok(()),
    }
}

/// A clip's samples, as far as the longest trial could use them.
pub fn read(clip: &Clip, lengths: &[f64]) -> Result<Vec<f32>, Skipped> {
    let mut samples = Vec::new();
    let read = clip.part(0.0..longest(lengths)).read(|block| samples.extend_from_slice(block));
    read.map(|_| samples).map_err(|error| clip.skipped(error))
}

fn longest(lengths: &[f64]) -> f64 {
    lengths.iter().copied().fold(0.1, f64::max)
}

/// Clips that cannot be read are added to `skipped`.
pub fn run(
    model: &Arc<Model>,
    candidates: &[Language],
    mut clips: Vec<Labelled>,
    lengths: &[f64],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<Judged>> {
    let options = SessionOptions { languages: candidates.to_vec(), final_only: true, ..SessionOptions::default() };
    let judge = |(length, language, trial): (usize, usize, Trial)| {
        let report = trial.play(Session::new(model.clone(), &options)?);
        let score_of = |candidate: &Language| report.scores.iter().find(|score| score.language == *candidate);
        let log_likelihoods =
            candidates.iter().map(|candidate| score_of(candidate).map_or(0.0, |score| score.log_likelihood)).collect();
        Ok(Judged { length, language, outcome: report.outcome, clips: trial.clips, log_likelihoods })
    };

    progress.begin("Running the trials", clips.len());
    // Then only one language's trials are open at a time.
    clips.sort_by_key(|clip| clip.language);
    let (mut open, mut judged) = (BTreeMap::<(usize, usize), Trial>::new(), Vec::new());
    for batch in
        clips.chunks(((BATCH_SECONDS / longest(lengths)) as usize).clamp(1, 256).max(rayon::current_num_threads()))
    {
        let decoded: Vec<_> = batch.par_iter().map(|own| read(own.clip, lengths).map(Arc::new)).collect();
        let mut complete = Vec::new();
        for (&Labelled { clip, language }, samples) in batch.iter().zip(decoded) {
            let Ok(samples) = samples.map_err(|reason| skipped.push(reason)) else { continue };
            open.retain(|&(_, own), _| own == language);
            for (length, &seconds) in lengths.iter().enumerate() {
                let trial = open.entry((length, language)).or_default();
                if trial.add(clip, &samples, seconds) {
                    complete.push((length, language, std::mem::take(trial)));
                }
            }
        }
        judged.extend(complete.into_par_iter().map(judge).collect::<Result<Vec<_>>>()?);
        batch.iter().for_each(|_| progress.step());
    }
    Ok(judged)
}
