//! Chooses how a case's text is read.

use super::in_parts::in_parts;
use super::model::{Case, CaseText};
use super::whole::whole_programs;

pub fn case_of(text: CaseText<'_>) -> Case<'_> {
    if text.parts.is_in_parts() { in_parts(text) } else { whole_programs(text) }
}
