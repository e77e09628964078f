//! A dataset of format version 1, as the first release wrote it. Every later release must read it.
//! Never build the fixture again to make these tests pass: users hold datasets just like it.

use crate::common::{Project, ROOT, record, record_with};
use serde_json::{Value, json};

const SPLITS: &str = "train=2,test=1";

/// With the fixture's records in `records`, and its dataset in `old` and in `out/dataset`.
fn project() -> Project {
    let project = Project::new();
    std::os::unix::fs::symlink(format!("{ROOT}/tests/fixtures/format-v1"), project.path("fixture")).unwrap();
    for (name, bytes) in project.files("fixture/dataset") {
        ["old", "out/dataset"].iter().for_each(|folder| project.write(&format!("{folder}/{name}"), &bytes));
    }
    project.write("records/records.jsonl", project.read("fixture/records.jsonl"));
    project
}

#[test]
fn it_passes_the_audit() {
    let project = project();
    let digest = project.read("fixture/digest.txt");
    project.run(&["audit", "old", "--expect", digest.trim(), "--records", "records", "--replay"]).exits(0);
    let manifest: Value = serde_json::from_str(&project.read("old/manifest.json")).unwrap();
    assert_eq!(manifest["format_version"], 1);
    assert!(["derived", "rejected", "withheld"].iter().all(|count| manifest["counts"][count] != 0));
    assert!(project.column("fixed_status").values().any(|status| status == "withheld"));
}

#[test]
fn its_lock_is_extended_and_nothing_moves() {
    let project = project();
    let held_out = project.table("cases").into_iter().find(|case| case["split"] == "test").unwrap();
    let relative = |number| record_with(&format!("NEW-{number}"), json!({"family": held_out["family"]}));
    let new: Vec<_> = (0..4).map(relative).chain([record("OTHER")]).collect();
    project.write("records/new.jsonl", crate::common::jsonl(&new));
    // That family is now so large that only its pin keeps it in `test`.
    let build = ["build", "--splits", SPLITS, "--expand-variants", "--keep-going"];
    project.run(&[&build[..], &["--out", "fresh"]].concat()).exits(0);
    assert_ne!(project.run(&["diff", "old", "fresh", "--json"]).exits(0).json()["moved"], json!([]));

    project.run(&build).exits(0);
    let diff = project.run(&["diff", "old", "out/dataset", "--json"]).exits(0).json();
    for nothing in ["moved", "moved_groups", "removed", "changed"] {
        assert_eq!(diff[nothing], json!([]), "{nothing}");
    }
    let splits = project.column("split");
    assert_eq!((splits["NEW-0"].as_str(), splits.contains_key("OTHER")), ("test", true));
    project.run(&["audit", "out/dataset"]).exits(0);
}
