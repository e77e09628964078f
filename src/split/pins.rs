//! Carries a lock's pins into a build, and adds that build's own.

use std::borrow::Cow;

use super::graph::Key;
use super::pin_table::NewPins;
use super::{Lock, Member, Options, Pin, PinKind, Standing};
use crate::record::LabelKind;

pub fn pin_name(key: Key<'_>) -> (PinKind, Cow<'_, str>) {
    match key {
        Key::Label(kind, name) => (PinKind::of_label(kind), name.into()),
        Key::Code(fingerprint) => (PinKind::Code, code_pin_name(fingerprint.exact.prefix()).into()),
    }
}

pub fn code_pin_name(digest: u64) -> String {
    format!("{digest:016x}")
}

/// The pin of a key. Code with an f-string may have been pinned by older rules, for a record that is gone since.
pub fn pin_of(lock: &Lock, key: Key) -> Option<Pin> {
    let (kind, name) = pin_name(key);
    let own = lock.pins.get(kind, &name);
    let Key::Code(fingerprint) = key else { return own };
    own.or_else(|| lock.pins.get(PinKind::Code, &code_pin_name(fingerprint.exact_as_text?)))
}

/// The old pins, numbered by this build's order of splits.
pub fn carried_over(old: Option<Lock>, options: &Options) -> Lock {
    let mut lock = Lock::new(options.clone());
    if let Some(mut old) = old {
        let names = old.options.weights.splits();
        let renumbered = |split: usize| options.weights.position(&names[split].name).unwrap_or(split);
        old.pins.update_all(|pin| Pin { split: renumbered(pin.split), ..pin });
        (lock.pins, lock.link_rules_version) = (old.pins, old.link_rules_version);
    }
    lock
}

/// That a member has something which can be pinned.
struct Mention<'a> {
    key: Key<'a>,
    member: u32,
    is_shown: bool,
}

impl Mention<'_> {
    /// Orders as the names of pins do, and spells none.
    fn rank(&self) -> (u64, &str) {
        match self.key {
            Key::Label(_, name) => (0, name),
            Key::Code(fingerprint) => (fingerprint.exact.prefix(), ""),
        }
    }
}

/// Pins all that the placed members have. No pin is ever dropped, but one stops being public once every record
/// that has it withholds it.
pub fn extended(mut lock: Lock, members: &[Member], places: &[Option<(usize, usize)>]) -> Lock {
    let mut added = NewPins::default();
    for kind in PinKind::all() {
        let mut mentions = mentions(members, kind);
        mentions.sort_unstable_by(|left, right| (left.rank(), left.member).cmp(&(right.rank(), right.member)));
        for same in mentions.chunk_by(|left, right| left.rank() == right.rank()) {
            let name = pin_name(same[0].key).1;
            let renewed = |mut pin: Pin| {
                for mention in same.iter().filter(|mention| places[mention.member as usize].is_some()) {
                    let member = &members[mention.member as usize];
                    pin.fingerprint = if kind == PinKind::Case { Some(member.links.fingerprint()) } else { None };
                    pin.is_public |= mention.is_shown && member.standing == Standing::Public;
                }
                pin.is_public &= same.iter().any(|mention| mention.is_shown);
                pin
            };
            if !lock.pins.update(kind, &name, renewed)
                && let Some((_, split)) = same.iter().find_map(|mention| places[mention.member as usize])
            {
                added.push(kind, &name, renewed(Pin { split, fingerprint: None, is_public: false }));
            }
        }
    }
    lock.pins.add(added);
    lock
}

fn mentions<'a>(members: &[Member<'a>], kind: PinKind) -> Vec<Mention<'a>> {
    let mut mentions = Vec::new();
    for (&Member { id, links, .. }, member) in members.iter().zip(0..) {
        for label in links.labels.iter().filter(|label| PinKind::of_label(label.kind) == kind) {
            if label.kind != LabelKind::EarlierGroup && (kind != PinKind::Case || *label.key == *id) {
                mentions.push(Mention { key: Key::Label(label.kind, &label.key), member, is_shown: label.is_public });
            }
        }
        for code in links.code.iter().filter(|_| kind == PinKind::Code) {
            mentions.push(Mention { key: Key::Code(&code.fingerprint), member, is_shown: code.is_public });
        }
    }
    mentions
}
