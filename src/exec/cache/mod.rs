//! Remembers executions between runs. The cache is an aid: when it fails, we say so once and go on without it.

mod store;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender};
use sha2::{Digest, Sha256};

use super::{Execution, Program, Warn, lock};
use crate::error::hinted;
use store::{Store, is_damage};

/// A digest of all that can change a result, bar the program.
pub(super) type Identity = [u8; 32];
pub(super) type Key = [u8; 32];
type Entry = (Key, Vec<u8>);

/// The most work that an interrupted build loses.
const COMMIT_EVERY: Duration = Duration::from_millis(200);
const MAX_UNWRITTEN: usize = 4096;

pub(super) fn key(identity: &Identity, program: &Program) -> Key {
    let digest = Sha256::new().chain_update(identity).chain_update(program.hash_seed.value()).chain_update([0]);
    digest.chain_update(program.source).finalize().into()
}

/// The keys of what each of two programs did beside the other.
pub(super) fn pair_keys(identity: &Identity, sources: [&str; 2]) -> [Key; 2] {
    let digest = Sha256::new().chain_update(identity).chain_update("pair").chain_update(Sha256::digest(sources[0]));
    let digest = digest.chain_update(sources[1]);
    [0, 1].map(|side| digest.clone().chain_update([side]).finalize().into())
}

pub fn default_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    Some(named.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("caseforge"))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: u64,
    pub bytes: u64,
}

pub fn usage(folder: &Path) -> Result<Usage> {
    let entries = store::count(folder).map_err(|error| {
        let message = format!("cannot read the cache in {}: {error:#}", folder.display());
        if is_damage(&error) {
            hinted(message, "clear it; it holds nothing that cannot be run again")
        } else {
            anyhow::anyhow!(message)
        }
    })?;
    Ok(Usage { entries, bytes: store::bytes(folder) })
}

/// Empties the cache, and says what it held. Other files in the folder are left alone.
pub fn clear(folder: &Path) -> Result<Usage> {
    let before = Usage { entries: store::count(folder).unwrap_or(0), bytes: store::bytes(folder) };
    store::remove(folder).with_context(|| format!("cannot clear the cache in {}", folder.display()))?;
    Ok(before)
}

pub(super) struct Cache {
    shared: Arc<Shared>,
    writer: Option<(Sender<Entry>, JoinHandle<()>)>,
}

struct Shared {
    folder: PathBuf,
    /// `None` once we have given up on it.
    store: RwLock<Option<Arc<Store>>>,
    was_set_aside: Mutex<bool>,
    has_failed_to_write: AtomicBool,
    warn: Warn,
}

impl Cache {
    pub fn open(folder: &Path, warn: Warn) -> Option<Cache> {
        let shared = Shared {
            folder: folder.to_owned(),
            store: RwLock::default(),
            was_set_aside: Mutex::default(),
            has_failed_to_write: AtomicBool::default(),
            warn,
        };
        let store = Store::open(folder).map(Arc::new).map_or_else(|error| shared.replacement(&error, None), Some)?;
        let shared = Arc::new(Shared { store: RwLock::new(Some(store)), ..shared });
        let (sender, receiver) = crossbeam_channel::bounded(MAX_UNWRITTEN);
        let for_writer = shared.clone();
        Some(Cache { shared, writer: Some((sender, std::thread::spawn(move || for_writer.write_all(&receiver)))) })
    }

    pub fn get(&self, key: &Key) -> Option<Execution> {
        let store = self.shared.store()?;
        store.get(key).unwrap_or_else(|error| {
            self.shared.recover(&store, &error);
            None
        })
    }

    pub fn put(&self, key: Key, execution: &Execution) {
        if let (Some((sender, _)), Ok(value)) = (&self.writer, store::encode(&key, execution)) {
            let _ = sender.send((key, value));
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn store(&self) -> Option<Arc<Store>> {
        self.store.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn write_all(&self, entries: &Receiver<Entry>) {
        while let Ok(first) = entries.recv() {
            let deadline = Instant::now() + COMMIT_EVERY;
            let rest = std::iter::from_fn(|| entries.recv_deadline(deadline).ok());
            let batch: Vec<_> = std::iter::once(first).chain(rest).take(MAX_UNWRITTEN).collect();
            while let Some(store) = self.store().filter(|_| !self.has_failed_to_write.load(Ordering::Relaxed)) {
                match store.put(&batch) {
                    Ok(()) => break,
                    Err(error) if is_damage(&error) => self.recover(&store, &error),
                    // What it holds already is still good, as on a full disk.
                    Err(error) => {
                        self.has_failed_to_write.store(true, Ordering::Relaxed);
                        (self.warn)(&format!("cannot add to the cache in {}: {error:#}", self.folder.display()));
                    }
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
