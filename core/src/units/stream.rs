//! The unit recogniser at work on one stream. It settles the speech up to a boundary of the best
//! path that later frames are unlikely to move, and decodes the rest again with the next window.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, s};

use super::hmm::{STATES, UNITS};
use super::lattice::Lattice;
use super::{Segment, Unit, UnitSets, Units};

const LAG_FRAMES: usize = 12;
/// A steady sound is cut into units of about this length, so that it takes no more memory.
const LONGEST_FRAMES: usize = 150;
/// The share of a set's score that is kept from one window to the next.
const MEMORY: f32 = 0.9;

pub struct UnitStream {
    units: Arc<Units>,
    first_set: usize,
    /// For each of its sets: its emissions for the unsettled frames, and how well it has fitted lately.
    sets: Vec<(Array2<f32>, f32)>,
    frames_settled: usize,
}

impl UnitStream {
    /// With the first of any parallel sets.
    pub fn new(units: Arc<Units>) -> Self {
        Self::all(&units).swap_remove(0)
    }

    /// One for each parallel set, or else one that chooses among the sets.
    pub fn all(units: &Arc<Units>) -> Vec<Self> {
        let each = if units.kind == UnitSets::Parallel { 1 } else { units.sets.len() };
        let sets = vec![(Array2::zeros((0, STATES * UNITS)), 0.0); each];
        let begin = |first_set| Self { units: units.clone(), first_set, sets: sets.clone(), frames_settled: 0 };
        (0..units.sets.len()).step_by(each).map(begin).collect()
    }

    /// The best units for the speech that this window settles.
    pub fn push(&mut self, frames: ArrayView2<f32>, is_last: bool) -> Vec<Segment> {
        self.push_n_best(frames, is_last, 1).pop().unwrap_or_default()
    }

    /// Up to `count` accounts of the speech that this window settles, best first.
    pub fn push_n_best(&mut self, frames: ArrayView2<f32>, is_last: bool, count: usize) -> Vec<Vec<Segment>> {
        for (hmms, (emissions, _)) in self.units.sets[self.first_set..].iter().zip(&mut self.sets) {
            emissions.append(Axis(0), hmms.emissions(frames).view()).expect("one width");
        }
        let pending = self.sets[0].0.nrows();
        if pending < STATES {
            return Vec::new();
        }
        let decode = |(hmms, (emissions, fit)): (_, &mut (Array2<f32>, f32))| {
            let lattice = Lattice::new(hmms, emissions.view());
            *fit = MEMORY * *fit + lattice.score(pending);
            (lattice, *fit)
        };
        let decoded = self.units.sets[self.first_set..].iter().zip(&mut self.sets).map(decode).enumerate();
        let (set, (lattice, _)) = decoded.max_by(|a, b| a.1.1.total_cmp(&b.1.1)).expect("there is a set");

        let boundaries = lattice.best_path(pending).into_iter().map(|segment| segment.frames.end);
        let cut = match boundaries.rev().find(|end| is_last || end + LAG_FRAMES <= pending) {
            Some(end) => end,
            None if pending >= LONGEST_FRAMES => pending - LAG_FRAMES,
            None => return Vec::new(),
        };
        let mut paths = lattice.best_paths(cut, count);
        for Segment { unit, frames } in paths.iter_mut().flatten() {
            *unit += ((self.first_set + set) * UNITS) as Unit;
            *frames = self.frames_settled + frames.start..self.frames_settled + frames.end;
        }
        self.frames_settled += cut;
        self.sets.iter_mut().for_each(|(emissions, _)| *emissions = emissions.slice(s![cut.., ..]).to_owned());
        paths
    }
}
