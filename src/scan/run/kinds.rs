//! Guesses what kinds of value a Python function takes and returns, from its annotations and from what it does.

use crate::code::{Token, TokenKind, parameters, text_at};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Number,
    Truth,
    Text,
    /// Also a tuple, a set or a dictionary.
    Collection,
    /// Text or a collection.
    Sized,
}

/// The result's, and then each parameter's. `None` where there is no telling.
#[derive(Clone, Default)]
pub struct Kinds(Vec<Option<Kind>>);

impl Kinds {
    /// `lines` are a function's logical lines, from its header on.
    pub fn of(lines: &[&[Token]]) -> Self {
        let Some((header, body)) = lines.split_first() else { return Self::default() };
        let annotation_after = |mark: &dyn Fn(&[Token]) -> bool| {
            header.windows(3).find(|it| mark(it)).and_then(|it| named_kind(it[2].text))
        };
        let result = annotation_after(&|it| it[1].text == "->").or_else(|| returned_kind(body));
        let of_parameter = |name: &str| {
            annotation_after(&|it| (it[0].text, it[1].text) == (name, ":")).or_else(|| used_kind(name, body))
        };
        Self([result].into_iter().chain(parameters(header).into_iter().map(of_parameter)).collect())
    }

    /// How many of the kinds that are known of both cannot be the same.
    pub fn disagreements(&self, other: &Self) -> i32 {
        let differ = |pair: (&Option<Kind>, &Option<Kind>)| match pair {
            (Some(Kind::Sized), Some(kind)) | (Some(kind), Some(Kind::Sized)) => {
                matches!(kind, Kind::Number | Kind::Truth)
            }
            (Some(one), Some(other)) => one != other,
            _ => false,
        };
        self.0.iter().zip(&other.0).filter(|&pair| differ(pair)).count() as i32
    }
}

/// Of a type, or of what a built-in function returns.
fn named_kind(name: &str) -> Option<Kind> {
    match name {
        "int" | "float" | "len" | "sum" | "abs" | "round" => Some(Kind::Number),
        "bool" | "True" | "False" | "all" | "any" | "not" => Some(Kind::Truth),
        "str" => Some(Kind::Text),
        "list" | "List" | "tuple" | "Tuple" | "set" | "Set" | "dict" | "Dict" | "sorted" | "[" | "{" => {
            Some(Kind::Collection)
        }
        _ => None,
    }
}

fn kind_of(expression: &[Token]) -> Option<Kind> {
    let first = expression.first()?;
    let has_outermost =
        |words: &[&str]| expression.iter().any(|it| it.depth == first.depth && words.contains(&it.text));
    match first.kind {
        _ if has_outermost(&["if", ","])
            || expression.len() > 1 && text_at(expression, expression.len() - 1) == "]" && first.text != "[" =>
        {
            None
        }
        _ if has_outermost(&["==", "!=", "<", ">", "<=", ">="]) => Some(Kind::Truth),
        TokenKind::String => Some(Kind::Text),
        TokenKind::Number => Some(Kind::Number),
        _ if expression.len() == 1 && first.is_identifier() => None,
        _ => named_kind(first.text),
    }
}

/// By its last `return`, since a nested function's come first.
fn returned_kind(body: &[&[Token]]) -> Option<Kind> {
    let returned =
        body.iter().rev().find_map(|line| Some(&line[line.iter().position(|it| it.text == "return")? + 1..]))?;
    let [name] = returned else { return kind_of(returned) };
    let first_value = body.iter().find(|line| line[0].text == name.text && text_at(line, 1) == "=");
    kind_of(first_value.map_or(returned, |line| &line[2..]))
}

fn used_kind(name: &str, body: &[&[Token]]) -> Option<Kind> {
    let uses =
        body.iter().flat_map(|line| (0..line.len()).filter(|&at| line[at].text == name).map(move |at| (line, at)));
    uses.into_iter().find_map(|(line, at)| {
        match [at.wrapping_sub(2), at.wrapping_sub(1), at + 1].map(|at| text_at(line, at)) {
            [_, _, "[" | "."] | [_, "in", _] | ["len" | "sorted" | "enumerate" | "set" | "sum", "(", ")"] => {
                Some(Kind::Sized)
            }
            [_, _, "%" | "//" | "-" | "**"] | [_, "<" | "<=" | ">" | ">=" | "%", _] | ["range", "(", _] => {
                Some(Kind::Number)
            }
            _ => None,
        }
    })
}
