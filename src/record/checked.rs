//! A record that has been checked, and the case that it holds.

use std::borrow::Cow;

use super::defect::Defect;
use super::field::NO_TASK_MARK;
use super::parts::is_in_parts;
use super::suites::names_withheld_suites;
use super::tier::{Exposure, Tier, Withheld};
use super::typed::Fields;
use super::{normalize, spelling};
use crate::case::{
    Case, CaseText, DEFAULT_ENTRY_POINT, FIXED, Observation, Parts, Report, StageText, case_of, stage_rank,
};
use crate::digest::Digest;
use crate::pyjson::{Object, Style, Value};

/// A well-formed record whose source hashes hold.
#[derive(Clone, Debug)]
pub struct Record {
    pub fields: Fields,
    pub withheld: Withheld,
    /// Every field, known or not, in its one normal spelling.
    pub(super) json: Object,
}

#[derive(Clone, Copy, Debug)]
pub struct StageSource<'a> {
    pub name: &'a str,
    pub source: &'a str,
    pub digest: &'a Digest,
}

impl Record {
    pub fn new(mut json: Object) -> Result<Self, Defect> {
        let in_parts = is_in_parts(&json);
        spelling::check(&json, |field| in_parts || field == "suites" && names_withheld_suites(&json))?;
        normalize::normalize(&mut json);
        let withheld = Withheld::of(&json)?;
        let fields = Fields::of(&json)?;
        withheld.check_suites(&fields.parts.suites)?;
        Ok(Self { fields, withheld, json })
    }

    pub fn id(&self) -> &str {
        &self.fields.id
    }

    pub fn json(&self) -> &Object {
        &self.json
    }

    /// `""` for a record in parts that names none.
    pub fn entry_point(&self) -> &str {
        let default = if self.fields.parts.is_in_parts() { "" } else { DEFAULT_ENTRY_POINT };
        self.fields.entry_point.as_deref().unwrap_or(default)
    }

    /// `broken`, `attempt` and `fixed`, then any others by name.
    pub fn stages(&self) -> Vec<StageSource<'_>> {
        let stages = self.fields.implementations.iter().map(|(name, stage)| StageSource {
            name,
            source: &stage.source,
            digest: &stage.digest,
        });
        let mut stages: Vec<_> = stages.collect();
        stages.sort_by_key(|stage| stage_rank(stage.name));
        stages
    }

    pub fn case(&self) -> Case<'_> {
        let stages = self.fields.implementations.iter();
        case_of(CaseText {
            entry_point: self.entry_point().to_owned(),
            contract: self.fields.contract.as_deref().unwrap_or_default(),
            symptom: self.fields.symptom.as_deref().unwrap_or_default(),
            variant: self.fields.variant.unwrap_or(0),
            stages: stages.map(|(name, stage)| StageText { name, source: &stage.source, stored: None }).collect(),
            needs_withheld_stage: self.json.has_key(NO_TASK_MARK) && !self.fields.implementations.contains_key(FIXED),
            parts: self.fields.parts.clone(),
        })
    }

    /// The version of Python that recorded its blocks, as the record states it.
    pub fn recorded_python(&self) -> Option<&str> {
        let of_block = self.fields.verification.values().find_map(|block| block.python.as_deref());
        of_block.or_else(|| self.json.get("provenance")?.get("python")?.as_str())
    }

    /// What a stage's recorded block observed, if it holds a report.
    pub fn recorded_observations(&self, stage: &str) -> Option<Vec<Observation>> {
        match self.json.get("verification")?.get(stage)?.get("observations") {
            Some(observations) => observations.as_array()?.iter().cloned().map(Observation::of).collect(),
            None => Some(Report::in_stdout(self.fields.verification.get(stage)?.stdout.as_deref()?)?.observations),
        }
    }

    /// Whether a stage's block lists exactly these, which is usual and needs no copy.
    pub fn lists_observations(&self, stage: &str, observed: &[Observation]) -> bool {
        let listed = self.json.get("verification").and_then(|it| it.get(stage)?.get("observations")?.as_array());
        let is_same = |(old, new): (&Value, &Observation)| old.as_object().is_some_and(|old| old.is_same_as(&new.json));
        listed.is_some_and(|listed| listed.len() == observed.len() && listed.iter().zip(observed).all(is_same))
    }

    /// The outcome that a stage's block gives for one suite.
    pub fn recorded_suite_outcome(&self, stage: &str, suite: &str) -> Option<&str> {
        self.json().get("verification")?.get(stage)?.get("suites")?.get(suite)?.as_str()
    }

    /// Identifies the content, apart from what running it regenerates.
    pub fn content_digest(&self) -> Digest {
        let mut rest = self.json.without(&["implementations", "verification", "verified"]);
        let parts = &self.fields.parts;
        // A folder and its JSON spell these in different ways.
        if parts.has_suites() {
            rest = rest.without(self.fields_in_parts());
            let paths: Vec<Vec<_>> = parts.stages.values().map(|files| files.keys().collect()).collect();
            rest.set("suites", format!("{} {paths:?}", parts.tests_digest()));
        }
        let (rest, extras) = (rest.dumps(Style::Sorted), self.stage_extras().dumps(Style::Sorted));
        let stages = self.stages().into_iter().flat_map(|stage| [stage.name.as_bytes(), stage.digest.as_ref()]);
        Digest::of_parts([rest.as_bytes(), extras.as_bytes()].into_iter().chain(stages))
    }

    /// The top-level fields that its parts hold whole, so that a row needs no other place for them.
    pub fn fields_in_parts(&self) -> &'static [&'static str] {
        if self.fields.parts.is_in_parts() {
            &["suites", "files", "language"]
        } else if self.fields.parts.has_suites() {
            &["suites"]
        } else {
            &[]
        }
    }

    /// By stage, the unknown fields beside its code and `sha256`. Stages without any are left out.
    pub fn stage_extras(&self) -> Object {
        let known = if self.fields.parts.is_in_parts() {
            &["source", "sha256", "code", "files"][..]
        } else {
            &["source", "sha256"]
        };
        let mut extras = Object::default();
        for (name, stage) in self.json.get("implementations").and_then(|it| it.as_object()).into_iter().flatten() {
            if let Some(extra) = stage.as_object().map(|it| it.without(known)).filter(|it| !it.is_empty()) {
                extras.set(&name.escaped(), extra);
            }
        }
        extras
    }

    /// The record as `tier` shows it, or `None` if it shows none of it.
    pub fn view(&self, tier: Tier) -> Option<Cow<'_, Self>> {
        match (tier, self.withheld.exposure()) {
            (Tier::Member, _) | (_, Exposure::Open) => return Some(Cow::Borrowed(self)),
            (_, Exposure::Hidden) => return None,
            (_, Exposure::Restricted) => {}
        }
        let mut json = self.json.without(&["verification"]);
        if let Some(stages) = json.get_mut("implementations").and_then(Value::as_object_mut) {
            stages.retain(|name, _| !self.withheld.names_stage(&name.escaped()));
        }
        let mut parts = Parts::clone(&self.fields.parts);
        parts.stages.retain(|name, _| !self.withheld.names_stage(name));
        let hidden = parts.suites.extract_if(.., |suite| self.withheld.names_suite(&suite.name));
        parts.withheld_suites = hidden.map(|suite| suite.name).collect();
        if let Some(suites) = json.get_mut("suites").and_then(Value::as_object_mut) {
            suites.retain(|name, _| !parts.withheld_suites.iter().any(|hidden| *hidden == name.escaped()));
        }
        self.withheld.remove_fields(&mut json);
        let fields = Fields::with_parts(&json, |_| Ok(parts)).ok()?;
        Some(Cow::Owned(Self { fields, withheld: self.withheld.clone(), json }))
    }
}
