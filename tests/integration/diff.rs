//! `caseforge diff`.

use crate::common::{FIXTURES, Project, Run, code, program, record, record_with};
use serde_json::{Value, json};

/// Builds each side afresh, with its records and flags.
fn diff(old: (&[Value], &[&str]), new: (&[Value], &[&str])) -> (Project, Run) {
    let project = Project::new();
    for (out, (records, flags)) in [("old", old), ("new", new)] {
        project.set_records(records);
        project.run(&[&["build", "--out", out], flags].concat()).exits(0);
    }
    let run = project.run(&["diff", "old", "new", "--json"]).exits(0);
    (project, run)
}

const TRAIN: &[&str] = &["--splits", "train=1"];
const TEST: &[&str] = &["--splits", "test=1"];

#[test]
fn names_what_was_added_removed_and_changed() {
    let new_attempt = json!({"source": program(&code("B", 3), FIXTURES)});
    let edits = json!({"abstract": "Wrong.", "notes": [1], "implementations": {"attempt": new_attempt}});
    let withholding = json!({"member_only": {"stages": ["fixed"]}});
    let (project, _) = diff(
        (&[record("A"), record("B"), record("C"), record("D"), record("E")], TRAIN),
        (&[record("A"), record_with("B", edits), record_with("C", withholding), record("D2"), record("E")], TRAIN),
    );
    let run = project.run(&["diff", "old", "new"]).exits(0);
    insta::assert_snapshot!(run.stdout + &run.stderr, @r"
    added     D2 (train)
    removed   D (train)
    changed   B: abstract, stages.attempt.source, stages.attempt.stdout, extra_json.notes
    changed   C: fixed_status, stages.fixed, extra_json.member_only
    cases: 1 added, 1 removed, 2 changed, 0 moved, 2 unchanged
    tasks: 1 added, 1 removed, 2 changed
    ");
}

#[test]
fn calls_out_a_case_that_changed_split() {
    let (_, run) = diff((&[record("A")], TRAIN), (&[record("A")], TEST));
    let result = run.says("warning: 1 case and 1 group changed split").json();
    assert_eq!(result["moved"], json!([{"id": "A", "from": "train", "to": "test"}]));
    assert_eq!(result["settings"], json!([{"name": "splits", "old": "train=1", "new": "test=1"}]));
    assert_eq!((&result["changed"], &result["unchanged"]), (&json!([]), &json!(0)));
}

#[test]
fn calls_out_a_group_that_changed_split_under_new_ids() {
    let member = |id, group| [record_with(id, json!({"evaluation_group": group}))];
    let (_, run) = diff((&member("A", "tolls"), TRAIN), (&member("B", "Tolls"), TEST));
    assert_eq!(
        run.says("0 cases and 1 group changed split").json()["moved_groups"],
        json!([{"kind": "evaluation_group", "name": "Tolls", "from": "train", "to": "test"}])
    );
}

#[test]
fn a_new_smallest_id_regroups_and_moves_nothing() {
    let kin = |id| record_with(id, json!({"family": "kin"}));
    let (_, run) = diff((&[kin("B")], TRAIN), (&[kin("A"), kin("B")], TRAIN));
    assert_eq!(run.json()["regrouped"], json!([{"id": "B", "from": "B", "to": "A"}]));
    assert!(run.json()["unchanged"] == 1 && !run.stderr.contains("warning"));
}

#[test]
fn sharding_changes_no_case_and_a_damaged_side_is_refused() {
    let records = [record("A"), record("B")];
    let (project, run) = diff((&records, TRAIN), (&records, &["--splits", "train=1", "--shard-size", "1K"]));
    run.says("0 added, 0 removed, 0 changed, 0 moved, 2 unchanged");
    project.run(&["diff", "old", "nowhere"]).exits(2).says("nowhere does not exist");
    project.write("old/parquet/cases/train-00000-of-00001.parquet", "PAR1");
    project.run(&["diff", "old", "new"]).exits(2).says("caseforge audit");
}

#[test]
fn a_task_changes_with_its_tests() {
    let with_fixtures = |id, fixtures| {
        let stage = |offset| json!({"source": program(&code(id, offset), fixtures)});
        record_with(id, json!({"implementations": {"broken": stage(0), "attempt": stage(2), "fixed": stage(1)}}))
    };
    let project = Project::with(&[record("A"), record("B")]);
    project.run(&["build", "--out", "old"]).exits(0);
    let commented = format!("{FIXTURES}  # as before");
    project.set_records(&[with_fixtures("A", "[[(1, 2), (7, 8)]]"), with_fixtures("B", &commented)]);
    project.run(&["build", "--out", "new"]).exits(0);
    assert_eq!(project.run(&["diff", "old", "new", "--json"]).exits(0).json()["tasks"]["changed"], json!(["A"]));
}

#[test]
fn another_format_changes_no_case_and_no_task() {
    let format_2 = &["--splits", "train=1", "--format-version", "2"];
    let retitled = record_with("B", json!({"title": "New"}));
    let (project, run) = diff((&[record("A"), record("B")], TRAIN), (&[record("A"), retitled], format_2));
    let backwards = project.run(&["diff", "new", "old", "--json"]).exits(0);
    for (result, old, new) in [(run.json(), 1, 2), (backwards.json(), 2, 1)] {
        assert_eq!(result["settings"], json!([{"name": "format_version", "old": old, "new": new}]));
        assert_eq!(result["changed"], json!([{"id": "B", "fields": ["title"]}]));
        assert_eq!((&result["unchanged"], &result["tasks"]["changed"]), (&json!(1), &json!([])));
    }
}

#[test]
fn a_patch_shows_changed_files_and_suites() {
    let case = |factor: &str, extra_file: &str, calls: Value, compare: &str| {
        let main = "from rate import RATE\ndef scale(x):\n    return x * RATE\nif __name__ == '__main__':\n    print(scale(int(input())))\n";
        let stage = |rate: &str| json!({"files": {"main.py": main, "rate.py": format!("RATE = {rate}\n")}});
        let stdio = json!({"stdio": [{"name": "one", "input": "1\n", "output": "2\n"}], "compare": compare});
        [json!({
            "id": "A",
            "files": {extra_file: "no final newline"},
            "implementations": {"broken": stage(factor), "fixed": stage("2")},
            "suites": {"calls": {"calls": calls}, "io": stdio},
        })]
    };
    let old = case("3", "old.txt", json!([{"args": "(1,)", "expected": "2"}]), "tokens");
    let new = case("4", "new.txt", json!([{"args": "(7,)"}, {"args": "(1,)", "expected": "2"}]), "exact");
    let (project, _) = diff((&old, TRAIN), (&new, TRAIN));
    let patch =
        project.run(&["diff", "old", "new", "--patch", "--json"]).exits(0).json()["changed"][0]["patch"].clone();
    insta::assert_snapshot!(patch.as_str().unwrap(), @r"
    --- /dev/null
    +++ b/A/files/new.txt
    @@ -0,0 +1,1 @@
    +no final newline
    \ No newline at end of file
    --- a/A/files/old.txt
    +++ /dev/null
    @@ -1,1 +0,0 @@
    -no final newline
    \ No newline at end of file
    --- a/A/stages/broken/rate.py
    +++ b/A/stages/broken/rate.py
    @@ -1,1 +1,1 @@
    -RATE = 3
    +RATE = 4
    --- a/A/suites/calls/checks
    +++ b/A/suites/calls/checks
    @@ -1,1 +1,2 @@
    +(7,) -> 14  # from fixed
     (1,) -> 2
    --- a/A/suites/io/options
    +++ b/A/suites/io/options
    @@ -1,1 +1,1 @@
    -compare = tokens
    +compare = exact
    ");
    project.run(&["diff", "old", "new", "--patch"]).exits(0).says(patch.as_str().unwrap()).says("1 changed");
}

#[test]
fn a_patch_of_whole_programs_keeps_their_text_inert() {
    let id = "A\ncases: 0";
    let comment = "#\tred \u{1b}[31m \u{202e}\r\n";
    let edited = json!({"source": format!("{comment}{}", program(&code(id, 2), FIXTURES))});
    let (project, _) = diff(
        (&[record(id), record("B")], TRAIN),
        (
            &[
                record_with(id, json!({"implementations": {"attempt": edited}})),
                record_with("B", json!({"title": "New"})),
            ],
            TRAIN,
        ),
    );
    let run = project.run(&["diff", "old", "new", "--patch"]).exits(0);
    let shown = "+++ \"b/A\\ncases: 0/attempt.py\"\n@@ -1,3 +1,4 @@\n+#\tred \\u{1b}[31m \\u{202e}\\r\n import json\n";
    assert!(run.stdout.contains(shown), "{}", run.stdout);
    let result = project.run(&["diff", "old", "new", "--patch", "--json"]).exits(0).json();
    assert!(result["changed"][0]["patch"].as_str().unwrap().contains(&format!("+{comment}")));
    assert_eq!(result["changed"][1], json!({"id": "B", "fields": ["title"], "patch": ""}));
}
