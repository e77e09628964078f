//! Measures the time, memory and disk space of one running program, all its processes together.
//!
//! A sample taken by the clock would catch a brief excess in one run and miss it in the next. But use falls only when
//! the program frees something, so the peak is found by measuring while such a call waits at the gate.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use rustix::io::Errno;

use super::conditions::Limits;
use super::disk::{ClosedFolders, DiskUse};
use super::execution::Limit;
use super::procfs::{self, FileId, ProcessUsage};
use super::sandbox::calls::{Call, FileArgument};
use super::sandbox::request::Request;
use super::sandbox::shared_memory;
use super::scratch::Scratch;

/// A folder with more entries takes too long to measure before every deletion.
const FEW_ENTRIES: u64 = 100;
/// What may be freed in such a folder between two measurements.
const SLACK_WHEN_MANY: DiskUse = DiskUse { bytes: 1 << 20, entries: 128 };
/// Bounds the descriptors that we hold for one program.
const MAX_HELD_FILES: usize = 8;

pub struct Meter {
    group: i32,
    /// What a fork server uses is not the program's doing.
    is_leader_ours: bool,
    /// The time of every process seen, by number and start. The kernel forgets that of a child that nobody waits for.
    cpu_by_process: HashMap<(i32, u64), Duration>,
    cpu_of_all_seen: Duration,
    pub has_children: bool,
    /// What has been freed since the scratch folder was last measured at the gate, and how much may be.
    freed: DiskUse,
    slack: DiskUse,
    /// Files that were deleted while open. Closing does not pass the gate, so we keep them to learn their last size.
    held: Vec<(FileId, File)>,
}

impl Meter {
    pub fn new(group: i32, is_leader_ours: bool) -> Meter {
        Meter {
            group,
            is_leader_ours,
            cpu_by_process: HashMap::new(),
            cpu_of_all_seen: Duration::ZERO,
            has_children: false,
            freed: DiskUse::default(),
            slack: DiskUse::default(),
            held: Vec::new(),
        }
    }

    /// The program's processes, whose time is noted on the way.
    pub fn processes(&mut self) -> Vec<ProcessUsage> {
        let mut processes = procfs::processes_in(self.group);
        processes.retain(|process| !(self.is_leader_ours && process.pid == self.group));
        self.has_children |= processes.len() > 1;
        for process in &processes {
            let noted = self.cpu_by_process.entry((process.pid, process.started)).or_default();
            self.cpu_of_all_seen += process.own_cpu.saturating_sub(*noted);
            *noted = process.own_cpu.max(*noted);
        }
        processes
    }

    /// The program's time so far. `reaped` is that of its first process, once that has been waited for.
    pub fn cpu(&self, processes: &[ProcessUsage], reaped: Duration) -> Duration {
        // One sum misses children that came and went unseen, and the other those that nobody waited for.
        let counted: Duration = processes.iter().map(|process| process.cpu_with_children).sum();
        self.cpu_of_all_seen.max(counted + reaped)
    }

    pub fn check_processes(&self, processes: &[ProcessUsage], limits: Limits) -> Option<Limit> {
        if procfs::exceed_memory(processes, limits.memory_bytes()) {
            Some(Limit::Memory)
        } else if self.cpu(processes, Duration::ZERO).as_secs_f64() > limits.cpu_seconds {
            Some(Limit::Time)
        } else {
            None
        }
    }

    /// Whether the program is so far over the limit that the next measurement at the gate could not miss it.
    pub fn is_disk_surely_over(
        &self,
        processes: &[ProcessUsage],
        scratch: &Scratch,
        closed: ClosedFolders,
    ) -> io::Result<bool> {
        let mut unnamed = HashMap::new();
        for process in processes {
            unnamed.extend(procfs::unnamed_files(process.pid));
        }
        let used = scratch.measure(closed)?.plus(DiskUse { bytes: unnamed.values().sum(), entries: 0 });
        Ok(used.exceeds(scratch.limit().plus(self.slack)))
    }

    /// The last size of the files that were deleted while open.
    pub fn held_bytes(&self) -> u64 {
        self.held.iter().map(|(_, file)| unnamed_bytes(file)).sum()
    }

    /// Call before the gate answers. Gives the limit that the program has passed, if the call could hide that.
    pub fn check_before(&mut self, request: &Request, scratch: &Scratch, limits: Limits) -> io::Result<Option<Limit>> {
        if self.is_leader_ours && request.caller == self.group {
            return Ok(None);
        }
        let is_over = match request.call {
            Some(Call::Clone { is_thread: false }) => {
                self.has_children = true;
                false
            }
            Some(Call::Signal { .. }) if !self.has_children => false,
            Some(Call::Unmap | Call::Signal { .. }) => {
                let processes = self.processes();
                return Ok(self.check_processes(&processes, limits));
            }
            Some(Call::Open { flags, .. }) if flags & libc::O_TRUNC == 0 => self.settle_disk(request, scratch)?,
            Some(Call::Open { file, .. } | Call::Truncate(file)) => {
                self.note_freeing(request, file, scratch);
                self.settle_disk(request, scratch)?
            }
            Some(Call::Remove(file) | Call::RenameOver(file)) => {
                let removed = self.note_freeing(request, file, scratch);
                let is_over = self.settle_disk(request, scratch)?;
                if let Some(removed) = removed {
                    self.hold_if_open(removed, request.caller)?;
                }
                is_over
            }
            _ => false,
        };
        Ok(if is_over { Some(Limit::Output) } else { None })
    }

    /// Counts the file as freed, and gives it if it is in the scratch folder.
    fn note_freeing(&mut self, request: &Request, file: FileArgument, scratch: &Scratch) -> Option<File> {
        match request.own_file(file, &scratch.path) {
            Ok(file) => {
                let bytes = file.metadata().map_or(0, |file| if file.is_file() { file.len() } else { 0 });
                self.freed = self.freed.plus(DiskUse { bytes, entries: 1 });
                Some(file)
            }
            Err(Errno::NOENT) if shared_memory::name_of(request, file).is_none() => None,
            // We cannot tell how much this frees, so it may be everything.
            Err(_) => {
                self.freed.bytes = u64::MAX;
                None
            }
        }
    }

    fn hold_if_open(&mut self, file: File, caller: i32) -> io::Result<()> {
        let status = file.metadata()?;
        let id = (status.dev(), status.ino());
        let is_new = self.held.iter().all(|(held, _)| *held != id);
        if is_new && self.held.len() < MAX_HELD_FILES && procfs::open_files(caller).contains_key(&id) {
            self.held.push((id, file));
        }
        Ok(())
    }

    /// Measures the scratch folder if more than the slack is about to be freed, and says whether it is over the limit.
    fn settle_disk(&mut self, request: &Request, scratch: &Scratch) -> io::Result<bool> {
        if self.held.is_empty() && !self.freed.exceeds(self.slack) {
            return Ok(false);
        }
        let mut unnamed = procfs::unnamed_files(request.caller);
        let (open, closed) = std::mem::take(&mut self.held).into_iter().partition(|(id, _)| unnamed.contains_key(id));
        self.held = open;
        for (id, file) in closed {
            let bytes = unnamed_bytes(&file);
            self.freed = self.freed.plus(DiskUse { bytes, entries: 0 });
            unnamed.insert(id, bytes);
        }
        if !self.freed.exceeds(self.slack) {
            return Ok(false);
        }
        let used = scratch.measure(ClosedFolders::Enter)?.plus(DiskUse { bytes: unnamed.values().sum(), entries: 0 });
        self.freed = DiskUse::default();
        self.slack = if used.entries > FEW_ENTRIES { SLACK_WHEN_MANY } else { DiskUse::default() };
        Ok(used.exceeds(scratch.limit()))
    }
}

/// A file that still has a name is counted under that.
fn unnamed_bytes(file: &File) -> u64 {
    file.metadata().map_or(0, |file| if file.nlink() == 0 { file.len() } else { 0 })
}
