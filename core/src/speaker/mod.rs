//! Speaker verification by ALISP segments (Petrovska-Delacrétaz and others, 2003). Each segment of
//! the speech looks for its nearest among the client's segments and the world's, and the score is how
//! often the client's wins.
//!
//! A recording or a synthesised voice passes as well as the person, so this is not strong authentication.

mod dictionary;
pub(crate) mod dtw;
mod eval;
mod folder;
mod profile;
mod store;
mod train;
pub(crate) mod voice;

use std::path::Path;
use std::sync::Arc;

use ndarray::Array1;
use serde::{Deserialize, Serialize};

pub(crate) use self::dictionary::Dictionary;
use self::dtw::Wanted;
pub use self::eval::{SpeakerMetrics, evaluate};
pub use self::profile::{Enrolled, Profile};
pub use self::store::{Profiles, Shelf};
pub use self::train::{TrainedVerifier, train};
use self::voice::{Token, Voice};
use crate::Decoder;
use crate::error::{Result, fail};
use crate::front_end::speech_in;
use crate::model::{self, Description, Files};
use crate::units::{UnitSets, Units};

const WORLD_FILE: &str = "world";
const CLIENT_SEGMENTS_PER_UNIT: usize = 15;
/// The least speech that will do, and the most that is used.
const ENROLMENT_SECONDS: [f64; 2] = [10.0, 600.0];
const TEST_SECONDS: [f64; 2] = [2.0, 60.0];
/// Less speech than this gives a score that is partly luck, so it is drawn towards the impostors'.
const STEADY_SECONDS: f64 = 8.0;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    units: UnitSets,
    /// On the normalised score.
    threshold: f64,
}

/// ALISP units, a world dictionary and a threshold. One serves any number of speakers.
pub struct Verifier {
    settings: Settings,
    units: Arc<Units>,
    pub(crate) world: Dictionary,
    world_speakers: usize,
    /// For each of the world's segments: the distance to the nearest of another speaker.
    rivals: Array1<f32>,
    /// Of the units and the world, which a profile is no use without.
    checksum: u32,
}

/// The answer to a claim that some speech is an enrolled speaker's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// Whether `score` reaches `threshold`.
    pub accepted: bool,
    /// Standard deviations above what impostors score against this speaker (Z-norm).
    pub score: f64,
    /// From the development data, unless the caller gave one.
    pub threshold: f64,
    /// The segments that chose the speaker, over the mean that chose a world speaker.
    pub count_ratio: f64,
    /// The speech that was judged.
    pub speech_seconds: f64,
}

impl Verifier {
    fn new(settings: Settings, units: Arc<Units>, world: Dictionary, rivals: Array1<f32>) -> Self {
        let world_speakers = world.entries.chunk_by(|a, b| a.1 == b.1).count();
        Self { settings, units, world, world_speakers, rivals, checksum: 0 }
    }

    /// Loads a folder that [`save`](Self::save) wrote.
    pub fn load(folder: &Path) -> Result<Self> {
        if !folder.is_dir() {
            fail!(Options, "no speaker model {}: `dialtongue speaker train` makes one", folder.display());
        }
        model::read(folder, |description, read_files| {
            let (Description::Speakers(settings), files) = (description, &read_files()?) else {
                fail!(Model, "it tells languages apart, not speakers; `dialtongue speaker train` makes one that does");
            };
            let (world, rivals) = files.read(WORLD_FILE, |tensors| {
                let world = Dictionary::from_tensors(tensors)?;
                tensors.get_shaped("rivals", world.entries.len()).map(|rivals| (world, rivals))
            })?;
            let units = Arc::new(Units::load(settings.units, files)?);
            Ok(Self { checksum: files.checksum(), ..Self::new(settings, units, world, rivals) })
        })
    }

    /// Fails if [`save`](Self::save) would, so that this is known before training.
    pub fn check_destination(folder: &Path) -> Result<()> {
        model::check_destination(folder, true)
    }

    /// Writes the folder whole or not at all, for its owner alone: it holds the world's voices.
    pub fn save(&self, folder: &Path) -> Result<()> {
        model::write(folder, Description::Speakers(self.settings.clone()), &self.files(), &[])
    }

    fn files(&self) -> Files {
        let mut files = Files::default();
        self.units.save(&mut files);
        files.write(WORLD_FILE, &self.world.to_tensors().with("rivals", &self.rivals));
        files
    }

    /// Stores a profile made from one speaker's recordings, each with a label for messages. One
    /// channel of each must be heard.
    pub fn enrol(
        &self,
        profiles: &Profiles,
        name: &str,
        recordings: impl IntoIterator<Item = (String, Result<Decoder>)>,
        replace: bool,
    ) -> Result<Enrolled> {
        profiles.check_room(name, replace)?;
        let mut voice = Voice::default();
        for (label, decoder) in recordings {
            let speech = decoder.and_then(|decoder| speech_in(decoder, ENROLMENT_SECONDS[1] - voice.speech_seconds));
            voice.extend(Voice::new(&self.units, &speech.map_err(|error| error.about(&label))?));
        }
        let profile = self.enrol_voice(name, &voice)?;
        profiles.put(&profile, replace).map(|()| profile.enrolled)
    }

    fn enrol_voice(&self, name: &str, voice: &Voice) -> Result<Profile> {
        check_length(voice, ENROLMENT_SECONDS[0], "enrol a speaker")?;
        let longest = voice.longest(CLIENT_SEGMENTS_PER_UNIT);
        let dictionary = Dictionary::new(longest.into_iter().map(|token| (token, 0)).collect());

        // Each of the world's speakers in turn is an impostor, and the others are the world.
        let trials = Vec::from_iter(self.world.entries.iter().zip(&self.rivals));
        let impostor = |own: &[(&(Token, u16), &f32)]| {
            let wins =
                own.iter().filter(|&&((token, _), &rival)| dictionary.nearest(token, Wanted::any_below(rival)) < rival);
            steadied(wins.count(), own.len())
        };
        let scores = Array1::from_iter(trials.chunk_by(|a, b| a.0.1 == b.0.1).map(impostor));
        let impostors = [scores.mean().unwrap_or(0.0), scores.std(0.0).max(1e-3)].map(|value| value as f32);
        Profile::new(name, voice.speech_seconds, self.checksum, dictionary, impostors)
    }

    /// Judges the claim that a recording, in which one channel is heard, is of this speaker.
    pub fn verify(&self, profile: &Profile, recording: Decoder, threshold: Option<f64>) -> Result<Verdict> {
        if threshold.is_some_and(|threshold| !threshold.is_finite()) {
            fail!(Options, "the threshold must be a number, such as {:.1}", self.settings.threshold);
        }
        profile.check_model(self.checksum)?;
        let verdict = self.judge(profile, &self.hear(recording)?, Dictionary::nearest);
        let threshold = threshold.unwrap_or(verdict.threshold);
        Ok(Verdict { accepted: verdict.score >= threshold, threshold, ..verdict })
    }

    pub(crate) fn hear(&self, recording: Decoder) -> Result<Voice> {
        let voice = Voice::new(&self.units, &speech_in(recording, TEST_SECONDS[1])?);
        check_length(&voice, TEST_SECONDS[0], "verify a speaker").map(|()| voice)
    }

    /// `nearest` is the search.
    pub(crate) fn judge(
        &self,
        profile: &Profile,
        voice: &Voice,
        nearest: impl Fn(&Dictionary, &Token, Wanted) -> f32,
    ) -> Verdict {
        let chooses_client = |token: &&Token| {
            let client = nearest(&profile.dictionary, token, Wanted::NEAREST);
            client < Wanted::NEAREST.below && nearest(&self.world, token, Wanted::any_below(client)) >= client
        };
        let (wins, all) = (voice.tokens.iter().filter(chooses_client).count(), voice.tokens.len());
        let [mean, deviation] = profile.impostors.map(f64::from);
        let score = (steadied(wins, all) - mean) / deviation * (voice.speech_seconds / STEADY_SECONDS).min(1.0).sqrt();
        let (threshold, losses) = (self.settings.threshold, (all - wins).max(1));
        let count_ratio = (wins * self.world_speakers) as f64 / losses as f64;
        Verdict { accepted: score >= threshold, score, threshold, count_ratio, speech_seconds: voice.speech_seconds }
    }
}

/// The root of the share that chose the client, whose spread depends far less on its size than the share's does.
fn steadied(wins: usize, all: usize) -> f64 {
    (wins as f64 / all.max(1) as f64).sqrt()
}

fn check_length(voice: &Voice, least_seconds: f64, purpose: &str) -> Result<()> {
    if voice.speech_seconds < least_seconds {
        fail!(Audio, "there is {:.1} s of speech, and it takes {least_seconds} s to {purpose}", voice.speech_seconds);
    }
    Ok(())
}
