//! The languages other than Python that a record may name.

/// Each language's usual name, and the spellings that mean it, in lower case.
const LANGUAGES: [(&str, &[&str]); 6] = [
    ("JavaScript", &["javascript", "js", "node", "nodejs", "node.js", "ecmascript"]),
    ("Java", &["java"]),
    ("Go", &["go", "golang"]),
    ("C", &["c"]),
    ("C++", &["cpp", "c++", "cxx", "cc"]),
    ("Rust", &["rust", "rs"]),
];

/// The usual name of the language that `spelling` means, with or without a version, as in `C++17` or `Java 21`.
pub fn other_language(spelling: &str) -> Option<&'static str> {
    let spelling = spelling.trim().to_lowercase();
    let name = spelling.trim_end_matches(|character: char| character.is_ascii_digit() || " .-".contains(character));
    LANGUAGES.iter().find(|(_, spellings)| spellings.contains(&name)).map(|(usual, _)| *usual)
}
