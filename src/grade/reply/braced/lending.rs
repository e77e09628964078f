//! Gives an answer what it uses of the task's code and does not repeat.

use foldhash::HashSet;

use crate::code::braced::{Item, ItemKind, Source};
use crate::code::edited;

/// How many other blocks of a reply are searched for helpers, which keeps the work linear.
pub const MOST_LENDERS: usize = 8;

/// `answer` with the definitions of `other`, another block of its reply, that it or the tests use and that it lacks.
pub fn with_helpers(answer: &Source, other: &Source, asked: &[String]) -> String {
    let lent = needed(answer, other, asked, &HashSet::default());
    let helpers = other.items.iter().filter(|item| lent.contains(&item.tokens.start));
    let helpers: String = helpers.map(|item| format!("{}\n\n", other.text_of(item.tokens.clone()))).collect();
    let first = answer.items.iter().find(|item| item.kind != ItemKind::Import);
    let at = first.map_or(answer.text.len(), |item| answer.span(item.tokens.clone()).start);
    edited(answer.text, vec![(at..at, helpers)])
}

/// An answer that lacks nothing is left as it is. Any other takes the place of its definitions in `shown`.
pub fn completed(answer: &Source, shown: &Source, asked: &[String], removed: &HashSet<String>) -> String {
    let has_counterpart = answer.items.iter().any(|item| counterpart(answer, item, shown).is_some());
    if !has_counterpart || answer.open_brackets() > 0 {
        return answer.text.to_owned();
    }
    let lent = needed(answer, shown, asked, removed);
    let used = answer.names_in(0..answer.tokens.len());
    let is_used = |import: &Item| imported_names(shown, import).iter().any(|name| used.contains(name));
    let has_no_imports = answer.imports().next().is_none();
    let lacks_imports = shown.imports().any(|it| (has_no_imports || is_used(it)) && !clashes(shown, it, answer));
    let lacks_exports = !answer.items.iter().any(|item| exports(answer, item));
    let is_lent = |item: &Item| {
        lent.contains(&item.tokens.start) || lacks_exports && item.kind == ItemKind::Other && exports(shown, item)
    };
    // An answer that is one function often leaves out the word that makes it public.
    let lost_word = |item: &Item| {
        let word = shown.word(counterpart(answer, item, shown)?.tokens.start);
        (matches!(word, "export" | "pub") && !answer.mentions(word) && lacks_exports).then_some(word)
    };
    if !lacks_imports && !shown.items.iter().any(is_lent) && answer.items.iter().all(|it| lost_word(it).is_none()) {
        return answer.text.to_owned();
    }
    let text = |source: &Source, item: &Item| format!("{}\n", source.text_of(item.tokens.clone()));
    let (own_imports, mut own): (Vec<_>, Vec<_>) = answer.items.iter().partition(|it| it.kind == ItemKind::Import);
    let mut imports: Vec<_> =
        shown.imports().filter(|item| !clashes(shown, item, answer)).map(|item| text(shown, item)).collect();
    for import in own_imports.into_iter().map(|item| text(answer, item)) {
        imports.insert(if import.starts_with("package") { 0 } else { imports.len() }, import);
    }
    // In C a name must be declared before it is used, so both keep their order.
    let mut code = imports.concat();
    for item in shown.items.iter().filter(|item| item.kind != ItemKind::Import) {
        let place = own.iter().position(|it| counterpart(answer, it, shown).is_some_and(|it| it.tokens == item.tokens));
        let is_declaration = item.kind == ItemKind::Prototype
            && lent.iter().any(|&at| at > item.tokens.start)
            && !removed.contains(item.name);
        match place {
            Some(place) => {
                let next = own.iter().skip(place + 1).position(|it| counterpart(answer, it, shown).is_some());
                let end = next.map_or(own.len(), |_| place + 1);
                code.extend(own.drain(..end).map(|it| {
                    match lost_word(it).filter(|_| answer.word(it.tokens.start) != "#") {
                        Some(word) => format!("\n{word} {}", text(answer, it)),
                        None => format!("\n{}", text(answer, it)),
                    }
                }));
            }
            None if is_lent(item) || is_declaration => code += &format!("\n{}", text(shown, item)),
            None => {}
        }
    }
    code + &own.iter().map(|it| text(answer, it)).collect::<String>()
}

/// What tells an item from others: its name, or for methods that stand apart from their type, their header's names.
fn key<'a>(source: &Source<'a>, item: &Item<'a>) -> Vec<&'a str> {
    match item.kind {
        ItemKind::Import | ItemKind::Other | ItemKind::Prototype => Vec::new(),
        ItemKind::Extension => {
            let outer = source.outer_tokens(item.header()).into_iter().filter(|&at| source.is_identifier(at));
            [item.name].into_iter().chain(outer.map(|at| source.word(at))).collect()
        }
        _ => Vec::from_iter(Some(item.name).filter(|name| !name.is_empty())),
    }
}

pub fn counterpart<'s, 'a>(source: &Source, item: &Item, other: &'s Source<'a>) -> Option<&'s Item<'a>> {
    let own = key(source, item);
    other.items.iter().filter(|it| it.name == item.name).find(|it| !own.is_empty() && key(other, it) == own)
}

/// The first tokens of the items of `lender` that define what is used and that `answer` lacks.
fn needed(answer: &Source, lender: &Source, asked: &[String], removed: &HashSet<String>) -> HashSet<usize> {
    let own: HashSet<_> = answer.all_items().into_iter().map(|item| key(answer, item)).collect();
    let mut used = answer.names_in(0..answer.tokens.len());
    used.extend(asked.iter().map(String::as_str));
    let mut offered: Vec<_> = lender.items.iter().filter(|item| !own.contains(&key(lender, item))).collect();
    offered.retain(|item| !key(lender, item).is_empty() && !removed.contains(item.name) && !is_outline(lender, item));
    let mut lent = HashSet::default();
    let provides = |item: &Item, used: &HashSet<&str>| {
        // The values of an enum are used without its name.
        let is_enum = item.header().any(|at| lender.word(at) == "enum");
        let values = if is_enum { lender.names_in(item.tokens.clone()) } else { HashSet::default() };
        let names = key(lender, item).into_iter().skip(usize::from(item.kind == ItemKind::Extension));
        let members = item
            .members
            .iter()
            .filter(|it| it.body.is_some())
            .map(|it| it.name)
            .filter(|name| !own.contains(&vec![*name]));
        names
            .chain(members)
            .chain(values.into_iter().filter(|it| !lender.dialect.keywords.has(it)))
            .any(|name| used.contains(name))
    };
    while let Some(at) = offered.iter().position(|item| provides(item, &used)) {
        let item = offered.swap_remove(at);
        used.extend(lender.names_in(item.tokens.clone()));
        lent.insert(item.tokens.start);
    }
    lent
}

/// Whether the task shows `...` in place of the item's body or value.
pub fn is_outline(shown: &Source, item: &Item) -> bool {
    item.with_members().iter().any(|it| it.tokens.clone().rev().take(2).any(|at| shown.word(at) == "..."))
}

fn imported_names<'a>(source: &Source<'a>, import: &Item) -> Vec<&'a str> {
    let is_last =
        |at: &usize| source.is_identifier(*at) && matches!(source.word(at + 1), ";" | "," | "}" | "=" | "from");
    let is_named = !matches!(source.word(import.tokens.start), "using" | "package");
    import.tokens.clone().filter(|at| is_named && is_last(at)).map(|at| source.word(at)).collect()
}

/// As `module.exports = …` does.
fn exports(source: &Source, item: &Item) -> bool {
    let start = item.tokens.start;
    source.has_at(start, &["module", ".", "exports"]) || matches!(source.word(start), "exports" | "export")
}

/// Whether the answer has the import already, or has a name that it would bring in a second time.
fn clashes(shown: &Source, import: &Item, answer: &Source) -> bool {
    let line = shown.on_one_line(import.tokens.clone());
    let first = shown.word(import.tokens.start);
    let names = imported_names(shown, import);
    // Go lists its imports together, and adds those that are missing later.
    let is_list = shown.word(import.tokens.start + 1) == "("
        || shown.word(import.tokens.end - 1).ends_with('"') && names.is_empty() && first == "import";
    answer.items.iter().any(|item| match item.kind {
        ItemKind::Import if first == "package" || is_list => answer.word(item.tokens.start) == first,
        ItemKind::Import if answer.on_one_line(item.tokens.clone()) == line => true,
        ItemKind::Import => item.tokens.clone().any(|at| names.contains(&answer.word(at))),
        _ => names.contains(&item.name),
    })
}
