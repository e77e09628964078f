//! Adds a suite to the files of a case's folder, and leaves the rest as its author wrote it. Does no I/O.

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table};

use super::keys::WHOLE_PROGRAMS;
use super::layout::{self, CASE_FILE};
use super::plan::{as_a_folder_holds_it, plan};
use super::read::Files;
use crate::record::Record;
use crate::text::with_lf;

/// `record` is the case with the suite `name`, and `files` are those of its folder without it, or with an older one.
pub fn add_suite(files: &mut Files, record: &Record, name: &str) -> Result<()> {
    let planned = plan(&as_a_folder_holds_it(record))?;
    let folder = format!("{}/", layout::stem_of_suite(name));
    files.retain(|path, _| !path.starts_with(&folder));
    files.extend(
        planned.iter().filter(|(path, _)| path.starts_with(&folder)).map(|(path, bytes)| (path.clone(), bytes.clone())),
    );

    let parse = |files: &Files| -> Result<DocumentMut> {
        Ok(str::from_utf8(files.get(CASE_FILE).context("it has no case.toml")?)?.parse()?)
    };
    let (mut own, wanted) = (parse(files)?, parse(&planned)?);
    let before = own.to_string();
    for (table, key) in [("suites", name), ("member_only", "suites")] {
        copy(&mut own, &wanted, table, key);
    }
    if let Some(mark) = wanted.get(WHOLE_PROGRAMS).filter(|_| !own.contains_key(WHOLE_PROGRAMS)) {
        own.insert(WHOLE_PROGRAMS, mark.clone());
    }
    if own.to_string() != before {
        let has_crlf = files[CASE_FILE].contains(&b'\r');
        let text = if has_crlf { with_lf(&own.to_string()).replace('\n', "\r\n") } else { own.to_string() };
        files.insert(CASE_FILE.into(), text.into_bytes());
    }
    Ok(())
}

/// Makes `table.key` what it is in `wanted`, where it may be absent.
fn copy(own: &mut DocumentMut, wanted: &DocumentMut, table: &str, key: &str) {
    let item = wanted.get(table).and_then(|table| table.get(key));
    if item.is_some() && !own.contains_key(table) {
        let mut new = Table::new();
        new.set_implicit(true);
        own.insert(table, Item::Table(new));
    }
    let Some(table) = own.get_mut(table).and_then(Item::as_table_like_mut) else { return };
    match (table.get_mut(key), item) {
        // Its comments belong to the value.
        (Some(Item::Value(old)), Some(Item::Value(new))) => {
            let comments = old.decor().clone();
            *old = new.clone();
            *old.decor_mut() = comments;
        }
        (_, Some(item)) => _ = table.insert(key, item.clone()),
        (_, None) => _ = table.remove(key),
    }
}
