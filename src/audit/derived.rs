//! Holds `checks` and `tasks` against what `cases` implies.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::case::AuditedCase;
use super::context::Context;
use super::finding::{Log, Reason};
use super::table::{self, Item};
use super::task_facts::{ExpectedTask, PARTS, TaskFacts, parts};
use crate::dataset::{TaskRow, content_sha256};
use crate::text::counted;

pub(super) fn read_tasks(context: &Context) -> Result<Option<Vec<Item<TaskFacts>>>> {
    table::read(context, |task: TaskRow, path| {
        let content_sha256 = content_sha256(&task);
        if content_sha256 != task.content_sha256 {
            context.log.about_case(Reason::RowHashMismatch, path, &task.id, "it does not match its `content_sha256`");
        }
        TaskFacts { content_sha256, parts: parts(&task), case_ids: task.metadata.case_ids }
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
    let mut variants: HashMap<_, BTreeMap<&String, (&AuditedCase, &ExpectedTask)>> = HashMap::new();
    for (case, task) in cases.iter().filter_map(|case| Some((case, case.facts.task.as_ref()?))) {
        variants.entry((&case.split, task.key)).or_default().insert(&case.id, (case, task));
    }
    let by_first = variants.values().filter_map(|variants| Some((*variants.keys().next()?, variants)));
    let mut expected: HashMap<_, _> = by_first.collect();
    for task in tasks {
        let report = |message: String| log.about_case(Reason::TasksMismatch, &task.path, &task.id, message);
        let Some(variants) = expected.remove(&task.id) else {
            report("no case gives this task".into());
            continue;
        };
        let (case, wanted) = variants[&task.id];
        let differing = (0..PARTS.len()).filter(|&part| wanted.parts[part] != task.facts.parts[part]);
        let differing = (differing.map(|part| PARTS[part]))
            .chain((case.split != task.split).then_some("split"))
            .chain(task.facts.case_ids.iter().ne(variants.keys().copied()).then_some("case_ids"));
        differing.for_each(|part| report(format!("its `{part}` does not follow from its case")));
    }
    for (id, variants) in expected {
        log.about_case(Reason::TasksMismatch, &variants[id].0.path, id, "the `tasks` table lacks its task");
    }
}
