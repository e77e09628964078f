//! The page of one case. It leads with the code under test and with what each stage changed.

use anyhow::Result;
use maud::{Markup, html};

use super::catalog::{Listed, title_of};
use super::diff::Diff;
use super::listing::{Folds, Listing};
use super::page::{Frame, IN_FOLDER, amount, case_href, category_name, fact, list_href, name, outcome_pill, prose};
use super::{CASE_SCRIPT, OVERVIEW, Site, bundle, files, related, stage, suites};
use crate::case::{ATTEMPT, BROKEN, FIXED, Files};
use crate::dataset::{CaseRow, FileRole, FixedStatus};
use crate::pyjson::{self, Object, Style, Value};
use crate::suite::SuiteRun;
use crate::text::percent;

/// Fields without a column that have a place of their own on the page.
#[rustfmt::skip]
const PLACED: [&str; 9] = [
    "relevance", "repair", "failure", "limitations", "method", "variant_policy", "sha256", "derived_from", "entry_point",
];

/// Of the fields that have none.
const MOST_OTHER_FIELDS: usize = 100;

struct CasePage<'a> {
    site: &'a Site<'a>,
    entry: &'a Listed,
    row: &'a CaseRow,
    extra: Object,
    /// By stage.
    code: Code<'a>,
    /// By stage. Empty for whole programs that have only their harness.
    suite_runs: Vec<Vec<SuiteRun>>,
}

enum Code<'a> {
    Programs(Vec<Listing<'a>>),
    InParts(Vec<Files>),
}

impl Code<'_> {
    /// From the stage at one position to that at another.
    fn diff(&self, old: usize, new: usize) -> Diff {
        match self {
            Self::Programs(listings) => Diff::between(&listings[old], &listings[new]),
            Self::InParts(stages) => files::changes(&stages[old], &stages[new]),
        }
    }

    fn stages(&self) -> usize {
        match self {
            Self::Programs(listings) => listings.len(),
            Self::InParts(stages) => stages.len(),
        }
    }
}

pub fn page(site: &Site, position: usize, row: &CaseRow) -> Result<Markup> {
    let entries = &site.catalog.entries;
    let entry = &entries[position];
    let extra = row.extra().unwrap_or_default();
    let model = row.case();
    let code = if row.is_in_parts() {
        Code::InParts(row.stages.iter().map(|stage| row.files_of(FileRole::Stage, &stage.stage)).collect())
    } else {
        Code::Programs(row.stages.iter().filter_map(|stage| model.stage(&stage.stage)).map(Listing::new).collect())
    };
    let mut suite_runs = Vec::new();
    if row.has_suites() {
        suite_runs.extend(row.stages.iter().map(|stage| row.suite_runs_of(stage)));
    }
    let case = CasePage { site, entry, row, extra, code, suite_runs };
    let neighbour = |relation: &str, label: &str, other: Option<&Listed>| {
        html! { @if let Some(other) = other {
            a rel=(relation) href=(case_href(IN_FOLDER, other)) { span.quiet { (label) } " " (name(&other.id)) }
        } }
    };
    let content = html! {
        (case.heading(bundle::data_url(row, &model, entry)?))
        (case.code_under_test())
        (case.changes())
        @if row.has_suites() { (suites::section(row, &model.parts, &case.suite_runs)) }
        (case.runs())
        div.halves {
            section #related { h2 { "Related cases" } div.card.padded { (related::card(site.catalog, position)) } }
            section #scope { h2 { "Verification and scope" } div.card.padded { (case.scope()) } }
        }
        nav.pager aria-label="Cases" {
            (neighbour("prev", "← Previous", position.checked_sub(1).map(|previous| &entries[previous])))
            (neighbour("next", "Next →", entries.get(position + 1)))
        }
    };
    let title = if row.title.trim().is_empty() { row.id.clone() } else { format!("{}: {}", row.id, row.title) };
    Ok(Frame { title: &title, root: IN_FOLDER, scripts: &[CASE_SCRIPT] }.around(site, content))
}

impl<'a> CasePage<'a> {
    fn heading(&self, bundle: Option<String>) -> Markup {
        let (row, stem, title) = (self.row, &self.entry.stem, title_of(self.row));
        html! {
            header.heading {
                nav.crumbs aria-label="Breadcrumb" {
                    a href={ (IN_FOLDER) (OVERVIEW) "#cases" } { "Cases" }
                    a href=(list_href(IN_FOLDER, "category", &row.category)) { (category_name(&row.category)) }
                    span.id { (name(&row.id)) }
                    a.tag href=(list_href(IN_FOLDER, "split", &row.split)) { (name(&row.split)) }
                }
                div {
                    h1 dir="auto" { (name(if title.trim().is_empty() { &row.id } else { &title })) }
                    @if !row.symptom.trim().is_empty() { div.lead { (prose(&row.symptom)) } }
                }
                @if let Some(url) = bundle {
                    p.downloads {
                        button.button #json type="button" data-name={ (stem) ".json" } hidden { "JSON" }
                        a.button #bundle download={ (stem) ".zip" } href=(url) { "Source bundle" }
                    }
                }
            }
            ol.steps {
                @for (index, stage) in row.stages.iter().enumerate() {
                    li { a href={ "#stage-" (index) } {
                        code { (name(&stage.stage)) } " " (outcome_pill(stage.outcome)) " " span.quiet { (stage::score_in(row, stage)) }
                    } }
                }
                @if row.fixed_status == FixedStatus::Withheld {
                    li { a href="#withheld" {
                        code { (FIXED) } " " span.pill.held { "withheld" } " " span.quiet { "Not part of this dataset" }
                    } }
                }
            }
            @if self.entry.drifted() {
                p.banner.warn { strong { "Drifted." } " A run differed from what the record had recorded. This page shows the new run." }
            }
            @if self.entry.is_unstable() {
                p.banner.warn { strong { "Unstable." } " The output of a stage changes under another hash seed." }
            }
        }
    }

    fn code_under_test(&self) -> Markup {
        let Some(stage) = self.row.stages.first().filter(|_| self.code.stages() > 0) else { return html! {} };
        let (heading, code) = match &self.code {
            Code::InParts(stages) => ("Code under test", files::listed(&stages[0])),
            Code::Programs(listings) => match listings[0].tested_lines() {
                tested if tested.is_empty() => ("Program", listings[0].block(&listings[0].all_lines())),
                tested => ("Code under test", listings[0].block(&tested)),
            },
        };
        let shared = self.row.files_of(FileRole::Shared, "");
        html! {
            section #code {
                h2 { (heading) }
                div.beside {
                    div.card {
                        header { h3 { code { (name(&stage.stage)) } " " span.quiet { (stage::role(&stage.stage)) } } }
                        (code)
                    }
                    div.notes {
                        (note("cause", "Root cause", &self.row.root_cause))
                        (note("plain", "The failure", &self.text("failure")))
                        (note("plain", "Contract", &self.row.contract))
                        (note("plain", "Why it matters", &self.text("relevance")))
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
    fn changes(&self) -> Markup {
        let stages = &self.row.stages;
        let explanation = |stage: &str| match stage {
            ATTEMPT => note("cause", "Why it does not work", &self.row.failed_approach),
            FIXED => note("remedy", "The repair", &self.text("repair")),
            _ => html! {},
        };
        let is_compared = |name: &str| stages.iter().skip(1).any(|stage| stage.stage == name);
        let attempt = stages.iter().position(|stage| stage.stage == ATTEMPT).filter(|&position| position > 0);
        let changes = html! {
            @for (position, stage) in stages.iter().enumerate().take(self.code.stages()).skip(1) {
                @let diff = self.code.diff(0, position);
                div.beside {
                    div.card {
                        header {
                            h3 { code { (name(&stages[0].stage)) } span.quiet { " → " } code { (name(&stage.stage)) } }
                            p.verdict {
                                @if diff.is_of_programs { span { "Whole programs" } " " }
                                span.removed { "−" (diff.removed) } " " span.added { "+" (diff.added) }
                            }
                        }
                        (diff.markup)
                        @if let Some(attempt) = attempt.filter(|_| stage.stage == FIXED) {
                            details.more.source {
                                summary { code { (ATTEMPT) " → " (FIXED) } }
                                (self.code.diff(attempt, position).markup)
                            }
                        }
                    }
                    div.notes { (explanation(&stage.stage)) }
                }
            }
            @for stage in [ATTEMPT, FIXED].into_iter().filter(|stage| !is_compared(stage)).map(explanation) {
                @if !stage.0.is_empty() { div.beside { (stage) } }
            }
            @if self.row.fixed_status == FixedStatus::Withheld { div.beside { (self.withheld()) } }
        };
        html! { @if !changes.0.is_empty() { section #changes { h2 { "What changed" } (changes) } } }
    }

    fn withheld(&self) -> Markup {
        let was_run =
            self.entry.source.as_ref().is_some_and(|source| source.stages_verified.iter().any(|it| it == FIXED));
        let remark = self.extra.get("member_only").and_then(|declared| declared.get("note"));
        html! {
            div.withheld #withheld {
                h3 { "The repair is withheld" }
                p {
                    "Its source and its checks are member-only. "
                    @if was_run { "The build ran it, and it passed." } @else { "The build did not have it, and so did not run it." }
                }
                @if let Some(remark) = remark { div.quiet { (prose(&text_of(remark))) } }
            }
        }
    }

    fn runs(&self) -> Markup {
        let mut folds = Folds::new();
        html! {
            section #runs {
                h2 { "Runs" }
                @for index in 0..self.code.stages() {
                    article.card id={ "stage-" (index) } { (self.run(index, &mut folds)) }
                }
                @if self.row.fixed_status == FixedStatus::Absent && self.row.stage(BROKEN).is_some() {
                    p.quiet { "The record has no repair." }
                }
            }
        }
    }

    fn run(&self, position: usize, folds: &mut Folds<'a>) -> Markup {
        let (row, stage, limits) = (self.row, &self.row.stages[position], &self.site.manifest.options);
        let source = match &self.code {
            Code::Programs(listings) if !row.has_suites() => {
                return stage::card(stage, &listings[position], folds, limits);
            }
            Code::Programs(listings) => stage::program(stage, &listings[position], folds),
            // The page opens with the files of the first stage.
            Code::InParts(_) if position == 0 => html! {},
            Code::InParts(stages) => html! {
                details.more.source {
                    summary { "Source" span { (amount(stages[position].len(), "file")) } }
                    (files::listed_beside(&stages[position], &row.stages[0].stage, &stages[0]))
                }
            },
        };
        stage::card_with_suites(row, stage, &self.suite_runs[position], source, limits)
    }

    fn scope(&self) -> Markup {
        let provenance =
            |field| self.extra.get("provenance").and_then(|it| it.get(field)).map(text_of).unwrap_or_default();
        let others: Vec<_> = self.extra.iter().filter(|(key, _)| !PLACED.contains(&&*key.escaped())).collect();
        html! {
            @for text in ["limitations", "method", "variant_policy"].map(|field| self.text(field)) {
                @if !text.trim().is_empty() { (prose(&text)) }
            }
            dl.facts {
                @if let Some(source) = &self.entry.source {
                    (fact("Executed", &format!("{}, with Python {}", source.stages_verified.join(", "), source.python)))
                    (fact("Read from", &format!("{}, line {}", source.path, source.line)))
                    @if let (Some(killed), Some(mutants @ 1..)) = (source.killed, source.mutants) {
                        (fact("Mutation score", &format!("{}: the checks catch {killed} of {}", percent(killed, mutants), amount(mutants, "small fault"))))
                    }
                }
                (fact("Derived from", &self.text("derived_from")))
                (fact("Created by", &provenance("created_by")))
                (fact("First recorded", &provenance("generated_at")))
                @if !provenance("python").is_empty() { (fact("Recorded with", &format!("Python {}", provenance("python")))) }
                (fact("Licence", &self.row.license))
                dt { "Content digest" } dd { code { (name(&self.row.content_sha256)) } }
                @if self.extra.get("sha256").is_some() {
                    dt { "Record’s own digest" }
                    dd { code { (name(&self.text("sha256"))) } br; span.quiet { "Carried over; it cannot be checked." } }
                }
            }
            @if !others.is_empty() {
                details.more {
                    summary { "Other fields" span { (others.len()) } }
                    dl.facts { @for (key, value) in others.iter().take(MOST_OTHER_FIELDS) {
                        (fact(&name(&key.escaped()), &text_of(value)))
                    } }
                }
            }
        }
    }

    fn text(&self, field: &str) -> String {
        self.extra.get(field).map(text_of).unwrap_or_default()
    }
}

/// Fields without a column may hold anything: text, a list of texts, or else JSON.
fn text_of(value: &Value) -> String {
    match value {
        Value::Text(text) => text.escaped().into_owned(),
        Value::Array(items) if items.iter().all(|item| matches!(item, Value::Text(_))) => {
            items.iter().map(text_of).collect::<Vec<_>>().join("\n")
        }
        other => pyjson::dumps(other, Style::Plain),
    }
}

fn note(class: &str, heading: &str, text: &str) -> Markup {
    html! { @if !text.trim().is_empty() { div.note.(class) { h3 { (heading) } (prose(text)) } } }
}
