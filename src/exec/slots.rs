//! Counts the jobs that are running.

use std::sync::{Condvar, Mutex, PoisonError};

use super::mutex::lock;

/// Lets no more than `--jobs` programs, pairs or builds run at once.
pub struct JobSlots {
    free: Mutex<usize>,
    was_freed: Condvar,
}

/// Frees its slot when dropped.
pub struct JobSlot<'a>(&'a JobSlots);

impl JobSlots {
    pub fn new(jobs: usize) -> JobSlots {
        JobSlots { free: Mutex::new(jobs), was_freed: Condvar::new() }
    }

    pub fn take(&self) -> JobSlot<'_> {
        let mut free = lock(&self.free);
        while *free == 0 {
            free = self.was_freed.wait(free).unwrap_or_else(PoisonError::into_inner);
        }
        *free -= 1;
        JobSlot(self)
    }
}

impl Drop for JobSlot<'_> {
    fn drop(&mut self) {
        *lock(&self.0.free) += 1;
        self.0.was_freed.notify_one();
    }
}
