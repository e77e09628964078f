//! A condition on one field, such as `category=parsing|dates` or `created>=2025-01-01`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::date::{Period, period_of, period_of_count};
use super::field::{FieldPath, LANGUAGE, text_of};
use crate::language::Language;
use crate::pyjson::{Object, Value};
use crate::record::Tier;
use crate::text::excerpt;

/// Stands for the value of a condition on a withheld field.
const WITHHELD: &str = "(withheld)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Operator {
    Equal,
    Unequal,
    AtLeast,
    AtMost,
    Above,
    Below,
}

/// An operator is written with its first sign.
const SIGNS: [(&str, Operator); 7] = [
    ("=", Operator::Equal),
    ("!=", Operator::Unequal),
    (">=", Operator::AtLeast),
    ("<=", Operator::AtMost),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("==", Operator::Equal),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Condition {
    pub field: FieldPath,
    operator: Operator,
    operand: String,
    /// Whether a public dataset must leave out its value.
    pub is_withheld: bool,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage =
            || format!("{text:?} is not FIELD=A|B, FIELD!=A, FIELD>=A or FIELD<A; in a shell, put it in quotes");
        let (field, rest) = text.split_at(text.find(['=', '!', '<', '>']).ok_or_else(usage)?);
        let signs = SIGNS.iter().filter(|(sign, _)| rest.starts_with(sign));
        let &(sign, operator) = signs.max_by_key(|(sign, _)| sign.len()).ok_or_else(usage)?;
        let operand = rest[sign.len()..].trim().to_owned();
        let condition = Self { field: field.parse()?, operator, is_withheld: operand == WITHHELD, operand };
        if condition.alternatives().any(str::is_empty) {
            return Err(format!("{text:?} lacks a value"));
        }
        if condition.is_range() && !condition.is_withheld && number_of(&condition.operand).is_none() {
            let period = period_of(&condition.operand).map_err(|cause| ambiguous(&condition.operand, &cause))?;
            period
                .ok_or_else(|| format!("{:?} is neither a number nor a date such as 2025-01-31", condition.operand))?;
        }
        Ok(condition)
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Condition> for String {
    fn from(condition: Condition) -> Self {
        condition.to_string()
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = SIGNS.iter().find(|(_, operator)| *operator == self.operator).map_or("", |(sign, _)| sign);
        write!(formatter, "{}{sign}{}", self.field, self.operand)
    }
}

impl Condition {
    pub fn without_value(&self) -> Self {
        Self { operand: WITHHELD.to_owned(), is_withheld: true, ..self.clone() }
    }

    pub fn has_value(&self) -> bool {
        self.operand != WITHHELD
    }

    pub fn shown_in(&self, tier: Tier) -> Self {
        if self.is_withheld && tier == Tier::Public { self.without_value() } else { self.clone() }
    }

    pub fn is_range(&self) -> bool {
        !matches!(self.operator, Operator::Equal | Operator::Unequal)
    }

    /// The values that `=` or `!=` names.
    pub fn alternatives(&self) -> impl Iterator<Item = &str> {
        self.operand.split('|').map(str::trim)
    }

    /// Of a list, one item is enough. A record without the field meets only `!=`.
    pub fn holds_for(&self, record: &Object) -> Result<bool, String> {
        if !self.is_range() {
            return Ok(self.named_values_in(record)?.is_empty() == (self.operator == Operator::Unequal));
        }
        let mut holds = false;
        for value in self.field.values(record) {
            holds |= self.admits(order(&value, &self.operand)?);
        }
        Ok(holds)
    }

    /// Those of its alternatives that the record has.
    pub fn named_values_in(&self, record: &Object) -> Result<Vec<&str>, String> {
        let mut named = Vec::new();
        for value in self.field.values(record) {
            for alternative in self.alternatives() {
                let language = Language::spelt(alternative).filter(|_| self.field.as_str() == LANGUAGE);
                if equals(&value, language.map_or(alternative, |language| language.id))? {
                    named.push(alternative);
                }
            }
        }
        Ok(named)
    }

    /// Whether both bound one field from the same side, and this one lets less through.
    pub fn is_tighter_than(&self, other: &Self) -> bool {
        let is_lower_bound = |it: &Self| matches!(it.operator, Operator::AtLeast | Operator::Above);
        let tighter = if is_lower_bound(self) { Ordering::Greater } else { Ordering::Less };
        self.field == other.field
            && self.is_range()
            && other.is_range()
            && is_lower_bound(self) == is_lower_bound(other)
            && order(&self.operand.as_str().into(), &other.operand) == Ok(tighter)
    }

    fn admits(&self, order: Ordering) -> bool {
        match self.operator {
            Operator::Equal => order.is_eq(),
            Operator::Unequal => order.is_ne(),
            Operator::AtLeast => order.is_ge(),
            Operator::AtMost => order.is_le(),
            Operator::Above => order.is_gt(),
            Operator::Below => order.is_lt(),
        }
    }
}

/// Text is equal only to the same text, since `007` and `3.10` may be names. A date equals the day that it is in.
fn equals(value: &Value, operand: &str) -> Result<bool, String> {
    let text = text_of(value);
    if text == operand {
        return Ok(true);
    }
    if value.as_bool().is_some() || matches!(&*text, "True" | "False" | "TRUE" | "FALSE") {
        return Ok(text.eq_ignore_ascii_case(operand));
    }
    if number_of(operand).is_some() {
        let is_whole_float = text.strip_suffix(".0") == Some(operand);
        let is_number = !matches!(value, Value::Text(_)) && number_of(&text).is_some();
        let is_in_year = operand.len() == 4 && number_of(&text).is_none() && matches!(period_of(&text), Ok(Some(_)));
        return Ok(is_whole_float || (is_number || is_in_year) && order(value, operand)?.is_eq());
    }
    let is_date = |text: &str| period_of(text) != Ok(None) || number_of(text).and_then(period_of_count).is_some();
    Ok(matches!(period_of(operand), Ok(Some(_))) && is_date(&text) && order(value, operand)?.is_eq())
}

/// Where a value lies from a number, or from the period of a date.
fn order(value: &Value, operand: &str) -> Result<Ordering, String> {
    let text = text_of(value);
    if let (Ok(left), Ok(right)) = (text.parse::<i128>(), operand.parse::<i128>()) {
        return Ok(left.cmp(&right));
    }
    if let (Some(left), Some(right)) = (number_of(&text), number_of(operand)) {
        return Ok(left.partial_cmp(&right).unwrap_or(Ordering::Equal));
    }
    let shown = excerpt(&text, 60);
    let Some(bound) = period_of(operand).ok().flatten() else { return Err(format!("{shown:?} is not a number")) };
    let own = period_of(&text).map_err(|cause| ambiguous(&shown, &cause))?;
    let Some(Period { start, end }) = own.or_else(|| period_of_count(number_of(&text)?)) else {
        let kind = if number_of(operand).is_some() { "a number" } else { "a date" };
        return Err(format!("{shown:?} is not {kind}"));
    };
    if end <= bound.start {
        Ok(Ordering::Less)
    } else if start >= bound.end {
        Ok(Ordering::Greater)
    } else if start >= bound.start && end <= bound.end {
        Ok(Ordering::Equal)
    } else {
        Err(ambiguous(&shown, &format!("it could be before or after {operand}")))
    }
}

fn number_of(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn ambiguous(date: &str, cause: &str) -> String {
    format!("the date {date:?} is ambiguous: {cause}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pyjson;

    fn holds(condition: &str, value: &str) -> Result<bool, String> {
        let value = pyjson::parse(value, pyjson::Rules::Python).unwrap();
        condition.parse::<Condition>()?.holds_for(&Object::from([("f", value)]))
    }

    #[test]
    fn numbers_compare_as_numbers_and_dates_as_dates() {
        let cases = [
            ("f>=9", r#""10""#, true),
            ("f<9", "10", false),
            ("f>9007199254740992", "9007199254740993", true),
            ("f=7", "7.0", true),
            ("f=7", r#""7.0""#, true),
            ("f=7", r#""007""#, false),
            ("f=3.1", r#""3.10""#, false),
            ("f=a|b", r#"["x", "b"]"#, true),
            ("f!=a|b", r#"["x", "b"]"#, false),
            ("f!=a", "null", true),
            ("f<1", "null", false),
            ("f=True", "true", true),
            ("f.g=1", r#"[{"g": 2}, {"g": 1}]"#, true),
            ("f>=2024-02-01", r#""2024-10-1""#, true),
            ("f>=2024-02-01", r#""2024-02-01T00:30:00+01:00""#, false),
            ("f>=2024-02-01", r#""2024-01-31 23:30:00.5 -0100""#, true),
            ("f<=2024-02-01", r#""2024-02-01 18:00 UTC""#, true),
            ("f=2024-02-01", r#""Feb 1, 2024""#, true),
            ("f=2024-02-13", r#""13/02/2024 3:05 PM""#, true),
            ("f=2024-02-13", r#""13-Feb-2024""#, true),
            ("f=2024", r#""2024-02-13""#, true),
            ("f<2024", r#""2023-12-31T23:59:59Z""#, true),
            ("f=2024-02-01", "1706745600000", true),
            ("f<2024-02-01", "1706745599", true),
            ("f>=2024-02-01", "20240201", true),
            ("f<2024-02-01", "2023", true),
        ];
        for (condition, value, expected) in cases {
            assert_eq!(holds(condition, value), Ok(expected), "{condition} of {value}");
        }
    }

    #[test]
    fn what_cannot_be_compared_is_an_error() {
        let cases = [
            ("f>=2024-02-01", r#""01/02/2024""#, "2024-01-02 or 2024-02-01"),
            ("f=2024-02-01", r#""01/02/2024""#, "ambiguous"),
            ("f>=01/02/2024", "1", "ambiguous"),
            ("f>=2024-02-01", r#""13/02/24""#, "four digits"),
            ("f>=2024-02-10", r#""2024-02""#, "before or after"),
            ("f>=2024-02-01", r#""2024-02-30""#, "not a date"),
            ("f>=2", r#""1,5""#, "not a number"),
            ("f>=hard", "1", "neither a number nor a date"),
            ("f=", "1", "lacks a value"),
            ("f", "1", "is not FIELD="),
        ];
        for (condition, value, cause) in cases {
            let error = holds(condition, value).unwrap_err();
            assert!(error.contains(cause), "{condition} of {value}: {error}");
        }
    }
}
