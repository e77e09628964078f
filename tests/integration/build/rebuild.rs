//! A build that finds runs in the cache verifies their records as it reads them, which must change no result.

use serde_json::{Value, json};

use crate::common::{FIXTURES, Project, code, program, record, record_with};

fn stage(salt: &str, offset: i64) -> Value {
    json!({"source": program(&code(salt, offset), FIXTURES)})
}

fn records_of_every_standing() -> Vec<Value> {
    let suites = json!({"tests": {"code": "assert solve(1) == 2\n"}});
    let in_parts = json!({"broken": {"code": code("P", 0)}, "fixed": {"code": code("P", 1)}});
    vec![
        record("sound"),
        record("sound"),
        record(r#"quoted","split":"","#),
        record_with("mislabelled", json!({"implementations": {"broken": stage("mislabelled", 1)}})),
        record_with("restricted", json!({"member_only": {"stages": ["fixed"]}})),
        record_with("hidden", json!({"visibility": "member"})),
        record_with("malformed", json!({"variant": "many", "implementations": {"attempt": stage("sound", 2)}})),
        record("conflicting"),
        record_with("conflicting", json!({"title": "Another"})),
        json!({"id": "in parts", "family": "parts", "implementations": in_parts, "suites": suites}),
    ]
}

#[test]
fn a_rebuild_gives_the_files_and_the_findings_of_a_build_without_a_cache() {
    let project = Project::with(&records_of_every_standing());
    for options in [&["--tier", "public"][..], &["--tier", "member"], &["--expand-variants"]] {
        let build = |more: &[&str]| {
            let run = project.run(&[&["build", "--keep-going", "--resplit", "--json"], options, more].concat());
            let mut result = run.json();
            let executions = result.as_object_mut().unwrap().remove("executions").unwrap();
            ((run.code, result, project.files("out/dataset")), executions)
        };
        let (reference, uncached) = build(&["--no-cache"]);
        assert_eq!(reference.1["records"]["rejected"], 4, "{}", reference.1);
        assert!(build(&[]).0 == reference, "{options:?}");
        let (again, executions) = build(&[]);
        assert!(again == reference, "{options:?}");
        assert_eq!(executions, json!({"run": 0, "cached": uncached["run"]}), "{options:?}");
    }
}

#[test]
fn an_edited_stage_runs_and_is_judged_although_the_others_are_cached() {
    let project = Project::with(&[record("A"), record("B")]);
    project.run(&["build"]).exits(0);
    project.set_records(&[record("A"), record_with("B", json!({"implementations": {"fixed": stage("B", 3)}}))]);
    let run = project.run(&["build", "--json"]).exits(1);
    assert_eq!(run.json()["executions"], json!({"run": 2, "cached": 10}));
    assert_eq!(run.reasons("rejections").iter().map(|(id, _)| id.as_str()).collect::<Vec<_>>(), ["B"]);
}

#[test]
fn a_missing_python_is_named_only_for_a_record_that_is_used() {
    let under = |id, python| record_with(id, json!({"provenance": {"python": python}}));
    let project = Project::with(&[record("A"), under("B", "3.7.1"), under("B", "3.6.2")]);
    assert!(!project.run(&["build", "--keep-going"]).stderr.contains("recorded with Python"));
    project.set_records(&[under("B", "3.7.1"), under("B", "3.6.2"), under("A", "3.99.0")]);
    let run =
        project.run(&["build", "--keep-going", "--json"]).says("recorded with Python 3.99, which is not installed");
    assert_eq!(run.json()["executions"]["run"], 0);
}

#[test]
fn what_is_withheld_follows_from_the_normal_spelling_of_a_record() {
    let project = Project::with(&[
        record_with("A", json!({"member_only": {"fields": ["provenance.author"]}, "provenance": {"Author": null}})),
        record_with("B", json!({"member_only": {"fields": ["family.x"]}, "family": ["one"]})),
    ]);
    for _ in ["cold", "warm"] {
        assert_eq!(project.run(&["build", "--group-by", "contract", "--json"]).exits(0).json()["records"]["kept"], 2);
        project.run(&["audit", "out/dataset"]).exits(0);
    }
}
