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

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RunConditions {
    pub limits: Limits,
    pub sandbox: SandboxProfile,
}
