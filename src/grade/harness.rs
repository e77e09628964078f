//! Makes the program for the tests' process: a stage whose code under test is replaced by the answer's definitions.

use std::collections::HashSet;

use super::rules::Isolation;
use crate::case::{Case, Role, Stage, Subject, SubjectKind, providers_in_plain_code};
use crate::code::{Selection, text_at};

/// Names that `judge.py` and `candidate.py` bind.
pub const NAMES: &str = "__caseforge_names__";
pub const SET: &str = "__caseforge_set__";

const COMPARISONS: [&str; 7] = ["__eq__", "__ne__", "__contains__", "__lt__", "__le__", "__gt__", "__ge__"];

/// Which definitions are the answer's, and which the tests take from the stage.
#[derive(Clone, PartialEq)]
pub struct Sharing<'a> {
    /// Subjects of which the tests keep the stage's version.
    pub kept: Vec<&'a str>,
    /// Whether instances of every class of the code cross as their fields, and not only those of plain data classes.
    pub copies_classes: bool,
    /// Whether the tests fall back on the stage's version of what an answer leaves out, bar the entry point.
    pub has_fallbacks: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Harness {
    pub isolation: Isolation,
    pub source: String,
    /// What the answer's process must define.
    pub required: Vec<String>,
    /// What the tests get from there.
    pub remote: Vec<String>,
    /// Those of `remote` that are variables or that the tests rebind. Both sides keep them up to date.
    pub variables: Vec<String>,
    /// Those of `remote` whose instances stay objects of the answer's, even if it derives them from `dict` or `list`.
    pub opaque_classes: Vec<String>,
    /// Classes whose instances come back as their fields, to be judged by the tests' own methods.
    pub copied_classes: Vec<String>,
    /// The tests' own matchers. An answer could otherwise return one that equals anything.
    pub refused_classes: Vec<String>,
    /// The statements of the code under test that the tests run too, without imports.
    pub own_code: Vec<String>,
}

/// A statement's text, with the number of the fixture set left open.
pub fn statement_text(stage: &Stage, index: usize) -> String {
    match &stage.fixture_sets {
        Some(sets) if sets.selector == index => {
            format!("{}{SET}", &stage.module.source[stage.module.statements[index].span.start..sets.number.start])
        }
        _ => stage.module.text(index).into_owned(),
    }
}

/// Whether the tests need a real class of their own for this subject, as `except` does. Its values then cross by name.
pub fn crosses_by_name(case: &Case, stage: &Stage, subject: &Subject) -> bool {
    let Some(index) = stage.definition_of(subject.name).filter(|_| subject.name != case.entry_point) else {
        return false;
    };
    let module = &stage.module;
    module.is_exception(index)
        || module.is_enum(index) && module.methods(index).is_empty() && case.is_in_every_stage(stage, index)
}

impl Harness {
    pub fn of(case: &Case, stage: &Stage, sharing: &Sharing) -> Self {
        let module = &stage.module;
        let is_remote =
            |subject: &&Subject| !sharing.kept.contains(&subject.name) && !crosses_by_name(case, stage, subject);
        let remote: Vec<_> = case.subjects.iter().filter(is_remote).collect();
        let remote_names: Vec<_> = remote.iter().map(|subject| subject.name).collect();
        // With fallbacks, the tests run the stage's version first, and the answer's then takes its place.
        let replaced = if sharing.has_fallbacks { &remote_names[..1] } else { &remote_names[..] };
        let kept = kept_statements(case, stage, replaced, sharing.copies_classes);

        let mut source = String::new();
        for index in module.indices() {
            if kept.contains(&index) {
                source += &format!("{}\n", statement_text(stage, index));
            }
            let binds =
                |name: &&&str| stage.roles[index].is_code() && module.statements[index].names.binds.contains(**name);
            for name in remote_names.iter().filter(binds) {
                source += &format!(
                    "{name} = {NAMES}.get({name:?}, {})\n",
                    if replaced.contains(name) { "None" } else { name }
                );
            }
        }

        let (mut copied_classes, mut refused_classes) = (Vec::new(), Vec::new());
        for &index in kept.iter().filter(|&&index| module.is_class(index)) {
            let Some(name) = module.statements[index].defines.filter(|name| !remote_names.contains(name)) else {
                continue;
            };
            let inherits = module.statements[index].reads().any(|base| refused_classes.contains(&base));
            let compares = inherits || module.tokens(index).iter().any(|token| COMPARISONS.contains(&token.text));
            if compares && !stage.roles[index].is_code() {
                refused_classes.push(name);
            } else {
                copied_classes.push(name);
            }
        }
        let is_own_code = |&&index: &&usize| {
            matches!(stage.roles[index], Role::Code | Role::DifferingCode)
                && !module.statements[index].is_import
                && !stage.picks_fixtures(index)
        };
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        let required = &case.subjects[..if sharing.has_fallbacks { 1 } else { case.subjects.len() }];
        let tests = stage.tests();
        let is_rebound = |name: &str| tests.iter().any(|&index| module.statements[index].names.binds.contains(name));
        let variables = remote.iter().skip(1).filter(|it| it.kind == SubjectKind::Variable || is_rebound(it.name));
        let opaque_classes = remote_names.iter().filter(|name| is_used_as_object(stage, name));
        Self {
            isolation: Isolation::Separate,
            source,
            required: required.iter().map(|subject| subject.name.to_owned()).collect(),
            remote: owned(&remote_names),
            variables: variables.map(|subject| subject.name.to_owned()).collect(),
            opaque_classes: opaque_classes.map(|&name| name.to_owned()).collect(),
            copied_classes: owned(&copied_classes),
            refused_classes: owned(&refused_classes),
            own_code: kept.iter().filter(is_own_code).map(|&index| module.text(index).into_owned()).collect(),
        }
    }
}

/// Whether `name` is a class whose instances the tests cannot take for plain containers: it derives from nothing, or
/// they call one of its methods.
fn is_used_as_object(stage: &Stage, name: &str) -> bool {
    let module = &stage.module;
    let Some(class) = stage.definition_of(name).filter(|&index| module.is_class(index)) else { return false };
    text_at(module.header(class), 2) != "("
        || module.methods(class).iter().any(|method| stage.tests_use_attribute(method))
}

/// All that is not code under test, and of the code what that needs beyond the `replaced` names.
fn kept_statements(case: &Case, stage: &Stage, replaced: &[&str], copies_classes: bool) -> Selection {
    let module = &stage.module;
    let is_always_kept = |&index: &usize| match stage.roles[index] {
        Role::Tests => true,
        // A guess may have missed how the tests reach it.
        Role::Unused if !case.is_exact => true,
        _ => module.is_blanket_import(index) || module.is_setting(index) || stage.picks_fixtures(index),
    };
    let mut kept: Selection = module.indices().filter(is_always_kept).collect();
    let is_copied_class = |&index: &usize| {
        let is_plain = !module.has_public_methods(index) && case.is_in_every_stage(stage, index);
        module.is_class(index) && (copies_classes || is_plain)
    };
    let code = stage.code();
    let mut wanted: HashSet<_> = kept.iter().flat_map(|&index| module.statements[index].reads()).collect();
    wanted.extend(code.iter().copied().filter(is_copied_class).filter_map(|index| module.statements[index].defines));
    let mut providers =
        providers_in_plain_code(module, module.indices().filter(|index| !kept.contains(index)), &replaced[..1]);
    for name in replaced {
        providers.remove(name);
    }
    kept.extend(providers.needed_for(module, wanted));
    kept
}

/// Whether the tests set up, in their own process, something that the code under test would see in one program.
/// A failing stage fails either way, so without the repair only this tells that a right answer would fail too.
pub fn prepares_shared_state(stage: &Stage, harness: &Harness) -> bool {
    let module = &stage.module;
    let code = stage.code();
    let is_own = |name: &&str| !harness.remote.iter().any(|remote| remote == name);
    let actions = || code.iter().copied().filter(|&index| module.statements[index].is_action());
    let variables: HashSet<_> = actions().flat_map(|index| module.statements[index].binds()).filter(is_own).collect();
    // Each process would make its own `MISSING = object()`.
    let sentinels = actions().filter(|&index| module.text(index).ends_with("= object()"));
    let sentinels: HashSet<_> = sentinels.flat_map(|index| module.statements[index].binds()).filter(is_own).collect();
    let is_random =
        code.iter().any(|&index| module.statements[index].is_import && module.text(index).contains("random"));
    let is_setting = |word: &str| match word {
        "patch" => module.source.contains("mock"),
        "seed" => is_random,
        _ => matches!(word, "catch_warnings" | "localcontext"),
    };
    stage.tests_proper().into_iter().any(|index| {
        let statement = &module.statements[index];
        statement.changes().any(|name| variables.contains(name) && !stage.fixture_holders.contains(name))
            || statement.reads().any(|name| sentinels.contains(name))
            || module.tokens(index).windows(2).any(|pair| is_setting(pair[0].text) && matches!(pair[1].text, "(" | "."))
    })
}
