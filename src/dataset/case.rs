//! Converts between a record and its row.

use anyhow::{Result, bail};

use super::rows::{CaseRow, CheckRow, FixedStatus, StageRow, SuiteKind, SuiteRow, SuiteRunRow};
use crate::case::{
    Case, CaseText, DEFAULT_ENTRY_POINT, FIXED, HARNESS, Observation, Outcome, Report, StageText, StoredRun, case_of,
};
use crate::digest::Digest;
use crate::pyjson::{self, Object, Rules, Style, Value};
use crate::record::{NO_TASK_MARK, Record, Storage, Tier, field_names};
use crate::suite::SuiteRun;
use crate::verify::{StageRun, VerifiedCase};

impl CaseRow {
    /// The row as `tier` shows it, not yet hashed or placed in a split; `None` if the tier shows none of the case.
    pub fn of(case: &VerifiedCase, tier: Tier) -> Option<Self> {
        let record = case.record().view(tier)?;
        let mut row = Self::without_runs(&record, record.fields_in_parts());
        let parts = &record.fields.parts;
        if parts.has_suites() {
            // A stage's row is made below from the suites that the row itself shows.
            row.suites = parts.withheld_suites.iter().map(|name| SuiteRow::bare(name, SuiteKind::Withheld)).collect();
        }
        for run in case.runs() {
            let Some(stage) = record.fields.implementations.get(&run.stage) else { continue };
            if !parts.has_suites() {
                row.stages.push(StageRow::of(run, &stage.source, stage.digest));
                continue;
            }
            row.stages.push(row.stage_row(&run.stage, &stage.source, &run.suites));
            for suite in &run.suites {
                let is_veiled = parts.withheld_suites.contains(&suite.suite) && !suite.has_passed();
                let outcome = if is_veiled { Outcome::Failed } else { suite.outcome };
                row.suite_runs.push(SuiteRunRow::of(&run.stage, &suite.suite, outcome));
            }
        }
        if parts.has_suites() {
            let of_fixed = case.runs().iter().filter(|run| run.stage == FIXED).flat_map(|run| &run.suites);
            row.set_parts(parts, |name| {
                of_fixed.clone().filter(|it| it.suite == name).flat_map(|it| it.returned.clone()).collect()
            });
        }
        row.mark_if_bug_is_hidden(case.case());
        Some(row)
    }

    /// The row of a stage that has suites. Of a suite that this row withholds, only a failure as such shows in it.
    pub fn stage_row(&self, stage: &str, source: &str, suites: &[SuiteRun]) -> StageRow {
        let (withheld, shown): (Vec<_>, Vec<_>) =
            suites.iter().cloned().partition(|run| self.withheld_suites().any(|name| name == run.suite));
        let mut run = StageRun::of_suites(stage, shown);
        if run.outcome == Outcome::Passed && withheld.iter().any(|run| !run.has_passed()) {
            (run.outcome, run.exit_code) = (Outcome::Failed, 1);
        }
        StageRow::of(&run, source, Digest::of(source))
    }

    /// What the row says that a stage gave in each suite, without its standard error.
    pub fn suite_runs_of(&self, stage: &StageRow) -> Vec<SuiteRun> {
        let checks = Report::in_stdout(&stage.stdout).map(|report| report.observations).unwrap_or_default();
        let mut runs = Vec::new();
        for run in self.suite_runs.iter().filter(|run| run.stage == stage.stage) {
            let checks = checks.iter().filter(|check| self.suite_of(check) == run.suite).cloned().collect();
            runs.push(SuiteRun { outcome: run.outcome, checks, ..SuiteRun::new(&run.suite) });
        }
        runs
    }

    /// `""` in format 1.
    fn suite_of<'c>(&self, check: &'c Observation) -> &'c str {
        match &self.suites[..] {
            [] => "",
            _ if self.has_suites() => check.json.get("suite").and_then(Value::as_str).unwrap_or_default(),
            _ => HARNESS,
        }
    }

    /// The columns that follow from the record alone. It has no stages, parts, split or hash.
    /// `in_parts` are the fields that go into the columns of format 2.
    pub fn without_runs(record: &Record, in_parts: &[&'static str]) -> Self {
        let fields = &record.fields;
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let mut extra = record.json().without(
            &field_names(|field| field.storage != Storage::Extra).chain(in_parts.iter().copied()).collect::<Vec<_>>(),
        );
        // The column holds only the first of a list.
        for name in field_names(|field| field.is_grouping) {
            if let Some(labels @ Value::Array(_)) = record.json().get(name) {
                extra.set(name, labels.clone());
            }
        }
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
            language: String::new(),
            files: Vec::new(),
            suites: Vec::new(),
            suite_runs: Vec::new(),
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
        case_of(self.case_text())
    }

    /// An `extra_json` or parts that cannot be read count as empty. The audit reports that, and `score` refuses it.
    pub fn case_text(&self) -> CaseText<'_> {
        let extra = self.extra().unwrap_or_default();
        let stages = self.stages.iter().map(|row| {
            let stored = StoredRun { outcome: row.outcome, stdout: &row.stdout, stderr: &row.stderr };
            StageText {
                name: &row.stage,
                source: &row.source,
                stored: if self.has_suites() { None } else { Some(stored) },
            }
        });
        let default = if self.is_in_parts() { "" } else { DEFAULT_ENTRY_POINT };
        CaseText {
            entry_point: extra.get("entry_point").and_then(Value::as_str).unwrap_or(default).to_owned(),
            contract: &self.contract,
            symptom: &self.symptom,
            variant: self.variant,
            stages: stages.collect(),
            needs_withheld_stage: extra.has_key(NO_TASK_MARK) && self.stage(FIXED).is_none(),
            parts: self.parts().unwrap_or_default().into(),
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

    /// Whether `extra` has several labels for this column, of which the column holds the first.
    pub fn lists_labels(&self, column: &str, extra: &Object) -> bool {
        let first = match column {
            "family" => &self.family,
            "evaluation_group" => &self.evaluation_group,
            _ => return false,
        };
        matches!(extra.get(column).and_then(Value::as_array), Some([label, _, ..]) if label.as_str() == Some(first))
    }

    /// By stage.
    pub fn reports(&self) -> Vec<Option<Report>> {
        self.stages.iter().map(|stage| Report::in_stdout(&stage.stdout)).collect()
    }

    /// This case's rows of the `checks` table.
    pub fn checks(&self) -> Vec<CheckRow> {
        self.checks_in(&self.reports())
    }

    /// The same, for a caller that has its [`Self::reports`].
    pub fn checks_in(&self, reports: &[Option<Report>]) -> Vec<CheckRow> {
        let mut rows = Vec::new();
        for (stage, report) in self.stages.iter().zip(reports) {
            let observations = report.as_ref().map_or(&[][..], |report| &report.observations);
            rows.extend(observations.iter().zip(0..).map(|(observation, check_index)| CheckRow {
                id: self.id.clone(),
                split: self.split.clone(),
                stage: stage.stage.clone(),
                check_index,
                name: observation.name(),
                actual_json: observation.dumps("actual", Style::Plain),
                expected_json: observation.dumps("expected", Style::Plain),
                passed: observation.passed,
                suite: self.suite_of(observation).to_owned(),
            }));
        }
        rows
    }

    /// A record, without blocks, that builds to this row again.
    pub fn to_record(&self) -> Result<Object> {
        let mut record = self.extra()?;
        let has_own_license = provenance_license(&record) != Some(&self.license);
        let columns = serde_json::to_value(Self {
            stages: Vec::new(),
            files: Vec::new(),
            suites: Vec::new(),
            extra_json: String::new(),
            ..self.clone()
        })?;
        for name in field_names(|field| field.storage == Storage::Column) {
            match &columns[name] {
                _ if name == "license" && !has_own_license => {}
                _ if self.lists_labels(name, &record) => {}
                serde_json::Value::String(text) if !text.is_empty() => record.set(name, text.as_str()),
                serde_json::Value::Number(_) if self.variant != 0 => record.set(name, Value::Int(self.variant)),
                _ => {}
            }
        }
        self.put_parts(&mut record, self.stage(FIXED).is_none())?;
        Ok(record)
    }
}

impl StageRow {
    pub fn of(run: &StageRun, source: &str, digest: Digest) -> Self {
        Self {
            stage: run.stage.clone(),
            source: source.to_owned(),
            source_sha256: digest.to_string(),
            outcome: run.outcome,
            exit_code: run.exit_code,
            checks_passed: run.observations().iter().filter(|observation| observation.passed).count() as i64,
            checks_total: run.observations().len() as i64,
            stdout: run.stdout.clone(),
            stderr: run.stderr.clone(),
        }
    }
}

fn provenance_license(record: &Object) -> Option<&str> {
    record.get("provenance")?.get("license")?.as_str()
}
