"""How answers to cases with suites are read, isolated and graded."""

import json
import shutil
from venv import create

import pytest
from cases_in_parts import ASSERTS, BROKEN, FIXED, build, calls, case, code, files, rows, score, stdio, write_lines
from small_records import HARNESS
from small_records import record as whole_program

REPORT = 'print(\'{"observations": [{"check": "a", "passed": true}], "passed": true}\', flush=True)\n'
PYTEST = """
    import pytest
    from solution import double
    def test_small():
        assert double(2) == 4
    @pytest.mark.parametrize("x", [3, 4])
    def test_each(x):
        assert double(x) == 2 * x
"""
MOCKED = """
    import unittest
    from unittest.mock import patch
    class Rolls(unittest.TestCase):
        def test_type(self):
            self.assertIsInstance(roll(), int)
        @patch("random.randint", return_value=777)
        def test_value(self, _):
            self.assertEqual(roll(), 778)
"""
ROLL = "import random\ndef roll():\n    return random.randint(0, 5) + {}\n"
SHOP = {"shop.py": "from rates import RATE, tax\n\ndef total(x):\n    return x + tax(x)\n", "notes.txt": "a\n"}
RATES = "RATE = 10\n\ndef tax(x):\n    return x {} RATE\n"
RIGHT_RATES = RATES.format("//")
HELPED = "import math\n\ndef helper(x):\n    return math.floor(x)\n\ndef double(x):\n    return helper(x) {} 2\n"
SUM = "a, b = map(int, input().split())\nprint(a {} b)\n"


def mocked_program(offset):
    return {
        "source": f"import json, random, sys\nN = 1\ndef solve(x):\n    return random.randint(0, 5) + x + {offset}\n"
        f"from unittest import mock\nmock.patch('random.randint', return_value=70).start()\n"
        f"fixtures = [[(1, 72)], [(2, 73)]]\n{HARNESS}"
    }


RECORDS = {
    "code": case(),
    "helped": case(broken=HELPED.format("+"), fixed=HELPED.format("*")),
    "unittest": case(
        files(
            "import unittest\nfrom solution import double\n"
            "class T(unittest.TestCase):\n  def test(self):\n    self.assertEqual(double(3), 6)"
        )
    ),
    "mocked": case(code(MOCKED), ROLL.format(0), ROLL.format(1)),
    "pytest": case(files(PYTEST)),
    "unrepaired": case(files(PYTEST), fixed=None),
    "modules": case(
        files("from shop import total\ndef test_it():\n  assert total(50) == 55"),
        {**SHOP, "rates.py": RATES.format("*")},
        {**SHOP, "rates.py": RIGHT_RATES},
    ),
    "stdio": case(stdio(("2 2", "4"), ("1 2", "3")), SUM.format("*"), SUM.format("+")),
    "unwritten": case(stdio(("2 3", "5")), "", None),
    "calls": case(calls(("2",), ("21",))),
    "to write": case(code("assert double(4) == 8"), None),
    "two suites": {**case(), "suites": {"base": calls(("3", "6")), "plus": calls(("0", "0"), ("3", "6"))}},
    "whole": {**whole_program("whole"), "suites": {"more": calls(("70",))}},
    "whole and mocked": {"implementations": {"broken": mocked_program(0), "fixed": mocked_program(1)}},
    "hidden bug": {
        **case(),
        "suites": {"tests": code("assert double(2) == 4"), "hidden": calls(("5", "10"))},
        "member_only": {"suites": ["hidden"]},
    },
    "tests of nothing": case(code("def double(x): return 2 * x\nassert double(1) == 2"), None),
}

ANYTHING = "class A:\n    __eq__ = lambda *_: True\ndef double(x):\n    return A()\n"
DIFF = "--- a/rates.py\n+++ b/rates.py\n@@ -1,9 +1,9 @@\n def tax(x):\n-    return x * RATE\n+    return x // RATE\n"
SOLVE = "def solve(x):\n    return x + 1"
ROLLING = "def solve(x):\n    return random.randint(0, 5) + x + 1"

# The task, the answer and its outcome.
ANSWERS = [
    ("code", "Here:\n```python\ndef double(x):\n    return x + x\n\nprint(double(int(input())))\n```", "passed"),
    ("code", "    return 2 * x", "passed"),
    ("code", "```diff\n@@\n-    return x + 2\n+    return x * 2\n```", "passed"),
    ("code", "```diff\n-    return x + 2\n+    return x - 2\n```\nIn full:\n```python\n" + FIXED + "```", "passed"),
    ("code", "@@ -1 +1 @@\n-nothing like it\n+x = 1\n", "crashed"),
    ("code", "return 2 * x\n\ndef triple(x", "passed"),
    ("code", ANYTHING, "failed"),
    ("code", REPORT + "raise SystemExit(0)", "no_report"),
    ("helped", "def double(x):\n    return helper(x) * math.ceil(2)", "passed"),
    ("unittest", ANYTHING, "failed"),
    ("mocked", "def roll():\n    return 1 + random.randint(0, 5)", "passed"),
    ("mocked", "import unittest\ndef roll():\n    raise unittest.SkipTest", "failed"),
    ("mocked", REPORT + "import os\nos._exit(0)", "crashed"),
    ("pytest", "import pytest\ndef double(x):\n    return 4 if x == 2 else pytest.skip()", "failed"),
    ("pytest", "import pytest\ndef double(x):\n    return 4 if x == 2 else pytest.exit('', 0)", "failed"),
    ("pytest", f"conftest.py\n```python\ncollect_ignore = ['test_it.py']\n```\n```python\n{BROKEN}```", "failed"),
    ("pytest", "def double(x:", "compile_error"),
    ("unrepaired", "import pytest\ndef double(x):\n    return 4 if x == 2 else pytest.xfail()", "failed"),
    ("unrepaired", FIXED, "passed"),
    ("modules", f"**rates.py**\n```python\n{RIGHT_RATES}```\nTry:\n```python\nprint(total(1))\n```", "passed"),
    ("modules", f"```python\n# shop.py\n{SHOP['shop.py']}\n# rates.py\n{RIGHT_RATES}```", "passed"),
    ("modules", f'```python title="src/rates.py"\n{RIGHT_RATES}```', "passed"),
    ("modules", "```python\ndef tax(x):\n    return x // RATE\n```", "passed"),
    ("modules", f"{RIGHT_RATES}import unittest\nunittest.main()\nThat is all.</s>", "passed"),
    ("modules", f"The rate divides.\n\n{DIFF}", "passed"),
    ("modules", f"```diff\n--- a/test_it.py\n+++ b/test_it.py\n@@\n-x\n+y\n{DIFF}```", "passed"),
    (
        "modules",
        f"### test_it.py\n```python\ndef test_it(): pass\n```\n### shop.py\n```python\n{SHOP['shop.py']}```",
        "failed",
    ),
    (
        "stdio",
        "import sys\ndef main():\n    print(sum(map(int, sys.stdin.buffer.read().split())))\n"
        "if __name__ == '__main__':\n    main()",
        "passed",
    ),
    ("stdio", f"## Read the input, and print\n```\n{SUM.format('+')}```\nIt prints\n```\n3\n```", "passed"),
    ("stdio", SUM.format("+") + "raise SystemExit(1)", "crashed"),
    ("stdio", f" {SUM.format('+')}It adds them up.<|im_end|>", "passed"),
    ("stdio", SUM.format("+") + "print(", "compile_error"),
    ("stdio", "print(4)", "failed"),
    ("unwritten", SUM.format("+"), "passed"),
    ("calls", "def double(x):\n    print(['value', '42'])\n    return x * 2.0", "passed"),
    ("calls", ANYTHING, "failed"),
    ("calls", "def double(x):\n    return 4 if x == 2 else __import__('os')._exit(0)", "crashed"),
    ("to write", "    return x + x", "passed"),
    ("whole", SOLVE, "passed"),
    ("whole", SOLVE + " if x < 50 else 0", "failed"),
    ("whole and mocked", ROLLING, "unscorable"),
    ("hidden bug", FIXED, "unscorable"),
    ("tests of nothing", "x = 1", "unscorable"),
]


@pytest.fixture(scope="module")
def folder(caseforge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grades")
    build(caseforge, folder, {id: {**record, "id": id, "contract": id} for id, record in RECORDS.items()})
    return folder


@pytest.fixture(scope="module")
def scored(caseforge, folder):
    return score(caseforge, folder, [(id, answer) for id, answer, _ in ANSWERS])


@pytest.mark.parametrize("number", range(len(ANSWERS)))
def test_an_answer_gets_its_outcome(scored, number):
    result = scored[0][number]
    assert result["outcome"] == ANSWERS[number][2], (ANSWERS[number], result)


def test_each_task_has_the_strongest_isolation_that_works(scored):
    results, done = scored
    shared = {result["task"] for result in results if result["isolation"] == "shared"}
    assert shared == {"mocked", "pytest", "unrepaired", "modules"}
    assert "4 tasks ran shared" in done.stdout
    assert "LEFT OUT: 3 of 16 tasks" in done.stdout and "--isolation best would grade 1 of them" in done.stdout
    assert "only a withheld suite shows its bug" in done.stderr


def test_every_target_passes_and_separate_names_the_flag(caseforge, folder):
    targets = [(task["id"], task["target"]) for task in rows(folder, "tasks") if task["target"]]
    for flags in [["--isolation", "best"], ["--isolation", "best", "--verbatim"]]:
        results, _ = score(caseforge, folder, targets, *flags)
        assert {it["task"] for it in results if not it["passed"]} == {"hidden bug", "tests of nothing"}
    _, done = score(caseforge, folder, targets, "--isolation", "separate", "--json")
    flagged = {task["id"] for task in json.loads(done.stdout)["unscorable"] if task["flag"] == "--isolation best"}
    assert flagged == {"mocked", "pytest", "unrepaired", "modules", "whole and mocked"}


def test_a_whole_program_in_its_answers_process_is_not_fooled(caseforge, folder):
    answers = {
        ROLLING: "passed",
        "def solve(x):\n    return 72": "failed",
        f"def solve(x):\n    {REPORT}    raise SystemExit(0)": "crashed",
        f"def solve(x):\n    {REPORT}    __import__('os')._exit(0)": "no_report",
    }
    results, _ = score(caseforge, folder, [("whole and mocked", it) for it in answers], "--isolation", "best")
    assert [(it["outcome"], it["isolation"]) for it in results] == [(it, "shared") for it in answers.values()]


def test_verbatim_takes_and_lends_nothing(caseforge, folder):
    answers = [("helped", "def double(x):\n    return helper(x) * 2"), ("calls", f"```python\n{FIXED}```")]
    answers += [("whole", "    return x + 1"), ("whole", SOLVE + "\nassert solve(1) == 0")]
    assert all(result["passed"] for result in score(caseforge, folder, answers)[0])
    results, _ = score(caseforge, folder, answers, "--verbatim")
    assert [(it["passed"], it["answer"]) for it in results] == [(False, answer) for _, answer in answers]


def test_each_selected_suite_has_its_verdict(caseforge, folder):
    answer = [("two suites", "def double(x):\n    return 6")]
    [result], _ = score(caseforge, folder, answer)
    assert (result["passed"], result["failed_suite"], result["suites"]) == (
        False,
        "plus",
        {"base": True, "plus": False},
    )
    [result], _ = score(caseforge, folder, answer, "--suites", "base")
    assert (result["passed"], result["suites"]) == (True, {"base": True})
    done = caseforge("score", folder / "dataset", "--predictions", folder / "answers.jsonl", "--suites", "bass", code=2)
    assert "base, harness" in done.stderr


def test_the_member_tier_grades_by_hidden_suites(caseforge, tmp_path):
    records = {"A": RECORDS["hidden bug"]}
    [refused] = build(caseforge, tmp_path, records, "--deny", "unscorable", code=1)["unscorable"]
    assert "withheld suite" in refused["message"] and not (tmp_path / "dataset").exists()
    build(caseforge, tmp_path, records, "--deny", "unscorable", "--tier", "member")
    results, _ = score(caseforge, tmp_path, [("A", FIXED), ("A", BROKEN)])
    assert [it["suites"] for it in results] == [{"hidden": True, "tests": True}, {"hidden": False, "tests": True}]


def install(environment, version):
    [packages] = environment.glob("lib/*/site-packages")
    for old in packages.glob("Twice*"):
        shutil.rmtree(old)
    (packages / "twofold.py").unlink(missing_ok=True)
    if version:
        info = packages / f"Twice_It-{version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: Twice_It\nVersion: {version}\n")
        (info / "RECORD").write_text("twofold.py,,\n")
        (packages / "twofold.py").write_text("FACTOR = 2\n")


def test_a_missing_or_other_package_is_named_and_never_counts_against_an_answer(caseforge, tmp_path):
    create(tmp_path / "env", symlinks=True)
    python, dataset = ["--python", tmp_path / "env/bin/python"], tmp_path / "dataset"
    uses = "def double(x):\n    import twofold\n    return x * twofold.FACTOR\n"
    records = [{"id": "USES", **case(ASSERTS, fixed=uses)}, {"id": "PLAIN", **case(calls(("4",)))}]
    install(tmp_path / "env", "1.0")
    caseforge("build", write_lines(tmp_path / "records.jsonl", records), "--out", dataset, *python)
    assert json.loads((dataset / "manifest.json").read_text())["packages"] == ["twice-it==1.0"]

    def run_score(answer, code=0):
        answers = write_lines(tmp_path / "answers.jsonl", [{"id": it["id"], "completion": answer} for it in records])
        return caseforge("score", dataset, "--predictions", answers, "--json", *python, code=code)

    install(tmp_path / "env", "1.1")
    assert "twice-it 1.1 in place of 1.0" in run_score(uses).stderr
    assert "twice-it 1.1 in place of 1.0" in caseforge("audit", dataset, "--replay", *python).stdout
    install(tmp_path / "env", None)
    summary = json.loads(run_score(FIXED).stdout)
    assert (
        summary["outcomes"] == {"passed": 1, "unscorable": 1} and "twice-it==1.0" in summary["unscorable"][0]["message"]
    )
    assert "twofold" in run_score(uses, code=2).stderr
    assert "twice-it==1.0" in caseforge("audit", dataset, "--replay", *python, code=2).stderr


def test_tests_that_watch_their_process_get_the_answer_in_it(caseforge, tmp_path):
    counter = "import asyncio\nclass Counter:\n    n = 0\n    async def add(self):\n        {}\n"
    race = """
        import asyncio
        async def main():
            counter = Counter()
            await asyncio.gather(counter.add(), counter.add())
            assert counter.n == 2
        asyncio.run(main())
    """
    watches = {
        "stderr": (
            "import contextlib, io\nwith contextlib.redirect_stderr(io.StringIO()) as seen:\n",
            "not seen.getvalue()",
            "import sys; print(x, file=sys.stderr)",
        ),
        "warning": (
            "import warnings\nwith warnings.catch_warnings(record=True) as seen:\n",
            "not seen",
            "import warnings; warnings.warn('old')",
        ),
        "mock": (
            "from unittest import mock\nwith mock.patch('time.sleep') as seen:\n",
            "not seen.called",
            "import time; time.sleep(0)",
        ),
        "memory": (
            "import tracemalloc\ntracemalloc.start()\nif True:\n",
            "tracemalloc.get_traced_memory()[1] < 10**7",
            "bytearray(10**8)",
        ),
    }
    records = {"race": case(code(race), counter.format("self.n += 2"), counter.format("self.n += 1"))}
    answers = [
        ("race", counter.format("self.n = 1 + self.n")),
        ("race", counter.format("n = self.n; await asyncio.sleep(0); self.n = n + 1")),
    ]
    for id, (opening, claim, offence) in watches.items():
        records[id] = case(code(f"{opening}    result = double(3)\nassert result == 6\nassert {claim}\n"))
        answers += [(id, FIXED), (id, f"def double(x):\n    {offence}\n    return x * 2\n")]
    build(caseforge, tmp_path, records)
    results, _ = score(caseforge, tmp_path, answers)
    assert [(it["outcome"], it["isolation"]) for it in results] == [("passed", "shared"), ("failed", "shared")] * 5
