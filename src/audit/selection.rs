//! Holds each case against the rules that the manifest says it was selected and assigned by.

use super::context::Context;
use super::finding::Reason;
use crate::dataset::Manifest;
use crate::pyjson::Object;
use crate::select::{Condition, FieldPath, Rules};
use crate::text::counted;

/// The rules that can be decided from `record`. `is_reduced` says that it lacks what it withholds.
pub(super) fn decidable_rules(manifest: &Manifest, record: &Object, is_reduced: bool) -> Rules {
    // For a case of a built dataset, `split` was the split that it had there.
    let was_other = |field: &FieldPath| field.as_str() == "split" && !manifest.options.from_datasets.is_empty();
    let is_shown = |field: &FieldPath| !(was_other(field) || is_reduced && field.is_withheld_in(record));
    let is_decidable = |condition: &Condition| condition.has_value() && is_shown(&condition.field);
    let mut rules = manifest.options.rules.clone();
    rules.filters.retain(is_decidable);
    rules.assign.retain(|rule| is_decidable(&rule.condition));
    rules.splits_from.take_if(|field| !is_shown(field));
    rules.group_by.retain(is_shown);
    rules
}

/// Returns whether every rule could be decided.
pub(super) fn check_case(
    manifest: &Manifest,
    record: &Object,
    is_reduced: bool,
    split: &str,
    report: &dyn Fn(Reason, String),
) -> bool {
    let all = &manifest.options.rules;
    if all.is_empty() {
        return true;
    }
    let rules = decidable_rules(manifest, record, is_reduced);
    let mismatch = |message| report(Reason::SelectionMismatch, message);
    for filter in rules.filters.iter().filter(|filter| filter.holds_for(record) != Ok(true)) {
        mismatch(format!("it does not meet --where {filter}"));
    }
    let position =
        |name: &str| manifest.options.splits.iter().position(|it| it.name.to_lowercase() == name.to_lowercase());
    // Of two claims the later split counts, so a rule that cannot be decided may have moved a case to a later one.
    let has_all_claims = (&rules.assign, &rules.splits_from) == (&all.assign, &all.splits_from);
    let claims = rules.claims(record).inspect_err(|cause| mismatch(cause.clone())).unwrap_or_default();
    if let Some(last) = claims.iter().max_by_key(|claim| position(&claim.split).unwrap_or(usize::MAX)) {
        let is_met = position(&last.split)
            .is_some_and(|at| position(split) == Some(at) || !has_all_claims && position(split) > Some(at));
        if !is_met {
            mismatch(format!("it is in {split}, but is assigned to {} by {}", last.split, rules.describe(last.source)));
        }
    }
    rules == *all
}

/// `undecided` counts the cases that do not show all that the rules ask about.
pub(super) fn sum_up(context: &Context, undecided: usize) {
    let Context { manifest, log, .. } = *context;
    let rules = &manifest.options.rules;
    if !manifest.options.from_datasets.is_empty() {
        log.unchecked("that cases kept the splits and groups of the datasets that they came from (`caseforge diff`)");
    }
    if rules.is_empty() {
        return;
    }
    let flags: Vec<_> = rules.flags().iter().map(|(name, value)| format!("--{name} {value}")).collect();
    if undecided < manifest.counts.kept || flags.len() > 1 {
        log.checked(format!("each case against {}, as far as its row shows", flags.join(" ")));
    }
    for condition in rules.conditions().filter(|condition| !condition.has_value()) {
        log.unchecked(format!("the condition on `{}`, whose value is withheld", condition.field));
    }
    if undecided > 0 {
        let mut fields: Vec<_> = rules.fields().map(|field| format!("`{field}`")).collect();
        fields.dedup();
        let (fields, count) = (fields.join(", "), counted(undecided, "case"));
        log.unchecked(format!("some of the rules on {fields} for {count}, whose rows cannot show them"));
    }
}
