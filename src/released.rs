//! Link rules 1 and prompt 1, by which the first release made its datasets and locks. Audits and old locks need them.
//!
//! Nothing here may change: it holds what those rules did differently from today's, faults included.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use crate::case::{BROKEN, CaseText, FIXED, Task, harness_start, prompt};
use crate::code::{
    Essentials, Fingerprint, FixtureSets, Lexed, Module, Prefix, Providers, Selection, Syntax, Token,
    continues_statement, digest_of_words, quote_at, shingles,
};
use crate::digest::Digest;
use crate::pyjson::Object;
use crate::record::{Links, text_for_links};

/// The number of these link rules, and of this prompt.
pub const VERSION: u32 = 1;

const SYNTAX: Syntax = Syntax { string_end, names_in_string, recovers: false };

pub fn links(record: &Object) -> Links {
    let text = text_for_links(record);
    let code = text.stages.iter().filter_map(|stage| {
        let program = Program::new(stage.source, &text.entry_point);
        Some((stage.name, Arc::new(program.fingerprint()?)))
    });
    Links::with_code(record, code)
}

pub fn task(case: &CaseText) -> Option<Task> {
    let program = |name: &str| {
        let stage = case.stages.iter().find(|stage| stage.name == name)?;
        Some(Program::new(stage.source, &case.entry_point))
    };
    let (broken, fixed) = (program(BROKEN), program(FIXED));
    let shown = broken.as_ref().or(fixed.as_ref())?;
    let (module, entry) = (&shown.module, shown.entry?);
    let (request, heading, code) = match broken {
        Some(_) => ("Fix the bug in", "Code", shown.code_text()),
        None => ("Write", "Signature", format!("{}\n", module.signature(entry)?)),
    };
    let request = format!("{request} the Python function `{}`", case.entry_point);
    let input = prompt(&request, [case.contract, case.symptom], heading, &code, "the whole function");

    let unnumbered = FixtureSets::unnumbered(module).filter(|sets| i64::from(sets.selected) == case.variant.max(1));
    let selector = shown.selector.or(unnumbered.map(|sets| sets.selector));
    let harness = module.indices().filter(|&index| !shown.code.contains(&index) && Some(index) != selector);
    let key = Digest::of_parts([input.as_str()].into_iter().chain(harness.map(|index| shown.text(index))));
    let target = fixed.as_ref().map(Program::code_text).unwrap_or_default();
    Some(Task { input, target, key, shown: Selection::new() })
}

struct Program<'a> {
    module: Module<'a>,
    entry: Option<usize>,
    code: Selection,
    /// The statement `N = 1`.
    selector: Option<usize>,
}

impl<'a> Program<'a> {
    fn new(source: &'a str, entry_point: &str) -> Self {
        let module = Module::parse_by(source, SYNTAX, statements);
        let (sets, fixtures) = FixtureSets::find(&module, entry_point).unzip();
        let entry = module.definition_of(entry_point);
        let code = entry.map(|entry| code_under_test(&module, entry, entry_point, fixtures)).unwrap_or_default();
        Self { module, entry, code, selector: sets.map(|sets| sets.selector) }
    }

    fn text(&self, index: usize) -> &'a str {
        &self.module.source[self.module.statements[index].span.clone()]
    }

    /// Only the first statement can be indented, and it lost that.
    fn code_text(&self) -> String {
        self.module.render(self.code.iter().copied()).trim_start_matches([' ', '\t']).to_owned()
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        let is_compared = |&index: &usize| match self.entry {
            Some(_) => self.code.contains(&index) && Some(index) != self.selector,
            None => self.module.statements[index].defines.is_some_and(|name| name != "check"),
        };
        let essentials = Essentials::of(&self.module, &self.module.indices().filter(is_compared).collect::<Vec<_>>());
        if essentials.is_stub() {
            return None;
        }
        let words = essentials.words();
        Some(Fingerprint { exact: digest_of_words(&words, false), exact_as_text: None, shingles: shingles(&words) })
    }
}

fn code_under_test(module: &Module, entry: usize, entry_point: &str, fixtures: Option<usize>) -> Selection {
    let harness_start = harness_start(module, entry, entry_point);
    let imported = module.imported_names();
    let holders = module.indices().filter(|&index| !module.statements[index].is_import && !module.is_scalar(index));
    let data: HashSet<_> = holders.flat_map(|index| module.statements[index].binds()).collect();
    let mut providers = Providers::default();
    let mut roots = vec![entry];
    for (index, statement) in module.statements.iter().enumerate() {
        let is_replaced = index < entry && statement.defines == Some(entry_point);
        if Some(index) == fixtures || is_replaced || index >= harness_start && statement.is_action() {
            continue;
        }
        let handles_data = statement.reads().any(|name| data.contains(name));
        providers.add(index, statement.changes().filter(|name| !(handles_data && imported.contains(name))));
        providers.add(index, statement.binds());
        if index < harness_start && module.is_blanket_import(index) {
            roots.push(index);
        }
    }
    providers.prefer_those_before(harness_start);
    roots.extend(providers.get(entry_point));
    providers.remove(entry_point);
    providers.needed_by(module, roots, Some(entry))
}

/// A statement started at each line of the first column.
fn statements(lexed: &Lexed) -> Vec<Range<usize>> {
    let count = lexed.lines.len();
    let starts_statement = |index: usize| lexed.lines[index].indent == 0 && !continues_statement(lexed, index, 0);
    let mut statements: Vec<Range<usize>> = Vec::new();
    for end in (1..=count).filter(|&end| end == count || starts_statement(end)) {
        statements.push(statements.last().map_or(0, |last| last.end)..end);
    }
    statements
}

/// Braces were only counted, and a line break ended any string in single quotes.
fn string_end(bytes: &[u8], start: usize, prefix: Prefix) -> usize {
    let quote = quote_at(bytes, start);
    let mut at = start + quote.len();
    let mut first_quote = None;
    let mut fields = 0usize;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' if bytes[at + 1..].starts_with(b"\r\n") => at += 2,
            b'\\' if !matches!(bytes.get(at + 1), Some(b'{' | b'}')) => at += 1,
            b'\n' | b'\r' if quote.len() == 1 => break,
            b'{' if prefix.has_fields && fields == 0 && bytes.get(at + 1) == Some(&b'{') => at += 1,
            b'{' if prefix.has_fields => fields += 1,
            b'}' => fields = fields.saturating_sub(1),
            _ if bytes[at..].starts_with(quote) => {
                if fields == 0 {
                    return at + quote.len();
                }
                first_quote.get_or_insert(at + quote.len());
            }
            _ => {}
        }
        at += 1;
    }
    first_quote.unwrap_or(at.min(bytes.len()))
}

/// A field was whatever followed a brace, and t-strings had none.
fn names_in_string<'a>(token: &Token<'a>) -> Vec<&'a str> {
    if !token.string_parts().0.contains(['f', 'F']) {
        return Vec::new();
    }
    let mut names = Vec::new();
    for rest in token.text.split("{{").flat_map(|part| part.split('{').skip(1)) {
        let tokens = SYNTAX.lex(rest.split('}').next().unwrap_or(rest)).tokens;
        let end = tokens.iter().position(|token| token.depth == 0 && matches!(token.text, ":" | "!"));
        let is_read = |at: &usize| tokens[*at].is_identifier() && (*at == 0 || tokens[at - 1].text != ".");
        names.extend((0..end.unwrap_or(tokens.len())).filter(is_read).map(|at| tokens[at].text));
    }
    names
}
