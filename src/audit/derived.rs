//! Holds `checks` and `tasks` against what `cases` implies.

use std::collections::HashMap;

use anyhow::Result;

use super::case::AuditedCase;
use super::context::Context;
use super::finding::{Log, Reason};
use super::table::{self, Item};
use super::task_facts::{TaskFacts, TaskParts};
use crate::dataset::{TaskRow, content_digest};
use crate::text::counted;

pub(super) fn read_tasks(context: &Context) -> Result<Option<Vec<Item<TaskFacts>>>> {
    table::read(context, |task: TaskRow, json, path| {
        let content = content_digest(json);
        if content.to_string() != task.content_sha256 {
            context.log.about_case(Reason::RowHashMismatch, path, &task.id, "it does not match its `content_sha256`");
        }
        TaskFacts { content, parts: TaskParts::of(&task), case_ids: task.metadata.case_ids.into() }
    })
}

pub(super) fn check(cases: &[AuditedCase], checks: &[Item<()>], tasks: &[Item<TaskFacts>], log: &Log) {
    check_checks(cases, checks, log);
    check_tasks(cases, tasks, log);
    let check_rows = checks.iter().map(|item| item.rows).sum();
    let [checks, tasks, cases] = [(check_rows, "check"), (tasks.len(), "task"), (cases.len(), "case")];
    let [checks, tasks, cases] = [checks, tasks, cases].map(|(count, noun)| counted(count, noun));
    log.checked(format!("{checks} and {tasks} against {cases}, and the dataset digest"));
}

fn check_checks(cases: &[AuditedCase], checks: &[Item<()>], log: &Log) {
    let reporting = cases.iter().filter(|case| case.facts.checks.0 > 0);
    let mut expected: HashMap<_, _> = reporting.map(|case| (&case.id, case)).collect();
    for item in checks {
        let message = match expected.remove(&item.id).map(|case| case.facts.checks) {
            Some((_, digest)) if digest == item.digest => continue,
            Some((rows, _)) if rows == item.rows => "its checks are not those of its stages' reports".to_owned(),
            Some((rows, _)) => format!("it has {}, but its stages report {rows}", counted(item.rows, "check")),
            None => "no case's report has these checks".to_owned(),
        };
        log.about_case(Reason::ChecksMismatch, &item.path, &item.id, message);
    }
    for case in expected.values() {
        log.about_case(Reason::ChecksMismatch, &case.path, &case.id, "the `checks` table lacks its checks");
    }
}

fn check_tasks(cases: &[AuditedCase], tasks: &[Item<TaskFacts>], log: &Log) {
    let mut with_task: Vec<_> = cases.iter().filter_map(|case| Some((case, case.facts.task.as_ref()?))).collect();
    with_task.sort_unstable_by_key(|&(case, task)| (&case.split, &task.key, &case.id));
    let variants = with_task.chunk_by(|left, right| left.0.split == right.0.split && left.1.key == right.1.key);
    let mut expected: HashMap<_, _> = variants.map(|variants| (&variants[0].0.id, variants)).collect();
    for task in tasks {
        let report = |message: String| log.about_case(Reason::TasksMismatch, &task.path, &task.id, message);
        let Some(variants) = expected.remove(&task.id) else {
            report("no case gives this task".into());
            continue;
        };
        let (case, wanted) = variants[0];
        let mut differing = wanted.parts.differences(&task.facts.parts);
        if case.split != task.split {
            differing.push("split");
        }
        if task.facts.case_ids.iter().ne(variants.iter().map(|(case, _)| &*case.id)) {
            differing.push("case_ids");
        }
        differing.into_iter().for_each(|part| report(format!("its `{part}` does not follow from its case")));
    }
    for (id, variants) in expected {
        log.about_case(Reason::TasksMismatch, &variants[0].0.path, id, "the `tasks` table lacks its task");
    }
}
