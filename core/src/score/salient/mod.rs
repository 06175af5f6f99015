//! The salient scorer: runs of ALISP units that give a language away, looked for in the unit
//! recogniser's best few accounts of the speech.

mod list;
mod mine;
mod table;
mod train;

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::list::{Occurrence, SalientSequence, SalientSequences};
use self::table::Table;
pub use self::train::SalientTrainer;
use super::{Scorer, Sums, Tally, Window};
use crate::decide::sole_best;
use crate::error::{Result, fail};
use crate::mixtures;
use crate::model::Files;
use crate::named::named_enum;
use crate::units::{Unit, UnitSets, UnitStream, Units};

const FILE: &str = "salient";
const LONGEST: usize = 16;
pub const N_BEST: RangeInclusive<usize> = 1..=32;

named_enum! {
    /// How salient sequences are turned into a judgement.
    "salient rule" SalientRule {
        /// Each match counts for as much as it says about each language.
        Weighted = "weighted",
        /// Only sequences that belong to one language count. The language with the longest match
        /// wins, or with the most matches of that length.
        Longest = "longest",
    }
}

impl SalientRule {
    pub(crate) fn longest(self) -> usize {
        match self {
            Self::Weighted => LONGEST,
            Self::Longest => 4,
        }
    }

    pub(crate) fn usual_units(self) -> UnitSets {
        match self {
            Self::Weighted => UnitSets::Parallel,
            Self::Longest => UnitSets::Shared,
        }
    }

    pub(crate) fn usual_n_best(self) -> usize {
        match self {
            Self::Weighted => 8,
            Self::Longest => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub rule: SalientRule,
    pub n_best: usize,
}

pub struct Salient {
    settings: Settings,
    units: Arc<Units>,
    table: Table,
}

impl Salient {
    pub fn load(files: &Files, model: &mixtures::Settings, units: Option<&Arc<Units>>) -> Result<Self> {
        let Some((settings, units)) = model.salient.filter(|settings| N_BEST.contains(&settings.n_best)).zip(units)
        else {
            fail!(Model, "model.toml is damaged: its salient scorer lacks settings or units");
        };
        let table = files.read(FILE, |tensors| Table::from_tensors(tensors, units.count(), model.languages.len()))?;
        Ok(Self { settings, units: units.clone(), table })
    }
}

impl Scorer for Salient {
    fn begin(self: Arc<Self>) -> Box<dyn Tally> {
        let begin = |stream| Matches { model: self.clone(), stream, history: Vec::new() };
        Box::new(Vec::from_iter(UnitStream::all(&self.units).into_iter().map(begin)))
    }

    /// Under the rule of the longest match, the winner takes all of the speech.
    fn read_out(&self, sums: &mut Sums, seconds: f64) {
        if self.settings.rule == SalientRule::Longest {
            let winner = sole_best(&sums.values);
            sums.count = winner.is_some().into();
            sums.values.iter_mut().enumerate().for_each(|(at, value)| *value = seconds * f64::from(Some(at) == winner));
        }
    }

    fn save(&self, _: &mixtures::Settings, files: &mut Files) {
        files.write(FILE, &self.table.to_tensors());
    }
}

struct Matches {
    model: Arc<Salient>,
    stream: UnitStream,
    /// The last units of the best account, which every account of the next speech follows on from.
    history: Vec<Unit>,
}

impl Tally for Vec<Matches> {
    fn add(&mut self, window: &Window, sums: &mut Sums) {
        self.iter_mut().for_each(|matches| matches.add(window, sums));
    }
}

impl Matches {
    fn add(&mut self, window: &Window, sums: &mut Sums) {
        let (table, known) = (&self.model.table, self.history.len());
        // The best comes last, so that it is what stays in the history.
        for path in self.stream.push_n_best(window.frames, window.is_last, self.model.settings.n_best).iter().rev() {
            self.history.truncate(known);
            for segment in path {
                self.history.push(segment.unit);
                for sequence in table.endings(&self.history).filter(|&sequence| table.counts(sequence)) {
                    sums.values
                        .iter_mut()
                        .zip(table.weights.row(sequence))
                        .for_each(|(sum, &weight)| *sum += f64::from(weight));
                    sums.count += 1;
                }
            }
        }
        self.history.drain(..self.history.len().saturating_sub(LONGEST));
    }
}
