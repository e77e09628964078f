//! Outcomes, and the records that they reject.

use serde_json::{Value, json};

use crate::common::{FIXTURES, Project, code, pairs, program, record, record_with};

const FAILING: &str =
    r#"print('{"observations": [{"check": "c", "actual": 1, "expected": 2, "passed": false}], "passed": false}')"#;
const PASSING: &str =
    r#"print('{"observations": [{"check": "c", "actual": 1, "expected": 1, "passed": true}], "passed": true}')"#;

fn staged(id: &str, stage: &str, source: &str) -> Value {
    json!({"id": id, "implementations": {stage: {"source": source}}})
}

#[test]
fn a_failing_stage_may_fail_crash_or_hit_a_limit() {
    let project = Project::with(&[
        staged("crashed", "broken", "raise ValueError"),
        staged("crashed-by-signal", "broken", "import os; os.abort()"),
        staged("crashed-on-syntax", "attempt", "def"),
        staged("failed", "broken", &format!("print('debug')\n{FAILING}\nprint()\nexit(3)")),
        staged("memory_limit", "broken", "x = []\nwhile True: x.append(bytearray(1 << 24))"),
        staged("output_limit", "broken", "while True: print('x' * 9999)"),
        staged("passed", "another stage", PASSING),
        staged("timeout", "broken", "print('partial', flush=True)\nwhile True: pass"),
    ]);
    project.run(&["build", "--timeout", "1", "--memory", "128"]).exits(0);
    for row in project.table("cases") {
        let (stage, outcome) = (&row["stages"][0], row["id"].as_str().unwrap().split('-').next().unwrap());
        assert_eq!(stage["outcome"], outcome);
        assert_eq!(stage["stdout"] == "", !matches!(outcome, "failed" | "passed"), "{row}");
    }
}

#[test]
fn labels_that_do_not_hold_are_all_rejected_in_one_run() {
    let passing = program(&code("B", 1), FIXTURES);
    let mut crashing = staged("I", "broken", "raise KeyError");
    crashing["verification"] = json!({"broken": {"observations": [{"check": "c", "passed": false}]}});
    let project = Project::with(&[
        record_with("A", json!({"implementations": {"fixed": {"source": program(&code("A", 5), FIXTURES)}}})),
        record_with("B", json!({"verified": true, "implementations": {"broken": {"source": passing}}})),
        staged("C", "broken", "import sys; sys.exit(0)"),
        staged("D", "fixed", "import os; os._exit(0)"),
        staged("E", "broken", FAILING),
        staged("F", "fixed", &format!("{PASSING}\nexit(1)")),
        staged("G", "fixed", r#"print('{"observations": [], "passed": true}')"#),
        staged("H", "broken", "import a_module_that_nobody_has"),
        crashing,
        staged("J", "fixed", &FAILING.replace("], \"passed\": false", "], \"passed\": true")),
        record("K"),
    ]);
    let run = project.run(&["build", "--json"]).exits(1);
    let expected = [
        ("A", "fixed_fails"),
        ("B", "unexpected_pass"),
        ("C", "no_report"),
        ("D", "no_report"),
        ("E", "no_report"),
        ("F", "no_report"),
        ("G", "no_report"),
        ("H", "missing_module"),
        ("I", "wrong_failure"),
        ("J", "no_report"),
    ];
    assert_eq!(run.reasons("rejections"), pairs(&expected));
    run.says("records/all.jsonl:1: A: `fixed` does not pass").says("check \"solve(1)\" gave 6, expected 2");
    assert!(!project.path("out/dataset").exists());

    let run = project.run(&["build", "--keep-going", "--json"]).exits(0);
    assert_eq!((&run.json()["records"]["kept"], project.lines("out/dataset/rejected.jsonl").len()), (&json!(1), 10));
    project.run(&["build", "--keep-going", "--deny", "drift,ungrouped,unstable"]).exits(0);
}

#[test]
fn a_build_that_keeps_nothing_publishes_nothing() {
    let project = Project::with(&[staged("A", "fixed", "")]);
    project.run(&["build", "--keep-going"]).exits(1).says("no record is left");
    assert!(!project.path("out/dataset").exists());
}

#[test]
fn output_that_depends_on_set_order_is_flagged_and_stays_flagged() {
    let project = Project::with(&[staged("A", "fixed", &format!("print(list({{'ash', 'elm', 'oak'}}))\n{PASSING}"))]);
    let first = project.run(&["build", "--no-cache", "--json"]).exits(0).says("unstable output").json();
    assert_eq!(first["records"]["unstable"], 1);
    assert_eq!(project.run(&["build", "--no-cache", "--json"]).json()["dataset_sha256"], first["dataset_sha256"]);
    project.run(&["build", "--keep-going", "--deny", "unstable"]).exits(1).says("--deny unstable forbids A");
    project.run(&["build", "--deny", "ungrouped"]).exits(1).says("--deny ungrouped forbids A");

    project.run(&["verify", "--write", "saved"]).exits(0);
    let again = project.run(&["verify", "saved", "--no-cache", "--json"]).exits(0).json();
    assert_eq!((&again["records"]["unstable"], &again["executions"]["run"]), (&json!(1), &json!(2)));
}

#[test]
fn a_verdict_that_depends_on_the_hash_seed_is_flaky() {
    let first_seed = caseforge::exec::HashSeed::First.value();
    let source = format!(
        "import os\nif os.environ['PYTHONHASHSEED'] == '{first_seed}':\n    {PASSING}\nelse:\n    {FAILING}\n    exit(1)"
    );
    let run = Project::with(&[staged("A", "fixed", &source)]).run(&["verify", "--json"]).exits(1);
    assert_eq!(run.reasons("rejections"), pairs(&[("A", "flaky")]));
}
