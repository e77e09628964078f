//! The cache's SQLite file, which several builds may have open at once.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, TransactionBehavior};

use super::key::{CacheKey, KEY_BYTES};
use crate::exec::execution::Execution;
use crate::exec::mutex::lock;
use crate::exec::wire;

/// A new layout takes a new name, so that two versions of caseforge can share a folder.
const FILE: &str = "executions-v1.sqlite";
const DAMAGED: &str = "executions-v1.sqlite.damaged";
const COMPANIONS: [&str; 3] = ["-wal", "-shm", "-journal"];
/// Long enough to outwait another build's commit on a slow disk.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
#[error("an entry fails its checksum")]
struct BadChecksum;

pub fn is_damage(error: &anyhow::Error) -> bool {
    match error.downcast_ref::<rusqlite::Error>() {
        // `Unknown` is SQLITE_ERROR, which our fixed statements get only from a table that is not ours.
        Some(rusqlite::Error::SqliteFailure(failure, _)) => {
            matches!(failure.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
        }
        Some(_) => true,
        None => error.is::<BadChecksum>(),
    }
}

pub struct Store {
    path: PathBuf,
    inode: u64,
    idle: Mutex<Vec<Connection>>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Store> {
        // Private, because it holds the output of stages that are for members only.
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // SQLite does not wait for another build that is switching the journal mode, so we take turns.
        let _turn = take_turn(folder);
        let path = folder.join(FILE);
        // Only if it is new: closing any descriptor of the file would drop this process's SQLite locks on it.
        match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
        let connection = connect(&path)?;
        connection.pragma_update(None, "journal_mode", if is_remote(folder) { "DELETE" } else { "WAL" })?;
        connection
            .execute_batch("CREATE TABLE IF NOT EXISTS executions (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL)")?;
        Ok(Store { inode: path.metadata()?.ino(), path, idle: Mutex::new(vec![connection]) })
    }

    /// Each thread gets a connection to itself, so that look-ups run side by side.
    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle).pop();
        let mut connection = idle.map_or_else(|| connect(&self.path), Ok)?;
        let result = work(&mut connection);
        lock(&self.idle).push(connection);
        result
    }

    pub fn get(&self, key: &CacheKey) -> Result<Option<Execution>> {
        let value: Option<Vec<u8>> = self.with(|connection| {
            let mut select = connection.prepare_cached("SELECT value FROM executions WHERE key = ?1")?;
            Ok(select.query_row([key.0], |row| row.get(0)).optional()?)
        })?;
        let Some(value) = value else { return Ok(None) };
        Ok(Some(decode(key, &value).ok_or(BadChecksum)?))
    }

    pub fn keys_in(&self, range: RangeInclusive<CacheKey>) -> Result<Vec<CacheKey>> {
        self.with(|connection| {
            let mut select = connection.prepare_cached("SELECT key FROM executions WHERE key BETWEEN ?1 AND ?2")?;
            let keys = select.query_map([range.start().0, range.end().0], |row| row.get(0).map(CacheKey))?;
            Ok(keys.collect::<Result<_, _>>()?)
        })
    }

    pub fn has_keys_of_other_length(&self) -> Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM executions WHERE length(key) != ?1)";
        self.with(|connection| Ok(connection.query_row(query, [KEY_BYTES as i64], |row| row.get(0))?))
    }

    pub fn put(&self, results: &[EncodedResult]) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO executions VALUES (?1, ?2)")?;
            for result in results {
                insert.execute((result.key.0, &result.value))?;
            }
            drop(insert);
            Ok(transaction.commit()?)
        })
    }
}

fn take_turn(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|folder| folder.lock().is_ok())
}

fn connect(path: &Path) -> Result<Connection> {
    // An absolute path cannot be mistaken for a `file:` URI.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(std::path::absolute(path)?, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

/// WAL needs shared memory, which a network file system does not keep in step between machines.
#[cfg(target_os = "linux")]
fn is_remote(folder: &Path) -> bool {
    // NFS, SMB, CIFS, SMB2, Lustre, GPFS, Ceph, BeeGFS, 9P and FUSE.
    const KINDS: [u32; 10] = [
        0x6969, 0x517B, 0xFF534D42, 0xFE534D42, 0x0BD00BD0, 0x47504653, 0x00C36400, 0x19830326, 0x01021997, 0x65735546,
    ];
    rustix::fs::statfs(folder).is_ok_and(|system| KINDS.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_remote(_: &Path) -> bool {
    false
}

/// A row that is ready to be stored.
pub struct EncodedResult {
    key: CacheKey,
    /// SQLite has no checksums, so this ends in one that also ties it to its key.
    value: Vec<u8>,
}

impl EncodedResult {
    pub fn new(key: CacheKey, execution: &Execution) -> io::Result<EncodedResult> {
        thread_local!(static COMPRESSOR: std::cell::RefCell<zstd::bulk::Compressor<'static>> = Default::default());
        let mut value = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(&wire::encode(execution)))?;
        value.extend(checksum(&key, &value));
        Ok(EncodedResult { key, value })
    }
}

fn decode(key: &CacheKey, value: &[u8]) -> Option<Execution> {
    thread_local!(static DECOMPRESSOR: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = Default::default());
    let (compressed, sum) = value.split_last_chunk()?;
    if *sum != checksum(key, compressed) {
        return None;
    }
    let size = zstd::zstd_safe::get_frame_content_size(compressed).ok()??;
    wire::decode(&DECOMPRESSOR.with_borrow_mut(|d| d.decompress(compressed, size as usize)).ok()?)
}

fn checksum(key: &CacheKey, compressed: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(&key.0);
    crc.update(compressed);
    crc.sum().to_le_bytes()
}

fn companions(folder: &Path) -> [PathBuf; 3] {
    COMPANIONS.map(|suffix| folder.join(format!("{FILE}{suffix}")))
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    companions(folder).into_iter().chain([folder.join(FILE), folder.join(DAMAGED)])
}

fn remove_all(paths: impl IntoIterator<Item = PathBuf>) -> io::Result<()> {
    paths.into_iter().filter(|path| path.exists()).try_for_each(fs_err::remove_file)
}

/// Moves the damaged file out of the way, unless another build has already replaced the one that `failed` had open.
pub fn set_aside(folder: &Path, failed: Option<&Store>) -> Result<PathBuf> {
    let _turn = take_turn(folder);
    let (path, aside) = (folder.join(FILE), folder.join(DAMAGED));
    if path.metadata().is_ok_and(|file| failed.is_none_or(|store| store.inode == file.ino())) {
        remove_all(companions(folder))?;
        fs_err::rename(path, &aside)?;
    }
    Ok(aside)
}

pub fn count(folder: &Path) -> Result<u64> {
    let path = folder.join(FILE);
    if !path.try_exists()? || path.metadata()?.len() == 0 {
        return Ok(0);
    }
    let _turn = take_turn(folder);
    let connection = connect(&path)?;
    // A build was killed as it made the file.
    if connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
        return Ok(0);
    }
    Ok(connection.query_row("SELECT count(*) FROM executions", [], |row| row.get::<_, i64>(0))? as u64)
}

pub fn bytes(folder: &Path) -> u64 {
    files(folder).filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
}

pub fn remove(folder: &Path) -> Result<()> {
    let _turn = take_turn(folder);
    Ok(remove_all(files(folder))?)
}
