//! Python, the language of a record that names none.

use super::support::Language;

pub static PYTHON: Language = Language {
    id: "python",
    name: "Python",
    spellings: &["py", "cpython"],
    extensions: &["py"],
    header_extensions: &[],
    main_modules: &["solution", "main", "__main__"],
    support: None,
};
