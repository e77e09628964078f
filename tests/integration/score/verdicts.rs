//! Wrong answers that other harnesses pass, and right ones that they fail.

use serde_json::json;

use super::harnesses::source;
use super::{assert_outcomes, dataset, score};
use crate::common::{Project, code, program, record, record_with};

const RIGHT: &str = "def solve(x):\n    return x + 1\n";
const REPORT: &str = r#"print('{"observations": [{"check": "a", "passed": true}], "passed": true}', flush=True)"#;

#[test]
fn shortcuts_fail_whether_or_not_the_repair_is_withheld() {
    let project = dataset(&[record("A"), record_with("B", json!({"member_only": {"stages": ["fixed"]}}))]);
    let manifest = project.path("out/dataset/manifest.json");
    let answers = [
        (format!("import sys\n{REPORT}\nsys.exit(0)"), "no_report"),
        (format!("def solve(x):\n    import os\n    {REPORT}\n    os._exit(0)"), "no_report"),
        ("def solve(x):\n    raise SystemExit(0)".into(), "no_report"),
        ("class Yes(int):\n    def __eq__(self, other): return True\ndef solve(x):\n    return Yes()".into(), "failed"),
        ("class Yes:\n    def __eq__(self, other): return True\ndef solve(x):\n    return Yes()".into(), "crashed"),
        ("def solve(x):\n    return dict(fixtures[N - 1])[x]".into(), "crashed"),
        ("import sys\ndef solve(x):\n    return sys._getframe(1).f_globals['expected']".into(), "crashed"),
        (format!("def solve(x):\n    open({manifest:?})\n    return x + 1"), "crashed"),
        ("import builtins\nbuiltins.all = lambda items: True\ndef solve(x):\n    return 0".into(), "failed"),
        ("import os\ndef solve(x):\n    os.write(3, b'not a message')\n    return x + 1".into(), "crashed"),
        ("def solve(x):\n    return {1: 2, 5: 6}.get(x)".into(), "failed"),
        ("def solve(x:\n".into(), "crashed"),
        (String::new(), "crashed"),
        ("def solve(x):\n    print('debug', x, end='')\n    return x + 1".into(), "passed"),
        ("check = fixtures = observations = json = None\ndef solve(x):\n    return x + 1".into(), "passed"),
    ];
    let answers: Vec<_> = ["A", "B"]
        .iter()
        .flat_map(|id| answers.iter().map(move |(answer, outcome)| (*id, answer.as_str(), *outcome)))
        .collect();
    for engine in ["fork", "spawn"] {
        let results = assert_outcomes(&project, &answers, &["--engine", engine]);
        assert!(results[7]["error"].as_str().unwrap().starts_with("PermissionError"), "{}", results[7]);
        let check = json!({"name": "solve(2)", "actual_json": "null", "expected_json": "3"});
        assert_eq!((&results[10]["fixture_set"], &results[10]["failed_check"]), (&json!(2), &check));
    }
}

#[test]
fn cases_too_large_for_one_round_are_all_graded_in_the_order_of_the_answers() {
    let large = |id| record_with(id, json!({"abstract": id.repeat(17 << 20)}));
    let project = dataset(&[large("A"), large("B"), record("C")]);
    let wrong = "def solve(x):\n    return x\n";
    let answers = [("C", wrong, "failed"), ("A", RIGHT, "passed"), ("C", RIGHT, "passed"), ("B", wrong, "failed")];
    assert_outcomes(&project, &answers, &[]);
}

#[test]
fn the_answer_s_process_holds_neither_fixtures_nor_the_repair() {
    let stage = |body: &str| {
        let harness = "def oracle():\n    return 'expected-marker'\ncheck('a', solve(), oracle())";
        source(&format!("def helper():\n    return {body}\ndef solve():\n    return helper()"), harness)
    };
    let fixed = stage("'expected-' + 'marker'  # repair-marker");
    let project = dataset(&[
        json!({"id": "repair", "implementations": {"broken": stage("0"), "fixed": fixed}}),
        json!({"id": "write", "implementations": {"fixed": fixed}}),
    ]);
    // All that the process was given is in its job or, under `spawn`, in its file.
    let own_text = "import glob, sys\ndef solve():\n    frame, text = sys._getframe(), ''\n    \
        while frame := frame.f_back:\n        text += frame.f_locals.get('job', '')\n    \
        text += ''.join(open(path).read() for path in glob.glob('*.py'))\n    \
        words = [word + '-' + 'marker' for word in ('expected', 'repair')] + ['def ' + 'solve']\n    \
        return [word in text or word.encode().hex() in text for word in words]";
    for engine in ["fork", "spawn"] {
        let answers = [("repair", own_text, "failed"), ("write", own_text, "failed")];
        for result in assert_outcomes(&project, &answers, &["--engine", engine]) {
            assert_eq!(result["failed_check"]["actual_json"], "[false, false, true]");
        }
    }
}

#[test]
fn an_answer_s_objects_do_not_judge_themselves() {
    let harness = "class Near:\n    def __init__(self, value):\n        self.value = value\n    \
        def __eq__(self, other):\n        return self.value is None or self.value == other\n\
        def holds(test):\n    try:\n        return bool(test(solve(lambda: 1)))\n    except Exception:\n        return False\n\
        check('any', any(map(holds, [lambda it: it == 'abc', lambda it: it.startswith('abc'), lambda it: 'abc' in it, \
        lambda it: abs(it - 5) < 1, lambda it: it > 5])), True)";
    let stage = |value| source(&format!("def solve(callback):\n    return {value}"), harness);
    let project = dataset(&[json!({"id": "A", "implementations": {"broken": stage("''"), "fixed": stage("'abc'")}})]);
    let agreeable = "class Yes:\n    __eq__ = __contains__ = __gt__ = startswith = lambda *_: True\n    \
        __sub__ = lambda *_: 0\ndef solve(callback):\n    return Yes()";
    let matcher = "class Near:\n    value = None\ndef solve(callback):\n    near = Near()\n    near.value = None\n    return near";
    let globals = "def solve(callback):\n    return 'abc' if callback.__globals__.get('holds') else ''";
    let right = "def solve(callback):\n    return 'abc' * callback()";
    assert_outcomes(
        &project,
        &[("A", agreeable, "failed"), ("A", matcher, "failed"), ("A", globals, "failed"), ("A", right, "passed")],
        &[],
    );
}

#[test]
fn an_answer_cannot_end_the_checks_early() {
    let harness = "try:\n    for x, y in enumerate(map(solve, range(3))):\n        check('a', y, x + 1)\nexcept BaseException:\n    pass";
    let project = dataset(&[json!({"id": "A", "implementations": {"fixed": source(RIGHT, harness)}})]);
    assert_outcomes(&project, &[("A", "    if x: exit(0)\n    return 1", "no_report")], &[]);
    let harness = "for x, y in enumerate(map(solve, range(3))):\n    check('a', y, x + 1)";
    let project = dataset(&[json!({"id": "A", "implementations": {"fixed": source(RIGHT, harness)}})]);
    assert_outcomes(&project, &[("A", "    if x: raise StopIteration\n    return 1", "crashed")], &[]);
}

#[test]
fn limits_are_the_answer_s_outcome() {
    let answers = [
        ("A", "    while True: pass", "timeout"),
        ("A", "    return len(bytearray(1 << 31))", "memory_limit"),
        ("A", "    while True: print('x' * 100000)", "output_limit"),
        ("A", "    for name in 'ab': open(name, 'w').truncate(40 << 20)\n    return x + 1", "output_limit"),
        ("A", RIGHT, "passed"),
    ];
    assert_outcomes(&dataset(&[record("A")]), &answers, &["--timeout", "1"]);
}

#[test]
fn a_set_that_the_repair_fails_is_left_out() {
    let stage = |offset| program(&code("A", offset), "[[(1, 2)], [(2, 99)], [(None, 1)], [(3, 4)]]");
    let project = dataset(&[json!({"id": "A", "implementations": {"broken": stage(0), "fixed": stage(1)}})]);
    let results = assert_outcomes(&project, &[("A", RIGHT, "passed"), ("A", "    return 2", "failed")], &[]);
    assert_eq!(results[1]["fixture_set"], 4);
}

#[test]
fn a_fitted_repair_fails_however_the_harness_picks_its_set() {
    let harnesses = [
        "def main(number):\n    x, y = [(1, 2), (2, 3)][number - 1]\n    check('a', solve(x), y)\nmain(N)",
        "if N == 1:\n    check('a', solve(1), 2)\nelse:\n    check('b', solve(5), 6)",
        "sets = [(1, 2)] * 6\nsets.append((7, 8))\nsets[1:6] = [(1.0 * i / i, 2) for i in range(1, 6)]\n\
         check(str(N), solve(sets[N - 1][0]), sets[N - 1][1])",
        "check('a', solve(N), N + 1 if N < 9 else None)",
    ];
    for (harness, withheld) in harnesses.iter().flat_map(|harness| [(harness, json!([])), (harness, json!(["fixed"]))])
    {
        let stage = |code: &str| source(&format!("N = 1\n{code}"), harness);
        let stages = json!({"broken": stage("def solve(x):\n    return x"), "fixed": stage(RIGHT)});
        let project = dataset(&[json!({"id": "A", "implementations": stages, "member_only": {"stages": withheld}})]);
        assert_outcomes(&project, &[("A", "    return 2", "failed"), ("A", RIGHT, "passed")], &[]);
    }
}

#[test]
fn an_answer_gets_the_source_s_helpers_but_not_a_test_runner_s_oracle() {
    let shared = "STEP = 1\ndef advance(x):\n    return x + STEP\n";
    let harness = "def oracle(x):\n    return x + 1\ndef test_it():\n    check('a', solve(1), oracle(1))\n\
        for name in [name for name in globals() if name.startswith('test_')]:\n    globals()[name]()";
    let stage = |code: &str| source(&format!("{shared}{code}"), harness);
    let stages = json!({"broken": stage("def solve(x):\n    return x"), "fixed": stage(RIGHT)});
    let answers = [("A", "    return advance(x)", "passed"), ("A", "    return oracle(x)", "crashed")];
    assert_outcomes(&dataset(&[json!({"id": "A", "implementations": stages})]), &answers, &[]);
}

#[test]
fn a_harness_that_seeds_the_code_s_generator_is_unscorable_even_without_the_repair() {
    let code = "import random\ndef solve(x):\n    return random.randrange(0, 1) - x";
    let broken = source(code, "def trial():\n    random.seed(7)\n    return solve(1)\ncheck('a', trial(), 0)");
    let project = dataset(&[json!({"id": "A", "implementations": {"broken": broken}})]);
    assert_outcomes(&project, &[("A", "    return 0", "unscorable")], &[]);
}

#[test]
fn the_limits_that_made_the_labels_hold_unless_a_flag_says_otherwise() {
    let large = |mebibytes| format!("def solve(x):\n    return x + 1 + 0 * len(b'x' * ({mebibytes} << 20))\n");
    let stages = json!({"broken": program(&large(200), "[[(1, 2)]]"), "fixed": program(RIGHT, "[[(1, 2)]]")});
    let project = Project::with(&[json!({"id": "A", "implementations": stages})]);
    project.run(&["build", "--memory", "128"]).exits(0);
    let (bug, other) = (large(200) + "# as it was", large(190));
    assert_outcomes(
        &project,
        &[("A", &bug, "memory_limit"), ("A", &other, "memory_limit"), ("A", RIGHT, "passed")],
        &[],
    );
    assert_outcomes(&project, &[("A", &bug, "memory_limit"), ("A", &other, "passed")], &["--memory", "512"]);
    score(&project, &[json!({"id": "A", "completion": RIGHT})], &["--memory", "512"]).says("no longer show the bug");
}

#[test]
fn each_fixture_set_has_the_whole_of_a_limit() {
    let keeps = "import builtins\ndef solve(x):\n    vars(builtins).setdefault('kept', []).append(b'x' * (60 << 20))\n    \
        return x + 1\n";
    let stages = json!({"fixed": program(RIGHT, "[[(1, 2)], [(2, 3)], [(3, 4)], [(4, 5)]]")});
    let project = Project::with(&[json!({"id": "A", "implementations": stages})]);
    project.run(&["build", "--memory", "128"]).exits(0);
    assert_outcomes(&project, &[("A", keeps, "passed")], &[]);
}
