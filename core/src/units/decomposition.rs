//! Temporal decomposition (Atal, 1983) in its restricted form (Nguyen and Akagi, 2002): speech is a
//! chain of spectral targets, and each frame is a blend of the two around it.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis};

const REFINEMENTS: usize = 3;
/// Stability is judged over this many frames on each side.
const REACH: usize = 2;

pub struct Event {
    pub target: Array1<f32>,
    /// The frames in which its share is the largest.
    pub frames: Range<usize>,
}

pub fn decompose(frames: ArrayView2<f32>) -> Vec<Event> {
    let centres = stable_points(frames);
    let mut targets = frames.select(Axis(0), &centres);
    let mut blends = find_blends(frames, &centres, &targets);
    for _ in 0..REFINEMENTS {
        refit(frames, &centres, &blends, &mut targets);
        blends = find_blends(frames, &centres, &targets);
    }
    let crossing = |pair: &[usize]| (pair[0] + 1..pair[1]).find(|&frame| blends[frame] > 0.5).unwrap_or(pair[1]);
    let bounds = Vec::from_iter([0].into_iter().chain(centres.windows(2).map(crossing)).chain([frames.nrows()]));
    let event = |(target, span): (ndarray::ArrayView1<f32>, &[usize])| Event {
        target: target.to_owned(),
        frames: span[0]..span[1],
    };
    targets.rows().into_iter().zip(bounds.windows(2)).map(event).collect()
}

/// The frames at which the spectrum moves more slowly than on either side.
fn stable_points(frames: ArrayView2<f32>) -> Vec<usize> {
    let speed = |at: usize| {
        let step = |by: usize| {
            (&frames.row((at + by).min(frames.nrows() - 1)) - &frames.row(at.saturating_sub(by))) * by as f32
        };
        (2..=REACH).fold(step(1), |slope, by| slope + step(by)).pow2().sum()
    };
    let speeds = Vec::from_iter((0..frames.nrows()).map(speed));
    let is_stable = |&at: &usize| {
        speeds[at.saturating_sub(REACH)..at].iter().all(|&before| speeds[at] < before)
            && speeds[at..].iter().take(REACH + 1).all(|&after| speeds[at] <= after)
    };
    (0..speeds.len()).filter(is_stable).collect()
}

/// For each frame, the share of the next target. It only rises on the way from one centre to the next.
fn find_blends(frames: ArrayView2<f32>, centres: &[usize], targets: &Array2<f32>) -> Vec<f32> {
    let mut blends = vec![0.0; frames.nrows()];
    for (event, pair) in centres.windows(2).enumerate() {
        let way = &targets.row(event + 1) - &targets.row(event);
        for frame in pair[0] + 1..pair[1] {
            let along = (&frames.row(frame) - &targets.row(event)).dot(&way) / way.dot(&way).max(1e-9);
            blends[frame] = along.clamp(blends[frame - 1], 1.0);
        }
    }
    blends
}

/// Least squares for each target in turn, with its neighbours held.
fn refit(frames: ArrayView2<f32>, centres: &[usize], blends: &[f32], targets: &mut Array2<f32>) {
    for (event, &centre) in centres.iter().enumerate() {
        let (mut sum, mut weight) = (frames.row(centre).to_owned(), 1.0);
        let mut add = |frame: usize, share: f32, neighbour: usize| {
            sum.scaled_add(share, &(&frames.row(frame) - &targets.row(neighbour) * (1.0 - share)));
            weight += share * share;
        };
        if let Some(before) = event.checked_sub(1) {
            (centres[before] + 1..centre).for_each(|frame| add(frame, blends[frame], before));
        }
        if let Some(&after) = centres.get(event + 1) {
            (centre + 1..after).for_each(|frame| add(frame, 1.0 - blends[frame], event + 1));
        }
        targets.row_mut(event).assign(&(sum / weight));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{matrix, seeded};

    #[test]
    fn glides_between_targets_give_back_the_targets_and_the_midpoints() {
        let targets = matrix(1, 5, 6);
        let frames = Array2::from_shape_fn((45, 6), |(frame, column)| {
            let share = 0.5 - 0.5 * (std::f32::consts::PI * (frame % 11) as f32 / 11.0).cos();
            (1.0 - share) * targets[(frame / 11, column)] + share * targets[((frame / 11 + 1).min(4), column)]
        });
        let events = decompose(frames.view());
        assert_eq!(Vec::from_iter(events.iter().map(|event| event.frames.end)), [6, 17, 28, 39, 45]);
        for (event, target) in events.iter().zip(targets.rows()) {
            assert!((&event.target - &target).abs().sum() < 0.1);
        }
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn events_cover_the_frames_in_order(rows in 0..60usize, seed: u64) {
            let events = decompose(matrix(seed, rows, 3).view());
            prop_assert!(events.iter().all(|event| !event.frames.is_empty()));
            prop_assert!(events.into_iter().flat_map(|event| event.frames).eq(0..rows));
        }
    }
}
