//! Rewrites tests so that they report, and writes the program that runs them.

use super::imports;
use crate::code::braced::{Item, ItemKind, Source, comments};
use crate::code::edited;
use crate::language::report::{Assertions, Marks};

const ASSERTIONS: &str = include_str!("assertions.go.txt");
const MAIN: &str = include_str!("main.go.txt");
const TESTIFY: &str = "github.com/stretchr/testify/assert";

/// The file that joins the package of some tests.
pub fn helpers(marks: &Marks, package: &str) -> String {
    marks.filled_into(ASSERTIONS).replace("PACKAGE", package)
}

/// `tests` with every `os.Exit` marked as their end. With `assertions`, each of testify's reports itself too.
pub fn reporting(tests: &Source, marks: &Marks, assertions: Option<&mut Assertions>) -> String {
    let name = &marks.name;
    let mut assertions = assertions.filter(|_| imports::of(tests).iter().any(|import| import.path == TESTIFY));
    let mut edits = Vec::new();
    let mut wrap = |tokens: std::ops::Range<usize>, before: String| {
        let span = tests.span(tokens);
        edits.extend([(span.start..span.start, before), (span.end..span.end, ")".to_owned())]);
    };
    for index in (1..tests.tokens.len()).filter(|&index| tests.word(index + 1) == "." && tests.word(index + 3) == "(") {
        let arguments = tests.arguments(index + 3);
        let end = tests.inside(index + 3).end + 1;
        let before = tests.word(index - 1);
        let is_statement = matches!(before, "{" | ";")
            || tests.has_line_break_before(index) && !before.ends_with([',', '(', '&', '|', '=']);
        let is_whole =
            matches!(tests.word(end), "}" | ";") || end < tests.tokens.len() && tests.has_line_break_before(end);
        match (tests.word(index), tests.word(index + 2), assertions.as_deref_mut()) {
            ("os", "Exit", _) if arguments.len() == 1 => wrap(arguments[0].clone(), format!("{name}_end(")),
            ("assert", method, Some(assertions)) if is_statement && is_whole && method != "New" => {
                let number = assertions.number(&tests.on_one_line(index..end));
                let first = usize::from(arguments.first().is_some_and(|it| tests.text_of(it.clone()) == "t"));
                let values = arguments.get(first..).filter(|values| method == "Equal" && values.len() == 2);
                wrap(index..end, format!("{name}_site({number}, {}, ", values.is_some()));
                for (place, value) in values.into_iter().flatten().enumerate() {
                    wrap(value.clone(), format!("{name}_value({place}, "));
                }
            }
            _ => {}
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    edited(tests.text, edits)
}

/// What the tests of one folder define.
#[derive(Default)]
pub struct TestMain {
    imports: Vec<String>,
    tests: String,
    fuzz_targets: String,
    examples: String,
    own_main: Option<String>,
}

impl TestMain {
    /// Adds what `tests` define, which are in the package at `import_path`.
    pub fn add(&mut self, tests: &Source, import_path: &str) {
        if !self.imports.iter().any(|path| path == import_path) {
            self.imports.push(import_path.to_owned());
        }
        let package = self.imports.iter().position(|path| path == import_path).unwrap_or_default();
        for item in tests.items.iter().filter(|item| item.kind == ItemKind::Function) {
            let (name, function) = (item.name, format!("p{package}.{}", item.name));
            let is_a = |kind: &str| name.strip_prefix(kind).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
            if name == "TestMain" && item.header().any(|index| tests.has_at(index, &[".", "M"])) {
                self.own_main = Some(function);
            } else if is_a("Test") {
                self.tests += &format!("watched(\"{name}\", {function}),");
            } else if is_a("Fuzz") {
                self.fuzz_targets += &format!("{{\"{name}\", {function}}},");
            } else if let Some((output, is_unordered)) = stated_output(tests, item).filter(|_| is_a("Example")) {
                self.examples += &format!("{{\"{name}\", {function}, {}, {is_unordered}}},", quoted(&output));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.fuzz_targets.is_empty() && self.examples.is_empty()
    }

    pub fn source(&self, marks: &Marks) -> String {
        let paths = self.imports.iter().enumerate();
        let imports: String = paths.map(|(number, path)| format!("p{number} {}\n", quoted(path))).collect();
        let uses: String =
            (0..self.imports.len()).map(|number| format!("var _ = p{number}.X{}_say\n", marks.name)).collect();
        let start = self.own_main.as_ref().map_or("m.Run()".to_owned(), |function| format!("{function}(m)"));
        let fillings = [
            ("IMPORTS", &imports),
            ("TEST_LIST", &self.tests),
            ("FUZZ_LIST", &self.fuzz_targets),
            ("EXAMPLE_LIST", &self.examples),
            ("START", &start),
        ];
        let places =
            fillings.map(|(mark, text)| (MAIN.find(mark).map_or(0..0, |at| at..at + mark.len()), text.clone()));
        format!("{}\n{uses}var say = p0.X{}_say\n", edited(MAIN, places.into()), marks.name)
    }
}

/// A program that calls the `main` of the package at `import_path`, and what that package needs for it.
pub fn calling_main(marks: &Marks, import_path: &str) -> (String, String) {
    let name = &marks.name;
    let program = format!("package main\nimport p {}\nfunc main() {{ p.X{name}_main() }}\n", quoted(import_path));
    (program, format!("\nfunc X{name}_main() {{ main(); {name}_end(0) }}\n"))
}

/// JSON's escapes are all Go's too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// What an example's closing comment says that it prints, and whether in any order.
fn stated_output(tests: &Source, example: &Item) -> Option<(String, bool)> {
    let close = example.body.as_ref()?.end;
    let tail = tests.tokens.get(close - 1)?.end()..tests.tokens.get(close)?.start;
    let in_tail = comments(tests.text, &tests.tokens).into_iter().filter(|comment| tail.contains(&comment.start));
    let lines = in_tail
        .map(|comment| tests.text[comment].trim_start_matches("//").trim_start_matches("/*").trim_end_matches("*/"));
    let text = lines.map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end()).collect::<Vec<_>>().join("\n");
    let lower = text.to_ascii_lowercase();
    let at = lower.find("output:")?;
    Some((text[at + "output:".len()..].trim().to_owned(), lower[..at].ends_with("unordered ")))
}
