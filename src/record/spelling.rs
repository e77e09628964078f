//! Catches keys that are nearly ones we act on. Kept as unknown fields, they would silently ungroup or expose a record.

use super::{ATTEMPT, BROKEN, Defect, FIXED, Reason};
use crate::pyjson::{Object, Value};

pub(super) const TIER_KEYS: [&str; 2] = ["member_only", "visibility"];

/// Each key, with the number of typing errors at which another key still looks like it.
#[rustfmt::skip]
const GUARDED: &[(&str, usize)] = &[
    ("evaluation_group", 2), ("family", 1), ("member_only", 2), ("visibility", 2), ("implementations", 2),
    ("entry_point", 1), ("contract", 0), ("id", 0), ("category", 0), ("variant", 0), ("verification", 0),
    ("abstract", 0), ("title", 0), ("root_cause", 0), ("failed_approach", 0), ("license", 0),
];

/// Other names that people give the group keys, as `letters` writes them.
const ALIASES: &[(&str, &str)] = &[
    ("evalgroup", "evaluation_group"),
    ("evalgroups", "evaluation_group"),
    ("families", "family"),
    ("familyid", "family"),
    ("familyname", "family"),
];

pub(super) fn check(json: &Object) -> Result<(), Defect> {
    if let Some((found, meant)) = near_misses(json).next() {
        return Err(misspelt(&found, meant));
    }
    for (name, stage) in json.get("implementations").and_then(Value::as_object).into_iter().flatten() {
        let name = name.escaped();
        if let Some(meant) = [BROKEN, ATTEMPT, FIXED].into_iter().find(|meant| resembles(&name, meant, 0)) {
            return Err(misspelt(&format!("implementations.{name}"), meant));
        }
        for (key, _) in stage.as_object().into_iter().flatten() {
            if resembles(&key.escaped(), "sha256", 0) {
                return Err(misspelt(&format!("implementations.{name}.{}", key.escaped()), "sha256"));
            }
        }
    }
    Ok(())
}

/// Each top-level key that resembles a guarded one, with the key that was probably meant.
pub(super) fn near_misses(json: &Object) -> impl Iterator<Item = (String, &'static str)> {
    json.iter().filter_map(move |(key, _)| {
        let key = key.escaped();
        if GUARDED.iter().any(|(known, _)| *known == key) {
            return None;
        }
        let plain = letters(&key);
        let meant = GUARDED.iter().find(|(known, errors)| {
            // Beside the real key, a similar one is most likely a field of its own, such as `_id`.
            let stands_in = json.get(known).is_none() || TIER_KEYS.contains(known);
            if stands_in {
                is_near(&plain, known, *errors) || ALIASES.contains(&(&plain, known))
            } else {
                *errors > 0 && is_near(&plain, known, 0)
            }
        });
        meant.map(|(known, _)| (key.into_owned(), *known))
    })
}

/// Whether `found` is not `meant`, but is so apart from case, separators and up to `errors` typing errors.
pub(super) fn resembles(found: &str, meant: &str, errors: usize) -> bool {
    found != meant && is_near(&letters(found), &letters(meant), errors)
}

fn is_near(plain: &str, meant: &str, errors: usize) -> bool {
    if plain.len().abs_diff(meant.len()) > errors + 1 {
        return false;
    }
    let meant = meant.replace('_', "");
    plain == meant || errors > 0 && strsim::osa_distance(plain, &meant) <= errors
}

fn letters(key: &str) -> String {
    key.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn misspelt(found: &str, meant: &str) -> Defect {
    Defect::new(Reason::MisspeltKey, format!("the key `{found}` looks like a misspelling of `{meant}`"))
        .hint(format!("rename it to `{meant}`, or to something clearly different if it is a field of your own"))
}
