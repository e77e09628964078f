//! Drift, and saving new blocks.

use serde_json::{Value, json};

use crate::common::{Project, record, record_with};

/// A project whose `records/A.json` has regenerated blocks.
fn saved(record: Value) -> Project {
    let project = Project::new();
    project.write("records/A.json", record.to_string());
    project.run(&["verify", "--write", "records"]).exits(0);
    project
}

fn edit(project: &Project, change: impl FnOnce(&mut Value)) {
    let mut record = read(project);
    change(&mut record);
    project.write("records/A.json", record.to_string());
}

fn read(project: &Project) -> Value {
    serde_json::from_str(&project.read("records/A.json")).unwrap()
}

#[test]
fn saving_adds_blocks_and_changes_nothing_else() {
    let original = record_with("A", json!({"variant": "1", "title": null, "own": {"z": 1.0, "a": [null]}}));
    let mut written = read(&saved(original.clone()));
    let blocks = written.as_object_mut().unwrap().shift_remove("verification").unwrap();
    assert_eq!(written.as_object_mut().unwrap().shift_remove("verified"), Some(json!(true)));
    assert_eq!(written.to_string(), original.to_string());
    let keys: Vec<_> = blocks["fixed"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["elapsed_ms", "exit_code", "observations", "passed", "stderr", "stdout", "outcome", "python"]);
    assert_eq!(
        blocks["broken"]["observations"][0],
        json!({"check": "solve(1)", "actual": 1, "expected": 2, "passed": false})
    );
}

#[test]
fn a_reproduced_block_runs_once_and_an_unchanged_one_not_at_all() {
    let project = saved(record("A"));
    assert_eq!(
        project.run(&["verify", "--no-cache", "--json"]).exits(0).json()["executions"],
        json!({"run": 3, "cached": 0})
    );
    assert_eq!(project.run(&["build", "--json"]).exits(0).json()["executions"], json!({"run": 0, "cached": 3}));
}

#[test]
fn drift_shows_the_check_and_both_values_and_the_new_block_wins() {
    let project = saved(record("A"));
    edit(&project, |record| {
        record["verification"]["broken"]["observations"][1]["actual"] = json!(5.0);
        record["verification"]["attempt"]["exit_code"] = json!(2);
    });
    project
        .run(&["verify"])
        .exits(1)
        .says("`broken`, check \"solve(5)\", actual: recorded 5.0, now 5")
        .says("`attempt`, exit code: recorded 2, now 1");
    assert_eq!(project.run(&["build", "--json"]).exits(0).json()["records"]["drifted"], 1);
    assert_eq!(project.lines("out/dataset/sources.jsonl")[0]["drifted"], true);
    project.run(&["build", "--deny", "drift"]).exits(1);
    project.run(&["verify", "--write", "records"]).exits(0).says("drifted");
    project.run(&["verify"]).exits(0);
}

#[test]
fn rehash_accepts_an_edited_source_and_retires_the_digest() {
    let project = saved(record_with("A", json!({"sha256": "ab".repeat(32)})));
    project.run(&["verify", "--rehash", "--write", "records"]).exits(0);
    assert_eq!(read(&project)["sha256"], "ab".repeat(32));
    edit(&project, |record| {
        let source = &mut record["implementations"]["attempt"]["source"];
        *source = source.as_str().unwrap().replace("x + 2", "x + 3").into();
    });
    project.run(&["verify"]).exits(1).says("--rehash");
    let result = project.run(&["verify", "--rehash", "--write", "records", "--json"]).exits(0).json();
    assert_eq!((&result["records"]["drifted"], &result["executions"]["run"]), (&json!(0), &json!(2)));
    let record = read(&project);
    assert_eq!((record.get("sha256"), &record["provenance"]["previous_sha256"]), (None, &json!("ab".repeat(32))));
    assert_eq!(record["verification"]["attempt"]["observations"][0]["actual"], 4);
    project.run(&["verify"]).exits(0);
}

#[test]
fn saving_never_overwrites_other_records_or_leaves_the_folder() {
    let project = Project::new();
    let both = json!([record("A"), record("../B")]).to_string();
    project.write("records/A.json", &both);
    project.run(&["verify", "--write", "records"]).exits(2).says("would overwrite");
    assert_eq!(project.read("records/A.json"), both);
    project.run(&["verify", "--write", "saved"]).exits(0);
    assert_eq!(project.files("saved").keys().collect::<Vec<_>>(), ["%2E.%2FB.json", "A.json"]);
}

#[test]
fn saving_again_leaves_an_unchanged_file_alone() {
    let project = saved(record("A"));
    edit(&project, |record| record["verification"]["fixed"]["elapsed_ms"] = json!(123456.0));
    let before = project.read("records/A.json");
    assert!(!project.run(&["verify", "--write", "records"]).exits(0).stderr.contains("twice"));
    assert_eq!(project.read("records/A.json"), before);
}

#[test]
fn saving_beside_the_input_warns_of_the_copies() {
    let project = Project::with(&[record("A"), record("B")]);
    assert!(!project.run(&["verify", "--write", "elsewhere"]).exits(0).stderr.contains("twice"));
    project.run(&["verify", "--write", "records"]).exits(0).says("holds 2 records twice");
    project.run(&["verify", "--write", "records/A.json"]).exits(2).says("is a file, not a folder");
}

#[test]
fn likely_slips_in_a_new_record_are_noted_until_it_has_blocks() {
    let mut typo = record_with("typo", json!({"contract": "Adds one."}));
    typo["implementations"]["broken"] = json!({"source": "def solve(x):\n    retrun x\n"});
    let renamed = record_with("renamed", json!({"entry_point": "other"}));
    let project = Project::with(&[typo, renamed, record_with("bare", json!({"contract": null}))]);
    project
        .run(&["verify", "--write", "saved"])
        .exits(0)
        .says("typo: `broken` crashes before its report: SyntaxError")
        .says("renamed gets no task: `broken` does not define `other`")
        .says("bare: it has no `contract`");
    assert!(!project.run(&["verify", "saved"]).exits(0).stderr.contains("note:"));
}
