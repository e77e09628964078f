//! Derives a record's other numbered variants from the fixture sets in its sources.

use super::checked::Record;
use super::defect::Defect;
use super::normalize::for_each_stage;
use crate::case::{Case, Suite};
use crate::code::FixtureSets;
use crate::digest::Digest;
use crate::pyjson::Value;

/// The variants that a record's sources can express.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// The number that the record itself picks.
    pub selected: u32,
    pub numbers: Vec<u32>,
    /// Of the first stage without its number, and so the same for every variant.
    pub template: Digest,
}

impl Record {
    /// `None` unless every stage has the same numbered fixture sets and picks the same one. Suites have no
    /// such sets, so a variant would only repeat them, but a generated one must not cost a record its variants.
    pub fn series(&self) -> Option<Series> {
        let parts = &self.fields.parts;
        if parts.is_in_parts() || !parts.suites.iter().all(Suite::is_generated) || !parts.withheld_suites.is_empty() {
            return None;
        }
        let case = self.case();
        let sets = case.stages.iter().map(|stage| numbered_sets(&case, stage.name)).collect::<Option<Vec<_>>>()?;
        let first = sets.first()?;
        if sets.iter().any(|other| (other.selected, &other.numbers) != (first.selected, &first.numbers)) {
            return None;
        }
        let template = Digest::of(first.select(case.stages[0].module.source, 0));
        Some(Series { selected: first.selected, numbers: first.numbers.clone(), template })
    }

    pub fn variant_id(id: &str, number: u32) -> String {
        format!("{id}.v{number}")
    }

    /// This record with another fixture set picked, less everything that described the original's run or bytes.
    pub fn derive(&self, number: u32) -> Result<Self, Defect> {
        let mut json = self.json.without(&["verification", "verified", "sha256", "checks"]);
        json.set("id", Self::variant_id(self.id(), number));
        json.set("variant", Value::Int(number.into()));
        json.set("derived_from", self.id());
        if let Some(provenance) = json.get_mut("provenance").and_then(Value::as_object_mut) {
            provenance.remove("previous_sha256");
        }
        let case = self.case();
        for_each_stage(&mut json, |name, stage| {
            if let Some((sets, original)) = numbered_sets(&case, name).zip(self.fields.implementations.get(name)) {
                let source = sets.select(&original.source, number);
                stage.set("sha256", Digest::of(&source).to_string());
                stage.set("source", source);
            }
        });
        Self::new(json)
    }
}

fn numbered_sets<'c>(case: &'c Case, stage: &str) -> Option<&'c FixtureSets> {
    case.stage(stage)?.fixture_sets.as_ref().filter(|sets| !sets.numbers.is_empty())
}
