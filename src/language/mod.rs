//! The languages that a case may be written in. A new one is a folder here, and a line in [`ALL`].
//!
//! A language says what to build and start, and how to read what comes back. It runs no code of a case itself.

mod c;
mod cpp;
mod finding;
mod go;
mod java;
mod javascript;
mod loose;
mod python;
mod report;
mod rust;
mod support;

pub use python::PYTHON;
pub use report::{Finding, Marks, Report};
pub use support::{Language, NoPlan, Plan, Sources, Starter, Support};

pub static ALL: &[&Language] = &[&PYTHON, &javascript::JAVASCRIPT, &java::JAVA, &go::GO, &c::C, &cpp::CPP, &rust::RUST];

impl Language {
    /// The language that `spelling` means, with or without a version, as in `C++17` or `Java 21`.
    pub fn spelt(spelling: &str) -> Option<&'static Language> {
        let name =
            spelling.trim().trim_end_matches(|it: char| it.is_ascii_digit() || " .-".contains(it)).to_lowercase();
        let language = *ALL.iter().find(|it| it.id == name || it.spellings.contains(&name.as_str()))?;
        let is_version_2 = spelling.trim_start_matches(|it: char| !it.is_ascii_digit()).starts_with('2');
        (!(language.is_python() && is_version_2)).then_some(language)
    }

    /// Every `id`, for a message.
    pub fn listed() -> String {
        ALL.iter().map(|language| language.id).collect::<Vec<_>>().join(", ")
    }
}

impl Default for &'static Language {
    fn default() -> Self {
        &PYTHON
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_is_known_by_any_usual_spelling() {
        let spellings = [
            ("C++17", Some("cpp")),
            ("C++20", Some("cpp")),
            ("Java 21", Some("java")),
            ("Node.js", Some("javascript")),
            ("golang", Some("go")),
            ("C99", Some("c")),
            ("Python 3.11", Some("python")),
            ("python2.7", None),
            ("C#", None),
        ];
        for (spelling, id) in spellings {
            assert_eq!(Language::spelt(spelling).map(|it| it.id), id, "{spelling}");
        }
    }
}
