//! Follows names from statement to statement, to find all that some code needs.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::module::Module;

/// Indices of a module's statements.
pub type Selection = BTreeSet<usize>;

/// For each name, the statements that give it its value, ascending.
#[derive(Clone, Default)]
pub struct Providers<'a>(HashMap<&'a str, Vec<usize>>);

impl<'a> Providers<'a> {
    /// Counts each of `statements` as a provider of what it binds or alters in place.
    pub fn of(module: &Module<'a>, statements: impl IntoIterator<Item = usize>) -> Self {
        let mut providers = Self::default();
        for index in statements {
            let statement = &module.statements[index];
            providers.add(index, statement.binds().chain(statement.changes()));
        }
        providers
    }

    pub fn add(&mut self, index: usize, names: impl IntoIterator<Item = &'a str>) {
        for name in names {
            let indices = self.0.entry(name).or_default();
            if let Err(position) = indices.binary_search(&index) {
                indices.insert(position, index);
            }
        }
    }

    pub fn get(&self, name: &str) -> &[usize] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Forgets the providers from `start` on, for each name that has an earlier one.
    pub fn prefer_those_before(&mut self, start: usize) {
        for indices in self.0.values_mut() {
            if indices[0] < start {
                indices.retain(|&index| index < start);
            }
        }
    }

    /// The providers of `names`, with all that they need.
    pub fn needed_for<'n>(self, module: &Module<'a>, names: impl IntoIterator<Item = &'n str>) -> Selection {
        let roots = names.into_iter().flat_map(|name| self.get(name).to_vec()).collect();
        self.needed_by(module, roots, None)
    }

    /// `roots`, with all that they need. The statement `called_later` sees every name, as a function does.
    pub fn needed_by(mut self, module: &Module<'a>, roots: Vec<usize>, called_later: Option<usize>) -> Selection {
        let mut needed = Selection::new();
        let mut pending = roots;
        while let Some(index) = pending.pop() {
            needed.insert(index);
            let statement = &module.statements[index];
            let runs_now = statement.defines.is_none() && Some(index) != called_later;
            for name in statement.reads() {
                let Some(indices) = self.0.get_mut(name) else { continue };
                // Top-level code that runs at once cannot see what is bound after it.
                let sees_only_earlier = runs_now && indices.first().is_some_and(|first| *first < index);
                pending.extend(indices.extract_if(.., |other| !sees_only_earlier || *other < index));
            }
        }
        needed
    }
}
