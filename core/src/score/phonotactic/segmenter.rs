//! Joins neighbouring frames into segments, and stands for each by its mean.

use std::collections::VecDeque;
use std::ops::Range;

use ndarray::Array2;

use crate::features::FrameShape;
use crate::named::named_enum;
use crate::score::Window;

named_enum! {
    /// How frames are joined into segments before they are tokenized.
    "segmenter" SegmenterKind {
        /// Neighbours stay together when they share one of their two best slicer Gaussians.
        /// A frame related to neither neighbour is dropped.
        Gaussian = "gaussian",
        /// Cuts wherever the distance between the cepstra to the left and to the right peaks.
        Euclidean = "euclidean",
        /// Each frame is a segment.
        Frame = "frame",
    }
}

pub struct Segmenter {
    rule: Rule,
    open: OpenSegment,
}

enum Rule {
    Gaussian { previous: [u16; 2] },
    Euclidean(SpectralVariation),
    Frame,
}

impl Segmenter {
    pub fn new(kind: SegmenterKind, shape: FrameShape) -> Self {
        let (rule, fewest_frames) = match kind {
            SegmenterKind::Gaussian => (Rule::Gaussian { previous: [u16::MAX; 2] }, 2),
            SegmenterKind::Euclidean => (Rule::Euclidean(SpectralVariation::new(shape)), 1),
            SegmenterKind::Frame => (Rule::Frame, 1),
        };
        Self {
            rule,
            open: OpenSegment { sum: vec![0.0; shape.sliced], frames: 0..0, fewest_frames, ended: Vec::new() },
        }
    }

    /// A row for each segment that this window ends.
    pub fn push(&mut self, window: &Window) -> Array2<f32> {
        let width = self.open.sum.len();
        self.open.ended.clear();
        let mut means = Vec::with_capacity(window.best.len() * width);
        let frames = window.frames.to_slice().expect("rows are contiguous").chunks_exact(window.frames.ncols());
        for (frame, best) in frames.zip(&window.best) {
            match &mut self.rule {
                Rule::Gaussian { previous } => {
                    let is_related = best.indices.iter().any(|gaussian| previous.contains(gaussian));
                    *previous = best.indices;
                    self.open.add(frame, !is_related, &mut means);
                }
                Rule::Euclidean(variation) => variation.push(&frame[..width], &mut self.open, &mut means),
                Rule::Frame => self.open.add(frame, true, &mut means),
            }
        }
        if window.is_last {
            if let Rule::Euclidean(variation) = &mut self.rule {
                variation.finish(&mut self.open, &mut means);
            }
            self.open.close(&mut means);
        }
        Array2::from_shape_vec((means.len() / width, width), means).expect("whole rows were added")
    }

    /// The frames of each segment that the last window ended.
    pub fn spans(&self) -> &[Range<usize>] {
        &self.open.ended
    }
}

struct OpenSegment {
    sum: Vec<f32>,
    frames: Range<usize>,
    fewest_frames: usize,
    ended: Vec<Range<usize>>,
}

impl OpenSegment {
    fn add(&mut self, frame: &[f32], starts_a_segment: bool, means: &mut Vec<f32>) {
        if starts_a_segment {
            self.close(means);
        }
        self.sum.iter_mut().zip(frame).for_each(|(sum, value)| *sum += value);
        self.frames.end += 1;
    }

    fn close(&mut self, means: &mut Vec<f32>) {
        if self.frames.len() >= self.fewest_frames {
            let share = 1.0 / self.frames.len() as f32;
            self.ended.push(self.frames.clone());
            means.extend(self.sum.iter().map(|sum| sum * share));
        }
        self.sum.fill(0.0);
        self.frames.start = self.frames.end;
    }
}

/// The distance between the two frames before a boundary and the two after it.
struct SpectralVariation {
    columns: usize,
    /// The last two of these wait to hear whether a segment starts with them.
    recent: VecDeque<Vec<f32>>,
    distances: [f32; 2],
}

impl SpectralVariation {
    fn new(shape: FrameShape) -> Self {
        Self { columns: shape.instant, recent: VecDeque::new(), distances: [f32::INFINITY; 2] }
    }

    fn push(&mut self, frame: &[f32], open: &mut OpenSegment, means: &mut Vec<f32>) {
        self.recent.push_back(frame.to_vec());
        match self.recent.make_contiguous() {
            [first, _, _] => open.add(first, false, means),
            [a, b, c, d] => {
                let next = (0..self.columns).map(|at| (c[at] + d[at] - a[at] - b[at]).powi(2)).sum();
                let [before, here] = self.distances;
                open.add(b, here > before && here >= next, means);
                self.distances = [here, next];
                self.recent.pop_front();
            }
            _ => {}
        }
    }

    fn finish(&mut self, open: &mut OpenSegment, means: &mut Vec<f32>) {
        let waiting = self.recent.len().saturating_sub(2);
        self.recent.drain(..).skip(waiting).for_each(|frame| open.add(&frame, false, means));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::BestTwo;

    /// Segments one-column frames, and checks that every way of cutting them in two agrees.
    fn segment(kind: SegmenterKind, values: &[f32], best: &[[u16; 2]]) -> Vec<f32> {
        let cut_at = |cut: usize| {
            let mut segmenter = Segmenter::new(kind, FrameShape { instant: 1, sliced: 1, width: 1 });
            let push = |(range, is_last): (Range<usize>, bool)| {
                let frames = ndarray::aview1(&values[range.clone()]).into_shape_with_order((range.len(), 1)).unwrap();
                let best = best[range].iter().map(|&indices| BestTwo { indices, values: [0.0; 2] }).collect();
                segmenter.push(&Window { frames, best, is_last })
            };
            [(0..cut, false), (cut..values.len(), true)].into_iter().flat_map(push).collect::<Vec<f32>>()
        };
        (1..=values.len()).for_each(|cut| assert_eq!(cut_at(cut), cut_at(0)));
        cut_at(0)
    }

    #[test]
    fn frames_that_share_a_gaussian_are_averaged_and_lone_ones_dropped() {
        let best = [[1, 2], [2, 3], [4, 3], [4, 0], [7, 8], [1, 5], [5, 1], [9, 2]];
        let values = [1.0, 2.0, 3.0, 6.0, 50.0, 7.0, 9.0, 60.0];
        assert_eq!(segment(SegmenterKind::Gaussian, &values, &best), [3.0, 8.0]);
        assert_eq!(segment(SegmenterKind::Frame, &values, &best), values);
    }

    #[test]
    fn the_euclidean_rule_cuts_at_each_step() {
        let values = [1.0, 1.0, 1.0, 1.0, 5.0, 5.0, 5.0, 5.0, 2.0, 2.0, 2.0, 2.0];
        assert_eq!(segment(SegmenterKind::Euclidean, &values, &[[0, 1]; 12]), [1.0, 5.0, 2.0]);
    }
}
