//! Refuses to run programs where a limit that caseforge inherited could decide what they do.
//!
//! Only hard limits matter here, since each program is given soft limits of its own.

use anyhow::Result;

use super::conditions::Limits;
#[cfg(target_os = "linux")]
use super::procfs::tasks_of_user;
use super::run::CheckedRun;
use super::scratch;
use crate::error::hinted;
use crate::ulimit::Ulimit;

/// The usual defaults, fixed so that the user's shell changes no result.
pub const OPEN_FILES: u64 = 1024;
pub const STACK_BYTES: u64 = 8 << 20;
/// The largest file that a program can write.
const FILE_BYTES: u64 = scratch::MAX_BYTES + 1;

/// Address space that a program may reserve without using it: the C library takes 64 MiB for each of 256 threads.
const RESERVED_BYTES: u64 = 18 << 30;
/// For each job: the pipes of a pair, its warm interpreters, its share of the cache, and files that we hold to measure.
const DESCRIPTORS_PER_JOB: u64 = 64;
const DESCRIPTORS_BESIDES: u64 = 256;
/// For each job: its warm interpreters and our threads.
const TASKS_PER_JOB: u64 = 12;
/// The threads that one program may have.
const TASKS_BESIDES: u64 = 256;

/// With no memory left CPython cannot even say so. This margin lets us see a program pass the limit first.
pub fn data_bytes(limits: Limits) -> u64 {
    limits.memory_bytes().saturating_add(limits.memory_bytes() / 8)
}

/// The least that a hard limit must be, and what else the user can do about it.
pub struct Need {
    pub limit: Ulimit,
    pub least: u64,
    alternative: &'static str,
}

impl Need {
    pub fn check(&self) -> Result<()> {
        let Need { limit, least, alternative } = self;
        match limit.hard() {
            Some(hard) if hard < *least => Err(hinted(
                format!("{} is too low to run programs, which need {}", limit.describe(), limit.in_shell_units(*least)),
                format!("raise it in the shell or job that starts caseforge{alternative}"),
            )),
            _ => Ok(()),
        }
    }
}

fn needs_of_one_program(limits: Limits) -> [Need; 6] {
    let need = |limit, least, alternative| Need { limit, least, alternative };
    [
        need(Ulimit::Data, data_bytes(limits), ", or lower --memory"),
        need(Ulimit::AddressSpace, data_bytes(limits).saturating_add(RESERVED_BYTES), ""),
        need(Ulimit::FileSize, FILE_BYTES, ""),
        need(Ulimit::OpenFiles, OPEN_FILES, ""),
        need(Ulimit::Stack, STACK_BYTES, ""),
        need(Ulimit::CpuTime, (limits.cpu_seconds as u64).saturating_add(2), ", or lower --timeout"),
    ]
}

pub fn needs(limits: Limits, jobs: usize) -> impl Iterator<Item = Need> {
    needs_of_one_program(limits).into_iter().chain([need_for_tasks(TASKS_BESIDES + TASKS_PER_JOB * jobs as u64)])
}

pub fn check(limits: Limits, jobs: usize) -> Result<()> {
    needs(limits, jobs).try_for_each(|need| need.check())
}

/// A run may have higher limits than those that the command started with.
pub fn check_for_one_program(limits: Limits) -> Result<()> {
    needs_of_one_program(limits).iter().try_for_each(Need::check)
}

/// Room for `more` processes or threads. The limit counts all of the user's, so it can run out at any time.
pub fn need_for_tasks(more: u64) -> Need {
    let mut least = 0;
    // The limit does not bind root.
    if let Some(hard) = Ulimit::Processes.hard()
        && !rustix::process::getuid().is_root()
    {
        least = more + tasks_of_user(hard.saturating_sub(more));
    }
    Need { limit: Ulimit::Processes, least, alternative: ", or lower --jobs" }
}

#[cfg(not(target_os = "linux"))]
fn tasks_of_user(_: u64) -> u64 {
    0
}

/// The most jobs for which we have descriptors.
pub fn most_jobs() -> usize {
    let descriptors = Ulimit::OpenFiles.hard().unwrap_or(u64::MAX);
    (descriptors.saturating_sub(DESCRIPTORS_BESIDES) / DESCRIPTORS_PER_JOB).max(1) as usize
}

/// Limits that a program may raise for itself as far as the user's hard limit, as deeply recursive ones do.
const RAISABLE: [(Ulimit, &str); 3] =
    [(Ulimit::Stack, "RLIMIT_STACK"), (Ulimit::AddressSpace, "RLIMIT_AS"), (Ulimit::CpuTime, "RLIMIT_CPU")];
/// What `resource.setrlimit`, dash and bash say when they are refused.
const RAISING_FAILED: [&str; 4] = [
    "not allowed to raise maximum limit",
    "current limit exceeds maximum limit",
    "error setting limit",
    "cannot modify limit",
];

/// Fails if the program names a limit that it may not raise freely here, or has tried to and said so.
pub fn check_raising(run: &CheckedRun, output: &[Vec<u8>; 2]) -> Result<()> {
    for (limit, name) in RAISABLE {
        if limit.hard().is_none() || !cfg!(target_os = "linux") {
            continue;
        }
        let says = |text: &&str| output.iter().any(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some());
        if run.spells_out(name) || run.spells_out("ulimit -") || RAISING_FAILED.iter().any(says) {
            return Err(hinted(
                format!("a program sets its own limits, and {} could change what it does", limit.describe()),
                "make it unlimited in the shell or job that starts caseforge",
            ));
        }
    }
    Ok(())
}
