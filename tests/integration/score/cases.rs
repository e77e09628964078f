//! What a task shows and how answers to it are graded, for the imported rows and whole programs of `cases.txt`.
//!
//! Each case has sections. A case with `tests` is imported, and one with a `harness` is made into whole programs. Its
//! prompt holds each line of `shows` and none of `hides`. Its target and each `right` answer pass; its broken code and
//! each `wrong` answer do not.

use serde_json::{Value, json};

use super::harnesses::source;
use super::score;
use crate::common::{Project, jsonl};

struct Example {
    id: &'static str,
    sections: Vec<(&'static str, &'static str)>,
}

impl Example {
    fn all(&self, name: &str) -> impl Iterator<Item = &'static str> {
        self.sections.iter().filter(move |(own, _)| *own == name).map(|(_, text)| *text)
    }

    fn one(&self, name: &str) -> Option<&'static str> {
        self.all(name).next()
    }
}

fn examples() -> Vec<Example> {
    let example = |text: &'static str| {
        let (id, rest) = text.split_once('\n').unwrap();
        Example { id, sections: rest.split("--- ").filter_map(|section| section.split_once('\n')).collect() }
    };
    include_str!("cases.txt").split("=== ").skip(1).map(example).collect()
}

fn build(examples: &[Example], withheld: &[&str], tier: &str) -> Project {
    let (mut rows, mut records) = (Vec::new(), Vec::new());
    for example in examples {
        let mut row = json!({"id": example.id, "member_only": {"stages": withheld}});
        for stage in ["broken", "fixed"] {
            let Some(code) = example.one(stage) else { continue };
            match example.one("harness") {
                Some(harness) => {
                    row["implementations"][stage] =
                        source(&format!("{}{code}", example.one("shared").unwrap_or("")), harness).into();
                }
                None => row[stage] = code.into(),
            }
        }
        match example.one("tests") {
            Some(tests) => {
                (row["tests"], row["setup"], row["prompt"]) =
                    (tests.into(), example.one("setup").into(), example.one("prompt").into());
                rows.push(row);
            }
            None => records.push(row),
        }
    }
    let project = Project::with(&records);
    project.write("rows.jsonl", jsonl(&rows));
    project.run(&["import", "rows.jsonl", "--out", "records/imported.jsonl"]).exits(0);
    project.run(&["build", "--splits", "test=1", "--tier", tier]).exits(0);
    project.run(&["audit", "out/dataset", "--records", "records"]).exits(0);
    project
}

/// `targets` are the tasks of a build that includes the repairs.
fn assert_tasks_and_grades(project: &Project, examples: &[Example], targets: &[Value]) {
    let tasks = project.table("tasks");
    let mut answers = Vec::new();
    for example in examples {
        let column = |tasks: &[Value], name: &str| {
            let task = tasks.iter().find(|task| task["id"] == example.id).unwrap_or_else(|| panic!("{}", example.id));
            task[name].as_str().unwrap().to_owned()
        };
        let input = column(&tasks, "input");
        for line in example.all("shows").flat_map(str::lines) {
            assert!(input.contains(line), "{}: no {line:?} in\n{input}", example.id);
        }
        for line in example.all("hides").flat_map(str::lines) {
            assert!(!input.contains(line), "{}: {line:?} in\n{input}", example.id);
        }
        let right = example.all("right").map(str::to_owned).chain([column(targets, "target")]);
        answers.extend(right.map(|answer| json!({"id": example.id, "completion": answer, "is_right": true})));
        let wrong = example.all("wrong").chain(example.one("broken"));
        answers.extend(wrong.map(|answer| json!({"id": example.id, "completion": answer, "is_right": false})));
    }
    assert_eq!(score(project, &answers, &[]).exits(0).json()["unscorable"], json!([]));
    let results = project.lines("results.jsonl");
    let mistakes = answers.iter().zip(&results).filter(|(answer, result)| answer["is_right"] != result["passed"]);
    let mistakes: Vec<_> = mistakes.map(|(answer, result)| format!("{answer}\n{result}")).collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n\n"));
}

#[test]
fn tasks_show_the_code_and_answers_are_graded_on_all_of_it() {
    let project = build(&examples(), &[], "public");
    assert_tasks_and_grades(&project, &examples(), &project.table("tasks"));
}

#[test]
fn repairs_are_graded_alike_where_the_reference_is_withheld() {
    let mut examples = examples();
    examples.retain(|example| example.one("broken").is_some());
    let targets = build(&examples, &["fixed"], "member").table("tasks");
    assert_tasks_and_grades(&build(&examples, &["fixed"], "public"), &examples, &targets);
}
