//! The texts by which a case can be recognised: its code, its contract and its fixtures.

use std::ops::Range;

use super::findings::Reason;
use super::tokens::{Family, View};
use crate::case::{Case, Stage, Tests};
use crate::code::braced::{Item, ItemKind, Source, pieces};
use crate::code::{Line, TokenKind, defined_name, lex};

/// Of one suite's tests. Generated suites run to megabytes, and their start is as telling as the rest.
const MOST_FIXTURE_BYTES: usize = 16 << 10;
const MOST_EXCHANGES: usize = 20;

/// Texts that are each looked for anywhere in a document, and judged together.
pub struct Trace {
    pub reason: Reason,
    pub view: View,
    pub texts: Vec<TraceText>,
}

#[derive(Clone)]
pub struct TraceText {
    pub text: String,
    /// The bytes of a function's header, which a document may lack.
    pub header: usize,
    name: String,
}

impl TraceText {
    fn plain(text: &str, limit: usize) -> Self {
        Self { text: text[..text.floor_char_boundary(limit)].to_owned(), header: 0, name: String::new() }
    }
}

pub fn traces_of(case: &Case) -> Vec<Trace> {
    let family = if case.parts.language.is_python() { Family::Python } else { Family::Braced };
    let mut traces = Vec::new();
    for stage in &case.stages {
        let functions = functions_of(case, stage);
        let trace = |texts| Trace { reason: Reason::SimilarCode, view: View::Code(family), texts };
        // Its helpers may have been left out, or written in another way.
        let entry: Vec<_> = functions.iter().filter(|it| it.name == case.entry_point).cloned().collect();
        if !entry.is_empty() && entry.len() < functions.len() {
            traces.push(trace(entry));
        }
        traces.push(trace(functions));
        // A corpus of source files has each file as a document of its own.
        let files = case.parts.stages.get(stage.name).filter(|files| files.len() > 1).into_iter().flatten();
        for (_, text) in files.filter(|(path, _)| case.parts.language.is_source(path)) {
            let source = case.parts.language.read(text);
            traces.push(trace(source.map_or_else(|| python_functions(text), |source| braced_functions(&source))));
        }
    }
    traces.push(Trace {
        reason: Reason::Contract,
        view: View::Words,
        texts: vec![TraceText::plain(case.contract, usize::MAX)],
    });
    let fixtures = |view, text: &str| Trace {
        reason: Reason::Fixtures,
        view,
        texts: vec![TraceText::plain(text, MOST_FIXTURE_BYTES)],
    };
    let literals = View::Literals(family);
    traces.extend(case.fixtures_in_harness().map(|text| fixtures(literals, &text)));
    for suite in case.parts.suites.iter().filter(|suite| !suite.is_generated()) {
        match &suite.tests {
            Tests::Stdio(exchanges, _) => {
                let texts = exchanges.iter().take(MOST_EXCHANGES).map(|it| format!("{}\n{}", it.input, it.output));
                let texts = texts.map(|text| TraceText::plain(&text, MOST_FIXTURE_BYTES / MOST_EXCHANGES)).collect();
                traces.push(Trace { reason: Reason::Fixtures, view: View::Words, texts });
            }
            Tests::Calls(calls, _) => {
                let lines =
                    calls.iter().map(|call| format!("{} == {}\n", call.args, call.expected.as_deref().unwrap_or("")));
                traces.push(fixtures(literals, &lines.collect::<String>()));
            }
            Tests::Code(_) | Tests::Files(_) => {
                traces.push(fixtures(literals, &suite.test_sources(case.parts.language).join("\n")))
            }
        }
    }
    traces
}

/// Each function and method by itself, so that their order does not matter, and then the rest as one.
fn functions_of(case: &Case, stage: &Stage) -> Vec<TraceText> {
    match case.parts.language.read(stage.module.source) {
        Some(source) => braced_functions(&source),
        None => {
            python_functions(&stage.module.render(stage.code().into_iter().filter(|&it| !stage.picks_fixtures(it))))
        }
    }
}

fn braced_functions(source: &Source) -> Vec<TraceText> {
    let mut functions = Vec::new();
    for item in pieces::definitions(source).into_iter().filter(|item| item.body.is_some()) {
        let header = source.span(item.header()).len();
        functions.push(TraceText {
            text: source.text_of(item.tokens.clone()).to_owned(),
            header,
            name: item.name.to_owned(),
        });
    }
    let is_loose =
        |item: &&Item| item.kind == ItemKind::Other || item.kind == ItemKind::Variable && item.body.is_none();
    let rest: Vec<_> = source.items.iter().filter(is_loose).map(|item| source.text_of(item.tokens.clone())).collect();
    functions.push(TraceText::plain(&rest.join("\n"), usize::MAX));
    functions
}

fn python_functions(code: &str) -> Vec<TraceText> {
    let lexed = lex(code);
    let span = |line: &Line| -> Range<usize> {
        let tokens = lexed.of(line);
        code[..tokens[0].start].trim_end_matches([' ', '\t']).len()..tokens[tokens.len() - 1].end()
    };
    let mut functions: Vec<TraceText> = Vec::new();
    let (mut rest, mut open_at) = (String::new(), None);
    for line in &lexed.lines {
        let tokens = lexed.of(line);
        open_at.take_if(|indent| line.indent <= *indent);
        if tokens.iter().all(|token| token.kind == TokenKind::String)
            || open_at.is_none() && matches!(tokens[0].text, "class" | "@")
        {
            continue;
        }
        if let Some(name) = defined_name(tokens).filter(|_| open_at.is_none()) {
            let colon = tokens.iter().find(|token| token.depth == 0 && token.text == ":");
            let header = colon.map_or(span(line).len(), |colon| colon.end() - span(line).start);
            functions.push(TraceText { text: String::new(), header, name: name.to_owned() });
            open_at = Some(line.indent);
        }
        let text = functions.last_mut().filter(|_| open_at.is_some()).map_or(&mut rest, |function| &mut function.text);
        *text += &code[span(line)];
        text.push('\n');
    }
    functions.push(TraceText::plain(&rest, usize::MAX));
    functions
}
