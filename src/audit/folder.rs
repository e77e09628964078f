//! A dataset's files and their hashes. Opens only regular files that have a dataset's own names, so no path that
//! the dataset lists can lead elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Take};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err::File;

use super::finding::{Log, Reason};
use crate::dataset::{Format, Manifest, TableFile, is_table_folder, names};
use crate::digest::Digest;
use crate::error::hinted;
use crate::parallel;
use crate::progress::Progress;
use crate::text::{counted, some_of};

/// Bounds a file that is read whole. The lock of a million cases, with long labels and three stages each, takes a third.
const LARGEST_WHOLE_FILE: u64 = 1 << 30;

pub(super) struct Folder {
    root: PathBuf,
    /// The size of each regular file that has one of a dataset's names.
    sizes: BTreeMap<String, u64>,
    /// The entries that have such a name, but are pipes, devices, folders or broken links.
    irregular: BTreeSet<String>,
    /// The other files at the top, each with its size if it is regular, until the manifest says which it has.
    strangers: BTreeMap<String, Option<u64>>,
    /// The publisher's own files, as the manifest names them.
    extra_names: Vec<String>,
}

impl Folder {
    /// Follows symbolic links to files, of which a Hugging Face snapshot consists.
    pub fn list(root: &Path, log: &Log) -> Result<Self> {
        let signs = [names::MANIFEST, names::SUMS, Format::Parquet.folder(), Format::Jsonl.folder()];
        if !signs.iter().any(|name| root.join(name).symlink_metadata().is_ok()) {
            let cause = match root.metadata() {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => "does not exist".into(),
                Err(error) => format!("cannot be read: {error}"),
                Ok(_) => "is not a dataset: it has no manifest.json, SHA256SUMS or tables".into(),
            };
            return Err(hinted(format!("{} {cause}", root.display()), "give the folder that `caseforge build` wrote"));
        }
        let (sizes, irregular, strangers, extra_names) = Default::default();
        let mut folder = Self { root: root.to_owned(), sizes, irregular, strangers, extra_names };
        let (mut pending, mut hidden) = (vec![PathBuf::new()], Vec::new());
        while let Some(parent) = pending.pop() {
            for entry in fs_err::read_dir(root.join(&parent))? {
                let entry = entry?;
                let path = parent.join(entry.file_name());
                let name = path.to_string_lossy().into_owned();
                let target = entry.path().metadata().ok();
                if entry.file_name().as_encoded_bytes().starts_with(b".") {
                    hidden.push(name);
                } else if is_own_name(&name) && path.to_str().is_some() {
                    match target.filter(|target| target.is_file()) {
                        Some(target) => _ = folder.sizes.insert(name, target.len()),
                        None => _ = folder.irregular.insert(name),
                    }
                } else if entry.file_type()?.is_dir()
                    || is_table_folder(&name) && target.as_ref().is_some_and(|it| it.is_dir())
                {
                    pending.push(path);
                } else if path.to_str().is_some_and(|path| !path.contains('/')) {
                    folder.strangers.insert(name, target.filter(|it| it.is_file()).map(|it| it.len()));
                } else {
                    log.about_file(Reason::ExtraFile, &name, "it is no part of the dataset");
                }
            }
        }
        hidden.sort();
        if !hidden.is_empty() {
            log.unchecked(format!("dot files: {}", some_of(&hidden, 5)));
        }
        Ok(folder)
    }

    /// Takes in the files that a checked manifest names as the publisher's own. Any other is a finding.
    pub fn admit(&mut self, extra_names: &[String], log: &Log) {
        self.extra_names = extra_names.to_vec();
        for (name, size) in std::mem::take(&mut self.strangers) {
            match size {
                _ if !extra_names.contains(&name) => {
                    log.about_file(Reason::ExtraFile, &name, "it is no part of the dataset")
                }
                Some(size) => _ = self.sizes.insert(name, size),
                None => _ = self.irregular.insert(name),
            }
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn size(&self, name: &str) -> Option<u64> {
        self.sizes.get(name).copied()
    }

    /// `None` if it is missing. It ends at the size that it was listed with, as files of /proc would not.
    pub fn open(&self, name: &str) -> Result<Option<Take<File>>> {
        self.size(name).map(|size| Ok(File::open(self.root.join(name))?.take(size))).transpose()
    }

    /// `None` if it is missing or, which is logged, not a text of reasonable size.
    pub fn text(&self, name: &str, log: &Log) -> Result<Option<String>> {
        let Some(mut file) = self.open(name)? else { return Ok(None) };
        if file.limit() > LARGEST_WHOLE_FILE {
            log.about_file(Reason::DamagedFile, name, format!("at {} bytes it is too large to read", file.limit()));
            return Ok(None);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8(bytes).inspect_err(|_| log.about_file(Reason::DamagedFile, name, "it is not UTF-8")).ok())
    }

    /// Holds the files against `SHA256SUMS` and the manifest, and returns the digest of the former.
    pub fn check_hashes(
        &self,
        manifest: Option<&Manifest>,
        log: &Log,
        progress: &dyn Progress,
    ) -> Result<Option<String>> {
        let sums = self.text(names::SUMS, log)?;
        let mut listings = Vec::new();
        listings.extend(
            sums.as_deref().map(|text| Listing::new(names::SUMS, sum_lines(text, log), &self.extra_names, log)),
        );
        if let Some(manifest) = manifest {
            let entries = manifest.files.iter().map(|entry| (entry.path.as_str(), entry.sha256.as_str()));
            listings.push(Listing::new(names::MANIFEST, entries, &self.extra_names, log));
            for entry in &manifest.files {
                if let Some(size) = self.size(&entry.path).filter(|size| *size != entry.bytes) {
                    let message = format!("it has {size} bytes, but manifest.json says {}", entry.bytes);
                    log.about_file(Reason::FileHashMismatch, &entry.path, message);
                }
            }
        }
        let listed = listings.iter().flat_map(|listing| listing.hashes.keys().copied());
        let expected: BTreeSet<_> =
            names::ALL.into_iter().chain(self.extra_names.iter().map(String::as_str)).chain(listed).collect();
        let present = self.sizes.keys().chain(&self.irregular);
        for name in present.filter(|name| !listings.is_empty() && !expected.contains(name.as_str())) {
            log.about_file(Reason::ExtraFile, name, "neither manifest.json nor SHA256SUMS lists it");
        }

        progress.begin("hashing", Some(expected.len()));
        let digests = parallel::map(parallel::cores(), &expected, |name| {
            let digest = self.open(name)?.map(Digest::of_reader).transpose()?;
            progress.advance(1);
            Ok((*name, digest.map(|digest| digest.to_string())))
        })?;
        digests.iter().for_each(|(name, digest)| self.check_file(name, digest.as_deref(), &listings, log));
        log.checked(format!("the hashes of {}, and that none is missing or extra", counted(expected.len(), "file")));
        Ok(digests.into_iter().find(|(name, _)| *name == names::SUMS).and_then(|(_, digest)| digest))
    }

    fn check_file(&self, name: &str, digest: Option<&str>, listings: &[Listing], log: &Log) {
        let Some(digest) = digest else {
            let is_irregular = self.irregular.contains(name);
            let cause = if is_irregular { "it is not a regular file, nor a link to one" } else { "it is missing" };
            return log.about_file(Reason::MissingFile, name, cause);
        };
        let mut disagreeing = Vec::new();
        for listing in listings.iter().filter(|listing| listing.may_list(name)) {
            match listing.hashes.get(name) {
                None => log.about_file(Reason::BadListing, listing.name, format!("it does not list {name}")),
                Some(&listed) => disagreeing.extend((listed != digest).then_some(listing.name)),
            }
        }
        if !disagreeing.is_empty() {
            let message = format!("it does not match its hash in {}{}", disagreeing.join(" and "), self.hint(name));
            log.about_file(Reason::FileHashMismatch, name, message);
        }
    }

    /// Names the accidents of a Git checkout, which look like tampering.
    fn hint(&self, name: &str) -> &'static str {
        let mut head = Vec::new();
        _ = self.open(name).ok().flatten().map(|file| file.take(1 << 20).read_to_end(&mut head));
        if head.starts_with(b"version https://git-lfs") {
            "; it is a Git LFS pointer, so run `git lfs pull`"
        } else if !name.ends_with(".parquet")
            && !name.ends_with(".zst")
            && memchr::memmem::find(&head, b"\r\n").is_some()
        {
            "; its line ends were converted to CRLF"
        } else {
            ""
        }
    }
}

/// The hashes that `SHA256SUMS` or the manifest gives.
struct Listing<'a> {
    name: &'static str,
    hashes: BTreeMap<&'a str, &'a str>,
}

impl<'a> Listing<'a> {
    fn new(
        name: &'static str,
        entries: impl Iterator<Item = (&'a str, &'a str)>,
        extra_names: &[String],
        log: &Log,
    ) -> Self {
        let mut listing = Self { name, hashes: BTreeMap::new() };
        for (path, hash) in entries {
            if !is_own_name(path) && !extra_names.iter().any(|name| name == path) || !listing.may_list(path) {
                log.about_file(Reason::BadListing, name, format!("it lists {path:?}, which it cannot"));
            } else if listing.hashes.insert(path, hash).is_some() {
                log.about_file(Reason::BadListing, name, format!("it lists {path} twice"));
            }
        }
        listing
    }

    fn may_list(&self, path: &str) -> bool {
        path != self.name && path != names::SUMS
    }
}

/// Each line's path and hash. `sha256sum --binary` writes the star.
fn sum_lines<'a>(text: &'a str, log: &Log) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.split_terminator('\n').zip(1..).filter_map(move |(line, number): (&str, u64)| {
        let entry = line.split_once(' ').filter(|(hash, _)| Digest::is_hex(hash));
        let entry = entry.and_then(|(hash, rest)| Some((rest.strip_prefix([' ', '*'])?, hash)));
        if entry.is_none() {
            log.about_file(Reason::DamagedFile, names::SUMS, format!("line {number} is not a hash and a path"));
        }
        entry
    })
}

fn is_own_name(path: &str) -> bool {
    names::ALL.contains(&path) || TableFile::parse(path).is_some()
}
