//! Tells the form of a recording from its first bytes.

use std::fmt;
use std::path::Path;

use super::RawFormat;
use crate::error::{Result, fail};

pub const HEAD_BYTES: usize = 64;
pub const IF_HEADERLESS: &str = "if this is headerless audio, give its encoding and sample rate";
const SUPPORTED: &str = "WAV, SPHERE, FLAC, MP3, Ogg, M4A or WebM";

/// Formats that cannot be decoded are here too, so that a folder's recordings are never passed
/// over in silence.
const AUDIO_EXTENSIONS: [&str; 21] = [
    "aac", "aif", "aiff", "amr", "au", "flac", "g729", "m4a", "mka", "mp3", "mp4", "nist", "oga", "ogg", "opus", "pcm",
    "sph", "wav", "wav49", "wave", "webm",
];

pub enum Form {
    Raw(RawFormat),
    Wav,
    Sphere,
    Container(ContainerKind),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ContainerKind {
    Flac,
    Mp3,
    Ogg,
    M4a { has_index_first: bool },
    Webm,
}

impl ContainerKind {
    /// Given a source that it can seek in, Symphonia guesses an MP3's length from its first frames,
    /// and refuses the others if they are cut short.
    pub fn is_read_in_order(self) -> bool {
        matches!(self, Self::Mp3 | Self::Webm | Self::M4a { has_index_first: true })
    }
}

impl fmt::Display for ContainerKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Flac => "FLAC",
            Self::Mp3 => "MP3",
            Self::Ogg => "Ogg",
            Self::M4a { .. } => "M4A",
            Self::Webm => "WebM",
        })
    }
}

/// Whether a file found in a folder is named like a recording.
pub fn is_audio_path(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    AUDIO_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        || RawFormat::from_extension(path).is_some()
}

/// An unmistakable header wins over `raw`: decoding a container as samples would give noise.
pub fn form(head: &[u8], raw: Option<RawFormat>) -> Result<Form> {
    let head = &head[..head.len().min(HEAD_BYTES)];
    let unsupported = match (head, raw) {
        ([b'R', b'I', b'F', b'F', rest @ ..] | [b'R', b'F', b'6', b'4', rest @ ..], _)
            if rest.get(4..8).is_none_or(|kind| kind == b"WAVE") =>
        {
            return Ok(Form::Wav);
        }
        ([b'N', b'I', b'S', b'T', b'_', ..], _) => return Ok(Form::Sphere),
        ([b'f', b'L', b'a', b'C', ..], _) => return Ok(Form::Container(ContainerKind::Flac)),
        ([b'O', b'g', b'g', b'S', 0, ..], _) => return Ok(Form::Container(ContainerKind::Ogg)),
        ([b'I', b'D', b'3', 2..=4, 0, ..], _) => return Ok(Form::Container(ContainerKind::Mp3)),
        (&[_, _, _, size, b'f', b't', b'y', b'p', ..], _) => {
            let has_index_first = head.get(usize::from(size) + 4..).is_some_and(|next| next.starts_with(b"moov"));
            return Ok(Form::Container(ContainerKind::M4a { has_index_first }));
        }
        ([0x1a, 0x45, 0xdf, 0xa3, ..], _) => return Ok(Form::Container(ContainerKind::Webm)),
        ([b'F', b'O', b'R', b'M', _, _, _, _, b'A', b'I', b'F', ..], _) => "AIFF",
        ([b'R', b'I', b'F', b'X', ..], _) => "big-endian WAV",
        ([b'#', b'!', b'A', b'M', b'R', ..], _) => "AMR",
        ([b'.', b's', b'n', b'd', 0, ..], _) => "Sun AU",
        ([], _) => fail!(Audio, "there is no audio: the input is empty"),
        (_, Some(raw)) => return Ok(Form::Raw(raw)),
        (&[0xff, version, rates, ..], None) if is_layer_3_header(version, rates) => {
            return Ok(Form::Container(ContainerKind::Mp3));
        }
        (_, None) if is_text(head) => fail!(Audio, "this is text, not audio"),
        (_, None) => fail!(Audio, "this is not audio with a header ({SUPPORTED}); {IF_HEADERLESS}"),
    };
    fail!(Audio, "{unsupported} is not supported; convert it to {SUPPORTED}")
}

/// Loud G.711 can be all letters and signs, but it is never spaced like words.
fn is_text(head: &[u8]) -> bool {
    head.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        && head.iter().any(u8::is_ascii_whitespace)
}

/// The second and third bytes of an MPEG frame: sync, layer III, and no reserved rate.
fn is_layer_3_header(version: u8, rates: u8) -> bool {
    version & 0xe6 == 0xe2 && version & 0x18 != 0x08 && rates >> 4 != 0xf && rates & 0x0c != 0x0c
}
