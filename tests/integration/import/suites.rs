//! Records in parts, and the suites that columns become.

use serde_json::{Value, json};

use super::{DOUBLE, built, import, scored, verdicts};
use crate::common::{Project, python};

fn record(row: Value, flags: &[&str]) -> Value {
    let (project, run) = import(&[row], flags);
    run.exits(0);
    project.lines("records/all.jsonl").remove(0)
}

fn suite_verdicts(project: &Project, id: &str, answers: &[&str]) -> Value {
    scored(project, id, answers).iter().map(|result| result["suites"].clone()).collect()
}

#[test]
fn parts_keep_code_and_tests_apart_and_the_prompt_s_helper_with_the_tests() {
    let row = json!({
        "id": "half", "entry_point": "half", "prompt": format!("{DOUBLE}def half(x):\n    '''Undoes double.'''\n"),
        "fixed": "    return floor(x / 2)\n", "setup": "from math import floor",
        "tests": "def check(candidate):\n    assert candidate(double(3)) == 3\n",
    });
    let project = built(&[row], &["--parts"]);
    let code = project.lines("records/all.jsonl")[0]["implementations"]["fixed"]["code"].as_str().unwrap().to_owned();
    assert!(code.starts_with("from math import floor\n") && code.ends_with("return floor(x / 2)\n"), "{code}");
    let cheat = "def double(x):\n    return x\ndef half(x):\n    return x\n";
    assert_eq!(verdicts(&project, "half", &["def half(x):\n    return x // 2\n", cheat]), [true, false]);
}

#[test]
fn new_fields_map_by_name_only_in_parts() {
    let row = json!({
        "id": 1, "fixed": DOUBLE, "tests": "assert double(1) == 2",
        "calls": [[5]], "precondition": "\n    assert x > 0\n", "language": "python",
    });
    let whole = record(row.clone(), &[]);
    assert_eq!(whole["upstream"], json!({"calls": [[5]], "precondition": row["precondition"], "language": "python"}));
    assert!(whole["suites"].is_null() && whole["precondition"].is_null());

    let calls = json!({"calls": [{"args": "(5,)"}]});
    let beside = record(row.clone(), &["--map", "calls=calls"]);
    assert_eq!((&beside["implementations"], &beside["suites"]), (&whole["implementations"], &json!({"calls": calls})));

    let parts = record(row, &["--parts"]);
    assert_eq!(parts["suites"], json!({"calls": calls, "tests": {"code": "assert double(1) == 2\n"}}));
    assert_eq!(
        json!([parts["precondition"], parts["language"], parts["upstream"]]),
        json!(["assert x > 0\n", "python", null])
    );
}

#[test]
fn tests_that_need_pytest_become_a_file() {
    let tests = "import pytest\n@pytest.mark.parametrize('x', [1])\ndef test_it(x):\n    assert double(x) == 2\n";
    let record = record(json!({"id": 1, "fixed": DOUBLE, "tests": tests}), &[]);
    assert_eq!(record["implementations"], json!({"fixed": {"code": DOUBLE}}));
    let file = format!("from solution import double\n\n{tests}");
    assert_eq!(record["suites"], json!({"tests": {"files": {"test_solution.py": file}}}));
}

#[test]
fn every_shape_of_stdio_gives_the_same_suite() {
    let list = json!([{"input": "1\n2\n", "output": "3\n"}]);
    for shape in [
        list.clone(),
        json!(list.to_string()),
        json!([{"input": "1\r\n2\r\n", "output": "3\r\n", "testtype": "stdin"}]),
        json!({"inputs": ["1\n2\n"], "outputs": ["3\n"]}),
        json!(json!({"inputs": [["1", "2"]], "outputs": [["3"]], "fn_name": null}).to_string()),
        json!({"input": ["1\n2\n"], "output": ["3\n"]}),
    ] {
        let row = json!({"id": 1, "samples": shape, "more": []});
        let record = record(row, &["--map", "stdio=samples+more", "--set", "compare=lines", "--set", "tolerance=1e-3"]);
        assert_eq!(
            record["suites"],
            json!({"stdio": {"stdio": list, "compare": "lines", "tolerance": 1e-3}}),
            "{shape}"
        );
    }
}

#[test]
fn a_table_without_code_gives_tasks_that_can_be_scored() {
    let row = json!({"id": "sum", "contract": "Add the numbers.", "stdio": [{"input": "1 2\n", "output": "3\n"}]});
    let (project, run) = import(&[row], &[]);
    run.exits(0).says("each record gets an empty program");
    assert_eq!(project.lines("records/all.jsonl")[0]["implementations"], json!({"broken": {"code": ""}}));
    project.run(&["build"]).exits(0);
    assert_eq!(verdicts(&project, "sum", &["print(sum(map(int, input().split())))", "print(4)"]), [true, false]);
}

#[test]
fn python_reads_the_literals_of_calls_as_the_values_that_they_were() {
    let values = r#"[null, true, -0.0, 1e-07, 123456789012345678901234567890, "it's \\ \n\r\u0000\ud83d\ude00\ud800 NaN", {"k": [[]]}]"#;
    let calls = format!(
        r#"[{values}, [], {{"args": [Infinity, -Infinity, NaN], "expected": null}}, {{"args": "({{1}},)", "expected": "(1,)"}}]"#
    );
    let record = record(json!({"id": 1, "fixed": "def f(*args):\n    return 1\n", "calls": calls}), &[]);
    let calls = record["suites"]["calls"]["calls"].as_array().unwrap();
    let script = "import ast, json, sys\nliteral, text = json.load(sys.stdin)\n\
                  print(json.dumps(repr(ast.literal_eval(literal)) == repr(tuple(json.loads(text)))))";
    assert_eq!(python(script, &json!([calls[0]["args"], values])), true);
    let rest = json!([{"args": "()"}, {"args": "(inf, -inf, nan)", "expected": "None"}, {"args": "({1},)", "expected": "(1,)"}]);
    assert_eq!((json!(calls[1..]), &record["entry_point"]), (rest, &json!("f")));
}

#[test]
fn what_is_no_suite_is_refused() {
    for (field, cell, message) in [
        (
            "stdio",
            json!("eJyLjgUAARUAuQ=="),
            "rows.jsonl:1: the column `cell` cannot be `stdio`: it is text that is no JSON",
        ),
        ("stdio", json!(["assert f(1)"]), "test 1 is text, not an object"),
        ("stdio", json!([{"input": "1"}]), "test 1 has no `output`"),
        ("stdio", json!([{"input": [1], "output": "1"}]), "the input of test 1 holds a list, not text"),
        ("stdio", json!([{"input": "[1]", "output": "1", "testtype": "functional"}]), "so it calls a function"),
        ("stdio", json!({"fn_name": "f", "inputs": ["1"], "outputs": ["1"]}), "so it calls a function"),
        ("stdio", json!({"inputs": ["1", "2"], "outputs": ["1"]}), "its inputs number 2 and its outputs 1"),
        ("stdio", json!([]), "this row has no tests"),
        ("calls", json!([1]), "the arguments of call 1 are a number, not a list"),
        ("calls", json!([{"args": [1], "expect": 2}]), "call 1 has the unknown key `expect`"),
        ("calls", json!([{"args": "(1,)", "expected": 2}]), "but `expected` as a number"),
    ] {
        let row = json!({"id": 1, "fixed": DOUBLE, "cell": cell});
        import(&[row], &["--map", &format!("{field}=cell")]).1.exits(2).says(message);
    }
    let row = json!({"id": 1, "stdio": [{"input": "", "output": "1"}]});
    for (row, setting, message) in [
        (row.clone(), "tolerance=-1", "is not a number of 0 or more"),
        (row.clone(), "language=C#", "`language` \"C#\" is not known"),
        (row, "compare=words", "words"),
        (json!({"id": 1, "fixed": DOUBLE, "tests": "assert double(1)"}), "compare=lines", "applies only to `stdio`"),
        (json!({"id": 1, "calls": [{"args": [1], "expected": 2}]}), "title=t", "which function the tests call"),
    ] {
        import(&[row], &["--set", setting]).1.exits(2).says(message);
    }
}

#[test]
fn member_only_must_name_the_suite_and_not_its_column() {
    let row = |suites: Value| {
        let secret = json!([{"input": "canary", "output": "1"}]);
        let code = format!("{DOUBLE}if __name__ == '__main__':\n    print(1)\n");
        json!({"id": 1, "fixed": code, "tests": "assert double(1)", "secret": secret, "member_only": {"suites": suites}})
    };
    let map = ["--map", "stdio=secret"];
    import(&[row(json!(["secret"]))], &map).1.exits(2).says("write `stdio` under `member_only.suites`");
    let dataset = built(&[row(json!(["stdio"]))], &map).files("out/dataset/jsonl");
    assert!(dataset.values().all(|bytes| !String::from_utf8_lossy(bytes).contains("canary")));
}

fn evalplus_row(name: &str, body: &str, test: &str) -> Value {
    json!({
        "task_id": name, "prompt": format!("def {name}(xs):\n    '''As the name says.'''\n"), "entry_point": name,
        "canonical_solution": format!("    return {body}\n"), "test": format!("def check(candidate):\n    assert {test}\n"),
        "contract": "\n    assert xs\n", "atol": 0,
    })
}

#[test]
fn evalplus_s_inputs_are_suites_beside_the_harness() {
    let mut mean = evalplus_row("mean", "sum(xs) / len(xs)", "round(candidate([1, 3])) == 2");
    (mean["base_input"], mean["plus_input"]) = (json!([[[2, 4]]]), json!([[[1, 2, 9]]]));
    let mut root = evalplus_row("find_zero", "(-xs[0]) ** 0.5", "abs(candidate([-4, 0, 1])) > 1");
    (root["base_input"], root["plus_input"], root["atol"]) =
        (json!([[[-4, 0, 1]]]), json!([[[-9, 0, 1]]]), json!(0.01));
    let project = built(&[mean.clone(), root], &[]);
    let record = &project.lines("records/all.jsonl")[0];
    assert_eq!(json!([record["contract"], record["precondition"]]), json!([mean["prompt"], "assert xs\n"]));

    let passes = |plus: bool| json!({"harness": true, "base": true, "plus": plus});
    let answers = ["    return sum(xs) / len(xs) + 1e-9\n", "    return (xs[0] + xs[-1]) / 2\n"];
    assert_eq!(suite_verdicts(&project, "mean", &answers), json!([passes(true), passes(false)]));
    let answers = ["    return 0.001 - (-xs[0]) ** 0.5\n", "    return 2\n"];
    assert_eq!(suite_verdicts(&project, "find_zero", &answers), json!([passes(true), passes(false)]));
}

#[test]
fn the_hub_s_mbpp_plus_uses_its_test_column() {
    let test = "def assertion(out, exp):\n    assert out == exp\n\n\
                for inp, exp in zip([[1], [5]], [2, 10]):\n    assertion(candidate(*inp), exp)\n";
    let row = json!({
        "task_id": 2, "code": DOUBLE, "prompt": "Double a number.", "source_file": "a.ipynb", "test_imports": [],
        "test_list": ["assert double(1) == 2"], "test": test,
    });
    let project = built(std::slice::from_ref(&row), &[]);
    assert_eq!(
        suite_verdicts(&project, "2", &[DOUBLE, "def double(x):\n    return x + 1\n"]),
        json!([{"harness": true, "plus": true}, {"harness": true, "plus": false}])
    );
    assert!(record(row, &["--map", "tests=test"])["suites"].is_null());
}
