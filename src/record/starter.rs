//! The record that `caseforge new` writes.

use crate::case::{ATTEMPT, BROKEN, FIXED};
use crate::pyjson::{Object, Value};

const FIXED_SOURCE: &str = include_str!("starter.py");
const CENTURY_RULE: &str = " and (year % 100 != 0 or year % 400 == 0)";

/// It has no hashes, so that its sources can be edited freely; `verify --rehash --write` adds them.
pub fn starter(id: &str) -> Object {
    let stage = |rule| Value::from(Object::from([("source", FIXED_SOURCE.replace(CENTURY_RULE, rule).into())]));
    let stages = [(BROKEN, stage("")), (ATTEMPT, stage(" and year % 100 != 0")), (FIXED, stage(CENTURY_RULE))];
    Object::from([
        ("id", id.into()),
        ("title", "Every fourth year counts as a leap year".into()),
        ("category", "Calendars".into()),
        ("family", id.into()),
        ("evaluation_group", id.into()),
        ("variant", Value::Int(1)),
        ("contract", "solve(year) says whether a year of the Gregorian calendar has 366 days.".into()),
        ("abstract", "Some years get a 29 February that they do not have.".into()),
        ("root_cause", "The rule for centuries is missing.".into()),
        ("failed_approach", "Leaving out every century also leaves out those divisible by 400.".into()),
        ("implementations", Object::from(stages).into()),
    ])
}
