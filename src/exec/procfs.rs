//! Reads what the processes of one group use, from `/proc`.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

pub struct ProcessUsage {
    pub pid: i32,
    pub is_zombie: bool,
    pub threads: usize,
    /// Its own time, and that of the children it has waited for.
    pub cpu: Duration,
    resident_bytes: u64,
}

/// The processes in `group`, with those that have ended and not been waited for.
pub fn processes_in(group: i32) -> Vec<ProcessUsage> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| group_of(pid) == Some(group)).filter_map(usage_of).collect()
}

pub fn group_of(pid: i32) -> Option<i32> {
    // SAFETY: takes and returns a number. rustix's wrapper cannot return the 0 of a kernel thread.
    let group = unsafe { libc::getpgid(pid) };
    if group < 0 { None } else { Some(group) }
}

/// The fields of a `stat` file from the state on. The name before them is the program's to choose.
fn stat(path: &str) -> Option<String> {
    let bytes = std::fs::read(path).ok()?;
    String::from_utf8(bytes.get(memchr::memrchr(b')', &bytes)? + 2..)?.to_vec()).ok()
}

fn usage_of(pid: i32) -> Option<ProcessUsage> {
    let stat = stat(&format!("/proc/{pid}/stat"))?;
    let fields: Vec<&str> = stat.split(' ').collect();
    // Numbered as in proc_pid_stat(5).
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    let ticks = field(14)? + field(15)? + field(16)? + field(17)?;
    let threads = field(20)? as usize;
    Some(ProcessUsage {
        pid,
        is_zombie: stat.starts_with(['Z', 'X']) && threads <= 1,
        threads,
        cpu: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
        resident_bytes: field(24)? * rustix::param::page_size() as u64,
    })
}

impl ProcessUsage {
    /// Whether a thread is running, or is waiting for a core or a disk.
    pub fn is_awake(&self) -> bool {
        let mut tasks = std::fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        tasks.any(|task| stat(&format!("{}/stat", task.path().display())).is_some_and(|s| s.starts_with(['R', 'D'])))
    }

    /// Its share of the memory that it has written to, some of which its relatives hold too.
    fn proportional_bytes(&self) -> Option<u64> {
        let rollup = std::fs::read_to_string(format!("/proc/{}/smaps_rollup", self.pid)).ok()?;
        let field = |name: &str| {
            let line = rollup.lines().find_map(|line| line.strip_prefix(name))?;
            line.trim().trim_end_matches(" kB").parse::<u64>().ok()
        };
        Some((field("Pss_Anon:")? + field("Pss_Shmem:")?) * 1024)
    }
}

pub fn exceed_memory(processes: &[ProcessUsage], limit_bytes: u64) -> bool {
    // The first sum is cheap, but counts a page that forks share once for each.
    processes.iter().map(|process| process.resident_bytes).sum::<u64>() > limit_bytes
        && processes.iter().filter_map(ProcessUsage::proportional_bytes).sum::<u64>() > limit_bytes
}

/// The size of the files that are open and have no name, as `tempfile.TemporaryFile` makes them.
pub fn unnamed_file_bytes(processes: &[ProcessUsage]) -> u64 {
    let descriptors =
        processes.iter().filter_map(|process| std::fs::read_dir(format!("/proc/{}/fd", process.pid)).ok());
    let files = descriptors.flatten().filter_map(|entry| entry.ok()?.path().metadata().ok());
    let mut seen = HashSet::new();
    files.filter(|f| f.is_file() && f.nlink() == 0 && seen.insert((f.dev(), f.ino()))).map(|file| file.len()).sum()
}
