//! `caseforge score`.

mod cases;
mod harnesses;
mod predictions;
mod real;
mod verdicts;

use crate::common::{Project, Run, jsonl};
use serde_json::{Value, json};

/// A dataset of these records, all in one split.
fn dataset(records: &[Value]) -> Project {
    let project = Project::with(records);
    project.run(&["build", "--splits", "test=1"]).exits(0);
    project
}

fn score(project: &Project, predictions: &[Value], flags: &[&str]) -> Run {
    project.write("answers.jsonl", jsonl(predictions));
    project.run(
        &[&["score", "out/dataset", "--predictions", "answers.jsonl", "--out", "results.jsonl", "--json"], flags]
            .concat(),
    )
}

/// Scores `(id, answer, outcome)` triples, and asserts each outcome.
#[track_caller]
fn assert_outcomes(project: &Project, answers: &[(&str, &str, &str)], flags: &[&str]) -> Vec<Value> {
    let predictions: Vec<_> = answers.iter().map(|(id, answer, _)| json!({"id": id, "completion": answer})).collect();
    score(project, &predictions, flags).exits(0);
    let results = project.lines("results.jsonl");
    assert_eq!(results.len(), answers.len());
    let wrong = answers.iter().zip(&results).filter(|((_, _, outcome), result)| {
        result["outcome"] != *outcome || result["passed"] != (*outcome == "passed")
    });
    let wrong: Vec<_> =
        wrong.map(|((_, answer, outcome), result)| format!("{answer}\nshould be {outcome}: {result}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    results
}
