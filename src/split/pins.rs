//! Carries a lock's pins into a build, and adds that build's own.

use std::collections::HashMap;

use super::graph::Key;
use super::{Lock, Member, Options, Pin, PinKind, Standing};

pub fn pin_name(key: Key) -> (PinKind, String) {
    match key {
        Key::Label(kind, name) => (PinKind::of_label(kind), name.to_owned()),
        Key::Code(fingerprint) => (PinKind::Code, code_pin_name(fingerprint.exact.prefix())),
    }
}

pub fn code_pin_name(digest: u64) -> String {
    format!("{digest:016x}")
}

/// The pin of a key. Code with an f-string may have been pinned by older rules, for a record that is gone since.
pub fn pin_of<'l>(lock: &'l Lock, key: Key) -> Option<&'l Pin> {
    let own = lock.pins.get(&pin_name(key));
    let Key::Code(fingerprint) = key else { return own };
    own.or_else(|| lock.pins.get(&(PinKind::Code, code_pin_name(fingerprint.exact_as_text?))))
}

/// The old pins, numbered by this build's order of splits.
pub fn carried_over(old: Option<Lock>, options: &Options) -> Lock {
    let mut lock = Lock::new(options.clone());
    if let Some(mut old) = old {
        let names = old.options.weights.splits();
        for pin in old.pins.values_mut() {
            pin.split = options.weights.position(&names[pin.split].name).unwrap_or(pin.split);
        }
        (lock.pins, lock.link_rules_version) = (old.pins, old.link_rules_version);
    }
    lock
}

/// Pins all that the placed members have. No pin is ever dropped, but one stops being public once every record
/// that has it withholds it.
pub fn extended(mut lock: Lock, members: &[Member], places: &[Option<(usize, usize)>]) -> Lock {
    let mut stays_public = HashMap::new();
    for (member, place) in members.iter().zip(places) {
        let labels = member.links.labels.iter().map(|label| (Key::Label(label.kind, &label.key), label.is_public));
        let code = member.links.code.iter().map(|code| (Key::Code(&code.fingerprint), code.is_public));
        for (name, is_shown) in labels.chain(code).map(|(key, is_shown)| (pin_name(key), is_shown)) {
            let is_case = name.0 == PinKind::Case;
            if is_case && name.1 != member.id {
                continue;
            }
            if let Some((_, split)) = *place {
                let pin = lock.pins.entry(name.clone()).or_insert(Pin { split, fingerprint: None, is_public: false });
                pin.fingerprint = is_case.then(|| member.links.fingerprint());
                pin.is_public |= is_shown && member.standing == Standing::Public;
            }
            *stays_public.entry(name).or_insert(false) |= is_shown;
        }
    }
    for (name, pin) in &mut lock.pins {
        pin.is_public &= stays_public.get(name) != Some(&false);
    }
    lock
}
