//! How much finding a token tells, by how rare its kind is in code and in prose. An ordinary name weighs 1.

use super::lines::whole_lines;
use super::tokens::{Class, Family, Token, View};
use crate::code::braced::WordList;

/// What nearly every function has.
const EVERYWHERE: WordList = WordList(
    "= [ == if else for in return def class raise and or not is func function fn int void new := < > -> => of as None \
     null nil",
);
const USUAL: WordList = WordList(
    "len range isinstance str int list dict tuple set append get items keys values join split format push add size length \
     ValueError TypeError 0 1 True False true false try except + - * += != ++ && || ! & while elif",
);
/// How any program reads and prints.
const PYTHON_SCAFFOLDING: WordList = WordList("input print sys stdin stdout readline __name__");
/// That, and the types and calls that the languages with braces must spell out for any list, map or string.
const BRACED_SCAFFOLDING: WordList = WordList(
    "main scanf printf EOF cin cout endl System out in print println Scanner nextInt console log fmt Println Printf Scan \
     begin end vector string String List ArrayList Map HashMap Set HashSet Integer Double Long Character Boolean Vec \
     valueOf asList Arrays Collections stream iter into_iter collect unwrap clone to_string size_t",
);
const FILLERS: WordList = WordList(
    "the and for that with are not this from then else which function write return returns given def import typing list \
     str int float bool true false none example examples",
);

/// Programs for any problem read their input with the same few lines.
const READING_CALLS: [&str; 9] =
    ["input(", "stdin", "Stdin", "scanf(", "cin >>", "cin>>", "System.in", ".nextInt(", "Scan("];

pub fn weight(token: &Token, text: &str, view: View) -> f32 {
    let line = &text[whole_lines(text, token.start as usize..token.end as usize)];
    let is_reading = matches!(view, View::Code(_)) && READING_CALLS.iter().any(|call| line.contains(call));
    weight_of_kind(token, text, view) * if is_reading { 0.3 } else { 1.0 }
}

fn weight_of_kind(token: &Token, text: &str, view: View) -> f32 {
    let word = &text[token.start as usize..token.end as usize];
    match token.class {
        Class::Word if word.bytes().all(|byte| byte.is_ascii_digit()) => {
            if word.len() == 1 {
                0.3
            } else {
                0.8
            }
        }
        Class::Word if word.len() < 3 || FILLERS.has(&word.to_lowercase()) => 0.5,
        Class::Word => 1.0,
        Class::Literal if matches!(view, View::Literals(_)) => fixture_weight(word),
        _ if is_scaffolding(word, view) => 0.3,
        Class::Name => 1.0,
        _ if EVERYWHERE.has(word) => 0.7,
        _ if USUAL.has(word) => 1.2,
        Class::Literal if word.starts_with(['"', '\'', '`']) => 1.0 + word.len().min(24) as f32 / 6.0,
        Class::Literal | Class::Library => 2.5,
        Class::Keyword | Class::Operator => 1.8,
    }
}

fn is_scaffolding(word: &str, view: View) -> bool {
    let words = if view == View::Code(Family::Python) { PYTHON_SCAFFOLDING } else { BRACED_SCAFFOLDING };
    let is_format = word.starts_with('"')
        && word.contains(['%', '{'])
        && word.replace("\\n", "").chars().all(|it| "\"%{} .0123456789cdflsuv".contains(it));
    is_format || words.has(word)
}

/// Small numbers fill the tables and the tests of any project.
fn fixture_weight(word: &str) -> f32 {
    match word {
        _ if word.starts_with(['"', '\'', '`']) => (word.len().min(26) - 2) as f32 / 6.0 + 0.2,
        _ if word.starts_with(char::is_alphabetic) || word.len() == 1 => 0.25,
        _ => 0.4 * word.trim_end_matches(['0', '.']).len().clamp(1, 6) as f32,
    }
}

/// What it adds if a name is found as it is. Anybody would call something `i` or `result`.
pub fn weight_of_name(name: &str, view: View) -> f32 {
    if is_scaffolding(name, view) {
        return 0.0;
    }
    (name.trim_matches('_').len().saturating_sub(5).min(14)) as f32 * 0.6
}
