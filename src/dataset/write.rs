//! Writes a whole dataset from spooled rows.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::hashes::content_digest;
use super::row_json::fill_in;
use super::shard::{self, Output, Shard};
use super::summary::Summary;
use super::{
    About, BuildOptions, CaseRow, DatasetHasher, FORMAT_WITH_SUITES, FileEntry, Format, Manifest, RecordCounts,
    RejectedRow, SourceRow, SplitCounts, Table, TableFile, TaskRow, card, content_sha256, croissant, json_of, names,
};
use crate::case::{NoTask, PROMPT_VERSION, Task};
use crate::digest::Digest;
use crate::language::PYTHON;
use crate::parallel;
use crate::progress::Progress;
use crate::record::{Exposure, Tier};
use crate::split::Lock;
use crate::spool::{Slot, Spool};
use crate::text::{counted, some_of};
use crate::verify::{VerifiedCase, packages_of};

/// From about here, pyarrow and datasets fail on a JSONL line with their default block size.
const LONG_LINE_BYTES: usize = 1_000_000;

/// The keys and fixed values of one row of `checks`, roughly.
const CHECK_ROW_BYTES: usize = 120;

/// Turns verified cases into rows, and parks those until their splits are known.
pub struct Preparer {
    spool: Spool,
    tier: Tier,
}

/// A parked row, with what planning the files needs to know of it.
pub struct Prepared {
    row: Slot,
    /// By table: how much JSONL it makes, roughly; 0 for no rows.
    bytes: [u32; 3],
    /// The key and the parked draft of its task.
    task: Result<(Digest, Slot), Box<NoTask>>,
    pub has_suites: bool,
    /// Only of what the row shows.
    pub packages: Box<[String]>,
}

impl Prepared {
    pub fn no_task(&self) -> Option<&NoTask> {
        self.task.as_ref().err().map(|reason| &**reason)
    }

    fn task_key(&self) -> Option<&Digest> {
        self.task.as_ref().ok().map(|(key, _)| key)
    }
}

pub struct Placed<'a> {
    pub prepared: &'a Prepared,
    pub id: &'a str,
    /// An index into the splits of the options.
    pub split: usize,
    pub split_group: &'a str,
}

pub struct Contents<'a> {
    /// Sorted by id.
    pub cases: Vec<Placed<'a>>,
    /// One for each case, in the same order.
    pub sources: Box<dyn Iterator<Item = SourceRow> + 'a>,
    pub rejected: Vec<RejectedRow>,
    pub lock: &'a Lock,
    pub format_version: u32,
    pub options: BuildOptions,
    pub counts: RecordCounts,
    pub about: &'a About,
    /// Where each of the files of `about` is.
    pub extra_files: &'a [PathBuf],
}

impl Preparer {
    pub fn new(scratch: &Path, tier: Tier) -> Result<Self> {
        Ok(Self { spool: Spool::new(scratch)?, tier })
    }

    /// `row` is the case as this tier shows it.
    pub fn prepare(&self, case: &VerifiedCase, row: &CaseRow) -> Result<Prepared> {
        let mut text = json_of(row)?;
        let content = content_digest(&text);
        fill_in(&mut text, "content_sha256", &content.to_string())?;
        let reports = row.stages.iter().filter(|stage| stage.checks_total > 0);
        let checks = reports.map(|stage| stage.stdout.len() + stage.checks_total as usize * CHECK_ROW_BYTES).sum();
        let reduced;
        let shown = if self.tier == Tier::Member || case.record().withheld.exposure() == Exposure::Open {
            case.case()
        } else {
            reduced = row.case();
            &reduced
        };
        let mut task_bytes = 0;
        let task = match Task::of(shown) {
            Ok(task) => {
                task_bytes = task.input.len() + task.target.len();
                let (key, draft) = (task.key, TaskRow::draft(row, &shown.entry_point, task));
                Ok((key, self.spool.put(&serde_json::to_vec(&draft)?)?))
            }
            Err(reason) => Err(Box::new(case.case().no_task.clone().unwrap_or(reason))),
        };
        let (has_suites, packages) = (row.has_suites(), packages_of(shown, case.python()).into());
        Ok(Prepared {
            row: self.spool.put(&text)?,
            bytes: [text.len(), checks, task_bytes].map(|bytes| u32::try_from(bytes).unwrap_or(u32::MAX)),
            task,
            has_suites,
            packages,
        })
    }

    /// The task that `cases` share.
    fn task(&self, cases: &[&Placed], split: &str, format_version: u32) -> Result<TaskRow> {
        let (_, slot) = cases[0].prepared.task.as_ref().ok().context("a case without a task is among the tasks")?;
        let mut draft: TaskRow = serde_json::from_slice(&self.spool.get(*slot)?)?;
        if format_version >= FORMAT_WITH_SUITES && draft.language.is_empty() {
            draft.language = PYTHON.id.to_owned();
        }
        let case_ids = cases.iter().map(|case| case.id.to_owned()).collect();
        Ok(TaskRow { split: split.to_owned(), ..draft }.with_cases(case_ids))
    }

    /// With its JSON.
    fn row(&self, case: &Placed, split: &str, format_version: u32) -> Result<(CaseRow, Vec<u8>)> {
        let mut json = self.spool.get(case.prepared.row)?;
        fill_in(&mut json, "split", split)?;
        fill_in(&mut json, "split_group", case.split_group)?;
        let mut row: CaseRow = serde_json::from_slice(&json)?;
        if format_version >= FORMAT_WITH_SUITES && !row.has_suites() {
            row.widen();
            row.content_sha256 = content_sha256(&row);
            json = json_of(&row)?;
        }
        Ok((row, json))
    }
}

/// The rows of one shard.
struct ShardPlan<'a> {
    file: TableFile,
    /// For `tasks`, the cases of one task follow each other.
    cases: Vec<&'a Placed<'a>>,
}

/// The cases of each row of `tasks`, or for another table each case alone.
fn items<'c, 'a>(table: Table, cases: &'c [&'a Placed<'a>]) -> impl Iterator<Item = &'c [&'a Placed<'a>]> {
    cases.chunk_by(move |left, right| table == Table::Tasks && left.prepared.task_key() == right.prepared.task_key())
}

#[derive(Default)]
struct Written {
    files: Vec<FileEntry>,
    hasher: DatasetHasher,
    summary: Summary,
    long_lines: Vec<String>,
}

/// Fills the empty `folder`.
pub fn write(folder: &Path, preparer: &Preparer, mut contents: Contents, progress: &dyn Progress) -> Result<Manifest> {
    let mut splits = Vec::new();
    let mut plans = Vec::new();
    for (index, split) in contents.options.splits.iter().enumerate() {
        let cases: Vec<_> = contents.cases.iter().filter(|case| case.split == index).collect();
        let groups = cases.iter().map(|case| case.split_group).collect::<HashSet<_>>().len() as u64;
        splits.push(SplitCounts { name: split.name.clone(), groups, ..SplitCounts::default() });
        plans.extend(
            Table::ALL.into_iter().flat_map(|table| plan_shards(table, &split.name, &cases, &contents.options)),
        );
    }
    progress.begin("writing", Some(plans.iter().map(|plan| plan.cases.len()).sum()));
    let mut all = Written::default();
    for written in parallel::map(parallel::cores(), &plans, |plan| {
        write_shard(folder, preparer, plan, contents.format_version, progress)
    })? {
        all.files.extend(written.files);
        all.hasher.merge(written.hasher);
        all.summary.merge(written.summary);
        all.long_lines.extend(written.long_lines);
    }
    warn_of_long_lines(all.long_lines, progress);
    for (file, entry) in all.files.iter().filter_map(|entry| Some((TableFile::parse(&entry.path)?, entry))) {
        for split in splits.iter_mut().filter(|split| split.name == file.split && file.format == Format::Parquet) {
            match file.table {
                Table::Cases => split.cases += entry.rows,
                Table::Checks => split.checks += entry.rows,
                Table::Tasks => split.tasks += entry.rows,
            }
        }
    }

    let (mut sources, mut packages) = (Output::create(folder, names::SOURCES)?, BTreeSet::new());
    for source in contents.sources {
        sources.line(&source)?;
        all.summary.add_sources([&source]);
        packages.extend(source.packages);
    }
    all.files.push(sources.finish()?);
    contents.rejected.sort();
    all.files.push(write_lines(folder, names::REJECTED, &contents.rejected)?);
    let dataset_sha256 = all.hasher.finish();
    all.files.push(Output::whole(folder, names::LOCK, &contents.lock.render(contents.options.tier))?);
    for (name, source) in contents.about.files.iter().zip(contents.extra_files) {
        all.files.push(Output::copy(folder, name, source)?);
    }
    all.files.sort_by(|left, right| left.path.cmp(&right.path));
    let manifest = Manifest {
        format_version: contents.format_version,
        dataset_sha256,
        caseforge_version: env!("CARGO_PKG_VERSION").to_owned(),
        link_rules_version: contents.lock.link_rules_version,
        prompt_version: PROMPT_VERSION,
        dataset: contents.about.clone(),
        options: contents.options,
        packages: packages.into_iter().collect(),
        counts: contents.counts,
        splits,
        files: all.files,
    };
    seal(folder, manifest, &all.summary)
}

/// Writes the files that describe the others.
fn seal(folder: &Path, mut manifest: Manifest, summary: &Summary) -> Result<Manifest> {
    let card = Output::whole(folder, names::CARD, &card::render(&manifest, summary))?;
    let croissant = Output::whole(folder, names::CROISSANT, &croissant::render(&manifest, summary))?;
    manifest.files.extend([card, croissant]);
    manifest.files.sort_by(|left, right| left.path.cmp(&right.path));
    let own = Output::whole(folder, names::MANIFEST, &(serde_json::to_string_pretty(&manifest)? + "\n"))?;
    let mut listed: Vec<_> = manifest.files.iter().chain([&own]).collect();
    listed.sort_by_key(|entry| &entry.path);
    let sums: String = listed.iter().map(|entry| format!("{}  {}\n", entry.sha256, entry.path)).collect();
    Output::whole(folder, names::SUMS, &sums)?;
    Ok(manifest)
}

/// A shard's name holds the number of shards, so all are planned before any is written. None is empty.
fn plan_shards<'a>(table: Table, split: &str, cases: &[&'a Placed<'a>], options: &BuildOptions) -> Vec<ShardPlan<'a>> {
    let bytes = |case: &Placed| u64::from(case.prepared.bytes[table as usize]);
    let mut cases: Vec<_> = cases.iter().copied().filter(|case| bytes(case) > 0).collect();
    if table == Table::Tasks {
        let mut first_ids = HashMap::new();
        cases.iter().for_each(|case| _ = first_ids.entry(case.prepared.task_key()).or_insert(case.id));
        cases.sort_by_cached_key(|case| first_ids[&case.prepared.task_key()]);
    }
    let mut shards: Vec<(u64, Vec<_>)> = Vec::new();
    for item in items(table, &cases) {
        let size = bytes(item[0]);
        match shards.last_mut().filter(|(filled, _)| filled + size <= options.shard_bytes) {
            Some((filled, shard)) => {
                *filled += size;
                shard.extend(item);
            }
            None => shards.push((size, item.to_vec())),
        }
    }
    let count = shards.len();
    let [_, format] = options.formats();
    let file = |shard| TableFile { format, table, split: split.to_owned(), shard, shards: count };
    shards.into_iter().enumerate().map(|(shard, (_, cases))| ShardPlan { file: file(shard), cases }).collect()
}

fn write_shard(
    folder: &Path,
    preparer: &Preparer,
    plan: &ShardPlan,
    format_version: u32,
    progress: &dyn Progress,
) -> Result<Written> {
    let mut written = Written::default();
    let files = shard::write(folder, &plan.file, format_version, |shard| {
        push_rows(shard, preparer, plan, format_version, &mut written, progress)
    })?;
    Ok(Written { files: files.into(), ..written })
}

fn push_rows(
    shard: &mut Shard,
    preparer: &Preparer,
    plan: &ShardPlan,
    format_version: u32,
    written: &mut Written,
    progress: &dyn Progress,
) -> Result<()> {
    for item in items(plan.file.table, &plan.cases) {
        let mut longest = 0;
        match plan.file.table {
            Table::Cases => {
                let (case, json) = preparer.row(item[0], &plan.file.split, format_version)?;
                written.hasher.add(Table::Cases, digest_in(&case.content_sha256)?, &case.split);
                written.summary.add(&case)?;
                longest = shard.push_with_json(&case, &json)?;
            }
            Table::Checks => {
                for check in preparer.row(item[0], &plan.file.split, format_version)?.0.checks() {
                    longest = longest.max(shard.push(&check)?);
                }
            }
            Table::Tasks => {
                let task = preparer.task(item, &plan.file.split, format_version)?;
                written.hasher.add(Table::Tasks, digest_in(&task.content_sha256)?, &task.split);
                longest = shard.push(&task)?;
            }
        }
        if longest >= LONG_LINE_BYTES {
            written.long_lines.push(item[0].id.to_owned());
        }
        progress.advance(item.len());
    }
    Ok(())
}

fn digest_in(hex: &str) -> Result<Digest> {
    Digest::from_hex(hex).context("a row changed in its temporary file")
}

fn write_lines(folder: &Path, name: &str, rows: impl IntoIterator<Item = impl serde::Serialize>) -> Result<FileEntry> {
    let mut output = Output::create(folder, name)?;
    for row in rows {
        output.line(&row)?;
    }
    output.finish()
}

fn warn_of_long_lines(mut ids: Vec<String>, progress: &dyn Progress) {
    ids.sort();
    ids.dedup();
    if !ids.is_empty() {
        progress.warn(&format!(
            "the JSONL lines of {} exceed 1 MB ({}), which pyarrow and datasets may fail on; load the Parquet files",
            counted(ids.len(), "case"),
            some_of(&ids, 3),
        ));
    }
}
