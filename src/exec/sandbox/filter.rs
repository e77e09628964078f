//! The seccomp filter. It lists what is allowed, so a system call that a later kernel adds is refused.
//!
//! It is assembled here because `seccompiler` gives a filter one action and cannot ask a listener.

use libc::*;

use super::calls::{OBSERVED, SIGNALS, UNGUARDED};
use crate::exec::conditions::Metering;

/// The `AUDIT_ARCH` value of this build. Calls made by any other convention are refused.
pub const ARCHITECTURE: Option<u32> = if cfg!(all(target_arch = "x86_64", target_pointer_width = "64")) {
    Some(0xC000_003E)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xC000_00B7)
} else {
    None
};

pub const ALLOW_ALL: [sock_filter; 1] = [give(SECCOMP_RET_ALLOW)];

/// Calls that touch only the caller, its descriptors, or files that Landlock guards.
#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_pipe2, SYS_splice, SYS_copy_file_range,
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat,
    SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_umask, SYS_mkdirat, SYS_mknodat,
    SYS_symlinkat, SYS_fsync, SYS_fdatasync, SYS_flock,
    SYS_brk, SYS_mmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_membarrier, SYS_memfd_create,
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity,
    SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_getcpu,
    SYS_getpriority, SYS_execve, SYS_execveat, SYS_exit, SYS_wait4, SYS_waitid,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_sigaltstack, SYS_signalfd4, SYS_restart_syscall,
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday, SYS_times, SYS_getitimer,
    SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun, SYS_timer_delete,
    SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime,
    SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2, SYS_eventfd2,
    SYS_sendto, SYS_sendmsg, SYS_recvfrom, SYS_recvmsg, SYS_shutdown, SYS_getsockname, SYS_getpeername, SYS_getsockopt,
    SYS_setsockopt, SYS_listen, SYS_accept, SYS_accept4,
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_capget, SYS_getrusage, SYS_getrandom, SYS_uname, SYS_sysinfo,
];

const NOT_PERMITTED: &[c_long] = &[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev];

/// The gate measures memory before this much is unmapped. Smaller pieces are freed too often for that.
const LARGE_MAPPING_BYTES: u32 = 16 << 20;
/// For thorough metering: the size in which CPython returns the memory of small objects.
const ARENA_BYTES: u32 = 256 << 10;

/// Callers carry on without these when told that the file system lacks them.
#[rustfmt::skip]
const NOT_SUPPORTED: &[c_long] = &[
    SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr, SYS_setxattr,
    SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, SYS_fallocate,
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
mod native {
    use libc::*;
    pub const ALLOWED: &[c_long] = &[
        SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_getdents, SYS_mkdir, SYS_mknod, SYS_symlink, SYS_dup2,
        SYS_pipe, SYS_poll, SYS_select,
        SYS_epoll_create, SYS_epoll_wait, SYS_pause, SYS_alarm, SYS_time, SYS_getpgrp, SYS_arch_prctl, SYS_getrlimit,
        SYS_setrlimit, SYS_sendfile, SYS_fadvise64,
    ];
    pub const UNGUARDED: &[c_long] = &[SYS_chmod, SYS_chown, SYS_lchown];
    pub const OBSERVED: &[c_long] = &[SYS_creat, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link];
    pub const FORKS: &[c_long] = &[SYS_fork, SYS_vfork];
    /// With the position of the flags.
    pub const OPENS: &[(c_long, u32)] = &[(SYS_openat, 2), (SYS_open, 1)];
}

#[cfg(not(target_arch = "x86_64"))]
mod native {
    use libc::*;
    /// sendfile, getrlimit, setrlimit and fadvise64, which `libc` does not name on every target.
    pub const ALLOWED: &[c_long] = &[71, 163, 164, 223];
    pub const UNGUARDED: &[c_long] = &[];
    pub const OBSERVED: &[c_long] = &[];
    pub const FORKS: &[c_long] = &[];
    pub const OPENS: &[(c_long, u32)] = &[(SYS_openat, 2)];
}

pub fn build(has_gate: bool, landlock_guards_truncation: bool, metering: Metering) -> Vec<sock_filter> {
    const ALLOW: u32 = SECCOMP_RET_ALLOW;
    const ANY: u32 = u32::MAX;
    let ask = if has_gate { SECCOMP_RET_USER_NOTIF } else { ALLOW };
    let observe = if metering == Metering::Light { ALLOW } else { ask };
    let (least_unmapped, exit) =
        if metering == Metering::Thorough { (ARENA_BYTES, ask) } else { (LARGE_MAPPING_BYTES, ALLOW) };
    let skip_if_native = instruction(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE.unwrap_or(0), 1, 0);
    let mut filter = BpfProgram(vec![load(4), skip_if_native, give(fail(ENOSYS)), load(0)]);

    for &(open, flags) in native::OPENS {
        let mut branches = Vec::new();
        if !landlock_guards_truncation {
            // Opening to read can truncate too, which early Landlock misses.
            for mode in [O_RDONLY, O_ACCMODE] {
                branches.push(Branch::is(flags, (O_ACCMODE | O_TRUNC) as u32, (mode | O_TRUNC) as u32, fail(EACCES)));
            }
        }
        // Callers then make a named file and delete it, which shows the gate the file.
        branches.push(Branch::is(flags, O_TMPFILE as u32, O_TMPFILE as u32, fail(EOPNOTSUPP)));
        branches.push(Branch::is_not(flags, (O_RDWR | O_TRUNC) as u32, 0, ask));
        filter.by_branches(open, &branches, ALLOW);
    }
    filter.by_argument(SYS_munmap, 1, !(least_unmapped - 1), &[0], ALLOW, ask);
    filter.always(&[SYS_exit_group], exit);
    filter.always(&[SYS_truncate], if landlock_guards_truncation { observe } else { fail(EPERM) });

    // `clone3` hides its flags in memory. It is not listed, so the C library falls back to this call.
    let namespaces =
        CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;
    filter.by_argument(SYS_clone, 0, (namespaces | CLONE_PARENT) as u32, &[0], ask, fail(EPERM));
    filter.always(&[native::FORKS, SIGNALS].concat(), ask);
    // These succeed and do nothing, which keeps every process in the group that we kill.
    filter.always(&[SYS_setsid, SYS_setpgid], fail(0));

    // A datagram socket could send to any address, even one of a connected pair.
    filter.by_argument(SYS_socketpair, 1, 0xF, &[SOCK_STREAM as u32, SOCK_SEQPACKET as u32], ALLOW, fail(EPERM));
    // A local stream socket reaches nothing until it is bound or connected, which only the gate does.
    let only_local_streams =
        [Branch::is_not(0, ANY, AF_UNIX as u32, fail(EPERM)), Branch::is_not(1, 0xF, SOCK_STREAM as u32, fail(EPERM))];
    filter.by_branches(SYS_socket, &only_local_streams, ALLOW);
    let ioctls = [TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX].map(|request| request as u32);
    let mut branches = ioctls.map(|request| Branch::is(1, ANY, request, ALLOW)).to_vec();
    // Callers copy the bytes when told that the file system cannot share them.
    branches.push(Branch::is(1, ANY, FICLONE as u32, fail(EOPNOTSUPP)));
    filter.by_branches(SYS_ioctl, &branches, fail(ENOTTY));
    // Each of these has the kernel signal or stall another process.
    const F_SETOWN_EX: c_int = 15;
    let signalling = [F_SETOWN, F_SETOWN_EX, F_SETLEASE].map(|command| command as u32);
    filter.by_argument(SYS_fcntl, 1, ANY, &signalling, fail(EPERM), ALLOW);
    let own_settings = [PR_SET_NAME, PR_GET_NAME, PR_SET_PDEATHSIG, PR_GET_NO_NEW_PRIVS].map(|option| option as u32);
    filter.by_argument(SYS_prctl, 0, ANY, &own_settings, ALLOW, fail(EINVAL));
    for call in [SYS_prlimit64, SYS_sched_setaffinity] {
        // Process 0 is the caller.
        filter.by_argument(call, 0, ANY, &[0], ALLOW, fail(EPERM));
    }

    filter.always(&[ALLOWED, native::ALLOWED].concat(), ALLOW);
    filter.always(&[OBSERVED, native::OBSERVED].concat(), observe);
    filter.always(&[UNGUARDED, native::UNGUARDED].concat(), if has_gate { ask } else { fail(EPERM) });
    filter.always(NOT_PERMITTED, fail(EPERM));
    filter.always(NOT_SUPPORTED, fail(EOPNOTSUPP));
    filter.0.push(give(fail(ENOSYS)));
    filter.0
}

/// An action that is taken if the low 32 bits of an argument, under a mask, are or are not a value.
#[derive(Clone, Copy)]
struct Branch([sock_filter; 4]);

impl Branch {
    fn is(argument: u32, mask: u32, value: u32, action: u32) -> Branch {
        Branch::of(argument, mask, skip_unless(value, 1), action)
    }

    fn is_not(argument: u32, mask: u32, value: u32, action: u32) -> Branch {
        Branch::of(argument, mask, instruction(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0), action)
    }

    fn of(argument: u32, mask: u32, test: sock_filter, action: u32) -> Branch {
        Branch([load(16 + 8 * argument), instruction(BPF_ALU | BPF_AND | BPF_K, mask, 0, 0), test, give(action)])
    }
}

/// A BPF program whose accumulator holds the number of the system call between rules.
struct BpfProgram(Vec<sock_filter>);

impl BpfProgram {
    fn always(&mut self, calls: &[c_long], action: u32) {
        for &call in calls {
            self.0.extend([skip_unless(call as u32, 1), give(action)]);
        }
    }

    /// Chooses by whether the low 32 bits of an argument, under `mask`, are one of `values`.
    fn by_argument(&mut self, call: c_long, argument: u32, mask: u32, values: &[u32], if_so: u32, if_not: u32) {
        let branches: Vec<_> = values.iter().map(|&value| Branch::is(argument, mask, value, if_so)).collect();
        self.by_branches(call, &branches, if_not);
    }

    /// Takes the action of the first branch that holds.
    fn by_branches(&mut self, call: c_long, branches: &[Branch], otherwise: u32) {
        let mut body: Vec<_> = branches.iter().flat_map(|branch| branch.0).collect();
        body.push(give(otherwise));
        self.0.push(skip_unless(call as u32, body.len() as u8));
        self.0.extend(body);
    }
}

const fn instruction(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

/// Loads from `seccomp_data`: the call's number at 0, the architecture at 4, the arguments from 16.
const fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0)
}

const fn skip_unless(value: u32, instructions: u8) -> sock_filter {
    instruction(BPF_JMP | BPF_JEQ | BPF_K, value, 0, instructions)
}

const fn give(action: u32) -> sock_filter {
    instruction(BPF_RET | BPF_K, action, 0, 0)
}

const fn fail(errno: c_int) -> u32 {
    SECCOMP_RET_ERRNO | errno as u32
}
