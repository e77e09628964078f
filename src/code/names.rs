//! Which top-level names a statement binds, changes and reads. Works on tokens, so the code need not parse.

use foldhash::HashSet;

use super::lexer::Syntax;
use super::token::{Lexed, Line, Token, TokenKind, is_compound};

/// Deeper definitions count as part of the one around them, which bounds our own recursion.
const MAX_NESTING: usize = 32;

#[derive(Debug, Default)]
pub struct Names<'a> {
    pub binds: HashSet<&'a str>,
    /// Names whose value it may alter in place, as `table[key] = 1` and `table.append(1)` do.
    pub changes: HashSet<&'a str>,
    pub reads: HashSet<&'a str>,
}

/// The same of one simple statement, in the order of its tokens and with repeats. One is reused for many statements.
#[derive(Default)]
struct Mentions<'a> {
    binds: Vec<&'a str>,
    changes: Vec<&'a str>,
    reads: Vec<&'a str>,
    /// Bound by a comprehension, a lambda or a pattern.
    inner: HashSet<&'a str>,
    /// Per open bracket: whether it is a call or a subscript, inside which nothing is a target.
    applied: Vec<bool>,
}

impl<'a> Names<'a> {
    /// `lines` are those of one top-level statement.
    pub fn of(lexed: &Lexed<'a>, lines: &[Line], syntax: Syntax) -> Self {
        let (mut names, of_definitions) = Self::of_block(lexed, lines, 0, syntax, &mut Mentions::default());
        names.reads.extend(of_definitions);
        names
    }

    /// Also returns, apart, what the functions and classes that it defines take from outside themselves.
    fn of_block(
        lexed: &Lexed<'a>,
        lines: &[Line],
        depth: usize,
        syntax: Syntax,
        own: &mut Mentions<'a>,
    ) -> (Self, HashSet<&'a str>) {
        let (mut block, mut of_definitions) = (Self::default(), HashSet::default());
        // Names that are certain to have been bound by now, each with the indentation within which that holds.
        let (mut certain, mut scopes) = (HashSet::default(), Vec::<(usize, &str)>::new());
        let mut rest = lines;
        while let Some(line) = rest.first() {
            let tokens = lexed.of(line);
            while let Some((_, name)) = scopes.pop_if(|(indent, _)| *indent > line.indent) {
                certain.remove(name);
            }
            if let Some(name) = defined_name(tokens).filter(|_| depth < MAX_NESTING) {
                let length = 1 + rest[1..].iter().take_while(|inner| inner.indent > line.indent).count();
                block.binds.insert(name);
                of_definitions.extend(free_names(lexed, &rest[..length], depth, syntax, own));
                rest = &rest[length..];
                continue;
            }
            let is_loop = tokens[0].text == "for";
            for (index, simple) in simple_statements(tokens).enumerate() {
                own.read(simple, syntax);
                block.reads.extend(own.reads.iter().filter(|name| !certain.contains(*name)));
                block.changes.extend(own.changes.iter().filter(|name| !certain.contains(*name)));
                let is_compound = simple.last().is_some_and(|last| last.text == ":");
                if index == 0 && !own.binds.is_empty() && (is_loop || !is_compound) && !simple.iter().any(is_augmenting)
                {
                    let new = own.binds.iter().filter(|name| certain.insert(**name));
                    scopes.extend(new.map(|name| (line.indent + usize::from(is_loop), *name)));
                }
                block.binds.extend(&own.binds);
            }
            rest = &rest[1..];
        }
        (block, of_definitions)
    }
}

impl<'a> Mentions<'a> {
    /// Replaces what it held.
    fn read(&mut self, tokens: &[Token<'a>], syntax: Syntax) {
        self.binds.clear();
        self.changes.clear();
        self.reads.clear();
        self.inner.clear();
        match tokens {
            [first, ..] if matches!(first.text, "import" | "from") => self.binds.extend(imported(tokens)),
            [_, rest @ ..] if is_case_clause(tokens) => {
                let (pattern, guard) = rest.split_at(rest.iter().position(|it| it.text == "if").unwrap_or(rest.len()));
                for (at, token) in pattern.iter().enumerate().filter(|(_, token)| token.is_identifier()) {
                    match (tokens[at].text, pattern.get(at + 1).map_or("", |next| next.text)) {
                        (".", _) | (_, "=") => {}
                        (_, "(" | ".") => self.reads.push(token.text),
                        _ => self.binds.push(token.text),
                    }
                }
                self.scan(guard, syntax);
                self.inner.extend(&self.binds);
            }
            // A declaration such as `rows: int` neither reads nor binds its name.
            [_, colon, annotation @ ..] if colon.text == ":" && !tokens.iter().any(assigns) => {
                self.scan(annotation, syntax)
            }
            _ => self.scan(tokens, syntax),
        }
        self.reads.retain(|name| !self.inner.contains(name));
    }

    fn scan(&mut self, tokens: &[Token<'a>], syntax: Syntax) {
        let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
        let value_start = tokens.iter().position(|token| token.text == "lambda").unwrap_or(tokens.len());
        let mut targets_end = tokens[..value_start].iter().rposition(assigns).unwrap_or(0);
        if let Some(colon) = tokens[..targets_end].iter().position(|token| token.depth == 0 && token.text == ":") {
            targets_end = colon;
        }
        self.applied.clear();
        let mut binder: Option<(&str, u16)> = None;
        for (index, token) in tokens.iter().enumerate() {
            let before = if index == 0 { "" } else { tokens[index - 1].text };
            match token.kind {
                TokenKind::Number => {}
                TokenKind::Open => self.applied.push(
                    index > 0 && (tokens[index - 1].kind == TokenKind::Close || tokens[index - 1].is_identifier()),
                ),
                TokenKind::Close => _ = self.applied.pop(),
                TokenKind::String => self.reads.extend((syntax.names_in_string)(token)),
                TokenKind::Operator if token.text == ":" && binder == Some(("lambda", token.depth)) => binder = None,
                TokenKind::Operator => {}
                TokenKind::Name if matches!(token.text, "for" | "lambda") => binder = Some((token.text, token.depth)),
                TokenKind::Name if token.text == "in" && binder == Some(("for", token.depth)) => binder = None,
                TokenKind::Name if !token.is_identifier() || before == "." => {}
                TokenKind::Name => {
                    let after = text(index + 1);
                    let is_whole = !matches!(after, "." | "[" | "(");
                    let is_target = index < targets_end && !self.applied.contains(&true);
                    if binder == Some(("for", 0)) && is_whole {
                        self.binds.push(token.text);
                    } else if binder.is_some() && is_whole && before != "=" {
                        self.inner.insert(token.text);
                    } else if before == "as" || after == ":=" || is_target && is_whole {
                        self.binds.push(token.text);
                    } else if after != "=" {
                        self.reads.push(token.text);
                        if is_target || index == 0 && matches!(after, "." | "[") {
                            self.changes.push(token.text);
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
    let is_header = line.first().is_some_and(|first| is_compound(first.text)) || is_case_clause(line);
    let colon = if is_header { line.iter().position(|token| token.depth == 0 && token.text == ":") } else { None };
    let (header, body) = line.split_at(colon.map_or(0, |colon| colon + 1));
    std::iter::once(header).chain(body.split(|token| token.text == ";")).filter(|tokens| !tokens.is_empty())
}

/// Whether `case` opens a clause of a `match` here, and is not a variable.
fn is_case_clause(line: &[Token]) -> bool {
    let colon = || line.iter().position(|token| token.depth == 0 && token.text == ":");
    line.first().is_some_and(|first| first.text == "case")
        && colon().is_some_and(|colon| colon > 1 && !line[..colon].iter().any(assigns))
}

/// The names that a function or a class takes from outside itself.
fn free_names<'a>(
    lexed: &Lexed<'a>,
    lines: &[Line],
    depth: usize,
    syntax: Syntax,
    own: &mut Mentions<'a>,
) -> HashSet<&'a str> {
    let (mut body, of_definitions) = Names::of_block(lexed, &lines[1..], depth + 1, syntax, own);
    let mut outer = HashSet::default();
    let mut parts = simple_statements(lexed.of(&lines[0]));
    let header = parts.next().unwrap_or_default();
    let mut parameters = HashSet::default();
    scan_header(header, &mut parameters, &mut outer);
    for simple in parts {
        own.read(simple, syntax);
        body.reads.extend(&own.reads);
        body.binds.extend(&own.binds);
    }
    let statements = lines.iter().flat_map(|line| simple_statements(lexed.of(line)));
    let globals = statements.filter(|simple| simple[0].text == "global").flatten();
    outer.extend(globals.filter(|token| token.is_identifier()).map(|token| token.text));
    // A method does not see the names of its class.
    if header[0].text == "class" {
        outer.extend(of_definitions);
    } else {
        body.reads.extend(of_definitions);
    }
    outer.extend(body.reads.iter().filter(|name| !body.binds.contains(*name) && !parameters.contains(*name)));
    outer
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
        item[alias..].iter().find(|token| token.kind == TokenKind::Name || token.text == "*").map(|token| token.text)
    };
    names.split(|token| token.text == ",").filter_map(bound).collect()
}

pub fn assigns(token: &Token) -> bool {
    let is_assignment = token.text.ends_with('=') && !matches!(token.text, "==" | "!=" | "<=" | ">=" | ":=");
    token.depth == 0 && token.kind == TokenKind::Operator && is_assignment
}

fn is_augmenting(token: &Token) -> bool {
    assigns(token) && token.text != "="
}

/// The names of a function's parameters, in order.
pub fn parameters<'a>(header: &[Token<'a>]) -> Vec<&'a str> {
    let list =
        header.iter().position(|token| token.text == "(" && token.depth == 0).map_or(&[][..], |at| &header[at..]);
    let list = &list[..list.iter().position(|token| token.text == ")" && token.depth == 0).unwrap_or(list.len())];
    let is_parameter = |pair: &&[Token]| {
        matches!(pair[0].text, "(" | "," | "*" | "**") && pair[1].depth == 1 && pair[1].is_identifier()
    };
    list.windows(2).filter(is_parameter).map(|pair| pair[1].text).collect()
}
