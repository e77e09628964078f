//! Names the machinery that ran a program, so that a result is reused only where it would be the same.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Raise it with any change that can alter what a program does, so that older results are not reused.
const RUNNER_REVISION: u32 = 4;

/// Names the code that runs programs.
pub static RUNNER_VERSION: LazyLock<String> = LazyLock::new(|| {
    let mut helpers = flate2::Crc::new();
    helpers.update(include_bytes!("fork/server.py"));
    helpers.update(include_bytes!("fork/compiler.py"));
    format!("{} (runner {RUNNER_REVISION}.{:08x})", env!("CARGO_PKG_VERSION"), helpers.sum())
});

/// Enough to tell apart the few interpreters or settings that one cache ever meets.
pub type ShortDigest = [u8; 8];

pub fn short_digest(bytes: &[u8]) -> ShortDigest {
    let digest = Sha256::digest(bytes);
    std::array::from_fn(|index| digest[index])
}

/// All that can change a result, bar the run itself.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunnerIdentity {
    /// Its build, and the files of its packages.
    pub interpreter: ShortDigest,
    /// The profile, and how much of it the kernel can enforce.
    pub sandbox: ShortDigest,
    pub runner_version: ShortDigest,
}
