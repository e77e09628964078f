//! Parks bulky data in a compressed temporary file, so that memory holds only a small key for each record.
//! The file has no name, so nothing is left behind however the process ends.

use std::cell::RefCell;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use zstd::bulk::{Compressor, Decompressor};

/// The stages of a record repeat each other, so even a level that finds only long repeats shrinks it to a third.
const LEVEL: i32 = -20;

thread_local! {
    static CODERS: RefCell<(Compressor<'static>, Decompressor<'static>)> = RefCell::default();
}

pub struct Spool {
    file: File,
    folder: PathBuf,
    end: AtomicU64,
}

/// Where one item is parked.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    offset: u64,
    stored: u32,
    length: u32,
}

impl Spool {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder);
        let file = file.with_context(|| format!("cannot make a temporary file in {}", folder.display()))?;
        Ok(Self { file, folder: folder.to_owned(), end: AtomicU64::new(0) })
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Slot> {
        let packed = CODERS.with_borrow_mut(|(compressor, _)| {
            compressor.set_compression_level(LEVEL)?;
            compressor.compress(bytes)
        })?;
        let offset = self.end.fetch_add(packed.len() as u64, Ordering::Relaxed);
        let written = self.file.write_all_at(&packed, offset);
        written.with_context(|| format!("cannot write a temporary file in {}", self.folder.display()))?;
        let size = |bytes: &[u8]| u32::try_from(bytes.len()).context("one item is larger than 4 GiB");
        Ok(Slot { offset, stored: size(&packed)?, length: size(bytes)? })
    }

    pub fn get(&self, slot: Slot) -> Result<Vec<u8>> {
        let mut packed = vec![0; slot.stored as usize];
        let read = self.file.read_exact_at(&mut packed, slot.offset);
        read.with_context(|| format!("cannot read a temporary file in {}", self.folder.display()))?;
        Ok(CODERS.with_borrow_mut(|(_, decompressor)| decompressor.decompress(&packed, slot.length as usize))?)
    }
}
