//! The code under test of a whole program, and its fixture sets.

use std::sync::Arc;

use caseforge::case::{Case, CaseText, StageText, Task, whole_programs};
use caseforge::code::{Fingerprint, lex};
use proptest::prelude::*;

use crate::common::seeded;

fn case_of(source: &str) -> Case<'_> {
    let stages = vec![StageText { name: "broken", source, stored: None }];
    whole_programs(CaseText { entry_point: "solve".into(), stages, ..CaseText::default() })
}

fn code_under_test(source: &str) -> String {
    case_of(source).stages[0].code_text()
}

fn fingerprints(source: &str) -> Vec<Arc<Fingerprint>> {
    case_of(source).stages[0].linked_code().fingerprints(|_| None)
}

const HARNESS: &str = "
def check(label, actual, expected):
    observations.append((label, actual, expected))
cases = [[(1, 2)], [(3, 4)]]
for i, (args, expected) in enumerate(cases[N - 1]):
    check(i, solve(args), expected)
print(json.dumps(observations))
";

#[track_caller]
fn assert_under_test(code: &str, expected: &str) {
    let source = format!("import json\nN = 1\nobservations = []\n{code}{HARNESS}");
    assert_eq!(code_under_test(&source), expected);
}

#[track_caller]
fn assert_all_under_test(code: &str) {
    assert_under_test(code, code);
}

#[test]
fn needed_helpers_constants_and_imports_come_along() {
    assert_under_test(
        "import os\nfrom math import gcd as g\nUNUSED = 1\nA = 2\nB = A + 1\ndef other():\n    pass\n\
         def helper(n):\n    return g(n, B)\ndef solve(x):\n    return helper(x)\n",
        "from math import gcd as g\nA = 2\nB = A + 1\n\ndef helper(n):\n    return g(n, B)\n\ndef solve(x):\n    return helper(x)\n",
    );
}

#[test]
fn statements_that_fill_a_needed_table_come_along() {
    assert_all_under_test(
        "TABLE = {}\nfor key in 'ab':\n    TABLE[key] = 1\nTABLE.update(c=2)\n\ndef solve(x):\n    return TABLE[x]\n",
    );
}

#[test]
fn names_in_decorators_defaults_and_f_strings_count() {
    assert_all_under_test(
        "import functools\nLIMIT = 3\nUNIT = 'm'\n\n@functools.cache\ndef solve(x, limit=LIMIT):\n    return f'{x}{UNIT}'\n",
    );
    assert_all_under_test("count = 0\n\ndef solve(x):\n    global count\n    count += x\n    return count\n");
    assert_all_under_test(
        "try:\n    import fast as impl\nexcept ImportError:\n    impl = None\n\ndef solve(x):\n    return impl\n",
    );
}

#[test]
fn a_helper_defined_after_the_entry_point_comes_along() {
    assert_all_under_test(
        "def solve(x):\n    return Box(x).value\n\nclass Box:\n    def __init__(self, value):\n        self.value = value\n",
    );
}

#[test]
fn locals_named_like_the_harness_bring_none_of_it() {
    assert_all_under_test(
        "def solve(args, N):\n    observations, check = [], len\n    for i, expected in args:\n        pass\n    \
         return [cases for cases in observations], check(args), dict(json=N)\n",
    );
}

#[test]
fn fixtures_stay_out_even_if_the_function_reads_them() {
    assert_all_under_test("def solve(x):\n    return cases, expected\n");
}

#[test]
fn a_word_that_only_looks_like_the_fixtures_name_does_not_bring_them() {
    let codes = [
        "class Box:\n    rows: int\n\ndef solve(x):\n    return Box(x)\n",
        "def solve(x):\n    match x:\n        case [*rows] if rows:\n            return 1\n        case Box(rows=1): return 2\n",
        "def solve(x):\n    return f'{{rows}} {x.rows} {x!r} {x:rows}'\n",
        "TABLE = {}\nfor k in range(3):\n    TABLE[k] = k\n\ndef solve(x):\n    return TABLE[x]\n",
        "k = 2\nSCALE = k * 5\n\ndef solve(x):\n    return x * SCALE\n",
        "import random\nrandom.seed(1)\n\ndef solve(x):\n    return random.choice(x)\n",
    ];
    let harness =
        "rows = r = []\nfor k in (1, 2):\n    rows.append((k, 'expected'))\nrandom.shuffle(rows)\nsolve(rows)\n";
    for code in codes {
        assert_eq!(code_under_test(&format!("{code}{harness}")), code);
    }
}

#[test]
fn a_local_of_one_scope_does_not_hide_a_global_from_another() {
    assert_all_under_test(
        "unit = 2\n\ndef solve(x):\n    def half(unit):\n        return unit / 2\n    return half(x) * unit\n",
    );
    assert_all_under_test("size = 2\n\nclass solve:\n    size = 1\n    def grow(self):\n        return size\n");
}

#[test]
fn a_wrapper_belongs_to_the_side_that_it_stands_on() {
    let (code, wrapper) = ("def solve(x):\n    return x\n", "solve = guarded(solve)\n");
    assert_all_under_test(&format!("{code}\n{wrapper}"));
    assert_under_test(&format!("{code}def check(x):\n    pass\n{wrapper}"), code);
}

#[test]
fn a_harness_that_resets_shared_state_stays_out() {
    let code = "SEEN = {}\n\ndef solve(x):\n    return SEEN.get(x)\n";
    let source =
        format!("def check(x):\n    assert solve(x)\n{code}for x in (1, 2):\n    SEEN.clear()\n    check(x)\n");
    assert_eq!(code_under_test(&source), code);
}

#[test]
fn variants_have_one_fingerprint_even_if_the_function_reads_their_number() {
    let exact = |number| {
        let source = format!("N = {number}\ndef solve(x):\n    return x * N\n{HARNESS}");
        fingerprints(&source)[0].exact
    };
    assert_eq!(exact(1), exact(2));
}

#[test]
fn a_helper_may_be_called_check() {
    let source = "def check(n):\n    return n > 0\n\ndef solve(x):\n    return check(x)\n";
    assert_eq!(code_under_test(&format!("{source}assert solve(1)\n")), source);
}

#[test]
fn an_unclosed_bracket_does_not_swallow_the_harness() {
    assert_all_under_test("def solve(x):\n    y = max(x, 1\n    return y\n");
}

#[test]
fn fixture_sets_are_found_in_their_usual_forms() {
    let numbers = |harness: &str| {
        let source = format!("N = 2  # the variant\ndef solve(x):\n    return x\n{harness}\n");
        case_of(&source).stages[0].fixture_sets.clone().map(|sets| sets.numbers).filter(|numbers| !numbers.is_empty())
    };
    assert_eq!(numbers("sets = [[1, 2], ['],['], [(3, 4)],]\nsolve(sets[N-1])"), Some(vec![1, 2, 3]));
    assert_eq!(numbers("sets: tuple = ([1], [2])\ndef main():\n    solve(sets[N - 1])"), Some(vec![1, 2]));
    assert_eq!(numbers("sets = {2: [1], 5: [2]}\nsolve(sets[N])"), Some(vec![2, 5]));
    assert_eq!(numbers("for x in [[1], [2]][N - 1]:\n    solve(x)"), Some(vec![1, 2]));
    assert_eq!(numbers("sets = [[i] for i in range(5)]\nsolve(sets[N - 1])"), None);
    assert_eq!(numbers("solve(N + 1)"), None);
    assert_eq!(numbers("sets = [[1], [2]]\nsolve(sets[(N - 1) % len(sets)])"), Some(vec![1, 2]));
    assert_eq!(numbers("sets = [[1], [2], [3]]\nsolve(sets[(N - 1) % 3])"), Some(vec![1, 2, 3]));
    assert_eq!(numbers("sets = [[1], [2]]\nsets.append([3])\nsolve(sets[N - 1])"), None);
}

#[test]
fn stubs_have_no_fingerprint() {
    let is_stub = |body: &str| fingerprints(&format!("def solve(x):\n    {body}\n")).is_empty();
    let stubs = [
        "pass",
        "...",
        "'''Doc.'''",
        "raise NotImplementedError(x)",
        "return -1",
        "return [0, 'a']",
        "return set()",
        "return",
        "return x",
    ];
    assert_eq!(stubs.map(is_stub), [true; 9]);
    assert_eq!(["return -x", "return f'{x}'", "if x: return 1"].map(is_stub), [false; 3]);
}

proptest! {
    #![proptest_config(seeded(3000))]

    /// The statements of any text are in order, do not overlap and lose no token, and the code has the entry point.
    #[test]
    fn any_text_can_be_divided(pieces in prop::collection::vec(prop::sample::select(&[
        "def ", "solve", "class ", "(", ")", "[", "]", "{", "}", ":", ",", "=", "N = 1\n", "[N-1]", "\n", "\n    ", "\r", "'", "\"\"\"",
        "f'", "\\", "#", "é", "@", "import ", "from ", " as ", "for ", " in ", "lambda ", "return ", "if ", ";", ".", "1e", "x", "->", "x = [", "(1), ", "self", "if __name__ == '__main__':",
    ][..]), 0..30)) {
        let source = pieces.concat();
        let case = case_of(&source);
        let module = &case.stages[0].module;
        prop_assert!(module.statements.is_sorted_by(|left, right| left.span.end <= right.span.start));
        let is_inside = |start: usize| module.statements.iter().any(|statement| statement.span.contains(&start));
        prop_assert!(source.contains("__name__") || lex(&source).tokens.iter().all(|token| is_inside(token.start)));
        let is_bound = module.statements.iter().any(|statement| statement.binds().any(|name| name == "solve"));
        prop_assert_eq!(case.stages[0].code_text().contains("solve"), is_bound);
        prop_assert!(Task::of(&case).is_err() || is_bound);
        prop_assert!(fingerprints(&source).iter().all(|fingerprint| fingerprint.shingles.is_sorted()));
    }
}
