//! The files that `caseforge new --folder` writes.

use crate::language::{Language, Starter};

/// `{id}` stands for the id as a TOML string, and `{name}` for the function.
const FIELDS: &str = r#"id = {id}
title = "Every fourth year counts as a leap year"
category = "Calendars"

# Cases that share either label stay in one split.
family = {id}
evaluation_group = {id}

# A model is shown these. Keep the cause out of `abstract`.
entry_point = "{name}"
contract = "{name}(year) says whether a year of the Gregorian calendar has 366 days."
abstract = "Some years get a 29 February that they do not have."

# For people only.
root_cause = "The rule for centuries is missing."
failed_approach = "Leaving out every century also leaves out those divisible by 400."
"#;

const TESTS: &str = r#"import unittest

# The stage under test is saved as solution.py, unless `module` in case.toml names another.
from solution import is_leap


class LeapYears(unittest.TestCase):
    def test_plain_year(self):
        self.assertEqual(is_leap(2023), False)

    def test_leap_year(self):
        self.assertEqual(is_leap(2024), True)

    def test_century(self):
        self.assertEqual(is_leap(1900), False)

    def test_fourth_century(self):
        self.assertEqual(is_leap(2000), True)
"#;

/// Each file's path in the folder, and its text. The tests need only the standard library.
pub fn starter_folder(id: &str, language: &Language) -> [(String, String); 5] {
    let extension = language.extension();
    let (starter, tests_path, [and, or]) = match language.support {
        Some(support) => (support.starter(), format!("tests.{extension}"), ["&&", "||"]),
        None => {
            let starter =
                Starter { entry_point: "is_leap", code: "def is_leap(year):\n    return RULE\n", tests: TESTS };
            (starter, "tests/test_solution.py".to_owned(), ["and", "or"])
        }
    };
    let stage = |name: &str, century_rule: &str| {
        (format!("{name}.{extension}"), starter.code.replace("RULE", &format!("year % 4 == 0{century_rule}")))
    };
    let fields = FIELDS.replace("{name}", starter.entry_point).replace("{id}", &toml::Value::from(id).to_string());
    [
        ("case.toml".to_owned(), fields),
        stage("broken", ""),
        stage("attempt", &format!(" {and} year % 100 != 0")),
        stage("fixed", &format!(" {and} (year % 100 != 0 {or} year % 400 == 0)")),
        (tests_path, starter.tests.to_owned()),
    ]
}
