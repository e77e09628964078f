//! Holds the manifest's numbers against the rows.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::case::AuditedCase;
use super::context::Context;
use super::finding::Reason;
use super::sources::Sources;
use super::table::Item;
use super::task_facts::TaskFacts;
use crate::dataset::{SourceRow, TableFile, names};
use crate::record::Tier;

pub(super) fn check(
    context: &Context,
    cases: &[AuditedCase],
    checks: &[Item<()>],
    tasks: &[Item<TaskFacts>],
    of: &Sources,
) {
    check_splits(context, cases, checks, tasks);
    check_records(context, cases, of);
    let paths = context.manifest.files.iter().map(|entry| entry.path.as_str());
    let rowless =
        paths.filter(|path| ![names::SOURCES, names::REJECTED].contains(path) && TableFile::parse(path).is_none());
    rowless.for_each(|path| context.check_rows(path, 0));
    context.log.checked("the manifest's counts, sources.jsonl and rejected.jsonl against the rows");
}

fn check_splits(context: &Context, cases: &[AuditedCase], checks: &[Item<()>], tasks: &[Item<TaskFacts>]) {
    let manifest = context.manifest;
    if manifest.splits.iter().map(|split| &split.name).ne(manifest.options.splits.iter().map(|split| &split.name)) {
        context.log.about_file(Reason::CountMismatch, names::MANIFEST, "`splits` does not name the options' splits");
    }
    let groups: HashSet<_> = cases.iter().map(|case| (&case.split, &case.facts.split_group)).collect();
    let mut found: HashMap<&str, [usize; 4]> = HashMap::new();
    cases.iter().for_each(|case| found.entry(&case.split).or_default()[0] += 1);
    groups.iter().for_each(|(split, _)| found.entry(split).or_default()[1] += 1);
    checks.iter().for_each(|item| found.entry(&item.split).or_default()[2] += item.rows);
    tasks.iter().for_each(|task| found.entry(&task.split).or_default()[3] += 1);
    for split in &manifest.splits {
        let stated =
            [("cases", split.cases), ("groups", split.groups), ("checks", split.checks), ("tasks", split.tasks)];
        for ((name, stated), found) in
            stated.into_iter().zip(found.get(split.name.as_str()).copied().unwrap_or_default())
        {
            compare(context, &format!("`{name}` of the split {}", split.name), stated as usize, found);
        }
    }
}

fn check_records(context: &Context, cases: &[AuditedCase], sources: &Sources) {
    let (counts, options) = (context.manifest.counts, &context.manifest.options);
    let wrong = |message: &str| context.log.about_file(Reason::CountMismatch, names::MANIFEST, message);
    let sum = |counts: &[usize]| counts.iter().map(|&count| count as u128).sum::<u128>();
    if sum(&[counts.read, counts.derived])
        != sum(&[counts.kept, counts.rejected, counts.withheld, counts.filtered, counts.repeated])
    {
        wrong("read + derived is not kept + rejected + withheld + filtered + repeated");
    }
    if options.rules.filters.is_empty() && counts.filtered > 0 {
        wrong("`counts.filtered` is not 0, but the options have no `where`");
    }
    if cases.is_empty() {
        wrong("the dataset has no case");
    }
    if options.tier == Tier::Member && counts.withheld > 0 {
        wrong("a member dataset withholds nothing, but `counts.withheld` is not 0");
    }
    if !options.expand_variants && counts.derived > 0 {
        wrong("`counts.derived` is not 0, but `expand_variants` is off");
    }
    compare(context, "`counts.kept`", counts.kept, cases.len());
    sources.rejected.iter().for_each(|rows| compare(context, "`counts.rejected`", counts.rejected, rows.len()));

    // A reduced row may only seem ungrouped, and a derived variant may be withheld or rejected.
    let within = |name, stated: usize, least: usize, doubtful: usize| {
        compare(context, name, stated, stated.clamp(least, least.saturating_add(doubtful)));
    };
    let ungrouped = cases.iter().filter(|case| case.facts.links.is_ungrouped());
    let (doubtful, certain): (Vec<_>, Vec<_>) = ungrouped.partition(|case| case.facts.is_reduced);
    within("`counts.ungrouped`", counts.ungrouped, certain.len(), doubtful.len());
    if let Some(rows) = &sources.rows {
        let packages: BTreeSet<_> = rows.unplaced().flat_map(|row| &row.packages).collect();
        if packages.into_iter().ne(&context.manifest.packages) {
            wrong("`packages` are not those of sources.jsonl");
        }
        let count = |holds: fn(&SourceRow) -> bool| rows.unplaced().filter(|row| holds(row)).count();
        compare(context, "`counts.drifted`", counts.drifted, count(|row| row.drifted));
        compare(context, "`counts.unstable`", counts.unstable, count(|row| row.unstable));
        let unpublished = counts.withheld.saturating_add(counts.rejected);
        within("`counts.derived`", counts.derived, count(|row| !row.derived_from.is_empty()), unpublished);
    }
}

fn compare(context: &Context, name: &str, stated: usize, found: usize) {
    if stated != found {
        let message = format!("{name} is {stated}, but the rows give {found}");
        context.log.about_file(Reason::CountMismatch, names::MANIFEST, message);
    }
}
