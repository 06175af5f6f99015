//! Speech that is taken to be in one language. Its open block is scored afresh as it grows, and a
//! full one is settled and added to the rest.

use std::ops::Range;

use crate::engine::SECOND;
use crate::score::Evidence;

pub const BLOCK_SAMPLES: u64 = 8 * SECOND;

#[derive(Default)]
pub struct Stretch {
    pub start: u64,
    pub settled: Evidence,
    pub blocks_settled: u32,
    pub block: Range<u64>,
    pub block_evidence: Evidence,
}

impl Stretch {
    pub fn starting_at(start: u64) -> Self {
        Self { start, block: start..start, ..Self::default() }
    }

    pub fn evidence(&self) -> Evidence {
        self.settled.plus(&self.block_evidence)
    }

    pub fn is_block_full(&self) -> bool {
        self.block.end - self.block.start >= BLOCK_SAMPLES
    }

    /// Moves the end of the open block, and replaces its evidence with what `score` makes of it.
    pub fn rescore(&mut self, end: u64, score: impl FnOnce(Range<u64>, &Evidence) -> Evidence) {
        self.block.end = end;
        self.block_evidence = score(self.block.clone(), &self.settled);
    }

    /// Adds speech that was scored on its own.
    pub fn extend(&mut self, end: u64, evidence: &Evidence) {
        self.block.end = end;
        self.block_evidence = self.block_evidence.plus(evidence);
    }

    pub fn settle(&mut self) {
        self.settled = self.settled.plus(&std::mem::take(&mut self.block_evidence));
        self.blocks_settled += 1;
        self.block.start = self.block.end;
    }
}
