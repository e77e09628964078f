//! The languages that a record may name.

/// As a dataset spells it.
pub const PYTHON: &str = "python";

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
    let name = without_version(spelling);
    LANGUAGES.iter().find(|(_, spellings)| spellings.contains(&name.as_str())).map(|(usual, _)| *usual)
}

pub fn is_python(spelling: &str) -> bool {
    let is_python_2 = spelling.trim_start_matches(|it: char| !it.is_ascii_digit()).starts_with('2');
    [PYTHON, "py", "cpython"].contains(&without_version(spelling).as_str()) && !is_python_2
}

fn without_version(spelling: &str) -> String {
    spelling.trim().trim_end_matches(|it: char| it.is_ascii_digit() || " .-".contains(it)).to_lowercase()
}
