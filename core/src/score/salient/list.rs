//! Each language's most salient sequences, and where a recording has them.

use std::collections::HashMap;
use std::ops::Range;

use ndarray::Axis;

use super::Salient;
use crate::error::{Result, fail};
use crate::mixtures::Mixtures;
use crate::units::{Timed, UnitStream};
use crate::{Decoder, Language, Model};

/// A sequence of ALISP units that points to a language.
pub struct SalientSequence {
    /// The language.
    pub language: Language,
    /// Its units, joined by hyphens.
    pub name: String,
    /// The language's training speakers who said it.
    pub speakers: usize,
    /// Those of all the other languages who did.
    pub other_speakers: usize,
    position: usize,
}

/// A salient sequence in a recording.
pub struct Occurrence<'a> {
    /// Which one.
    pub sequence: &'a SalientSequence,
    /// Its time in the audio.
    pub seconds: Range<f64>,
}

/// The most salient sequences of some of a model's languages.
pub struct SalientSequences<'a> {
    model: &'a Mixtures,
    scorer: &'a Salient,
    /// Language by language, the most salient first.
    pub sequences: Vec<SalientSequence>,
}

impl<'a> SalientSequences<'a> {
    /// Up to `count` for each of `languages`, or of all the model's if none is given.
    pub fn of(model: &'a Model, languages: &[Language], count: usize) -> Result<Self> {
        let found = model.engine_as::<Mixtures>().and_then(|model| Some((model, model.scorers.find::<Salient>()?.1)));
        let Some((model, scorer)) = found else {
            fail!(Options, "the model has no salient scorer; train one with --scorers salient");
        };
        let (table, known) = (&scorer.table, &model.settings.languages);
        let speakers = table.speakers.mapv(f64::from);
        let shares = speakers.sum_axis(Axis(0)) / speakers.sum();
        let mut sequences = Vec::new();
        for language in Language::select(languages, known, "the model")? {
            // How surprising it is that so many of its speakers are of this language, as a G-test has it.
            let salience = |position: usize| {
                let (own, all) = (speakers[(position, language)], speakers.row(position).sum());
                let term = |seen: f64, share: f64| if seen > 0.0 { seen * (seen / (all * share)).ln() } else { 0.0 };
                let is_for = own > all * shares[language] && table.weights[(position, language)] > 0.0;
                is_for.then(|| (term(own, shares[language]) + term(all - own, 1.0 - shares[language]), position))
            };
            let mut ranked = Vec::from_iter((0..speakers.nrows()).filter_map(salience));
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            sequences.extend(ranked.into_iter().take(count).map(|(_, position)| SalientSequence {
                language: known[language].clone(),
                name: Vec::from_iter(table.units(position).into_iter().map(|unit| scorer.units.name(unit))).join("-"),
                speakers: speakers[(position, language)] as usize,
                other_speakers: (speakers.row(position).sum() - speakers[(position, language)]) as usize,
                position,
            }));
        }
        Ok(Self { model, scorer, sequences })
    }

    /// Where the best decoding of a recording has these sequences, in order.
    pub fn find(&self, decoder: Decoder) -> Result<Vec<Occurrence<'_>>> {
        let mut wanted: HashMap<usize, Vec<&SalientSequence>> = HashMap::new();
        self.sequences.iter().for_each(|sequence| wanted.entry(sequence.position).or_default().push(sequence));
        // For each stream: its units so far, and when each starts.
        let begin = |stream| (stream, Vec::new(), Vec::new());
        let (mut streams, mut found) =
            (Vec::from_iter(UnitStream::all(&self.scorer.units).into_iter().map(begin)), Vec::new());
        Timed::read(self.model, decoder, |frames, is_last, times| {
            for (stream, units, starts_seconds) in &mut streams {
                for segment in stream.push(frames.view(), is_last) {
                    let parts = times.of(&segment.frames);
                    units.push(segment.unit);
                    starts_seconds.push(parts[0].start);
                    for (position, &start) in self.scorer.table.endings(units).zip(starts_seconds.iter().rev()) {
                        let at = |&sequence| Occurrence { sequence, seconds: start..parts[parts.len() - 1].end };
                        found.extend(wanted.get(&position).into_iter().flatten().map(at));
                    }
                }
            }
        })?;
        found.sort_by(|a: &Occurrence, b| a.seconds.start.total_cmp(&b.seconds.start));
        Ok(found)
    }
}
