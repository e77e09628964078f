//! The parts of a source that are compared with those of other sources.

use foldhash::HashSet;

use super::item::{Item, ItemKind};
use super::source::Source;
use crate::code::fingerprint::NormalCode;

/// A shorter function beside others, such as a getter, is found in too much unrelated code to link by.
const FEWEST_TOKENS: usize = 40;

/// All of the code, and then the entry point and each large function that no other uses, with what they need.
pub fn linked<'a>(source: &Source<'a>, entry_point: &str) -> Vec<NormalCode<'a>> {
    let mut all: Vec<_> = source.items.iter().collect();
    let offered = definitions(source);
    let readers: Vec<_> = source.all_items().into_iter().filter(|item| is_input_reader(source, item)).collect();
    if !readers.is_empty() && source.definition("main").is_some() {
        all = offered
            .iter()
            .copied()
            .filter(|item| !readers.iter().any(|it| it.tokens.contains(&item.tokens.start)))
            .collect();
    }
    let size = |piece: &[&Item]| piece.iter().map(|item| item.tokens.len()).sum::<usize>();
    // Programs for different problems share their helpers, so there only what makes up much of the code counts.
    let is_program = offered.iter().any(|item| item.name == "main" && item.tokens.len() >= FEWEST_TOKENS);
    let least = if is_program { size(&offered) / 2 } else { 0 }.max(FEWEST_TOKENS);
    let outermost = outermost(source);
    let is_entry =
        |item: &Item| item.name == entry_point || outermost.len() == 1 && !is_program && item.name == outermost[0].name;
    let mut pieces = vec![all];
    for item in &offered {
        if is_entry(item) || outermost.iter().any(|it| it.tokens == item.tokens) {
            let piece = source.with_needs(item, &offered);
            pieces.extend((is_entry(item) || size(&piece) >= least).then_some(piece));
        }
    }
    let mut seen = HashSet::default();
    pieces.retain(|piece| {
        let linked = piece.iter().filter(|item| !matches!(item.kind, ItemKind::Import | ItemKind::Prototype));
        seen.insert(linked.map(|item| item.tokens.clone()).collect::<Vec<_>>())
    });
    pieces.iter().map(|piece| source.normal_code(piece)).collect()
}

/// Whether the item is a class that only reads input. Contest programs for any problem carry the same one.
fn is_input_reader(source: &Source, item: &Item) -> bool {
    let has = |words: &str| item.tokens.clone().any(|at| words.split(' ').any(|word| word == source.word(at)));
    let functions = item.members.iter().filter(|member| member.kind == ItemKind::Function).count();
    item.kind == ItemKind::Type
        && functions >= 3
        && has("BufferedReader InputStream DataInputStream")
        && !has("main print println printf write solve")
}

/// Each definition with what it needs.
pub fn each_definition<'a>(source: &Source<'a>) -> Vec<NormalCode<'a>> {
    let offered = definitions(source);
    offered.iter().map(|item| source.normal_code(&source.with_needs(item, &offered))).collect()
}

/// What has a name and no members: the top level, but with a class's members in its place.
pub fn definitions<'s, 'a>(source: &'s Source<'a>) -> Vec<&'s Item<'a>> {
    let is_definition = |item: &&Item| {
        let is_other = matches!(item.kind, ItemKind::Import | ItemKind::Prototype | ItemKind::Other);
        !is_other && !item.name.is_empty() && item.members.is_empty()
    };
    source.all_items().into_iter().filter(is_definition).collect()
}

/// The functions that nothing else uses but `main`, which is not among them.
pub fn outermost<'s, 'a>(source: &'s Source<'a>) -> Vec<&'s Item<'a>> {
    let mut offered = definitions(source);
    offered.retain(|item| item.name != "main");
    let mut used = HashSet::default();
    for item in &offered {
        used.extend(source.names_in(item.tokens.clone()).into_iter().filter(|name| *name != item.name));
    }
    offered.retain(|item| item.kind == ItemKind::Function && !used.contains(item.name));
    offered
}
