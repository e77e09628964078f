//! Known results on the example archive and on public benchmarks.

use serde_json::{Value, json};

use super::score;
use crate::common::{Project, ROOT, shared_data};

fn imported(file: &str, flags: &[&str]) -> Option<Project> {
    let (file, project) = (shared_data(file)?, Project::new());
    project.run(&["import", &file, "--out", "records/all.jsonl"]).exits(0);
    project.run(&[&["build"], flags].concat()).exits(0);
    Some(project)
}

/// Submits each stage's whole program, and asserts that just those of `fixed` pass.
fn assert_only_repairs_pass(project: &Project, records: &[Value], flags: &[&str]) {
    let stages = records
        .iter()
        .flat_map(|record| record["implementations"].as_object().unwrap().iter().map(move |stage| (record, stage)));
    let predictions: Vec<_> = stages
        .map(|(record, (name, stage))| json!({"id": record["id"], "solution": stage["source"], "stage": name}))
        .collect();
    let summary = score(project, &predictions, flags).exits(0).json();
    assert_eq!(json!([summary["samples"], summary["unscorable"]]), json!([predictions.len(), []]));
    for (prediction, result) in predictions.iter().zip(project.lines("results.jsonl")) {
        assert_eq!(result["passed"], prediction["stage"] == "fixed", "{result}");
    }
}

fn records_in(folder: &str) -> Vec<Value> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    files.map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()).collect()
}

#[test]
fn the_example_archive_s_repairs_pass_even_where_withheld() {
    let (project, folder) = (Project::new(), format!("{ROOT}/records"));
    project.run(&["build", &folder]).exits(0);
    assert_only_repairs_pass(&project, &records_in(&folder), &[]);
}

#[test]
fn failure_map_s_cases_are_scorable_without_their_repairs() {
    let Some(folder) = shared_data("failure-map") else { return };
    let project = Project::new();
    project.run(&["build", &folder, "--splits", "test=1"]).exits(0);
    assert_only_repairs_pass(&project, &records_in(&folder), &[]);
    let task = project.table("tasks").into_iter().find(|task| task["id"] == "FA-86461").unwrap();
    let repair = task["input"].as_str().unwrap().replace("abs(bx1 - ax1)", "max(0, bx1 - ax2, ax1 - bx2)");
    assert_eq!(score(&project, &[json!({"id": "FA-86461", "completion": repair})], &[]).exits(0).json()["passed"], 1);
}

#[test]
fn humanevalpack_s_repairs_pass_and_its_bugs_fail() {
    let flags = ["--timeout", "1"];
    let Some(project) = imported("humanevalpack/python.jsonl", &flags) else { return };
    assert_only_repairs_pass(&project, &project.lines("records/all.jsonl"), &flags);
}

#[test]
fn reflexion_s_answers_get_their_published_grades() {
    let Some(project) = imported("humaneval/HumanEval.jsonl.gz", &[]) else { return };
    let answers = std::fs::read_to_string(shared_data("reflexion/reflexion_humaneval_py.jsonl").unwrap()).unwrap();
    let answers: Vec<Value> = answers.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let summary = score(&project, &answers, &[]).exits(0).json();
    assert_eq!(json!([summary["passed"], summary["samples"]]), json!([150, 164]));
    for (answer, result) in answers.iter().zip(project.lines("results.jsonl")) {
        assert_eq!(result["passed"], answer["is_solved"], "{result}");
    }
}
