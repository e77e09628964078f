//! Chooses how a case's text is read.

use super::braced;
use super::in_parts::in_parts;
use super::model::{Case, CaseText};
use super::whole::whole_programs;

pub fn case_of(text: CaseText<'_>) -> Case<'_> {
    match text.parts.language.dialect() {
        Some(dialect) => braced::case(text, dialect),
        None if text.parts.is_in_parts() => in_parts(text),
        None => whole_programs(text),
    }
}
