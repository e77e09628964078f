//! The system calls that the filter passes to the gate, decoded from their registers.

use libc::*;

/// `libc` does not name this call on every target. Its number is the same on all.
const FCHMODAT2: c_long = 452;

/// Each takes its target first.
pub const SIGNALS: &[c_long] = &[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];

/// Landlock guards none of these, so the gate makes each call itself, and without a gate they are refused.
#[rustfmt::skip]
pub const UNGUARDED: &[c_long] = &[
    SYS_fchmod, SYS_fchmodat, FCHMODAT2, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_bind, SYS_connect,
];

/// Landlock guards these. The gate sees them because they free disk space, or may name shared memory.
pub const OBSERVED: &[c_long] = &[SYS_unlinkat, RENAMEAT, SYS_renameat2, SYS_linkat, SYS_ftruncate];

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = SYS_renameat;
#[cfg(not(target_arch = "x86_64"))]
const RENAMEAT: c_long = 38;

/// How a call names a file.
#[derive(Clone, Copy)]
pub enum FileArgument {
    Descriptor(i32),
    /// `address` is that of the path in the caller's memory, and `flags` are the `AT_` flags.
    Path {
        folder: i32,
        address: u64,
        flags: i32,
    },
}

#[derive(Clone, Copy)]
pub enum MetadataChange {
    Mode(u32),
    Owner {
        user: u32,
        group: u32,
    },
    /// The address of two `timespec`s, or 0 for the present.
    Times(u64),
}

#[derive(Clone, Copy)]
pub struct SocketArguments {
    pub descriptor: i32,
    pub address: u64,
    pub length: usize,
}

#[derive(Clone, Copy)]
pub enum Call {
    Clone { is_thread: bool },
    Signal { target: i32 },
    Unmap,
    Open { file: FileArgument, flags: i32 },
    Link { old: FileArgument, new: FileArgument },
    Remove(FileArgument),
    RenameOver(FileArgument),
    Truncate(FileArgument),
    Change(FileArgument, MetadataChange),
    Bind(SocketArguments),
    Connect(SocketArguments),
}

impl Call {
    /// `None` for a call that the filter does not pass on.
    #[expect(non_upper_case_globals, reason = "these are `libc`'s names")]
    pub fn decode(number: c_long, arguments: [u64; 6]) -> Option<Call> {
        const NO_FOLLOW: i32 = AT_SYMLINK_NOFOLLOW;
        let int = |index: usize| arguments[index] as i32;
        let descriptor = FileArgument::Descriptor(int(0));
        let path = |index: usize, flags| FileArgument::Path { folder: AT_FDCWD, address: arguments[index], flags };
        let at = |index: usize, flags| FileArgument::Path { folder: int(index), address: arguments[index + 1], flags };
        let mode = |index: usize| MetadataChange::Mode(arguments[index] as u32);
        let owner = |index: usize| MetadataChange::Owner { user: int(index) as u32, group: int(index + 1) as u32 };
        let socket = SocketArguments { descriptor: int(0), address: arguments[1], length: int(2) as usize };
        Some(match number {
            _ if SIGNALS.contains(&number) => Call::Signal { target: int(0) },
            SYS_clone => Call::Clone { is_thread: int(0) & CLONE_THREAD != 0 },
            SYS_munmap => Call::Unmap,
            SYS_openat => Call::Open { file: at(0, 0), flags: int(2) },
            SYS_linkat => Call::Link { old: at(0, NO_FOLLOW), new: at(2, NO_FOLLOW) },
            SYS_unlinkat => Call::Remove(at(0, NO_FOLLOW)),
            RENAMEAT | SYS_renameat2 => Call::RenameOver(at(2, NO_FOLLOW)),
            SYS_truncate => Call::Truncate(path(0, 0)),
            SYS_ftruncate => Call::Truncate(descriptor),
            SYS_fchmod => Call::Change(descriptor, mode(1)),
            SYS_fchmodat => Call::Change(at(0, 0), mode(2)),
            FCHMODAT2 => Call::Change(at(0, int(3)), mode(2)),
            SYS_fchown => Call::Change(descriptor, owner(1)),
            SYS_fchownat => Call::Change(at(0, int(4)), owner(2)),
            SYS_utimensat if arguments[1] == 0 => Call::Change(descriptor, MetadataChange::Times(arguments[2])),
            SYS_utimensat => Call::Change(at(0, int(3)), MetadataChange::Times(arguments[2])),
            SYS_bind => Call::Bind(socket),
            SYS_connect => Call::Connect(socket),
            #[cfg(target_arch = "x86_64")]
            older => match older {
                SYS_fork | SYS_vfork => Call::Clone { is_thread: false },
                SYS_open => Call::Open { file: path(0, 0), flags: int(1) },
                SYS_creat => Call::Truncate(path(0, 0)),
                SYS_link => Call::Link { old: path(0, NO_FOLLOW), new: path(1, NO_FOLLOW) },
                SYS_unlink | SYS_rmdir => Call::Remove(path(0, NO_FOLLOW)),
                SYS_rename => Call::RenameOver(path(1, NO_FOLLOW)),
                SYS_chmod => Call::Change(path(0, 0), mode(1)),
                SYS_chown => Call::Change(path(0, 0), owner(1)),
                SYS_lchown => Call::Change(path(0, NO_FOLLOW), owner(1)),
                _ => return None,
            },
            #[cfg(not(target_arch = "x86_64"))]
            _ => return None,
        })
    }
}
