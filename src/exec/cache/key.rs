//! The key of a result. It begins with what was run and ends with what it ran under, one part at a time, so the
//! results of one program lie together and a miss can be explained by the part that differs.

use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

use crate::exec::conditions::Limits;
use crate::exec::identity::{RunnerIdentity, ShortDigest, short_digest};
use crate::exec::run::CheckedRun;

const PROGRAM_BYTES: usize = 32;
const PART_BYTES: usize = size_of::<ShortDigest>();
/// How the log names a difference in each part after the program.
const PARTS: [&str; 4] =
    ["another interpreter or other packages", "other limits", "another sandbox", "another version of the runner"];
pub const KEY_BYTES: usize = PROGRAM_BYTES + PARTS.len() * PART_BYTES;

/// A digest of what was run.
pub type ProgramDigest = [u8; PROGRAM_BYTES];

#[derive(Clone, Copy)]
pub struct CacheKey(pub [u8; KEY_BYTES]);

impl CacheKey {
    pub fn new(program: &ProgramDigest, limits: Limits, identity: &RunnerIdentity) -> CacheKey {
        let limits = short_digest(&[limits.cpu_seconds.to_le_bytes(), limits.memory_mib.to_le_bytes()].concat());
        let parts = [identity.interpreter, limits, identity.sandbox, identity.runner_version];
        let mut key = [0; KEY_BYTES];
        key[..PROGRAM_BYTES].copy_from_slice(program);
        key[PROGRAM_BYTES..].copy_from_slice(parts.as_flattened());
        CacheKey(key)
    }

    /// Every key that the same program can have.
    pub fn range_of_program(&self) -> RangeInclusive<CacheKey> {
        let (mut first, mut last) = (*self, *self);
        first.0[PROGRAM_BYTES..].fill(0);
        last.0[PROGRAM_BYTES..].fill(0xFF);
        first..=last
    }

    /// What `other`, a key of the same program, ran under that this one does not.
    pub fn differences(&self, other: &CacheKey) -> Vec<&'static str> {
        let mut differences = Vec::new();
        for (index, name) in PARTS.into_iter().enumerate() {
            let start = PROGRAM_BYTES + index * PART_BYTES;
            if self.0[start..start + PART_BYTES] != other.0[start..start + PART_BYTES] {
                differences.push(name);
            }
        }
        differences
    }
}

/// The digests of each of two programs as it runs beside the other.
pub fn pair_digests(runs: &[CheckedRun; 2]) -> [ProgramDigest; 2] {
    let both = Sha256::new().chain_update("pair").chain_update(runs[0].digest()).chain_update(runs[1].digest());
    [0, 1].map(|side| both.clone().chain_update([side]).finalize().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_an_identity_is_named_when_it_differs() {
        let usual = RunnerIdentity { interpreter: [1; 8], sandbox: [1; 8], runner_version: [1; 8] };
        let key = |identity| CacheKey::new(&[7; 32], Limits { cpu_seconds: 1.0, memory_mib: 64 }, &identity);
        for (other, difference) in [
            (RunnerIdentity { interpreter: [2; 8], ..usual }, "another interpreter or other packages"),
            (RunnerIdentity { sandbox: [2; 8], ..usual }, "another sandbox"),
            (RunnerIdentity { runner_version: [2; 8], ..usual }, "another version of the runner"),
        ] {
            assert_eq!(key(usual).differences(&key(other)), [difference]);
        }
    }
}
