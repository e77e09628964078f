//! Runs work on several threads and returns the results in the order of the input.

use std::sync::atomic::{AtomicBool, Ordering};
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
    map_stream(threads, |send| Ok(_ = items.into_iter().all(send)), work)
}

/// As [`map`], for items that `produce` hands over as it finds them. It should stop once `send` returns false.
/// Only a few items wait at a time, so a fast producer cannot fill the memory.
pub fn map_stream<T: Send, R: Send>(
    threads: usize,
    produce: impl FnOnce(&mut dyn FnMut(T) -> bool) -> Result<()>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let failed = AtomicBool::new(false);
    let mut results = Vec::new();
    thread::scope(|scope| {
        let (sender, receiver) = crossbeam_channel::bounded::<(usize, T)>(threads.max(1) * 2);
        let mut workers = Vec::new();
        for _ in 0..threads.max(1) {
            let (receiver, failed, work) = (receiver.clone(), &failed, &work);
            let run = move || {
                let items = receiver.into_iter().take_while(|_| !failed.load(Ordering::Relaxed));
                let done = items.map(|(index, item)| Ok((index, work(item)?))).collect::<Result<Vec<_>>>();
                done.inspect_err(|_| failed.store(true, Ordering::Relaxed))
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
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        produced
    })?;
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
