//! Makes commands that write to one folder take turns.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use fs_err as fs;

pub const LOCK: &str = "lock";

/// Makes the folder `work` and locks it until the file is closed.
pub fn lock(work: &Path, needs_lock: bool, announce_wait: impl Fn()) -> Result<File> {
    let path = work.join(LOCK);
    loop {
        fs::create_dir_all(work)?;
        let file = match fs::OpenOptions::new().create(true).append(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            file => file?.into_parts().0,
        };
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                announce_wait();
                file.lock()?;
            }
            Err(TryLockError::Error(error)) if needs_lock => return Err(error.into()),
            Err(TryLockError::Error(_)) => return Ok(file),
        }
        // The last holder deletes the file as it leaves, and a lock on a deleted file excludes nobody.
        if std::fs::metadata(&path).is_ok_and(|named| file.metadata().is_ok_and(|held| held.ino() == named.ino())) {
            return Ok(file);
        }
    }
}
