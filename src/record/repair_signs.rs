//! Hashes by which a withheld repair can be recognised in another record's code, however that is named and laid out.

use super::links::{LabelKind, Links};
use super::tier::Withheld;
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, Role};
use crate::code::NormalCode;
use crate::digest::Digest;

#[derive(Clone, Debug, Default)]
pub struct RepairSigns {
    /// Of the code of `fixed`, if the public tier leaves that out.
    pub withheld: Box<[u64]>,
    /// Of the code of each stage that the public tier shows.
    pub shown: Box<[u64]>,
    /// Of the family and the broken code. A repair may be rewritten, and a public download lacks it.
    pub bug: Option<u64>,
}

impl RepairSigns {
    /// `code` is the case's linked code. Without a `withheld` that can be read, nothing is public.
    pub fn of(case: &Case, code: &[(&str, NormalCode)], labels: &Links, withheld: Option<&Withheld>) -> Self {
        let is_public = |stage: &str| withheld.is_some_and(|withheld| !withheld.hides_stage(stage));
        let (mut shown, mut failing, mut repair) = (Vec::new(), Vec::new(), Vec::new());
        let mut bug = None;
        for (stage, code) in code.iter().filter_map(|(name, code)| Some((case.stage(name)?, code))) {
            let mut signs = signs_of(code, labels);
            if stage.roles.contains(&Role::DifferingCode) {
                signs.extend(signs_of(&stage.normal_code(Role::is_code), labels));
                signs.extend(signs_of(&stage.normal_code(|role| role == Role::DifferingCode), labels));
            }
            if stage.name == BROKEN
                && bug.is_none()
                && let Some(family) = labels.label(LabelKind::Family)
            {
                bug = code.renamed_digest().map(|digest| sign(digest, family));
            }
            if is_public(stage.name) {
                shown.extend(&signs);
            }
            match stage.name {
                BROKEN | ATTEMPT => failing.extend(signs),
                FIXED if !is_public(FIXED) => repair.extend(signs),
                _ => {}
            }
        }
        // What a failing stage has too is not the repair.
        repair.retain(|sign| !failing.contains(sign));
        Self { withheld: repair.into(), shown: shown.into(), bug }
    }
}

fn signs_of(code: &NormalCode, labels: &Links) -> Vec<u64> {
    let Some(digest) = code.renamed_digest() else { return Vec::new() };
    if !code.is_commonplace() {
        return vec![digest.prefix()];
    }
    // `return a * b` gives a repair away only beside a sign that it answers the same task.
    let scopes = labels.labels.iter().filter(|label| label.kind != LabelKind::Case);
    scopes.map(|label| sign(digest, &label.key)).collect()
}

fn sign(code: Digest, scope: &str) -> u64 {
    Digest::of_parts([code.as_ref(), scope.as_bytes()]).prefix()
}
