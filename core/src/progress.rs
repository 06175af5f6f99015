//! How long jobs tell their caller where they are.

/// Told of each stage of a long job, and of each step within it, from any thread.
pub trait Progress: Sync {
    /// A stage of this many steps begins.
    fn begin(&self, stage: &str, steps: usize);

    /// One step is done.
    fn step(&self);
}

/// Shows nothing.
impl Progress for () {
    fn begin(&self, _: &str, _: usize) {}

    fn step(&self) {}
}
