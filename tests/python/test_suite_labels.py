"""What each kind of suite makes of a stage, and which records are refused."""

import json
from venv import create

import pytest
from cases_in_parts import (
    ASSERTS,
    BROKEN,
    FIXED,
    RUN,
    build,
    calls,
    case,
    code,
    files,
    rows,
    stdio,
    write_lines,
)
from small_records import record as whole_program

SUM = "print(sum(map(int, input().split())))\n"
SUMS = stdio(("1 2\n", "3\n"), ("5\n", "5\n"))
UNITTEST = """
    import unittest
    from solution import *
    class Doubling(unittest.TestCase):
        def test_small(self):
            self.assertEqual(double(2), 4)
        def test_many(self):
            for x in (2, 3, 4):
                with self.subTest(x):
                    self.assertEqual(double(x), 2 * x)
        @unittest.skip("later")
        def test_skipped(self):
            self.fail()
        @unittest.expectedFailure
        def test_known(self):
            self.fail()
    if __name__ == "__main__":
        unittest.main()
"""
PYTEST = """
    import pytest
    from solution import double
    @pytest.mark.parametrize("x", [2, 3])
    def test_each(x, factor, tmp_path):
        assert double(x) == factor * x
    @pytest.mark.xfail
    def test_known():
        assert double(1) == 3
    class TestGroup:
        def test_raises(self):
            with pytest.raises(TypeError):
                double(None)
"""
ONE_TEST = "from solution import double\ndef test_it():\n  assert double(3) == 6"
CONFTEST = "import pytest\n@pytest.fixture\ndef factor():\n    return 2\n"
EITHER_ROOT = "import sys\nx, _, root = (int(open(path).read()) for path in sys.argv[1:])\nsys.exit(root * root != x)\n"
HUGE = "def many(n):\n    return list(range(n{}))\n"

# By id: the record, the outcome of `broken`, and whether it passes each check.
KEPT = {
    "each assertion is a check": (case(), "failed", "+-"),
    "check gets the entry point": (case(code("def check(f):\n  assert f(3) == 6\n  assert f(2) == 4")), "failed", "-+"),
    "test functions are called": (
        case(code("def test_it():\n  assert double(3) == 6\n  assert False or 1")),
        "failed",
        "-",
    ),
    "the main block of test code runs": (
        case(code("if __name__ == '__main__':\n  assert double(3) == 6")),
        "failed",
        "-",
    ),
    "the main block of the code does not": (
        case(broken=BROKEN + "if __name__ == '__main__':\n  input()"),
        "failed",
        "+-",
    ),
    "tests may catch a failed assertion": (
        case(code("try:\n  assert double(3) == 5\nexcept AssertionError:\n  pass\nassert double(3) == 6")),
        "failed",
        "+-",
    ),
    "an exception ends the tests": (case(code("assert True\n1 / (double(3) - 5)\nassert True")), "failed", "+-"),
    "unittest": (case(files(UNITTEST)), "failed", "-+"),
    "a file of assertions": (
        case(files("import solution\nassert solution.double(3) == 6", helper="1 / 0")),
        "failed",
        "-",
    ),
    "a function under test is no test": (
        case(
            files("from solution import test_it\nassert test_it(3)"), "def test_it(x): pass", "def test_it(x): return x"
        ),
        "failed",
        "-",
    ),
    "pytest": (case(files(PYTEST, conftest=CONFTEST)), "failed", "+-+"),
    "a built-in fixture needs pytest": (
        case(files("from solution import double\ndef test_it(capsys):\n  assert double(3) == 6")),
        "failed",
        "-",
    ),
    "a module may hide a standard one": (
        case(files("from random import double\nassert double(3) == 6"), module="random"),
        "failed",
        "-",
    ),
    "a stage overlays the shared files": (
        case(
            code("assert double(3) == 6"),
            *({"solution.py": "from base import double", "k.py": f"K = {k}"} for k in (3, 2)),
            files={"k.py": "K = 0", "base.py": "from k import K\ndouble = lambda x: K * x"},
        ),
        "failed",
        "-",
    ),
    "test code and a syntax error": (case(broken="def double(x:\n"), "compile_error", ""),
    "pytest and a syntax error": (case(files(PYTEST, conftest=CONFTEST), "def double(x:\n"), "compile_error", ""),
    "conftest and a syntax error": (
        case(files(PYTEST, conftest=f"import solution\n{CONFTEST}"), "def double(x:\n"),
        "compile_error",
        "",
    ),
    "a program and a syntax error": (case(SUMS, "print(\n", SUM), "compile_error", ""),
    "a syntax error at run time is a crash": (case(SUMS, "eval('(')", SUM), "crashed", "--"),
    "an early exit is a crash": (case(broken="import os\nos._exit(0)"), "crashed", ""),
    "pipes are real": (
        case(SUMS, "print(3)", "import sys\nprint(sum(map(int, open(0, 'rb').read().split())))"),
        "failed",
        "+-",
    ),
    "right output and a non-zero exit": (case(SUMS, SUM + "exit(3)", SUM), "crashed", "--"),
    "a loop ends the suite": (case(SUMS, "while True: pass", SUM), "timeout", "-"),
    "nan is within no tolerance": (
        case(stdio(("", "0.5"), tolerance=1e-6), "print('nan')", "print(0.5000001)"),
        "failed",
        "-",
    ),
    "a checker allows several outputs": (
        case(stdio(("9", "3"), checker=EITHER_ROOT), "print('x')", "print(-3)"),
        "failed",
        "-",
    ),
    "a tuple is no list": (
        case(calls(("[1]", "(1, {2})")), "def f(x): return [1, {2}]", "def f(x): return (1.0, {2})"),
        "failed",
        "-",
    ),
    "fixed gives the expected values": (case(calls(("(2,)",), ("3",), ("[1.5]", "3"))), "failed", "+--"),
    "integers have no tolerance": (
        case(
            calls(("()", "[0.5, 10000000]"), tolerance=1e-6),
            "def f(): return [.5, 10000001]",
            "def f(): return [.5000001, 10**7]",
        ),
        "failed",
        "-",
    ),
    "values without a literal": (
        case(calls(("(float('inf'), nan)", "[inf, nan]")), "def f(*a): return iter(a)", "def f(*a): return list(a)"),
        "failed",
        "-",
    ),
    "a huge value": (case(calls(("200000",)), HUGE.format(" - 1"), HUGE.format("")), "failed", "-"),
    "each call has the whole limit": (
        case(
            calls(*[("0.3", "0")] * 5, ("9", "1")),
            *(
                f"import time\ndef f(s):\n  end = time.process_time() + {seconds}\n"
                "  while time.process_time() < end: pass\n  return int(s > 1)"
                for seconds in ("s", "0")
            ),
        ),
        "timeout",
        "+++++-",
    ),
    "a large integer is not its float": (
        case(
            calls(("()", "[500000001500000001]")),
            "def f(): return [500000001500000001.0]",
            "def f(): return [500000001500000001]",
        ),
        "failed",
        "-",
    ),
    "nested test classes": (
        case(code("class TestA:\n class TestB:\n  def test(self): assert double(3) == 6")),
        "failed",
        "-",
    ),
    "load_tests": (
        case(
            files("""
            '>>> double(3)\\n6'
            import doctest
            from solution import double
            def load_tests(loader, tests, pattern):
                return doctest.DocTestSuite(__name__)
        """)
        ),
        "failed",
        "-",
    ),
    "pytest finds tests by its settings": (
        case({"files": {"pytest.ini": "[pytest]\npython_files = check_*.py", "check_it.py": ONE_TEST}}),
        "failed",
        "-",
    ),
    "the main block of a test file runs": (
        case(
            files("import sys, solution\nif __name__ == '__main__':\n  assert solution.double(3) == 6\n  sys.exit(0)")
        ),
        "failed",
        "-",
    ),
    "tests as a package": (
        case(
            files(
                "import pytest\nfrom .inner import test_it\nfrom tests.inner import double", inner=ONE_TEST, __init__=""
            )
        ),
        "failed",
        "-",
    ),
    "a helper that asserts": (
        case(code("import unittest\nunittest.TestCase().assertEqual(double(3), 6)")),
        "failed",
        "-",
    ),
    "a patch beside a fixture": (
        case(
            files(
                "from unittest import mock\nimport solution\n@mock.patch('os.sep')\ndef test_it(_, cache):\n"
                "  assert solution.double(3) == 6"
            )
        ),
        "failed",
        "-",
    ),
    "a whole program with suites": ({**whole_program("W"), "suites": {"more": calls(("7",))}}, "failed", "---"),
}

HIDDEN = {"tests": ASSERTS, "hidden": calls(("5", "10"))}

# By id: the record, the reason, and some of the message.
REJECTED = {
    "no suite": ({**case(), "suites": {}}, "malformed", "no suite"),
    "two kinds": (case({**ASSERTS, **calls(("1",))}), "malformed", "exactly one of"),
    "a misspelt option": (case(stdio(("", ""), tolerence=1)), "malformed", "unknown key `tolerence`"),
    "a misspelt field": (case(Module="a"), "misspelt_key", "`module`"),
    "a path outside": (case(files={"../x.py": ""}), "malformed", "lead out"),
    "a file that is a folder": (case(files={"a": "", "a/b.py": ""}), "malformed", "a file too"),
    "no main file": (case(fixed={"a.py": FIXED, "b.py": ""}), "malformed", "which file"),
    "mixed stages": (
        {**case(), "implementations": {"broken": {"code": ""}, "fixed": {"source": ""}}},
        "malformed",
        "other stages",
    ),
    "an unknown language": (case(language="COBOL"), "malformed", "COBOL"),
    "arguments that are not text": (case({"calls": [{"args": [1]}]}), "malformed", "calls[0].args"),
    "arguments that are no literal": (case(calls(("x y", "1")), fixed=None), "no_report", "not a Python literal"),
    "text without its quotes": (case(calls(("1", "two")), fixed=None), "no_report", "needs its quotes"),
    "nothing gives the expected values": (case(calls(("1",)), fixed=None), "no_report", "no `fixed`"),
    "fixed raises for its own value": (case(calls(("None",))), "fixed_fails", "TypeError"),
    "two functions and no entry point": (
        case(calls(("1",)), fixed=FIXED + "def g(): pass"),
        "no_report",
        "entry_point",
    ),
    "no check runs": (case(code("def helper():\n  assert double(3) == 6")), "no_report", "no test ran"),
    "no file is a test": (case(files(checks="assert False")), "no_report", "test*.py"),
    "tests that do not compile": (case(code("assert ("), fixed=None), "no_report", "does not compile"),
    "a checker that does not compile": (
        case(stdio(("", ""), checker="("), "", None),
        "no_report",
        "checker cannot run",
    ),
    "a missing module": (case(broken="def double(x):\n  import absent_module"), "missing_module", "absent_module"),
    "a refused call": (case(broken="def double(x):\n  open('/etc/caseforge-test', 'w')"), "sandbox_refusal", "denied"),
    "the order of a set": (
        case(calls(("()",)), "def f(): pass", "def f(): return list(set('abcdefgh'))"),
        "flaky",
        "tests",
    ),
    "a bug that no suite shows": (case(code("assert double(2) == 4")), "unexpected_pass", "broken"),
    "an unlisted hidden suite": ({**case(), "suites": HIDDEN}, "malformed_member_only", "would be published"),
    "a suite listed as a stage": (case(member_only={"stages": ["tests"]}), "malformed_member_only", "under `suites`"),
    "a suite nearly listed": (case(member_only={"suites": ["Tests"]}), "malformed_member_only", "has `tests`"),
    "a suite listed as text": (case(member_only={"suites": "tests"}), "malformed_member_only", "list of text"),
    "withheld shared files": (
        case(files={"a": ""}, member_only={"fields": ["files"]}),
        "malformed_member_only",
        "files",
    ),
    "hidden suites under a misspelt key": (
        {**whole_program("M"), "Suites": HIDDEN, "member_only": {"suites": ["hidden"]}},
        "misspelt_key",
        "`suites`",
    ),
}


@pytest.fixture(scope="module")
def built(caseforge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    records = {id: {**expected[0], "id": id} for id, expected in {**KEPT, **REJECTED}.items()}
    result = build(caseforge, folder, records, "--keep-going", "--timeout", "1", "--tier", "member")
    return folder, {rejection["id"]: rejection for rejection in result["rejections"]}


@pytest.mark.parametrize("id", KEPT)
def test_a_stage_gets_its_outcome_and_checks(built, id):
    folder, rejections = built
    assert rejections.get(id) is None
    [row] = [row for row in rows(folder, "cases") if row["id"] == id]
    checks = [check for check in rows(folder, "checks") if (check["id"], check["stage"]) == (id, "broken")]
    assert (row["stages"][0]["outcome"], "".join("-+"[check["passed"]] for check in checks)) == KEPT[id][1:]
    assert len(row["suites"][-1]["returned_json"]) < 1000


@pytest.mark.parametrize("id", REJECTED)
def test_a_faulty_record_is_rejected(built, id):
    rejection = built[1][id]
    assert rejection["reason"] == REJECTED[id][1] and REJECTED[id][2] in rejection["message"], rejection


def test_fresh_interpreters_replay_what_forks_stored(caseforge, built):
    folder, _ = built
    audit = ["audit", folder / "dataset", "--records", folder / "records.jsonl"]
    caseforge(*audit)
    caseforge("audit", folder / "dataset", "--replay", "--engine", "spawn", "--timeout", "1", *RUN)


def test_a_missing_pytest_is_our_error(caseforge, tmp_path):
    create(tmp_path / "bare", symlinks=True)
    bare = ["--python", tmp_path / "bare/bin/python"]
    caseforge("verify", write_lines(tmp_path / "a.jsonl", [{"id": "A", **case(files(UNITTEST))}]), *bare)
    path = write_lines(tmp_path / "b.jsonl", [{"id": "B", **case(files(PYTEST, conftest=CONFTEST))}])
    assert "pip install pytest" in caseforge("verify", path, *bare, code=2).stderr


def test_a_suite_that_another_record_withholds_is_not_published(caseforge, tmp_path):
    records = {
        "A": {**case(), "suites": HIDDEN, "member_only": {"suites": ["hidden"]}},
        "B": case(HIDDEN["hidden"]),
    }
    [rejection] = build(caseforge, tmp_path, records, code=1)["rejections"]
    assert (rejection["id"], rejection["reason"]) == ("B", "discloses_suite")
    assert build(caseforge, tmp_path, records, "--tier", "member")["records"]["kept"] == 2


MERGE = """
def merge(spans):
    merged = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged
"""


def test_a_withheld_repair_is_found_among_other_code(caseforge, tmp_path):
    touching = calls(("([[1, 2], [2, 3]],)", "[[1, 3]]"))
    secret = case(touching, MERGE.replace("<=", "<"), MERGE, member_only={"stages": ["fixed"]}, contract="a")
    driver = "print(merge(eval(input())))"
    others = {
        "beside another function": case(broken=BROKEN + MERGE, fixed=FIXED + MERGE, contract="b"),
        "under a driver": case(stdio(("[[1, 2]]", "[[1, 2]]")), "", MERGE + driver, contract="c"),
        "shared": case(files={"lib.py": MERGE}, contract="d"),
        "as an oracle": case(code(MERGE.replace("merge(", "oracle(") + ASSERTS["code"]), contract="e"),
    }
    rejections = build(caseforge, tmp_path, {"secret": secret, **others}, code=1)["rejections"]
    assert {it["id"]: it["reason"] for it in rejections} == dict.fromkeys(others, "discloses_repair")
    build(caseforge, tmp_path, {"secret": secret, **dict(list(others.items())[:2])}, "--tier", "member")
    assert len({row["split_group"] for row in rows(tmp_path, "cases")}) == 1


def test_a_whole_program_keeps_fields_of_the_same_names_and_format_1(caseforge, tmp_path):
    own = {"suites": {"unit": {"files": 3}}, "files": ["a"], "module": 7, "Language": "English", "compile_flags": None}
    build(caseforge, tmp_path, {"W": whole_program("W", **own)})
    [row] = rows(tmp_path, "cases")
    assert "suites" not in row and all(f'"{key}"' in row["extra_json"] for key in own)


def test_another_outcome_of_one_suite_is_drift(caseforge, tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [{"id": "A", **case()}])
    caseforge("verify", path, "--write", tmp_path / "new", *RUN)
    [written] = (tmp_path / "new").iterdir()
    caseforge("verify", written, *RUN)
    record = json.loads(written.read_text())
    record["verification"]["broken"]["suites"]["tests"] = "passed"
    done = caseforge("verify", write_lines(path, [record]), *RUN, code=1)
    assert "recorded passed, now failed" in done.stdout + done.stderr
