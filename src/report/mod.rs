//! Writes a static site about a dataset: an overview, a list, and one page for each case.
//!
//! The dataset may be a stranger's. Its text reaches a page only through maud's escaping, a script only as JSON, and a
//! URL or file name only percent-encoded. The same dataset always gives the same bytes.
//!
//! A row holds nothing that its tier withholds, but results, mutants and findings may. So the module of each of those
//! decides what a page gets to see of them.

mod bundle;
mod case;
mod catalog;
mod changes;
mod charts;
mod checks;
mod colours;
mod diff;
mod facets;
mod files;
mod findings;
mod folder;
mod json_file;
mod list;
mod listing;
mod mutations;
mod overview;
mod pack;
mod page;
mod records;
mod related;
mod results;
mod scope;
mod stage;
mod suites;
mod values;
mod withheld;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::audit::{self, Audit};
use crate::dataset::{CaseRow, Dataset, Manifest};
use crate::output::{OutputFolder, refuse_inside_dataset};
use crate::parallel;
use crate::progress::Progress;
use crate::score::comparison::NamedResults;
use catalog::Catalog;
use facets::Facet;
use findings::Findings;
use folder::{NewSite, OVERVIEW, REPORT};
use mutations::Mutations;
use pack::Pack;
use results::Results;

const STYLE: &str = "report.css";
const CASE_SCRIPT: &str = "case.js";
const LIST_SCRIPT: &str = "list.js";
const LIST_DATA: &str = "list-data.js";

const ASSETS: [(&str, &str); 3] = [
    (
        STYLE,
        concat!(include_str!("assets/base.css"), include_str!("assets/overview.css"), include_str!("assets/case.css")),
    ),
    (
        CASE_SCRIPT,
        concat!(include_str!("assets/pack.js"), include_str!("assets/zip.js"), include_str!("assets/case.js")),
    ),
    (LIST_SCRIPT, include_str!("assets/list.js")),
];

/// What other commands wrote about the dataset.
pub struct Inputs {
    pub results: Vec<NamedResults>,
    pub mutations: Option<PathBuf>,
    pub findings: Option<PathBuf>,
}

pub struct Written {
    /// The page to open.
    pub overview: PathBuf,
    pub cases: usize,
    pub manifest: Manifest,
    pub audit: Audit,
}

/// What every page may draw on.
struct Site<'a> {
    manifest: &'a Manifest,
    audit: &'a Audit,
    catalog: &'a Catalog,
    results: Option<Results>,
    mutations: Option<Mutations>,
    findings: Option<Findings>,
    facets: Vec<Facet>,
}

impl<'a> Site<'a> {
    fn read(
        dataset: &'a Dataset,
        audit: &'a Audit,
        catalog: &'a Catalog,
        inputs: &Inputs,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let manifest = &dataset.manifest;
        let results = match &inputs.results[..] {
            [] => None,
            files => Some(Results::read(files, dataset, catalog, progress)?),
        };
        let mutations = Mutations::read(inputs.mutations.as_deref(), catalog, progress)?;
        let findings = match &inputs.findings {
            Some(file) => Some(Findings::read(file, manifest, catalog, progress)?),
            None => None,
        };
        let facets = [
            Facet::of_languages(catalog),
            results.as_ref().map(Results::facet),
            mutations.as_ref().map(mutations::view::facet),
            findings.as_ref().map(findings::view::facet),
        ];
        let facets = facets.into_iter().flatten().collect();
        Ok(Self { manifest, audit, catalog, results, mutations, findings, facets })
    }
}

pub fn write(dataset: &Path, inputs: &Inputs, out: &Path, progress: &dyn Progress) -> Result<Written> {
    let dataset = Dataset::open(dataset)?;
    refuse_inside_dataset(out, &dataset.folder)?;
    let output = OutputFolder::claim(out, &REPORT, progress)?;
    let audit = audit::audit(&dataset.folder, &audit::Options::default(), None, progress)?;
    let is_damaged = !audit.findings.is_empty();
    let catalog = Catalog::read(&dataset, is_damaged, progress)?;
    let site = Site::read(&dataset, &audit, &catalog, inputs, progress)?;

    let list_pages = 0..list::page_count(&catalog);
    let shared = [OVERVIEW, LIST_DATA].into_iter().chain(ASSETS.map(|(name, _)| name)).map(str::to_owned);
    let cases = catalog.entries.iter().map(catalog::Listed::path).chain((0..catalog.packs.len()).map(pack::path));
    let folder = NewSite::begin(&output, shared.chain(list_pages.clone().map(list::page_path)).chain(cases))?;

    write_cases(&site, readable_cases(&dataset, is_damaged), &folder, progress)?;
    for number in list_pages {
        folder.write(&list::page_path(number), &list::page(&site, number).0)?;
    }
    for (name, text) in ASSETS {
        folder.write(name, text)?;
    }
    folder.write(LIST_DATA, &list::data(&site)?)?;
    folder.write(OVERVIEW, &overview::page(&site).0)?;
    output.publish()?;
    Ok(Written { overview: out.join(OVERVIEW), cases: catalog.entries.len(), manifest: dataset.manifest, audit })
}

/// Writes the page of each case, and the packs that they share.
fn write_cases(
    site: &Site,
    rows: impl Iterator<Item = Result<CaseRow>>,
    folder: &NewSite,
    progress: &dyn Progress,
) -> Result<()> {
    let catalog = site.catalog;
    progress.begin("writing", Some(catalog.entries.len()));
    let mut rows = rows.enumerate();
    let rows_by_pack = catalog.packs.iter().map(|&count| rows.by_ref().take(count).collect::<Vec<_>>());
    parallel::map(parallel::cores(), rows_by_pack.enumerate(), |(number, rows)| {
        let (mut pack, pack_path) = (Pack::default(), pack::path(number));
        for (row, case) in rows {
            let case = case?;
            let position = catalog.position_of(row, &case)?;
            let entry = &catalog.entries[position];
            let page = case::page(site, position, &case, &pack_path)?;
            folder.write(&entry.path(), &page.markup.0)?;
            pack.add(&entry.stem, page.packed, page.downloads);
            progress.advance(1);
        }
        folder.write(&pack_path, &pack.script()?)
    })?;
    Ok(())
}

/// Damage that the audit has already found ends the rows instead of the run, so that the report can show it.
fn readable_cases(dataset: &Dataset, is_damaged: bool) -> impl Iterator<Item = Result<CaseRow>> {
    dataset.cases().take_while(move |case| case.is_ok() || !is_damaged)
}
