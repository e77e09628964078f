//! `convert`: save each sound record as a folder or as a JSON file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::saved_folder::{self, Staging, comparable};
use super::tally::Tally;
use crate::error::hinted;
use crate::files;
use crate::ingest::{self, Archive, Entry, folder};
use crate::progress::Progress;
use crate::pyjson::{Style, Value};
use crate::record::file_stem;
use crate::text::counted;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Form {
    /// A folder of plain files for each case
    Folders,
    /// A file ID.json for each case
    Json,
}

pub struct Options {
    pub paths: Vec<PathBuf>,
    pub to: Form,
    pub out: PathBuf,
}

pub struct Converted {
    pub tally: Tally,
    /// The other sound records were there already.
    pub written: usize,
}

pub fn convert(options: &Options, progress: &dyn Progress) -> Result<Converted> {
    let out = &options.out;
    if out.is_file() || folder::is_case_folder(out) {
        let kind = if out.is_file() { "a file" } else { "a case's own folder" };
        return Err(hinted(format!("{} is {kind}", out.display()), "give --out the folder to save the cases in"));
    }
    let archive = Archive::read(&options.paths, ingest::ReadOptions::default(), &std::env::temp_dir(), progress)?;
    // Every place is looked at first, so that a refusal leaves nothing half done.
    let mut pending = Vec::new();
    for entry in archive.entries.iter().filter(|entry| entry.is_sound()) {
        if !is_saved(&archive, entry, options)? {
            pending.push(entry);
        }
    }
    fs_err::create_dir_all(out)?;
    let staging = Staging::inside(out)?;
    progress.begin("converting", Some(pending.len()));
    let mut written = 0;
    for entry in &pending {
        // Where case is ignored, an earlier id may have taken this one's place meanwhile.
        if !is_saved(&archive, entry, options)? {
            save(&archive, entry, options, &staging).with_context(|| format!("cannot convert {}", entry.id))?;
            written += 1;
        }
        progress.advance(1);
    }
    let is_read_from_out = |entry: &&&Entry| {
        let input = &archive.files[entry.place.file].path;
        input.is_file() && files::is_inside(input, out)
    };
    if let count @ 1.. = pending.iter().filter(is_read_from_out).count() {
        let count = counted(count, "case");
        progress.warn(&format!("the --out folder now holds {count} twice; delete one copy, or an edit will conflict"));
    }
    Ok(Converted { tally: Tally::of(&archive, |_| true), written })
}

fn place(entry: &Entry, options: &Options) -> PathBuf {
    match options.to {
        Form::Folders => options.out.join(file_stem(&entry.id)),
        Form::Json => options.out.join(format!("{}.json", file_stem(&entry.id))),
    }
}

/// Whether its place holds this very case. Anything else there is an error, even an edited copy.
fn is_saved(archive: &Archive, entry: &Entry, options: &Options) -> Result<bool> {
    let path = place(entry, options);
    let found = match options.to {
        Form::Folders if saved_folder::is_free(&path) => return Ok(false),
        Form::Json if path.symlink_metadata().is_err() => return Ok(false),
        Form::Folders => saved_folder::read(&path).ok().and_then(|case| comparable(case.record)),
        Form::Json => only_record_in(&path),
    };
    if found.is_some() && found == comparable(archive.as_written(entry)?) {
        return Ok(true);
    }
    let message = format!("saving {} would overwrite {}, which holds something else", entry.id, path.display());
    Err(hinted(message, "move it away, or give --out another folder"))
}

fn only_record_in(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let mut values = Vec::new();
    let read = ingest::read_values(path, "", |_, value| {
        ensure!(values.is_empty(), "more than one value");
        values.push(value);
        Ok(())
    });
    match (read, values.pop()) {
        (Ok(()), Some(Value::Object(json))) => comparable(json),
        _ => None,
    }
}

fn save(archive: &Archive, entry: &Entry, options: &Options, staging: &Staging) -> Result<()> {
    let path = place(entry, options);
    if options.to == Form::Json {
        return files::replace(&path, (archive.as_written(entry)?.dumps(Style::Indented) + "\n").as_bytes());
    }
    let record = folder::as_a_folder_holds_it(&archive.record(entry)?);
    let staged = staging.write(&folder::plan(&record)?)?;
    // Read back from the disk, since a file system may change a name.
    let read = saved_folder::read(&staged)?.record;
    ensure!(read.dumps(Style::Sorted) == record.dumps(Style::Sorted), "its folder would not give the same record");
    Ok(fs_err::rename(staged, path)?)
}
