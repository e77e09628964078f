//! The top of a case's page: the code under test, and what each later stage changed. Each text stands beside the stage
//! that it is about, or where that stage would be.

use maud::{Markup, html};

use super::catalog::Listed;
use super::diff::Diff;
use super::listing::Listing;
use super::pack::PackedParts;
use super::page::{name, prose};
use super::values::field_text;
use super::{files, stage};
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, Files, stage_rank};
use crate::dataset::{CaseRow, FileRole};
use crate::pyjson::Object;

/// By stage.
pub enum Code<'a> {
    Programs(Vec<Listing<'a>>),
    InParts(Vec<Files>),
}

impl<'a> Code<'a> {
    pub fn of(row: &CaseRow, model: &Case<'a>) -> Self {
        if row.is_in_parts() {
            Self::InParts(row.stages.iter().map(|stage| row.files_of(FileRole::Stage, &stage.stage)).collect())
        } else {
            Self::Programs(row.stages.iter().filter_map(|stage| model.stage(&stage.stage)).map(Listing::new).collect())
        }
    }

    /// From the stage at one position to that at another.
    fn diff(&self, old: usize, new: usize) -> Diff {
        match self {
            Self::Programs(listings) => Diff::between(&listings[old], &listings[new]),
            Self::InParts(stages) => files::changes(&stages[old], &stages[new]),
        }
    }

    pub fn stages(&self) -> usize {
        match self {
            Self::Programs(listings) => listings.len(),
            Self::InParts(stages) => stages.len(),
        }
    }
}

pub struct Changes<'a> {
    pub row: &'a CaseRow,
    pub entry: &'a Listed,
    pub extra: &'a Object,
    pub code: &'a Code<'a>,
}

impl Changes<'_> {
    pub fn code_under_test(&self) -> Markup {
        let Some(stage) = self.row.stages.first().filter(|_| self.code.stages() > 0) else { return html! {} };
        let (heading, code) = match self.code {
            Code::InParts(stages) => ("Code under test", files::listed(&stages[0])),
            Code::Programs(listings) => match listings[0].tested_lines() {
                tested if tested.is_empty() => ("Program", listings[0].block(&listings[0].all_lines())),
                tested => ("Code under test", listings[0].block(&tested)),
            },
        };
        let bug = html! {
            (note("cause", "Root cause", &self.row.root_cause))
            (note("plain", "The failure", &field_text(self.extra, "failure")))
        };
        let is_bug_withheld = self.entry.withheld.has_stage(BROKEN);
        let shared = self.row.files_of(FileRole::Shared, "");
        html! {
            section #code {
                h2 { (heading) }
                @if is_bug_withheld { div.beside { (self.withheld(BROKEN)) div.notes { (bug) } } }
                div.beside {
                    div.card {
                        header { h3 { code { (name(&stage.stage)) } " " span.quiet { (stage::role(&stage.stage)) } } }
                        (code)
                    }
                    div.notes {
                        @if !is_bug_withheld { (bug) }
                        (self.explanation(&stage.stage))
                        (note("plain", "Contract", &self.row.contract))
                        (note("plain", "Why it matters", &field_text(self.extra, "relevance")))
                    }
                }
                @if !shared.is_empty() {
                    div.beside { div.card #shared {
                        header { h3 { "Shared files" } p.quiet { "Every stage and suite sees them." } }
                        (files::listed(&shared))
                    } }
                }
            }
        }
    }

    /// Each later stage against the first, which is `broken` wherever there is one.
    pub fn later_stages(&self, packed: &mut PackedParts) -> Markup {
        let shown = &self.row.stages[..self.code.stages()];
        let withheld = self.entry.withheld.stages.iter().map(String::as_str).filter(|stage| *stage != BROKEN);
        let mut stages: Vec<_> =
            shown.iter().map(|it| it.stage.as_str()).chain(withheld).chain([ATTEMPT, FIXED]).collect();
        stages.sort_by_key(|stage| stage_rank(stage));
        stages.dedup();
        let changes = html! { @for stage in stages {
            @let notes = html! { div.notes { (self.explanation(stage)) } };
            @match shown.iter().position(|it| it.stage == stage) {
                Some(0) => {}
                Some(position) => div.beside { (self.change(position, packed)) (notes) },
                None if self.entry.withheld.has_stage(stage) => div.beside { (self.withheld(stage)) (notes) },
                None if self.explanation(stage).0.is_empty() => {}
                None => div.beside { p.card.empty { "The record has no " code { (stage) } "." } (notes) },
            }
        } };
        html! { @if !changes.0.is_empty() { section #changes { h2 { "What changed" } (changes) } } }
    }

    fn change(&self, position: usize, packed: &mut PackedParts) -> Markup {
        let (stages, diff) = (&self.row.stages, self.code.diff(0, position));
        let attempt = stages[..position].iter().position(|stage| stage.stage == ATTEMPT).filter(|&attempt| attempt > 0);
        html! {
            div.card {
                header {
                    h3 { code { (name(&stages[0].stage)) } span.quiet { " → " } code { (name(&stages[position].stage)) } }
                    p.verdict {
                        @if diff.changes_tests { span.pill.warn { "Tests changed" } " " }
                        span.removed { "−" (diff.removed) } " " span.added { "+" (diff.added) }
                    }
                }
                (diff.markup)
                @if let Some(attempt) = attempt.filter(|_| stages[position].stage == FIXED) {
                    @let from_attempt = html! { details.more.source {
                        summary { code { (ATTEMPT) " → " (FIXED) } }
                        (self.code.diff(attempt, position).markup)
                    } };
                    (packed.add(from_attempt, html! {}))
                }
            }
        }
    }

    fn explanation(&self, stage: &str) -> Markup {
        match stage {
            ATTEMPT => note("cause", "Why it does not work", &self.row.failed_approach),
            FIXED => note("remedy", "The repair", &field_text(self.extra, "repair")),
            _ => html! {},
        }
    }

    fn withheld(&self, stage: &str) -> Markup {
        self.entry.withheld.in_place_of(stage, self.entry.source.as_ref())
    }
}

fn note(class: &str, heading: &str, text: &str) -> Markup {
    html! { @if !text.trim().is_empty() { div.note.(class) { h3 { (heading) } (prose(text)) } } }
}
