//! Gives the body of a function its opening, and a method its class.

use crate::code::braced::{Item, ItemKind, Source};
use crate::code::{TokenKind, edited};
use crate::grade::reply::notes::{Step, Steps};

/// `answer` as whole definitions that can stand where those of `shown` do.
pub fn definitions(answer: &Source, shown: &Source, entry: &str, steps: &mut Steps) -> String {
    let opened = shown.definition(entry).filter(|item| item.kind == ItemKind::Function && item.body.is_some());
    let closer = first_unmatched_closer(answer);
    let before_closer = &answer.text[..closer.unwrap_or(answer.text.len())];
    let head = Source::read(before_closer, answer.dialect);
    // A body may have a variable of its function's name.
    let defines_entry = head.all_items().iter().any(|item| item.name == entry && item.kind == ItemKind::Function);
    let code = match opened {
        _ if class_of(&head, shown).is_some() && closer.is_none_or(|at| answer.text[at..].trim() == "}") => {
            before_closer.to_owned()
        }
        Some(opened) if !defines_entry && (closer.is_some() || is_statements(&head)) => {
            steps.insert(Step::BodyCompleted);
            let tail = closer.map_or("", |at| &answer.text[at + 1..]);
            let function = format!("{} {{\n{}\n}}\n", shown.text_of(opened.header()), before_closer.trim_end());
            function + &helpers_in(tail, &head, steps)
        }
        _ => answer.text.to_owned(),
    };
    in_class(&Source::read(&code, answer.dialect), shown, steps).unwrap_or(code)
}

/// The byte at which a brace closes what the text has not opened.
fn first_unmatched_closer(source: &Source) -> Option<usize> {
    let mut open = 0_usize;
    for token in &source.tokens {
        match token.kind {
            TokenKind::Open => open += 1,
            TokenKind::Close if open == 0 => return (token.text == "}").then_some(token.start),
            TokenKind::Close => open -= 1,
            _ => {}
        }
    }
    None
}

/// Whether the text does something, and is not only definitions under other names.
fn is_statements(source: &Source) -> bool {
    let returns = source.tokens.iter().any(|token| token.text == "return" && token.depth == 0);
    let defines = |item: &Item| item.body.is_some() || item.kind == ItemKind::Import || item.kind == ItemKind::Function;
    returns || !source.items.iter().any(defines)
}

/// What a completion goes on to define and its body uses. The rest is the model's own tests and further examples.
fn helpers_in(tail: &str, body: &Source, steps: &mut Steps) -> String {
    let whole = Source::read(tail, body.dialect);
    let tail = Source::read(&tail[..first_unmatched_closer(&whole).unwrap_or(tail.len())], body.dialect);
    let is_definition = |item: &&Item| !matches!(item.kind, ItemKind::Other | ItemKind::Import) && item.name != "main";
    let offered: Vec<_> = tail.items.iter().filter(is_definition).collect();
    let names = body.names_in(0..body.tokens.len());
    let mut kept: Vec<_> = offered
        .iter()
        .filter(|it| names.contains(it.name))
        .take(50)
        .flat_map(|it| tail.with_needs(it, &offered))
        .collect();
    kept.sort_by_key(|item| item.tokens.start);
    kept.dedup_by_key(|item| item.tokens.start);
    let kept_tokens: usize = kept.iter().map(|item| item.tokens.len()).sum();
    if whole.tokens.iter().filter(|token| !matches!(token.text, "}" | ";")).count() > kept_tokens {
        steps.insert(Step::TailCut);
    }
    kept.iter().map(|item| format!("\n{}\n", tail.text_of(item.tokens.clone()))).collect()
}

/// The tokens that are no import or type, as the inside of a class, where JavaScript's methods can be read.
fn as_members(answer: &Source, class: &Item) -> String {
    let mut edits = Vec::new();
    for item in &answer.items {
        let qualifier = item.header().find(|&at| answer.has_at(at, &[class.name, "::"]) && answer.word(at + 3) == "(");
        match item.kind {
            ItemKind::Import | ItemKind::Type => edits.push(answer.blanked(item.tokens.clone())),
            // C++ may define a method apart from its class.
            ItemKind::Extension => edits.extend(qualifier.map(|at| answer.blanked(at..at + 2))),
            _ => {}
        }
    }
    edited(answer.text, edits)
}

/// The class or the like in `shown` of which the answer has methods, and no more.
pub fn class_of<'s, 'a>(answer: &Source, shown: &'s Source<'a>) -> Option<&'s Item<'a>> {
    let has_its_method = |class: &&Item| {
        let wrapped = format!("class Any {{\n{}\n}}", as_members(answer, class));
        let own = match answer.dialect.type_words.has("class") {
            true => Source::read(&wrapped, answer.dialect)
                .items
                .swap_remove(0)
                .members
                .iter()
                .filter(|it| it.body.is_some())
                .map(|it| it.name.to_owned())
                .collect(),
            false => answer
                .items
                .iter()
                .filter(|it| it.kind == ItemKind::Function)
                .map(|it| it.name.to_owned())
                .collect::<Vec<_>>(),
        };
        let is_method = |name: &String| {
            class.members.iter().any(|it| it.body.is_some() && it.name == name)
                && shown.items.iter().all(|it| it.name != name || it.name == class.name)
        };
        !class.name.is_empty() && own.iter().any(is_method)
    };
    let is_given = |class: &&Item| answer.items.iter().any(|it| it.kind == class.kind && it.name == class.name);
    shown.items.iter().filter(|class| !class.members.is_empty() && !is_given(class)).find(has_its_method)
}

fn in_class(answer: &Source, shown: &Source, steps: &mut Steps) -> Option<String> {
    let class = class_of(answer, shown)?;
    steps.insert(Step::ClassCompleted);
    let outside = answer.items.iter().filter(|item| matches!(item.kind, ItemKind::Import | ItemKind::Type));
    let outside: String = outside.map(|item| format!("{}\n", answer.text_of(item.tokens.clone()))).collect();
    let end = if shown.word(class.tokens.end - 1) == ";" { ";" } else { "" };
    Some(format!("{outside}{} {{\n{}\n}}{end}\n", shown.text_of(class.header()), as_members(answer, class)))
}

/// `answer` without the assertions and printing by which it tries itself, where a file may hold statements.
pub fn without_examples(answer: &Source, shown: &Source, steps: &mut Steps) -> String {
    let is_example = |item: &&Item| {
        let line = answer.on_one_line(item.tokens.clone());
        let is_shown = || shown.items.iter().any(|it| shown.on_one_line(it.tokens.clone()) == line);
        item.kind == ItemKind::Other && matches!(answer.word(item.tokens.start), "assert" | "console") && !is_shown()
    };
    let edits: Vec<_> =
        answer.items.iter().filter(is_example).map(|item| answer.blanked(item.tokens.clone())).collect();
    if !edits.is_empty() {
        steps.insert(Step::ExamplesDropped);
    }
    edited(answer.text, edits)
}
