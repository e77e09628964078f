//! All that one row of `cases` can prove about itself.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::context::Context;
use super::finding::Reason;
use super::table::{self, Item, digest_of_rows};
use super::task_facts::ExpectedTask;
use super::tier::Declaration;
use super::{selection, suites};
use crate::case::{FIXED, Outcome, Report, stage_rank};
use crate::dataset::{CaseRow, FORMAT_WITH_SUITES, FixedStatus, StageRow, Summary, TaskRow, content_digest};
use crate::digest::Digest;
use crate::exec::EXIT_CODE_AT_LIMIT;
use crate::pyjson::{Object, Style, Value};
use crate::record::{Links, SharedCode, Storage, Tier, field_names};
use crate::shared::Shared;
use crate::verify::label_fault;

pub(super) type AuditedCase = Item<Box<Facts>>;

/// What the checks across rows need of a case.
pub(super) struct Facts {
    /// As recomputed.
    pub content: Digest,
    pub split_group: Box<str>,
    pub stages: Arc<Vec<String>>,
    pub fixed_status: FixedStatus,
    pub derived_from: Option<Box<str>>,
    /// Whether its record may have had more than the row shows.
    pub is_reduced: bool,
    /// Whether it shows all that the build's rules ask about.
    pub decides_rules: bool,
    pub has_withheld_suites: bool,
    /// The stages that fail only suites which the row withholds.
    pub unproven_stages: Box<[String]>,
    /// Whether it expects values that only a withheld `fixed` could confirm.
    pub has_unproven_values: bool,
    pub links: Links,
    /// The number and the digest of the rows that `checks` should hold.
    pub checks: (usize, Digest),
    pub task: Option<ExpectedTask>,
}

/// The cases are `None` unless all could be read.
pub(super) fn read(context: &Context) -> Result<(Option<Vec<AuditedCase>>, Summary)> {
    let (summary, code, stages) = (Mutex::new(Summary::default()), SharedCode::default(), Shared::default());
    let cases = table::read(context, |row: CaseRow, json, path| {
        let mut own = Summary::default();
        // An unreadable `extra_json` is reported below.
        _ = own.add(&row);
        summary.lock().unwrap_or_else(PoisonError::into_inner).merge(own);
        let report = |reason, message| context.log.about_case(reason, path, &row.id, message);
        Box::new(inspect(context, &row, content_digest(json), &stages, &code, &report))
    })?;
    Ok((cases, summary.into_inner().unwrap_or_else(PoisonError::into_inner)))
}

/// `content` is the row's true hash.
fn inspect(
    context: &Context,
    row: &CaseRow,
    content: Digest,
    stages: &Shared<Vec<String>>,
    code: &SharedCode,
    report: &dyn Fn(Reason, String),
) -> Facts {
    if content.to_string() != row.content_sha256 {
        report(Reason::RowHashMismatch, "it does not match its `content_sha256`".into());
    }
    let reports = row.reports();
    row.stages
        .iter()
        .zip(&reports)
        .for_each(|(stage, stated)| check_stage(stage, stated.as_ref(), row.has_suites(), report));
    if context.manifest.format_version >= FORMAT_WITH_SUITES {
        suites::check(row, report);
    }
    let malformed = |message| report(Reason::MalformedCase, message);
    let extra = row.extra().inspect_err(|error| malformed(format!("`extra_json` cannot be read: {error}")));
    extra.iter().flat_map(|extra| extra_faults(row, extra)).chain(shape_faults(row)).for_each(malformed);

    let record = row.to_record().unwrap_or_default();
    let declaration = Declaration::of(&record, row.is_in_parts());
    let is_public = context.manifest.options.tier == Tier::Public;
    if let Some(suite) = row.withheld_suites().find(|suite| !is_public || !declaration.names_suite(suite)) {
        malformed(format!("it withholds the suite `{suite}`, which this tier has no reason to"));
    }
    if is_public {
        declaration.breaches(row, &record).into_iter().for_each(|message| report(Reason::MemberOnlyContent, message));
    }
    let status = match (row.stage(FIXED), declaration.names_stage(FIXED)) {
        (Some(_), _) => (FixedStatus::Included, "it has a `fixed` stage"),
        (None, true) => (FixedStatus::Withheld, "it has no `fixed` stage, and `member_only` names one"),
        (None, false) => (FixedStatus::Absent, "it has no `fixed` stage, and `member_only` names none"),
    };
    if row.fixed_status != status.0 {
        malformed(format!("its `fixed_status` is {}, but {}", serde_json::json!(row.fixed_status), status.1));
    }

    let checks = row.checks_in(&reports);
    let (options, is_reduced) = (&context.manifest.options, is_public && !declaration.is_empty());
    let (mut links, task) = context.rules.links_and_task(&record, row.case_text(), code);
    links.labels.extend(options.rules.shown_labels(&record, options.tier));
    Facts {
        content,
        split_group: row.split_group.as_str().into(),
        stages: stages.copy_of(row.stages.iter().map(|stage| stage.stage.clone()).collect()),
        fixed_status: row.fixed_status,
        derived_from: record.get("derived_from").and_then(Value::as_str).map(Box::from),
        is_reduced,
        decides_rules: selection::check_case(context.manifest, &record, is_reduced, &row.split, report),
        has_withheld_suites: row.withheld_suites().next().is_some(),
        unproven_stages: suites::unproven_stages(row).into_iter().map(str::to_owned).collect(),
        has_unproven_values: row.stage(FIXED).is_none() && row.suites.iter().any(|it| !it.returned_json.is_empty()),
        links,
        checks: (checks.len(), digest_of_rows(&checks)),
        task: task.map(|(entry_point, task)| ExpectedTask::of(task.key, &TaskRow::draft(row, &entry_point, task))),
    }
}

/// With suites, [`suites::check`] holds the outcome against theirs.
fn check_stage(stage: &StageRow, stated: Option<&Report>, has_suites: bool, report: &dyn Fn(Reason, String)) {
    let (name, outcome) = (&stage.stage, stage.outcome.name());
    if Digest::of(&stage.source).to_string() != stage.source_sha256 {
        report(Reason::SourceHashMismatch, format!("the source of `{name}` does not match its `source_sha256`"));
    }
    let implied = Outcome::of(stage.exit_code, stated);
    if !has_suites && stage.outcome.is_limit() {
        if (stage.exit_code, &*stage.stdout, &*stage.stderr) != (EXIT_CODE_AT_LIMIT, "", "") {
            let message = format!("`{name}` has the outcome {outcome}, which leaves no output and exit code -9");
            report(Reason::OutcomeMismatch, message);
        }
    } else if !has_suites && implied != stage.outcome {
        let message =
            format!("`{name}` has the outcome {outcome}, but its output and exit code give {}", implied.name());
        report(Reason::OutcomeMismatch, message);
    }
    let observations = stated.map_or(&[][..], |report| &report.observations);
    let (passed, total) = (observations.iter().filter(|it| it.passed).count() as i64, observations.len() as i64);
    if (passed, total) != (stage.checks_passed, stage.checks_total) {
        let claim = format!("`{name}` claims {} of {} checks passed", stage.checks_passed, stage.checks_total);
        report(Reason::OutcomeMismatch, format!("{claim}, but its report has {passed} of {total}"));
    }
    let last_error = stage.stderr.trim_end().rsplit('\n').next().unwrap_or_default();
    if label_fault(name, stage.outcome).is_some() {
        report(Reason::WrongLabel, format!("`{name}` must not have the outcome {outcome}"));
    } else if !has_suites && stage.outcome == Outcome::Crashed && last_error.starts_with("ModuleNotFoundError") {
        report(Reason::WrongLabel, format!("`{name}` died on a missing module, not on its bug"));
    }
}

fn shape_faults(row: &CaseRow) -> impl Iterator<Item = String> {
    let is_ordered = row.stages.is_sorted_by(|left, right| stage_rank(&left.stage) < stage_rank(&right.stage));
    let faults = [
        (row.id.trim().is_empty(), "its id is empty"),
        (row.stages.is_empty(), "it has no stage"),
        (!is_ordered, "its stages are repeated or out of order"),
    ];
    faults.into_iter().filter(|(is_fault, _)| *is_fault).map(|(_, message)| message.to_owned())
}

/// A second value for a column would let two readers see two different cases.
fn extra_faults(row: &CaseRow, extra: &Object) -> Vec<String> {
    // `implementations` may stay, with the stages' own notes.
    let has_own_place = field_names(|field| field.storage != Storage::Extra && field.name != "implementations");
    let in_parts: &[&str] = if row.is_in_parts() {
        &["suites", "files", "language"]
    } else if row.has_suites() {
        &["suites"]
    } else {
        &[]
    };
    let shadowed = has_own_place
        .chain(in_parts.iter().copied())
        .filter(|name| extra.has_key(name) && !row.lists_labels(name, extra));
    let mut faults: Vec<_> = shadowed.map(|column| format!("`extra_json` must not hold `{column}`")).collect();
    let code_keys = if row.is_in_parts() { &["source", "code", "files"][..] } else { &["source"] };
    for (name, notes) in extra.get("implementations").and_then(Value::as_object).into_iter().flatten() {
        if row.stage(&name.escaped()).is_none() || code_keys.iter().any(|key| notes.get(key).is_some()) {
            faults.push(format!("`extra_json` holds a stage `{}` that `stages` does not", name.escaped()));
        }
    }
    if extra.dumps(Style::Sorted) != row.extra_json {
        faults.push("`extra_json` is not as `json.dumps` writes it with sorted keys".into());
    }
    faults
}
