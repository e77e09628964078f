//! `caseforge new`.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{Status, Terminal};
use crate::error::hinted;
use crate::ingest::folder::is_case_folder;
use crate::language::Language;
use crate::pyjson::Style;
use crate::record::{file_stem, starter, starter_folder};

#[derive(clap::Args)]
pub struct Args {
    /// The new record's id
    id: String,

    /// Write the case as a folder ID of plain files, not as ID.json
    #[arg(long)]
    folder: bool,

    /// The language of the case: python, javascript, java, go, c, cpp or rust [default: python]
    #[arg(long, value_name = "L", requires = "folder")]
    language: Option<String>,

    /// The folder to write it in
    #[arg(long, value_name = "DIR", default_value = "records")]
    out: PathBuf,
}

pub fn run(args: Args, terminal: &Terminal) -> Result<Status> {
    if args.id.trim().is_empty() {
        return Err(hinted("the id is empty", "for example: caseforge new LEAP-1"));
    }
    let language = args.language.as_deref().map(language_spelt).transpose()?.unwrap_or_default();
    fs_err::create_dir_all(&args.out)?;
    let [folder, file] = ["", ".json"].map(|extension| args.out.join(file_stem(&args.id) + extension));
    let exists = |path: &Path| hinted(format!("{} exists already", path.display()), "choose another id");
    // The same id in both forms would make two records conflict.
    if args.folder && file.exists() {
        return Err(exists(&file));
    }
    if is_case_folder(&folder) {
        return Err(exists(&folder));
    }
    let path = if args.folder { folder } else { file };
    let written = if args.folder { write_folder(&path, &args.id, language) } else { write_file(&path, &args.id) };
    written.map_err(|error| if error.kind() == ErrorKind::AlreadyExists { exists(&path) } else { error.into() })?;
    terminal.say(&format!("wrote {}", path.display()));
    terminal.hint(&format!("edit it, then run `caseforge verify {}`", path.display()));
    terminal.json(&json!({"path": path.to_string_lossy()}))?;
    Ok(Status::Done)
}

fn language_spelt(spelling: &str) -> Result<&'static Language> {
    let unknown = format!("`{spelling}` is not a language that caseforge knows");
    Language::spelt(spelling).ok_or_else(|| hinted(unknown, format!("use one of {}", Language::listed())))
}

fn write_file(path: &Path, id: &str) -> io::Result<()> {
    fs_err::File::create_new(path)?.write_all((starter(id).dumps(Style::Indented) + "\n").as_bytes())
}

fn write_folder(folder: &Path, id: &str, language: &Language) -> io::Result<()> {
    fs_err::create_dir(folder)?;
    for (path, text) in starter_folder(id, language) {
        let path = folder.join(path);
        fs_err::create_dir_all(path.parent().unwrap_or(folder))?;
        fs_err::write(path, text)?;
    }
    Ok(())
}
