//! What a program is held to while it runs: its limits and its sandbox profile.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub cpu_seconds: f64,
    pub memory_mib: u64,
}

impl Limits {
    pub(super) fn memory_bytes(self) -> u64 {
        self.memory_mib.saturating_mul(1 << 20)
    }
}

/// What a program may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SandboxProfile {
    /// Its scratch folder and its interpreter, and no other file, socket or process.
    Isolated,
    /// Whatever the user may.
    Off,
}

/// Which calls wait at the sandbox's gate so that a program can be measured first. All three confine it alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metering {
    /// Those that free disk space, or much memory.
    Usual,
    /// Not those that remove or rename a file, which Python does not repeat when a signal interrupts their wait.
    Light,
    /// Also exits and smaller frees. That is too slow for every program, and a signal could make an exit fail.
    Thorough,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RunConditions {
    pub limits: Limits,
    pub sandbox: SandboxProfile,
    /// The most time on the clock. A run that has one is never cached, since the machine's load could decide it.
    pub wall_seconds: Option<f64>,
}
