//! `caseforge import`.

mod exercism;
mod programs;
mod suites;

use serde_json::{Value, json};

use crate::common::{Project, Run, jsonl};

const DOUBLE: &str = "def double(x):\n    return x * 2\n";

fn import(rows: &[Value], flags: &[&str]) -> (Project, Run) {
    let project = Project::new();
    project.write("rows.jsonl", jsonl(rows));
    let run = project.run(&[&["import", "rows.jsonl", "--out", "records/all.jsonl"], flags].concat());
    (project, run)
}

fn built(rows: &[Value], flags: &[&str]) -> Project {
    let (project, run) = import(rows, flags);
    run.exits(0);
    project.run(&["build"]).exits(0);
    project
}

/// The line of `score --out` for each answer to the task `id`.
fn scored(project: &Project, id: &str, answers: &[&str]) -> Vec<Value> {
    let predictions: Vec<_> = answers.iter().map(|answer| json!({"id": id, "completion": answer})).collect();
    project.write("answers.jsonl", jsonl(&predictions));
    project.run(&["score", "out/dataset", "--predictions", "answers.jsonl", "--out", "results.jsonl"]).exits(0);
    project.lines("results.jsonl")
}

fn verdicts(project: &Project, id: &str, answers: &[&str]) -> Vec<bool> {
    scored(project, id, answers).iter().map(|result| result["passed"] == true).collect()
}
