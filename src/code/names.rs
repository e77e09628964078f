//! Which top-level names a statement binds, changes and reads. Works on tokens, so nested scopes count as one.

use std::collections::HashSet;

use super::lexer::{Kind, Lexed, Line, Token, lex};

#[derive(Debug, Default)]
pub struct Names<'a> {
    pub binds: HashSet<&'a str>,
    /// Names whose value it may alter in place, as `table[key] = 1` and `table.append(1)` do.
    pub changes: HashSet<&'a str>,
    pub reads: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    /// `lines` are those of one top-level statement.
    pub fn of(lexed: &Lexed<'a>, lines: &[Line]) -> Self {
        let mut top = Self::default();
        let mut rest = lines;
        while let Some(line) = rest.first() {
            let tokens = lexed.of(line);
            let Some(name) = defined_name(tokens) else {
                let mut comprehension = HashSet::new();
                let mut own = Self::default();
                own.scan(tokens, &mut comprehension);
                top.reads.extend(own.reads.difference(&comprehension));
                top.binds.extend(own.binds);
                top.changes.extend(own.changes);
                rest = &rest[1..];
                continue;
            };
            let length = 1 + rest[1..].iter().take_while(|inner| inner.indent > line.indent).count();
            top.binds.insert(name);
            top.reads.extend(free_names(lexed, &rest[..length]));
            rest = &rest[length..];
        }
        top
    }

    /// Adds one logical line. Names bound by a comprehension or a lambda go to `inner`.
    fn scan(&mut self, tokens: &[Token<'a>], inner: &mut HashSet<&'a str>) {
        for simple in simple_statements(tokens) {
            match simple[0].text {
                "import" | "from" => self.binds.extend(imported(simple)),
                _ => self.scan_simple(simple, inner),
            }
        }
    }

    fn scan_simple(&mut self, tokens: &[Token<'a>], inner: &mut HashSet<&'a str>) {
        let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
        let value_start = tokens.iter().position(|token| token.text == "lambda").unwrap_or(tokens.len());
        let assigns = |token: &Token| token.depth == 0 && token.kind == Kind::Operator && is_assignment(token.text);
        let mut targets_end = tokens[..value_start].iter().rposition(assigns).unwrap_or(0);
        if let Some(colon) = tokens[..targets_end].iter().position(|token| token.depth == 0 && token.text == ":") {
            targets_end = colon;
        }
        // Per open bracket: whether it is a call or a subscript, inside which nothing is a target.
        let mut applied: Vec<bool> = Vec::new();
        let mut binder: Option<(&str, u16)> = None;
        for (index, token) in tokens.iter().enumerate() {
            let before = if index == 0 { "" } else { tokens[index - 1].text };
            match token.kind {
                Kind::Number => {}
                Kind::Open => applied
                    .push(index > 0 && (tokens[index - 1].kind == Kind::Close || tokens[index - 1].is_identifier())),
                Kind::Close => _ = applied.pop(),
                Kind::String => self.reads.extend(interpolated_names(token)),
                Kind::Operator if token.text == ":" && binder == Some(("lambda", token.depth)) => binder = None,
                Kind::Operator => {}
                Kind::Name if matches!(token.text, "for" | "lambda") => binder = Some((token.text, token.depth)),
                Kind::Name if token.text == "in" && binder == Some(("for", token.depth)) => binder = None,
                Kind::Name if !token.is_identifier() || before == "." => {}
                Kind::Name => {
                    let after = text(index + 1);
                    let is_whole = !matches!(after, "." | "[" | "(");
                    let is_target = index < targets_end && !applied.contains(&true);
                    if binder == Some(("for", 0)) && is_whole {
                        self.binds.insert(token.text);
                    } else if binder.is_some() && is_whole && before != "=" {
                        inner.insert(token.text);
                    } else if before == "as" || after == ":=" || is_target && is_whole {
                        self.binds.insert(token.text);
                    } else if after != "=" {
                        self.reads.insert(token.text);
                        if is_target || index == 0 && matches!(after, "." | "[") {
                            self.changes.insert(token.text);
                        }
                    }
                }
            }
        }
    }
}

/// The name after `def`, `async def` or `class`.
pub fn defined_name<'a>(line: &[Token<'a>]) -> Option<&'a str> {
    match line {
        [first, second, name, ..] if first.text == "async" && second.text == "def" => Some(name.text),
        [first, name, ..] if matches!(first.text, "def" | "class") => Some(name.text),
        _ => None,
    }
}

/// Cuts a line at `;` and after the colon of a header such as `if x:`.
pub fn simple_statements<'t, 'a>(line: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    let is_header = matches!(
        line.first().map_or("", |token| token.text),
        "if" | "elif" | "else" | "for" | "while" | "try" | "except" | "finally" | "with" | "def" | "class" | "async"
    );
    let colon = if is_header { line.iter().position(|token| token.depth == 0 && token.text == ":") } else { None };
    let (header, body) = line.split_at(colon.map_or(0, |colon| colon + 1));
    std::iter::once(header).chain(body.split(|token| token.text == ";")).filter(|tokens| !tokens.is_empty())
}

/// The names that a function or a class takes from the module.
fn free_names<'a>(lexed: &Lexed<'a>, lines: &[Line]) -> HashSet<&'a str> {
    let mut names = Names::default();
    let (mut locals, mut outer) = (HashSet::new(), HashSet::new());
    let is_class = lexed.of(&lines[0])[0].text == "class";
    let body_indent = lines.get(1).map(|line| line.indent);
    for line in lines {
        for simple in simple_statements(lexed.of(line)) {
            if simple[0].text == "global" {
                outer.extend(simple[1..].iter().filter(|token| token.is_identifier()).map(|token| token.text));
            } else if let Some(name) = defined_name(simple) {
                // A method's name does not hide a top-level one.
                if !(is_class && Some(line.indent) == body_indent) {
                    locals.insert(name);
                }
                scan_header(simple, &mut locals, &mut outer);
            } else {
                names.scan(simple, &mut locals);
            }
        }
    }
    names.reads.retain(|name| !locals.contains(name) && !names.binds.contains(name));
    names.reads.extend(outer);
    names.reads
}

/// Parameters are local, while defaults, annotations and base classes are looked up outside.
fn scan_header<'a>(header: &[Token<'a>], locals: &mut HashSet<&'a str>, outer: &mut HashSet<&'a str>) {
    let is_function = header[0].text != "class";
    for pair in header.windows(2).filter(|pair| pair[1].is_identifier()) {
        match pair[0].text {
            "def" | "class" | "." => {}
            "(" | "," | "*" | "**" if is_function && pair[1].depth == 1 => _ = locals.insert(pair[1].text),
            _ if locals.contains(pair[1].text) && pair[0].text != "=" => {}
            _ => _ = outer.insert(pair[1].text),
        }
    }
}

fn imported<'a>(statement: &[Token<'a>]) -> Vec<&'a str> {
    let names = statement.iter().position(|token| token.text == "import").map_or(&[][..], |at| &statement[at + 1..]);
    let bound = |item: &[Token<'a>]| {
        let alias = item.iter().position(|token| token.text == "as").map_or(0, |at| at + 1);
        item[alias..].iter().find(|token| token.kind == Kind::Name || token.text == "*").map(|token| token.text)
    };
    names.split(|token| token.text == ",").filter_map(bound).collect()
}

fn is_assignment(operator: &str) -> bool {
    operator.ends_with('=') && !matches!(operator, "==" | "!=" | "<=" | ">=" | ":=")
}

/// The names inside the replacement fields of an f-string.
fn interpolated_names<'a>(token: &Token<'a>) -> Vec<&'a str> {
    if !token.string_parts().0.contains(['f', 'F']) {
        return Vec::new();
    }
    let fields = token.text.split('{').skip(1).map(|rest| rest.split('}').next().unwrap_or(rest));
    fields.flat_map(|field| lex(field).tokens).filter(Token::is_identifier).map(|token| token.text).collect()
}
