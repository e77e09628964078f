//! Finds fixtures that share a variable or a statement with the code under test.
//!
//! A *member* is a constant key or an attribute, such as `cases` in `SETUP["cases"]` or in `Config.cases`.

use foldhash::HashSet;

use crate::case::model::{Role, Stage};
use crate::code::{
    Module, Token, TokenKind, after_brackets, assigns, is_variable, parameters, simple_statements, text_at,
};

/// Words in the name of something that holds what the tests expect.
const FIXTURE_WORDS: [&str; 9] =
    ["cases", "expect", "expected", "fixture", "fixtures", "observations", "test", "tests", "want"];

/// Functions that a loop may put around what it goes through.
const ITERATION_HELPERS: [&str; 7] = ["enumerate", "iter", "list", "reversed", "sorted", "tuple", "zip"];

/// The variables that the report's `observations` are taken from.
pub fn report_variables<'a>(module: &Module<'a>) -> HashSet<&'a str> {
    let mut variables = HashSet::default();
    for index in module.indices() {
        for tokens in module.tokens(index).windows(3) {
            let is_key =
                tokens[0].word() == "observations" && tokens[0].depth > 0 && matches!(tokens[1].text, ":" | "=");
            if is_key && module.statements[index].names.reads.contains(tokens[2].text) {
                variables.insert(tokens[2].text);
            }
        }
    }
    variables
}

/// The statements taken for code that only set a member which the tests use and the code cannot, each with the
/// variable that it belongs to. These are fixtures, and the code does without them.
pub fn fixture_members<'a>(stage: &Stage<'a>) -> Vec<(usize, &'a str)> {
    let module = &stage.module;
    let code = stage.code();
    let mut found = Vec::new();
    for &index in code.iter().filter(|&&index| module.statements[index].is_action()) {
        let statement = &module.statements[index];
        let [holder] = statement.changes().collect::<Vec<_>>()[..] else { continue };
        let Some(member) = only_member(module.tokens(index), holder) else { continue };
        if !uses_member(module, stage.tests(), member) {
            continue;
        }
        let is_same_kind = |other: usize| {
            module.statements[other].names.changes.contains(holder)
                && only_member(module.tokens(other), holder).is_some_and(|its| its.name == member.name)
        };
        let others = || code.iter().copied().filter(|&other| !is_same_kind(other));
        // Statements that merely bind the holder may give the member a first, empty value.
        let users = || {
            others().filter(|&other| {
                module.statements[other].defines.is_some() || module.statements[other].names.reads.contains(holder)
            })
        };
        let is_mentioned = users().any(|other| mentions(module.tokens(other), member.name) > 0);
        let is_reached = member.is_key && users().any(|other| uses_any_key(module.tokens(other), holder));
        let binds_for_code =
            statement.binds().any(|name| others().any(|it| module.statements[it].names.reads.contains(name)));
        if !is_mentioned && !is_reached && !binds_for_code {
            found.push((index, holder));
        }
    }
    found
}

/// A name of the code under test through which the tests get their fixtures, if there is one.
/// Only statements of the roles for which `is_suspect` holds are looked at.
pub fn fixture_holder<'a>(stage: &Stage<'a>, is_suspect: impl Fn(Role) -> bool) -> Option<&'a str> {
    let module = &stage.module;
    let in_tests = stage.names_in_tests();
    let reports = report_variables(module);
    for index in stage.with_role(|role| role.is_code() && is_suspect(role)) {
        let statement = &module.statements[index];
        let mut names: Vec<_> = statement.binds().filter(|name| in_tests.contains(name)).collect();
        names.sort_unstable();
        for name in names.into_iter().filter(|_| !statement.is_import && !stage.picks_fixtures(index)) {
            let data = data_of(stage, index, name);
            let is_variable = statement.defines.is_none();
            let is_holder = reports.contains(name)
                || is_variable && is_named_like_fixtures(name) && data.iter().any(|tokens| has_literal(tokens))
                || is_variable && is_stowaway(stage, index, name)
                || has_fixture_member(stage, name, &data)
                || is_source_of_cases(stage, name, &data);
            if is_holder {
                return Some(name);
            }
        }
    }
    None
}

#[derive(Clone, Copy)]
struct Member<'a> {
    name: &'a str,
    is_key: bool,
}

/// The member that is taken of the token at `at`, as in `x.rows`, `x["rows"]`, `x.get("rows")` or `x()["rows"]`.
fn member_after<'a>(tokens: &[Token<'a>], at: usize) -> Option<Member<'a>> {
    let is_constant = |token: &Token| matches!(token.kind, TokenKind::String | TokenKind::Number);
    match tokens.get(at + 1..)? {
        [open, close, ..] if open.text == "(" && close.text == ")" => member_after(tokens, at + 2),
        [dot, get, _, key, ..] if dot.text == "." && get.text == "get" && is_constant(key) => {
            Some(Member { name: key.word(), is_key: true })
        }
        [dot, attribute, ..] if dot.text == "." => Some(Member { name: attribute.text, is_key: false }),
        [open, key, close, ..] if open.text == "[" && close.text == "]" && is_constant(key) => {
            Some(Member { name: key.word(), is_key: true })
        }
        _ => None,
    }
}

fn uses_of<'t>(tokens: &'t [Token], name: &'t str) -> impl Iterator<Item = usize> + 't {
    (0..tokens.len()).filter(move |&at| tokens[at].text == name && is_variable(tokens, at))
}

/// The member of `holder` that the tokens use, if they use just one and nothing else of it.
fn only_member<'a>(tokens: &[Token<'a>], holder: &str) -> Option<Member<'a>> {
    let members: Vec<_> = uses_of(tokens, holder).map(|at| member_after(tokens, at)).collect::<Option<_>>()?;
    let first = *members.first()?;
    let is_method_call = !first.is_key && uses_of(tokens, holder).any(|at| text_at(tokens, at + 3) == "(");
    if is_method_call || members.iter().any(|member| member.name != first.name) { None } else { Some(first) }
}

/// Whether the tokens use `holder` in a way that can reach any of its keys.
fn uses_any_key(tokens: &[Token], holder: &str) -> bool {
    uses_of(tokens, holder).any(|at| member_after(tokens, at).is_none_or(|member| !member.is_key))
}

/// Whether one of `statements` takes this member of anything.
fn uses_member(module: &Module, statements: impl IntoIterator<Item = usize>, member: Member) -> bool {
    statements.into_iter().any(|index| {
        let tokens = module.tokens(index);
        let is_owner = |at: usize| tokens[at].is_identifier() || tokens[at].kind == TokenKind::Close;
        (0..tokens.len()).any(|at| is_owner(at) && member_after(tokens, at).is_some_and(|it| it.name == member.name))
    })
}

fn mentions(tokens: &[Token], word: &str) -> usize {
    tokens.iter().filter(|token| token.word() == word).count()
}

fn is_named_like_fixtures(name: &str) -> bool {
    name.to_lowercase().split(['_', ' ', '-']).any(|word| FIXTURE_WORDS.contains(&word))
}

fn has_literal(tokens: &[Token]) -> bool {
    let is_literal = |token: &Token| matches!(token.kind, TokenKind::String | TokenKind::Number);
    tokens.iter().any(|token| is_literal(token) || matches!(token.text, "True" | "False"))
}

/// The tokens of the code under test that put data into `name`, which the statement `binder` binds.
fn data_of<'a>(stage: &Stage<'a>, binder: usize, name: &str) -> Vec<Vec<Token<'a>>> {
    let module = &stage.module;
    let mut data = Vec::new();
    let is_function = module.statements[binder].defines.is_some() && !module.is_class(binder);
    if !(module.is_enum(binder) || is_function && !parameters(module.header(binder)).is_empty()) {
        data.push(module.unfolded(module.tokens(binder)).into_owned());
    }
    let code = stage.code();
    let writes = |index: usize| {
        let tokens = module.tokens(index);
        module.statements[index].names.reads.contains(name)
            && uses_of(tokens, name).any(|at| matches!(text_at(tokens, at + 1), "." | "["))
    };
    let writers: Vec<_> =
        code.iter().filter(|&&it| writes(it)).filter_map(|&it| module.statements[it].defines).collect();
    for &index in code.iter().filter(|&&index| index != binder && module.statements[index].is_action()) {
        if module.statements[index].reads().any(|read| read == name || writers.contains(&read)) {
            data.push(module.unfolded(module.tokens(index)).into_owned());
        }
    }
    for &index in &code {
        let writing = module.decorators(index).filter(|line| writers.contains(&text_at(line, 1)));
        data.extend(writing.map(|line| module.unfolded(line).into_owned()));
    }
    data
}

/// Whether only the tests read `name`, and its data came along with the code because one statement binds both.
fn is_stowaway(stage: &Stage, index: usize, name: &str) -> bool {
    let module = &stage.module;
    let is_bound_by_tests = stage.tests().into_iter().any(|test| module.statements[test].names.binds.contains(name));
    let is_read_by_code = stage.code().into_iter().any(|code| module.statements[code].names.reads.contains(name));
    let has_brackets =
        module.tokens(index).iter().any(|token| token.text == "[" || token.text == "(" || token.text == "{");
    module.statements[index].binds().count() > 1 && has_brackets && !is_read_by_code && !is_bound_by_tests
}

/// Whether the tests take a member of `name` that the code only defines, and that is bracketed data or is so named.
fn has_fixture_member(stage: &Stage, name: &str, data: &[Vec<Token>]) -> bool {
    let module = &stage.module;
    let mut members = Vec::new();
    for tokens in stage.tests().into_iter().map(|index| module.tokens(index)) {
        members.extend(uses_of(tokens, name).filter_map(|at| member_after(tokens, at)));
    }
    members.into_iter().any(|member| {
        let in_code = |index: usize| mentions(&module.unfolded(module.tokens(index)), member.name);
        let is_fixture = |tokens: &Vec<Token>| {
            let Some(value) = value_of_member(tokens, member.name) else { return false };
            has_literal(value) && (value[0].kind == TokenKind::Open || is_named_like_fixtures(member.name))
        };
        data.iter().any(is_fixture) && stage.code().into_iter().map(in_code).sum::<usize>() == 1
    })
}

/// What follows `"member":`, `member =` or `["member"] =`, as far as its first token or bracket reaches.
fn value_of_member<'t, 'a>(tokens: &'t [Token<'a>], member: &str) -> Option<&'t [Token<'a>]> {
    let at = tokens.iter().position(|token| token.word() == member)?;
    let start = match (text_at(tokens, at + 1), text_at(tokens, at + 2)) {
        _ if at > 0 && tokens[at - 1].text == "def" => return None,
        ("]", "=") => at + 3,
        (":" | "=", _) => at + 2,
        _ => return None,
    };
    let end = if tokens.get(start)?.kind == TokenKind::Open { after_brackets(tokens, start) } else { start + 1 };
    Some(&tokens[start..end])
}

/// Whether the tests loop over the data of `name` and take its items apart, as they do with pairs of an argument and
/// an expected value.
fn is_source_of_cases(stage: &Stage, name: &str, data: &[Vec<Token>]) -> bool {
    let module = &stage.module;
    let has_data = |tokens: &Vec<Token>| has_literal(tokens) && tokens.iter().any(|it| it.kind == TokenKind::Open);
    if !data.iter().any(has_data) {
        return false;
    }
    let is_definition = module.statements.iter().any(|statement| statement.defines == Some(name));
    let tests = stage.tests();
    let mut aliases = HashSet::from_iter([name]);
    let is_taken = |expression: &[Token], aliases: &HashSet<&str>| {
        heads(expression).into_iter().any(|at| {
            if expression[at].text != name {
                return aliases.contains(expression[at].text);
            }
            // A member that the code's statements do not name was put there by the tests themselves.
            let is_named_key = |member: &Member| member.is_key && member.name.parse::<usize>().is_err();
            let member = member_after(expression, at)
                .filter(|it| is_named_key(it) || !it.is_key && text_at(expression, at + 3) != "(");
            let is_set_by_tests =
                member.is_some_and(|member| data.iter().all(|tokens| mentions(tokens, member.name) == 0));
            !is_set_by_tests && (!is_definition || takes_data_member(expression, at))
        })
    };
    for simple in tests.iter().flat_map(|&index| module.lines(index)).flat_map(|(_, line)| simple_statements(line)) {
        match simple {
            [target, equals, value @ ..] if assigns(equals) && is_taken(value, &aliases) => {
                _ = aliases.insert(target.text)
            }
            _ => {}
        }
        // A function of the tests that is handed nothing but the data.
        for open in (1..simple.len()).filter(|&open| simple[open].text == "(") {
            let argument = &simple[open + 1..after_brackets(simple, open).max(open + 1)];
            let is_single = !argument.iter().any(|token| token.text == "," && token.depth == simple[open].depth + 1);
            let function = module.definition_of(simple[open - 1].text).filter(|function| tests.contains(function));
            if let Some(function) = function.filter(|_| is_single && is_taken(argument, &aliases)) {
                aliases.extend(parameters(module.header(function)).first());
            }
        }
    }
    tests.iter().any(|&index| {
        let tokens = module.tokens(index);
        let looks_up = aliases.iter().any(|alias| uses_of(tokens, alias).any(|at| is_computed_key(tokens, at + 1)));
        loops(tokens).any(|(targets, source)| {
            let is_taken_apart = |at: usize| {
                matches!(text_at(tokens, at + 1), "[" | ".")
                    || at > 0 && matches!(tokens[at - 1].text, "*" | "**" | "=")
            };
            // In `for day, number in zip(DAYS, [1, 2])`, the items of `DAYS` are arguments and nothing more.
            let is_zipped = matches!(source, [zip, _, first, comma, rest @ ..]
                if zip.text == "zip" && first.text == name && comma.text == "," && !is_taken(rest, &aliases))
                && targets.first().is_some_and(Token::is_identifier);
            let items = if is_zipped { &targets[..1] } else { targets };
            let is_unpacked = items.len() > 1 || items.iter().any(|it| uses_of(tokens, it.text).any(is_taken_apart));
            is_taken(source, &aliases) && (is_unpacked || looks_up)
        })
    })
}

fn is_computed_key(tokens: &[Token], open: usize) -> bool {
    text_at(tokens, open) == "[" && tokens.get(open + 1).is_some_and(Token::is_identifier)
}

/// For a function or class at `at`: whether the expression takes stored data of it, and calls nothing with arguments.
fn takes_data_member(expression: &[Token], at: usize) -> bool {
    member_after(expression, at)
        .is_some_and(|member| member.is_key || text_at(expression, at + 1) == "." && text_at(expression, at + 3) != "(")
}

/// The positions of the variables whose items an expression gives: `a` and `b` in `[enumerate(a.items()) + b]`.
fn heads(expression: &[Token]) -> Vec<usize> {
    let mut heads = Vec::new();
    // The depths inside the brackets that only wrap or list what is looped over.
    let mut wrappers = Vec::from_iter(expression.first().map(|first| first.depth));
    let mut expects_head = true;
    for (at, token) in expression.iter().enumerate() {
        wrappers.retain(|&depth| depth <= token.depth);
        let follows_helper = at > 0 && ITERATION_HELPERS.contains(&expression[at - 1].text);
        if expects_head && (token.text == "[" || token.text == "(" && follows_helper) {
            wrappers.push(token.depth + 1);
        } else if !(expects_head && ITERATION_HELPERS.contains(&token.text)) {
            if expects_head && token.is_identifier() {
                heads.push(at);
            }
            expects_head = matches!(token.text, "," | "+" | "*") && wrappers.contains(&token.depth);
        }
    }
    heads
}

/// The targets and the source of each `for`, in a statement or in a comprehension.
fn loops<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = (&'t [Token<'a>], &'t [Token<'a>])> {
    (0..tokens.len()).filter(|&at| tokens[at].text == "for").filter_map(|at| {
        let depth = tokens[at].depth;
        let rest = &tokens[at + 1..];
        let (targets, source) = rest.split_at(rest.iter().position(|token| token.text == "in")?);
        let ends =
            |token: &Token| token.depth < depth || token.depth == depth && matches!(token.text, ":" | "if" | "for");
        Some((targets, &source[1..source.iter().position(ends).unwrap_or(source.len()).max(1)]))
    })
}
