//! What an RTP packet's payload is. There is no SDP to say, so this goes by RFC 3551 and by custom.

use dialtongue_core::{Encoding, RawFormat};

use crate::failure::{Kind, Result};

const COMFORT_NOISE: u8 = 13;
const DYNAMIC_FROM: u8 = 96;
const ASTERISK_SLIN16: u8 = 118;
/// Asterisk sends 20 ms at 8 kHz under the types that RFC 3551 gives to 44.1 kHz.
const ASTERISK_SLIN_BYTES: usize = 320;
/// A DTMF event, or a few of them together. No packet of L16 is so short.
const LONGEST_EVENT_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub struct Coding {
    pub raw: RawFormat,
    pub clock_hz: u32,
}

/// `None` if it is not audio. `rate_hz` is the caller's word for L16.
pub fn coding(payload_type: u8, bytes: usize, rate_hz: Option<u32>) -> Result<Option<Coding>> {
    let (encoding, rate_hz, channels) = match (payload_type, rate_hz) {
        (0, _) => (Encoding::Mulaw, None, 1),
        (3, _) => (Encoding::Gsm, None, 1),
        (8, _) => (Encoding::Alaw, None, 1),
        (9, _) => (Encoding::G722, None, 1),
        (COMFORT_NOISE, _) => return Ok(None),
        _ if bytes == 0 || (payload_type >= DYNAMIC_FROM && bytes <= LONGEST_EVENT_BYTES) => return Ok(None),
        (10 | 11, _) if bytes == ASTERISK_SLIN_BYTES => (Encoding::Linear16, Some(8_000), 1),
        (10, _) => (Encoding::Linear16, Some(44_100), 2),
        (11, _) => (Encoding::Linear16, Some(44_100), 1),
        (DYNAMIC_FROM.., Some(_)) => (Encoding::Linear16, rate_hz, 1),
        (ASTERISK_SLIN16, None) => (Encoding::Linear16, Some(16_000), 1),
        (DYNAMIC_FROM.., None) => {
            return Err(
                Kind::Invalid.because(format!("payload type {payload_type} is dynamic; if it is L16, give its rate"))
            );
        }
        _ => {
            return Err(
                Kind::Invalid.because(format!("payload type {payload_type} is not PCMU, PCMA, G.722, GSM or L16"))
            );
        }
    };
    let raw = RawFormat::new(encoding, rate_hz, Some(channels))?;
    Ok(Some(Coding { raw, clock_hz: if encoding == Encoding::G722 { 8_000 } else { raw.rate_hz() } }))
}
