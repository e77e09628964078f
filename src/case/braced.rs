//! Makes a case of a record in any language but Python, and says what its task shows.

use foldhash::HashSet;

use super::model::{BROKEN, Case, CaseText, FIXED, NoTask, Role, Stage, Subject, SubjectKind, stage_rank};
use crate::code::Module;
use crate::code::braced::{Dialect, Item, ItemKind, Source, pieces};

pub fn case<'a>(mut text: CaseText<'a>, dialect: &'static Dialect) -> Case<'a> {
    text.stages.sort_by_key(|stage| stage_rank(stage.name));
    let sources: Vec<_> = text.stages.iter().map(|stage| Source::read(stage.source, dialect)).collect();
    if text.entry_point.is_empty() {
        text.entry_point = common_entry_point(&sources).unwrap_or_default().to_owned();
    }
    let reference = [FIXED, BROKEN].into_iter().find_map(|name| text.stages.iter().position(|it| it.name == name));
    let stages = text.stages.iter().map(|&stage| Stage::new(stage, Module::opaque(stage.source), Role::Code)).collect();
    let needs_withheld_stage = text.needs_withheld_stage;
    let mut case = Case::of_parts(text, stages);
    match reference {
        _ if needs_withheld_stage => case.no_task = Some(NoTask::NeedsWithheldStage),
        Some(index) => case.subjects = subjects(&case, &sources[index]),
        None => case.no_task = Some(NoTask::NoStage),
    }
    case
}

/// The one function that no other uses. Every stage must give the same, so that a dataset which withholds one does too.
fn common_entry_point<'a>(sources: &[Source<'a>]) -> Option<&'a str> {
    let of = |source: &Source<'a>| if let [only] = pieces::outermost(source)[..] { Some(only.name) } else { None };
    let first = of(sources.first()?)?;
    sources.iter().all(|source| of(source) == Some(first)).then_some(first)
}

/// The name of the function in an entry point, which may be spelt `Solution.add` or `math::add`.
pub fn entry_of(entry_point: &str) -> &str {
    entry_point.rsplit(['.', ':']).next().unwrap_or_default()
}

/// The entry point, or else the definitions that the tests use. Members are named only as the entry point.
fn subjects<'a>(case: &Case, reference: &Source<'a>) -> Vec<Subject<'a>> {
    let mut used = HashSet::default();
    for tests in case.parts.test_sources().map(|text| Source::read(text, reference.dialect)) {
        let own: HashSet<_> = tests.items.iter().filter(|it| it.body.is_some()).map(|item| item.name).collect();
        used.extend(tests.names_in(0..tests.tokens.len()).into_iter().filter(|name| !own.contains(name)));
    }
    let entry = reference.definition(entry_of(&case.entry_point)).filter(|item| !item.name.is_empty());
    let holds_entry = |item: &Item| entry.is_some_and(|entry| item.tokens.contains(&entry.tokens.start));
    let others = reference.items.iter().filter(|it| used.contains(it.name) && it.name != "main" && !holds_entry(it));
    let mut subjects: Vec<Subject> = Vec::new();
    for item in entry.into_iter().chain(others) {
        let kind = match item.kind {
            ItemKind::Function => SubjectKind::Function,
            ItemKind::Type if item.header().any(|at| reference.word(at) == "class") => SubjectKind::Class,
            ItemKind::Type => SubjectKind::Type,
            ItemKind::Variable => SubjectKind::Variable,
            _ => continue,
        };
        if subjects.iter().all(|subject| subject.name != item.name) {
            subjects.push(Subject { name: item.name, kind });
        }
    }
    subjects
}

/// What a task to write `source` shows of it: its imports, and what the tests use, with `...` for each body and value.
pub fn shown_for_writing(case: &Case, source: &Source) -> String {
    let mut wanted = HashSet::from_iter([entry_of(&case.entry_point)]);
    for tests in case.parts.test_sources().map(|text| Source::read(text, source.dialect)) {
        wanted.extend(tests.names_in(0..tests.tokens.len()));
    }
    wanted.remove("main");
    wanted.remove("");
    let outlines: Vec<_> =
        source.items.iter().filter_map(|item| Some((item, outline(source, item, &wanted)?))).collect();
    // An import could give the solution away, unless a signature needs it or the file cannot do without.
    let text: String = outlines.iter().map(|(_, text)| text.as_str()).collect();
    let shown = Source::read(&text, source.dialect);
    let is_needed = |item: &&Item| {
        let names = source.names_in(item.tokens.clone());
        let is_wide =
            ["*", "package", "namespace"].iter().any(|word| item.tokens.clone().any(|at| source.word(at) == *word));
        is_wide || names.iter().any(|name| !source.dialect.keywords.has(name) && shown.mentions(name))
    };
    let imports: String =
        source.imports().filter(is_needed).map(|item| format!("{}\n", source.text_of(item.tokens.clone()))).collect();
    let parts = [imports].into_iter().chain(outlines.into_iter().map(|(_, text)| text + "\n"));
    if text.is_empty() { text } else { parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n") }
}

fn outline(source: &Source, item: &Item, wanted: &HashSet<&str>) -> Option<String> {
    // A field of a class in JavaScript has no word that declares it.
    let is_field = source.word(item.tokens.start + 1) == "=" && wanted.contains(source.word(item.tokens.start));
    let is_wanted = is_field || item.with_members().iter().any(|it| wanted.contains(it.name));
    let is_export = source.has_at(item.tokens.start, &["module", ".", "exports"]);
    if is_export && item.tokens.clone().all(|at| source.word(at) != "(") {
        return Some(source.on_one_line(item.tokens.clone()));
    }
    if !is_wanted || !is_field && matches!(item.kind, ItemKind::Import | ItemKind::Other) {
        return None;
    }
    let whole = source.text_of(item.tokens.clone());
    let has_functions = item.members.iter().any(|member| member.body.is_some());
    let has = |word: &str| item.tokens.clone().any(|at| source.word(at) == word);
    let has_values = item.body.clone().is_some_and(|mut body| body.any(|at| source.word(at) == "=")) && !has("enum");
    // A constructor in C++ may do its work in a list after its parameters.
    let list = item.header().find(|&at| source.has_at(at, &[")", ":"]) && source.dialect.has_directives);
    let header = source.on_one_line(item.tokens.start..list.map_or(item.header().end, |at| at + 1));
    match item.kind {
        // Its fields are its interface.
        ItemKind::Type if !has_functions && !has_values => Some(source.on_one_line(item.tokens.clone())),
        kind if has_functions || kind == ItemKind::Type => {
            // Tests call a constructor by the name of its class.
            let wanted = &wanted.iter().copied().chain(["constructor"]).collect();
            let members = item.members.iter().filter_map(|member| outline(source, member, wanted));
            let members: String = members.map(|text| format!("    {}\n", text.replace('\n', "\n    "))).collect();
            let end = if whole.ends_with(';') { ";" } else { "" };
            Some(format!("{header} {{\n{members}}}{end}"))
        }
        _ if item.body.is_some() => Some(format!("{header} {{ ... }}")),
        _ => {
            let outer = source.outer_tokens(item.tokens.clone());
            let value = ["=>", "="].into_iter().find_map(|mark| outer.iter().find(|&&at| source.word(at) == mark));
            match value {
                Some(&at) => Some(format!("{} ...", source.on_one_line(item.tokens.start..at + 1))),
                None if whole.starts_with('#') => Some(format!("#define {} ...", item.name)),
                None => Some(whole.to_owned()),
            }
        }
    }
}
