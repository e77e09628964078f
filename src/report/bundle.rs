//! A case's downloads: its record, its code and its tests. case.js offers the record alone, and all of them as a zip.

use super::catalog::{Listed, distinct_stems};
use super::pack::Entry;
use super::page::{name, outcome_label};
use super::stage::limit_behind;
use super::suites::SHOWN_CHECKS;
use crate::case::{ATTEMPT, BROKEN, Case, FIXED, Files, HARNESS, Outcome, Tests};
use crate::dataset::{BuildOptions, CaseRow, StageRow};
use crate::exec::HashSeed;
use crate::ingest::OUTPUT_MARKER;
use crate::language::Language;
use crate::pyjson::{Object, Style};
use crate::record::NewBlock;

/// The record comes first. Empty if the row is too damaged to give one.
pub fn entries(case: &CaseRow, model: &Case, entry: &Listed, limits: &BuildOptions) -> Vec<Entry> {
    let Ok(mut record) = case.to_record() else { return Vec::new() };
    let mut blocks = Object::default();
    case.stages.iter().for_each(|stage| blocks.set(&stage.stage, block(case, stage, entry)));
    record.set("verification", blocks);

    let mut entries = vec![(format!("{}.json", entry.stem), record.dumps(Style::Indented) + "\n")];
    if !case.is_in_parts() {
        entries.extend(program_names(case).into_iter().zip(case.stages.iter().map(|stage| stage.source.clone())));
    }
    // The model has only parts whose paths were checked, so that no entry can lead out of the folder.
    if model.parts.has_suites() {
        let stages = model.stages.iter().map(|stage| (stage.name, model.parts.root(&model.files_of(stage))));
        let suites =
            model.parts.suites.iter().map(|it| (it.name.as_str(), files_of_suite(&it.tests, model.parts.language)));
        entries.extend(folders("stages", stages.collect()).chain(folders("suites", suites.collect())));
    }
    entries.push(("README.txt".to_owned(), readme(case, entry, limits)));
    entries
}

/// By stage. Python looks for modules beside the script, so `json.py` would hide the library from every stage. No
/// import can name a file with a hyphen.
fn program_names(case: &CaseRow) -> Vec<String> {
    let names: Vec<_> = case.stages.iter().map(|stage| stage.stage.as_str()).collect();
    let file_name = |stem: String| {
        if [BROKEN, ATTEMPT, FIXED].contains(&stem.as_str()) {
            format!("{stem}.py")
        } else {
            format!("stage-{stem}.py")
        }
    };
    distinct_stems(&names).into_iter().map(file_name).collect()
}

/// One for each stage that only a limit of caseforge's ended, in any of its suites.
pub fn warnings(case: &CaseRow, limits: &BuildOptions) -> Vec<String> {
    let mut warnings = Vec::new();
    for stage in &case.stages {
        let of_suites = case.suite_runs.iter().filter(|run| run.stage == stage.stage).map(|run| run.outcome);
        let Some(outcome) = [stage.outcome].into_iter().chain(of_suites).find(|it| it.is_limit()) else { continue };
        let danger = match outcome {
            Outcome::MemoryLimit => "take all the memory",
            Outcome::OutputLimit => "print without end",
            _ => "never end",
        };
        let (stage, limit) = (name(&stage.stage), limit_behind(outcome, limits).unwrap_or_default());
        warnings.push(format!("`{stage}` was stopped at {limit}. Run by itself, it may {danger}."));
    }
    warnings
}

fn readme(case: &CaseRow, entry: &Listed, limits: &BuildOptions) -> String {
    let mut text = format!("{}\n\n", name(&case.id));
    for warning in warnings(case, limits) {
        text += &format!("WARNING: {warning}\n\n");
    }
    let (timeout, memory) = (limits.timeout_seconds, limits.memory_mib);
    text += "This runs every stage in a sandbox, with the dataset's limits:\n\n";
    text += &format!("    caseforge verify --timeout {timeout} --memory {memory} ./{}.json\n", entry.stem);
    if !case.is_in_parts() {
        text += "\nThese run without either:\n\n";
        for (stage, file) in case.stages.iter().zip(program_names(case)) {
            // A row's exit code is that of all its suites together, and a file holds only the harness.
            let of_harness = case.suite_runs.iter().find(|run| run.stage == stage.stage && run.suite == HARNESS);
            let outcome = of_harness.map_or(stage.outcome, |run| run.outcome);
            let line = if outcome.is_limit() {
                format!("timeout {} python {file}    # {}: see the warning", timeout.ceil(), outcome_label(outcome))
            } else if case.has_suites() {
                format!("python {file}    # {}", outcome_label(outcome))
            } else {
                format!("python {file}    # {}, exit code {}", outcome_label(outcome), stage.exit_code)
            };
            text += &format!("    PYTHONHASHSEED={} {line}\n", HashSeed::First.value());
        }
    }
    text
}

/// One folder below `parent` for each name. A marker keeps `build` from taking their data files for records.
fn folders(parent: &str, named: Vec<(&str, Files)>) -> impl Iterator<Item = Entry> {
    let stems = distinct_stems(&named.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    let mut entries = Vec::new();
    for ((_, files), stem) in named.into_iter().zip(stems) {
        entries.extend(files.into_iter().map(|(path, text)| (format!("{parent}/{stem}/{path}"), text)));
    }
    if !entries.is_empty() {
        entries.push((format!("{parent}/{OUTPUT_MARKER}"), String::new()));
    }
    entries.into_iter()
}

/// What can be run without caseforge. An entry of a zip costs more than most checks, so only those that the page shows
/// become files.
fn files_of_suite(tests: &Tests, language: &Language) -> Files {
    let mut files = Files::new();
    match tests {
        Tests::Code(code) => _ = files.insert(format!("tests.{}", language.extensions[0]), code.clone()),
        Tests::Files(own) => files.clone_from(own),
        Tests::Stdio(exchanges, _) => {
            for (exchange, number) in exchanges.iter().zip(1..=SHOWN_CHECKS.1) {
                files.insert(format!("{number}.in"), exchange.input.clone());
                files.insert(format!("{number}.out"), exchange.output.clone());
            }
        }
        Tests::Calls(..) => {}
    }
    if let Tests::Stdio(_, matching) | Tests::Calls(_, matching) = tests
        && let Some(checker) = &matching.checker
    {
        files.insert("checker.py".to_owned(), checker.clone());
    }
    files
}

/// What the dataset recorded of a run, so that building the download again also checks for drift.
fn block(case: &CaseRow, stage: &StageRow, entry: &Listed) -> Object {
    // The download lacks the hidden suites, so its blocks are of the others.
    let mut runs = if case.has_suites() { case.suite_runs_of(stage) } else { Vec::new() };
    runs.retain(|run| case.withheld_suites().all(|hidden| hidden != run.suite));
    let of_shown_suites;
    let mut stage = stage;
    if case.fails_only_withheld_suites(stage) {
        of_shown_suites = StageRow { stderr: stage.stderr.clone(), ..case.stage_row(&stage.stage, "", &runs) };
        stage = &of_shown_suites;
    }
    let run = NewBlock {
        suites: runs.iter().map(|run| (run.suite.as_str(), run.outcome)).collect(),
        elapsed_ms: None,
        exit_code: stage.exit_code,
        outcome: stage.outcome,
        stdout: &stage.stdout,
        stderr: &stage.stderr,
        python: entry.source.as_ref().map(|source| source.python.as_str()),
        toolchain: entry.source.as_ref().and_then(|source| source.toolchain.as_deref()),
        // A dataset does not say which stage varies, and a block without this would vouch for its output.
        is_unstable: entry.is_unstable(),
    };
    let mut block = Object::default();
    run.write_into(&mut block);
    block
}
