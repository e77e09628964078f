//! The words and the layout that all prompts share.

use super::model::{Subject, SubjectKind};
use crate::language::Language;
use crate::text::with_and;

/// A whole prompt: the request, the case's texts, the code under its heading, and the form of the reply.
pub fn prompt(request: &str, texts: [&str; 2], heading: &str, code: &str, reply: &str) -> String {
    let (opening, code) = (opening(request, texts), fenced(code, "python"));
    format!("{opening}## {heading}\n\n{code}\nReply with {reply} in one Python code block.\n")
}

/// The request, and the case's texts under their headings.
pub fn opening(request: &str, [contract, symptom]: [&str; 2]) -> String {
    let mut input = format!("{request}.\n\n");
    for (heading, text) in [("Contract", contract), ("Symptom", symptom)] {
        if !text.trim().is_empty() {
            input += &format!("## {heading}\n\n{}\n\n", text.trim());
        }
    }
    input
}

/// A Markdown block whose fence is longer than any in the text.
pub fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{language}\n{text}{line_end}{fence}\n")
}

/// As in "the Python functions `pack` and `unpack`".
pub fn listed(language: &Language, subjects: &[Subject]) -> String {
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
            (SubjectKind::Type, 1) => "type",
            (SubjectKind::Type, _) => "types",
            (SubjectKind::Variable, 1) => "variable",
            (SubjectKind::Variable, _) => "variables",
        };
        let noun = if position == 0 { format!("{} {noun}", language.name) } else { noun.to_owned() };
        format!("the {noun} {}", with_and(&names))
    });
    with_and(&phrases.collect::<Vec<_>>())
}
