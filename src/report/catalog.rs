//! The little that is kept in memory about every case: enough for the overview, the list and links between pages.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::folder::CASES;
use super::pack;
use super::withheld::Withheld;
use crate::case::Outcome;
use crate::dataset::{CaseRow, Dataset, FixedStatus, RejectedRow, SourceRow, names};
use crate::digest::Digest;
use crate::error::hinted;
use crate::language::{self, Language, PYTHON};
use crate::parallel;
use crate::progress::Progress;
use crate::record::{SharedCode, Tier, file_stem};
use crate::split::{Graph, Link};
use crate::text::{excerpt, natural_key};

/// Characters kept of a licence, which may be its whole text.
const LICENSE_LIMIT: usize = 300;

pub struct Listed {
    pub id: String,
    /// Names its page and downloads; distinct also where case is ignored.
    pub stem: String,
    pub split: Arc<str>,
    pub group: Arc<str>,
    pub evaluation_group: Arc<str>,
    pub family: Arc<str>,
    pub category: Arc<str>,
    pub title: Arc<str>,
    pub symptom: Arc<str>,
    pub root_cause: Arc<str>,
    pub contract: Arc<str>,
    pub license: Arc<str>,
    pub variant: i64,
    pub language: &'static Language,
    pub fixed_status: FixedStatus,
    pub withheld: Withheld,
    pub outcomes: Vec<(Arc<str>, Outcome)>,
    /// `None` only in a damaged dataset.
    pub source: Option<SourceRow>,
    /// Its position among the dataset's rows.
    row: usize,
    /// Of its code, tests and output.
    bytes: usize,
}

impl Listed {
    pub fn path(&self) -> String {
        format!("{CASES}/{}.html", self.stem)
    }

    pub fn drifted(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.drifted)
    }

    pub fn is_unstable(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.unstable)
    }

    /// Its title or, failing that, its symptom.
    pub fn headline(&self) -> &str {
        if self.title.trim().is_empty() { &self.symptom } else { &self.title }
    }
}

/// The cases of one `split_group`, as positions in [`Catalog::entries`].
#[derive(Default)]
pub struct Relatives {
    pub size: usize,
    /// Ascending. A case without a family is a family of its own.
    pub families: Vec<Vec<usize>>,
    /// The links of contract and code that join cases whose labels do not.
    pub joins: Vec<Link>,
    /// How many parts it has by the published rows alone. Records that are not published join the rest.
    pub parts: usize,
    withholds_repair: bool,
}

pub struct Catalog {
    /// By id, with numbers in their natural order.
    pub entries: Vec<Listed>,
    pub groups: BTreeMap<Arc<str>, Relatives>,
    pub rejected: Vec<RejectedRow>,
    /// By entry: which of its group's families holds it.
    pub family_of: Vec<usize>,
    /// By pack: how many of the dataset's rows it holds, in their order.
    pub packs: Vec<usize>,
    /// By row: its entry.
    positions: Vec<usize>,
    tier: Tier,
}

impl Catalog {
    pub fn read(dataset: &Dataset, is_damaged: bool, progress: &dyn Progress) -> Result<Self> {
        progress.begin("reading", Some(dataset.manifest.counts.kept));
        let (code, texts) = (SharedCode::default(), SharedTexts::default());
        let tier = dataset.manifest.options.tier;
        let cases = super::readable_cases(dataset, is_damaged).enumerate();
        let mut read = parallel::map(parallel::cores(), cases, |(row, case)| {
            let case = case?;
            let links = case.to_record().map(|record| code.share(dataset.links_of(&record))).unwrap_or_default();
            progress.advance(1);
            Ok((texts.entry(row, case, tier), links))
        })?;
        let packs = pack::plan(read.iter().map(|(entry, _)| entry.bytes));
        read.sort_by_cached_key(|(entry, _)| natural_key(&entry.id));
        let (mut entries, links): (Vec<_>, Vec<_>) = read.into_iter().unzip();

        let sources = lines::<SourceRow>(dataset, names::SOURCES, is_damaged)?;
        let mut sources: HashMap<_, _> = sources.into_iter().map(|source| (source.id.clone(), source)).collect();
        let stems = distinct_stems(&entries.iter().map(|entry| entry.id.as_str()).collect::<Vec<_>>());
        let mut positions = vec![0; entries.len()];
        for (position, (entry, stem)) in entries.iter_mut().zip(stems).enumerate() {
            entry.source = sources.remove(&entry.id);
            entry.stem = stem;
            positions[entry.row] = position;
        }
        progress.begin("linking", None);
        let graph = Graph::new(links.iter().collect(), dataset.manifest.options.similarity);
        let (groups, family_of) = groups(&entries, &graph);
        let rejected = lines(dataset, names::REJECTED, is_damaged)?;
        Ok(Self { entries, groups, rejected, family_of, packs, positions, tier })
    }

    pub fn positions_by_id(&self) -> HashMap<&str, usize> {
        self.entries.iter().enumerate().map(|(position, entry)| (entry.id.as_str(), position)).collect()
    }

    /// Whether code that passes this case would give away a withheld repair: its own or, if it shows none, that of a
    /// linked case.
    pub fn hides_repairs_of(&self, position: usize) -> bool {
        let entry = &self.entries[position];
        self.tier == Tier::Public
            && entry.fixed_status != FixedStatus::Included
            && self.groups[&entry.group].withholds_repair
    }

    /// The entry of a row that is being read for the second time.
    pub fn position_of(&self, row: usize, case: &CaseRow) -> Result<usize> {
        let is_same = |entry: &Listed| entry.id == case.id && *entry.group == case.split_group;
        let position = self.positions.get(row).copied().filter(|&position| is_same(&self.entries[position]));
        position.ok_or_else(|| hinted("the dataset changed while it was being read", "run the report again"))
    }
}

/// Keeps each distinct text once, since the variants of a family share nearly all of theirs.
#[derive(Default)]
struct SharedTexts(Mutex<HashSet<Arc<str>>>);

impl SharedTexts {
    fn entry(&self, row: usize, case: CaseRow, tier: Tier) -> Listed {
        let title = title_of(&case);
        let withheld = Withheld::of(&case, &case.extra().unwrap_or_default(), tier);
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut share = |text: &str| {
            known.get(text).cloned().unwrap_or_else(|| {
                let text = Arc::<str>::from(text);
                known.insert(text.clone());
                text
            })
        };
        Listed {
            stem: String::new(),
            split: share(&case.split),
            group: share(&case.split_group),
            evaluation_group: share(&case.evaluation_group),
            family: share(&case.family),
            category: share(&case.category),
            title: share(&title),
            symptom: share(&case.symptom),
            root_cause: share(&case.root_cause),
            contract: share(&case.contract),
            license: share(&excerpt(&case.license, LICENSE_LIMIT)),
            variant: case.variant,
            language: language_of(&case.language),
            fixed_status: case.fixed_status,
            withheld,
            bytes: bytes_of(&case),
            outcomes: case.stages.iter().map(|stage| (share(&stage.stage), stage.outcome)).collect(),
            source: None,
            id: case.id,
            row,
        }
    }
}

fn bytes_of(case: &CaseRow) -> usize {
    let stages = case.stages.iter().map(|stage| stage.source.len() + stage.stdout.len() + stage.stderr.len());
    let suites = case.suites.iter().map(|suite| suite.code.len() + suite.checks_json.len() + suite.returned_json.len());
    stages.chain(suites).chain(case.files.iter().map(|file| file.text.len())).sum::<usize>() + case.extra_json.len()
}

/// Format 1 names no language, and holds only Python.
pub fn language_of(id: &str) -> &'static Language {
    language::ALL.iter().copied().find(|language| language.id == id).unwrap_or(&PYTHON)
}

/// An imported case has no title, and is best known by its function.
pub fn title_of(case: &CaseRow) -> String {
    let entry_point = || Some(case.extra().ok()?.get("entry_point")?.as_str()?.to_owned());
    case.title.trim().is_empty().then(entry_point).flatten().unwrap_or_else(|| case.title.clone())
}

fn lines<Row: DeserializeOwned>(dataset: &Dataset, name: &str, is_damaged: bool) -> Result<Vec<Row>> {
    // Opening a pipe in its place would wait for ever.
    if is_damaged && !dataset.folder.join(name).symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Ok(Vec::new());
    }
    dataset.lines(name).or_else(|error| if is_damaged { Ok(Vec::new()) } else { Err(error) })
}

fn groups(entries: &[Listed], graph: &Graph) -> (BTreeMap<Arc<str>, Relatives>, Vec<usize>) {
    let mut groups: BTreeMap<Arc<str>, Relatives> = BTreeMap::new();
    let (mut families, mut parts, mut family_of) = (HashMap::new(), HashSet::new(), Vec::new());
    for (position, entry) in entries.iter().enumerate() {
        let group = groups.entry(entry.group.clone()).or_default();
        group.size += 1;
        group.withholds_repair |= entry.fixed_status == FixedStatus::Withheld;
        group.parts += usize::from(parts.insert((&entry.group, graph.group_of(position))));
        let key = (&entry.group, &entry.family, entry.family.is_empty().then_some(position));
        let family = *families.entry(key).or_insert_with(|| {
            group.families.push(Vec::new());
            group.families.len() - 1
        });
        group.families[family].push(position);
        family_of.push(family);
    }
    for link in graph.joins_beyond_labels() {
        groups.entry(entries[link.from].group.clone()).or_default().joins.push(link);
    }
    (groups, family_of)
}

/// File stems that also work once the site is copied to macOS or Windows. Only those that would not get a prefix.
pub fn distinct_stems(names: &[&str]) -> Vec<String> {
    let stems: Vec<_> = names.iter().map(|name| file_stem(name)).collect();
    let mut counts: HashMap<String, usize> = HashMap::new();
    stems.iter().for_each(|stem| *counts.entry(stem.to_ascii_lowercase()).or_default() += 1);
    let mut taken = HashSet::new();
    let distinct = |(name, stem): (&&str, String)| {
        let folded = stem.to_ascii_lowercase();
        if counts[&folded] == 1 && !is_reserved(&folded) {
            return stem;
        }
        let mut digest = Digest::of(name);
        // A damaged dataset may hold one id twice.
        while !taken.insert(digest.prefix()) {
            digest = Digest::of(format!("{digest}{}", taken.len()));
        }
        format!("{:016x}~{stem}", digest.prefix())
    };
    names.iter().zip(stems).map(distinct).collect()
}

/// Windows takes these for devices, whatever their extension; and an empty stem would make a hidden file.
fn is_reserved(folded_stem: &str) -> bool {
    let name = folded_stem.split('.').next().unwrap_or_default().as_bytes();
    matches!(
        name,
        b"" | b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stems_differ_even_where_case_is_ignored() {
        let stems = distinct_stems(&["a/1", "b", "B", "b", "NUL.v2", ""]);
        assert_eq!(stems[0], "a%2F1");
        assert!(stems[1..].iter().all(|stem| stem.find('~') == Some(16)), "{stems:?}");
        assert_eq!(stems.iter().map(|stem| stem.to_lowercase()).collect::<HashSet<_>>().len(), stems.len());
    }

    #[test]
    fn numbers_sort_by_value() {
        let mut ids = ["A-10", "B", "A-2.v3", "A-2"];
        ids.sort_by_key(|id| natural_key(id));
        assert_eq!(ids, ["A-2", "A-2.v3", "A-10", "B"]);
    }
}
