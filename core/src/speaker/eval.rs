//! Tries every test recording against every enrolled speaker.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::voice::Voice;
use super::{Dictionary, ENROLMENT_SECONDS, TEST_SECONDS, Verdict, Verifier, check_length};
use crate::Progress;
use crate::corpus::{Clip, Skipped};
use crate::error::{Result, fail};
use crate::eval::{Claim, Claims, share};
use crate::units::Units;

/// How well speakers are told from impostors. Rates are fractions.
#[derive(Debug, Serialize)]
pub struct SpeakerMetrics {
    /// Those who were enrolled.
    pub speakers: usize,
    /// Those who were tested and not enrolled.
    pub not_enrolled: Vec<String>,
    /// True claims.
    pub target_trials: usize,
    /// False claims.
    pub impostor_trials: usize,
    /// The equal error rate of the count ratio.
    pub plain_eer: f64,
    /// The equal error rate of the normalised score.
    pub normalised_eer: f64,
    /// The model's.
    pub threshold: f64,
    /// The share of true claims that it turns down.
    pub false_rejections: f64,
    /// The share of false claims that it accepts.
    pub false_acceptances: f64,
}

/// Each speaker's recordings, in order.
pub(super) type Voices<'a> = BTreeMap<&'a str, Vec<(&'a Clip, Voice)>>;

/// Enrols the speakers of `enrolment` in memory. Clips that cannot be used are added to `skipped`.
pub fn evaluate(
    verifier: &Verifier,
    enrolment: &[Clip],
    tests: &[Clip],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Result<SpeakerMetrics> {
    let enrolment = hear(&verifier.units, enrolment, [ENROLMENT_SECONDS[1]; 2], progress, skipped);
    let tests = hear(&verifier.units, tests, [TEST_SECONDS[1], f64::INFINITY], progress, skipped);
    SpeakerMetrics::new(&run_trials(verifier, enrolment, tests, progress, skipped), verifier.settings.threshold)
}

/// Each speaker's clips in turn, up to so many seconds of speech for a clip and for a speaker.
pub(super) fn hear<'a>(
    units: &Arc<Units>,
    clips: &'a [Clip],
    [clip_seconds, speaker_seconds]: [f64; 2],
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Voices<'a> {
    let mut by_speaker: BTreeMap<&str, Vec<&Clip>> = BTreeMap::new();
    clips.iter().for_each(|clip| by_speaker.entry(clip.speaker.as_deref().unwrap_or_default()).or_default().push(clip));
    progress.begin(&format!("Cutting the speech of {} speakers into segments", by_speaker.len()), by_speaker.len());
    let hear = |(name, own): (&'a str, Vec<&'a Clip>)| {
        let (mut parts, mut faults, mut seconds_left) = (Vec::new(), Vec::new(), speaker_seconds);
        for clip in own {
            match clip.speech(clip_seconds.min(seconds_left)).map(|speech| Voice::new(units, &speech)) {
                Ok(voice) if voice.tokens.is_empty() => faults.push(clip.speechless()),
                Ok(voice) => {
                    seconds_left -= voice.speech_seconds;
                    parts.push((clip, voice));
                }
                Err(error) => faults.push(clip.skipped(error)),
            }
            if seconds_left < TEST_SECONDS[0] {
                break;
            }
        }
        progress.step();
        ((name, parts), faults)
    };
    let (voices, faults): (Vec<_>, Vec<_>) = by_speaker.into_par_iter().map(hear).unzip();
    skipped.extend(faults.concat());
    voices.into_iter().filter(|(_, parts)| !parts.is_empty()).collect()
}

pub(super) fn joined(parts: Vec<(&Clip, Voice)>) -> Voice {
    let mut voice = Voice::default();
    parts.into_iter().for_each(|(_, part)| voice.extend(part));
    voice
}

pub(super) struct Trials {
    speakers: usize,
    not_enrolled: Vec<String>,
    /// Each with whether its claim is true.
    verdicts: Vec<(Verdict, bool)>,
}

pub(super) fn run_trials(
    verifier: &Verifier,
    enrolment: Voices,
    tests: Voices,
    progress: &dyn Progress,
    skipped: &mut Vec<Skipped>,
) -> Trials {
    let mut usable = Vec::new();
    for (name, (clip, voice)) in tests.iter().flat_map(|(name, own)| own.iter().map(move |test| (*name, test))) {
        match check_length(voice, TEST_SECONDS[0], "verify a speaker") {
            Ok(()) => usable.push((name, voice)),
            Err(_) => skipped.push(clip.speechless()),
        }
    }
    progress.begin("Running the trials", enrolment.len());
    let mut trials =
        Trials { speakers: 0, not_enrolled: tests.keys().map(ToString::to_string).collect(), verdicts: Vec::new() };
    for (claimed, parts) in enrolment {
        let first = parts[0].0;
        match verifier.enrol_voice(claimed, &joined(parts)) {
            Ok(profile) => {
                let judge =
                    |&(name, voice): &_| (verifier.judge(&profile, voice, Dictionary::nearest), name == claimed);
                trials.verdicts.par_extend(usable.par_iter().map(judge));
                trials.speakers += 1;
                trials.not_enrolled.retain(|name| name != claimed);
            }
            Err(error) => skipped.push(first.skipped(format!("speaker {claimed:?}: {error}"))),
        }
        progress.step();
    }
    trials
}

impl Trials {
    pub fn claims(&self, score: fn(&Verdict) -> f64) -> Claims {
        let claim = |(trial, (verdict, is_true)): (usize, &(Verdict, bool))| Claim {
            log_ratio: score(verdict),
            is_true: *is_true,
            trial,
        };
        Claims::new(self.verdicts.iter().enumerate().map(claim))
    }
}

impl SpeakerMetrics {
    pub(super) fn new(trials: &Trials, threshold: f64) -> Result<Self> {
        let rate = |score| trials.claims(score).equal_error_rate(|_| 1.0);
        let Some((plain_eer, normalised_eer)) = rate(|verdict| verdict.count_ratio).zip(rate(|verdict| verdict.score))
        else {
            fail!(
                Data,
                "trials need both true and false claims: two or more speakers, with speech to enrol and to test"
            );
        };
        let of = |is_true: bool| trials.verdicts.iter().filter(move |(_, own)| *own == is_true);
        let wrong =
            |is_true| share(of(is_true).map(|(verdict, _)| (verdict.score >= threshold) != is_true)).unwrap_or(0.0);
        Ok(Self {
            speakers: trials.speakers,
            not_enrolled: trials.not_enrolled.clone(),
            target_trials: of(true).count(),
            impostor_trials: of(false).count(),
            plain_eer,
            normalised_eer,
            threshold,
            false_rejections: wrong(true),
            false_acceptances: wrong(false),
        })
    }
}
