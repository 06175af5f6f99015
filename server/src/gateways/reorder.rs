//! Puts numbered frames back in order. Only a gap makes any of them wait.

use std::collections::BTreeMap;

/// A missing frame is given up once this many later ones have come: 160 ms of the usual size.
const DEPTH: usize = 8;

pub struct Reorder<T> {
    next: Option<i64>,
    held: BTreeMap<i64, T>,
}

impl<T> Default for Reorder<T> {
    fn default() -> Self {
        Self { next: None, held: BTreeMap::new() }
    }
}

impl<T> Reorder<T> {
    /// A duplicate, or a frame that was given up, is dropped.
    pub fn push(&mut self, number: i64, frame: T) {
        if self.next.is_none_or(|next| number >= next) {
            self.held.entry(number).or_insert(frame);
        }
    }

    /// The next frame that need wait no longer. With `is_last`, none need.
    pub fn pop(&mut self, is_last: bool) -> Option<T> {
        let is_deep = self.held.len() > DEPTH;
        let first = self.held.first_entry().filter(|first| is_last || is_deep || Some(*first.key()) == self.next)?;
        self.next = Some(first.key().saturating_add(1));
        Some(first.remove())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_come_out_once_and_in_order_despite_swaps_copies_and_losses() {
        let (mut reorder, mut out) = (Reorder::default(), Vec::new());
        let sent = (0..60).map(|number| number ^ 3).filter(|number| number % 17 != 5);
        for number in sent.flat_map(|number| [number, number]).chain([5]) {
            reorder.push(number, number);
            out.extend(std::iter::from_fn(|| reorder.pop(false)));
        }
        assert!(out.len() > 45);
        out.extend(std::iter::from_fn(|| reorder.pop(true)));
        assert_eq!(out, Vec::from_iter((0..60).filter(|number| number % 17 != 5)));
    }
}
