//! A record that has been checked, and the case that it holds.

use std::borrow::Cow;

use super::defect::Defect;
use super::field::NO_TASK_MARK;
use super::tier::{Exposure, Tier, Withheld};
use super::typed::Fields;
use super::{normalize, spelling};
use crate::case::{
    Case, CaseText, DEFAULT_ENTRY_POINT, FIXED, Observation, Report, StageText, stage_rank, whole_programs,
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
        spelling::check(&json)?;
        normalize::normalize(&mut json);
        let withheld = Withheld::of(&json)?;
        let fields = Fields::of(&json)?;
        Ok(Self { fields, withheld, json })
    }

    pub fn id(&self) -> &str {
        &self.fields.id
    }

    pub fn json(&self) -> &Object {
        &self.json
    }

    pub fn entry_point(&self) -> &str {
        self.fields.entry_point.as_deref().unwrap_or(DEFAULT_ENTRY_POINT)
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
        whole_programs(CaseText {
            entry_point: self.entry_point().to_owned(),
            contract: self.fields.contract.as_deref().unwrap_or_default(),
            symptom: self.fields.symptom.as_deref().unwrap_or_default(),
            variant: self.fields.variant.unwrap_or(0),
            stages: stages.map(|(name, stage)| StageText { name, source: &stage.source, stored: None }).collect(),
            needs_withheld_stage: self.json.has_key(NO_TASK_MARK) && !self.fields.implementations.contains_key(FIXED),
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

    /// Identifies the content, apart from what running it regenerates.
    pub fn content_digest(&self) -> Digest {
        let rest = self.json.without(&["implementations", "verification", "verified"]).dumps(Style::Sorted);
        let extras = self.stage_extras().dumps(Style::Sorted);
        let stages = self.stages().into_iter().flat_map(|stage| [stage.name.as_bytes(), stage.digest.as_ref()]);
        Digest::of_parts([rest.as_bytes(), extras.as_bytes()].into_iter().chain(stages))
    }

    /// By stage, the unknown fields beside `source` and `sha256`. Stages without any are left out.
    pub fn stage_extras(&self) -> Object {
        let mut extras = Object::default();
        for (name, stage) in self.json.get("implementations").and_then(|it| it.as_object()).into_iter().flatten() {
            if let Some(extra) =
                stage.as_object().map(|it| it.without(&["source", "sha256"])).filter(|it| !it.is_empty())
            {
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
        self.withheld.remove_fields(&mut json);
        let fields = Fields::of(&json).ok()?;
        Some(Cow::Owned(Self { fields, withheld: self.withheld.clone(), json }))
    }
}
