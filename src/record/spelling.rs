//! Catches keys that are nearly ones we act on. Kept as unknown fields, they would silently ungroup or expose a record.

use super::defect::{Defect, Reason};
use super::field::{FIELDS, FIELDS_OF_PARTS, Field};
use crate::case::{ATTEMPT, BROKEN, FIXED};
use crate::pyjson::{Object, Value};

/// `fields_of_parts` says which of those this record acts on.
pub(super) fn check(json: &Object, fields_of_parts: impl Fn(&str) -> bool) -> Result<(), Defect> {
    for (meant, errors) in FIELDS_OF_PARTS.into_iter().filter(|(name, _)| fields_of_parts(name)) {
        let mut keys = json.iter().map(|(key, _)| key.escaped());
        if let Some(found) = keys.find(|key| resembles(key, meant, errors)) {
            return Err(misspelt(&found, meant));
        }
    }
    if let Some((found, meant)) = near_misses(json).next() {
        return Err(misspelt(&found, meant.name));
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

/// Each top-level key that resembles a guarded one, with the field that was probably meant.
pub fn near_misses(json: &Object) -> impl Iterator<Item = (String, &'static Field)> {
    json.iter().filter_map(move |(key, _)| {
        let key = key.escaped();
        if Field::named(&key).is_some() {
            return None;
        }
        let plain = letters(&key);
        let is_meant = |field: &&Field| {
            let Some(errors) = field.typing_errors else { return false };
            // Beside the real key, a similar one is most likely a field of its own, such as `_id`.
            if json.get(field.name).is_none() || field.is_tier {
                is_near(&plain, field.name, errors) || field.aliases.contains(&plain.as_str())
            } else {
                errors > 0 && is_near(&plain, field.name, 0)
            }
        };
        Some((key.to_string(), FIELDS.iter().find(is_meant)?))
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
