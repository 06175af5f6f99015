//! ALISP units (Chollet and others, 1999): sounds about the size of a phone, found in speech with no
//! transcript, and a recogniser for them.

mod codebook;
mod decomposition;
mod hmm;
mod labels;
mod lattice;
mod stream;
mod train;

use std::collections::BTreeMap;
use std::ops::Range;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use self::hmm::{Hmms, UNITS};
pub(crate) use self::labels::Timed;
pub use self::labels::{Label, LabelKind, Labeller};
pub(crate) use self::stream::UnitStream;
use self::train::Utterance;
use crate::corpus::{Clip, Gender};
use crate::engine::TICK_SAMPLES;
use crate::error::{Result, fail};
use crate::model::Files;
use crate::named::named_enum;
pub use crate::score::salient::{Occurrence, SalientSequence, SalientSequences};

/// Each set is trained on no more speech than this, taken from the start of clips.
const SAMPLED_SECONDS: f64 = 2_400.0;
const LONGEST_UTTERANCE_SECONDS: f64 = 60.0;
const CLIPS_PER_BATCH: usize = 16;

named_enum! {
    /// Whose speech a set of ALISP units is for.
    "choice of unit sets" UnitSets {
        /// One set for everyone.
        Shared = "shared",
        /// One for women and one for men. The recogniser uses whichever fits the speech better.
        PerGender = "per-gender",
        /// Four for everyone, from different random starts. The salient scorer listens with all at once.
        Parallel = "parallel",
    }
}

impl UnitSets {
    /// Each set's file, the letter that starts its units' names, and its speakers.
    fn members(self) -> &'static [(&'static str, char, Option<Gender>)] {
        match self {
            Self::Shared => &[("units", 'u', None)],
            Self::PerGender => &[("units-female", 'f', Some(Gender::Female)), ("units-male", 'm', Some(Gender::Male))],
            Self::Parallel => {
                &[("units", 'u', None), ("units-2", 'v', None), ("units-3", 'w', None), ("units-4", 'x', None)]
            }
        }
    }

    /// Fails if a set would have no recordings, so that this is known before any is read.
    pub(crate) fn check(self, clips: &[Clip]) -> Result<()> {
        for gender in self.members().iter().filter_map(|(.., gender)| *gender) {
            if clips.iter().all(|clip| clip.gender != Some(gender)) {
                fail!(Data, "units per gender need a manifest with a gender column, and no recording is {gender}");
            }
        }
        Ok(())
    }
}

/// Numbered across all the sets.
pub(crate) type Unit = u8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Segment {
    pub unit: Unit,
    pub frames: Range<usize>,
}

pub(crate) struct Units {
    kind: UnitSets,
    sets: Vec<Hmms>,
}

impl Units {
    /// From clips that have been read before.
    pub fn train(kind: UnitSets, clips: &[&Clip], seed: u64) -> Result<Self> {
        let train_set = |(&(.., gender), number): (&(_, _, Option<Gender>), u64)| {
            let seed = seed ^ (number << 32);
            let own = clips.iter().copied().filter(|clip| gender.is_none() || clip.gender == gender);
            let trained = train::train(&sample(own, seed)?, seed);
            trained.map_err(
                |error| if let Some(gender) = gender { error.about(&format!("{gender} speakers")) } else { error },
            )
        };
        Ok(Self { kind, sets: kind.members().iter().zip(0..).map(train_set).collect::<Result<_>>()? })
    }

    pub fn load(kind: UnitSets, files: &Files) -> Result<Self> {
        let sets = kind.members().iter().map(|(file, ..)| files.read(file, Hmms::from_tensors));
        Ok(Self { kind, sets: sets.collect::<Result<_>>()? })
    }

    pub fn save(&self, files: &mut Files) {
        self.kind.members().iter().zip(&self.sets).for_each(|((file, ..), set)| files.write(file, &set.to_tensors()));
    }

    pub fn count(&self) -> usize {
        self.sets.len() * UNITS
    }

    pub fn name(&self, unit: Unit) -> String {
        let (_, letter, _) = self.kind.members()[usize::from(unit) / UNITS];
        format!("{letter}{:02}", usize::from(unit) % UNITS)
    }
}

/// Takes a clip of each language in turn, so that none has more say for having more audio.
fn sample<'a>(clips: impl Iterator<Item = &'a Clip>, seed: u64) -> Result<Vec<Utterance>> {
    let mut clips = Vec::from_iter(clips);
    clips.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let mut turns = BTreeMap::new();
    clips.sort_by_cached_key(|clip| *turns.entry(&clip.language).and_modify(|turn| *turn += 1).or_insert(0));

    let (mut utterances, mut seconds) = (Vec::new(), 0.0);
    for batch in clips.chunks(CLIPS_PER_BATCH) {
        let read = |clip: &&Clip| clip.speech(LONGEST_UTTERANCE_SECONDS).map_err(|error| clip.unreadable(error));
        let mut speeches: Vec<_> = batch.par_iter().map(read).collect::<Result<_>>()?;
        speeches.retain(|speech| speech.len() >= TICK_SAMPLES as usize);
        seconds += speeches.iter().map(|speech| crate::seconds_in(speech.len() as u64)).sum::<f64>();
        utterances.par_extend(speeches.par_iter().map(|speech| Utterance::new(speech)));
        if seconds >= SAMPLED_SECONDS {
            break;
        }
    }
    Ok(utterances)
}
