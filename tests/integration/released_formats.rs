//! A dataset of each format version, as the release that brought it wrote it. Every later release must read it.
//! Never build a fixture again to make these tests pass: users hold datasets just like it.

use crate::common::{Project, ROOT, jsonl, record, record_with};
use serde_json::{Value, json};

const SPLITS: &str = "train=2,test=1";

/// With the fixture's records in `records`, and its dataset in `old` and in `out/dataset`.
fn project_of(fixture: &str) -> Project {
    let project = Project::new();
    std::os::unix::fs::symlink(format!("{ROOT}/tests/fixtures/{fixture}"), project.path("fixture")).unwrap();
    for (name, bytes) in project.files("fixture/dataset") {
        ["old", "out/dataset"].iter().for_each(|folder| project.write(&format!("{folder}/{name}"), &bytes));
    }
    project.write("records/records.jsonl", project.read("fixture/records.jsonl"));
    project
}

#[test]
fn version_1_passes_the_audit() {
    let project = project_of("format-v1");
    let digest = project.read("fixture/digest.txt");
    project.run(&["audit", "old", "--expect", digest.trim(), "--records", "records", "--replay"]).exits(0);
    let manifest: Value = serde_json::from_str(&project.read("old/manifest.json")).unwrap();
    assert_eq!(manifest["format_version"], 1);
    assert!(["derived", "rejected", "withheld"].iter().all(|count| manifest["counts"][count] != 0));
    assert!(project.column("fixed_status").values().any(|status| status == "withheld"));
}

#[test]
fn its_lock_is_extended_and_nothing_moves() {
    let project = project_of("format-v1");
    let held_out = project.table("cases").into_iter().find(|case| case["split"] == "test").unwrap();
    let relative = |number| record_with(&format!("NEW-{number}"), json!({"family": held_out["family"]}));
    let new: Vec<_> = (0..4).map(relative).chain([record("OTHER")]).collect();
    project.write("records/new.jsonl", jsonl(&new));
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

/// Its records are those on which the first rules and today's differ most.
const OLD_RULES: &str = "format-v1-rules";

#[test]
fn a_dataset_is_audited_by_the_rules_that_made_it() {
    let project = project_of(OLD_RULES);
    let digest = project.read("fixture/digest.txt");
    project.run(&["audit", "old", "--expect", digest.trim(), "--records", "records"]).exits(0).says("link rules 1");
    project.run(&["leaks", "old"]).exits(1).says("CLOCK-1");
}

#[test]
fn a_lock_keeps_to_its_rules_while_better_ones_would_link_its_splits() {
    let project = project_of(OLD_RULES);
    let before = project.column("split");
    let manifest = || serde_json::from_str::<Value>(&project.read("out/dataset/manifest.json")).unwrap();
    let build = ["build", "--folds", "2"];
    project.run(&build).exits(0).says("this build keeps to them").says("have nearly the same code").says("--resplit");
    assert_eq!((&project.column("split"), &manifest()["link_rules_version"]), (&before, &json!(1)));
    project.run(&["audit", "out/dataset", "--records", "records"]).exits(0);

    let (clocks, mut records): (Vec<_>, Vec<_>) = project
        .lines("records/records.jsonl")
        .into_iter()
        .partition(|it| it["id"].as_str().unwrap().starts_with("CLOCK"));
    project.write("records/records.jsonl", jsonl(&records));
    assert!(!project.run(&build).exits(0).stderr.contains("keeps to them"));
    assert_eq!(manifest()["link_rules_version"], 2);
    assert!(project.column("split").iter().all(|(id, split)| before[id] == *split));
    let (old_lock, new_lock) = (project.read("old/splits.lock"), project.read("out/dataset/splits.lock"));
    for pin in old_lock.lines().filter(|line| line.contains('"')) {
        assert!(new_lock.contains(&pin.split(' ').take(3).collect::<Vec<_>>().join(" ")), "{pin}");
    }
    project.run(&["audit", "out/dataset", "--records", "records"]).exits(0);

    // The pin of a record that is gone still catches its copy, though the code's digest has changed since.
    let mut copy = clocks[0].clone();
    (copy["id"], copy["family"]) = ("COPY".into(), "tied".into());
    let other = records.iter_mut().find(|record| before[record["id"].as_str().unwrap()] != before["CLOCK-1"]).unwrap();
    other["family"] = "tied".into();
    records.push(copy);
    project.write("records/records.jsonl", jsonl(&records));
    project.run(&build).exits(1).says("it would link two pinned splits");
}

#[test]
fn an_old_task_is_graded_on_what_it_asked_for() {
    let project = project_of(OLD_RULES);
    let pack = "def pack(n):\n    return n + n\n";
    let answers = [
        ("PAIR", pack.to_owned(), "passed"),
        ("PAIR", format!("{pack}def unpack(n):\n    return None\n"), "failed"),
        ("CALL", "def solve(n):\n    return n * 1609".to_owned(), "unscorable"),
        ("ROTATE", "def rotate(text):\n    return text\ndef unrotate(text):\n    return text\n".to_owned(), "failed"),
    ];
    let rows: Vec<_> = answers.iter().map(|(id, answer, _)| json!({"id": id, "completion": answer})).collect();
    project.write("answers.jsonl", jsonl(&rows));
    project.run(&["score", "old", "--predictions", "answers.jsonl", "--out", "results.jsonl"]).exits(0);
    let outcomes: Vec<_> = project.lines("results.jsonl").iter().map(|result| result["outcome"].clone()).collect();
    assert_eq!(outcomes, answers.map(|(.., outcome)| outcome));
}

#[test]
fn version_2_passes_the_audit_and_grades_each_kind_of_suite() {
    let project = project_of("format-v2");
    let digest = project.read("fixture/digest.txt");
    project.run(&["audit", "old", "--expect", digest.trim(), "--records", "records", "--replay"]).exits(0);
    let manifest: Value = serde_json::from_str(&project.read("old/manifest.json")).unwrap();
    assert_eq!(manifest["format_version"], 2);

    let records = project.lines("records/records.jsonl");
    let reply = |stage: &Value| match stage["files"].as_object() {
        Some(files) => files.iter().map(|(path, text)| format!("```{path}\n{}```\n", text.as_str().unwrap())).collect(),
        None => stage["code"].as_str().or(stage["source"].as_str()).unwrap().to_owned(),
    };
    let answers = |record: &Value| {
        ["broken", "fixed"]
            .map(|stage| json!({"id": record["id"], "completion": reply(&record["implementations"][stage])}))
    };
    project.write("answers.jsonl", jsonl(&records.iter().flat_map(answers).collect::<Vec<_>>()));
    project.run(&["score", "old", "--predictions", "answers.jsonl", "--out", "results.jsonl"]).exits(0);
    let outcomes: Vec<_> = project.lines("results.jsonl").iter().map(|result| result["outcome"].clone()).collect();
    assert_eq!(outcomes, ["failed", "passed"].repeat(5));
}
