//! Reads files and folders into an archive.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::archive::{Archive, SourceFile};
use super::entry::{Entry, Place, ReadOptions};
use super::flood::FloodGuard;
use super::folder::{self, CASE_FILE};
use super::maker::{EntryMaker, Made, Visitor};
use super::repeats::Edition;
use super::stored::StoredFile;
use super::walk::{self, is_dataset};
use super::{expand, file, repeats};
use crate::error::hinted;
use crate::parallel;
use crate::progress::Progress;
use crate::record::Exposure;
use crate::spool::Spool;
use crate::text::{counted, some_of};

impl Archive {
    /// Spools the records in `scratch`.
    pub fn read(paths: &[PathBuf], options: ReadOptions, scratch: &Path, progress: &dyn Progress) -> Result<Self> {
        Ok(Self::read_visiting::<()>(paths, options, scratch, None, progress)?.0)
    }

    /// Also gives what `visitor` made of each record, by entry. A derived variant is not visited.
    pub fn read_visiting<T: Send>(
        paths: &[PathBuf],
        options: ReadOptions,
        scratch: &Path,
        visitor: Option<Visitor<T>>,
        progress: &dyn Progress,
    ) -> Result<(Self, Vec<Option<T>>)> {
        progress.begin("reading", None);
        let (datasets, others): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| options.datasets.is_some() && is_dataset(path));
        let walk::Listing { inputs, mut passed_over, unmarked_cases } = walk::list(&others)?;
        let spool = Spool::new(scratch)?;
        let maker =
            EntryMaker { spool: &spool, options, visitor, code: Default::default(), released_code: Default::default() };
        let mut files = Vec::new();
        let mut flood = FloodGuard::default();
        let read_files = |send: &mut dyn FnMut(_) -> bool| {
            for walk::Input { path, relative, case_folder } in inputs {
                let index = files.len();
                let mut take = |frame, is_page| flood.admit(index, frame).is_none_or(|it| send((index, it, is_page)));
                let sha256 = match &case_folder {
                    Some(folder) => {
                        let (frame, sha256) = file::read_case(folder, options.rehash, &mut passed_over)?;
                        take(frame, false);
                        Some(sha256)
                    }
                    None => file::read_records(&path, &mut take)?,
                };
                match sha256 {
                    Some(sha256) => files.push(SourceFile { path, relative, sha256, case_folder }),
                    None => passed_over.push(path),
                }
            }
            Ok(())
        };
        let mut gathered = Gathered { entries: Vec::new(), editions: Vec::new(), visited: Vec::new() };
        let make = |(file, frame, is_page)| {
            progress.advance(1);
            maker.make(file, frame, is_page)
        };
        parallel::stream_in_order(parallel::cores(), read_files, make, |made| gathered.add(made))?;
        if let Some(read_dataset) = options.datasets {
            for folder in &datasets {
                for StoredFile { path, sha256, cases } in read_dataset(folder)? {
                    let (file, relative) = (files.len(), path.to_string_lossy().into_owned());
                    files.push(SourceFile { path: folder.join(path), relative, sha256, case_folder: None });
                    // A row's number stands for its line.
                    let make = |(case, line): (Result<_>, u64)| {
                        progress.advance(1);
                        maker.make_stored(Place { file, line }, case?)
                    };
                    parallel::for_each_in_order(parallel::cores(), cases.zip(1..), make, |made| gathered.add(made))?;
                }
            }
        }
        drop(maker);
        let Gathered { entries, editions, mut visited } = gathered;
        let mut archive = Self { files, entries, passed_over, spool };
        archive.warn_of_unmarked_cases(&unmarked_cases, progress);
        if archive.entries.is_empty() {
            return Err(no_records(paths));
        }
        repeats::settle(&mut archive, editions);
        if options.expand_variants {
            expand::expand(&mut archive, progress);
        }
        visited.resize_with(archive.entries.len(), || None);
        Ok((archive, visited))
    }

    /// Only a warning, since an archive may always have had such scripts beside its records.
    fn warn_of_unmarked_cases(&self, folders: &[PathBuf], progress: &dyn Progress) {
        if folders.is_empty() {
            return;
        }
        let well_formed = self.entries.iter().filter(|entry| entry.content.is_some());
        let with_records: HashSet<_> =
            well_formed.flat_map(|entry| self.files[entry.place.file].path.ancestors()).collect();
        let unread = folders.iter().filter(|folder| !with_records.contains(folder.as_path()));
        let unread: Vec<_> = unread.map(|folder| folder.to_string_lossy()).collect();
        if !unread.is_empty() {
            let (count, names) = (counted(unread.len(), "folder"), some_of(&unread, 5));
            progress.warn(&format!(
                "left out {count} with the files of a case but no {CASE_FILE}: {names}; add one, which may be empty"
            ));
        }
    }
}

/// Each list is by entry.
struct Gathered<T> {
    entries: Vec<Entry>,
    editions: Vec<Edition>,
    visited: Vec<Option<T>>,
}

impl<T> Gathered<T> {
    fn add(&mut self, made: Made<T>) -> Result<()> {
        match made {
            Made::Entry(new) => {
                self.entries.push(new.entry);
                self.editions.push(new.edition);
                self.visited.push(new.visited);
            }
            Made::FileDefect(file, defect) => {
                for entry in self.entries.iter_mut().rev().take_while(|entry| entry.place.file == file) {
                    entry.exposure = Exposure::Hidden;
                    entry.reject(defect.clone());
                }
            }
            Made::Nothing => {}
        }
        Ok(())
    }
}

fn no_records(paths: &[PathBuf]) -> anyhow::Error {
    let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    let hint = if paths.iter().any(|path| is_dataset(path)) {
        "this is a built dataset; give the records that it was built from, or run `caseforge build` or `caseforge audit` on it"
    } else if paths.iter().filter_map(|path| path.parent()).any(folder::is_case_folder) {
        "this is only a part of a case; give the case's folder"
    } else {
        "records are JSON, JSONL or folders with a case.toml; `caseforge new ID` writes a first one, `caseforge import` converts other layouts, and `caseforge scan` searches any other text"
    };
    hinted(format!("no records in {}", some_of(&names, 5)), hint)
}
