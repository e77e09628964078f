//! What an answer's process holds beside the answer. None of it is a fixture, an expected value or the repair.

use std::collections::{BTreeSet, HashSet};

use super::harness::{SET, statement_text};
use crate::case::{BROKEN, Case, Role, Stage, SubjectKind, Task, providers_in_plain_code};
use crate::code::{Module, Providers, Selection, defined_name, edited, indented, is_built_in, is_variable, lex};

#[derive(Clone, Default)]
pub struct Lent {
    /// The names that an answer must supply, the entry point first.
    pub subjects: Vec<String>,
    /// The statements that the task showed. They stand wherever the answer does not replace them.
    pub shown: String,
    /// Statements that the task did not show: settings of the interpreter, plain classes and spare helpers. They run
    /// in a scope of their own, so that their imports stay out of the answer's.
    pub unshown: Vec<String>,
    /// The names that the answer gets from that scope.
    pub unshown_names: Vec<String>,
    /// The classes that all of this defines.
    pub classes: Vec<String>,
    /// What an answer that is only a body continues: with the docstring, and without.
    pub openings: [String; 2],
    /// Whether the code under test reads the number of the fixture set.
    pub reads_set: bool,
    /// The number of the set that the stage itself picks.
    own_set: u32,
    /// For a file of a case in parts: the settings of the interpreter that every stage has, with their imports.
    settings: String,
}

/// A piece of the module that holds an answer.
pub struct Piece {
    pub source: String,
    /// Whether the answer does without it if it does not compile or raises.
    pub may_fail: bool,
}

impl Lent {
    /// `stage` is the one that the task shows. An older task may not have asked for the classes that its tests use.
    pub fn of(case: &Case, stage: &Stage, task: &Task, lends_classes: bool) -> Self {
        let module = &stage.module;
        let entry = stage.definition_of(&case.entry_point);
        let signature = entry.and_then(|entry| module.signature(entry)).unwrap_or_default();
        let docstring = entry.and_then(|entry| module.through_docstring(entry));
        let (offered, opening) = if stage.name == BROKEN {
            (spare_statements(stage, entry.unwrap_or(0)), docstring.map(str::to_owned))
        } else {
            (named_by_outlines(case, stage, task, lends_classes), continued_opening(case, stage))
        };
        let settings = module.indices().filter(|&index| module.is_setting(index));
        let mut unshown = Selection::new();
        let mut unshown_names = Vec::new();
        for index in offered.iter().copied().chain(settings) {
            let needed = Providers::of(
                module,
                module.indices().filter(|&it| {
                    stage.roles[it] != Role::Tests || offered.contains(&it) || module.statements[it].is_import
                }),
            )
            .needed_by(module, vec![index], None);
            let reads_tests = needed
                .iter()
                .flat_map(|&it| module.statements[it].reads())
                .any(|name| module.definition_of(name).is_some_and(|definition| !needed.contains(&definition)));
            let holds_repair = stage.name != BROKEN && entry.is_some_and(|entry| needed.contains(&entry));
            if !reads_tests && !holds_repair {
                unshown.extend(needed);
                unshown_names
                    .extend(module.statements[index].binds().filter(|name| !is_built_in(name)).map(str::to_owned));
            }
        }
        unshown_names.sort();
        if !unshown_names.is_empty() {
            unshown.extend(module.indices().filter(|&index| module.is_blanket_import(index)));
        }
        let classes = task.shown.union(&unshown).filter(|&&index| module.is_class(index));
        let shown: String = task.shown.iter().map(|&index| statement_text(stage, index) + "\n").collect();
        Self {
            subjects: case.subjects.iter().map(|subject| subject.name.to_owned()).collect(),
            reads_set: shown.contains(SET),
            settings: String::new(),
            own_set: stage.fixture_sets.as_ref().map_or(0, |sets| sets.selected),
            shown,
            unshown: with_future_imports(module, &unshown).collect(),
            unshown_names,
            classes: classes.filter_map(|&index| module.statements[index].defines).map(str::to_owned).collect(),
            openings: [opening.as_deref().unwrap_or(signature), signature].map(|opening| format!("{opening}\n")),
        }
    }

    /// For a case in parts that is one file. `None` if the tests name nothing of it, so that it is taken whole.
    pub fn of_file(case: &Case, stage: &Stage, task: &Task) -> Option<Self> {
        let mut lent = Self::of(case, stage, task, false);
        if stage.name == BROKEN {
            let module = &stage.module;
            lent.shown = module.source.to_owned();
            let settings =
                module.indices().filter(|&index| module.is_setting(index) && case.is_in_every_stage(stage, index));
            lent.settings =
                module.render(Providers::of(module, module.indices()).needed_by(module, settings.collect(), None));
        }
        let is_name = !case.entry_point.is_empty() && !case.entry_point.contains(['.', '(']);
        if lent.subjects.is_empty() && is_name {
            lent.subjects.push(case.entry_point.clone());
        }
        if lent.subjects.is_empty() { None } else { Some(lent) }
    }

    /// For one of several files, whose definitions any other may use.
    pub fn of_module(text: &str) -> Self {
        let module = Module::parse(text);
        let subjects = module.statements.iter().filter_map(|it| it.defines).map(str::to_owned).collect();
        Self { subjects, shown: text.to_owned(), ..Self::default() }
    }

    /// The same, with only what the task did not show.
    pub fn without_shown_code(&self) -> Self {
        Self { shown: String::new(), ..self.clone() }
    }

    /// The same, with nothing to lend.
    pub fn emptied(&self) -> Self {
        Self {
            subjects: self.subjects.clone(),
            classes: self.classes.clone(),
            reads_set: self.reads_set,
            ..Self::default()
        }
    }

    /// The answer as one file, with what it needs of the shown statements. One that needs none stays as it is.
    pub fn completed_module(&self, answer: &str) -> String {
        let (shown, own) = (Module::parse(&self.shown), Module::parse(answer));
        let bound: HashSet<_> = own.statements.iter().flat_map(|statement| statement.binds()).collect();
        let offered: HashSet<_> =
            shown.statements.iter().filter(|it| !it.is_under_main).flat_map(|it| it.binds()).collect();
        let wanted = own.statements.iter().flat_map(|it| it.reads()).chain(self.subjects.iter().map(String::as_str));
        // An answer that no longer hides a built-in name means the built-in.
        let is_offered = |name: &str| {
            (offered.contains(name) || offered.contains("*"))
                && (!is_built_in(name) || self.subjects.iter().any(|it| it == name))
        };
        let has_settings = own.indices().any(|index| own.is_setting(index) || own.is_future_import(index));
        let answer = &if has_settings { answer.to_owned() } else { self.settings.clone() + answer };
        if !wanted.filter(|name| !bound.contains(name)).any(is_offered) {
            return answer.to_owned();
        }
        let (mut future, mut rest) = (BTreeSet::new(), String::new());
        for Piece { source, may_fail } in self.around(answer) {
            let piece = Module::parse(&source);
            let imports: Vec<_> = piece.indices().filter(|&index| piece.is_future_import(index)).collect();
            future.extend(imports.iter().map(|&index| format!("{}\n", piece.text(index))));
            let text =
                edited(&source, imports.iter().map(|&it| (piece.statements[it].span.clone(), String::new())).collect());
            let text = text.trim_matches('\n');
            rest += &match may_fail {
                true => format!("try:\n{}\nexcept Exception:\n    pass\n", indented(text, "    ")),
                false => format!("{text}\n"),
            };
        }
        future.into_iter().chain([rest]).collect::<String>().replace(SET, &self.own_set.to_string())
    }

    /// Whether the task showed each of `statements`, and the answer neither replaces nor alters what they define.
    pub fn leaves_alone(&self, answer: &str, statements: &[String]) -> bool {
        let (text, own) = (statements.join("\n"), Module::parse(answer));
        let kept = Module::parse(&text);
        let names: HashSet<_> = kept.statements.iter().flat_map(|statement| statement.binds()).collect();
        let shapes: Vec<_> = kept.indices().map(|index| kept.shape(index)).collect();
        let touches = |index: usize| {
            let statement = &own.statements[index];
            statement.binds().chain(statement.changes()).any(|name| names.contains(name))
                && !shapes.contains(&own.shape(index))
        };
        // A function may alter a table, or rebind a global, in ways that its text does not show.
        let has_state = answer.contains("global")
            || kept.indices().any(|index| kept.statements[index].is_action() && !kept.is_scalar(index));
        !has_state && statements.iter().all(|statement| self.shown.contains(statement)) && !own.indices().any(touches)
    }

    /// The answer between those of the shown statements that it still needs.
    ///
    /// A statement runs after the answer unless the answer uses it at once, so that `solve = Solver().run` is made from
    /// the answer's own class. One that the answer replaces does not run, so a bug in it cannot stop the answer.
    pub fn around(&self, answer: &str) -> Vec<Piece> {
        let (shown, own) = (Module::parse(&self.shown), Module::parse(answer));
        let subjects: Vec<_> = self.subjects.iter().map(String::as_str).collect();
        let live = || own.statements.iter().filter(|statement| !statement.is_under_main);
        let replaced: HashSet<_> = live().flat_map(|statement| statement.binds()).collect();
        let all_providers = providers_in_plain_code(&shown, shown.indices(), &subjects);
        let mut providers = all_providers.clone();
        for name in &replaced {
            providers.remove(name);
        }
        let wanted = live().flat_map(|statement| statement.reads()).chain(subjects.iter().copied());
        let needed = providers.needed_for(&shown, wanted);

        // A statement that binds a replaced name beside a needed one must not undo the answer.
        let overlaps = |&index: &usize| shown.statements[index].binds().any(|name| replaced.contains(name));
        let mut roots: Vec<_> = needed.iter().copied().filter(overlaps).collect();
        roots.extend(used_at_once(&own, &replaced).into_iter().flat_map(|name| all_providers.get(name).to_vec()));
        roots.extend(shown.indices().filter(|&index| shown.statements[index].is_import));
        let early = all_providers.needed_by(&shown, roots, None);
        let late: Selection = needed.difference(&early).copied().collect();

        let pieces = |statements: &Selection| {
            let kept = statements.iter().filter(|&&index| !shown.is_future_import(index));
            let may_fail = kept.map(|&index| shown.statements[index].is_import || !needed.contains(&index));
            let pieces = with_future_imports(&shown, statements).zip(may_fail);
            pieces.map(|(source, may_fail)| Piece { source, may_fail }).collect::<Vec<_>>()
        };
        let mut all = pieces(&early);
        all.push(Piece { source: answer.to_owned(), may_fail: false });
        all.extend(pieces(&late));
        all
    }
}

/// Each statement as a module of its own, which needs the file's `__future__` imports again.
fn with_future_imports<'m>(module: &'m Module, statements: &'m Selection) -> impl Iterator<Item = String> + 'm {
    let future = module.render(module.indices().filter(|&index| module.is_future_import(index)));
    let others = statements.iter().filter(|&&index| !module.is_future_import(index));
    others.map(move |&index| format!("{future}{}\n", module.text(index)))
}

/// The helpers and constants that nothing uses yet, and the classes of plain data that the tests may hand over.
fn spare_statements(broken: &Stage, entry: usize) -> Selection {
    let module = &broken.module;
    let is_spare = |&index: &usize| match broken.roles[index] {
        Role::Unused if module.statements[index].defines.is_some() => {
            module.statements[index].defines != module.statements[entry].defines
        }
        Role::Unused if module.statements[index].is_import => false,
        Role::Unused => index < entry && module.is_scalar(index) && !broken.picks_fixtures(index),
        Role::Tests => {
            // One that follows the code may be a holder of expected values, unless it is made to have instances.
            let is_for_arguments = || index < entry || module.methods(index).contains(&"__init__");
            module.is_exception(index)
                || module.is_class(index) && !module.has_public_methods(index) && is_for_arguments()
        }
        _ => false,
    };
    module.indices().filter(is_spare).collect()
}

/// What the signatures of a write-this task name, such as a class in an annotation or a constant as a default.
fn named_by_outlines(case: &Case, fixed: &Stage, task: &Task, lends_classes: bool) -> Selection {
    let module = &fixed.module;
    let mut names = Vec::new();
    for subject in &case.subjects {
        let Some(index) = fixed.definition_of(subject.name) else { continue };
        let signature = lex(module.signature(index).unwrap_or_default()).tokens;
        let is_read = |at: &usize| {
            is_variable(&signature, *at) && module.statements[index].names.reads.contains(signature[*at].text)
        };
        let is_parameter = |at: usize| {
            signature[at].depth == 1
                && !module.is_class(index)
                && matches!(signature[at - 1].text, "(" | "," | "*" | "**")
        };
        names.extend((2..signature.len()).filter(is_read).filter(|&at| !is_parameter(at)).map(|at| signature[at].text));
    }
    names.retain(|name| case.subjects.iter().all(|subject| subject.name != *name));
    if lends_classes {
        names.extend(case.subjects.iter().skip(1).filter(|it| it.kind == SubjectKind::Class).map(|it| it.name));
    }
    let definitions = names.into_iter().filter_map(|name| module.definition_of(name));
    definitions.filter(|&index| !module.statements[index].is_import && !task.shown.contains(&index)).collect()
}

/// The entry point as far as the prompt, or a contract that is code, has written it.
fn continued_opening(case: &Case, fixed: &Stage) -> Option<String> {
    [fixed.prompt, case.contract].into_iter().find_map(|text| {
        let written = Module::parse(text);
        let last =
            written.indices().last().filter(|&last| written.statements[last].defines == Some(&case.entry_point))?;
        Some(written.text(last).into_owned())
    })
}

/// The names that must have their shown values while the answer's own top-level statements run.
fn used_at_once<'a>(answer: &Module<'a>, replaced: &HashSet<&str>) -> HashSet<&'a str> {
    let mut used = HashSet::new();
    let mut bound_so_far = HashSet::new();
    let mut called = HashSet::new();
    for (index, statement) in answer.statements.iter().enumerate().filter(|(_, it)| !it.is_under_main) {
        for name in read_at_once(answer, index) {
            if bound_so_far.contains(name) {
                called.insert(name);
            } else {
                used.insert(name);
            }
        }
        bound_so_far.extend(statement.binds());
    }
    // A function of the answer that is named at once may be called at once.
    for index in Providers::of(answer, answer.indices()).needed_for(answer, called) {
        used.extend(answer.statements[index].reads().filter(|name| !replaced.contains(name)));
    }
    used
}

/// What a statement reads outside the bodies of the functions that it defines.
fn read_at_once<'a>(module: &Module<'a>, index: usize) -> Vec<&'a str> {
    let statement = &module.statements[index];
    if statement.defines.is_none() {
        return statement.reads().collect();
    }
    let mut names = Vec::new();
    let mut function_margin = None;
    for (indent, line) in module.lines(index) {
        if function_margin.is_some_and(|margin| indent > margin) {
            continue;
        }
        let is_function = defined_name(line).is_some() && line[0].text != "class";
        function_margin = if is_function { Some(indent) } else { None };
        let start = if defined_name(line).is_some() { 2 } else { 0 };
        let mentioned = line[start..]
            .iter()
            .flat_map(|token| (module.syntax.names_in_string)(token).into_iter().chain([token.text]));
        names.extend(mentioned.filter(|name| statement.names.reads.contains(name)));
    }
    names
}
