//! Converts between a record and its row.

use anyhow::{Result, bail};

use super::hashes::content_sha256;
use super::rows::{CaseRow, CheckRow, FixedStatus, StageRow};
use crate::case::{Case, CaseText, DEFAULT_ENTRY_POINT, FIXED, Report, StageText, StoredRun, whole_programs};
use crate::pyjson::{self, Object, Rules, Style, Value};
use crate::record::{NO_TASK_MARK, Record, Storage, Tier, field_names};
use crate::verify::VerifiedCase;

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
        row.mark_if_bug_is_hidden(case.case());
        row.content_sha256 = content_sha256(&row);
        Some(row)
    }

    /// The columns that follow from the record alone. It has no stages, split or hash.
    pub fn without_runs(record: &Record) -> Self {
        let fields = &record.fields;
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let mut extra =
            record.json().without(&field_names(|field| field.storage != Storage::Extra).collect::<Vec<_>>());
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

    /// Notes in the row that it gives no task, if only the repair in `whole` shows where the bug is. An audit, which
    /// lacks the repair, then expects none.
    pub fn mark_if_bug_is_hidden(&mut self, whole: &Case) {
        if self.fixed_status == FixedStatus::Withheld
            && whole.is_bug_hidden_in(&self.case())
            && let Ok(mut extra) = self.extra()
        {
            extra.set(NO_TASK_MARK, Value::Bool(true));
            self.extra_json = extra.dumps(Style::Sorted);
        }
    }

    pub fn case(&self) -> Case<'_> {
        whole_programs(self.case_text())
    }

    /// An `extra_json` that cannot be read counts as empty. The audit reports that.
    pub fn case_text(&self) -> CaseText<'_> {
        let extra = self.extra().unwrap_or_default();
        let stages = self.stages.iter().map(|row| {
            let stored = StoredRun { outcome: row.outcome, stdout: &row.stdout, stderr: &row.stderr };
            StageText { name: &row.stage, source: &row.source, stored: Some(stored) }
        });
        CaseText {
            entry_point: extra.get("entry_point").and_then(Value::as_str).unwrap_or(DEFAULT_ENTRY_POINT).to_owned(),
            contract: &self.contract,
            symptom: &self.symptom,
            variant: self.variant,
            stages: stages.collect(),
            needs_withheld_stage: extra.has_key(NO_TASK_MARK) && self.stage(FIXED).is_none(),
            parts: Default::default(),
        }
    }

    pub fn stage(&self, name: &str) -> Option<&StageRow> {
        self.stages.iter().find(|stage| stage.stage == name)
    }

    /// The fields that have no column.
    pub fn extra(&self) -> Result<Object> {
        match pyjson::parse(&self.extra_json, Rules::Published)? {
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
        let has_own_license = provenance_license(&record) != Some(&self.license);
        let columns = serde_json::to_value(Self { stages: Vec::new(), extra_json: String::new(), ..self.clone() })?;
        for name in field_names(|field| field.storage == Storage::Column) {
            match &columns[name] {
                _ if name == "license" && !has_own_license => {}
                serde_json::Value::String(text) if !text.is_empty() => record.set(name, text.as_str()),
                serde_json::Value::Number(_) if self.variant != 0 => record.set(name, Value::Int(self.variant)),
                _ => {}
            }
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
