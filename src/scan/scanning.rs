//! One run of `scan`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use serde::Serialize;

use super::cluster::{self, JobResult};
use super::corpus::{self, Cleaning, CorpusFile};
use super::findings::{Evidence, Finding, Reason, Unreadable};
use super::run::Unproven;
use super::scanner::{Scanned, Scanner, Suspect};
use super::targets::{Search, Targets};
use crate::error::hinted;
use crate::exec::Executor;
use crate::parallel;
use crate::progress::Progress;

/// A larger file is scanned by several threads.
const LARGE_FILE_BYTES: u64 = 1 << 20;
/// One thread can unpack and cut up rows for about this many.
const THREADS_OF_A_READER: usize = 4;

pub struct Options<'a> {
    pub search: Search,
    pub corpus: &'a [PathBuf],
    pub clean: Option<&'a PathBuf>,
    pub threads: usize,
    /// CPU time for one try of a document's code.
    pub seconds: f64,
    pub is_on_cluster: bool,
}

#[derive(Serialize)]
pub struct SplitShare {
    pub cases: usize,
    pub contaminated: usize,
    pub share: f64,
}

#[derive(Serialize)]
pub struct Summary {
    pub dataset_sha256: String,
    /// One for each case in each document, by path and line.
    pub findings: Vec<Finding>,
    /// How many were read.
    pub documents: u64,
    pub bytes: u64,
    pub flagged_documents: usize,
    pub unreadable: u64,
    pub unreadable_documents: Vec<Unreadable>,
    pub passed_over: u64,
    pub splits: BTreeMap<String, SplitShare>,
    /// The cases whose code could not be told from an idiom under other names.
    pub too_short: Vec<String>,
    /// Those of them that neither their contract nor their fixtures could show either.
    pub unjudged: Vec<String>,
    /// The cases whose fixtures are too few or too plain to be told from any other table of values.
    pub plain_fixtures: Vec<String>,
    /// With `--run`: the cases that passing would not show.
    pub too_weak: Vec<Unproven>,
    /// With `--clean`: those of which nothing was copied.
    #[serde(skip)]
    pub files_left_out: Vec<String>,
    /// Of each case that was found.
    #[serde(skip)]
    pub evidence: Vec<Evidence>,
}

/// Running code and using a cluster need the `executor`.
pub fn scan(options: &Options, executor: Option<&Executor>, progress: &dyn Progress) -> Result<Summary> {
    let files = corpus::list(options.corpus)?;
    let cleaning = options.clean.map(|out| Cleaning::begin(options.corpus, out)).transpose()?;
    let targets = Targets::read(&options.search, progress)?;
    let tries = |suspect: &Suspect| match (&targets.running, executor) {
        (Some((_, trials)), Some(executor)) => trials.passes(&suspect.attempt, options.seconds, executor),
        _ => Ok(false),
    };
    let all = Mutex::new(Scanned::default());
    let merge = |part| all.lock().unwrap_or_else(PoisonError::into_inner).merge(part);
    let files = files.filter(|file| {
        let mut own = Scanned::default();
        file.fault.iter().for_each(|fault| own.add_unreadable(&file.path.display().to_string(), 0, fault.clone()));
        merge(own);
        file.fault.is_none()
    });
    progress.begin("scanning", None);
    match executor.filter(|_| options.is_on_cluster) {
        Some(executor) => {
            parallel::map(executor.concurrency().min(256), cluster::batches(files), |batch| {
                let JobResult { mut scanned, suspects } =
                    cluster::scan_on_worker(&batch, &options.search, &targets, executor)?;
                let verdicts = parallel::map(options.threads.min(suspects.len()), &suspects, tries)?;
                suspects
                    .into_iter()
                    .zip(verdicts)
                    .filter(|(_, passes)| *passes)
                    .for_each(|(it, _)| scanned.tally.add(it.evidence));
                progress.advance(scanned.tally.documents as usize);
                merge(scanned);
                Ok(())
            })?;
        }
        None => {
            let advance = |documents| progress.advance(documents);
            let scanner =
                Scanner { targets: &targets, fields: &options.search.fields, tries: &tries, advance: &advance };
            scan_here(files, &scanner, options, &merge)?;
        }
    }
    let scanned = all.into_inner().unwrap_or_else(PoisonError::into_inner);
    if scanned.tally.documents + scanned.tally.unreadable == 0 {
        return Err(hinted(
            "the corpus holds no document",
            "give folders of source or Markdown files, or JSONL or Parquet files",
        ));
    }
    let mut files_left_out = Vec::new();
    if let Some(cleaning) = cleaning {
        let mut dropped: HashMap<String, BTreeSet<u64>> = HashMap::new();
        let flagged = scanned.tally.findings.iter().map(|finding| (&finding.path, finding.line));
        for (path, line) in flagged.chain(scanned.unread.iter().map(|(path, line)| (path, *line))) {
            dropped.entry(path.clone()).or_default().insert(line);
        }
        files_left_out = cleaning.finish(&dropped, progress)?;
    }
    Ok(Summary { files_left_out, ..summary(scanned, targets) })
}

/// Small files each take one thread. Large ones follow, a few at a time, so that a single one still fills every core.
fn scan_here(
    files: impl Iterator<Item = CorpusFile>,
    scanner: &Scanner,
    options: &Options,
    merge: &(impl Fn(Scanned) + Sync),
) -> Result<()> {
    let scan =
        |file: CorpusFile, threads| scanner.scan_file(&file.path, &file.path.display().to_string(), threads).map(merge);
    let mut large = Vec::new();
    let small = files.filter_map(|file| {
        // Running takes far longer than reading, so then even a short file of rows is worth spreading.
        if file.bytes > if options.search.runs { LARGE_FILE_BYTES / 64 } else { LARGE_FILE_BYTES } {
            large.push(file);
            return None;
        }
        Some(file)
    });
    parallel::map(options.threads, small, |file| scan(file, 1))?;
    let readers = options.threads.div_ceil(THREADS_OF_A_READER).min(large.len()).max(1);
    parallel::map(readers, large, |file| scan(file, options.threads.div_ceil(readers)))?;
    Ok(())
}

fn summary(Scanned { mut tally, .. }: Scanned, targets: Targets) -> Summary {
    // The windows of a long document may each have found a case.
    let document = |finding: &Finding| (finding.path.clone(), if finding.is_row { finding.line } else { 0 });
    tally.findings.sort_by_cached_key(|it| {
        (document(it), it.id.clone(), it.reason, (-1000.0 * it.similarity) as i64, it.text_line)
    });
    tally.findings.dedup_by(|later, first| later.id == first.id && document(later) == document(first));
    let mut splits: BTreeMap<String, SplitShare> = BTreeMap::new();
    let (mut too_short, mut unjudged, mut plain_fixtures) = (Vec::new(), Vec::new(), Vec::new());
    for (target, case) in targets.cases.iter().zip(0..) {
        let split = splits.entry(target.split.clone()).or_insert(SplitShare { cases: 0, contaminated: 0, share: 0.0 });
        split.cases += 1;
        split.contaminated += usize::from(tally.evidence.contains_key(&target.id));
        split.share = split.contaminated as f64 / split.cases as f64;
        if !targets.index.can_find(case, Reason::Fixtures) {
            plain_fixtures.push(target.id.clone());
        }
        if !targets.index.can_find(case, Reason::SimilarCode) {
            too_short.push(target.id.clone());
            if ![Reason::Contract, Reason::Fixtures].into_iter().any(|reason| targets.index.can_find(case, reason)) {
                unjudged.push(target.id.clone());
            }
        }
    }
    Summary {
        dataset_sha256: targets.dataset_sha256,
        flagged_documents: tally.findings.chunk_by(|left, right| document(left) == document(right)).count(),
        findings: tally.findings,
        documents: tally.documents,
        bytes: tally.bytes,
        unreadable: tally.unreadable,
        unreadable_documents: tally.unreadable_documents,
        passed_over: tally.passed_over,
        splits,
        too_short,
        unjudged,
        plain_fixtures,
        files_left_out: Vec::new(),
        too_weak: targets.running.map(|(_, trials)| trials.unproven()).unwrap_or_default(),
        evidence: tally.evidence.into_values().collect(),
    }
}
