//! Tells the form of a recording from its first bytes.

use std::path::Path;

use super::RawFormat;
use crate::error::{Result, fail};

pub const HEAD_BYTES: usize = 12;

/// Formats that cannot be decoded are here too, so that a folder's recordings are never passed
/// over in silence.
const AUDIO_EXTENSIONS: [&str; 20] = [
    "aac", "aif", "aiff", "amr", "au", "flac", "g722", "g729", "gsm", "m4a", "mp3", "oga", "ogg", "opus", "pcm", "raw",
    "sph", "wav", "wave", "webm",
];

pub enum Form {
    Raw(RawFormat),
    Wav,
    Container(&'static str),
}

/// Whether a file found in a folder is named like a recording.
pub fn is_audio_path(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    AUDIO_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        || RawFormat::from_extension(path).is_some()
}

/// An unmistakable header wins over `raw`: decoding a container as samples would give noise.
pub fn form(head: &[u8], raw: Option<RawFormat>) -> Result<Form> {
    let unsupported = match (head, raw) {
        ([b'R', b'I', b'F', b'F', rest @ ..] | [b'R', b'F', b'6', b'4', rest @ ..], _)
            if rest.get(4..8).is_none_or(|kind| kind == b"WAVE") =>
        {
            return Ok(Form::Wav);
        }
        ([b'f', b'L', b'a', b'C', ..], _) => return Ok(Form::Container("FLAC")),
        ([b'O', b'g', b'g', b'S', 0, ..], _) => return Ok(Form::Container("Ogg")),
        ([b'I', b'D', b'3', 2..=4, 0, ..], _) => return Ok(Form::Container("MP3")),
        ([_, _, _, _, b'f', b't', b'y', b'p', ..], _) => "M4A",
        ([b'N', b'I', b'S', b'T', b'_', ..], _) => "NIST SPHERE",
        ([b'F', b'O', b'R', b'M', _, _, _, _, b'A', b'I', b'F', ..], _) => "AIFF",
        ([b'#', b'!', b'A', b'M', b'R', ..], _) => "AMR",
        ([b'.', b's', b'n', b'd', 0, ..], _) => "Sun AU",
        ([0x1a, 0x45, 0xdf, 0xa3, ..], _) => "WebM",
        ([], _) => fail!(Audio, "there is no audio: the input is empty"),
        (_, Some(raw)) => return Ok(Form::Raw(raw)),
        (&[0xff, version, rates, ..], None) if is_layer_3_header(version, rates) => return Ok(Form::Container("MP3")),
        (_, None) => fail!(
            Audio,
            "not WAV, FLAC, MP3 or Ogg Vorbis; if this is headerless PCM or G.711, give its encoding and sample rate"
        ),
    };
    fail!(Audio, "{unsupported} is not supported; convert it to WAV, FLAC, MP3 or Ogg Vorbis")
}

/// The second and third bytes of an MPEG frame: sync, layer III, and no reserved rate.
fn is_layer_3_header(version: u8, rates: u8) -> bool {
    version & 0xe6 == 0xe2 && version & 0x18 != 0x08 && rates >> 4 != 0xf && rates & 0x0c != 0x0c
}
