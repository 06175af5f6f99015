//! Segments to search among: a client's, or the world's.

use std::sync::OnceLock;

use fearless_simd::Level;
use ndarray::{Array1, Array2};

use super::dtw::{self, Bundle, Wanted};
use super::voice::{DIMENSIONS, LONGEST_FRAMES, Token};
use crate::error::{Result, fail};
use crate::kernel::LANES;
use crate::model::Tensors;
use crate::units::Unit;

pub struct Dictionary {
    /// Each with its speaker's number.
    pub entries: Vec<(Token, u16)>,
    /// By unit. Packing takes longer than a search, so it waits until one needs it.
    bundles: Vec<OnceLock<Vec<Bundle>>>,
}

impl Dictionary {
    pub fn new(entries: Vec<(Token, u16)>) -> Self {
        Self { entries, bundles: (0..=Unit::MAX).map(|_| OnceLock::new()).collect() }
    }

    /// The distance to the nearest segment of the same unit.
    pub fn nearest(&self, token: &Token, wanted: Wanted) -> f32 {
        let bundles = self.bundles[usize::from(token.unit)].get_or_init(|| self.pack(token.unit));
        dtw::nearest(Level::new(), &token.frames, bundles, wanted)
    }

    fn pack(&self, unit: Unit) -> Vec<Bundle> {
        let own = self.entries.iter().filter(|(token, _)| token.unit == unit);
        let mut own = Vec::from_iter(own.map(|(token, speaker)| (token.frames.as_slice(), *speaker)));
        own.sort_by_key(|(frames, _)| frames.len());
        own.chunks(LANES).map(Bundle::new).collect()
    }

    pub fn to_tensors(&self) -> Tensors<'static> {
        let column = |of: fn(&(Token, u16)) -> u16| Array1::from_iter(self.entries.iter().map(of));
        let frames = Vec::from_iter(self.entries.iter().flat_map(|(token, _)| &token.frames).copied());
        Tensors::default()
            .with("units", &column(|(token, _)| token.unit.into()))
            .with("lengths", &column(|(token, _)| token.frames.len() as u16))
            .with("speakers", &column(|&(_, speaker)| speaker))
            .with("frames", &Array2::from(frames))
    }

    pub fn from_tensors(tensors: &Tensors) -> Result<Self> {
        let lengths = tensors.get::<u16, ndarray::Ix1>("lengths")?.mapv(usize::from);
        let [units, speakers] = ["units", "speakers"].map(|name| tensors.get_shaped::<u16, _>(name, lengths.len()));
        let frames: Array2<f32> = tensors.get_shaped("frames", (lengths.sum(), DIMENSIONS))?;
        let mut frames = frames.as_slice().expect("rows are contiguous").as_chunks().0;
        let entry = |((length, unit), speaker)| match Unit::try_from(unit) {
            Ok(unit) if (1..=LONGEST_FRAMES).contains(&length) => {
                Ok((Token { unit, frames: frames.split_off(..length).expect("the lengths add up").to_vec() }, speaker))
            }
            _ => fail!(Model, "a segment cannot be {length} frames of unit {unit}"),
        };
        lengths.into_iter().zip(units?).zip(speakers?).map(entry).collect::<Result<_>>().map(Self::new)
    }
}
