//! A recording as 20 ms frames, each given out when a caller would have finished speaking it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use audio_codec_algorithms::encode_ulaw;
use dialtongue_core::{Channels, Error, SAMPLE_RATE_HZ, Step};
use futures_util::stream::{Stream, unfold};
use prost::bytes::Bytes;
use tokio::time::{Instant, sleep_until};

use crate::inputs::Input;

pub const FRAME_SAMPLES: usize = 160;
pub const FRAME: Duration = Duration::from_millis(20);
const LONGEST_SECONDS: usize = 4 * 3_600;

/// One channel at 8 kHz, in whole frames.
#[derive(Clone)]
pub struct Audio {
    mulaw: Bytes,
    linear: Bytes,
}

impl Audio {
    pub fn read(input: &Input, channel: Channels) -> Result<Self> {
        if channel == Channels::Apart {
            return Err(Error::Options("a call plays one channel; give its number, or mix".into()).into());
        }
        let (mut decoder, mut samples) = (input.decoder(channel)?, Vec::new());
        while let Step::Ready(channels) = decoder.next_block()? {
            samples.extend(channels[0].iter().map(|sample| (sample * 32_768.0) as i16));
            ensure!(samples.len() <= LONGEST_SECONDS * SAMPLE_RATE_HZ as usize, "it is over {LONGEST_SECONDS} s long");
        }
        samples.resize(samples.len().max(1).next_multiple_of(FRAME_SAMPLES), 0);
        let mulaw = samples.iter().map(|&sample| encode_ulaw(sample)).collect();
        Ok(Self { mulaw, linear: samples.iter().flat_map(|sample| sample.to_le_bytes()).collect() })
    }

    pub fn length(&self) -> Duration {
        FRAME * (self.mulaw.len() / FRAME_SAMPLES) as u32
    }
}

/// One call's audio, which repeats if the call is longer.
#[derive(Clone)]
pub struct Playing {
    audio: Audio,
    frames: usize,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    started: std::sync::OnceLock<Instant>,
    has_hung_up: AtomicBool,
}

impl Playing {
    pub fn new(audio: Audio, length: Duration) -> Self {
        Self { audio, frames: length.div_duration_f64(FRAME).round() as usize, state: Arc::default() }
    }

    pub fn hang_up(&self) {
        self.state.has_hung_up.store(true, Ordering::Relaxed);
    }

    /// The time since the frame that holds this moment was due. A sender that runs late counts towards it.
    pub fn delay_after(&self, seconds: f64) -> Duration {
        let frames = (seconds / FRAME.as_secs_f64() - 1e-6).ceil() as u32;
        self.state.started.get().map_or(Duration::ZERO, |started| (*started + FRAME * frames).elapsed())
    }

    pub(super) fn mulaw(self) -> impl Stream<Item = (usize, Bytes)> + Send {
        let bytes = self.audio.mulaw.clone();
        self.paced(bytes, FRAME_SAMPLES)
    }

    pub(super) fn linear(self) -> impl Stream<Item = (usize, Bytes)> + Send {
        let bytes = self.audio.linear.clone();
        self.paced(bytes, 2 * FRAME_SAMPLES)
    }

    fn paced(self, bytes: Bytes, frame_bytes: usize) -> impl Stream<Item = (usize, Bytes)> + Send {
        unfold((self, bytes, 0), move |(playing, bytes, index)| async move {
            if index == playing.frames || playing.state.has_hung_up.load(Ordering::Relaxed) {
                return None;
            }
            sleep_until(*playing.state.started.get_or_init(Instant::now) + FRAME * (index as u32 + 1)).await;
            let start = index * frame_bytes % bytes.len();
            Some(((index, bytes.slice(start..start + frame_bytes)), (playing, bytes, index + 1)))
        })
    }
}
