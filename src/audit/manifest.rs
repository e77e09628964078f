//! Reads a manifest that may be damaged or hostile, and checks that its files make whole tables.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::finding::{Log, Reason};
use super::folder::Folder;
use super::rules::Rules;
use crate::case::PROMPT_VERSION;
use crate::dataset::{FORMAT_VERSIONS, Manifest, TableFile, names};
use crate::error::hinted;
use crate::pyjson;
use crate::split::{self, LINK_RULES_VERSION, Similarity, Weights};
use crate::text::excerpt;

/// `None` if it is missing or damaged, which is a finding. A version that we do not know is a refusal.
pub(super) fn read(folder: &Folder, log: &Log) -> Result<Option<(Manifest, Rules)>> {
    let Some(text) = folder.text(names::MANIFEST, log)? else { return Ok(None) };
    let refusal = |found: String, known: String| {
        let path = folder.root().join(names::MANIFEST);
        hinted(format!("{} has {found}, and this caseforge knows {known}", path.display()), "use a newer caseforge")
    };
    let damaged = |cause: String| {
        log.about_file(Reason::DamagedFile, names::MANIFEST, cause);
        Ok(None)
    };
    // Readers disagree on which of two equal keys counts.
    let json = match pyjson::parse(&text, pyjson::Rules::Unambiguous) {
        Ok(json) => json,
        Err(error) => return damaged(error.to_string()),
    };
    let is_known =
        |version: &pyjson::Value| FORMAT_VERSIONS.into_iter().any(|known| version.as_int() == Some(known.into()));
    if let Some(version) = json.get("format_version").filter(|version| !is_known(version)) {
        let version = pyjson::dumps(version, pyjson::Style::Plain);
        let known = format!("those up to {}", FORMAT_VERSIONS.end());
        return Err(refusal(format!("format_version {}", excerpt(&version, 40)), known));
    }
    let mut manifest: Manifest = match serde_json::from_str(&text) {
        Ok(manifest) => manifest,
        Err(error) => return damaged(error.to_string()),
    };
    let (links, prompt) = (manifest.link_rules_version, manifest.prompt_version);
    let rules = Rules::of(links, prompt).ok_or_else(|| {
        let found = format!("link_rules_version {links} and prompt_version {prompt}");
        refusal(found, format!("those up to {LINK_RULES_VERSION} and {PROMPT_VERSION}"))
    })?;
    if let Err(cause) = split_options(&manifest) {
        return damaged(format!("no build has these options: {cause}"));
    }
    if let Err(cause) = manifest.dataset.check() {
        return damaged(format!("no build has this `dataset`: {cause}"));
    }
    if !manifest.files.is_sorted_by(|left, right| left.path < right.path) {
        log.about_file(Reason::BadListing, names::MANIFEST, "its files are not sorted by path, each once");
        manifest.files.sort_by(|left, right| left.path.cmp(&right.path));
        manifest.files.dedup_by(|left, right| left.path == right.path);
    }
    check_shards(&manifest, log);
    Ok(Some((manifest, rules)))
}

/// The options of the deal, held to the rules of the command line.
pub(super) fn split_options(manifest: &Manifest) -> Result<split::Options, String> {
    let options = &manifest.options;
    let parts: Vec<_> = options.splits.iter().map(|split| format!("{}={}", split.name, split.weight)).collect();
    let weights: Weights = parts.join(",").parse()?;
    if weights.splits() != options.splits {
        return Err("a split's name is not a word".into());
    }
    let similarity: Similarity = options.similarity.to_string().parse().map_err(|it| format!("similarity: {it}"))?;
    Ok(split::Options { weights, seed: options.seed, similarity, rules: options.rules.clone() })
}

fn check_shards(manifest: &Manifest, log: &Log) {
    let files: BTreeSet<_> = manifest.files.iter().filter_map(|entry| TableFile::parse(&entry.path)).collect();
    let mut series: BTreeMap<_, Vec<&TableFile>> = BTreeMap::new();
    for file in &files {
        series.entry((file.format, file.table, &file.split)).or_default().push(file);
        let twins = manifest.options.formats().map(|format| TableFile { format, ..file.clone() });
        if !twins.contains(file) {
            log.about_file(Reason::BadListing, &file.path(), "its compression is not that of the manifest's options");
        }
        for twin in twins.iter().filter(|twin| !files.contains(twin)) {
            log.about_file(Reason::BadListing, names::MANIFEST, format!("it does not list {}", twin.path()));
        }
    }
    for ((_, _, split), shards) in series {
        let path = shards[0].path();
        if !manifest.options.splits.iter().any(|known| known.name == *split) {
            log.about_file(Reason::BadListing, &path, format!("the manifest's options have no split `{split}`"));
        }
        if shards.iter().enumerate().any(|(index, file)| (file.shard, file.shards) != (index, shards.len())) {
            log.about_file(Reason::BadListing, &path, format!("the shards of `{split}` are not a whole series"));
        }
    }
}
