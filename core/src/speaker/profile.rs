//! One enrolled speaker, and the bytes that are stored for them.

use ndarray::{Array1, arr1};
use serde::Serialize;

use super::Dictionary;
use crate::error::{Error, Result, fail};
use crate::model::Tensors;

/// Covers the file and all that gives its numbers meaning. Released versions must go on loading.
const FORMAT_VERSION: u32 = 1;
const LONGEST_NAME_BYTES: usize = 256;
/// The format version, the speech in tenths of a second, the name's length, the padded name, and a
/// CRC-32. A list of speakers reads no more than this.
pub const HEADER_BYTES: usize = 12 + LONGEST_NAME_BYTES + 4;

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

    /// The header, a safetensors file, and a CRC-32 of both. Numbers are little-endian.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let Enrolled { speaker, speech_seconds } = &self.enrolled;
        let numbers = [FORMAT_VERSION, (speech_seconds * 10.0).round() as u32, speaker.len() as u32];
        let mut header = [numbers.map(u32::to_le_bytes).as_flattened(), speaker.as_bytes()].concat();
        header.resize(HEADER_BYTES - 4, 0);
        let tensors = (self.dictionary.to_tensors())
            .with("model_checksum", &arr1(&[self.model_checksum]))
            .with("impostors", &arr1(&self.impostors));
        sealed([sealed(header), tensors.to_bytes()].concat())
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let enrolled = Enrolled::from_bytes(bytes)?;
        let tensors = Tensors::parse(unsealed(bytes)?.get(HEADER_BYTES..).ok_or_else(damaged)?)?;
        let impostors: Array1<f32> = tensors.get_shaped("impostors", 2)?;
        Ok(Self {
            enrolled,
            model_checksum: tensors.get_shaped("model_checksum", 1)?[0],
            dictionary: Dictionary::from_tensors(&tensors)?,
            impostors: [impostors[0], impostors[1]],
        })
    }
}

impl Enrolled {
    /// From the start of a profile.
    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (numbers, name) = unsealed(bytes.get(..HEADER_BYTES).ok_or_else(damaged)?)?.split_at(12);
        let [version, tenths, length] = std::array::from_fn(|at| u32::from_le_bytes(numbers.as_chunks().0[at]));
        if version != FORMAT_VERSION {
            fail!(
                Model,
                "its format version is {version}, and this release reads {FORMAT_VERSION}; upgrade Dialtongue"
            );
        }
        let name = name.get(..length as usize).and_then(|name| str::from_utf8(name).ok()).ok_or_else(damaged)?;
        Ok(Self { speaker: name.to_owned(), speech_seconds: f64::from(tenths) / 10.0 })
    }
}

fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn unsealed(bytes: &[u8]) -> Result<&[u8]> {
    let whole = bytes.split_last_chunk().filter(|(body, checksum)| crc32fast::hash(body).to_le_bytes() == **checksum);
    whole.map(|(body, _)| body).ok_or_else(damaged)
}

fn damaged() -> Error {
    Error::Model("it is damaged".into())
}
