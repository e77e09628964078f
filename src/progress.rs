//! How long work tells the command line where it is, without printing.

pub trait Progress: Sync {
    /// Starts a step, such as "verifying", of `total` items if that is known.
    fn begin(&self, step: &'static str, total: Option<usize>);

    fn advance(&self, items: usize);

    fn note(&self, message: &str);

    fn warn(&self, message: &str);
}

/// For work that nobody watches, as on a worker of a cluster.
pub struct Unwatched;

impl Progress for Unwatched {
    fn begin(&self, _: &'static str, _: Option<usize>) {}

    fn advance(&self, _: usize) {}

    fn note(&self, _: &str) {}

    fn warn(&self, _: &str) {}
}
