//! Labels that rest on different tests, and cases that can have no task.

use serde_json::{Value, json};

use crate::common::{Project, pairs, program};

const BUG: &str = "def solve(x):\n    return x + 1 if x < 3 else 0\n";
const REPAIR: &str = "def solve(x):\n    return x + 1\n";

fn record(id: &str, broken: String, fixed: String) -> Value {
    json!({"id": id, "implementations": {"broken": broken, "fixed": fixed}})
}

#[test]
fn a_repair_must_pass_a_check_that_the_bug_fails() {
    let crash = "def solve(x):\n    return x + 1\n";
    let numbered = |code, fixtures| program(code, fixtures).replace("f'solve({argument})'", "'a check'");
    let records = [
        record("dropped", program(BUG, "[[(1, 2), (5, 6)]]"), program(BUG, "[[(1, 2)]]")),
        record("expects otherwise", program(BUG, "[[(5, 7)]]"), program(REPAIR, "[[(5, 6)]]")),
        record("crashes elsewhere", program(crash, "[[(None, 2)]]"), program(REPAIR, "[[(1, 2)]]")),
        record("other arguments", numbered(REPAIR, "[[(9, 2)]]"), numbered(REPAIR, "[[(1, 2)]]")),
        record(
            "other set",
            program(BUG, "[[(5, 6)], [(1, 2)]]"),
            program(BUG, "[[(5, 6)], [(1, 2)]]").replace("N = 1", "N = 2"),
        ),
    ];
    let run = Project::with(&records).run(&["build", "--json"]).exits(1).says("expects 7 there, and 6 in `fixed`");
    let ids = records.each_ref().map(|record| (record["id"].as_str().unwrap(), "tests_differ"));
    assert_eq!(run.reasons("rejections"), pairs(&ids));
}

#[test]
fn tests_that_differ_in_other_ways_are_a_warning() {
    let relabelled = program(BUG, "[[(5, 6)]]").replace("f'solve({argument})'", "'five'");
    let project = Project::with(&[
        record("more", program(BUG, "[[(5, 6)]]"), program(REPAIR, "[[(5, 6), (7, 8)]]")),
        record("relabelled", relabelled, program(REPAIR, "[[(5, 6)]]")),
        record("respaced", program(BUG, "[[(5,6)]]  # five"), program(REPAIR, "[[(5, 6)]]")),
    ]);
    let run = project.run(&["build"]).exits(0).says("more: the tests of `broken` differ").says("relabelled: the tests");
    assert!(!run.stderr.contains("respaced: the tests"), "{}", run.stderr);
}

#[test]
fn a_case_whose_code_holds_its_fixtures_gets_no_task() {
    let holders = [
        ("literal", "C = {'step': 1, 'pairs': [(1, 2)]}", "C['step']", "[C['pairs']]"),
        ("class", "class C:\n    STEP = 1\n    PAIRS = [(1, 2)]", "C.STEP", "[C.PAIRS]"),
        ("tuple", "STEP, PAIRS = 1, [(1, 2)]", "STEP", "[PAIRS]"),
        ("position", "C = [1, [[(1, 2)]]]", "C[0]", "C[1]"),
        (
            "function",
            "def config():\n    return {'step': 1, 'pairs': [(1, 2)]}",
            "config()['step']",
            "[config()['pairs']]",
        ),
        ("update", "C = {'step': 1}\nC.update(pairs=[(1, 2)])", "C['step']", "[C['pairs']]"),
        ("table", "NEXT = {1: 2}", "len(NEXT)", "[list(NEXT.items())]"),
        ("any key", "C = {'step': 1}\nC['pairs'] = [(1, 2)]", "C['st' + 'ep']", "[C['pairs']]"),
    ];
    let records = holders.map(|(id, data, step, fixtures)| {
        let stage = |operator| program(&format!("{data}\ndef solve(x):\n    return x {operator} {step}"), fixtures);
        record(id, stage("-"), stage("+"))
    });
    let project = Project::with(&records);
    let result = project
        .run(&["build", "--json"])
        .exits(0)
        .says("literal gets no task")
        .says("`C`, which holds fixtures")
        .json();
    let ids: Vec<_> = result["without_task"].as_array().unwrap().iter().map(|case| case["id"].clone()).collect();
    assert_eq!(ids, holders.map(|(id, ..)| id));
    project.run(&["audit", "out/dataset"]).exits(0);
}

fn with_sibling(divisor: i32) -> String {
    let code = format!("def solve(x):\n    return x * 2\ndef undo(x):\n    return x // {divisor}\n");
    program(&code, "[[(4, 4)]]").replace("= solve(argument)", "= undo(solve(argument))")
}

#[test]
fn fixtures_that_a_decorator_collects_leave_the_case_without_a_task() {
    let example = "PAIRS = []\ndef example(*pair):\n    PAIRS.append(pair)\n    return lambda function: function\n";
    let stage = |code: &str| program(&format!("{example}@example(5, 6)\n{}", code.trim_start()), "[PAIRS]");
    let project = Project::with(&[record("decorated", stage(BUG), stage(REPAIR))]);
    project.run(&["build"]).exits(0).says("`PAIRS`, which holds fixtures");
}

#[test]
fn a_function_that_differs_between_the_stages_is_code_unless_it_gives_expected_values() {
    let with_model =
        |code: &str, sum: &str| program(&format!("{code}def model(x):\n    return {sum}\n"), "[[(5, model(5))]]");
    let project = Project::with(&[
        record("model", with_model(BUG, "x + 1"), with_model(REPAIR, "1 + x")),
        record("sibling", with_sibling(3), with_sibling(2)),
    ]);
    project.run(&["build"]).exits(0).says("model: the tests of `broken` differ");
    let inputs: Vec<_> = project.table("tasks").iter().map(|task| task["input"].as_str().unwrap().to_owned()).collect();
    assert!(!inputs[0].contains("model"), "{}", inputs[0]);
    assert!(inputs[1].contains("functions `solve` and `undo`") && inputs[1].contains("x // 3"), "{}", inputs[1]);
}

#[test]
fn a_bug_that_only_the_withheld_repair_points_to_gives_no_public_task() {
    let mut withheld = record("A", with_sibling(3), with_sibling(2));
    withheld["member_only"] = json!({"stages": ["fixed"]});
    let project = Project::with(&[withheld]);
    project.run(&["build"]).exits(0).says("A gets no task: only the withheld repair shows");
    assert!(!project.path("out/dataset/jsonl/tasks").exists());
    project.run(&["audit", "out/dataset", "--records", "records"]).exits(0);
    project.run(&["build", "--tier", "member"]).exits(0);
    assert_eq!(project.table("tasks").len(), 1);
}

#[test]
fn a_source_in_another_language_is_no_python_bug() {
    let named =
        |id, language, source: String| json!({"id": id, "language": language, "implementations": {"broken": source}});
    let project = Project::with(&[
        named("go", "Golang", "package main\nfunc main() {}".into()),
        named("java", "Java 21", "class Main { }".into()),
        named("js", "JavaScript", "console.log(1)".into()),
        named("about js", "JavaScript", program(BUG, "[[(5, 6)]]")),
        named("syntax error", "C++", program("def solve(x)\n    return x\n", "[[(5, 6)]]")),
        named("spoken", "en", "solve(".into()),
    ]);
    let rejections = project.run(&["build", "--json"]).exits(1).says("`language` says Go").reasons("rejections");
    assert_eq!(rejections, pairs(&["go", "java", "js"].map(|id| (id, "not_python"))));
}
