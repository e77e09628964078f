//! Hashes by which a withheld repair can be recognised in another record's code, however that is named and laid out.

use super::links::{LabelKind, Links};
use super::tier::Withheld;
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, Role, Stage};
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
    /// Without a `withheld` that can be read, nothing is public.
    pub fn of(case: &Case, labels: &Links, withheld: Option<&Withheld>) -> Self {
        let is_public = |stage: &str| withheld.is_some_and(|withheld| !withheld.hides_stage(stage));
        let (mut shown, mut failing, mut repair) = (Vec::new(), Vec::new(), Vec::new());
        for stage in &case.stages {
            let signs = signs(stage, labels);
            if is_public(stage.name) {
                shown.extend(&signs);
            }
            match stage.name {
                BROKEN | ATTEMPT => failing.extend(signs),
                FIXED if !is_public(FIXED) => repair = signs,
                _ => {}
            }
        }
        // What a failing stage has too is not the repair.
        repair.retain(|sign| !failing.contains(sign));
        let broken = case.stage(BROKEN).and_then(|broken| broken.linked_code().renamed_digest());
        let bug = broken.zip(labels.label(LabelKind::Family)).map(|(code, family)| sign(code, family));
        Self { withheld: repair.into(), shown: shown.into(), bug }
    }
}

fn signs(stage: &Stage, labels: &Links) -> Vec<u64> {
    let mut codes = vec![stage.linked_code()];
    if stage.roles.contains(&Role::DifferingCode) {
        codes.push(stage.normal_code(Role::is_code));
        codes.push(stage.normal_code(|role| role == Role::DifferingCode));
    }
    let mut signs = Vec::new();
    for code in codes {
        let Some(digest) = code.renamed_digest() else { continue };
        if code.is_commonplace() {
            // `return a * b` gives a repair away only beside a sign that it answers the same task.
            let scopes = labels.labels.iter().filter(|label| label.kind != LabelKind::Case);
            signs.extend(scopes.map(|label| sign(digest, &label.key)));
        } else {
            signs.push(digest.prefix());
        }
    }
    signs
}

fn sign(code: Digest, scope: &str) -> u64 {
    Digest::of_parts([code.as_ref(), scope.as_bytes()]).prefix()
}
