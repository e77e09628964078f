//! Writes a static site about a dataset: an overview, a list, and one page for each case.
//!
//! The dataset may be a stranger's. Its text reaches a page only through maud's escaping, a script only as JSON, and a
//! URL or file name only percent-encoded. The same dataset always gives the same bytes.

mod bundle;
mod case;
mod catalog;
mod charts;
mod checks;
mod diff;
mod files;
mod folder;
mod list;
mod listing;
mod overview;
mod page;
mod records;
mod related;
mod stage;
mod suites;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::audit::{self, Audit};
use crate::dataset::{CaseRow, Dataset, Manifest};
use crate::output::{OutputFolder, refuse_inside_dataset};
use crate::parallel;
use crate::progress::Progress;
use catalog::Catalog;
use folder::{NewSite, OVERVIEW, REPORT};

const STYLE: &str = "report.css";
const CASE_SCRIPT: &str = "case.js";
const LIST_SCRIPT: &str = "list.js";
const LIST_DATA: &str = "list-data.js";

const ASSETS: [(&str, &str); 3] = [
    (
        STYLE,
        concat!(include_str!("assets/base.css"), include_str!("assets/overview.css"), include_str!("assets/case.css")),
    ),
    (CASE_SCRIPT, include_str!("assets/case.js")),
    (LIST_SCRIPT, include_str!("assets/list.js")),
];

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
}

pub fn write(dataset: &Path, out: &Path, progress: &dyn Progress) -> Result<Written> {
    let dataset = Dataset::open(dataset)?;
    refuse_inside_dataset(out, &dataset.folder)?;
    let output = OutputFolder::claim(out, &REPORT, progress)?;
    let audit = audit::audit(&dataset.folder, &audit::Options::default(), None, progress)?;
    let is_damaged = !audit.findings.is_empty();
    let catalog = Catalog::read(&dataset, is_damaged, progress)?;
    let site = Site { manifest: &dataset.manifest, audit: &audit, catalog: &catalog };

    let list_pages = 0..list::page_count(&catalog);
    let shared = [OVERVIEW, LIST_DATA].into_iter().chain(ASSETS.map(|(name, _)| name)).map(str::to_owned);
    let cases = catalog.entries.iter().map(catalog::Listed::path);
    let folder = NewSite::begin(&output, shared.chain(list_pages.clone().map(list::page_path)).chain(cases))?;

    progress.begin("writing", Some(catalog.entries.len()));
    parallel::map(parallel::cores(), readable_cases(&dataset, is_damaged).enumerate(), |(row, case)| {
        let case = case?;
        let position = catalog.position_of(row, &case)?;
        folder.write(&catalog.entries[position].path(), &case::page(&site, position, &case)?.0)?;
        progress.advance(1);
        Ok(())
    })?;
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

/// Damage that the audit has already found ends the rows instead of the run, so that the report can show it.
fn readable_cases(dataset: &Dataset, is_damaged: bool) -> impl Iterator<Item = Result<CaseRow>> {
    dataset.cases().take_while(move |case| case.is_ok() || !is_damaged)
}
