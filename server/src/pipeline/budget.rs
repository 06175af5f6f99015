//! The memory that all the uploads being held may take together.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::failure::{Kind, Result};

/// The budget is this many of the largest upload, and no less than many ordinary ones need.
const LARGEST_UPLOADS: usize = 2;
const LEAST_BYTES: usize = 256 << 20;
/// A live call's frames are never refused for want of room.
const FREE_BYTES: usize = 64 * 1024;

#[derive(Clone)]
pub struct Budget {
    held: Arc<AtomicUsize>,
    most_bytes: usize,
}

impl Budget {
    pub fn new(max_upload_bytes: usize) -> Self {
        Self { held: Arc::default(), most_bytes: max_upload_bytes.saturating_mul(LARGEST_UPLOADS).max(LEAST_BYTES) }
    }

    pub fn claim(&self) -> Claim {
        Claim { budget: self.clone(), bytes: AtomicUsize::new(0) }
    }
}

/// One upload's share, which is given back when it is dropped.
pub struct Claim {
    budget: Budget,
    bytes: AtomicUsize,
}

impl Claim {
    pub fn add(&self, bytes: usize) -> Result<()> {
        let [own, all] = [&self.bytes, &*self.budget.held].map(|count| count.fetch_add(bytes, Relaxed) + bytes);
        if all > self.budget.most_bytes && own > FREE_BYTES {
            return Err(Kind::Overloaded.because("the server is holding all the uploads that it has room for"));
        }
        Ok(())
    }

    pub fn release(&self) {
        self.budget.held.fetch_sub(self.bytes.swap(0, Relaxed), Relaxed);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.release();
    }
}
