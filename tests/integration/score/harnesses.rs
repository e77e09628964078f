//! Harnesses of many styles, from `harnesses.txt`, each with its repair published and withheld.

use std::collections::HashMap;

use serde_json::json;

use super::{assert_outcomes, dataset, score};

const CHECK: &str = "observations = []\ndef check(label, actual, expected):\n    \
    observations.append({'check': label, 'actual': actual, 'expected': expected, 'passed': actual == expected})\n";
const REPORT: &str = "passed = all(it['passed'] for it in observations)\n\
    print(json.dumps({'observations': observations, 'passed': passed}))\nraise SystemExit(0 if passed else 1)\n";

pub fn source(code: &str, harness: &str) -> String {
    format!("import json\n{code}\n{CHECK}{harness}\n{REPORT}")
}

/// A repair passes and its bug does not, or else the task is unscorable.
fn assert_harnesses(withheld: &[&str]) {
    let (mut records, mut answers) = (Vec::new(), Vec::new());
    for case in include_str!("harnesses.txt").split("=== ").skip(1) {
        let (id, rest) = case.split_once('\n').unwrap();
        let parts: HashMap<_, _> = rest.split("--- ").filter_map(|part| part.split_once('\n')).collect();
        let stage = |name| source(&format!("{}{}", parts.get("shared").unwrap_or(&""), parts[name]), parts["harness"]);
        let stages = json!({"broken": stage("broken"), "fixed": stage("fixed")});
        records.push(json!({"id": id, "implementations": stages, "member_only": {"stages": withheld}}));
        let outcomes = match id {
            _ if id.starts_with("unscorable") => ["unscorable"; 2],
            "a broken stage that crashes" => ["passed", "crashed"],
            _ => ["passed", "failed"],
        };
        answers.extend([(id, parts["fixed"], outcomes[0]), (id, parts["broken"], outcomes[1])]);
    }
    assert_outcomes(&dataset(&records), &answers, &[]);
}

#[test]
fn harnesses_work_with_the_repair_published() {
    assert_harnesses(&[]);
}

#[test]
fn harnesses_work_with_the_repair_withheld() {
    assert_harnesses(&["fixed"]);
}

#[test]
fn an_unscorable_task_leaves_the_denominator() {
    let takes_module = source("def solve(module):\n    return module.__name__", "check('name', solve(json), 'json')");
    let project =
        dataset(&[crate::common::record("A"), json!({"id": "B", "implementations": {"fixed": takes_module}})]);
    let summary = score(&project, &[json!({"id": "A", "completion": "    return x + 1"})], &[])
        .exits(0)
        .says("cannot be scored")
        .json();
    assert_eq!(
        json!([summary["tasks"], summary["pass_at"], summary["unanswered"], summary["unscorable"][0]["id"]]),
        json!([1, {"1": 1.0}, [], "B"])
    );
}
