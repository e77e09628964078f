//! Runs work on several threads and returns the results in the order of the input.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};

/// Room for JSON nested as deep as Python can write it.
const STACK_BYTES: usize = 16 << 20;

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// For a thread that may read such JSON.
pub fn worker() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_BYTES)
}

/// Runs `work` on a stack of our own size, which `ulimit -s` does not shrink.
pub fn on_large_stack<R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    thread::scope(|scope| {
        let thread = worker().spawn_scoped(scope, work);
        thread.context("cannot start a thread")?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Applies `work` to each item, and stops at the first error.
pub fn map<T: Send, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut results = Vec::new();
    for_each_in_order(threads, items, work, |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}

/// As [`map`], but hands each result to `consume` once those before it are done, so that no list of them is kept.
pub fn for_each_in_order<T: Send, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
    consume: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    stream_in_order(threads, |send| Ok(_ = items.into_iter().all(send)), work, consume)
}

/// As [`for_each_in_order`], for items that `produce` hands over as it finds them. It should stop once `send` returns
/// false. Only a few items wait at a time, so a fast producer cannot fill the memory. An error of `work` or `consume`
/// outweighs one of `produce`.
pub fn stream_in_order<T: Send, R: Send>(
    threads: usize,
    produce: impl FnOnce(&mut dyn FnMut(T) -> bool) -> Result<()>,
    work: impl Fn(T) -> Result<R> + Sync,
    consume: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    let failed = AtomicBool::new(false);
    let in_order = Mutex::new(InOrder { next: 0, early: BTreeMap::new(), consume });
    let finish = |(index, item)| {
        let result = work(item)?;
        in_order.lock().unwrap_or_else(PoisonError::into_inner).add(index, result)
    };
    thread::scope(|scope| {
        let (sender, receiver) = crossbeam_channel::bounded::<(usize, T)>(threads.max(1) * 2);
        let mut workers = Vec::new();
        for _ in 0..threads.max(1) {
            let (receiver, failed, finish) = (receiver.clone(), &failed, &finish);
            let run = move || -> Result<()> {
                let mut items = receiver.into_iter().take_while(|_| !failed.load(Ordering::Relaxed));
                items.try_for_each(finish).inspect_err(|_| failed.store(true, Ordering::Relaxed))
            };
            let worker = worker().spawn_scoped(scope, run);
            workers.push(worker.context("cannot start a thread")?);
        }
        drop(receiver);
        let mut indices = 0..;
        let produced = produce(&mut |item| {
            !failed.load(Ordering::Relaxed) && sender.send((indices.next().unwrap_or(0), item)).is_ok()
        });
        drop(sender);
        for worker in workers {
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        produced
    })
}

struct InOrder<R, Consume> {
    /// The index of the result whose turn it is.
    next: usize,
    early: BTreeMap<usize, R>,
    consume: Consume,
}

impl<R, Consume: FnMut(R) -> Result<()>> InOrder<R, Consume> {
    fn add(&mut self, index: usize, result: R) -> Result<()> {
        self.early.insert(index, result);
        while let Some(result) = self.early.remove(&self.next) {
            (self.consume)(result)?;
            self.next += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use anyhow::ensure;

    use super::*;

    #[test]
    fn results_keep_their_order_when_the_first_is_the_last_to_be_done() {
        let (done, wait) = crossbeam_channel::bounded(1);
        let work = |number| {
            match number {
                0 => wait.recv()?,
                49 => done.send(())?,
                _ => {}
            }
            Ok(number)
        };
        assert_eq!(map(3, 0..50, work).unwrap(), Vec::from_iter(0..50));
    }

    #[test]
    fn an_error_of_the_consumer_ends_an_endless_input() {
        let mut seen = Vec::new();
        let consume = |number| {
            ensure!(number != 3, "full");
            seen.push(number);
            Ok(())
        };
        assert_eq!(for_each_in_order(2, 0.., Ok, consume).unwrap_err().to_string(), "full");
        assert_eq!(seen, [0, 1, 2]);
    }
}
