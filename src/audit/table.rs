//! Streams a table in both formats, holds each against the other, and checks where its rows stand.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, bail};
use arrow_array::{Array, StructArray};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::context::Context;
use super::finding::{Log, Reason};
use crate::columnar::{Columnar, check_counts, typed_row};
use crate::dataset::{CaseRow, CheckRow, Format, Table, TableFile, TaskRow, json_of, line_of, schema_difference};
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

    /// Its id and its split.
    fn place(&self) -> (&str, &str);
}

macro_rules! row {
    ($row:ty, $table:expr) => {
        impl Row for $row {
            const TABLE: Table = $table;

            fn place(&self) -> (&str, &str) {
                (&self.id, &self.split)
            }
        }
    };
}

row!(CaseRow, Table::Cases);
row!(CheckRow, Table::Checks);
row!(TaskRow, Table::Tasks);

/// What memory keeps of one row or, in `checks`, of one case's rows.
pub(super) struct Item<Facts> {
    pub id: Box<str>,
    /// As the row states it.
    pub split: Arc<str>,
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
    Digest::of_parts(rows.iter().map(|row| Digest::of(json_of(row).unwrap_or_default())))
}

/// Shows `inspect` each Parquet row with its JSON and its file's path. `None` unless every one could be read.
pub(super) fn read<R: Row, Facts: Send>(
    context: &Context,
    inspect: impl Fn(R, &[u8], &str) -> Facts + Sync,
) -> Result<Option<Vec<Item<Facts>>>> {
    let Context { manifest, log, progress, .. } = *context;
    let files = || manifest.table_files(Format::Parquet, R::TABLE);
    progress.begin(R::TABLE.name(), Some(files().fold(0, |sum, (_, entry)| sum.saturating_add(entry.rows as usize))));
    let (mut all, mut is_whole) = (Vec::new(), true);
    let mut last_id: Option<(String, Box<str>)> = None;
    for (file, _) in files() {
        let [_, format] = manifest.options.formats();
        let twin = TableFile { format, ..file.clone() };
        let Some(items) = read_shard(context, &file, &twin, &inspect)? else {
            is_whole = false;
            continue;
        };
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

/// Parquet is what counts. Its JSONL `twin` is only parsed if it is not, byte for byte, what a build writes of those rows.
fn read_shard<R: Row, Facts: Send>(
    context: &Context,
    file: &TableFile,
    twin: &TableFile,
    inspect: &(impl Fn(R, &[u8], &str) -> Facts + Sync),
) -> Result<Option<Vec<Item<Facts>>>> {
    let is_exact_copy = AtomicBool::new(true);
    let items = read_parquet(context, file, twin, &is_exact_copy, inspect)?;
    match &items {
        Some(items) if is_exact_copy.into_inner() && !items.is_empty() => {
            context.check_rows(&twin.path(), rows_of(items))
        }
        _ => {
            if let (Some(copy), Some(items)) = (read_jsonl::<R>(context, twin)?, &items) {
                compare_formats(items, &copy, &twin.path(), context.log);
            }
        }
    }
    Ok(items)
}

fn read_parquet<R: Row, Facts: Send>(
    context: &Context,
    file: &TableFile,
    twin: &TableFile,
    is_exact_copy: &AtomicBool,
    inspect: &(impl Fn(R, &[u8], &str) -> Facts + Sync),
) -> Result<Option<Vec<Item<Facts>>>> {
    let path = file.path();
    if context.folder.size(&path).is_none() {
        return Ok(None);
    }
    let full_path = context.folder.root().join(&path);
    let opened = check_counts(&full_path)
        .and_then(|()| schema_difference(&full_path, R::TABLE, context.manifest.format_version))
        .and_then(|it| Ok((it, Columnar::Parquet.batches(&full_path)?)));
    let (difference, batches) = match opened {
        Ok(opened) => opened,
        Err(error) => {
            context.log.about_file(Reason::DamagedFile, &path, format!("{error:#}"));
            return Ok(None);
        }
    };
    difference.into_iter().for_each(|difference| context.log.about_file(Reason::SchemaMismatch, &path, difference));

    let mut spare_bytes = unpacked_size(context, twin)?.map_or(MOST_UNPAIRED_BYTES, |size| size + MOST_SURPLUS_BYTES);
    let mut copy = open_jsonl(context, twin)?.into_iter().flat_map(lines).map(Result::ok).fuse();
    let batches = batches.map(|rows| {
        let rows = Arc::new(rows?);
        let bytes = rows.to_data().get_slice_memory_size()? as u64;
        spare_bytes = spare_bytes.checked_sub(bytes).ok_or_else(|| anyhow!("it holds far more than its JSONL copy"))?;
        Ok((0..rows.len()).map(|row| (rows.clone(), row, copy.next().flatten())).collect())
    });
    let decode = |(rows, row, line): (Arc<StructArray>, usize, Option<Vec<u8>>)| {
        let row: R = typed_row(&rows, row)?;
        let json = json_of(&row)?;
        let is_copied = line.is_some_and(|line| line == *line_of(&json));
        // A row in the wrong split is a finding about both files.
        if !is_copied || row.place().1 != file.split {
            is_exact_copy.store(false, Ordering::Relaxed);
        }
        Ok((row, json))
    };
    let items = scan(context, file, batches, decode, |row, json| inspect(row, json, &path))?;
    if copy.next().is_some() {
        is_exact_copy.store(false, Ordering::Relaxed);
    }
    Ok(items)
}

fn open_jsonl(context: &Context, file: &TableFile) -> Result<Option<Box<dyn Read>>> {
    let Some(stored) = context.folder.open(&file.path())? else { return Ok(None) };
    Ok(Some(match file.format {
        Format::CompressedJsonl => Box::new(zstd::Decoder::new(stored)?),
        _ => Box::new(stored),
    }))
}

/// `None` if it is missing, or cannot be unpacked.
fn unpacked_size(context: &Context, file: &TableFile) -> Result<Option<u64>> {
    if file.format != Format::CompressedJsonl {
        return Ok(context.folder.size(&file.path()));
    }
    Ok(open_jsonl(context, file)?.and_then(|mut text| std::io::copy(&mut text, &mut std::io::sink()).ok()))
}

fn read_jsonl<R: Row>(context: &Context, file: &TableFile) -> Result<Option<Vec<Item<()>>>> {
    let Some(reader) = open_jsonl(context, file)? else { return Ok(None) };
    let decode = |line: Vec<u8>| parse_line::<R>(&line);
    scan(context, file, lines(reader).map(|line| Ok(vec![line?])), decode, |_, _| ())
}

pub(super) fn lines(reader: impl Read) -> impl Iterator<Item = Result<Vec<u8>>> {
    let mut reader = BufReader::with_capacity(256 << 10, reader);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        match reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) {
            Ok(0) => None,
            Ok(_) if line.pop() == Some(b'\n') => Some(Ok(line)),
            Ok(_) => Some(Err(anyhow!("its line has no end"))),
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
        if line.strip_suffix(b"\r").unwrap_or(line).contains(&b'\r') {
            bail!("it has a carriage return, at which other readers end the line");
        }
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

/// Reads one file on every core. `decode` gives a row with its JSON. `None` unless every row could be read.
fn scan<Raw: Send, R: Row, Facts: Send>(
    context: &Context,
    file: &TableFile,
    batches: impl Iterator<Item = Result<Vec<Raw>>>,
    decode: impl Fn(Raw) -> Result<(R, Vec<u8>)> + Sync,
    inspect: impl Fn(R, &[u8]) -> Facts + Sync,
) -> Result<Option<Vec<Item<Facts>>>> {
    let (path, log): (Arc<str>, _) = (file.path().into(), context.log);
    let is_whole = AtomicBool::new(true);
    let damaged = |number: usize, error: anyhow::Error| {
        is_whole.store(false, Ordering::Relaxed);
        log.about_file(Reason::DamagedFile, &path, format!("row {number}: {error:#}"));
    };
    let mut rows_before = 0;
    let numbered = batches.map_while(|batch| {
        let (first, batch) = (rows_before + 1, batch.map_err(|error| damaged(rows_before + 1, error)).ok()?);
        rows_before += batch.len();
        Some((first, batch))
    });
    let see = |(raw, number)| {
        let (row, json) = decode(raw).map_err(|error| damaged(number, error)).ok()?;
        let (id, split) = row.place();
        let split = (split != file.split).then(|| split.into());
        Some(Seen { id: id.into(), split, digest: Digest::of(&json), facts: inspect(row, &json) })
    };
    let see_batch = |(first, batch): (usize, Vec<Raw>)| {
        if file.format == Format::Parquet {
            context.progress.advance(batch.len());
        }
        Ok(batch.into_iter().zip(first..).filter_map(see).collect::<Vec<_>>())
    };
    let (mut items, own_split) = (Vec::<Item<Facts>>::new(), Arc::<str>::from(file.split.as_str()));
    // Of the rows of the last item so far.
    let mut digests = Vec::new();
    parallel::for_each_in_order(parallel::cores(), numbered, see_batch, |batch| {
        for Seen { id, split, digest, facts } in batch {
            let is_same_case = R::TABLE == Table::Checks && items.last().is_some_and(|last| last.id == id);
            if !is_same_case {
                close_last(&mut items, &mut digests);
                if let Some(split) = &split {
                    log.about_case(Reason::WrongSplit, &path, &id, format!("its `split` is {split:?}"));
                }
                let split = split.map_or_else(|| own_split.clone(), Arc::from);
                items.push(Item { id, split, path: path.clone(), rows: 0, digest: Digest::default(), facts });
            }
            digests.push(digest);
        }
        Ok(())
    })?;
    close_last(&mut items, &mut digests);
    if !is_whole.into_inner() {
        return Ok(None);
    }
    if items.is_empty() {
        log.about_file(Reason::DamagedFile, &path, "it has no rows, and an empty split has no file");
    }
    context.check_rows(&path, rows_of(&items));
    Ok(Some(items))
}

/// Gives the last item the rows that have these digests, and takes them.
fn close_last<Facts>(items: &mut [Item<Facts>], digests: &mut Vec<Digest>) {
    if let Some(last) = items.last_mut() {
        last.rows = digests.len();
        last.digest = Digest::of_parts(digests.drain(..));
    }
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
