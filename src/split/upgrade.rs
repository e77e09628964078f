//! Brings a lock that was made by older link rules up to today's, where that moves no case.

use super::assign::{Assignment, assign};
use super::lock::{LINK_RULES_VERSION, Lock, Pin, PinKind};
use super::member::Member;
use super::options::Options;
use super::pin_table::NewPins;
use super::pins::code_pin_name;
use crate::record::Code;

/// As [`assign`]. `as_locked` are the same members with the links that the lock's own rules give them.
///
/// If today's rules link two of the lock's splits, the deal keeps to the lock's rules and warns.
pub fn assign_from_older_lock(
    members: &[Member],
    as_locked: &[Member],
    options: &Options,
    old: Lock,
) -> Result<Assignment, String> {
    let chain = match assign(members, options, Some(upgraded(old.clone(), members, as_locked))) {
        Ok(assignment) => return Ok(assignment),
        Err(chain) => chain,
    };
    let version = old.link_rules_version;
    let mut assignment = assign(as_locked, options, Some(old))?;
    assignment.warnings.push(format!(
        "the lock was made by link rules {version}, and this build keeps to them, because today's find a leak between \
         its splits: {chain}; --resplit deals every case anew by today's rules"
    ));
    Ok(assignment)
}

/// Keeps every pin, and restates those whose digests the new rules change.
fn upgraded(mut lock: Lock, members: &[Member], as_locked: &[Member]) -> Lock {
    let mut restated = NewPins::default();
    for (member, locked) in members.iter().zip(as_locked) {
        let with_new_fingerprint = |mut pin: Pin| {
            if pin.fingerprint == Some(locked.links.fingerprint()) {
                pin.fingerprint = Some(member.links.fingerprint());
            }
            pin
        };
        if lock.pins.update(PinKind::Case, member.id, with_new_fingerprint) {
            continue;
        }
        // A new record may be a copy of one that is gone.
        let name = |code: &Code| code_pin_name(code.fingerprint.exact.prefix());
        for code in &member.links.code {
            let old_code = locked.links.code.iter().find(|old| old.stage == code.stage);
            if let Some(pin) = old_code.and_then(|old| lock.pins.get(PinKind::Code, &name(old))) {
                restated.push(PinKind::Code, &name(code), pin);
            }
        }
    }
    lock.pins.add(restated);
    lock.link_rules_version = LINK_RULES_VERSION;
    lock
}
