//! How EvalPlus judges the results of HumanEval+'s calls, as the options of a suite.

use crate::pyjson::{self, Object, Style, Value};

/// What EvalPlus allows between floats where a row's `atol` is 0. A tolerance leaves integers exact.
const FLOAT_TOLERANCE: f64 = 1e-6;

/// The one task with several right results, for which EvalPlus has an oracle of its own.
const FIND_ZERO: &str = "find_zero";
const ANY_ROOT: &str = include_str!("any_root.py");

pub fn options(entry_point: Option<&str>, atol: Option<f64>) -> Object {
    let tolerance = match atol {
        Some(atol) if atol > 0.0 => Value::Float(atol),
        _ => Value::Float(FLOAT_TOLERANCE),
    };
    if entry_point == Some(FIND_ZERO) {
        let setting = format!("TOLERANCE = {}", pyjson::dumps(&tolerance, Style::Plain));
        return Object::from([("checker", ANY_ROOT.replace("TOLERANCE = 0.0", &setting).into())]);
    }
    Object::from([("tolerance", tolerance)])
}
