//! The small key that memory holds for each record read.

use std::sync::LazyLock;

use anyhow::Result;

use super::frame::{self, Frame, Framed};
use super::stored::{DatasetReader, StoredCase};
use crate::case::{FIXED, Suite};
use crate::digest::Digest;
use crate::pyjson::{Object, Style, Value};
use crate::record::{
    self, Defect, Exposure, Field, Label, LabelKind, LinkedText, Links, Record, RepairSigns, Series, SharedCode,
    StageSource, Tier, Withheld,
};
use crate::released;
use crate::select::FieldPath;
use crate::spool::{Slot, Spool};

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
    pub(super) digest: Digest,
    /// Orders copies of one case: the smallest has the most useful blocks.
    pub(super) preference: (u8, u64),
    pub sources: Box<[SourceSign]>,
    /// Whether the public tier would leave out its repair, which it may not hold.
    pub hides_repair: bool,
    /// `None` if it would all be empty.
    rare: Option<Box<RareContent>>,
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

static NOTHING_RARE: LazyLock<RareContent> = LazyLock::new(RareContent::default);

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

    fn unreadable(place: Place, defect: Defect) -> Self {
        Self {
            id: String::new(),
            place,
            exposure: Exposure::Hidden,
            category: "".into(),
            links: Links::default(),
            released_links: None,
            repair_signs: RepairSigns::default(),
            derived: None,
            state: State::Rejected(Box::new(defect)),
            content: None,
        }
    }
}

/// Makes entries from frames, on many threads.
pub(super) struct EntryMaker<'a> {
    pub spool: &'a Spool,
    pub options: ReadOptions<'a>,
    pub code: SharedCode,
    /// Apart, since the same code has other shingles by other rules.
    pub released_code: SharedCode,
}

pub(super) enum Made {
    Entry(Box<Entry>),
    /// A fault that makes every record of its file unsafe to use.
    FileDefect(usize, Defect),
    Nothing,
}

impl EntryMaker<'_> {
    pub fn make(&self, file: usize, Frame { line, content }: Frame, is_page: bool) -> Result<Made> {
        let unreadable = |(line, defect)| Made::Entry(Box::new(Entry::unreadable(Place { file, line }, defect)));
        Ok(match content {
            Framed::Defect(defect) => unreadable((line, defect)),
            Framed::Wrapper(text) => match frame::parse(line, &text) {
                Ok(wrapper) => misplaced_key(&wrapper).map_or(Made::Nothing, |defect| Made::FileDefect(file, defect)),
                Err(fault) => unreadable(fault),
            },
            Framed::Value(text) => match frame::parse(line, &text) {
                Ok(Value::Object(json)) => {
                    Made::Entry(Box::new(self.entry(Place { file, line }, json, text, is_page)?))
                }
                Ok(other) => unreadable((line, frame::not_a_record(&other))),
                Err(fault) => unreadable(fault),
            },
        })
    }

    pub fn make_stored(&self, place: Place, StoredCase { record, split, split_group }: StoredCase) -> Result<Made> {
        let text = record.dumps(Style::Plain).into_bytes();
        let mut entry = self.entry(place, record, text, false)?;
        let group = Label { kind: LabelKind::EarlierGroup, key: split_group.into(), is_public: false };
        entry.add_earlier(&[split], &[group]);
        Ok(Made::Entry(Box::new(entry)))
    }

    fn entry(&self, place: Place, mut json: Object, mut text: Vec<u8>, is_page: bool) -> Result<Entry> {
        if self.options.rehash {
            record::rehash(&mut json);
            text = json.dumps(Style::Plain).into_bytes();
        }
        let (mut links, mut repair_signs) = self.links(&json);
        let by_field: Vec<_> = self.options.group_by.iter().flat_map(|field| field.labels(&json)).collect();
        let mut released_links = None;
        if self.options.released_links {
            released_links = Some(Box::new(self.released_code.share(released::links(&json))));
        }
        let (id, exposure) = (record::id_of(&json), Exposure::of(&json));
        let (category, state, content) = match Record::new(json) {
            Ok(record) => {
                if self.options.links {
                    repair_signs.add_tests(&record.fields.parts, &links, &record.withheld);
                }
                let content = self.content(&record, self.spool.put(&text)?, is_page);
                (record.fields.category.unwrap_or_default().into(), State::Sound, Some(Box::new(content)))
            }
            Err(defect) => ("".into(), State::Rejected(Box::new(defect)), None),
        };
        links.labels.extend(by_field);
        Ok(Entry { id, place, exposure, category, links, released_links, repair_signs, derived: None, state, content })
    }

    fn links(&self, json: &Object) -> (Links, RepairSigns) {
        if !self.options.links {
            return (Links::of_labels(json), RepairSigns::default());
        }
        let text = LinkedText::of(json);
        let case = text.case();
        let code = case.linked_code();
        let links = self.code.share(Links::of_code(json, &code));
        let signs = RepairSigns::of(&case, &code, &links, Withheld::of(json).ok().as_ref());
        (links, signs)
    }

    fn content(&self, record: &Record, slot: Slot, is_page: bool) -> Content {
        let source_sign = |stage: &StageSource| SourceSign {
            hash: stage.digest.prefix(),
            is_repair: stage.name == FIXED,
            is_public: !record.withheld.hides_stage(stage.name),
        };
        let blocks = &record.fields.verification;
        let is_regenerated = blocks.values().any(|block| block.outcome.is_some());
        let outputs = blocks.values().map(|block| block.stdout.as_deref().unwrap_or_default());
        let outputs = Digest::of_parts(outputs.chain(record.recorded_python())).prefix();
        let is_restricted = record.withheld.exposure() == Exposure::Restricted;
        let suite_sign = |suite: &Suite| (suite.contents_digest().prefix(), record.withheld.names_suite(&suite.name));
        let rare = RareContent {
            public_digest: record.view(Tier::Public).filter(|_| is_restricted).map(|view| view.content_digest()),
            is_page,
            series: if self.options.expand_variants { record.series().map(Box::new) } else { None },
            suites: record.fields.parts.suites.iter().map(suite_sign).collect(),
            earlier_splits: Vec::new(),
            split_field: split_field(record.json()),
        };
        Content {
            slot,
            digest: record.content_digest(),
            preference: (u8::from(!is_regenerated) + u8::from(blocks.is_empty()), outputs),
            sources: record.stages().iter().map(source_sign).collect(),
            hides_repair: record.withheld.hides_stage(FIXED),
            rare: if rare == *NOTHING_RARE { None } else { Some(Box::new(rare)) },
        }
    }
}

/// `import` keeps a column that no field takes under `upstream`.
fn split_field(json: &Object) -> Option<&'static str> {
    if json.get("split").is_some() {
        return Some("split");
    }
    json.get("upstream")?.get("split").map(|_| "upstream.split")
}

fn misplaced_key(wrapper: &Value) -> Option<Defect> {
    record::misplaced_key(wrapper, |field: &Field| {
        field.is_tier || field.is_grouping || field.name == "implementations"
    })
}
