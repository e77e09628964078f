//! Streams a table in both formats, holds each against the other, and checks where its rows stand.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context as _, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::context::Context;
use super::finding::{Log, Reason};
use crate::dataset::{CaseRow, CheckRow, Format, Table, TableFile, TaskRow, read_parquet, schema_difference};
use crate::digest::Digest;
use crate::parallel;

/// Several times the largest record, since escapes lengthen it.
const LONGEST_LINE: u64 = 512 << 20;

/// A few bytes of Parquet can unpack to any size, so reading stops this far beyond the size of its JSONL copy.
const MOST_SURPLUS_BYTES: u64 = 16 << 20;

/// The bound where that copy is missing. A shard of the usual size fits.
const MOST_UNPAIRED_BYTES: u64 = 512 << 20;

pub(super) trait Row: Serialize + DeserializeOwned {
    const TABLE: Table;
    /// How many rows are worth handing to another thread.
    const BATCH: usize;

    /// Its id and its split.
    fn place(&self) -> (&str, &str);
}

macro_rules! row {
    ($row:ty, $table:expr, $batch:expr) => {
        impl Row for $row {
            const TABLE: Table = $table;
            const BATCH: usize = $batch;

            fn place(&self) -> (&str, &str) {
                (&self.id, &self.split)
            }
        }
    };
}

row!(CaseRow, Table::Cases, 8);
row!(CheckRow, Table::Checks, 512);
row!(TaskRow, Table::Tasks, 64);

/// What memory keeps of one row or, in `checks`, of one case's rows.
pub(super) struct Item<Facts> {
    pub id: String,
    /// As the row states it.
    pub split: String,
    /// Of its Parquet file.
    pub path: Arc<str>,
    pub rows: usize,
    /// From [`digest_of_rows`].
    pub digest: Digest,
    pub facts: Facts,
}

/// One row, before those of a case are put together.
struct Seen<Facts> {
    id: Box<str>,
    /// Only if it is not its file's.
    split: Option<Box<str>>,
    digest: Digest,
    facts: Facts,
}

pub(super) fn digest_of_rows(rows: &[impl Serialize]) -> Digest {
    Digest::of_parts(rows.iter().map(|row| Digest::of(serde_json::to_vec(row).unwrap_or_default())))
}

/// Shows `inspect` each Parquet row with its file's path. `None` unless every one could be read.
pub(super) fn read<R: Row, Facts: Send>(
    context: &Context,
    inspect: impl Fn(R, &str) -> Facts + Sync,
) -> Result<Option<Vec<Item<Facts>>>> {
    let Context { manifest, log, progress, .. } = *context;
    let files = || Format::ALL.into_iter().flat_map(|format| manifest.table_files(format, R::TABLE));
    progress.begin(R::TABLE.name(), Some(files().fold(0, |sum, (_, entry)| sum.saturating_add(entry.rows as usize))));
    let (mut all, mut is_whole) = (Vec::new(), true);
    let mut last_id: Option<(String, String)> = None;
    for (file, _) in manifest.table_files(Format::Parquet, R::TABLE) {
        let twin = TableFile { format: Format::Jsonl, ..file.clone() };
        let copy = read_jsonl::<R>(context, &twin)?;
        let most_bytes =
            context.folder.size(&twin.path()).map_or(MOST_UNPAIRED_BYTES, |size| size + MOST_SURPLUS_BYTES);
        let Some(items) = read_authoritative(context, &file, most_bytes, &inspect)? else {
            is_whole = false;
            continue;
        };
        copy.into_iter().for_each(|copy| compare_formats(&items, &copy, &twin.path(), log));
        for item in &items {
            let last = last_id.replace((file.split.clone(), item.id.clone()));
            if let Some((_, last)) = last.filter(|(split, last)| *split == file.split && *last > item.id) {
                log.about_case(Reason::RowOrder, &item.path, &item.id, format!("it comes after {last}"));
            }
        }
        all.extend(items);
    }
    let mut ids = HashSet::new();
    for item in all.iter().filter(|item| !ids.insert(&item.id)) {
        log.about_case(Reason::DuplicateId, &item.path, &item.id, "an earlier row has the same id");
    }
    Ok(is_whole.then_some(all))
}

fn read_authoritative<R: Row, Facts: Send>(
    context: &Context,
    file: &TableFile,
    mut most_bytes: u64,
    inspect: &(impl Fn(R, &str) -> Facts + Sync),
) -> Result<Option<Vec<Item<Facts>>>> {
    let path = file.path();
    if context.folder.size(&path).is_none() {
        return Ok(None);
    }
    let full_path = context.folder.root().join(&path);
    let opened = schema_difference(&full_path, R::TABLE, context.manifest.format_version)
        .and_then(|it| Ok((it, read_parquet(&full_path)?)));
    let (difference, rows) = match opened {
        Ok(opened) => opened,
        Err(error) => {
            context.log.about_file(Reason::DamagedFile, &path, format!("{error:#}"));
            return Ok(None);
        }
    };
    difference.into_iter().for_each(|difference| context.log.about_file(Reason::SchemaMismatch, &path, difference));
    let rows = rows.map(|row| {
        let row = row?;
        most_bytes = most_bytes.checked_sub(least_json_bytes(&row)).context("it holds far more than its JSONL copy")?;
        Ok(row)
    });
    let decode = |row: Value| {
        let row: R = serde_json::from_value(row)?;
        Ok((Digest::of(serde_json::to_vec(&row)?), row))
    };
    scan(context, file, rows, decode, |row| inspect(row, &path))
}

fn least_json_bytes(value: &Value) -> u64 {
    1 + match value {
        Value::String(text) => text.len() as u64,
        Value::Array(items) => items.iter().map(least_json_bytes).sum(),
        Value::Object(fields) => fields.iter().map(|(key, value)| key.len() as u64 + least_json_bytes(value)).sum(),
        _ => 0,
    }
}

fn read_jsonl<R: Row>(context: &Context, file: &TableFile) -> Result<Option<Vec<Item<()>>>> {
    let Some(reader) = context.folder.open(&file.path())? else { return Ok(None) };
    let decode = |line: Vec<u8>| parse_line::<R>(&line).map(|(row, text)| (Digest::of(text), row));
    scan(context, file, lines(reader), decode, drop)
}

pub(super) fn lines(reader: impl Read) -> impl Iterator<Item = Result<Vec<u8>>> {
    let mut reader = BufReader::with_capacity(256 << 10, reader);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        match reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(_) if line.pop() == Some(b'\n') => Some(Ok(line)),
            Ok(_) => Some(Err(anyhow::anyhow!("its line has no end"))),
            Err(error) => Some(Err(error.into())),
        }
    })
}

/// The row, and its text as we would write it. A repeated key is an error.
pub(super) fn parse_line<R: Serialize + DeserializeOwned>(line: &[u8]) -> Result<(R, Vec<u8>)> {
    let row: R = serde_json::from_slice(line)?;
    let text = serde_json::to_vec(&row)?;
    // Serde also takes a list for an object and an object for a name, which other readers would not.
    if text != line {
        let (meant, written) = (serde_json::to_value(&row)?, serde_json::from_slice::<Value>(line)?);
        if let Some((key, _)) = meant.as_object().into_iter().flatten().find(|(key, value)| written[key] != **value) {
            bail!("`{key}` has the wrong form");
        }
        let is_empty = |value: &Value| *value == "" || value.as_array().is_some_and(Vec::is_empty);
        let mut fields = written.as_object().into_iter().flatten();
        if let Some((key, _)) = fields.find(|(key, value)| meant.get(key).is_none() && is_empty(value)) {
            bail!("`{key}` is empty, which a build does not write");
        }
    }
    Ok((row, text))
}

/// Reads one file on every core. `None` unless every row could be read.
fn scan<Raw: Send, R: Row, Facts: Send>(
    context: &Context,
    file: &TableFile,
    rows: impl Iterator<Item = Result<Raw>>,
    decode: impl Fn(Raw) -> Result<(Digest, R)> + Sync,
    inspect: impl Fn(R) -> Facts + Sync,
) -> Result<Option<Vec<Item<Facts>>>> {
    let (path, log): (Arc<str>, _) = (file.path().into(), context.log);
    let is_whole = AtomicBool::new(true);
    let damaged = |number: usize, error: anyhow::Error| {
        is_whole.store(false, Ordering::Relaxed);
        log.about_file(Reason::DamagedFile, &path, format!("row {number}: {error:#}"));
    };
    let mut rows = rows.zip(1..).map_while(|(row, at)| Some((row.map_err(|it| damaged(at, it)).ok()?, at))).fuse();
    let batches = std::iter::from_fn(|| Some(rows.by_ref().take(R::BATCH).collect::<Vec<_>>()));
    let see = |(raw, number)| {
        let (digest, row) = decode(raw).map_err(|error| damaged(number, error)).ok()?;
        let (id, split) = row.place();
        let split = (split != file.split).then(|| split.into());
        Some(Seen { id: id.into(), split, digest, facts: inspect(row) })
    };
    let seen = parallel::map(parallel::cores(), batches.take_while(|batch| !batch.is_empty()), |batch| {
        context.progress.advance(batch.len());
        Ok(batch.into_iter().filter_map(see).collect::<Vec<_>>())
    })?;

    let mut items = Vec::new();
    let mut seen = seen.into_iter().flatten().peekable();
    while let Some(Seen { id, split, digest, facts }) = seen.next() {
        if let Some(split) = &split {
            log.about_case(Reason::WrongSplit, &path, &id, format!("its `split` is {split:?}"));
        }
        let more = std::iter::from_fn(|| seen.next_if(|next| R::TABLE == Table::Checks && next.id == id));
        let digests: Vec<_> = [digest].into_iter().chain(more.map(|next| next.digest)).collect();
        let split = split.map_or_else(|| file.split.clone(), String::from);
        let (rows, digest) = (digests.len(), Digest::of_parts(digests));
        items.push(Item { id: id.into(), split, path: path.clone(), rows, digest, facts });
    }
    if !is_whole.into_inner() {
        return Ok(None);
    }
    if items.is_empty() {
        log.about_file(Reason::DamagedFile, &path, "it has no rows, and an empty split has no file");
    }
    context.check_rows(&path, rows_of(&items));
    Ok(Some(items))
}

fn rows_of<Facts>(items: &[Item<Facts>]) -> usize {
    items.iter().map(|item| item.rows).sum()
}

fn compare_formats<Facts>(parquet: &[Item<Facts>], jsonl: &[Item<()>], path: &str, log: &Log) {
    if parquet.iter().map(|item| item.digest).eq(jsonl.iter().map(|item| item.digest)) {
        return;
    }
    let mut by_id: BTreeMap<&str, [Vec<Digest>; 2]> = BTreeMap::new();
    parquet.iter().for_each(|item| by_id.entry(&item.id).or_default()[0].push(item.digest));
    jsonl.iter().for_each(|item| by_id.entry(&item.id).or_default()[1].push(item.digest));
    by_id.retain(|_, [parquet, jsonl]| parquet != jsonl);
    if by_id.is_empty() {
        log.about_file(Reason::FormatsDiffer, path, "its rows are in another order than the Parquet file's");
    }
    for (id, [parquet, jsonl]) in by_id {
        let message = match (parquet.is_empty(), jsonl.is_empty()) {
            (true, _) => "the JSONL file has it, but the Parquet file does not",
            (_, true) => "the Parquet file has it, but the JSONL file does not",
            _ => "it differs between the JSONL file and the Parquet file",
        };
        log.about_case(Reason::FormatsDiffer, path, id, message);
    }
}
