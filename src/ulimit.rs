//! The resource limits that caseforge inherits, named as the shell names them.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ulimit {
    Data,
    AddressSpace,
    FileSize,
    OpenFiles,
    Stack,
    CpuTime,
    Processes,
}

impl Ulimit {
    fn resource(self) -> Resource {
        match self {
            Ulimit::Data => Resource::Data,
            Ulimit::AddressSpace => Resource::As,
            Ulimit::FileSize => Resource::Fsize,
            Ulimit::OpenFiles => Resource::Nofile,
            Ulimit::Stack => Resource::Stack,
            Ulimit::CpuTime => Resource::Cpu,
            Ulimit::Processes => Resource::Nproc,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Ulimit::Data => "data size (ulimit -d)",
            Ulimit::AddressSpace => "address space (ulimit -v)",
            Ulimit::FileSize => "file size (ulimit -f)",
            Ulimit::OpenFiles => "open files (ulimit -n)",
            Ulimit::Stack => "stack size (ulimit -s)",
            Ulimit::CpuTime => "CPU time (ulimit -t)",
            Ulimit::Processes => "processes (ulimit -u)",
        }
    }

    /// `None` if there is no limit. It does not allocate.
    pub fn hard(self) -> Option<u64> {
        getrlimit(self.resource()).maximum
    }

    /// Raises this process's soft limit to the hard one. It does not allocate, so it is safe after a fork.
    pub fn lift(self) {
        let maximum = self.hard();
        // macOS refuses some values that it reports, and the old limit then stays.
        let _ = setrlimit(self.resource(), Rlimit { current: maximum, maximum });
    }

    pub fn in_shell_units(self, value: u64) -> String {
        match self {
            Ulimit::OpenFiles | Ulimit::Processes => value.to_string(),
            Ulimit::CpuTime => format!("{value} s"),
            _ => format!("{} KiB", value.div_ceil(1024)),
        }
    }

    /// As in "the limit of 256 on open files (ulimit -n)".
    pub fn describe(self) -> String {
        match self.hard() {
            Some(hard) => format!("the limit of {} on {}", self.in_shell_units(hard), self.name()),
            None => format!("the limit on {}", self.name()),
        }
    }
}
