//! Finds the modules that some code imports.

use super::module::Module;
use super::names::simple_statements;

pub fn imported_modules(source: &str) -> Vec<&str> {
    Module::parse(source).imported_modules()
}

impl<'a> Module<'a> {
    /// The first name of each module in an absolute import, wherever the import stands.
    pub fn imported_modules(&self) -> Vec<&'a str> {
        let lines = self.indices().flat_map(|index| self.lines(index)).map(|(_, line)| line);
        let mut modules = Vec::new();
        for statement in lines.filter(|line| line.iter().any(|it| it.text == "import")).flat_map(simple_statements) {
            let names = match statement[0].text {
                "from" => statement.get(1).into_iter().collect(),
                "import" => statement[1..].split(|token| token.text == ",").filter_map(<[_]>::first).collect(),
                _ => Vec::new(),
            };
            modules.extend(names.into_iter().filter(|token| token.is_identifier()).map(|token| token.text));
        }
        modules
    }
}
