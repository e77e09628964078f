//! Makes commands that write to one folder take turns.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::error::hinted;

const LOCK: &str = "lock";
/// Where the file system cannot lock, a symbolic link of this name says which process has its turn.
const HOLDER: &str = "holder";
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// One command's turn. Dropping it removes the work folder, if that is empty, and lets the next one in.
pub struct Turn {
    work: PathBuf,
    /// `None` if the turn is held by a link.
    locked: Option<File>,
}

impl Turn {
    /// Makes the folder `work`, and waits until no other command uses it.
    pub fn take(work: &Path, announce_wait: impl Fn()) -> Result<Turn> {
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
                // Such as `ENOSYS` from Lustre, and `ENOLCK` from NFS.
                Err(TryLockError::Error(_)) => return Turn::take_by_link(work, announce_wait),
            }
            // The last holder deletes the file as it leaves, and a lock on a deleted file excludes nobody.
            if std::fs::metadata(&path).is_ok_and(|named| file.metadata().is_ok_and(|held| held.ino() == named.ino())) {
                return Ok(Turn { work: work.to_owned(), locked: Some(file) });
            }
        }
    }

    /// Making a link is atomic on every network file system. The kernel does not remove it when its holder dies.
    fn take_by_link(work: &Path, announce_wait: impl Fn()) -> Result<Turn> {
        let link = work.join(HOLDER);
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let mut has_announced = false;
        loop {
            fs::create_dir_all(work)?;
            match fs::os::unix::fs::symlink(format!("{}@{host}", std::process::id()), &link) {
                Ok(()) => return Ok(Turn { work: work.to_owned(), locked: None }),
                Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => {}
                Err(error) => {
                    let message = format!("its file system has neither locks nor links: {error}");
                    return Err(hinted(message, "choose an --out on another disk"));
                }
            }
            let holder = match fs::read_link(&link) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                holder => holder?.to_string_lossy().into_owned(),
            };
            let local_pid = holder.strip_suffix(&format!("@{host}")).and_then(|pid| pid.parse::<u32>().ok());
            let Some(pid) = local_pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)) else {
                let message = format!("its file system has no locks, and process {holder} may still be writing there");
                return Err(hinted(message, format!("if that has ended, delete {}", link.display())));
            };
            // With our own number, the holder was an earlier process, as in a container that was started again.
            if test_kill_process(pid) == Err(Errno::SRCH) || pid == rustix::process::getpid() {
                remove_stale(&link, &holder)?;
                continue;
            }
            if !std::mem::replace(&mut has_announced, true) {
                announce_wait();
            }
            std::thread::sleep(RETRY_AFTER);
        }
    }
}

/// Two commands may find the same dead holder. The slower must not remove the link that the faster has made since.
fn remove_stale(link: &Path, holder: &str) -> Result<()> {
    let claim = link.with_extension(holder);
    match fs::create_dir(&claim) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let message = "its file system has no locks, and another command is taking the folder over";
            return Err(hinted(message, format!("try again; if this goes on, delete {}", claim.display())));
        }
        made => made?,
    }
    let is_still_stale = link.read_link().is_ok_and(|now| now == Path::new(holder));
    let removed = if is_still_stale { fs::remove_file(link) } else { Ok(()) };
    fs::remove_dir(claim)?;
    Ok(removed?)
}

impl Drop for Turn {
    fn drop(&mut self) {
        _ = std::fs::remove_file(self.work.join(LOCK));
        if self.locked.is_none() {
            _ = std::fs::remove_file(self.work.join(HOLDER));
        }
        _ = std::fs::remove_dir(&self.work);
    }
}
