//! Settles each clip's part in training: its fold, its weight, and how it is cut up.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::survey::Measured;
use crate::Language;
use crate::corpus::{Clip, Voice, folds};

pub const FOLDS: usize = 5;
/// Long recordings are cut up, so that they spread over the cores and each task is small.
const PIECE_SECONDS: f64 = 60.0;
/// A speaker counts for at most twice the language's median speaker, or this much if that is more.
const SPEAKER_SECONDS: f64 = 10.0;
/// Each one's statistics are kept apart, at 200 KB apiece.
const SAMPLED_SPEAKERS: usize = 640;
const FEWEST_TRUSTED_SPEAKERS: usize = 5;

/// What one stream's statistics count towards.
#[derive(Clone, Copy, Debug)]
pub struct Role {
    pub language: usize,
    pub fold: usize,
    pub weight: f32,
    /// Numbered within the language.
    pub speaker: usize,
    /// Set for the speakers from whom a scorer may learn how voices vary.
    pub sampled_speaker: Option<usize>,
}

pub struct Piece {
    pub clip: Clip,
    pub speech_seconds: f64,
    pub role: Role,
}

/// How much of one language a model was trained on.
#[derive(Clone, Debug)]
pub struct LanguageSummary {
    /// The language.
    pub language: Language,
    /// Its usable clips.
    pub clips: usize,
    /// Its speakers; a file with no named speaker counts as one.
    pub speakers: usize,
    /// Its speech, without silence.
    pub speech_seconds: f64,
    /// How often it scored highest on a few seconds of held-out speech.
    pub accuracy: f64,
}

#[derive(Default)]
pub struct Plan {
    pub pieces: Vec<Piece>,
    pub languages: Vec<LanguageSummary>,
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn new(clips: &[Measured], languages: &[Language], seed: u64) -> Self {
        let folds =
            folds::assign(&Vec::from_iter(clips.iter().map(|clip| (clip.clip, clip.speech_seconds))), FOLDS, seed);
        let mut plan = Self::default();
        for (index, language) in languages.iter().enumerate() {
            let own = clips.iter().zip(folds.iter().copied()).filter(|(clip, _)| clip.language == index);
            plan.add_language(language, &Vec::from_iter(own), SAMPLED_SPEAKERS.div_ceil(languages.len()), seed);
        }
        for name in languages.iter().filter(|tag| tag.as_str().split('-').next().is_some_and(|main| main.len() > 3)) {
            plan.warnings.push(format!(
                "{name} looks like a name, so a request for its tag, such as en or fr, will not find it"
            ));
        }
        if clips.iter().all(|clip| clip.clip.speaker.is_none()) {
            plan.warnings.push(
                "no speakers are named, so each file counts as one; if a speaker is in several files, name them in a manifest's speaker column, or the probabilities will be too confident".into(),
            );
        }
        plan
    }

    fn add_language(
        &mut self,
        language: &Language,
        clips: &[(&Measured, usize)],
        speakers_to_sample: usize,
        seed: u64,
    ) {
        let mut seconds: BTreeMap<Voice, f64> = BTreeMap::new();
        for (measured, _) in clips {
            *seconds.entry(measured.clip.voice()).or_default() += measured.speech_seconds;
        }
        let mut amounts: Vec<f64> = seconds.values().copied().collect();
        amounts.sort_by(f64::total_cmp);
        let most_seconds = SPEAKER_SECONDS.max(2.0 * amounts[amounts.len() / 2]);

        let numbers: BTreeMap<Voice, usize> = seconds.keys().copied().zip(0..).collect();
        let mut voices: Vec<_> = seconds.keys().copied().collect();
        voices.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let first_number = self.languages.len() * speakers_to_sample;
        let mut sampled: BTreeMap<Voice, usize> =
            voices.into_iter().take(speakers_to_sample).zip(first_number..).collect();

        // With nobody else to hold out, parts of the same speech are held out instead.
        let is_in_one_fold = clips.iter().all(|(_, fold)| *fold == clips[0].1);
        let fewest_pieces = if is_in_one_fold { FOLDS.div_ceil(clips.len()) } else { 1 };
        if is_in_one_fold {
            sampled.clear();
        }
        for &(measured, fold) in clips {
            let voice = measured.clip.voice();
            let weight = (most_seconds / seconds[&voice]).min(1.0) as f32;
            let count = fewest_pieces.max((measured.audio_seconds / PIECE_SECONDS).ceil() as usize);
            let time = |piece: usize| measured.audio_seconds * piece as f64 / count as f64;
            for piece in 0..count {
                let fold = if is_in_one_fold { self.pieces.len() % FOLDS } else { fold };
                self.pieces.push(Piece {
                    clip: measured.clip.part(time(piece)..time(piece + 1)),
                    speech_seconds: measured.speech_seconds / count as f64,
                    role: Role {
                        language: measured.language,
                        fold,
                        weight,
                        speaker: numbers[&voice],
                        sampled_speaker: sampled.get(&voice).copied(),
                    },
                });
            }
        }

        let speakers = seconds.len();
        if is_in_one_fold {
            self.warnings.push(format!(
                "{language} has no speaker to hold out, so it is calibrated on voices that it was trained on, and will be too confident about others"
            ));
        } else if speakers < FEWEST_TRUSTED_SPEAKERS {
            self.warnings
                .push(format!("{language} has only {speakers} speakers, so the model may learn their voices instead"));
        }
        let speech_seconds = amounts.iter().sum();
        self.languages.push(LanguageSummary {
            language: language.clone(),
            clips: clips.len(),
            speakers,
            speech_seconds,
            accuracy: 0.0,
        });
    }
}
