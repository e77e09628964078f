//! The layouts of predictions and answers, and the totals.

use serde_json::json;

use super::{assert_outcomes, dataset, score};
use crate::common::{FIXTURES, Project, code, program, record, record_with};

const RIGHT: &str = "def solve(x):\n    return x + 1\n";
const WRONG: &str = "def solve(x):\n    return x\n";

#[test]
fn code_is_found_in_every_form_of_answer() {
    let quoted = code("A", 0);
    let answers = [
        "    return x + 1".to_owned(),
        "\ty = x + 1\r\n\treturn y\r\n".into(),
        "y = x + 1\nreturn y".into(),
        "if x:\n        return x + 1\n    return 1".into(),
        "    return plus(x)\n\ndef plus(x):\n    return x + 1\n\nprint(solve(input()))".into(),
        "    def solve(y):\n        return y + 1\n    return solve(x)".into(),
        "  def solve(x):\n      return x + 1".into(),
        " def solve(x):\n    return x + 1".into(),
        "solve = lambda x: x + 1".into(),
        "    return x + 1\n```\nThat's it.".into(),
        format!("Here's the fix: ```python\n{RIGHT}```\nIt's done."),
        format!("The bug:\n```python\n{WRONG}```\nThe fix:\n```py\n{RIGHT}```\nUse:\n```python\nprint(solve())\n```"),
        format!("```Python\n{RIGHT}```\nIt was:\n```python\n{quoted}```"),
        format!("<think>\nMaybe\n```python\n{WRONG}```\n</think>\n{RIGHT}"),
        format!("```text\nIt's wrong\n```\n```\n{RIGHT}"),
        "1. Import:\n   ```python\n   from operator import add\n   ```\n2. Then:\n   ```python\n   def solve(x):\n       return add(x, 1)\n   ```".into(),
        "```python\n    return x + 1\n```".into(),
        "def solve(x):\n    '''\n```python\nsolve(1)\n```\n'''\n    return x + 1".into(),
        "````python\ndef solve(x):\n    return x + len('```') - 2\n````".into(),
        format!("from __future__ import annotations\n{RIGHT}\nif __name__ == '__main__':\n    input()"),
        program(RIGHT, FIXTURES),
        format!("Fixed:\n~~~python\n{RIGHT}~~~\nDone."),
        format!("[PYTHON]\n{RIGHT}[/PYTHON]"),
        format!("Sure.\n<answer>{RIGHT}</answer>"),
        format!("Here's the fix (it's short):\n\nimport math\n{RIGHT}\nThis adds one, as it should."),
        format!("The bug was\nfrom the start an offset.\n{RIGHT}"),
        format!("NOTE = \"\"\"\n<code>\n</code>\n\"\"\"\n{RIGHT}"),
        format!("The docstring \"\"\" stays:\n```python\n{RIGHT}```"),
        format!("```python\n{RIGHT}```\nUse:\n```python\nfrom solution import solve\nprint(solve(1))\n```"),
        format!("```python\n{RIGHT}```\n```python\nimport not_installed\ndef test_it():\n    assert solve(1) == 2\n```"),
        format!("```python\n{RIGHT}```\nIn short:\n```python\ndef solve(x):\n    ...\n```"),
        format!("```python\n{RIGHT}```\nIt was:\n```python\n{}  # the bug\n```", quoted.trim_end()),
        format!("{RIGHT}number = int(input())\nprint(solve(number))"),
    ];
    let answers: Vec<_> = answers.iter().map(|answer| ("A", answer.as_str(), "passed")).collect();
    assert_outcomes(&dataset(&[record("A")]), &answers, &[]);
}

#[test]
fn predictions_are_read_in_each_tool_s_layout() {
    let project = Project::with(&[record("7")]);
    project.run(&["build", "--splits", "test=1", "--expand-variants"]).exits(0);
    let predictions = [
        json!({"task_id": 7, "solution": RIGHT}),
        json!({"id": "7.v2", "completion": WRONG, "solution": RIGHT}),
        json!({"doc_id": 0, "doc": {"id": "7"}, "filtered_resps": [[RIGHT, WRONG]]}),
        json!({"id": 0, "task_id": "7", "completion": null}),
    ];
    let summary = score(&project, &predictions, &["--k", "2,5"]).exits(0).json();
    let results: Vec<_> =
        project.lines("results.jsonl").iter().map(|it| json!([it["id"], it["sample"], it["passed"]])).collect();
    assert_eq!(
        json!(results),
        json!([["7", 0, true], ["7.v2", 1, false], ["7", 2, true], ["7", 3, false], ["7", 4, false]])
    );
    assert_eq!(
        json!([summary["samples"], summary["passed"], summary["pass_at"]["1"], summary["pass_at"]["5"]]),
        json!([5, 2, 0.4, 1.0])
    );
    assert!((summary["pass_at"]["2"].as_f64().unwrap() - 0.7).abs() < 1e-12);
}

#[test]
fn unanswered_tasks_fail_in_the_splits_that_are_touched() {
    let project = Project::with(&["A", "B", "C", "D"].map(|id| record_with(id, json!({"category": "sums"}))));
    project.run(&["build", "--splits", "one=1,two=1"]).exits(0);
    let splits = project.column("split");
    let other = splits.iter().find(|(id, split)| *id != "A" && **split == splits["A"]).unwrap().0;
    let summary =
        score(&project, &[json!({"id": "A", "completion": RIGHT})], &[]).exits(0).says("counted as failed").json();
    assert_eq!(json!([summary["tasks"], summary["pass_at"], summary["unanswered"]]), json!([2, {"1": 0.5}, [other]]));
    assert_eq!(summary["splits"].as_object().unwrap().keys().collect::<Vec<_>>(), [&splits["A"]]);
    assert_eq!(summary["categories"]["sums"]["pass_at"], summary["pass_at"]);
}

#[test]
fn bad_predictions_are_errors_with_their_place() {
    let project = dataset(&[record("A"), record("B")]);
    let good = json!({"id": "A", "completion": RIGHT});
    for (rows, message) in [
        (
            vec![json!({"id": "X", "completion": ""}), json!({"id": 9, "completion": ""})],
            r#""X" (line 2), "9" (line 3)"#,
        ),
        (
            vec![json!({"id": "A", "output": ""})],
            "answers.jsonl:2: this prediction has no `completion` or `solution`; its keys are id, output",
        ),
        (vec![json!({"completion": ""})], "has no `id` or `task_id`"),
        (vec![json!({"id": "A", "completion": {"text": ""}})], "`completion` holds an object"),
        (vec![json!({"id": "A", "task_id": "B", "completion": ""})], "names two tasks"),
    ] {
        score(&project, &[vec![good.clone()], rows].concat(), &[]).exits(2).says(message);
    }
    score(&project, &[], &[]).exits(2).says("no predictions");
    score(&project, &[good], &["--k", "2"]).exits(2).says("pass@2 needs 2 samples");
    assert!(!project.path("results.jsonl").exists());
    for (out, message) in
        [("answers.jsonl", "is the file of predictions"), ("out/dataset/r.jsonl", "inside the dataset")]
    {
        project.run(&["score", "out/dataset", "--predictions", "answers.jsonl", "--out", out]).exits(2).says(message);
    }
}

#[test]
fn an_answer_without_code_does_not_get_the_broken_code_s_results() {
    let answers = [("A", "", "crashed"), ("A", "```python\n# nothing\n```", "crashed")];
    for result in assert_outcomes(&dataset(&[record("A")]), &answers, &[]) {
        assert_eq!(result["error"], "the answer holds no code");
    }
}

#[test]
fn results_say_what_was_done_and_many_replies_without_code_are_warned_of() {
    let answers = [
        (RIGHT.to_owned(), true, json!([])),
        ("<think>Easy.</think>\n```\nreturn x + 1\n```</s>".into(), true, {
            json!(["thinking_dropped", "end_token_cut", "code_extracted", "reindented", "body_completed"])
        }),
        (format!("{RIGHT}print(solve(1))\ndef other("), true, json!(["tail_cut", "examples_dropped"])),
        (format!("<think>\n```python\n{RIGHT}```\nOr"), false, json!(["thinking_dropped"])),
        (RIGHT.replace("solve", "answer"), false, json!([])),
    ];
    let predictions: Vec<_> = answers.iter().map(|(answer, ..)| json!({"id": "A", "completion": answer})).collect();
    let project = dataset(&[record("A")]);
    let warning = "2 of 5 samples: 1 cut off while thinking (line 4), 1 with the wrong function name (line 5)";
    score(&project, &predictions, &[]).exits(0).says(warning);
    for ((answer, passed, steps), result) in answers.iter().zip(project.lines("results.jsonl")) {
        assert_eq!((&result["passed"], &result["extraction"]), (&json!(passed), steps), "{answer}");
    }
}
