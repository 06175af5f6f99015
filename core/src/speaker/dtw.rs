//! Dynamic time warping (Sakoe and Chiba, 1978) of one segment against sixteen at once, a lane for each.
//!
//! The distance is the mean Euclidean distance between frames along the best symmetric path.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::voice::{DIMENSIONS, Frame, LONGEST_FRAMES};
use crate::kernel::LANES;

/// The frames of the query and of the bundle that are compared together, in registers.
const ROWS: usize = 4;
const COLUMNS: usize = 2;
const FAR: f32 = 1e30;

/// One frame of each segment: minus twice its values, then its squared length.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Column([[f32; LANES]; DIMENSIONS + 1]);

/// Up to [`LANES`] segments, best of about one length.
pub struct Bundle {
    columns: Vec<Column>,
    lasts: Column,
    /// Zero for an empty lane.
    lengths: [f32; LANES],
    speakers: [f32; LANES],
}

impl Column {
    fn of<'a>(frames: impl Iterator<Item = Option<&'a Frame>>) -> Self {
        let mut column = Self([[0.0; LANES]; DIMENSIONS + 1]);
        let [values @ .., squares] = &mut column.0;
        for (lane, frame) in (0..LANES).zip(frames).filter_map(|(lane, frame)| Some((lane, frame?))) {
            values.iter_mut().zip(frame).for_each(|(row, &value)| row[lane] = value);
        }
        for row in values {
            *squares = std::array::from_fn(|lane| squares[lane] + row[lane] * row[lane]);
            *row = row.map(|value| -2.0 * value);
        }
        column
    }
}

impl Bundle {
    /// From segments, each with its speaker's number.
    pub fn new(segments: &[(&[Frame], u16)]) -> Self {
        let longest = segments.iter().map(|(frames, _)| frames.len()).max().unwrap_or(0);
        let column = |at| Column::of(segments.iter().map(|(frames, _)| frames.get(at)));
        Self {
            columns: (0..longest.next_multiple_of(COLUMNS)).map(column).collect(),
            lasts: Column::of(segments.iter().map(|(frames, _)| frames.last())),
            lengths: std::array::from_fn(|lane| segments.get(lane).map_or(0.0, |(frames, _)| frames.len() as f32)),
            speakers: std::array::from_fn(|lane| segments.get(lane).map_or(0.0, |&(_, speaker)| speaker.into())),
        }
    }
}

/// What a search is for.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// A segment no nearer than this is of no interest, and this is the answer if all are so.
    pub below: f32,
    /// Any segment that is nearer than this will do.
    pub enough: f32,
    pub except_speaker: Option<u16>,
}

impl Wanted {
    /// Its bound is far beyond any real distance, and small enough to be stored.
    pub const NEAREST: Self = Self { below: 1e6, enough: 0.0, except_speaker: None };

    pub fn any_below(distance: f32) -> Self {
        Self { below: distance, enough: distance, except_speaker: None }
    }
}

/// The distance from `query`, of up to [`LONGEST_FRAMES`], to the nearest segment.
pub fn nearest(level: Level, query: &[Frame], bundles: &[Bundle], wanted: Wanted) -> f32 {
    let mut rows = [([0.0; DIMENSIONS], 0.0); LONGEST_FRAMES];
    for (row, frame) in rows.iter_mut().zip(query) {
        *row = (*frame, frame.iter().map(|value| value * value).sum());
    }
    dispatch!(level, simd => search(simd, &rows, query.len(), bundles, wanted))
}

/// A query's frame, and its squared length.
type Row = (Frame, f32);

#[simd]
fn search<S: Simd>(simd: S, rows: &[Row; LONGEST_FRAMES], count: usize, bundles: &[Bundle], wanted: Wanted) -> f32 {
    let (far, except) = (S::f32s::splat(simd, FAR), wanted.except_speaker.map_or(-1.0, f32::from));
    let mut best = wanted.below;
    for bundle in bundles {
        for part in 0..LANES / S::f32s::LEN {
            let lengths = load(simd, &bundle.lengths, part);
            let lengths = load(simd, &bundle.speakers, part).simd_eq(except).select(S::f32s::splat(simd, 0.0), lengths);
            let limits = (lengths + count as f32) * best;
            // Every path ends on the two last frames, so their distance is a lower bound on what is to come.
            let [[to_come]] = distances(simd, [&rows[count - 1]], [&bundle.lasts], part);
            let (mut totals, mut paths) = (far, [far; LONGEST_FRAMES]);

            for (pair, [left, right]) in bundle.columns.as_chunks::<COLUMNS>().0.iter().enumerate() {
                // For each of the two columns: the paths to the cell above, and to the one above and before.
                let mut above = [far; COLUMNS];
                let mut diagonal = [if pair == 0 { S::f32s::splat(simd, 0.0) } else { far }, far];
                let mut cheapest = far;
                for (first, [a, b, c, d]) in
                    rows[..count.next_multiple_of(ROWS)].as_chunks::<ROWS>().0.iter().enumerate()
                {
                    let costs = distances(simd, [a, b, c, d], [left, right], part);
                    for (path, costs) in paths[..count].iter_mut().skip(first * ROWS).zip(costs) {
                        for column in 0..COLUMNS {
                            let step = (diagonal[column] + costs[column]).min(above[column].min(*path));
                            diagonal[column] = *path;
                            *path = step + costs[column];
                            above[column] = *path;
                        }
                        cheapest = cheapest.min(*path);
                    }
                }
                for (column, total) in above.into_iter().enumerate() {
                    totals = lengths.simd_eq((pair * COLUMNS + column + 1) as f32).select(total, totals);
                }
                let is_open = lengths.simd_gt(((pair + 1) * COLUMNS) as f32);
                if !(is_open & (cheapest + to_come).simd_lt(limits)).any_true() {
                    break;
                }
            }
            best =
                best.min(totals.simd_lt(limits.min(far)).select(totals / (lengths + count as f32), far).reduce_min());
        }
        if best < wanted.enough {
            break;
        }
    }
    best
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &[f32; LANES], part: usize) -> S::f32s {
    S::f32s::from_slice(simd, &lanes[part % (LANES / S::f32s::LEN) * S::f32s::LEN..][..S::f32s::LEN])
}

#[inline(always)]
fn distances<S: Simd, const R: usize, const C: usize>(
    simd: S,
    rows: [&Row; R],
    columns: [&Column; C],
    part: usize,
) -> [[S::f32s; C]; R] {
    let mut sums = [[S::f32s::splat(simd, 0.0); C]; R];
    for dimension in 0..DIMENSIONS {
        for row in 0..R {
            let value = S::f32s::splat(simd, rows[row].0[dimension]);
            for column in 0..C {
                sums[row][column] = value.mul_add(load(simd, &columns[column].0[dimension], part), sums[row][column]);
            }
        }
    }
    for row in 0..R {
        for column in 0..C {
            let square = sums[row][column] + load(simd, &columns[column].0[DIMENSIONS], part) + rows[row].1;
            sums[row][column] = square.max(0.0).sqrt();
        }
    }
    sums
}

/// The same distance, one cell at a time: the reference for the tests and the benchmark.
pub fn plain_distance(one: &[Frame], other: &[Frame]) -> f32 {
    let mut paths = [FAR; LONGEST_FRAMES];
    for (row, a) in one.iter().enumerate() {
        let (mut diagonal, mut before) = (if row == 0 { 0.0 } else { FAR }, FAR);
        for (path, b) in paths.iter_mut().zip(other) {
            let cost = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt();
            before = (diagonal + 2.0 * cost).min(before.min(*path) + cost);
            diagonal = std::mem::replace(path, before);
        }
    }
    paths[other.len() - 1] / (one.len() + other.len()) as f32
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{noise, seeded};

    /// Each has its own offset, so that some are near enough to rule the others out early.
    fn segment(seed: u64, frames: usize) -> Vec<Frame> {
        let offset = noise(!seed, 1, 2.0)[0];
        noise(seed, frames * DIMENSIONS, 1.0)
            .as_chunks()
            .0
            .iter()
            .map(|frame: &Frame| frame.map(|value| value + offset))
            .collect()
    }

    #[test]
    fn a_slower_copy_is_at_no_distance() {
        let quick = segment(1, 5);
        let slow = Vec::from_iter([0, 0, 1, 2, 2, 2, 3, 4].map(|frame| quick[frame]));
        assert_eq!(plain_distance(&quick, &slow), 0.0);
        assert!(
            (plain_distance(&[[0.0; DIMENSIONS]; 2], &[[2.0; DIMENSIONS]; 7]).powi(2) - 4.0 * DIMENSIONS as f32).abs()
                < 0.01
        );
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn the_search_matches_the_plain_distances(
            lengths in vec(1..=LONGEST_FRAMES, 0..50), length in 1..=LONGEST_FRAMES, below in 4.0..12f32, seed: u32,
        ) {
            let query = segment(seed.into(), length);
            let segments = Vec::from_iter(lengths.iter().zip(u64::from(seed) + 1..).map(|(&length, seed)| segment(seed, length)));
            let owned = Vec::from_iter(segments.iter().map(Vec::as_slice).zip((0..3).cycle()));
            let bundles = Vec::from_iter(owned.chunks(LANES).map(Bundle::new));
            for wanted in [Wanted::NEAREST, Wanted { below, enough: 0.0, except_speaker: Some(1) }] {
                let kept = owned.iter().filter(|(_, speaker)| Some(*speaker) != wanted.except_speaker);
                let plain = kept.map(|(frames, _)| plain_distance(&query, frames)).fold(wanted.below, f32::min);
                for level in crate::kernel::levels() {
                    prop_assert!((nearest(level, &query, &bundles, wanted) - plain).abs() < 1e-3, "{level:?}");
                    let any = nearest(level, &query, &bundles, Wanted { enough: wanted.below, ..wanted });
                    prop_assert_eq!(any < wanted.below, plain < wanted.below);
                }
            }
        }
    }
}
