//! What a record could share with another: labels, its contract and its code.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use caseless::Caseless;
use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::normalize::{id_of, label_text};
use super::parts::{is_in_parts, language_of, readable_stages};
use super::spelling::near_misses;
use super::tier::Withheld;
use crate::case::{Case, CaseText, DEFAULT_ENTRY_POINT, Parts, StageText, case_of, joined_source, stage_rank};
use crate::code::{Fingerprint, NormalCode};
use crate::digest::Digest;
use crate::pyjson::{Object, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LabelKind {
    Family,
    EvaluationGroup,
    /// The record's own id, and those of the records that it was derived or translated from.
    Case,
    Contract,
    /// A field of `--group-by`. Its key is `field=value`.
    Field,
    /// The `split_group` that the case had in a dataset that it is read from, where more may have linked it.
    EarlierGroup,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub kind: LabelKind,
    /// The same for spellings that are linked. For a contract, a digest.
    pub key: Box<str>,
    /// Whether the public tier shows it.
    pub is_public: bool,
}

#[derive(Clone, Debug)]
pub struct Code {
    pub stage: Box<str>,
    pub fingerprint: Arc<Fingerprint>,
    pub is_public: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Links {
    pub labels: Vec<Label>,
    /// For each stage that is more than a stub.
    pub code: Vec<Code>,
}

impl Links {
    /// Takes what it can from a malformed record too, since a rejected record still holds its group together.
    ///
    /// `read` is the record's case, if the caller has it.
    pub fn of(json: &Object, read: Option<&Case>, shared: &SharedCode) -> Self {
        with_linked_case(json, read, |case| Self::of_code(json, &case.linked_code(), shared))
    }

    /// `code` is that of the case which [`with_linked_case`] gives.
    pub fn of_code(json: &Object, code: &[(&str, NormalCode)], shared: &SharedCode) -> Self {
        let fingerprints = code.iter().flat_map(|(stage, code)| {
            code.fingerprints(|exact| shared.get(exact)).into_iter().map(|fingerprint| (*stage, fingerprint))
        });
        shared.share(Self::with_code(json, fingerprints))
    }

    /// The record's labels, and these fingerprints of its stages.
    pub fn with_code<'s>(json: &Object, code: impl Iterator<Item = (&'s str, Arc<Fingerprint>)>) -> Self {
        let withheld = Withheld::of(json).ok();
        let mut links = Self::of_labels(json);
        for (stage, fingerprint) in code {
            let is_public = withheld.as_ref().is_some_and(|withheld| !withheld.hides_stage(stage));
            links.code.push(Code { stage: stage.into(), fingerprint, is_public });
        }
        links.code.sort_by(|left, right| stage_rank(&left.stage).cmp(&stage_rank(&right.stage)));
        links.code.shrink_to_fit();
        links
    }

    /// Without the code, which costs far more to read.
    pub fn of_labels(json: &Object) -> Self {
        let withheld = Withheld::of(json).ok();
        let mut links = Self::default();
        let mut add = |kind, field: &str, key: String| {
            let is_public = withheld.as_ref().is_some_and(|withheld| !withheld.hides_field(field));
            if !key.is_empty() {
                links.labels.push(Label { kind, key: key.into(), is_public });
            }
        };
        let text = |field: &str| json.get(field).and_then(label_text).unwrap_or_default();
        let misspelt: Vec<_> = near_misses(json).collect();
        for (kind, field) in [(LabelKind::Family, "family"), (LabelKind::EvaluationGroup, "evaluation_group")] {
            let spellings = misspelt.iter().filter(|(_, meant)| meant.name == field).map(|(found, _)| found.as_str());
            for field in spellings.chain([field]) {
                label_keys(json.get(field)).into_iter().for_each(|key| add(kind, field, key));
            }
        }
        add(LabelKind::Case, "id", id_of(json));
        add(LabelKind::Case, "derived_from", text("derived_from"));
        let originals = match json.get("translation_of") {
            Some(Value::Array(ids)) => ids.iter().collect(),
            id => Vec::from_iter(id),
        };
        for id in originals.into_iter().filter_map(label_text) {
            add(LabelKind::Case, "translation_of", id);
        }
        add(LabelKind::Contract, "contract", contract_key(&text("contract")));

        links.labels.shrink_to_fit();
        links
    }

    /// The links of a variant derived from this record, which differs only in its id.
    pub fn of_variant(&self, id: &str) -> Self {
        let mut links = self.clone();
        if let Some(own) = links.labels.iter().position(|label| label.kind == LabelKind::Case) {
            let original = links.labels[own].clone();
            links.labels.retain(|label| label.kind != LabelKind::Case);
            links.labels.splice(own..own, [Label { key: id.into(), ..original.clone() }, original]);
        }
        links
    }

    pub fn label(&self, kind: LabelKind) -> Option<&str> {
        self.labels.iter().find(|label| label.kind == kind).map(|label| &*label.key)
    }

    /// Whether it has neither a family nor an evaluation group.
    pub fn is_ungrouped(&self) -> bool {
        self.label(LabelKind::Family).is_none() && self.label(LabelKind::EvaluationGroup).is_none()
    }

    /// Changes whenever what the record itself links changes.
    pub fn fingerprint(&self) -> u64 {
        let labels = self.labels.iter().filter(|label| label.kind != LabelKind::EarlierGroup);
        let labels = labels.map(|label| Digest::of_parts([&[label.kind as u8], label.key.as_bytes()]));
        Digest::of_parts(labels.chain(self.code.iter().map(|code| code.fingerprint.exact))).prefix()
    }
}

/// Lends the code of a record that may be malformed, in either form. Its suites are left out, since a dataset may
/// withhold them. `read`, the record's own case, serves if its texts changed nothing.
pub fn with_linked_case<T>(json: &Object, read: Option<&Case>, work: impl FnOnce(&Case) -> T) -> T {
    let mut text = text_for_links(json);
    let language = language_of(json);
    let in_parts = is_in_parts(json);
    if let Some(case) = read.filter(|case| !in_parts && language.is_python() && follows_from(case, &text)) {
        return work(case);
    }
    let stages = if in_parts { readable_stages(json) } else { Default::default() };
    let sources: Vec<_> = stages.values().map(|files| joined_source(files, language)).collect();
    let parts = Arc::new(Parts { language, stages, ..Parts::default() });
    if parts.is_in_parts() {
        let stages = parts.stages.keys().zip(&sources);
        text.stages = stages.map(|(name, source)| StageText { name, source, stored: None }).collect();
        text.parts = parts.clone();
    }
    work(&case_of(text))
}

fn follows_from(case: &Case, bare: &CaseText) -> bool {
    let has_stage = |stage: &StageText| case.stage(stage.name).is_some_and(|it| it.module.source == stage.source);
    case.follows_from_programs
        && bare.entry_point == case.entry_point
        && bare.stages.len() == case.stages.len()
        && bare.stages.iter().all(has_stage)
}

/// The whole programs of a record that may be malformed. Its texts are left out: a dataset may withhold them, and must still
/// give the same links.
pub fn text_for_links(json: &Object) -> CaseText<'_> {
    let entry_point = json.get("entry_point").and_then(Value::as_str).filter(|name| !name.trim().is_empty());
    let mut text =
        CaseText { entry_point: entry_point.unwrap_or(DEFAULT_ENTRY_POINT).to_owned(), ..CaseText::default() };
    for (name, stage) in json.get("implementations").and_then(Value::as_object).into_iter().flatten() {
        if let Some(source) = stage.get("source").unwrap_or(stage).as_str() {
            text.stages.push(StageText { name: name.as_str().unwrap_or_default(), source, stored: None });
        }
    }
    text
}

/// Keeps each distinct fingerprint once, since the variants of a family all have the same code.
#[derive(Default)]
pub struct SharedCode(Mutex<HashMap<Digest, Arc<Fingerprint>>>);

impl SharedCode {
    fn get(&self, exact: &Digest) -> Option<Arc<Fingerprint>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(exact).cloned()
    }

    pub fn share(&self, mut links: Links) -> Links {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for code in &mut links.code {
            code.fingerprint = known.entry(code.fingerprint.exact).or_insert_with(|| code.fingerprint.clone()).clone();
        }
        links
    }
}

/// Of one label or a list of them, each once.
fn label_keys(labels: Option<&Value>) -> Vec<String> {
    let labels = labels.map_or(&[][..], |labels| labels.as_array().unwrap_or(std::slice::from_ref(labels)));
    let keys: BTreeSet<_> = labels.iter().filter_map(label_text).map(|label| folded(&label)).collect();
    keys.into_iter().collect()
}

/// Drops differences of case, Unicode form and surrounding space, invisible kinds included.
pub fn folded(label: &str) -> String {
    let label = label.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}'));
    if label.is_ascii() {
        return label.to_ascii_lowercase();
    }
    label.nfd().default_case_fold().nfkd().default_case_fold().nfkc().collect()
}

fn contract_key(contract: &str) -> String {
    let contract = folded(contract);
    if contract.is_empty() {
        return contract;
    }
    format!("{:016x}", Digest::of(contract.split_whitespace().collect::<Vec<_>>().join(" ")).prefix())
}
