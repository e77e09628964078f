//! Reads what the processes of one group use, from `/proc`.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;
use std::time::Duration;

/// A device and an inode.
pub type FileId = (u64, u64);

pub struct ProcessUsage {
    pub pid: i32,
    pub is_zombie: bool,
    pub threads: usize,
    /// In ticks since the machine started. It tells apart two processes that had the same number.
    pub started: u64,
    pub own_cpu: Duration,
    /// With the time of the children that it has waited for.
    pub cpu_with_children: Duration,
    resident_bytes: u64,
}

/// The processes in `group`, with those that have ended and not been waited for.
pub fn processes_in(group: i32) -> Vec<ProcessUsage> {
    all_pids().filter(|&pid| group_of(pid) == Some(group)).filter_map(usage_of).collect()
}

fn all_pids() -> impl Iterator<Item = i32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The user's processes and threads, or a quicker upper bound if that is no more than `harmless`.
pub fn tasks_of_user(harmless: u64) -> u64 {
    // The fourth field is "running/all", for the whole machine.
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    if let Some(all) = load.split([' ', '/']).nth(4).and_then(|all| all.parse().ok())
        && all <= harmless
    {
        return all;
    }
    let user = rustix::process::getuid().as_raw();
    let is_users = |pid: &i32| std::fs::metadata(format!("/proc/{pid}")).is_ok_and(|folder| folder.uid() == user);
    all_pids().filter(is_users).filter_map(usage_of).map(|process| process.threads as u64).sum()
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
    let time = |ticks: u64| Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second());
    let own_ticks = field(14)? + field(15)?;
    let threads = field(20)? as usize;
    Some(ProcessUsage {
        pid,
        is_zombie: stat.starts_with(['Z', 'X']) && threads <= 1,
        threads,
        started: field(22)?,
        own_cpu: exact_cpu(pid).unwrap_or(time(own_ticks)),
        cpu_with_children: time(own_ticks + field(16)? + field(17)?),
        resident_bytes: field(24)? * rustix::param::page_size() as u64,
    })
}

/// `stat` counts whole ticks, in which a brief child would take no time.
fn exact_cpu(pid: i32) -> Option<Duration> {
    let mut clock = 0;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both pointers are to live values of the right type.
    if unsafe { libc::clock_getcpuclockid(pid, &mut clock) != 0 || libc::clock_gettime(clock, &mut time) != 0 } {
        return None;
    }
    Some(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// Whether a thread of the process is running, or is waiting for a core or a disk.
pub fn is_awake(pid: i32) -> bool {
    let mut tasks = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    tasks.any(|task| stat(&format!("{}/stat", task.path().display())).is_some_and(|s| s.starts_with(['R', 'D'])))
}

/// A process's share of the memory that it has written to, some of which its relatives hold too.
fn proportional_bytes(pid: i32) -> Option<u64> {
    let rollup = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let field = |name: &str| {
        let line = rollup.lines().find_map(|line| line.strip_prefix(name))?;
        line.trim().trim_end_matches(" kB").parse::<u64>().ok()
    };
    Some((field("Pss_Anon:")? + field("Pss_Shmem:")?) * 1024)
}

/// Whether the system says how much of its memory a process shares. gVisor and Linux before 5.3 do not.
pub fn tells_shares() -> bool {
    static TELLS: LazyLock<bool> = LazyLock::new(|| proportional_bytes(std::process::id() as i32).is_some());
    *TELLS
}

pub fn exceed_memory(processes: &[ProcessUsage], limit_bytes: u64) -> bool {
    // This sum is cheap, but counts a page that forks share once for each.
    if processes.iter().map(|process| process.resident_bytes).sum::<u64>() <= limit_bytes {
        return false;
    }
    // Shares move while we read them, as when a fork ends, and one page may then be counted twice. So we read again.
    let shares = || processes.iter().filter_map(|process| proportional_bytes(process.pid)).sum::<u64>();
    !tells_shares() || (shares() > limit_bytes && shares() > limit_bytes)
}

/// The plain files that a process or thread has open.
pub fn open_files(pid: i32) -> HashMap<FileId, Metadata> {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten();
    let files = descriptors.filter_map(|entry| entry.ok()?.path().metadata().ok());
    files.filter(Metadata::is_file).map(|file| ((file.dev(), file.ino()), file)).collect()
}

/// The size of each open file that has no name, as `tempfile.TemporaryFile` makes them.
pub fn unnamed_files(pid: i32) -> HashMap<FileId, u64> {
    open_files(pid).into_iter().filter(|(_, file)| file.nlink() == 0).map(|(id, file)| (id, file.len())).collect()
}
