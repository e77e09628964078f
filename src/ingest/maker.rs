//! Makes the entry of each record that is read.

use anyhow::{Context, Result};

use super::entry::{Content, Entry, NOTHING_RARE, Place, RareContent, ReadOptions, SourceSign};
use super::frame::{self, Frame, Framed};
use super::repeats::Edition;
use super::stored::StoredCase;
use crate::case::{Case, FIXED, Suite};
use crate::pyjson::{self, Object, Rules, Style, Value};
use crate::record::{
    self, Defect, Exposure, Field, Label, LabelKind, Links, Record, RepairSigns, SharedCode, StageSource, Tier,
    Withheld, with_linked_case,
};
use crate::released;
use crate::spool::{Slot, Spool};

/// Gets each well-formed record with its case while they are in memory, on any thread.
pub type Visitor<'a, T> = &'a (dyn for<'r> Fn(&'r Record, Case<'r>) -> Option<T> + Sync);

/// Makes entries from frames, on many threads.
pub(super) struct EntryMaker<'a, T> {
    pub spool: &'a Spool,
    pub options: ReadOptions<'a>,
    pub visitor: Option<Visitor<'a, T>>,
    pub code: SharedCode,
    /// Apart, since the same code has other shingles by other rules.
    pub released_code: SharedCode,
}

pub(super) struct NewEntry<T> {
    pub entry: Entry,
    pub edition: Edition,
    /// What the visitor made of its record.
    pub visited: Option<T>,
}

impl<T> From<Entry> for NewEntry<T> {
    fn from(entry: Entry) -> Self {
        Self { entry, edition: Edition::default(), visited: None }
    }
}

pub(super) enum Made<T> {
    Entry(Box<NewEntry<T>>),
    /// A fault that makes every record of its file unsafe to use.
    FileDefect(usize, Defect),
    Nothing,
}

impl<T> EntryMaker<'_, T> {
    pub fn make(&self, file: usize, Frame { line, content }: Frame, is_page: bool) -> Result<Made<T>> {
        let unreadable = |(line, defect)| Made::Entry(Box::new(Entry::unreadable(Place { file, line }, defect).into()));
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

    pub fn make_stored(&self, place: Place, StoredCase { record, split, split_group }: StoredCase) -> Result<Made<T>> {
        let text = record.dumps(Style::Plain).into_bytes();
        let mut new = self.entry(place, record, text, false)?;
        let group = Label { kind: LabelKind::EarlierGroup, key: split_group.into(), is_public: false };
        new.entry.add_earlier(&[split], &[group]);
        Ok(Made::Entry(Box::new(new)))
    }

    fn entry(&self, place: Place, mut json: Object, mut text: Vec<u8>, is_page: bool) -> Result<NewEntry<T>> {
        if self.options.rehash {
            record::rehash(&mut json);
            text = json.dumps(Style::Plain).into_bytes();
        }
        let record = match Record::new(json) {
            Ok(record) => record,
            Err(defect) => {
                // A malformed record links too. Reading it again is cheaper than a copy of every record.
                let written = pyjson::parse(str::from_utf8(&text)?, Rules::Python)?;
                let written = written.as_object().context("a record is an object")?;
                let mut entry = self.linked_entry(place, written, None);
                self.add_labels_by_field(&mut entry, written);
                entry.reject(defect);
                return Ok(entry.into());
            }
        };
        let case = self.visitor.map(|_| record.case());
        // From its normal spelling, as its row is, so that the two agree on what is withheld and what links.
        let mut entry = self.linked_entry(place, record.json(), case.as_ref());
        if self.options.links {
            entry.repair_signs.add_tests(&record.fields.parts, &entry.links, &record.withheld);
        }
        self.add_labels_by_field(&mut entry, record.json());
        entry.content = Some(Box::new(self.content(&record, self.spool.put(&text)?, is_page)));
        entry.category = record.fields.category.as_deref().unwrap_or_default().into();
        let visited = self.visitor.zip(case).and_then(|(visit, case)| visit(&record, case));
        Ok(NewEntry { entry, edition: Edition::of(&record), visited })
    }

    /// With what can be said of a malformed record too.
    fn linked_entry(&self, place: Place, json: &Object, read: Option<&Case>) -> Entry {
        let mut entry = Entry::new(record::id_of(json), place, Exposure::of(json));
        (entry.links, entry.repair_signs) = self.links(json, read);
        if self.options.released_links {
            entry.released_links = Some(Box::new(self.released_code.share(released::links(json))));
        }
        entry
    }

    /// Call after the signs of a repair are made, which these labels must not be part of.
    fn add_labels_by_field(&self, entry: &mut Entry, json: &Object) {
        entry.links.labels.extend(self.options.group_by.iter().flat_map(|field| field.labels(json)));
    }

    fn links(&self, json: &Object, read: Option<&Case>) -> (Links, RepairSigns) {
        if !self.options.links {
            return (Links::of_labels(json), RepairSigns::default());
        }
        with_linked_case(json, read, |case| {
            let code = case.linked_code();
            let links = Links::of_code(json, &code, &self.code);
            let signs = RepairSigns::of(case, &code, &links, Withheld::of(json).ok().as_ref());
            (links, signs)
        })
    }

    fn content(&self, record: &Record, slot: Slot, is_page: bool) -> Content {
        let source_sign = |stage: &StageSource| SourceSign {
            hash: stage.digest.prefix(),
            is_repair: stage.name == FIXED,
            is_public: !record.withheld.hides_stage(stage.name),
        };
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
