//! Reads and saves results. Saving happens in batches on a thread of its own, and a damaged store is replaced once.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender};

use super::key::CacheKey;
use super::store::{self, EncodedResult, Store, is_damage};
use crate::exec::execution::Execution;
use crate::exec::mutex::lock;
use crate::exec::settings::Warn;

/// The most work that an interrupted build loses.
const COMMIT_EVERY: Duration = Duration::from_millis(200);
const MAX_UNWRITTEN: usize = 4096;

pub struct SavedResults {
    shared: Arc<RecoveringStore>,
    writer: Option<(Sender<EncodedResult>, JoinHandle<()>)>,
    has_older_keys: OnceLock<bool>,
}

struct RecoveringStore {
    folder: PathBuf,
    /// `None` once we have given up on it.
    store: RwLock<Option<Arc<Store>>>,
    was_set_aside: Mutex<bool>,
    has_failed_to_write: AtomicBool,
    warn: Warn,
}

impl SavedResults {
    /// If the folder cannot be used, this warns, and then holds and keeps nothing.
    pub fn open(folder: &Path, warn: Warn) -> Result<SavedResults> {
        let mut shared = RecoveringStore {
            folder: folder.to_owned(),
            store: RwLock::default(),
            was_set_aside: Mutex::default(),
            has_failed_to_write: AtomicBool::default(),
            warn,
        };
        shared.store = RwLock::new(match Store::open(folder) {
            Ok(store) => Some(Arc::new(store)),
            Err(error) => shared.replacement(&error, None),
        });
        let shared = Arc::new(shared);
        let (sender, receiver) = crossbeam_channel::bounded(MAX_UNWRITTEN);
        let for_writer = shared.clone();
        let thread = std::thread::Builder::new().spawn(move || for_writer.write_all(&receiver));
        let thread = thread.context("cannot start a thread")?;
        Ok(SavedResults { shared, writer: Some((sender, thread)), has_older_keys: OnceLock::new() })
    }

    pub fn get(&self, key: &CacheKey) -> Option<Execution> {
        let store = self.shared.store()?;
        store.get(key).unwrap_or_else(|error| {
            self.shared.recover(&store, &error);
            None
        })
    }

    pub fn put(&self, key: CacheKey, execution: &Execution) {
        if let (Some((sender, _)), Ok(encoded)) = (&self.writer, EncodedResult::new(key, execution)) {
            let _ = sender.send(encoded);
        }
    }

    /// The saved keys of the program that `key` is for. `None` if the cache cannot be read.
    pub fn keys_of_program(&self, key: &CacheKey) -> Option<Vec<CacheKey>> {
        self.shared.store()?.keys_in(key.range_of_program()).ok()
    }

    /// Whether some results have keys of an earlier form, which do not say what program they are for.
    pub fn has_keys_of_older_runners(&self) -> bool {
        let look = || self.shared.store().is_some_and(|store| store.has_keys_of_other_length().unwrap_or(false));
        *self.has_older_keys.get_or_init(look)
    }
}

impl Drop for SavedResults {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl RecoveringStore {
    fn store(&self) -> Option<Arc<Store>> {
        self.store.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn write_all(&self, results: &Receiver<EncodedResult>) {
        while let Ok(first) = results.recv() {
            let deadline = Instant::now() + COMMIT_EVERY;
            let mut batch = vec![first];
            while batch.len() < MAX_UNWRITTEN
                && let Ok(next) = results.recv_deadline(deadline)
            {
                batch.push(next);
            }
            self.write(&batch);
        }
    }

    fn write(&self, batch: &[EncodedResult]) {
        while !self.has_failed_to_write.load(Ordering::Relaxed)
            && let Some(store) = self.store()
        {
            match store.put(batch) {
                Ok(()) => return,
                Err(error) if is_damage(&error) => self.recover(&store, &error),
                // What it holds already is still good, as on a full disk.
                Err(error) => {
                    self.has_failed_to_write.store(true, Ordering::Relaxed);
                    (self.warn)(&format!("cannot add to the cache in {}: {error:#}", self.folder.display()));
                }
            }
        }
    }

    /// Replaces or drops the store that `failed`, unless another thread has.
    fn recover(&self, failed: &Arc<Store>, error: &anyhow::Error) {
        let mut store = self.store.write().unwrap_or_else(PoisonError::into_inner);
        if store.as_ref().is_some_and(|current| Arc::ptr_eq(current, failed)) {
            *store = self.replacement(error, Some(failed));
        }
    }

    fn replacement(&self, error: &anyhow::Error, failed: Option<&Store>) -> Option<Arc<Store>> {
        let folder = self.folder.display();
        let give_up = |error: &anyhow::Error| {
            (self.warn)(&format!("cannot use the cache in {folder}, so every program will run: {error:#}"));
        };
        if !is_damage(error) || std::mem::replace(&mut *lock(&self.was_set_aside), true) {
            give_up(error);
            return None;
        }
        let fresh = store::set_aside(&self.folder, failed).and_then(|aside| {
            (self.warn)(&format!("the cache was damaged ({error:#}); it is set aside as {}", aside.display()));
            Store::open(&self.folder)
        });
        fresh.inspect_err(give_up).ok().map(Arc::new)
    }
}
