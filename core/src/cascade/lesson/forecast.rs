//! What the held-out speakers say that a taught model will do.

use std::time::Instant;

use super::Lesson;
use super::fit::Judged;
use super::memory::Memory;
use crate::cascade::Cascade;
use crate::decide::sole_best;
use crate::eval::{mean, share};
use crate::{Language, SAMPLE_RATE_HZ};

const TIMED_SECONDS: usize = 3;

pub struct Results<'a> {
    pub lesson: &'a Lesson,
    pub languages: &'a [Language],
    pub memories: &'a [Memory],
    /// By stage and memory.
    pub judged: &'a [Vec<Judged<'a>>],
    /// The memories from here on are of the new recordings.
    pub first_new: usize,
}

fn percent(share: Option<f64>) -> f64 {
    100.0 * share.unwrap_or(0.0)
}

impl Results<'_> {
    fn last_stage(&self) -> &[Judged<'_>] {
        &self.judged[self.judged.len() - 1]
    }

    /// The share of one language's memories, from `first` on, that are taken for another.
    fn taken(&self, first: usize, spoken: usize, answer: usize) -> Option<f64> {
        let own = self.last_stage()[first..].iter().filter(|own| own.example.language == spoken);
        share(own.map(|own| sole_best(&own.answer) == Some(answer)))
    }

    /// On the new recordings, with every language as a candidate.
    pub fn accuracy_of(&self, language: usize) -> f64 {
        self.taken(self.first_new, language, language).unwrap_or(0.0)
    }

    /// `fresh` are the languages of the new recordings.
    pub fn accuracy(&self, fresh: &[usize]) -> Vec<String> {
        let new = &self.last_stage()[self.first_new..];
        let mut lines = vec![format!(
            "Expect {:.1}% right on {:.0} s of a new speaker, clean or degraded, with all {} languages as candidates.",
            percent(mean(fresh.iter().map(|&language| self.accuracy_of(language)))),
            mean(new.iter().map(|own| own.example.seconds)).unwrap_or(0.0),
            self.languages.len(),
        )];
        if fresh.len() > 1 {
            let is_right =
                |own: &Judged| fresh.iter().all(|&other| own.answer[other] <= own.answer[own.example.language]);
            let right = percent(share(new.iter().map(is_right)));
            lines.push(format!("Expect {right:.1}% with only these {} as candidates.", fresh.len()));
        }
        let taught = self.lesson.steps.iter().flat_map(|step| &step.taught);
        lines.extend(taught.filter_map(|&(language, kin)| self.remark(language, kin, fresh.contains(&language))));
        let is_taken = |own: &Judged| sole_best(&own.answer).is_some_and(|best| self.is_taught(best));
        let taken = percent(share(self.untaught(self.last_stage()).map(is_taken)));
        lines.push(format!("{taken:.1}% of speech in other languages is taken for a taught one."));
        lines
    }

    /// What else there is to know about one taught language.
    fn remark(&self, language: usize, kin: Option<usize>, is_fresh: bool) -> Option<String> {
        let name = &self.languages[language];
        if !is_fresh {
            let now = percent(self.taken(0, language, language));
            return Some(format!("{name}, which was taught earlier, is now right {now:.1}% of the time."));
        }
        if kin? != language {
            let (parent, taken) = (&self.languages[kin?], self.taken(0, kin?, language));
            let cost = taken.map_or(String::new(), |taken| format!(", and takes {:.1}% of its speech", 100.0 * taken));
            return Some(format!("{name} is added as a dialect of {parent}{cost}."));
        }
        let own = self.memories[self.first_new..].iter().filter(|memory| memory.example.language == language);
        let was_right =
            |memory: &Memory| memory.untaught.last().is_some_and(|logs| logs.iter().all(|&log| log <= logs[language]));
        Some(format!(
            "{name} is adapted; untaught, it was right {:.1}% of the time.",
            percent(share(own.map(was_right)))
        ))
    }

    fn is_taught(&self, language: usize) -> bool {
        self.lesson.settings.languages.contains(&self.languages[language])
    }

    fn untaught<'a>(&self, judged: &'a [Judged<'a>]) -> impl Iterator<Item = &'a Judged<'a>> {
        judged.iter().filter(|own| !self.is_taught(own.example.language))
    }

    pub(in crate::cascade) fn cost(&self, pupil: &Cascade) -> Vec<String> {
        let costs =
            Vec::from_iter(pupil.stages.iter().map(|stage| milliseconds(|speech| drop(stage.whisper.read(speech)))));
        let mut lines =
            vec![format!("Expect {:.0} ms of CPU for {TIMED_SECONDS} s of speech, on this machine.", costs[0])];
        if let Some(more) = costs.get(1) {
            lines.push(format!("The larger network adds {more:.0} ms when the smaller is unsure."));
            let suspects = |own: &Judged| self.lesson.suspects(&own.answer);
            let added = self.judged[0].iter().filter(|own| self.lesson.added.contains(&own.example.language));
            if let Some(own) = share(added.map(suspects)) {
                let (own, others) = (100.0 * own, percent(share(self.untaught(&self.judged[0]).map(suspects))));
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
