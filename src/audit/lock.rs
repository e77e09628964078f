//! Holds `splits.lock` against the manifest and the rows.

use anyhow::Result;

use super::case::AuditedCase;
use super::context::Context;
use super::finding::Reason;
use super::manifest;
use super::sources::Sources;
use crate::dataset::names;
use crate::record::Tier;
use crate::split::{Lock, PinKind};

pub(super) fn check(context: &Context, cases: &[AuditedCase], sources: &Sources) -> Result<()> {
    let Context { manifest, log, .. } = *context;
    let Some(text) = context.folder.text(names::LOCK, log)? else { return Ok(()) };
    let damaged = |cause: &String| log.about_file(Reason::DamagedFile, names::LOCK, cause);
    let Ok(lock) = Lock::parse(text.as_bytes()).inspect_err(damaged) else { return Ok(()) };
    drop(text);

    let mismatch = |message: String| log.about_file(Reason::LockMismatch, names::LOCK, message);
    for difference in manifest::split_options(manifest).iter().flat_map(|options| lock.differences(options)) {
        mismatch(format!("it was dealt with {difference}"));
    }
    if lock.options.rules.flags() != manifest.options.rules.flags() {
        mismatch("its rules for selecting and assigning cases are not the manifest's".into());
    }
    if lock.link_rules_version != manifest.link_rules_version {
        mismatch(format!("its link rules are version {}, not the manifest's", lock.link_rules_version));
    }
    if manifest.options.tier == Tier::Public && lock.pins.iter().any(|(.., pin)| !pin.is_public) {
        log.about_file(Reason::MemberOnlyContent, names::LOCK, "it holds the pins of withheld records or stages");
    }
    for case in cases {
        let is_derived =
            sources.of(&case.id).map_or(case.facts.derived_from.is_some(), |it| !it.derived_from.is_empty());
        if let Some(fault) = fault(&lock, case, is_derived) {
            log.about_case(Reason::LockMismatch, names::LOCK, &case.id, fault);
        }
    }
    log.checked("the lock's options, and its pin of each case, label and piece of code");
    Ok(())
}

/// A derived variant is pinned with its original's links, and a reduced row with links that it does not show.
fn fault(lock: &Lock, case: &AuditedCase, is_derived: bool) -> Option<String> {
    let links = &case.facts.links;
    let labels = links.labels.iter().map(|label| (PinKind::of_label(label.kind), label.key.to_string()));
    let code = links.code.iter().map(|code| (PinKind::Code, format!("{:016x}", code.fingerprint.exact.prefix())));
    let mut keys: Vec<_> = labels.chain(code).collect();
    keys.sort_by_key(|(kind, _)| *kind);
    for key in keys {
        let (kind, name) = (key.0.word(), &key.1);
        let is_own = key.0 == PinKind::Case && *name == *case.id;
        let is_optional = key.0 == PinKind::Case && !is_own || key.0 == PinKind::Code && is_derived;
        match lock.pins.get(key.0, name) {
            None if is_optional => {}
            None => return Some(format!("the {kind} {name:?} has no pin")),
            Some(pin) if lock.split_name(&pin) != &*case.split => {
                let pinned = lock.split_name(&pin);
                return Some(format!("it is in {}, but the {kind} {name:?} is pinned to {pinned}", case.split));
            }
            Some(pin) if is_own && !is_derived && !case.facts.is_reduced => {
                if pin.fingerprint != Some(links.fingerprint()) {
                    return Some("its labels, contract or code are not those that were pinned".into());
                }
            }
            Some(_) => {}
        }
    }
    None
}
