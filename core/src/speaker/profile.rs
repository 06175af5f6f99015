//! One enrolled speaker, and the bytes that are stored for them.

use ndarray::{Array1, arr1, aview1};
use serde::Serialize;

use super::Dictionary;
use crate::error::{Error, Result, fail};
use crate::model::Tensors;

/// Covers the file and all that gives its numbers meaning. Released versions must go on loading.
const FORMAT_VERSION: u32 = 1;
const LONGEST_NAME_BYTES: usize = 256;

/// Biometric data: the frames of about a thousand short pieces of someone's speech.
pub struct Profile {
    /// Who it is.
    pub enrolled: Enrolled,
    model_checksum: u32,
    pub(super) dictionary: Dictionary,
    /// The mean and standard deviation of their scores.
    pub(super) impostors: [f32; 2],
}

/// What may be shown of a profile.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Enrolled {
    /// The name that the speaker was enrolled under.
    pub speaker: String,
    /// The speech that the profile was made from.
    pub speech_seconds: f64,
}

/// Any text will do, since a name is only ever data.
pub fn check_name(name: &str) -> Result<()> {
    if name.trim().is_empty() || name.len() > LONGEST_NAME_BYTES {
        fail!(Options, "a speaker needs a name of 1 to {LONGEST_NAME_BYTES} bytes");
    }
    Ok(())
}

impl Profile {
    pub(super) fn new(
        name: &str,
        seconds: f64,
        model_checksum: u32,
        dictionary: Dictionary,
        impostors: [f32; 2],
    ) -> Result<Self> {
        check_name(name)?;
        let enrolled = Enrolled { speaker: name.to_owned(), speech_seconds: (seconds * 10.0).round() / 10.0 };
        Ok(Self { enrolled, model_checksum, dictionary, impostors })
    }

    pub(super) fn check_model(&self, checksum: u32) -> Result<()> {
        if self.model_checksum != checksum {
            let name = &self.enrolled.speaker;
            fail!(Outdated, "{name:?} was enrolled with another speaker model; use that one, or enrol them again");
        }
        Ok(())
    }

    /// The format version, a safetensors file, and a CRC-32 of both. Numbers are little-endian.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let tensors = (self.dictionary.to_tensors())
            .with("name", &aview1(self.enrolled.speaker.as_bytes()))
            .with("speech_tenths", &arr1(&[(self.enrolled.speech_seconds * 10.0).round() as u32]))
            .with("model_checksum", &arr1(&[self.model_checksum]))
            .with("impostors", &arr1(&self.impostors));
        let mut bytes = [&FORMAT_VERSION.to_le_bytes()[..], &tensors.to_bytes()].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let tensors = open(bytes)?;
        let impostors: Array1<f32> = tensors.get_shaped("impostors", 2)?;
        Ok(Self {
            enrolled: Enrolled::from_tensors(&tensors)?,
            model_checksum: tensors.get_shaped("model_checksum", 1)?[0],
            dictionary: Dictionary::from_tensors(&tensors)?,
            impostors: [impostors[0], impostors[1]],
        })
    }
}

impl Enrolled {
    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_tensors(&open(bytes)?)
    }

    fn from_tensors(tensors: &Tensors) -> Result<Self> {
        let speaker = String::from_utf8_lossy(&tensors.get::<u8, ndarray::Ix1>("name")?.to_vec()).into_owned();
        Ok(Self { speaker, speech_seconds: f64::from(tensors.get_shaped::<u32, _>("speech_tenths", 1)?[0]) / 10.0 })
    }
}

fn open(bytes: &[u8]) -> Result<Tensors> {
    let whole = bytes.split_last_chunk().filter(|(body, checksum)| crc32fast::hash(body).to_le_bytes() == **checksum);
    let (version, tensors) =
        whole.and_then(|(body, _)| body.split_first_chunk()).ok_or(Error::Model("it is damaged".into()))?;
    match u32::from_le_bytes(*version) {
        FORMAT_VERSION => Tensors::parse(tensors),
        other => {
            fail!(Model, "its format version is {other}, and this release reads {FORMAT_VERSION}; upgrade Dialtongue")
        }
    }
}
