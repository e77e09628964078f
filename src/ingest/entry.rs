//! The small key that memory holds for each record read.

use std::sync::LazyLock;

use super::stored::DatasetReader;
use crate::digest::Digest;
use crate::record::{Defect, Exposure, Label, Links, RepairSigns, Series};
use crate::select::FieldPath;
use crate::spool::Slot;

#[derive(Clone, Copy, Default)]
pub struct ReadOptions<'a> {
    /// Fingerprint the code. Without this, entries link by labels only.
    pub links: bool,
    /// Also link by the rules of the first release, for a lock or a dataset that was made by them.
    pub released_links: bool,
    /// Accept edited sources.
    pub rehash: bool,
    pub expand_variants: bool,
    /// Also link by these fields.
    pub group_by: &'a [FieldPath],
    /// Read a path that is a built dataset with this. Without it, a dataset holds no records.
    pub datasets: Option<DatasetReader>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// An index into the archive's files.
    pub file: usize,
    pub line: u64,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Empty if it has none that we can read.
    pub id: String,
    pub place: Place,
    pub exposure: Exposure,
    pub category: Box<str>,
    pub links: Links,
    /// Only with [`ReadOptions::released_links`].
    pub released_links: Option<Box<Links>>,
    pub repair_signs: RepairSigns,
    /// For a variant that we derived, its number and the index of its original.
    pub derived: Option<(u32, usize)>,
    pub state: State,
    /// `None` if it is malformed.
    pub content: Option<Box<Content>>,
}

#[derive(Clone, Debug)]
pub enum State {
    /// Nothing is known against it so far.
    Sound,
    /// Another entry has the same case.
    Repeated,
    Rejected(Box<Defect>),
    /// It does not meet a condition of `--where`.
    Filtered,
    /// A derived variant whose labels did not hold.
    Dropped,
}

/// What is known of a well-formed record.
#[derive(Clone, Debug)]
pub struct Content {
    pub(super) slot: Slot,
    pub sources: Box<[SourceSign]>,
    /// Whether the public tier would leave out its repair, which it may not hold.
    pub hides_repair: bool,
    /// `None` if it would all be empty.
    pub(super) rare: Option<Box<RareContent>>,
}

/// One stage's source.
#[derive(Clone, Copy, Debug)]
pub struct SourceSign {
    /// The start of its hash.
    pub hash: u64,
    pub is_repair: bool,
    pub is_public: bool,
}

/// What many records have none of. It is kept apart, since memory holds a [`Content`] for each of millions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RareContent {
    /// Of what a public download of it holds, if that is less.
    pub(super) public_digest: Option<Digest>,
    pub(super) is_page: bool,
    pub(super) series: Option<Box<Series>>,
    /// The start of the hash of each suite's tests, with whether `member_only` names the suite.
    pub suites: Vec<(u64, bool)>,
    /// Its split in each built dataset that it was read from.
    pub earlier_splits: Vec<String>,
    /// The field in which it names a split of its own, if it does.
    pub split_field: Option<&'static str>,
}

pub(super) static NOTHING_RARE: LazyLock<RareContent> = LazyLock::new(RareContent::default);

impl Content {
    pub fn rare(&self) -> &RareContent {
        self.rare.as_deref().unwrap_or(&NOTHING_RARE)
    }

    /// The start of the hash of the source of `fixed`.
    pub fn repair_source(&self) -> Option<u64> {
        self.sources.iter().find(|source| source.is_repair).map(|source| source.hash)
    }
}

impl Entry {
    pub fn is_sound(&self) -> bool {
        matches!(self.state, State::Sound)
    }

    /// Whether variants that were derived from it may be published.
    pub fn upholds_variants(&self) -> bool {
        matches!(self.state, State::Sound | State::Filtered)
    }

    pub fn reject(&mut self, defect: Defect) {
        self.state = State::Rejected(Box::new(defect));
    }

    /// Adds what a built dataset said of the case. Cases of one group there stay linked, whatever linked them.
    pub(super) fn add_earlier(&mut self, splits: &[String], groups: &[Label]) {
        self.links.labels.extend_from_slice(groups);
        if let Some(links) = &mut self.released_links {
            links.labels.extend_from_slice(groups);
        }
        if let Some(content) = &mut self.content {
            content.rare.get_or_insert_default().earlier_splits.extend_from_slice(splits);
        }
    }

    /// Of a record of which nothing more is known yet.
    pub(super) fn new(id: String, place: Place, exposure: Exposure) -> Self {
        Self {
            id,
            place,
            exposure,
            category: "".into(),
            links: Links::default(),
            released_links: None,
            repair_signs: RepairSigns::default(),
            derived: None,
            state: State::Sound,
            content: None,
        }
    }

    pub(super) fn unreadable(place: Place, defect: Defect) -> Self {
        Self { state: State::Rejected(Box::new(defect)), ..Self::new(String::new(), place, Exposure::Hidden) }
    }
}
