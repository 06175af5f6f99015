//! Makes a verifier: units and a dictionary from the world's speakers, and a threshold from others.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::dtw::Wanted;
use super::eval::{self, SpeakerMetrics, Voices};
use super::voice::Token;
use super::{Dictionary, ENROLMENT_SECONDS, Settings, TEST_SECONDS, Verifier};
use crate::Progress;
use crate::corpus::{Clip, Skipped};
use crate::error::{Result, fail};
use crate::units::{UnitSets, Units};

const WORLD_SEGMENTS_PER_UNIT: usize = 5;
/// Fewer cannot show how impostors' scores spread, and more only slow the search.
const WORLD_SPEAKERS: std::ops::RangeInclusive<usize> = 5..=300;
const WORLD_SECONDS_PER_SPEAKER: f64 = 120.0;
/// More would make the trials, which pair everyone with everyone, slow.
const MOST_DEVELOPMENT_SPEAKERS: usize = 100;
const MOST_CLIPS_PER_SPEAKER: usize = 40;
/// One in this many of a development speaker's recordings is held out to test.
const HELD_OUT_ONE_IN: usize = 3;
const FEWEST_TRUSTED_TARGET_TRIALS: usize = 30;

/// A new verifier, and what went into it.
pub struct TrainedVerifier {
    /// Ready to use or to save.
    pub verifier: Verifier,
    /// The speakers in the world dictionary.
    pub world_speakers: usize,
    /// Their segments.
    pub world_segments: usize,
    /// The trials that the threshold was set on.
    pub development: SpeakerMetrics,
    /// What the user should know before trusting it.
    pub warnings: Vec<String>,
}

/// The clips must name their speakers. Those that cannot be used are added to `skipped`.
pub fn train(
    world: &[Clip],
    development: &[Clip],
    sets: UnitSets,
    seed: u64,
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<TrainedVerifier> {
    if sets == UnitSets::Parallel {
        fail!(Options, "only the salient scorer uses parallel units; choose shared or per-gender");
    }
    let in_world = BTreeSet::from_iter(world.iter().map(|clip| &clip.speaker));
    if let Some(Some(name)) = development.iter().map(|clip| &clip.speaker).find(|name| in_world.contains(name)) {
        fail!(
            Data,
            "the speaker {name:?} is in both the world and the development data; they must be different people"
        );
    }
    let mut warnings = Vec::new();
    let mut world = bounded(world, *WORLD_SPEAKERS.end(), "world", &mut warnings);
    let development = bounded(development, MOST_DEVELOPMENT_SPEAKERS, "development", &mut warnings);
    let faults: Vec<_> = world.par_iter().map(|clip| clip.speech(WORLD_SECONDS_PER_SPEAKER).err()).collect();
    let mut faults = faults.into_iter();
    world.retain(|clip| faults.next().flatten().map(|error| skipped.push(clip.skipped(error))).is_none());
    sets.check(&world)?;

    progress.begin("Finding the ALISP units", 1);
    let units = Arc::new(Units::train(sets, &Vec::from_iter(&world), seed)?);
    let voices = eval::hear(&units, &world, [WORLD_SECONDS_PER_SPEAKER; 2], progress, skipped);
    if voices.len() < *WORLD_SPEAKERS.start() {
        fail!(
            Data,
            "the world has {} speakers and needs at least {}; a hundred is better",
            voices.len(),
            WORLD_SPEAKERS.start()
        );
    }
    let entries = |(parts, speaker)| {
        let longest = eval::joined(parts).longest(WORLD_SEGMENTS_PER_UNIT);
        longest.into_iter().map(move |token| (token, speaker))
    };
    let world = Dictionary::new(voices.into_values().zip(0..).flat_map(entries).collect());
    let rival = |(token, speaker): &(Token, u16)| {
        world.nearest(token, Wanted { except_speaker: Some(*speaker), ..Wanted::NEAREST })
    };
    let rivals = world.entries.par_iter().map(rival).collect::<Vec<_>>().into();
    let mut verifier = Verifier::new(Settings { units: sets, threshold: 0.0 }, units, world, rivals);
    verifier.checksum = verifier.files().checksum();

    let most_seconds = [TEST_SECONDS[1], ENROLMENT_SECONDS[1]];
    let (enrolment, tests) = split(eval::hear(&verifier.units, &development, most_seconds, progress, skipped));
    let trials = eval::run_trials(&verifier, enrolment, tests, progress, skipped);
    verifier.settings.threshold = trials.claims(|verdict| verdict.score).equal_error_threshold().unwrap_or(0.0);
    let development = SpeakerMetrics::new(&trials, verifier.settings.threshold)
        .map_err(|error| error.about("the development data, where a speaker needs two or more recordings"))?;
    if development.target_trials < FEWEST_TRUSTED_TARGET_TRIALS {
        warnings.push(format!(
            "the threshold rests on only {} true claims; add development speakers",
            development.target_trials
        ));
    }
    let (world_speakers, world_segments) = (verifier.world_speakers, verifier.world.entries.len());
    Ok(TrainedVerifier { verifier, world_speakers, world_segments, development, warnings })
}

/// The first clips of the first speakers.
fn bounded(clips: &[Clip], most_speakers: usize, role: &str, warnings: &mut Vec<String>) -> Vec<Clip> {
    let mut seen = BTreeMap::new();
    let is_kept = |clip: &&Clip| {
        let next = seen.len();
        let (speaker, count) = seen.entry(clip.speaker.clone()).or_insert((next, 0));
        *count += 1;
        *speaker < most_speakers && *count <= MOST_CLIPS_PER_SPEAKER
    };
    let kept = Vec::from_iter(clips.iter().filter(is_kept).cloned());
    if kept.len() < clips.len() {
        warnings.push(format!(
            "only the first {most_speakers} {role} speakers are used, and the first {MOST_CLIPS_PER_SPEAKER} recordings of each"
        ));
    }
    kept
}

/// Each speaker's first recordings to enrol, and the last to test. One with a single recording is only an impostor.
fn split(voices: Voices) -> (Voices, Voices) {
    let (mut enrolment, mut tests) = (Voices::new(), Voices::new());
    for (name, mut parts) in voices {
        tests.insert(name, parts.split_off(parts.len() - parts.len().div_ceil(HELD_OUT_ONE_IN)));
        if !parts.is_empty() {
            enrolment.insert(name, parts);
        }
    }
    (enrolment, tests)
}
