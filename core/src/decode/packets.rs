//! Decodes the packets of a container's audio track. Symphonia does it for all but Opus.

use symphonia::core::codecs::audio::well_known::{CODEC_ID_MP3, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::{Error as Fault, Result};
use symphonia::core::packet::Packet;

use super::opus::Opus;
use crate::SAMPLE_RATE_HZ;

pub enum PacketDecoder {
    Symphonia { decoder: Box<dyn AudioDecoder>, is_mp3: bool },
    Opus(Opus),
}

impl PacketDecoder {
    pub fn new(audio: &AudioCodecParameters) -> Result<Self> {
        if audio.codec == CODEC_ID_OPUS {
            let channels = audio.channels.as_ref().map_or(0, |channels| channels.count());
            return Opus::new(channels).map(Self::Opus).ok_or(Fault::Unsupported("Opus must have one or two channels"));
        }
        // Trimming an MP3 to its declared length would drop any others that are joined on to it.
        let is_mp3 = audio.codec == CODEC_ID_MP3;
        let options = AudioDecoderOptions::default().gapless(!is_mp3);
        Ok(Self::Symphonia { decoder: symphonia::default::get_codecs().make_audio_decoder(audio, &options)?, is_mp3 })
    }

    /// The rate and channel count of the last packet, or else those expected of the first.
    pub fn rate_and_channels(&self) -> (u32, usize) {
        match self {
            Self::Opus(decoder) => (SAMPLE_RATE_HZ, decoder.channels()),
            Self::Symphonia { decoder, .. } => match (decoder.last_decoded(), decoder.codec_params()) {
                (audio, _) if audio.spec().rate() > 0 => (audio.spec().rate(), audio.num_planes()),
                (_, audio) => (audio.sample_rate.unwrap_or(0), audio.channels.as_ref().map_or(0, |all| all.count())),
            },
        }
    }

    /// Fills `samples`, interleaved.
    pub fn decode(&mut self, packet: &Packet, samples: &mut Vec<f32>) -> Result<()> {
        match self {
            Self::Symphonia { decoder, is_mp3 } => {
                let audio = decoder.decode(packet)?;
                audio.copy_to_vec_interleaved(samples);
                if *is_mp3 {
                    samples.drain(..samples.len().min(packet.trim_start.get() as usize * audio.num_planes()));
                }
            }
            Self::Opus(decoder) => {
                *samples = decoder.decode(&packet.data).ok_or(Fault::DecodeError("bad Opus packet"))?
            }
        }
        Ok(())
    }
}
