//! What the names in a case's folder mean.

use std::path::Path;

use super::fault::malformed;
use crate::case::{ATTEMPT, BROKEN, FIXED};
use crate::language::{self, Language};
use crate::record::Defect;

pub const CASE_FILE: &str = "case.toml";
/// Fields that TOML cannot hold, such as those with a null.
pub(super) const FIELDS_FILE: &str = "fields.json";
pub const VERIFICATION_FILE: &str = "verification.json";
pub(super) const SHARED_FOLDER: &str = "files";
/// Both the name of the usual suite, and how the name of every suite's file or folder starts.
const TESTS: &str = "tests";

/// Any other stage must be declared, so that a stray helper is never taken for one.
pub(super) const USUAL_STAGES: [&str; 3] = [BROKEN, ATTEMPT, FIXED];

/// What a file or folder at the top of a case is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role<'a> {
    /// `case.toml`, `fields.json` or `verification.json`.
    Fields,
    Shared,
    StageFile(&'a str),
    StageFolder(&'a str),
    SuiteFile(&'a str),
    SuiteFolder(&'a str),
}

pub(super) fn role<'a>(name: &'a str, is_folder: bool, is_declared_stage: impl Fn(&str) -> bool) -> Option<Role<'a>> {
    let is_stage = |stem: &str| USUAL_STAGES.contains(&stem) || is_declared_stage(stem);
    if is_folder {
        return match suite_named_by(name) {
            Some(suite) => Some(Role::SuiteFolder(suite)),
            None if name == SHARED_FOLDER => Some(Role::Shared),
            None if is_stage(name) => Some(Role::StageFolder(name)),
            None => None,
        };
    }
    if [CASE_FILE, FIELDS_FILE, VERIFICATION_FILE].contains(&name) {
        return Some(Role::Fields);
    }
    language_of(name)?;
    let (stem, _) = name.rsplit_once('.')?;
    match suite_named_by(stem) {
        Some(suite) => Some(Role::SuiteFile(suite)),
        None if is_stage(stem) => Some(Role::StageFile(stem)),
        None => None,
    }
}

fn suite_named_by(stem: &str) -> Option<&str> {
    match stem.strip_prefix(TESTS)? {
        "" => Some(TESTS),
        "-" => None,
        rest => rest.strip_prefix('-'),
    }
}

/// The name of a suite's folder, and of its file apart from the extension.
pub(super) fn stem_of_suite(suite: &str) -> String {
    if suite == TESTS { suite.to_owned() } else { format!("{TESTS}-{suite}") }
}

pub(super) fn language_of(path: &str) -> Option<&'static Language> {
    language::ALL.iter().copied().find(|language| language.is_unit(path))
}

/// The language that a record's `language` means. One that we do not know is for `record` to refuse.
pub(super) fn language_spelt(spelling: &str) -> &'static Language {
    Language::spelt(spelling).unwrap_or_default()
}

/// What tools leave behind, at any depth.
pub(super) fn is_litter(name: &str) -> bool {
    let name = name.to_lowercase();
    let names = ["__pycache__", ".pytest_cache", ".ds_store", ".gitkeep", "thumbs.db", "desktop.ini"];
    let endings = ["~", ".pyc", ".swp", ":zone.identifier"];
    names.contains(&name.as_str()) || endings.iter().any(|ending| name.ends_with(ending))
}

pub(super) fn is_notice(name: &str) -> bool {
    let stem = first_stem(name);
    ["readme", "license", "licence"].contains(&stem.as_str()) && language_of(name).is_none()
}

/// Notices, and what `build` writes when it is run in the case's folder.
pub(super) fn is_beside_the_case(name: &str) -> bool {
    is_notice(name) || name == "out" || name == "splits.lock"
}

/// Refuses a file or folder without a role if it was probably meant to have one. `paths` are the files in it.
pub(super) fn check_stray(name: &str, is_folder: bool, paths: &[&str]) -> Result<(), Defect> {
    let is_backup = [".bak", ".orig", ".rej"].iter().any(|ending| name.ends_with(ending));
    if is_backup {
        return Ok(());
    }
    let slash = if is_folder { "/" } else { "" };
    let message = format!("`{name}{slash}` is not a part of a case, and would be ignored");
    if let Some(meant) = probably_meant(name, is_folder) {
        return Err(malformed(message, format!("rename it to `{meant}`, or move it out of the case")));
    }
    if !paths.iter().any(|path| is_code_or_checks(path)) {
        return Ok(());
    }
    let stem = name.split('.').next().unwrap_or(name);
    let hint = format!(
        "move it into `{TESTS}/` if it is a test, or into `{SHARED_FOLDER}/` if every stage needs it; \
         if it is a stage, add the line `[implementations.{stem}]` to {CASE_FILE}"
    );
    Err(malformed(message, hint))
}

fn probably_meant(name: &str, is_folder: bool) -> Option<String> {
    let stem = first_stem(name);
    let is_near = |meant: &str| strsim::osa_distance(&stem, meant) <= 1;
    let lower = name.to_lowercase();
    let extensions: Vec<_> = lower.split('.').skip(1).collect();
    if extensions.last().is_some_and(|last| ["md", "rst", "pdf", "png", "jpg", "svg"].contains(last)) {
        return None;
    }
    let ending = match language_of(name) {
        _ if is_folder => "/".to_owned(),
        language => format!(".{}", language.unwrap_or_default().extension()),
    };
    if let Some(stage) = USUAL_STAGES.into_iter().find(|stage| is_near(stage)) {
        return Some(format!("{stage}{ending}"));
    }
    if is_near(TESTS) {
        return Some(format!("{TESTS}{ending}"));
    }
    if !is_folder {
        let files = [CASE_FILE, FIELDS_FILE, VERIFICATION_FILE];
        return files.into_iter().find(|file| stem == first_stem(file)).map(str::to_owned);
    }
    let words: Vec<_> = lower.split(['-', '_', '.', ' ']).filter(|word| !word.is_empty()).collect();
    let suite: Vec<_> = words.iter().copied().filter(|word| !["test", TESTS].contains(word)).collect();
    if suite.len() < words.len() {
        return Some(if suite.is_empty() { format!("{TESTS}/") } else { format!("{TESTS}-{}/", suite.join("-")) });
    }
    if is_near(SHARED_FOLDER) { Some(format!("{SHARED_FOLDER}/")) } else { None }
}

fn is_code_or_checks(path: &str) -> bool {
    let path = path.to_lowercase();
    let endings = [".in", ".out", ".ans", ".toml", ".json", ".jsonl", ".ini", ".h", ".hpp"];
    language_of(&path).is_some() || endings.iter().any(|ending| path.ends_with(ending))
}

/// In lower case, and without any extension.
fn first_stem(name: &str) -> String {
    name.split('.').next().unwrap_or(name).trim().to_lowercase()
}

pub fn is_case_folder(folder: &Path) -> bool {
    folder.join(CASE_FILE).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir())
}

/// Whether a folder without `case.toml` has a stage, and something else that a case has.
pub fn looks_like_case(folder: &Path) -> bool {
    let (mut stages, mut others) = (0, 0);
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        match role(&name, entry.file_type().is_ok_and(|kind| kind.is_dir()), |_| false) {
            Some(Role::StageFile(_) | Role::StageFolder(_)) => stages += 1,
            Some(_) => others += 1,
            None if name.starts_with("case.") => others += 1,
            None => {}
        }
    }
    stages >= 1 && stages + others >= 2
}
