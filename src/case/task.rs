//! What a model is shown of a case, and what it is asked for.

use std::collections::HashSet;

use super::model::{BROKEN, Case, FIXED, NoTask, Role, Stage, Subject, SubjectKind};
use crate::code::{Module, Selection, is_built_in, is_variable, lex, parameters};
use crate::digest::Digest;

/// Names the wording below and the rules that find the code under test. A change to either takes a new number.
pub const PROMPT_VERSION: u32 = 2;

pub struct Task {
    pub input: String,
    /// The fixed code under test, or `""`.
    pub target: String,
    /// The same for cases that share a prompt and fixtures, and so a task.
    pub key: Digest,
    /// The statements that the task shows whole: of `broken`, or else of `fixed`. An answer may rely on these alone.
    pub shown: Selection,
}

impl Task {
    pub fn of(case: &Case) -> Result<Self, NoTask> {
        if let Some(reason) = &case.no_task {
            return Err(reason.clone());
        }
        let (stage, shown, input) = match (case.stage(BROKEN), case.stage(FIXED)) {
            (Some(broken), _) => (broken, broken.code(), to_repair(case, broken)),
            (None, Some(fixed)) => {
                let shown = shown_for_writing(case, fixed);
                let input = to_write(case, fixed, &shown);
                (fixed, shown, input)
            }
            (None, None) => return Err(NoTask::NoStage),
        };
        let rest = stage.with_role(|role| !role.is_code()).into_iter().filter(|&index| !stage.picks_fixtures(index));
        let key = Digest::of_parts(
            [input.as_str().into()]
                .into_iter()
                .chain(rest.map(|it| stage.module.text(it)))
                .map(|text| Digest::of(text.as_bytes())),
        );
        let target = case.stage(FIXED).map(Stage::code_text).unwrap_or_default();
        Ok(Self { input, target, key, shown })
    }
}

/// A whole prompt: the request, the case's texts, the code under its heading, and the form of the reply.
pub fn prompt(request: &str, [contract, symptom]: [&str; 2], heading: &str, code: &str, reply: &str) -> String {
    let mut input = format!("{request}.\n\n");
    for (heading, text) in [("Contract", contract), ("Symptom", symptom)] {
        if !text.trim().is_empty() {
            input += &format!("## {heading}\n\n{}\n\n", text.trim());
        }
    }
    let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    input + &format!("## {heading}\n\n{fence}python\n{code}{fence}\n\nReply with {reply} in one Python code block.\n")
}

fn to_repair(case: &Case, broken: &Stage) -> String {
    let module = &broken.module;
    // The code shows its constants, exceptions and enums, and naming them would only distract.
    let is_named = |subject: &&Subject| match broken.definition_of(subject.name) {
        _ if subject.name == case.entry_point => true,
        Some(index) => subject.kind != SubjectKind::Variable && !module.is_exception(index) && !module.is_enum(index),
        None => true,
    };
    let mut named: Vec<_> = case.subjects.iter().filter(is_named).copied().collect();
    if let Some(entry) = named.first_mut().filter(|entry| entry.kind == SubjectKind::Variable) {
        entry.kind = SubjectKind::Function;
    }
    let functions: HashSet<_> = module.statements.iter().filter_map(|statement| statement.defines).collect();
    let is_call = |index: usize| {
        module.statements[index].is_action()
            && functions.contains(module.tokens(index)[0].text)
            && module.tokens(index).get(1).is_some_and(|token| token.text == "(")
    };
    let has_more = broken.roles.contains(&Role::DifferingCode) || broken.code().into_iter().any(is_call);
    let reply = if has_more { "all of the code" } else { whole(&named) };
    let request = format!("Fix the bug in {}", listed(&named));
    prompt(&request, [case.contract, case.symptom], "Code", &broken.code_text(), reply)
}

fn to_write(case: &Case, fixed: &Stage, shown: &Selection) -> String {
    let module = &fixed.module;
    let is_in_contract = |index: &usize| is_spelt_out(case.contract, module, *index);
    let mut parts = Vec::new();
    let context = module.render(shown.iter().copied().filter(|index| !is_in_contract(index)));
    if !context.is_empty() {
        parts.push(context);
    }
    let mut in_order: Vec<_> =
        case.subjects.iter().filter_map(|it| Some((fixed.definition_of(it.name)?, it))).collect();
    in_order.sort_by_key(|(index, _)| *index);
    for (index, subject) in in_order {
        parts.push(outline(case, fixed, index, subject).unwrap_or_else(|| format!("{} = ...\n", subject.name)));
    }
    let request = format!("Write {}", listed(&case.subjects));
    prompt(&request, [case.contract, case.symptom], "Signature", &parts.join("\n"), whole(&case.subjects))
}

/// What a task shows of a definition that it asks for. `None` for a variable.
fn outline(case: &Case, fixed: &Stage, index: usize, subject: &Subject) -> Option<String> {
    let module = &fixed.module;
    if subject.kind == SubjectKind::Class {
        return module.class_outline(index, |name| fixed.tests_use_attribute(name));
    }
    // An imported prompt is meant for the model, docstring and all, unless the contract has said as much.
    let opening = module.through_docstring(index).filter(|opening| fixed.prompt.contains(opening));
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let opening = opening.filter(|opening| !words(case.contract).contains(&words(opening)));
    Some(format!("{}\n", opening.or(module.signature(index))?))
}

/// What the contract or the prompt spells out, what the setup supplies, and the imports that the outlines need.
fn shown_for_writing(case: &Case, fixed: &Stage) -> Selection {
    let module = &fixed.module;
    let asked: Selection = case.subjects.iter().filter_map(|subject| fixed.definition_of(subject.name)).collect();
    let mut shown = fixed.with_role(|role| role == Role::Supplied);
    shown.extend(module.indices().filter(|&index| {
        let can_be_given = module.statements[index].binds().next().is_some() && !asked.contains(&index);
        can_be_given && (is_spelt_out(case.contract, module, index) || is_spelt_out(fixed.prompt, module, index))
    }));

    let mut names: HashSet<String> = HashSet::new();
    for &index in &shown {
        names.extend(module.statements[index].reads().map(str::to_owned));
    }
    for subject in &case.subjects {
        let text = fixed.definition_of(subject.name).and_then(|index| outline(case, fixed, index, subject));
        names.extend(names_in_outline(&text.unwrap_or_default()));
    }
    let bound_by = |statements: &Selection| -> HashSet<&str> {
        statements.iter().flat_map(|&index| module.statements[index].binds()).collect()
    };
    let (bound_in_task, bound_anywhere) = (bound_by(&shown), bound_by(&module.indices().collect()));
    names.retain(|name| !bound_in_task.contains(name.as_str()));
    let needs_star = names.iter().any(|name| !is_built_in(name) && !bound_anywhere.contains(name.as_str()));
    for index in fixed.code().into_iter().filter(|&index| module.statements[index].is_import) {
        let binds = &module.statements[index].names.binds;
        let is_future = module.is_blanket_import(index) && !binds.contains("*");
        let is_named = names.iter().any(|name| binds.contains(name.as_str()));
        if is_named || needs_star && binds.contains("*") || is_future && names.iter().any(|name| !is_built_in(name)) {
            shown.insert(index);
        }
    }
    shown
}

/// The names that an outline takes from outside: in annotations, defaults, decorators and bases.
fn names_in_outline(outline: &str) -> Vec<String> {
    let lexed = lex(outline);
    let mut names = Vec::new();
    for line in lexed.lines.iter().map(|line| lexed.of(line)) {
        let own = if line[0].text == "class" { Vec::new() } else { parameters(line) };
        for at in (1..line.len()).filter(|&at| is_variable(line, at)) {
            let is_keyword_argument = line.get(at + 1).is_some_and(|next| next.text == "=") && line[at - 1].text != ":";
            let is_own = matches!(line[at - 1].text, "def" | "class")
                || own.contains(&line[at].text) && !matches!(line[at - 1].text, ":" | "=");
            let is_method_decorator = matches!(line[at].text, "property" | "staticmethod" | "classmethod");
            if !is_own && !is_keyword_argument && !is_method_decorator {
                names.push(line[at].text.to_owned());
            }
        }
    }
    names
}

/// Whether `text` holds the statement, as whole lines at any indentation.
fn is_spelt_out(text: &str, module: &Module, index: usize) -> bool {
    let statement = module.text(index);
    let lines = |text: &'_ str| {
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect::<Vec<_>>()
    };
    let first_line = statement.lines().next().unwrap_or_default().trim();
    if !text.contains(first_line) {
        return false;
    }
    let wanted = lines(&statement);
    lines(text).windows(wanted.len()).any(|window| window == wanted)
}

/// As in "the Python functions `pack` and `unpack`".
fn listed(subjects: &[Subject]) -> String {
    let mut kinds: Vec<SubjectKind> = Vec::new();
    for subject in subjects {
        if !kinds.contains(&subject.kind) {
            kinds.push(subject.kind);
        }
    }
    let phrases = kinds.iter().enumerate().map(|(position, &kind)| {
        let names: Vec<_> = subjects.iter().filter(|it| it.kind == kind).map(|it| format!("`{}`", it.name)).collect();
        let noun = match (kind, names.len()) {
            (SubjectKind::Function, 1) => "function",
            (SubjectKind::Function, _) => "functions",
            (SubjectKind::Class, 1) => "class",
            (SubjectKind::Class, _) => "classes",
            (SubjectKind::Variable, 1) => "variable",
            (SubjectKind::Variable, _) => "variables",
        };
        format!("the {}{noun} {}", if position == 0 { "Python " } else { "" }, with_and(&names))
    });
    with_and(&phrases.collect::<Vec<_>>())
}

fn with_and(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

fn whole(subjects: &[Subject]) -> &'static str {
    match subjects {
        [Subject { kind: SubjectKind::Class, .. }] => "the whole class",
        [_] => "the whole function",
        _ => "all of the code",
    }
}
