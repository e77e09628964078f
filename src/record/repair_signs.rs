//! Hashes by which a withheld repair can be recognised in another record's code, however that is named and laid out.

use super::links::{LabelKind, Links};
use super::tier::{Exposure, Withheld};
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, Parts, Role, sources_in};
use crate::code::braced::{Source, pieces};
use crate::code::{Module, NormalCode, Providers};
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
        // In parts, a repair may stand among other code.
        for stage in case.stages.iter().filter(|_| case.parts.is_in_parts()) {
            let signs = match case.parts.language.read(stage.module.source) {
                Some(source) => signs_of_items(&source, labels),
                None => signs_of_definitions(&stage.module, labels),
            };
            if is_public(stage.name) {
                shown.extend(&signs);
            }
            if [BROKEN, ATTEMPT].contains(&stage.name) {
                failing.extend(signs);
            }
        }
        // What a failing stage has too is not the repair.
        repair.retain(|sign| !failing.contains(sign));
        Self { withheld: repair.into(), shown: shown.into(), bug }
    }

    /// Adds the code of the shared files and the public suites, where tests may keep a copy of the repair to compare with.
    pub fn add_tests(&mut self, parts: &Parts, labels: &Links, withheld: &Withheld) {
        if !parts.has_suites() || withheld.exposure() == Exposure::Hidden {
            return;
        }
        let suites = parts.suites.iter().filter(|suite| !withheld.hides_suite(&suite.name));
        let sources = suites.flat_map(|suite| suite.test_sources(parts.language).into_iter().chain(suite.checker()));
        let mut shown = self.shown.to_vec();
        for source in sources.chain(sources_in(parts.language, &parts.shared)) {
            if let Some(source) = parts.language.read(source) {
                shown.extend(signs_of(&source.normal_code(&source.items.iter().collect::<Vec<_>>()), labels));
                shown.extend(signs_of_items(&source, labels));
                continue;
            }
            let module = Module::parse(source);
            shown.extend(signs_of(&NormalCode::of(&module, &module.indices().collect::<Vec<_>>()), labels));
            shown.extend(signs_of_definitions(&module, labels));
        }
        self.shown = shown.into();
    }
}

/// Of each function and class that is no test, with all that it needs.
fn signs_of_definitions(module: &Module, labels: &Links) -> Vec<u64> {
    let providers = Providers::of(module, module.indices());
    let mut signs = Vec::new();
    for name in
        module.statements.iter().filter_map(|statement| statement.defines).filter(|name| !name.starts_with("test_"))
    {
        let needed = Vec::from_iter(providers.clone().needed_for(module, [name]));
        signs.extend(signs_of(&NormalCode::of(module, &needed), labels));
    }
    signs
}

/// The same in any other language.
fn signs_of_items(source: &Source, labels: &Links) -> Vec<u64> {
    pieces::each_definition(source).iter().flat_map(|code| signs_of(code, labels)).collect()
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
