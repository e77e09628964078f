//! Converts between a record and its row.

use anyhow::{Result, bail};

use super::{CaseRow, CheckRow, FixedStatus, StageRow};
use crate::pyjson::{self, Object, Rules, Style, Value};
use crate::record::{FIXED, Record, Report, Tier};
use crate::verify::VerifiedCase;

/// The fields of a record that do not go to `extra_json`.
#[rustfmt::skip]
const NOT_EXTRA: [&str; 14] = [
    "id", "evaluation_group", "family", "variant", "category", "title", "abstract", "contract", "root_cause",
    "failed_approach", "license", "implementations", "verification", "verified",
];

impl CaseRow {
    /// The row as `tier` shows it, not yet placed in a split; `None` if the tier shows none of the case.
    pub fn of(case: &VerifiedCase, tier: Tier) -> Option<Self> {
        let record = case.record().view(tier)?;
        let fields = &record.fields;
        let stages = case.runs().iter().filter_map(|run| {
            let implementation = fields.implementations.get(&run.stage)?;
            Some(StageRow {
                stage: run.stage.clone(),
                source: implementation.source.clone(),
                source_sha256: implementation.digest.to_string(),
                outcome: run.outcome,
                exit_code: run.exit_code,
                checks_passed: run.observations().iter().filter(|observation| observation.passed).count() as i64,
                checks_total: run.observations().len() as i64,
                stdout: run.stdout.clone(),
                stderr: run.stderr.clone(),
            })
        });
        let mut row = Self { stages: stages.collect(), ..Self::without_runs(&record) };
        row.content_sha256 = super::content_sha256(&row);
        Some(row)
    }

    /// The columns that follow from the record alone. It has no stages, split or hash.
    pub fn without_runs(record: &Record) -> Self {
        let fields = &record.fields;
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let mut extra = record.json().without(&NOT_EXTRA);
        let stage_extras = record.stage_extras();
        if !stage_extras.is_empty() {
            extra.set("implementations", stage_extras);
        }
        let license = fields.license.as_deref().filter(|license| !license.is_empty());
        Self {
            id: fields.id.clone(),
            split: String::new(),
            split_group: String::new(),
            evaluation_group: text(&fields.evaluation_group),
            family: text(&fields.family),
            variant: fields.variant.unwrap_or(0),
            category: text(&fields.category),
            title: text(&fields.title),
            symptom: text(&fields.symptom),
            contract: text(&fields.contract),
            root_cause: text(&fields.root_cause),
            failed_approach: text(&fields.failed_approach),
            license: license.or_else(|| provenance_license(&extra)).unwrap_or_default().to_owned(),
            fixed_status: match (fields.implementations.contains_key(FIXED), record.withheld.names_stage(FIXED)) {
                (true, _) => FixedStatus::Included,
                (false, true) => FixedStatus::Withheld,
                (false, false) => FixedStatus::Absent,
            },
            stages: Vec::new(),
            extra_json: extra.dumps(Style::Sorted),
            content_sha256: String::new(),
        }
    }

    pub fn stage(&self, name: &str) -> Option<&StageRow> {
        self.stages.iter().find(|stage| stage.stage == name)
    }

    /// The fields that have no column.
    pub fn extra(&self) -> Result<Object> {
        match pyjson::parse(&self.extra_json, Rules::Unambiguous)? {
            Value::Object(extra) => Ok(extra),
            other => bail!("`extra_json` is {}, not an object", other.kind()),
        }
    }

    /// This case's rows of the `checks` table.
    pub fn checks(&self) -> Vec<CheckRow> {
        let mut rows = Vec::new();
        for stage in &self.stages {
            let observations = Report::in_stdout(&stage.stdout).map(|report| report.observations).unwrap_or_default();
            rows.extend(observations.iter().zip(0..).map(|(observation, check_index)| CheckRow {
                id: self.id.clone(),
                split: self.split.clone(),
                stage: stage.stage.clone(),
                check_index,
                name: observation.name(),
                actual_json: observation.dumps("actual", Style::Plain),
                expected_json: observation.dumps("expected", Style::Plain),
                passed: observation.passed,
            }));
        }
        rows
    }

    /// A record, without blocks, that builds to this row again.
    pub fn to_record(&self) -> Result<Object> {
        let mut record = self.extra()?;
        let own_license = if provenance_license(&record) == Some(&self.license) { "" } else { &self.license };
        let texts = [
            ("id", self.id.as_str()),
            ("evaluation_group", &self.evaluation_group),
            ("family", &self.family),
            ("category", &self.category),
            ("title", &self.title),
            ("abstract", &self.symptom),
            ("contract", &self.contract),
            ("root_cause", &self.root_cause),
            ("failed_approach", &self.failed_approach),
            ("license", own_license),
        ];
        texts.into_iter().filter(|(_, text)| !text.is_empty()).for_each(|(field, text)| record.set(field, text));
        if self.variant != 0 {
            record.set("variant", Value::Int(self.variant));
        }
        let extras = record.remove("implementations");
        let mut stages = Object::default();
        for stage in &self.stages {
            let extra = extras.as_ref().and_then(|extras| extras.get(&stage.stage)?.as_object());
            let mut implementation = extra.cloned().unwrap_or_default();
            implementation.set("sha256", stage.source_sha256.as_str());
            implementation.set("source", stage.source.as_str());
            stages.set(&stage.stage, implementation);
        }
        record.set("implementations", stages);
        Ok(record)
    }
}

fn provenance_license(record: &Object) -> Option<&str> {
    record.get("provenance")?.get("license")?.as_str()
}
