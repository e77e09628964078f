//! One stage's program while it is being divided into code and tests.

use foldhash::HashSet;

use crate::case::model::{Role, Stage, StageText};
use crate::code::{FixtureSets, Module, Providers, Selection};

pub struct Division<'a> {
    /// Its roles are all `Unused` until [`Self::settle`].
    pub stage: Stage<'a>,
    /// The statement that defines the entry point.
    pub entry: Option<usize>,
    /// The statements that can be code under test, by the names that they provide.
    pub providers: Providers<'a>,
    /// Where the code under test starts from, whatever the other stages hold.
    pub roots: Vec<usize>,
    /// Further starting points, which differ between the stages.
    pub differing: Vec<usize>,
    /// Where the tests start from.
    pub test_roots: Vec<usize>,
    /// Statements that are not the answer's to write, even if the code needs them.
    pub supplied: Selection,
    /// Statements that may hold the bug although the code's own names do not lead to them.
    pub may_differ: Selection,
    /// Whether the record's contract or variant had a say in it.
    pub draws_on_texts: bool,
}

impl<'a> Division<'a> {
    pub fn new(text: StageText<'a>, module: Module<'a>, fixture_sets: Option<FixtureSets>) -> Self {
        Self {
            stage: Stage { fixture_sets, ..Stage::new(text, module, Role::Unused) },
            entry: None,
            providers: Providers::default(),
            roots: Vec::new(),
            differing: Vec::new(),
            test_roots: Vec::new(),
            supplied: Selection::new(),
            may_differ: Selection::new(),
            draws_on_texts: false,
        }
    }

    /// Gives every statement its role.
    pub fn settle(&mut self) {
        let module = &self.stage.module;
        let own = self.providers.clone().needed_by(module, self.roots.clone(), self.entry);
        let mut all = own.clone();
        if !self.differing.is_empty() {
            all.extend(self.providers.clone().needed_by(module, self.differing.clone(), None));
        }
        let is_not_code = |index: &usize| !all.contains(index);
        let test_roots = self.test_roots.iter().copied().filter(is_not_code).collect();
        let tests = Providers::of(module, module.indices().filter(is_not_code)).needed_by(module, test_roots, None);
        for (index, role) in self.stage.roles.iter_mut().enumerate() {
            *role = if own.contains(&index) {
                if self.supplied.contains(&index) { Role::Supplied } else { Role::Code }
            } else if all.contains(&index) {
                Role::DifferingCode
            } else if tests.contains(&index) {
                Role::Tests
            } else {
                Role::Unused
            };
        }
    }
}

/// The names of the functions and classes that run `function`, directly or not, and that name itself.
pub fn callers_of<'a>(module: &Module<'a>, function: &'a str) -> HashSet<&'a str> {
    let mut readers = Providers::default();
    for index in module.indices().filter(|&index| module.statements[index].defines.is_some()) {
        readers.add(index, module.statements[index].reads());
    }
    let mut callers = HashSet::default();
    let mut pending = vec![function];
    while let Some(name) = pending.pop() {
        if callers.insert(name) {
            pending.extend(readers.get(name).iter().filter_map(|&index| module.statements[index].defines));
        }
    }
    callers
}
