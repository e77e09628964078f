//! What a record could share with another: labels, its contract and its code.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use super::normalize::{id_of, label_text};
use super::parts::{is_in_parts, readable_stages};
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
    /// The record's own id, and that of the record it was derived from.
    Case,
    Contract,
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
    pub fn of(json: &Object) -> Self {
        Self::of_code(json, &LinkedText::of(json).case().linked_code())
    }

    /// `code` is that of the case which [`LinkedText`] gives.
    pub fn of_code(json: &Object, code: &[(&str, NormalCode)]) -> Self {
        let fingerprints = code.iter().flat_map(|(stage, code)| {
            code.fingerprints().into_iter().map(|fingerprint| (*stage, Arc::new(fingerprint)))
        });
        Self::with_code(json, fingerprints)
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
            spellings.chain([field]).for_each(|field| add(kind, field, folded(&text(field))));
        }
        add(LabelKind::Case, "id", id_of(json));
        add(LabelKind::Case, "derived_from", text("derived_from"));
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

    /// Changes whenever what this record links changes.
    pub fn fingerprint(&self) -> u64 {
        let labels = self.labels.iter().map(|label| Digest::of_parts([&[label.kind as u8], label.key.as_bytes()]));
        Digest::of_parts(labels.chain(self.code.iter().map(|code| code.fingerprint.exact))).prefix()
    }
}

/// The code of a record that may be malformed, in either form. Its suites are left out, since a dataset may withhold them.
pub struct LinkedText<'a> {
    json: &'a Object,
    parts: Arc<Parts>,
    /// Of each stage of `parts`.
    sources: Vec<String>,
}

impl<'a> LinkedText<'a> {
    pub fn of(json: &'a Object) -> Self {
        let stages = if is_in_parts(json) { readable_stages(json) } else { Default::default() };
        let sources = stages.values().map(joined_source).collect();
        Self { json, parts: Arc::new(Parts { stages, ..Parts::default() }), sources }
    }

    pub fn case(&self) -> Case<'_> {
        let mut text = text_for_links(self.json);
        if self.parts.is_in_parts() {
            let stages = self.parts.stages.keys().zip(&self.sources);
            text.stages = stages.map(|(name, source)| StageText { name, source, stored: None }).collect();
            text.parts = self.parts.clone();
        }
        case_of(text)
    }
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
    pub fn share(&self, mut links: Links) -> Links {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for code in &mut links.code {
            code.fingerprint = known.entry(code.fingerprint.exact).or_insert_with(|| code.fingerprint.clone()).clone();
        }
        links
    }
}

/// Drops differences of case, Unicode form and surrounding space, invisible kinds included.
fn folded(label: &str) -> String {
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
