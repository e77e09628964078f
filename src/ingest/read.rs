//! Reads files and folders into an archive.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::archive::{Archive, SourceFile};
use super::entry::{EntryMaker, Made, ReadOptions};
use super::flood::FloodGuard;
use super::walk::{self, is_dataset};
use super::{expand, file, repeats};
use crate::error::hinted;
use crate::parallel;
use crate::progress::Progress;
use crate::record::Exposure;
use crate::spool::Spool;
use crate::text::some_of;

impl Archive {
    /// Spools the records in `scratch`.
    pub fn read(paths: &[PathBuf], options: ReadOptions, scratch: &Path, progress: &dyn Progress) -> Result<Self> {
        progress.begin("reading", None);
        let walk::Listing { inputs, mut passed_over } = walk::list(paths)?;
        let spool = Spool::new(scratch)?;
        let maker = EntryMaker { spool: &spool, options, code: Default::default(), released_code: Default::default() };
        let mut files = Vec::new();
        let mut flood = FloodGuard::default();
        let read_files = |send: &mut dyn FnMut(_) -> bool| {
            for walk::Input { path, relative } in inputs {
                let index = files.len();
                let mut take = |frame, is_page| flood.admit(index, frame).is_none_or(|it| send((index, it, is_page)));
                match file::read_records(&path, &mut take)? {
                    Some(sha256) => files.push(SourceFile { path, relative, sha256 }),
                    None => passed_over.push(path),
                }
            }
            Ok(())
        };
        let made = parallel::map_stream(parallel::cores(), read_files, |(file, frame, is_page)| {
            progress.advance(1);
            maker.make(file, frame, is_page)
        })?;
        drop(maker);
        let mut archive = Self { files, entries: Vec::with_capacity(made.len()), passed_over, spool };
        made.into_iter().for_each(|made| archive.add(made));
        if archive.entries.is_empty() {
            return Err(no_records(paths));
        }
        repeats::settle(&mut archive);
        if options.expand_variants {
            expand::expand(&mut archive, progress);
        }
        Ok(archive)
    }

    fn add(&mut self, made: Made) {
        match made {
            Made::Entry(entry) => self.entries.push(*entry),
            Made::FileDefect(file, defect) => {
                for entry in self.entries.iter_mut().rev().take_while(|entry| entry.place.file == file) {
                    entry.exposure = Exposure::Hidden;
                    entry.reject(defect.clone());
                }
            }
            Made::Nothing => {}
        }
    }
}

fn no_records(paths: &[PathBuf]) -> anyhow::Error {
    let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    let hint = if paths.iter().any(|path| is_dataset(path)) {
        "this is a built dataset; give the records that it was built from, or run `caseforge audit` on it"
    } else {
        "records are JSON or JSONL; `caseforge new ID` writes a first one, and `caseforge import` converts other layouts"
    };
    hinted(format!("no records in {}", some_of(&names, 5)), hint)
}
