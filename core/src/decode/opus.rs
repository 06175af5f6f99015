//! A safe handle on libopus's decoder, which Symphonia lacks.

use std::ptr::NonNull;

use unsafe_libopus::{
    OpusDecoder, opus_decode_float, opus_decoder_create, opus_decoder_destroy, opus_packet_get_nb_samples,
};

use crate::SAMPLE_RATE_HZ;

/// 120 ms, the most that a packet holds.
const MOST_FRAMES: usize = SAMPLE_RATE_HZ as usize * 120 / 1000;

/// It decodes straight to 8 kHz.
pub struct Opus {
    state: NonNull<OpusDecoder>,
    channels: usize,
}

// SAFETY: the state is one allocation that only this handle points to.
unsafe impl Send for Opus {}

impl Opus {
    /// `None` unless there are one or two channels.
    pub fn new(channels: usize) -> Option<Self> {
        // SAFETY: it checks its arguments, and takes a null pointer for the error code.
        let state =
            unsafe { opus_decoder_create(SAMPLE_RATE_HZ as i32, channels.try_into().ok()?, std::ptr::null_mut()) };
        Some(Self { state: NonNull::new(state)?, channels })
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    /// What a packet says that it holds; `None` if it is damaged.
    pub fn frames_in(packet: &[u8]) -> Option<u64> {
        // SAFETY: the length is the packet's, and it refuses an empty one.
        unsafe { opus_packet_get_nb_samples(packet.as_ptr(), packet.len().try_into().ok()?, SAMPLE_RATE_HZ as i32) }
            .try_into()
            .ok()
    }

    /// Interleaved samples; `None` if the packet is damaged.
    pub fn decode(&mut self, packet: &[u8]) -> Option<Vec<f32>> {
        let (length, mut samples) = (i32::try_from(packet.len()).ok()?, vec![0.0; MOST_FRAMES * self.channels]);
        // SAFETY: the state is live, `length` is the packet's, and `samples` has room for that many frames.
        let frames = unsafe {
            opus_decode_float(self.state.as_ptr(), packet.as_ptr(), length, samples.as_mut_ptr(), MOST_FRAMES as i32, 0)
        };
        samples.truncate(usize::try_from(frames).ok()? * self.channels);
        Some(samples)
    }
}

impl Drop for Opus {
    fn drop(&mut self) {
        // SAFETY: the state came from `opus_decoder_create`, and is not used again.
        unsafe { opus_decoder_destroy(self.state.as_ptr()) }
    }
}
