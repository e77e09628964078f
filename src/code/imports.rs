//! Finds the modules that some code imports.

use super::lexer::lex;
use super::names::simple_statements;

/// The first name of each module in an absolute import, wherever the import stands.
pub fn imported_modules(source: &str) -> Vec<&str> {
    let lexed = lex(source);
    let mut modules = Vec::new();
    for statement in lexed.lines.iter().flat_map(|line| simple_statements(lexed.of(line))) {
        let names = match statement[0].text {
            "from" => statement.get(1).into_iter().collect(),
            "import" => statement[1..].split(|token| token.text == ",").filter_map(<[_]>::first).collect(),
            _ => Vec::new(),
        };
        modules.extend(names.into_iter().filter(|token| token.is_identifier()).map(|token| token.text));
    }
    modules
}
