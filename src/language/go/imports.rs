//! A file's package clause and imports.

use std::ops::Range;

use super::tokens::DIALECT;
use crate::code::braced::{Source, WordList};
use crate::code::{TokenKind, edited};

/// The standard packages that are added to code which uses one without importing it.
const COMMON: WordList = WordList(
    "bufio bytes cmp container/heap container/list crypto/md5 crypto/sha1 crypto/sha256 encoding/hex encoding/json \
     errors fmt io maps math math/big math/bits math/rand os reflect regexp slices sort strconv strings sync testing \
     time unicode unicode/utf8",
);

pub struct Import<'a> {
    pub path: &'a str,
    /// What the file calls it.
    name: &'a str,
    tokens: Range<usize>,
    /// The whole statement, if it imports nothing else.
    statement: Option<Range<usize>>,
}

pub fn of<'a>(source: &Source<'a>) -> Vec<Import<'a>> {
    let mut imports = Vec::new();
    for item in source.imports().filter(|item| source.word(item.tokens.start) == "import") {
        let is_path = |index: &usize| source.tokens[*index].kind == TokenKind::String;
        let paths: Vec<_> = item.tokens.clone().filter(is_path).collect();
        for &index in &paths {
            let path = source.word(index).trim_matches(['"', '`']);
            let alias = Some(index - 1).filter(|&at| source.is_identifier(at) || source.word(at) == ".");
            let name = alias.map_or(last_element(path), |at| source.word(at));
            let statement = (paths.len() == 1).then(|| item.tokens.clone());
            imports.push(Import { path, name, tokens: alias.unwrap_or(index)..index + 1, statement });
        }
    }
    imports
}

fn last_element(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `path` starts with a host, as no standard package does.
pub fn is_of_library(path: &str) -> bool {
    !path.starts_with('.') && path.split('/').next().is_some_and(|first| first.contains('.'))
}

pub fn package_name<'a>(source: &Source<'a>) -> Option<&'a str> {
    (source.word(0) == "package").then(|| source.word(1))
}

/// The common packages that `source` uses and does not import.
fn missing(source: &Source) -> Vec<&'static str> {
    let imported = of(source);
    let is_missing = |path: &&str| {
        let name = last_element(path);
        let mut mentions = (0..source.tokens.len()).filter(|&at| source.word(at) == name && !source.is_member(at));
        // A name that ever stands alone is a variable.
        let is_package = |at: usize| source.word(at + 1) == "." && source.word(at + 2).starts_with(char::is_uppercase);
        mentions.clone().next().is_some() && mentions.all(is_package) && imported.iter().all(|it| it.name != name)
    };
    COMMON.0.split_ascii_whitespace().filter(is_missing).collect()
}

/// `tests` with a package clause and the common packages that it uses. Every line keeps its number.
pub fn completed(tests: &str, package: &str) -> String {
    let source = Source::read(tests, &DIALECT);
    let added: String = missing(&source).iter().map(|path| format!("; import \"{path}\"")).collect();
    match package_name(&source).and(source.tokens.get(1)) {
        Some(name) => format!("{}{added}{}", &tests[..name.end()], &tests[name.end()..]),
        None => format!("package {package}{added}; {tests}"),
    }
}

/// `code` with a package clause, and with exactly the common packages that it uses, as `goimports` would leave it.
pub fn settled(code: &str, package: &str) -> String {
    let source = Source::read(code, &DIALECT);
    let is_used =
        |name: &str| (0..source.tokens.len()).any(|at| source.has_at(at, &[name, "."]) && !source.is_member(at));
    let is_unused = |it: &Import| COMMON.has(it.path) && !matches!(it.name, "_" | ".") && !is_used(it.name);
    let unused = of(&source).into_iter().filter(is_unused);
    let mut edits: Vec<_> =
        unused.map(|it| (with_line(code, source.span(it.statement.unwrap_or(it.tokens))), String::new())).collect();
    let added: String = missing(&source).iter().map(|path| format!("\nimport \"{path}\"")).collect();
    let added = if added.is_empty() { added } else { format!("\n{added}") };
    match package_name(&source).and(source.tokens.get(1)) {
        Some(name) => {
            edits.insert(0, (name.end()..name.end(), added));
            edited(code, edits)
        }
        None => format!("package {package}{added}\n\n{}", edited(code, edits).trim_start_matches('\n')),
    }
}

/// `span` with the rest of its line, if nothing else is on it.
fn with_line(text: &str, span: Range<usize>) -> Range<usize> {
    let before = text[..span.start].trim_end_matches([' ', '\t']);
    let is_alone = (before.is_empty() || before.ends_with('\n')) && text[span.end..].starts_with('\n');
    if is_alone { before.len()..span.end + 1 } else { span }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settling_adds_what_is_used_and_drops_what_is_not() {
        let code = "import (\n    \"fmt\"\n    \"sort\"\n)\nfunc F(list []int) { sort.Ints(list); math.Abs(1) }\n";
        let expected = "package main\n\nimport \"math\"\n\nimport (\n    \"sort\"\n)\n\
                        func F(list []int) { sort.Ints(list); math.Abs(1) }\n";
        assert_eq!(settled(code, "main"), expected);
        assert_eq!(settled(expected, "main"), expected);
    }

    #[test]
    fn a_variable_is_not_taken_for_a_package() {
        let code = "package a\nfunc F(list T) int { return list.Len() }\n";
        assert_eq!(settled(code, "main"), code);
    }
}
