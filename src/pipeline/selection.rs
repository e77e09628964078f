//! Applies the rules of a build to an archive, before anything runs: what is filtered out, and what is assigned.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::build_settings::BuildSettings;
use crate::error::hinted;
use crate::ingest::{Archive, Entry, State};
use crate::parallel;
use crate::progress::Progress;
use crate::pyjson::{Object, Value};
use crate::record::{Exposure, Label, LabelKind};
use crate::select::{Claim, ClaimSource, FieldPath, Rules};
use crate::split::{self, Weights};
use crate::text::{counted, some_of};

/// How many records are asked for their fields, to suggest one.
const RECORDS_FOR_A_HINT: usize = 100;

pub struct Selection {
    /// The build's own, with each condition marked that a public dataset must not spell out.
    pub options: split::Options,
    /// By entry.
    pub claims: Vec<Vec<Claim>>,
}

/// What the rules say of one record.
#[derive(Default)]
struct Verdict<'r> {
    is_kept: bool,
    claims: Vec<Claim>,
    lacks: Vec<&'r FieldPath>,
    withholds: Vec<&'r FieldPath>,
    /// The values that a condition names and the record has.
    named: Vec<(&'r FieldPath, &'r str)>,
    /// Only of a derived variant, which was linked by its original's fields.
    labels: Vec<Label>,
}

pub fn select(archive: &mut Archive, settings: &BuildSettings, progress: &dyn Progress) -> Result<Selection> {
    let rules = &settings.split.rules;
    let mut selection = Selection { options: settings.split.clone(), claims: vec![Vec::new(); archive.entries.len()] };
    if !rules.is_empty() {
        let sound: Vec<_> = (0..archive.entries.len()).filter(|&index| archive.entries[index].is_sound()).collect();
        progress.begin("selecting", Some(sound.len()));
        let verdicts = parallel::map(parallel::cores(), &sound, |&index| {
            progress.advance(1);
            judge(archive, &archive.entries[index], rules)
        })?;
        let is_unknown = |field: &&FieldPath| {
            !settings.inherited_group_by.contains(field) && verdicts.iter().all(|verdict| verdict.lacks.contains(field))
        };
        if let Some(field) = rules.fields().find(is_unknown).filter(|_| !sound.is_empty()) {
            return Err(unknown_field(archive, field));
        }
        let exposures: Vec<_> = sound.iter().map(|&index| archive.entries[index].exposure).collect();
        mark_withheld(&mut selection.options.rules, &verdicts, &exposures);
        warn_of_idle_rules(rules, &verdicts, progress);
        for (index, verdict) in sound.into_iter().zip(verdicts) {
            let entry = &mut archive.entries[index];
            if entry.derived.is_some() {
                entry.links.labels.retain(|label| label.kind != LabelKind::Field);
                entry.links.labels.extend(verdict.labels);
            }
            if !verdict.is_kept {
                entry.state = if entry.derived.is_some() { State::Dropped } else { State::Filtered };
            }
            selection.claims[index] = verdict.claims;
        }
    }
    for (entry, claims) in archive.entries.iter().zip(&mut selection.claims) {
        if !matches!(entry.state, State::Repeated) && !settings.resplit {
            let inherited = |split: &String| Claim { split: split.as_str().into(), source: ClaimSource::Dataset };
            claims.extend(earlier_splits(entry).iter().map(inherited));
        }
        // A filter is the way to leave out the records of a split that is not wanted.
        if !entry.is_sound() {
            claims.retain(|claim| settings.split.weights.position_in_any_case(&claim.split).is_some());
        }
    }
    refuse_unknown_splits(&mut selection.claims, &settings.split.weights)?;
    warn_of_ignored_splits(archive, rules, progress);
    Ok(selection)
}

fn earlier_splits(entry: &Entry) -> &[String] {
    entry.content.as_ref().map_or(&[], |content| &content.rare().earlier_splits)
}

/// For a case of a built dataset, `split` is the split that it had there.
fn fields_of(archive: &Archive, entry: &Entry) -> Result<Object> {
    let mut fields = archive.record(entry)?.json().without(&["implementations", "verification", "suites"]);
    if !earlier_splits(entry).is_empty() {
        fields.set("split", Value::Array(earlier_splits(entry).iter().map(|split| split.as_str().into()).collect()));
    }
    Ok(fields)
}

fn judge<'r>(archive: &Archive, entry: &Entry, rules: &'r Rules) -> Result<Verdict<'r>> {
    let record = fields_of(archive, entry)?;
    let undecided = |cause: String| {
        let hint = "write dates as 2025-01-31 and numbers as 1.5, or leave the record out with --where";
        hinted(format!("{}: {}: {cause}", archive.locate(entry), entry.id), hint)
    };
    let mut verdict = Verdict { is_kept: rules.keeps(&record).map_err(undecided)?, ..Verdict::default() };
    verdict.claims = match rules.claims(&record) {
        Err(cause) if verdict.is_kept => return Err(undecided(cause)),
        claims => claims.unwrap_or_default(),
    };
    verdict.lacks = rules.fields().filter(|field| field.values(&record).is_empty()).collect();
    verdict.withholds = rules.fields().filter(|field| field.is_withheld_in(&record)).collect();
    for condition in rules.conditions().filter(|condition| !condition.is_range()) {
        let named = condition.named_values_in(&record).unwrap_or_default();
        verdict.named.extend(named.into_iter().map(|value| (&condition.field, value)));
    }
    if entry.derived.is_some() {
        let whole = archive.record(entry)?;
        verdict.labels = rules.group_by.iter().flat_map(|field| field.labels(whole.json())).collect();
    }
    Ok(verdict)
}

/// A condition gives away a withheld field, and also a value that only records have which are withheld whole.
fn mark_withheld(rules: &mut Rules, verdicts: &[Verdict], exposures: &[Exposure]) {
    let withheld: BTreeSet<_> = verdicts.iter().flat_map(|verdict| verdict.withholds.iter().copied()).collect();
    let (mut public_fields, mut is_public) = (BTreeSet::new(), BTreeMap::new());
    let fields: Vec<_> = rules.fields().cloned().collect();
    for (verdict, &exposure) in verdicts.iter().zip(exposures) {
        for &named in &verdict.named {
            *is_public.entry(named).or_insert(false) |= exposure != Exposure::Hidden;
        }
        if exposure != Exposure::Hidden {
            public_fields.extend(fields.iter().filter(|field| !verdict.lacks.contains(field)));
        }
    }
    for condition in rules.conditions_mut() {
        let field = &condition.field;
        let names_secret = condition.alternatives().any(|value| is_public.get(&(field, value)) == Some(&false));
        condition.is_withheld = withheld.contains(field) || !public_fields.contains(field) || names_secret;
    }
}

fn warn_of_idle_rules(rules: &Rules, verdicts: &[Verdict], progress: &dyn Progress) {
    let named: BTreeSet<_> = verdicts.iter().flat_map(|verdict| verdict.named.iter().copied()).collect();
    for condition in rules.conditions().filter(|condition| !condition.is_range()) {
        for value in condition.alternatives().filter(|value| !named.contains(&(&condition.field, *value))) {
            progress.warn(&format!("no record's `{}` is {value:?}", condition.field));
        }
    }
    let kept = || verdicts.iter().filter(|verdict| verdict.is_kept);
    let cuts = rules.assign.iter().enumerate().filter(|(_, rule)| rule.condition.is_range());
    for (index, rule) in cuts.clone() {
        if !kept().flat_map(|verdict| &verdict.claims).any(|claim| claim.source == ClaimSource::Rule(index)) {
            progress.warn(&format!("--assign {rule} takes no record"));
        }
    }
    let deciding: BTreeSet<_> = cuts.map(|(_, rule)| &rule.condition.field).chain(&rules.splits_from).collect();
    for field in deciding {
        if let count @ 1.. = kept().filter(|it| it.claims.is_empty() && it.lacks.contains(&field)).count() {
            progress.warn(&format!("{} without `{field}` may be dealt into any split", counted(count, "record")));
        }
    }
}

/// The error for a field that no record has, with the one that was probably meant.
pub fn unknown_field(archive: &Archive, field: &FieldPath) -> anyhow::Error {
    let mut known = BTreeSet::new();
    for entry in archive.entries.iter().filter(|entry| entry.is_sound()).take(RECORDS_FOR_A_HINT) {
        for (key, value) in &fields_of(archive, entry).unwrap_or_default() {
            match value.as_object() {
                Some(inner) => known.extend(inner.iter().map(|(it, _)| format!("{}.{}", key.escaped(), it.escaped()))),
                None => _ = known.insert(key.escaped().into_owned()),
            }
        }
    }
    let is_meant =
        |path: &&String| path.ends_with(&format!(".{field}")) || strsim::osa_distance(path, field.as_str()) == 1;
    let hint = match known.iter().find(is_meant) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("their fields are {}", some_of(&Vec::from_iter(known.iter()), 30)),
    };
    hinted(format!("no record has the field `{field}`"), hint)
}

fn refuse_unknown_splits(claims: &mut [Vec<Claim>], weights: &Weights) -> Result<()> {
    let is_unknown = |claim: &Claim| weights.position_in_any_case(&claim.split).is_none();
    for own in claims.iter_mut() {
        // A rule has moved this case, so the split that it leaves need not exist.
        if own.iter().any(|claim| claim.source != ClaimSource::Dataset) {
            own.retain(|claim| claim.source != ClaimSource::Dataset || !is_unknown(claim));
        }
    }
    let Some(first) = claims.iter().flatten().find(|claim| is_unknown(claim)) else { return Ok(()) };
    let of_same_source = claims.iter().flatten().filter(|claim| claim.source == first.source);
    let names = Vec::from_iter(of_same_source.map(|claim| &*claim.split).collect::<BTreeSet<_>>());
    let example: Vec<_> = names.iter().take(10).map(|name| format!("{name}=1")).collect();
    let other_way = match first.source {
        ClaimSource::Dataset => "pass --resplit to deal every case anew",
        _ => "leave those records out with --where",
    };
    Err(hinted(
        format!("records are assigned to {:?}, which is not among the splits {weights}", first.split),
        format!("name their splits, as in --splits {}, or {other_way}", example.join(",")),
    ))
}

fn warn_of_ignored_splits(archive: &Archive, rules: &Rules, progress: &dyn Progress) {
    let is_used = |name: &str| rules.splits_from.is_some() || rules.fields().any(|field| field.as_str() == name);
    let own = archive.entries.iter().filter(|entry| entry.is_sound() && earlier_splits(entry).is_empty());
    let fields: Vec<_> =
        own.filter_map(|entry| entry.content.as_ref()?.rare().split_field).filter(|it| !is_used(it)).collect();
    if let Some(field) = fields.first() {
        let count = counted(fields.len(), "record");
        progress.warn(&format!(
            "the field `{field}` of {count} does not decide their split; to keep it, pass --splits-from {field}"
        ));
    }
}
