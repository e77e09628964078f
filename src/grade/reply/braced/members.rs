//! Gives a class the members that the task shows and that an answer leaves out.

use foldhash::HashSet;

use super::lending::{counterpart, is_outline};
use crate::code::braced::{Item, Source, comments};
use crate::code::edited;
use crate::grade::reply::notes::{Step, Steps};

/// How a comment says that it stands for code.
const SIGNS_OF_A_GAP: [&str; 6] = ["...", "…", "unchanged", "rest of", "same as", "existing"];

/// `used` are the names that the tests use. A class that lacks nothing is left as it is.
pub fn completed(
    answer: &Source,
    shown: &Source,
    used: &[String],
    removed: &HashSet<String>,
    steps: &mut Steps,
) -> String {
    let mut names = answer.names_in(0..answer.tokens.len());
    names.extend(used.iter().map(String::as_str));
    let all_comments = comments(answer.text, &answer.tokens);
    let is_wrapped = steps.contains(&Step::ClassCompleted);
    let mut edits = Vec::new();
    for class in answer.items.iter().filter(|item| answer.open_brackets() == 0 && !item.members.is_empty()) {
        let (Some(body), Some(original)) = (&class.body, counterpart(answer, class, shown)) else { continue };
        let inside = answer.tokens[body.start - 1].end()..answer.span(body.end..body.end).start;
        let is_kept = |member: &Item| !removed.contains(member.name) && !is_outline(shown, member);
        let is_lacking = |member: &&Item| is_kept(member) && class.members.iter().all(|own| own.name != member.name);
        let mut own_comments = all_comments.iter().filter(|it| inside.contains(&it.start));
        let has_gap = own_comments.any(|it| SIGNS_OF_A_GAP.iter().any(|sign| answer.text[it.clone()].contains(sign)));
        if is_wrapped || has_gap || original.members.iter().filter(is_lacking).any(|it| names.contains(it.name)) {
            steps.insert(Step::ClassCompleted);
            edits.push((inside, merged((answer, class), (shown, original), is_kept)));
        }
    }
    edited(answer.text, edits)
}

/// The members of the task's class in their order, each replaced by the answer's if it has one, and then the new ones.
fn merged(
    (answer, class): (&Source, &Item),
    (shown, original): (&Source, &Item),
    is_kept: impl Fn(&Item) -> bool,
) -> String {
    let mut own: Vec<_> = class.members.iter().collect();
    let mut text = String::new();
    for member in &original.members {
        let is_overloaded = original.members.iter().filter(|other| other.name == member.name).count() > 1;
        let replaces = |it: &&Item| match member.name {
            "" => answer.on_one_line(it.tokens.clone()) == shown.on_one_line(member.tokens.clone()),
            name => {
                it.name == name && (!is_overloaded || parameter_types(answer, it) == parameter_types(shown, member))
            }
        };
        // In C++, a label such as `public:` holds for the members after it too.
        let start = member.tokens.start;
        let has_label = matches!(shown.word(start), "public" | "private" | "protected") && shown.word(start + 1) == ":";
        let label = if has_label { shown.text_of(start..start + 2) } else { "" };
        text += &match own.iter().position(replaces) {
            Some(place) => format!("\n{label}\n{}\n", answer.text_of(own.remove(place).tokens.clone())),
            None if is_kept(member) => format!("\n{}\n", shown.text_of(member.tokens.clone())),
            None => format!("\n{label}\n"),
        };
    }
    text + &own.iter().map(|it| format!("\n{}\n", answer.text_of(it.tokens.clone()))).collect::<String>()
}

/// Each parameter without its last word, which is its name.
fn parameter_types(source: &Source, function: &Item) -> Vec<String> {
    let open = function.header().find(|&at| source.has_at(at, &[function.name, "("]));
    let parameters = open.into_iter().flat_map(|at| source.arguments(at + 1));
    parameters.map(|tokens| (tokens.start..tokens.end - 1).map(|at| source.word(at)).collect()).collect()
}
