//! Warns where a public dataset withholds a repair, and yet tells much of it. The owner may mean to, so nothing is rejected.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use crate::case::{BROKEN, FIXED, Stage};
use crate::code::{Token, is_variable};
use crate::digest::Digest;
use crate::ingest::{Archive, Entry};
use crate::progress::Progress;
use crate::pyjson::Value;
use crate::record::{Exposure, Record};
use crate::split::Assignment;
use crate::text::{counted, some_of};

/// The field that describes the repair.
const DESCRIPTION: &str = "repair";

/// A shorter line, such as `return total`, tells nothing.
const FEWEST_TOKENS: usize = 4;
/// From this length on, a line is recognised under other names too.
const FEWEST_TOKENS_TO_RENAME: usize = 8;

pub fn warn(archive: &Archive, assignment: &Assignment, progress: &dyn Progress) -> Result<()> {
    if !archive.entries.iter().any(hides_repair) {
        return Ok(());
    }
    let mut groups: BTreeMap<usize, Vec<&Entry>> = BTreeMap::new();
    for (entry, place) in archive.entries.iter().zip(&assignment.places) {
        if let Some((group, _)) = place
            && entry.is_sound()
            && entry.derived.is_none()
            && entry.exposure != Exposure::Hidden
        {
            groups.entry(*group).or_default().push(entry);
        }
    }
    let (mut described, mut shown) = (Vec::new(), Vec::new());
    for entries in groups.values_mut().filter(|entries| entries.iter().any(|entry| hides_repair(entry))) {
        entries.sort_by_key(|entry| &entry.id);
        let mut siblings = Siblings::default();
        for entry in entries {
            let record = archive.record(entry)?;
            if hides_repair(entry) && has_public_description(&record) {
                described.push(entry.id.as_str());
            }
            siblings.add(&entry.id, &record);
        }
        shown.extend(siblings.findings());
    }
    if !described.is_empty() {
        described.sort_unstable();
        progress.warn(&format!(
            "the repair of {} is withheld, but its description stays public: {}; add \"{DESCRIPTION}\" to \
             `member_only.fields`",
            counted(described.len(), "case"),
            some_of(&described, 5)
        ));
    }
    if !shown.is_empty() {
        shown.sort();
        progress.warn(&format!(
            "the repair of {} is withheld, but a sibling shows repaired lines: {}",
            counted(shown.len(), "case"),
            some_of(&shown, 5)
        ));
    }
    Ok(())
}

fn hides_repair(entry: &Entry) -> bool {
    entry.content.as_ref().is_some_and(|content| content.hides_repair)
}

fn has_public_description(record: &Record) -> bool {
    let is_blank = |value: &Value| value.as_str().is_some_and(|text| text.trim().is_empty());
    record.json().get(DESCRIPTION).is_some_and(|value| !is_blank(value)) && !record.withheld.hides_field(DESCRIPTION)
}

/// The cases of one group, as digests of the lines of their code.
#[derive(Default)]
struct Siblings<'a> {
    /// The first case that shows each line.
    shown_by: HashMap<Digest, &'a str>,
    /// For each withheld repair, the lines that only it has among its case's stages.
    repairs: Vec<(&'a str, HashSet<Digest>)>,
}

impl<'a> Siblings<'a> {
    fn add(&mut self, id: &'a str, record: &Record) {
        let case = record.case();
        let public = case.stages.iter().filter(|stage| !record.withheld.hides_stage(stage.name));
        let shown: HashSet<_> = public.flat_map(lines).collect();
        if let Some(fixed) = case.stage(FIXED)
            && record.withheld.hides_stage(FIXED)
            && case.stage(BROKEN).is_some()
        {
            self.repairs.push((id, lines(fixed).into_iter().filter(|line| !shown.contains(line)).collect()));
        }
        for line in shown {
            self.shown_by.entry(line).or_insert(id);
        }
    }

    fn findings(&self) -> Vec<String> {
        let mut findings = Vec::new();
        for (id, repaired) in &self.repairs {
            if let Some(sibling) = repaired.iter().filter_map(|line| self.shown_by.get(line)).min() {
                findings.push(format!("{id} (in {sibling})"));
            }
        }
        findings
    }
}

fn lines(stage: &Stage) -> Vec<Digest> {
    let module = &stage.module;
    let code = stage.code().into_iter().filter(|&index| !module.statements[index].is_import);
    let lines = code.flat_map(|index| module.lines(index).map(|(_, line)| line).collect::<Vec<_>>());
    lines.filter(|line| line.len() >= FEWEST_TOKENS).map(digest_of_line).collect()
}

fn digest_of_line(line: &[Token]) -> Digest {
    Digest::of_parts((0..line.len()).map(|at| {
        let token = line[at];
        let is_called = line.get(at + 1).is_some_and(|next| next.text == "(");
        if line.len() >= FEWEST_TOKENS_TO_RENAME && is_variable(line, at) && !is_called {
            format!("#{}", line.iter().take_while(|other| other.text != token.text).count())
        } else {
            token.word().to_owned()
        }
    }))
}
