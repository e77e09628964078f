//! The page of one case. Its file holds the texts, the code under test and the changes. The rest goes to its pack.

use anyhow::Result;
use maud::{Markup, html};

use super::catalog::{Listed, title_of};
use super::changes::{Changes, Code};
use super::listing::Folds;
use super::pack::{Entry, PackedParts};
use super::page::{Frame, IN_FOLDER, amount, case_href, category_name, list_href, message, name, outcome_pill, prose};
use super::values::text_of;
use super::{CASE_SCRIPT, OVERVIEW, Site, bundle, files, findings, mutations, related, results, scope, stage, suites};
use crate::case::{BROKEN, Case, stage_rank};
use crate::dataset::{CaseRow, FixedStatus};
use crate::pyjson::Object;
use crate::suite::SuiteRun;

pub struct Page {
    pub markup: Markup,
    pub packed: PackedParts,
    pub downloads: Vec<Entry>,
}

struct CasePage<'a> {
    site: &'a Site<'a>,
    position: usize,
    entry: &'a Listed,
    row: &'a CaseRow,
    extra: Object,
    code: Code<'a>,
    /// By stage. Empty for whole programs that have only their harness.
    suite_runs: Vec<Vec<SuiteRun>>,
}

pub fn page(site: &Site, position: usize, row: &CaseRow, pack_path: &str) -> Result<Page> {
    let entries = &site.catalog.entries;
    let entry = &entries[position];
    let model = row.case();
    let mut suite_runs = Vec::new();
    if row.has_suites() {
        suite_runs.extend(row.stages.iter().map(|stage| row.suite_runs_of(stage)));
    }
    let (extra, code) = (row.extra().unwrap_or_default(), Code::of(row, &model));
    let case = CasePage { site, position, entry, row, extra, code, suite_runs };
    let changes = Changes { row, entry, extra: &case.extra, code: &case.code };
    let downloads = bundle::entries(row, &model, entry, &site.manifest.options);
    let neighbour = |relation: &str, label: &str, other: Option<&Listed>| {
        html! { @if let Some(other) = other {
            a rel=(relation) href=(case_href(IN_FOLDER, other)) { span.quiet { (label) } " " (name(&other.id)) }
        } }
    };
    let mut packed = PackedParts::default();
    let content = html! {
        (case.heading())
        (changes.code_under_test())
        (changes.later_stages(&mut packed))
        (packed.add(case.details(&model)?, html! {
            p.quiet { "The runs, the downloads and the rest of this page need JavaScript, and the file " (pack_path) "." }
        }))
        nav.pager aria-label="Cases" {
            (neighbour("prev", "← Previous", position.checked_sub(1).map(|previous| &entries[previous])))
            (neighbour("next", "Next →", entries.get(position + 1)))
        }
    };
    let title = if row.title.trim().is_empty() { row.id.clone() } else { format!("{}: {}", row.id, row.title) };
    let markup = Frame { title: &title, root: IN_FOLDER, scripts: &[pack_path, CASE_SCRIPT] }.around(site, content);
    Ok(Page { markup, packed, downloads })
}

impl<'a> CasePage<'a> {
    fn heading(&self) -> Markup {
        let (row, title) = (self.row, title_of(self.row));
        let note = self.extra.get("member_only").and_then(|declared| declared.get("note"));
        html! {
            header.heading data-stem=(self.entry.stem) {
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
            }
            (self.steps())
            @for warning in bundle::warnings(row, &self.site.manifest.options) {
                p.banner.warn { strong { "Take care with the source bundle." } " " (message(&warning)) }
            }
            @if self.entry.drifted() {
                p.banner.warn { strong { "Drifted." } " A run differed from what the record had recorded. This page shows the new run." }
            }
            @if self.entry.is_unstable() {
                p.banner.warn { strong { "Unstable." } " The output of a stage changes under another hash seed." }
            }
            (self.entry.withheld.notice(&note.map(text_of).unwrap_or_default()))
        }
    }

    /// A link for each stage, withheld ones too.
    fn steps(&self) -> Markup {
        let mut steps = Vec::new();
        for (index, stage) in self.row.stages.iter().enumerate() {
            let score = stage::score_in(self.row, stage);
            steps.push((stage.stage.as_str(), format!("#stage-{index}"), outcome_pill(stage.outcome), score));
        }
        for (index, stage) in self.entry.withheld.stages.iter().enumerate() {
            let pill = html! { span.pill.held { "withheld" } };
            steps.push((stage, format!("#withheld-{index}"), pill, "Not part of this dataset".to_owned()));
        }
        steps.sort_by_key(|(stage, ..)| stage_rank(stage));
        html! { ol.steps { @for (stage, href, pill, remark) in steps {
            li { a href=(href) { code { (name(stage)) } " " (pill) " " span.quiet { (remark) } } }
        } } }
    }

    fn details(&self, model: &Case) -> Result<Markup> {
        let Self { site, position, entry, row, .. } = *self;
        if let Some(mutations) = &site.mutations {
            mutations.check_quotations(position, row)?;
        }
        Ok(html! {
            @if let Some(given) = &site.results { (results::answers::section(given, site.catalog, position, row, model)?) }
            @if let Some(given) = &site.mutations { (mutations::view::of_case(&given.of_cases[position], entry)) }
            @if let Some(given) = &site.findings { (findings::view::of_case(given, position)) }
            @if row.has_suites() { (suites::section(row, &model.parts, &self.suite_runs)) }
            (self.runs())
            div.halves {
                section #related { h2 { "Related cases" } div.card.padded { (related::card(site.catalog, position)) } }
                section #scope { h2 { "Verification and scope" } div.card.padded { (scope::card(row, entry, &self.extra)) } }
            }
        })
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
}
