//! Writes a corpus again, without some of its documents.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fs_err::File;
use tempfile::TempDir;

use super::listing::{CorpusFile, list};
use super::reading::{Opened, Piece, open};
use crate::error::hinted;
use crate::ingest::extension;
use crate::progress::Progress;
use crate::{files, parallel};

/// A copy that is written beside its folder, and takes that name only when it is whole.
pub struct Cleaning<'a> {
    corpus: &'a [PathBuf],
    out: &'a Path,
    draft: TempDir,
    began: SystemTime,
}

impl<'a> Cleaning<'a> {
    /// Refuses now what would fail after the scan.
    pub fn begin(corpus: &'a [PathBuf], out: &'a Path) -> Result<Self> {
        let refusal = |cause: String| Err(hinted(cause, "give --clean a new folder outside the corpus"));
        if std::fs::read_dir(out).map_or(out.exists(), |mut entries| entries.next().is_some()) {
            return refusal(format!("{} exists and is not an empty folder", out.display()));
        }
        let mut names = HashSet::new();
        for path in corpus {
            if files::is_inside(out, path) {
                return refusal(format!("{} is inside the corpus", out.display()));
            } else if path.exists() && !path.is_dir() && !path.is_file() {
                return Err(hinted(
                    format!("--clean must read {} twice, and it is a pipe", path.display()),
                    "save it first",
                ));
            } else if !names.insert(std::path::absolute(path)?.file_name().map(ToOwned::to_owned)) {
                return Err(hinted(
                    format!("two paths are named as {} is", path.display()),
                    "give the folder that holds both",
                ));
            }
        }
        let real = files::real_path(out)?;
        let parent = real.parent().unwrap_or(&real);
        fs_err::create_dir_all(parent)?;
        let draft = tempfile::Builder::new().prefix(".caseforge-").tempdir_in(parent)?;
        // The draft's own mode is for its owner alone.
        fs_err::create_dir(draft.path().join("corpus"))?;
        Ok(Self { corpus, out, draft, began: SystemTime::now() })
    }

    /// `dropped` has, by each file's path as shown, the lines of the documents to leave out. 0 leaves out the whole file.
    /// Returns the files of which nothing is left.
    pub fn finish(self, dropped: &HashMap<String, BTreeSet<u64>>, progress: &dyn Progress) -> Result<Vec<String>> {
        progress.begin("copying", None);
        let folder = self.draft.path().join("corpus");
        let left_out =
            parallel::map(parallel::cores(), list(self.corpus)?.filter(|file| file.fault.is_none()), |file| {
                progress.advance(1);
                // A file from a machine with another clock may be dated in the future.
                if (self.began..SystemTime::now()).contains(&fs_err::metadata(&file.path)?.modified()?) {
                    return Err(hinted(format!("{} changed during the scan", file.path.display()), "scan it again"));
                }
                let (shown, target) = (file.path.display().to_string(), folder.join(&file.relative));
                copy(&file, &target, dropped.get(&shown)).with_context(|| format!("cannot copy {shown}"))?;
                Ok(if target.exists() { None } else { Some(shown) })
            })?;
        fs_err::rename(folder, files::real_path(self.out)?)?;
        Ok(left_out.into_iter().flatten().collect())
    }
}

fn copy(file: &CorpusFile, target: &Path, dropped: Option<&BTreeSet<u64>>) -> Result<()> {
    if dropped.is_some_and(|lines| lines.contains(&0)) {
        return Ok(());
    }
    let make_folder = || fs_err::create_dir_all(target.parent().unwrap_or(target));
    let Some(dropped) = dropped else {
        make_folder()?;
        return Ok(_ = fs_err::copy(&file.path, target)?);
    };
    let opened = open(&file.path)?;
    if matches!(opened, Opened::Text(_) | Opened::Binary) {
        return Ok(());
    }
    // A file that is one JSON object would be left empty, which is no JSON.
    if matches!(opened, Opened::Lines(_)) && extension(&file.path) == "json" && !has_other_row(&file.path, dropped)? {
        return Ok(());
    }
    make_folder()?;
    if let Opened::Table(format) = opened {
        return format.copy_without(&file.path, target, dropped);
    }
    let mut magic = Vec::new();
    File::open(&file.path)?.take(2).read_to_end(&mut magic)?;
    let mut out = BufWriter::new(File::create(target)?);
    match magic[..] {
        [0x1F, 0x8B] => {
            let mut packer = flate2::write::GzEncoder::new(&mut out, flate2::Compression::default());
            copy_rows(opened, &file.path, dropped, &mut packer)?;
            packer.finish()?;
        }
        [0x28, 0xB5] | [0x50..=0x5F, 0x2A] => {
            let mut packer = zstd::Encoder::new(&mut out, 0)?;
            copy_rows(opened, &file.path, dropped, &mut packer)?;
            packer.finish()?;
        }
        _ => copy_rows(opened, &file.path, dropped, &mut out)?,
    }
    Ok(out.flush()?)
}

fn has_other_row(path: &Path, dropped: &BTreeSet<u64>) -> Result<bool> {
    let mut has_one = false;
    open(path)?.read(path, &mut |piece| {
        has_one = matches!(piece, Piece::Row(line, row) if !dropped.contains(&line) && !row.trim_ascii().is_empty());
        !has_one
    })?;
    Ok(has_one)
}

fn copy_rows(opened: Opened, path: &Path, dropped: &BTreeSet<u64>, out: &mut impl Write) -> Result<()> {
    let [opening, separator, closing] = if matches!(opened, Opened::List(_)) { ["[", ",", "\n]\n"] } else { [""; 3] };
    let mut written = out.write_all(opening.as_bytes());
    let mut before = "";
    opened.read(path, &mut |piece| {
        if let Piece::Row(line, row) = piece
            && !dropped.contains(&line)
            && written.is_ok()
        {
            written =
                out.write_all(std::mem::replace(&mut before, separator).as_bytes()).and_then(|()| out.write_all(&row));
        }
        written.is_ok()
    })?;
    Ok(written.and_then(|()| out.write_all(closing.as_bytes()))?)
}
