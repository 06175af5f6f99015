//! Cuts a codec's output to the wanted span, splits its channels and resamples them.

use std::ops::Range;

use super::{Channels, Codec, Input, Layout, Resampler, Step, WARM_UP_SECONDS};
use crate::SAMPLE_RATE_HZ;
use crate::error::{Result, fail};

/// Float files are sometimes scaled like integers, but never beyond 32 bits.
const LARGEST_SAMPLE: f32 = 4.3e9;
/// This bounds the silence in one block.
const MOST_SECONDS_PASSED: f64 = 5.0;

pub struct Stream {
    codec: Box<dyn Codec>,
    position: u64,
    wanted: Range<u64>,
    /// Where the next block starts, at 8 kHz.
    given: u64,
    choice: Channels,
    interleaved: Vec<f32>,
    resamplers: Vec<Resampler>,
    channels: Vec<Vec<f32>>,
    ended: bool,
    pub truncated: bool,
}

impl Stream {
    pub fn new(codec: Box<dyn Codec>, position: u64, wanted: Range<u64>, choice: Channels) -> Result<Self> {
        let layout @ Layout { rate_hz, channels } = codec.layout();
        let channels = choice.heard(channels)?;
        Ok(Self {
            codec,
            position,
            given: layout.samples_at_8_khz(wanted.start),
            wanted,
            choice,
            interleaved: Vec::new(),
            resamplers: (0..channels).map(|_| Resampler::new(rate_hz, SAMPLE_RATE_HZ)).collect(),
            channels: vec![Vec::new(); channels],
            ended: false,
            truncated: false,
        })
    }

    pub fn pass_over(&mut self, until_seconds: f64) {
        let layout = self.codec.layout();
        let start = layout.frames_in(until_seconds).min(self.wanted.end);
        if start > self.wanted.start.max(self.position) {
            self.wanted.start = start;
            self.resamplers.fill_with(|| Resampler::new(layout.rate_hz, SAMPLE_RATE_HZ));
        }
    }

    pub fn resume(&mut self) {
        self.wanted.start = self.wanted.start.min(self.position);
    }

    pub fn next_block(&mut self, input: &mut Input) -> Result<Step<&[Vec<f32>]>> {
        if self.ended {
            return Ok(Step::End);
        }
        self.channels.iter_mut().for_each(Vec::clear);
        let wants_more = self.position < self.wanted.end;
        match if wants_more { self.decode(input)? } else { Step::End } {
            Step::Ready(frames) => self.split_and_resample(frames)?,
            Step::NeedsBytes => {
                // An idle stream should not keep the room that its largest message needed.
                self.interleaved = Vec::new();
                self.channels.fill(Vec::new());
                return Ok(Step::NeedsBytes);
            }
            Step::End => {
                if wants_more && self.position == 0 {
                    fail!(Audio, "there is no audio after the header");
                }
                self.ended = true;
                self.truncated = wants_more && self.codec.is_truncated();
                for (resampler, channel) in self.resamplers.iter_mut().zip(&mut self.channels) {
                    resampler.finish(channel);
                }
            }
        }
        self.given += self.channels[0].len() as u64;
        Ok(Step::Ready(&self.channels))
    }

    fn decode(&mut self, input: &mut Input) -> Result<Step<u64>> {
        let layout = self.codec.layout();
        let unwanted = self.wanted.start.saturating_sub(self.position + layout.frames_in(WARM_UP_SECONDS));
        self.codec.decode(input, &mut self.interleaved, unwanted.min(layout.frames_in(MOST_SECONDS_PASSED)))
    }

    fn split_and_resample(&mut self, frames: u64) -> Result<()> {
        let layout @ Layout { channels: count, .. } = self.codec.layout();
        let decoded = (self.interleaved.len() / count) as u64;
        let offset = |frame: u64| frame.saturating_sub(self.position).min(decoded) as usize * count;
        let samples = &self.interleaved[offset(self.wanted.start)..offset(self.wanted.end)];
        if self.position < self.wanted.start {
            let passed =
                layout.samples_at_8_khz(self.wanted.start.min(self.position + frames)).saturating_sub(self.given);
            self.channels.iter_mut().for_each(|channel| channel.resize(passed as usize, 0.0));
        }
        self.position += frames;
        // A fold, unlike `all`, has no early exit to keep it from being vectorised.
        if !samples.iter().fold(true, |sane, sample| sane & (sample.abs() <= LARGEST_SAMPLE)) {
            fail!(Audio, "the audio holds samples that are NaN, infinite or absurdly large");
        }
        if count == 1 {
            self.resamplers[0].push(samples, &mut self.channels[0]);
            return Ok(());
        }
        for (index, (resampler, channel)) in self.resamplers.iter_mut().zip(&mut self.channels).enumerate() {
            resampler.push(&self.choice.extract(index, samples, count), channel);
        }
        Ok(())
    }
}
