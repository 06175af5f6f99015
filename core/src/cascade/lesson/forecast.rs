//! What the held-out speakers say that a taught model will do.

use std::time::Instant;

use super::Lesson;
use super::fit::HeldOut;
use super::memory::Memory;
use crate::SAMPLE_RATE_HZ;
use crate::cascade::Cascade;
use crate::decide::sole_best;
use crate::eval::{mean, share};

const TIMED_SECONDS: usize = 3;

pub struct Results<'a> {
    pub lesson: &'a Lesson,
    pub memories: &'a [Memory],
    pub held_out: &'a HeldOut,
    /// The memories from here on are of the new recordings.
    pub first_new: usize,
}

impl Results<'_> {
    /// Each of these memories' language, and what the first and the last stage make of it.
    fn judged(&self, first: usize) -> impl Iterator<Item = (usize, &[f64], &[f64])> {
        let both = self.memories.iter().zip(self.held_out).skip(first);
        both.map(|(memory, stages)| (memory.example.language, &stages[0][..], &stages[stages.len() - 1][..]))
    }

    /// With every language as a candidate.
    pub fn accuracy_of(&self, language: usize) -> f64 {
        let own = self.judged(self.first_new).filter(|(own, ..)| *own == language);
        share(own.map(|(_, _, last)| sole_best(last) == Some(language))).unwrap_or(0.0)
    }

    /// `languages` are those of the new recordings.
    pub(in crate::cascade) fn forecast(&self, pupil: &Cascade, languages: &[usize]) -> Vec<String> {
        let percent = |share: Option<f64>| 100.0 * share.unwrap_or(0.0);
        let (classes, new) = (&self.lesson.classes, || self.judged(self.first_new));
        let mut lines = vec![format!(
            "Expect {:.1}% right on {:.0} s of a new speaker, clean or degraded, with all {} languages as candidates.",
            percent(mean(languages.iter().map(|&language| self.accuracy_of(language)))),
            mean(self.memories[self.first_new..].iter().map(|memory| memory.example.seconds)).unwrap_or(0.0),
            classes.languages(),
        )];
        if languages.len() > 1 {
            let is_right = |(own, _, last): (usize, _, &[f64])| languages.iter().all(|&other| last[other] <= last[own]);
            let right = percent(share(new().map(is_right)));
            lines.push(format!("Expect {right:.1}% with only these {} as candidates.", languages.len()));
        }
        let rest = || self.judged(0).filter(|(own, ..)| classes.rest.contains(own));
        let is_taken = |(_, _, last): (_, _, &[f64])| sole_best(last).is_some_and(|best| !classes.rest.contains(&best));
        lines.push(format!(
            "{:.1}% of speech in other languages is taken for a taught one.",
            percent(share(rest().map(is_taken)))
        ));

        let costs =
            Vec::from_iter(pupil.stages.iter().map(|stage| milliseconds(|speech| drop(stage.whisper.read(speech)))));
        lines.push(format!("Expect {:.0} ms of CPU for {TIMED_SECONDS} s of speech, on this machine.", costs[0]));
        if let Some(more) = costs.get(1) {
            lines.push(format!("The larger network adds {more:.0} ms when the smaller is unsure."));
            let suspects = |(_, first, _)| self.lesson.suspects(first);
            if let Some(own) = share(new().filter(|(own, ..)| *own >= classes.known).map(suspects)) {
                let (own, others) = (100.0 * own, percent(share(rest().map(suspects))));
                lines.push(format!(
                    "It is also asked for {own:.0}% of speech in a new language, and {others:.0}% of the rest."
                ));
            }
        }
        lines
    }
}

/// The best of a few runs. The networks' time does not depend on what they hear.
fn milliseconds(work: impl Fn(&[f32])) -> f64 {
    let speech = Vec::from_iter((0..TIMED_SECONDS * SAMPLE_RATE_HZ as usize).map(|at| (at as f32).sin()));
    let run = |_| {
        let started = Instant::now();
        work(&speech);
        1e3 * started.elapsed().as_secs_f64()
    };
    (0..3).map(run).fold(f64::INFINITY, f64::min)
}
