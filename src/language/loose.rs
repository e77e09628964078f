//! Tests that are bare statements, in a language that allows statements only inside a function.

use crate::code::braced::{Item, ItemKind, Source};
use crate::code::edited;

/// Two copies of a source, in which every token that is kept stays on its line.
pub struct Loose {
    pub declarations: String,
    /// `None` if there is no statement.
    pub statements: Option<String>,
}

impl Loose {
    pub fn of(source: &Source) -> Loose {
        let is_statement = |item: &Item| !is_declaration(source, item);
        let without = |drops: &dyn Fn(&Item) -> bool| {
            let dropped = source.items.iter().filter(|item| drops(item));
            edited(source.text, dropped.map(|item| source.blanked(item.tokens.clone())).collect())
        };
        let does_something = source.items.iter().any(|item| is_statement(item) && item.kind != ItemKind::Variable);
        if !does_something {
            return Loose { declarations: source.text.to_owned(), statements: None };
        }
        Loose { declarations: without(&is_statement), statements: Some(without(&|item| !is_statement(item))) }
    }
}

fn is_declaration(source: &Source, item: &Item) -> bool {
    let first = source.word(item.tokens.start);
    match item.kind {
        ItemKind::Import | ItemKind::Function | ItemKind::Type | ItemKind::Extension => true,
        // A call has the shape of a prototype, but for the type in front.
        ItemKind::Prototype => {
            source.word(item.tokens.start + 1) != "(" && !source.has_at(item.tokens.start + 1, &["."])
        }
        ItemKind::Variable | ItemKind::Other => first.starts_with('#') || matches!(first, "package" | "using"),
    }
}
