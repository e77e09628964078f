//! What a model is shown of a case, and what it is asked for.

use foldhash::HashSet;

use super::braced;
use super::model::{BROKEN, Case, FIXED, NoTask, Role, Stage, Subject, SubjectKind};
use super::task_in_parts::{self, stage_to_repair};
use super::wording::{listed, prompt};
use crate::code::{Selection, is_built_in, is_variable, lex, parameters};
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
        if case.parts.is_in_parts() {
            return Ok(Self::in_parts(case));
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
        let mut key = Digest::of_parts(
            [input.as_str().into()]
                .into_iter()
                .chain(rest.map(|it| stage.module.text(it)))
                .map(|text| Digest::of(text.as_bytes())),
        );
        if case.parts.has_suites() {
            key = Digest::of_parts([key, case.parts.tests_digest()]);
        }
        let target = case.stage(FIXED).map(Stage::code_text).unwrap_or_default();
        Ok(Self { input, target, key, shown })
    }

    fn in_parts(case: &Case) -> Self {
        let (mut shown, mut signatures) = (Selection::new(), String::new());
        match (stage_to_repair(case), case.stage(FIXED)) {
            (Some(broken), _) => shown = broken.code(),
            (None, Some(_)) if case.parts.is_program() => {}
            (None, Some(fixed)) if let Some(source) = case.parts.language.read(fixed.module.source) => {
                signatures = braced::shown_for_writing(case, &source);
            }
            (None, Some(fixed)) => {
                shown = shown_for_writing(case, fixed);
                signatures = outlines(case, fixed, &shown);
            }
            (None, _) => {}
        }
        let input = task_in_parts::input(case, &signatures);
        let target = case.stage(FIXED).map(|fixed| case.as_answer(fixed)).unwrap_or_default();
        let key = Digest::of_parts([Digest::of(&input), Digest::of(&case.entry_point), case.parts.tests_digest()]);
        Self { input, target, key, shown }
    }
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
    let request = format!("Fix the bug in {}", listed(case.parts.language, &named));
    prompt(&request, [case.contract, case.symptom], "Code", &broken.code_text(), reply)
}

fn to_write(case: &Case, fixed: &Stage, shown: &Selection) -> String {
    let request = format!("Write {}", listed(case.parts.language, &case.subjects));
    prompt(&request, [case.contract, case.symptom], "Signature", &outlines(case, fixed, shown), whole(&case.subjects))
}

/// What is given and not in the contract, and then the outline of each definition that is asked for.
fn outlines(case: &Case, fixed: &Stage, shown: &Selection) -> String {
    let module = &fixed.module;
    let is_in_contract = |index: &usize| module.is_spelt_out_in(case.contract, *index);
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
    parts.join("\n")
}

/// What a task shows of a definition that it asks for. `None` for a variable.
fn outline(case: &Case, fixed: &Stage, index: usize, subject: &Subject) -> Option<String> {
    let module = &fixed.module;
    if subject.kind == SubjectKind::Class {
        return module.class_outline(index, |name| case.tests_use_attribute(fixed, name));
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
        can_be_given && (module.is_spelt_out_in(case.contract, index) || module.is_spelt_out_in(fixed.prompt, index))
    }));

    let mut names: HashSet<String> = HashSet::default();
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

fn whole(subjects: &[Subject]) -> &'static str {
    match subjects {
        [Subject { kind: SubjectKind::Class, .. }] => "the whole class",
        [_] => "the whole function",
        _ => "all of the code",
    }
}
