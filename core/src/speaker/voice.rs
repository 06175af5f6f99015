//! Some speech of one person, cut into ALISP segments.

use std::sync::Arc;

use ndarray::Axis;

use crate::engine::TICK_SAMPLES;
use crate::features::FeatureKind;
use crate::features::Mfcc;
use crate::units::{Segment, Unit, UnitStream, Units};
use crate::{HOP_SAMPLES, seconds_in};

pub const DIMENSIONS: usize = FeatureKind::Mfcc.shape().sliced;
/// A longer segment is a pause or a drawl, and only its start is kept.
pub const LONGEST_FRAMES: usize = 32;

pub type Frame = [f32; DIMENSIONS];

#[derive(Clone)]
pub struct Token {
    pub unit: Unit,
    pub frames: Vec<Frame>,
}

#[derive(Clone, Default)]
pub struct Voice {
    pub tokens: Vec<Token>,
    pub speech_seconds: f64,
}

impl Voice {
    pub fn new(units: &Arc<Units>, speech: &[f32]) -> Self {
        let (frames, mut stream) = (Mfcc::of(speech), UnitStream::new(units.clone()));
        let mut segments = Vec::new();
        let mut windows = frames.axis_chunks_iter(Axis(0), TICK_SAMPLES as usize / HOP_SAMPLES).peekable();
        while let Some(window) = windows.next() {
            segments.extend(stream.push(window, windows.peek().is_none()));
        }
        let frame = |at: usize| std::array::from_fn(|column| frames[(at, column)]);
        let token = |Segment { unit, frames }| Token { unit, frames: frames.take(LONGEST_FRAMES).map(frame).collect() };
        Self { tokens: segments.into_iter().map(token).collect(), speech_seconds: seconds_in(speech.len() as u64) }
    }

    pub fn extend(&mut self, other: Self) {
        self.tokens.extend(other.tokens);
        self.speech_seconds += other.speech_seconds;
    }

    /// The `count` longest segments of each unit.
    pub fn longest(&self, count: usize) -> Vec<Token> {
        let mut tokens = Vec::from_iter(&self.tokens);
        tokens.sort_by_key(|token| (token.unit, std::cmp::Reverse(token.frames.len())));
        tokens.chunk_by(|a, b| a.unit == b.unit).flat_map(|own| own.iter().take(count).copied()).cloned().collect()
    }
}
