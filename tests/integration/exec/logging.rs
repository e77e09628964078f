//! What `-v` and `-vv` say.
#![cfg(target_os = "linux")]

use super::support::{python, virtual_environment};
use crate::common::{Project, record, record_with};
use serde_json::json;

/// The distinct reasons that a `verify -v` gives for its cache misses.
fn miss_reasons(project: &Project, flags: &[&str]) -> Vec<String> {
    let stderr = project.run(&[&["verify", "-v", "--cache", "cache"], flags].concat()).exits(0).stderr;
    let reasons = stderr.lines().filter_map(|line| line.split_once("cache miss: ")?.1.split(" run=").next());
    let mut reasons: Vec<_> = reasons.map(String::from).collect();
    reasons.dedup();
    reasons
}

#[test]
fn a_miss_is_explained_by_what_differs_from_the_nearest_result() {
    let project = Project::with(&[record("A")]);
    assert_eq!(miss_reasons(&project, &[]), ["this program and hash seed were never seen"]);
    assert_eq!(miss_reasons(&project, &[]), [""; 0]);
    assert_eq!(miss_reasons(&project, &["--timeout", "9"]), ["it was seen under other limits"]);
    assert_eq!(miss_reasons(&project, &["--sandbox", "off"]), ["it was seen under another sandbox"]);
    let (other, _) = virtual_environment(&project.path("venv"));
    assert_eq!(
        miss_reasons(&project, &["--python", other.to_str().unwrap(), "--memory", "512"]),
        ["it was seen under another interpreter or other packages, and other limits"]
    );
    project.run(&["verify", "-v", "--no-cache"]).exits(0).says("the cache is off");
}

#[test]
fn results_of_an_older_runner_are_not_denied() {
    let project = Project::with(&[record("A")]);
    miss_reasons(&project, &[]);
    let database = rusqlite::Connection::open(project.path("cache/executions-v1.sqlite")).unwrap();
    database.execute("UPDATE executions SET key = randomblob(32)", []).unwrap();
    drop(database);
    let [reason] = miss_reasons(&project, &[]).try_into().unwrap();
    assert!(reason.ends_with("unless by an older version of the runner"), "{reason}");
}

#[test]
fn the_interpreter_is_named_once_with_the_reason() {
    let named = python().display().to_string();
    for (recorded, flags, reason) in [
        ("junk", &[][..], "no version is recorded"),
        ("3.99", &[], "the recorded 3.99 is not installed"),
        ("3.99", &["--python", &named], "--python names it"),
    ] {
        let project = Project::with(&["A", "B"].map(|id| record_with(id, json!({"provenance": {"python": recorded}}))));
        let run = project.run(&[&["-v", "verify"], flags].concat()).exits(0).says(reason);
        assert_eq!(run.stderr.matches("chose the interpreter /").count(), 1, "{}", run.stderr);
    }
}

#[test]
fn each_level_adds_to_standard_error_and_leaves_standard_output_alone() {
    let project = Project::with(&[record("A")]);
    let verify = |flags: &[&str]| project.run(&[&["verify", "--json"], flags].concat()).exits(0);
    let (quiet, logged) = (verify(&["--no-cache"]), verify(&["-v"]));
    assert_eq!(quiet.stdout, logged.stdout);
    assert!(!quiet.stderr.contains("INFO") && !logged.stderr.contains("DEBUG"));
    assert_eq!(logged.stderr.matches("ran `python program.py`: exit code").count(), 6, "{}", logged.stderr);
    assert!(!verify(&["-v"]).stderr.contains("program.py"));
    assert_eq!(verify(&["-vv"]).stderr.matches("cache hit for `python program.py`").count(), 6);
}

#[test]
fn a_users_text_cannot_forge_a_line_or_move_the_cursor() {
    let project = Project::with(&[record("A")]);
    let run = project.run(&["verify", "-v", "--cache", "a\nerror: forged\x1b[2J\u{202e}"]).exits(0);
    assert!(!run.stderr.contains(['\x1b', '\u{202e}']), "{}", run.stderr);
    run.says("the cache is in a\\nerror: forged");
}
