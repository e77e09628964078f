//! Layouts, `--map`, and the meaning of the whole programs that `import` writes.

use serde_json::{Value, json};

use super::{DOUBLE, built, import};
use crate::common::{Project, shared_data};

/// `[actual, expected, passed]` of each check of the only stage.
fn checks(stage: &str, code: &str, tests: &str) -> Value {
    let project = built(&[json!({"id": 1, stage: code, "tests": tests})], &[]);
    let value = |text: &Value| serde_json::from_str::<Value>(text.as_str().unwrap()).unwrap();
    let check = |row: &Value| json!([value(&row["actual_json"]), value(&row["expected_json"]), row["passed"]]);
    project.table("checks").iter().map(check).collect()
}

#[test]
fn each_assertion_is_a_check_with_its_values() {
    let tests = "assert double(1) == 2, 'message'\nassert (double(2) ==\n  5)  # wrong\nassert double(None) == 1\n\
                 assert double(1) not in [3]\nassert not double(0)\nassert 1 < double(1) < 2\n\
                 for x in [7]: y = x; assert double(y) == 14; assert double((1,)) == [1, 1]\n";
    let raised = "raised TypeError: \"unsupported operand type(s) for *: 'NoneType' and 'int'\"";
    let expected = json!([
        [2, 2, true],
        [4, 5, false],
        [raised, null, false],
        [2, [3], true],
        [0, false, true],
        [false, true, false],
        [14, 14, true],
        ["(1, 1)", "[1, 1]", false]
    ]);
    assert_eq!(checks("broken", DOUBLE, tests), expected);
}

#[test]
fn values_that_json_lacks_are_the_same_on_every_run() {
    let code = "class Box:\n    def __init__(self):\n        self.item = self\ndef same(x):\n    return x\n";
    let tests =
        "assert same({'oak', 'elm', 'ash'})\nassert same({(1, 2): b'x'})\nassert same(Box())\nassert same(iter([]))";
    let actual: Vec<_> = checks("fixed", code, tests).as_array().unwrap().iter().map(|it| it[0].clone()).collect();
    assert_eq!(actual, ["{'ash', 'elm', 'oak'}", "{(1, 2): b'x'}", "Box(item=...)", "<list_iterator>"]);
}

#[test]
fn tests_that_catch_exceptions_keep_their_meaning() {
    let tests = "try:\n    assert double(None) == 1\nexcept TypeError:\n    pass\n\
                 try:\n    assert double(1) == 3\nexcept AssertionError:\n    assert double(2) == 4\n";
    assert_eq!(checks("fixed", DOUBLE, tests), json!([[4, 4, true]]));
    assert_eq!(
        checks("broken", DOUBLE, &format!("{tests}assert double(3) == 7")),
        json!([[4, 4, true], [6, 7, false]])
    );
}

#[test]
fn every_style_of_tests_is_run() {
    for tests in [
        "def check(candidate):\n    assert candidate(2) == 5\n",
        "def check(f):\n\tassert f(2) == 5\ncheck(double)",
        "def test_it():\n    assert double(2) == 5\n",
        "    assert candidate(2) == 5\n",
        r#"["assert double(2) == 5"]"#,
        "assert double(2) == len('''a\n  b''')",
    ] {
        assert_eq!(checks("broken", DOUBLE, tests), json!([[4, 5, false]]), "{tests}");
    }
    let unit = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(double(1), 2)\n    \
                def test_b(self):\n        self.assertEqual(double(1), 3)\nif __name__ == '__main__':\n    unittest.main()\n";
    assert_eq!(
        checks("broken", DOUBLE, unit),
        json!([[true, true, true], ["raised AssertionError: '2 != 3'", null, false]])
    );
    assert_eq!(checks("fixed", DOUBLE, "if double(1) != 2:\n    raise ValueError"), json!([[true, true, true]]));
}

#[test]
fn the_harness_stays_out_of_the_code_and_its_names() {
    let code = "import random\nlist = 3\ndef all(x):\n    return x\ndef check(_tests):\n    return all(floor(random.random() + list))\n";
    let tests = "def check(candidate):\n    assert candidate(0) == 3\n";
    let row = json!({"id": "../x", "fixed": code, "tests": tests, "setup": ["from math import floor", "unused = 1"]});
    let task = &built(&[row], &[]).table("tasks")[0];
    let target = task["target"].as_str().unwrap().replace("\n\n", "\n");
    assert_eq!((&task["id"], target), (&json!("../x"), format!("from math import floor\n{code}")));
}

#[test]
fn a_missing_module_is_not_a_failed_check() {
    let code = "def f():\n    import no_such_module\n";
    let (project, _) = import(&[json!({"id": 1, "broken": code, "tests": "assert f() == 1"})], &[]);
    assert_eq!(project.run(&["build", "--json"]).exits(1).reasons("rejections")[0].1, "missing_module");
}

#[test]
fn maps_columns_and_withholds_the_rest() {
    let row = json!({
        "n": 7.0, "part": "a", "head": "def double(x):\r\n", "answer": {"body": "    return x * 2\r\n"},
        "asserts": ["assert double(1) == 2"], "notes": "the secret is to multiply", "family": "f",
    });
    let map = "id=n+part,prompt=head,fixed=answer.body,tests=asserts";
    let project = built(&[row.clone(), row], &["--map", map, "--set", "license=MIT, or ask"]);
    let record = &project.lines("records/all.jsonl")[0];
    assert_eq!(record["upstream"]["notes"], "the secret is to multiply");
    assert_eq!(record["provenance"], json!({"license": "MIT, or ask", "origin": "rows.jsonl"}));
    let cases = project.table("cases");
    assert_eq!(
        json!([cases.len(), cases[0]["id"], cases[0]["family"], cases[0]["contract"]]),
        json!([1, "7/a", "f", "def double(x):\n"])
    );
    assert!(!cases[0].to_string().contains("secret"));
}

#[test]
fn bad_input_names_the_place_and_writes_nothing() {
    let good = json!({"id": 1, "fixed": DOUBLE, "tests": "assert double(1) == 2"});
    let with = |key: &str, value: Value| {
        let mut row = good.clone();
        row["id"] = json!(2);
        row[key] = value;
        row
    };
    let second = with("title", json!("t"));
    for (row, map, message) in [
        (second.clone(), "fix=code", "unknown field `fix`"),
        (second.clone(), "fixed", "has no `=`"),
        (
            second.clone(),
            "fixed=code",
            "rows.jsonl:1: there is no column `code` for `fixed`: this row has no code; the columns are id, fixed, tests",
        ),
        (second, "contract=text", "rows.jsonl:1: there is no column `text` for `contract`; the columns are id, fixed"),
        (with("tests", json!(null)), "id=id", "rows.jsonl:2: this row has no tests"),
        (with("tests", json!("double(1) == 2")), "id=id", "rows.jsonl:2: the tests assert nothing"),
        (with("tests", json!("assert triple(1)")), "id=id", "the tests use no function"),
        (with("entry_point", json!("triple")), "id=id", "does not define the entry point `triple`"),
        (with("fixed", json!("    return 1")), "id=id", "--map prompt=COLUMN"),
        (with("fixed", json!([1])), "id=id", "the column `fixed` holds a list"),
        (with("title", json!("t")), "id=tests", "is also that of a different row, at line 1"),
        (json!(3), "id=id", "rows.jsonl:2: this is a number"),
    ] {
        let (project, run) = import(&[good.clone(), row], &["--map", map]);
        run.exits(2).says(message);
        assert!(!project.path("records/all.jsonl").exists());
    }
    import(&[json!({"name": 1, "code": ""})], &[]).1.exits(2).says("--map id=COLUMN,fixed=COLUMN,tests=COLUMN");
    import(&[], &[]).1.exits(2).says("no rows");
}

#[test]
fn a_known_layout_alone_earns_no_credit() {
    let row = json!({
        "task_id": "mine/1", "prompt": "def double(x):\n", "canonical_solution": "    return x * 2\n",
        "test": "def check(candidate):\n    assert candidate(1) == 2\n", "entry_point": "double",
    });
    let (project, run) = import(&[json!({"rows": [row]})], &[]);
    run.exits(0).says("no licence for 1 record");
    assert_eq!(project.lines("records/all.jsonl")[0]["provenance"], json!({"origin": "rows.jsonl"}));
}

#[test]
fn real_benchmarks_build_with_their_known_labels() {
    for (file, count, license, fails) in [
        ("humaneval/HumanEval.jsonl.gz", 164, "MIT", false),
        ("humanevalpack/python.jsonl", 164, "MIT", true),
        ("mbpp/mbpp.jsonl", 974, "CC-BY-4.0", false),
    ] {
        let Some(file) = shared_data(file) else { return };
        let project = Project::new();
        project.run(&["import", &file, "--out", "records/all.jsonl"]).exits(0);
        // The endless programs of HumanEvalPack would otherwise take most of the time.
        project.run(&["build", "--timeout", if fails { "1" } else { "30" }]).exits(0);
        let (cases, tasks) = (project.table("cases"), project.table("tasks"));
        assert_eq!((cases.len(), tasks.len()), (count, count));
        for case in &cases {
            let passes: Vec<_> =
                case["stages"].as_array().unwrap().iter().map(|it| it["outcome"] == "passed").collect();
            assert_eq!(
                (&case["license"], passes),
                (&json!(license), if fails { vec![false, true] } else { vec![true] })
            );
        }
        for task in &tasks {
            let shown = format!("{}{}", task["input"], task["target"]);
            assert!(!shown.contains("_tests") && !shown.contains("(candidate"), "{shown}");
        }
    }
}

#[test]
fn tests_may_import_the_code_from_a_solution_module() {
    assert_eq!(
        checks("fixed", DOUBLE, "from solution import (\n    double,\n)\nassert double(1) == 2"),
        json!([[2, 2, true]])
    );
}

#[test]
fn only_an_earlier_import_is_overwritten() {
    let (project, _) = import(&[json!({"id": 1, "fixed": DOUBLE, "tests": "assert double(1) == 2"})], &[]);
    project.run(&["import", "rows.jsonl", "--out", "records/all.jsonl"]).exits(0);
    project.run(&["new", "MINE"]).exits(0);
    let mine = project.read("records/MINE.json");
    project.run(&["import", "rows.jsonl", "--out", "records/MINE.json"]).exits(2).says("no import wrote");
    assert_eq!(project.read("records/MINE.json"), mine);
    project.run(&["import", "rows.jsonl", "--out", "-"]).exits(2).says("name a file");
}

#[test]
fn a_workbook_is_named_as_one() {
    let project = Project::new();
    project.write("rows.XLSX", b"PK\x03\x04");
    project.run(&["import", "rows.XLSX", "--out", "out.jsonl"]).exits(2).says("save the sheet as CSV");
}

#[test]
fn tiers_fail_closed() {
    let row = |marks: Value| {
        let mut row = json!({"id": 1, "code": DOUBLE, "tests": "assert double(1) == 2", "text": "secret"});
        row.as_object_mut().unwrap().extend(marks.as_object().unwrap().clone());
        row
    };
    let map = ["--map", "fixed=code,contract=text"];
    for (marks, message) in [
        (json!({"Visibility": "member"}), "looks like a misspelling of `visibility`"),
        (json!({"memberOnly": {"stages": ["fixed"]}}), "looks like a misspelling of `member_only`"),
        (json!({"member_only": {"stages": ["code"]}}), "write `fixed` under `member_only.stages`"),
        (json!({"member_only": {"fields": ["text"]}}), "write `contract` under `member_only.fields`"),
        (json!({"member_only": {"fields": ["tests"]}}), "part of every program"),
        (json!({"member_only": "fixed"}), "`member_only` is malformed"),
    ] {
        import(&[row(marks)], &map).1.exits(2).says(message);
    }
    import(&[row(json!({"visibility": "member"}))], &[map[0], map[1], "--set", "visibility=public"]).1.exits(2);
    for wrapper in [
        json!({"visibility": "member", "rows": [row(json!({}))]}),
        json!({"Member_Only": {}, "rows": [row(json!({"task_id": 1}))]}),
    ] {
        import(&[wrapper], &map).1.exits(2).says("is set on the object that holds this list");
    }
    for column in ["visibility", "Visibility"] {
        let (project, _) = import(&[row(json!({column: " "}))], &["--map", &format!("{},visibility={column}", map[1])]);
        project.run(&["build"]).exits(1).says("every sound record is withheld");
    }
    // A table gives these for a row that withholds nothing of its own.
    for member_only in [json!(null), json!({"stages": null, "fields": null})] {
        let project = built(&[row(json!({"member_only": member_only, "notes": "canary"}))], &map);
        assert!(!project.table("cases")[0].to_string().contains("canary"));
    }
}

#[test]
fn a_program_marks_its_sections_with_a_tag_that_the_row_cannot_hold() {
    let lookalike = "# _tests: code; lines of the prompt: 9\nNOTE = '''\ndef _tests_harness() -> object:\n\
                     with _tests_harness() as _tests:\n'''\n";
    let code = format!("{lookalike}def double(x):\n    return x * 2 + 0 * len(NOTE)\n");
    let project = built(&[json!({"id": 1, "fixed": code, "tests": "assert double(1) == 2"})], &[]);
    let target = project.table("tasks")[0]["target"].as_str().unwrap().replace("\n\n", "\n");
    assert_eq!(target, code.split_once('\n').unwrap().1);
}
