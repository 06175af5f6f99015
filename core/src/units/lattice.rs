//! Viterbi decoding over a free loop of units, and the next best paths after it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use ndarray::ArrayView2;

use super::hmm::{Hmms, STATES, UNITS};
use super::{Segment, Unit};
use crate::kernel::LANES;

/// What entering a unit costs. Overlapping frames overstate their evidence, so it is more than `ln UNITS`.
const ENTRY_PENALTY: f32 = 8.0;
const IMPOSSIBLE: f32 = -1e30;
/// Paths that score this much less than the best are not followed.
const BEAM: f32 = 20.0;
const MOST_STEPS_PER_PATH: usize = 200;

/// For each unit: the best path that leaves it after one frame, and the frame at which that entered it.
struct Exits {
    scores: [f32; UNITS],
    starts: [f32; UNITS],
    best: f32,
}

pub struct Lattice(Vec<Exits>);

impl Lattice {
    /// `emissions` are those that [`Hmms::emissions`] gives.
    pub fn new(hmms: &Hmms, emissions: ArrayView2<f32>) -> Self {
        Self(dispatch!(Level::new(), simd => viterbi(simd, hmms, emissions)))
    }

    /// The log-likelihood of the best path through the first `end` frames.
    pub fn score(&self, end: usize) -> f32 {
        self.0[end - 1].best
    }

    /// The best path through the first `end` frames; empty if they are too few for a unit.
    pub fn best_path(&self, mut end: usize) -> Vec<Segment> {
        let mut path = Vec::new();
        while end >= STATES {
            let Exits { scores, starts, best } = &self.0[end - 1];
            let unit = scores.iter().position(|score| score == best).unwrap_or(0);
            path.push(Segment { unit: unit as Unit, frames: starts[unit] as usize..end });
            end = starts[unit] as usize;
        }
        path.reverse();
        path
    }

    /// Up to `count` paths with different units, best first. The search goes back from `end`, and
    /// knows exactly what the rest of any path costs (Soong and Huang, 1991).
    pub fn best_paths(&self, end: usize, count: usize) -> Vec<Vec<Segment>> {
        let mut paths = vec![self.best_path(end)];
        // Each step is a segment and the step after it. Losses are not negative, so their bits are in order.
        let mut steps: Vec<(Segment, Option<usize>)> = Vec::new();
        let mut open = BinaryHeap::from([(Reverse(0f32.to_bits()), None::<usize>)]);
        while paths.len() < count && steps.len() < MOST_STEPS_PER_PATH * count {
            let Some((Reverse(loss), step)) = open.pop() else { break };
            let reached = step.map_or(end, |step| steps[step].0.frames.start);
            if reached == 0 {
                let chain = std::iter::successors(step, |&step| steps[step].1);
                let path = Vec::from_iter(chain.map(|step| steps[step].0.clone()));
                let units = |path: &[Segment]| Vec::from_iter(path.iter().map(|segment| segment.unit));
                if paths.iter().all(|other| units(other) != units(&path)) {
                    paths.push(path);
                }
                continue;
            }
            let Exits { scores, starts, best } = &self.0[reached - 1];
            for unit in 0..UNITS {
                let loss = f32::from_bits(loss) + (best - scores[unit]);
                if loss < BEAM {
                    open.push((Reverse(loss.to_bits()), Some(steps.len())));
                    steps.push((Segment { unit: unit as Unit, frames: starts[unit] as usize..reached }, step));
                }
            }
        }
        paths
    }
}

#[simd]
fn viterbi<S: Simd>(simd: S, hmms: &Hmms, emissions: ArrayView2<f32>) -> Vec<Exits> {
    let (stays, leaves) = (hmms.stays.as_slice().expect("contiguous"), hmms.leaves.as_slice().expect("contiguous"));
    let mut scores = [[f32x16::splat(simd, IMPOSSIBLE); STATES]; UNITS / LANES];
    let mut starts = [[f32x16::splat(simd, 0.0); STATES]; UNITS / LANES];
    let (mut lattice, mut entry) = (Vec::with_capacity(emissions.nrows()), 0.0);
    for (frame, row) in emissions.rows().into_iter().enumerate() {
        let row = row.to_slice().expect("a row is contiguous");
        let mut exits = Exits { scores: [0.0; UNITS], starts: [0.0; UNITS], best: IMPOSSIBLE };
        for (strip, (scores, starts)) in scores.iter_mut().zip(&mut starts).enumerate() {
            let mut arriving = (f32x16::splat(simd, entry - ENTRY_PENALTY), f32x16::splat(simd, frame as f32));
            for state in 0..STATES {
                let at = state * UNITS + strip * LANES;
                let staying = scores[state] + f32x16::from_slice(simd, &stays[at..at + LANES]);
                let leave = f32x16::from_slice(simd, &leaves[at..at + LANES]);
                let leaving = (scores[state] + leave, starts[state]);
                starts[state] = arriving.0.simd_gt(staying).select(arriving.1, starts[state]);
                scores[state] = arriving.0.max(staying) + f32x16::from_slice(simd, &row[at..at + LANES]);
                arriving = leaving;
                if state == STATES - 1 {
                    let out = scores[state] + leave;
                    out.store_slice(&mut exits.scores[strip * LANES..][..LANES]);
                    starts[state].store_slice(&mut exits.starts[strip * LANES..][..LANES]);
                    exits.best = exits.best.max(out.reduce_max());
                }
            }
        }
        entry = exits.best;
        lattice.push(exits);
    }
    lattice
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{matrix, seeded};

    /// The best alignment of one unit to some frames, by trying every one.
    fn plain_score(hmms: &Hmms, emissions: &Array2<f32>, Segment { unit, frames }: &Segment) -> f32 {
        let score = |bounds: [usize; STATES + 1]| {
            let in_state = |state: usize| {
                let (span, unit) = (bounds[state]..bounds[state + 1], usize::from(*unit));
                (span.len() - 1) as f32 * hmms.stays[(state, unit)]
                    + hmms.leaves[(state, unit)]
                    + span.map(|frame| emissions[(frame, state * UNITS + unit)]).sum::<f32>()
            };
            (0..STATES).map(in_state).sum::<f32>() - ENTRY_PENALTY
        };
        let (start, end) = (frames.start, frames.end);
        let cuts = (start + 1..end).flat_map(|first| (first + 1..end).map(move |second| [start, first, second, end]));
        cuts.map(score).fold(IMPOSSIBLE, f32::max)
    }

    proptest! {
        #![proptest_config(seeded(12))]

        #[test]
        fn paths_match_a_plain_search(count in 3..16usize, seed: u64) {
            let (hmms, emissions) = (Hmms::invented(seed), matrix(!seed, count, STATES * UNITS) * 6.0);
            let mut best = vec![0.0];
            for end in 1..=count {
                let ways = (0..end).flat_map(|start| (0..UNITS as Unit).map(move |unit| Segment { unit, frames: start..end }));
                let scores = ways.map(|way| best[way.frames.start] + plain_score(&hmms, &emissions, &way));
                best.push(scores.fold(IMPOSSIBLE, f32::max));
            }
            let paths = Lattice::new(&hmms, emissions.view()).best_paths(count, 4);
            let total = |path: &Vec<Segment>| path.iter().map(|segment| plain_score(&hmms, &emissions, segment)).sum();
            let totals: Vec<f32> = paths.iter().map(total).collect();

            prop_assert_eq!(paths.len(), 4);
            prop_assert!((totals[0] - best[count]).abs() < 1e-3);
            prop_assert!(totals.is_sorted_by(|better, worse| better + 1e-3 > *worse));
            for path in paths {
                prop_assert!(path.into_iter().flat_map(|segment| segment.frames).eq(0..count));
            }
        }
    }
}
