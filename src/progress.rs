//! How long work tells the command line where it is, without printing.

pub trait Progress: Sync {
    /// Starts a step, such as "verifying", of `total` items if that is known.
    fn begin(&self, step: &'static str, total: Option<usize>);

    fn advance(&self, items: usize);

    fn note(&self, message: &str);

    fn warn(&self, message: &str);
}
