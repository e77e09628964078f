//! The steps of an audit, in order.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::context::Context;
use super::finding::{Audit, Log, Reason};
use super::folder::Folder;
use super::{case, counts, derived, descriptions, groups, lock, manifest, records, replay, selection, sources, table};
use crate::attest::{self, PublicKey, Statement};
use crate::dataset::{Dataset, DatasetHasher, Table, names};
use crate::exec::Executor;
use crate::progress::Progress;
use crate::text::{counted, some_of};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A published dataset digest or digest of `SHA256SUMS`, in lower case.
    pub expect: Option<String>,
    /// The records that the dataset claims to come from; none skips that check.
    pub records: Vec<PathBuf>,
    /// The bytes of an envelope, and the key that must have signed it.
    pub attestation: Option<(Vec<u8>, PublicKey)>,
    /// Whether to make [`Audit::statement`].
    pub makes_statement: bool,
}

/// With an `executor`, which must have no cache, every stage is run again. `Err` means that we could not audit.
pub fn audit(folder: &Path, options: &Options, executor: Option<&Executor>, progress: &dyn Progress) -> Result<Audit> {
    let log = Log::default();
    let mut folder = Folder::list(folder, &log)?;
    let manifest = manifest::read(&folder, &log)?;
    folder.admit(manifest.as_ref().map_or(&[], |(manifest, _)| &manifest.dataset.files), &log);
    let sums_sha256 = folder.check_hashes(manifest.as_ref().map(|(manifest, _)| manifest), &log, progress)?;
    let (mut dataset_sha256, mut statement) = (None, None);
    if let Some((manifest, rules)) = &manifest {
        let context = Context { folder: &folder, manifest, rules: *rules, log: &log, progress };
        let sources = sources::read(&context)?;
        dataset_sha256 = contents(&context, &sources, options, executor)?;
        if let (Some(digest), Some(sums), Some(rows)) = (&dataset_sha256, &sums_sha256, &sources.rows)
            && (options.makes_statement || options.attestation.is_some())
        {
            statement = Some(Statement::of(manifest, digest, sums, rows.unplaced()));
        }
    } else {
        log.unchecked("the rows and all that follows from them, for want of a usable manifest.json");
    }
    if let Some((envelope, key)) = &options.attestation {
        check_attestation(envelope, key, statement.as_ref(), &log);
    }
    if options.expect.is_some() || options.attestation.is_none() {
        check_expected(options.expect.as_deref(), dataset_sha256.as_deref(), sums_sha256.as_deref(), &log);
    }
    log.unchecked("each record's own `sha256`, the upstream digest: it cannot be recomputed from a row");
    Ok(Audit { dataset_sha256, sums_sha256, statement, ..log.finish() })
}

/// Returns the dataset digest, if every row could be read.
fn contents(
    context: &Context,
    sources: &sources::Sources,
    options: &Options,
    executor: Option<&Executor>,
) -> Result<Option<String>> {
    let Context { manifest, log, .. } = *context;
    let (cases, mut summary) = case::read(context)?;
    let checks = table::read(context, |_: crate::dataset::CheckRow, _, _| ())?;
    let tasks = derived::read_tasks(context)?;
    log.checked("Parquet against JSONL, each source's and row's hash, and the labels against the stored output");
    let (Some(cases), Some(checks), Some(tasks)) = (cases, checks, tasks) else {
        log.unchecked("all that needs whole tables, such as the digest and the links: some rows cannot be read");
        return Ok(None);
    };

    let mut hasher = DatasetHasher::default();
    cases.iter().for_each(|case| hasher.add(Table::Cases, case.facts.content, &case.split));
    tasks.iter().for_each(|task| hasher.add(Table::Tasks, task.facts.content, &task.split));
    let digest = hasher.finish();
    if digest != manifest.dataset_sha256 {
        let message = format!("the rows give the digest {digest}, not {}", manifest.dataset_sha256);
        log.about_file(Reason::DatasetHashMismatch, names::MANIFEST, message);
    }

    context.progress.begin("linking", None);
    derived::check(&cases, &checks, &tasks, log);
    counts::check(context, &cases, &checks, &tasks, sources);
    drop((checks, tasks));
    sources::check(context, &cases, sources);
    lock::check(context, &cases, sources)?;
    groups::check(context, &cases);
    selection::sum_up(context, cases.iter().filter(|case| !case.facts.decides_rules).count());
    summary.add_sources(sources.rows.iter().flat_map(|rows| rows.unplaced()));
    descriptions::check(context, &summary)?;
    if !summary.mutation_scores.is_empty() {
        log.unchecked("the mutation scores in sources.jsonl; `caseforge mutate` measures them from the records");
    }
    list_withheld_labels(&cases, log);

    let dataset = Dataset { folder: context.folder.root().to_owned(), manifest: manifest.clone() };
    match &options.records[..] {
        [] => log.unchecked("that the cases are what the records say, and that none was left out (--records)"),
        paths => records::check(context, &dataset, paths, &cases, sources, executor)?,
    }
    match executor {
        None => log.unchecked("that the programs really give the stored output (--replay)"),
        Some(executor) => replay::check(context, &dataset, executor, &cases, sources)?,
    }
    Ok(Some(digest))
}

fn list_withheld_labels(cases: &[case::AuditedCase], log: &Log) {
    let count = cases.iter().filter(|case| case.facts.has_withheld_suites).count();
    if count > 0 {
        log.unchecked(format!("which stages pass the withheld suites of {}", counted(count, "case")));
    }
    let count = cases.iter().filter(|case| case.facts.has_unproven_values).count();
    if count > 0 {
        log.unchecked(format!("that the withheld `fixed` of {} returns the expected values", counted(count, "case")));
    }
    let labels = cases
        .iter()
        .flat_map(|case| case.facts.unproven_stages.iter().map(|stage| format!("`{stage}` of {}", case.id)));
    let labels: Vec<_> = labels.collect();
    if !labels.is_empty() {
        log.unchecked(format!("the labels of stages that fail only withheld suites: {}", some_of(&labels, 10)));
    }
}

/// Whatever keeps it from being checked is a finding too.
fn check_attestation(envelope: &[u8], key: &PublicKey, own: Option<&Statement>, log: &Log) {
    let own = own.ok_or_else(|| "the dataset is too damaged to be compared with it".to_owned());
    match attest::open(envelope, key).and_then(|signed| own?.compare_with(&signed)) {
        Ok(()) => {
            log.checked("the attestation: its signature, and that it names these files, inputs, options and toolchains")
        }
        Err(cause) => log.about_file(Reason::BadAttestation, names::SUMS, cause),
    }
}

fn check_expected(expected: Option<&str>, dataset: Option<&str>, sums: Option<&str>, log: &Log) {
    let Some(expected) = expected else {
        return log.unchecked("that this is the dataset that was published, and not a consistent forgery (--expect)");
    };
    if sums == Some(expected) {
        log.checked("the expected digest, which is that of SHA256SUMS and pins every byte");
    } else if dataset == Some(expected) {
        log.checked("the expected digest, which is that of the rows and their splits");
        log.unchecked(
            "that `split_group` and the files beside the tables are as published (--expect the digest of SHA256SUMS)",
        );
    } else {
        let (dataset, sums) = (dataset.unwrap_or("unknown"), sums.unwrap_or("unknown"));
        let message = format!("{expected} is neither the dataset's digest ({dataset}) nor that of this file ({sums})");
        log.about_file(Reason::UnexpectedDigest, names::SUMS, message);
    }
}
