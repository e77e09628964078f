//! Converts between the parts of a case and the columns that format 2 adds.

use anyhow::{Result, anyhow, bail};

use super::rows::{CaseRow, FileRole, FileRow, StageRow, SuiteKind, SuiteRow, SuiteRunRow};
use crate::case::{Files, HARNESS, Matching, Outcome, Parts, Suite, Tests};
use crate::language::PYTHON;
use crate::pyjson::{self, Object, Rules, Style, Value};
use crate::record::parts_of;

/// The name that a whole program is run by.
const PROGRAM_FILE: &str = "program.py";

impl CaseRow {
    /// Whether it has any tests but a whole program's harness.
    pub fn has_suites(&self) -> bool {
        self.suites.iter().any(|suite| suite.kind != SuiteKind::Harness)
    }

    pub fn is_in_parts(&self) -> bool {
        self.suites.first().is_some_and(|suite| suite.kind != SuiteKind::Harness)
    }

    pub fn withheld_suites(&self) -> impl Iterator<Item = &str> {
        self.suites.iter().filter(|suite| suite.kind == SuiteKind::Withheld).map(|suite| suite.suite.as_str())
    }

    /// Whether the stage does not pass, although it passes every suite that the row shows.
    pub fn fails_only_withheld_suites(&self, stage: &StageRow) -> bool {
        let is_withheld = |suite: &str| self.withheld_suites().any(|withheld| withheld == suite);
        let mut failed = self.suite_runs.iter().filter(|run| run.stage == stage.stage && !run.passed).peekable();
        failed.peek().is_some() && failed.all(|run| is_withheld(&run.suite))
    }

    /// `owner` is `""` for the shared files.
    pub fn files_of(&self, role: FileRole, owner: &str) -> Files {
        let own = self.files.iter().filter(|file| file.role == role && file.owner == owner);
        own.map(|file| (file.path.clone(), file.text.clone())).collect()
    }

    /// Fills `language`, `files` and `suites`, of a row that has its stages. No list stays empty, since some readers
    /// take a list's type from the first rows. `returned` gives a suite's values from `fixed`.
    pub fn set_parts(&mut self, parts: &Parts, returned: impl Fn(&str) -> Vec<String>) {
        let mut files = Vec::new();
        let mut add = |role, owner: &str, own: &Files| {
            let row = |(path, text): (&String, &String)| FileRow {
                role,
                owner: owner.into(),
                path: path.clone(),
                text: text.clone(),
            };
            files.extend(own.iter().map(row));
        };
        for StageRow { stage, source, .. } in &self.stages {
            match parts.stages.get(stage) {
                Some(own) => add(FileRole::Stage, stage, own),
                None => add(FileRole::Stage, stage, &Files::from([(PROGRAM_FILE.to_owned(), source.clone())])),
            }
        }
        add(FileRole::Shared, "", &parts.shared);
        let mut suites: Vec<_> =
            parts.withheld_suites.iter().map(|name| SuiteRow::bare(name, SuiteKind::Withheld)).collect();
        for suite in &parts.suites {
            suites.push(suite_row(suite, returned(&suite.name)));
            if let Tests::Files(own) = &suite.tests {
                add(FileRole::Suite, &suite.name, own);
            }
        }
        suites.sort_by(|left, right| left.suite.cmp(&right.suite));
        if !parts.is_in_parts() {
            suites.insert(0, SuiteRow::bare(HARNESS, SuiteKind::Harness));
        }
        (self.language, self.files, self.suites) = (parts.language.id.to_owned(), files, suites);
    }

    /// Gives whole programs without suites the columns of format 2. It does not renew the hash.
    pub fn widen(&mut self) {
        self.set_parts(&Parts::default(), |_| Vec::new());
        self.suite_runs =
            self.stages.iter().map(|stage| SuiteRunRow::of(&stage.stage, HARNESS, stage.outcome)).collect();
    }

    /// What `fixed` returned for the calls of a suite that have no expected value.
    pub fn returned_in(&self, suite: &str) -> Vec<String> {
        self.suites.iter().find(|it| it.suite == suite).and_then(|it| it.returned().ok()).unwrap_or_default()
    }

    /// With every expected value, also those that came from `fixed`.
    pub fn parts(&self) -> Result<Parts> {
        let mut parts = self.parts_as_stated()?;
        for suite in &self.suites {
            parts.expect(&suite.suite, &suite.returned()?);
        }
        if let Some(suite) = parts.suites.iter().find(|suite| suite.lacks_expected()) {
            bail!("the suite `{}` has calls without an expected value", suite.name);
        }
        Ok(parts)
    }

    /// As its record states them.
    pub fn parts_as_stated(&self) -> Result<Parts> {
        if !self.has_suites() {
            return Ok(Parts::default());
        }
        let mut record = self.extra()?;
        self.put_parts(&mut record, false)?;
        let withheld_suites: Vec<_> = self.withheld_suites().map(str::to_owned).collect();
        let names = Value::Array(withheld_suites.iter().map(|name| name.as_str().into()).collect());
        record.set("member_only", Object::from([("suites", names)]));
        let parts = parts_of(&record).map_err(|defect| anyhow!(defect.full_message()))?;
        Ok(Parts { withheld_suites, ..parts })
    }

    /// Writes the stages, the shared files and the suites as a record spells them.
    pub(super) fn put_parts(&self, record: &mut Object, states_returned: bool) -> Result<()> {
        let extras = record.remove("implementations");
        let mut stages = Object::default();
        for stage in &self.stages {
            let extra = extras.as_ref().and_then(|extras| extras.get(&stage.stage)?.as_object());
            let mut implementation = extra.cloned().unwrap_or_default();
            if self.is_in_parts() {
                implementation.set("files", self.files_as_json(FileRole::Stage, &stage.stage));
            } else {
                implementation.set("sha256", stage.source_sha256.as_str());
                implementation.set("source", stage.source.as_str());
            }
            stages.set(&stage.stage, implementation);
        }
        record.set("implementations", stages);
        if self.is_in_parts() && self.language != PYTHON.id {
            record.set("language", self.language.as_str());
        }
        let shared = self.files_as_json(FileRole::Shared, "");
        if !shared.is_empty() {
            record.set("files", shared);
        }
        let mut suites = Object::default();
        for suite in self.suites.iter().filter(|it| !matches!(it.kind, SuiteKind::Harness | SuiteKind::Withheld)) {
            suites.set(&suite.suite, self.suite_as_json(suite, states_returned)?);
        }
        if !suites.is_empty() {
            record.set("suites", suites);
        }
        Ok(())
    }

    fn files_as_json(&self, role: FileRole, owner: &str) -> Object {
        let mut files = Object::default();
        for file in self.files.iter().filter(|file| file.role == role && file.owner == owner) {
            files.set(&file.path, file.text.as_str());
        }
        files
    }

    fn suite_as_json(&self, row: &SuiteRow, states_returned: bool) -> Result<Object> {
        let mut suite = Object::default();
        match row.kind {
            SuiteKind::Code => suite.set("code", row.code.as_str()),
            SuiteKind::Files => suite.set("files", self.files_as_json(FileRole::Suite, &row.suite)),
            SuiteKind::Stdio => suite.set("stdio", pyjson::parse(&row.checks_json, Rules::Published)?),
            SuiteKind::Calls => {
                let mut calls = pyjson::parse(&row.checks_json, Rules::Published)?;
                if let (Value::Array(calls), true) = (&mut calls, states_returned) {
                    let open = calls.iter_mut().filter_map(Value::as_object_mut).filter(|it| !it.has_key("expected"));
                    for (call, value) in open.zip(row.returned()?) {
                        call.set("expected", value);
                    }
                }
                suite.set("calls", calls);
            }
            SuiteKind::Harness | SuiteKind::Withheld => {}
        }
        for (key, text) in [("compare", &row.compare), ("checker", &row.checker)] {
            if !text.is_empty() {
                suite.set(key, text.as_str());
            }
        }
        if !row.tolerance_json.is_empty() {
            suite.set("tolerance", pyjson::parse(&row.tolerance_json, Rules::Published)?);
        }
        Ok(suite)
    }
}

impl SuiteRow {
    pub(super) fn bare(name: &str, kind: SuiteKind) -> Self {
        let [code, checks_json, returned_json, compare, tolerance_json, checker] = Default::default();
        Self { suite: name.to_owned(), kind, code, checks_json, returned_json, compare, tolerance_json, checker }
    }

    pub fn returned(&self) -> Result<Vec<String>> {
        Ok(if self.returned_json.is_empty() { Vec::new() } else { serde_json::from_str(&self.returned_json)? })
    }
}

impl SuiteRunRow {
    pub fn of(stage: &str, suite: &str, outcome: Outcome) -> Self {
        Self { stage: stage.to_owned(), suite: suite.to_owned(), passed: outcome == Outcome::Passed, outcome }
    }
}

fn suite_row(suite: &Suite, returned: Vec<String>) -> SuiteRow {
    let list = |items: Vec<Value>| pyjson::dumps(&Value::Array(items), Style::Plain);
    let check = |fields: &[(&str, Option<&String>)]| {
        let mut check = Object::default();
        for (key, text) in fields.iter().filter_map(|(key, text)| Some((key, (*text)?))) {
            check.set(key, text.as_str());
        }
        Value::from(check)
    };
    let with_checks = |kind, checks: Vec<Value>, matching: &Matching| SuiteRow {
        checks_json: list(checks),
        tolerance_json: matching.tolerance.map(|it| pyjson::dumps(&Value::Float(it), Style::Plain)).unwrap_or_default(),
        checker: matching.checker.clone().unwrap_or_default(),
        ..SuiteRow::bare(&suite.name, kind)
    };
    match &suite.tests {
        Tests::Code(code) => SuiteRow { code: code.clone(), ..SuiteRow::bare(&suite.name, SuiteKind::Code) },
        Tests::Files(_) => SuiteRow::bare(&suite.name, SuiteKind::Files),
        Tests::Stdio(exchanges, matching) => {
            let checks = exchanges
                .iter()
                .map(|it| check(&[("name", Some(&it.name)), ("input", Some(&it.input)), ("output", Some(&it.output))]));
            let row = with_checks(SuiteKind::Stdio, checks.collect(), matching);
            SuiteRow { compare: matching.compare.name().to_owned(), ..row }
        }
        Tests::Calls(calls, matching) => {
            let checks = calls.iter().map(|it| {
                check(&[("name", Some(&it.name)), ("args", Some(&it.args)), ("expected", it.expected.as_ref())])
            });
            let mut row = with_checks(SuiteKind::Calls, checks.collect(), matching);
            if !returned.is_empty() {
                row.returned_json = list(returned.into_iter().map(Value::from).collect());
            }
            row
        }
    }
}
