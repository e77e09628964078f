"""`harden` catches more wrong answers, and rejects no right one."""

import ast
import json
import shutil

import pytest
from function_cases import by_id, case, jsonl
from small_records import record

CLAMP = "def f(x, low, high):\n    return low if x < low else high if x > high else x\n"
CLAMP_TESTS = "assert f(5, 1, 9) == 5\nassert f(12, 2, 8) == 8\nassert f(3, 3, 7) == 3"
EVENS = "def f(xs):\n    return [x for x in xs if x % 2 == 0]\n"
MEAN = "def f(xs):\n    return sum(xs) / len(xs)\n"

# By id: a case, a right answer in other words, and a wrong one that its own checks pass.
HARDENED = {
    "ORDERED-ARGUMENTS": (
        (CLAMP, CLAMP_TESTS),
        "def f(x, low, high):\n    assert 0 < low < high and x > 0\n    return sorted([x, low, high])[1]",
        "def f(x, low, high):\n    return 8 if x > high else x",
    ),
    "SORTED-AND-SIZED": (
        ("def f(xs, n):\n    return xs[n - 1] - xs[0]\n", "assert f([1, 4, 9], 3) == 8\nassert f([2, 7], n=2) == 5"),
        "def f(xs, n):\n    assert n == len(xs)\n    return max(xs) - min(xs)",
        "def f(xs, n):\n    return xs[min(n, 3) - 1] - xs[0]",
    ),
    "ALPHABET": (
        ("def f(s):\n    return s.count('G') + s.count('C')\n", "assert f('GATTACA') == 2\nassert f('AT') == 0"),
        "def f(s):\n    return sum({'G': 1, 'C': 1, 'A': 0, 'T': 0}[it] for it in s)",
        "def f(s):\n    return ('G' in s) + ('C' in s)",
    ),
    "ANY-ORDER": (
        (EVENS, "assert sorted(f([4, 1, 2])) == [2, 4]\nassert sorted(f([3, 8, 8, 6])) == [6, 8, 8]"),
        "def f(xs):\n    return tuple(x for x in reversed(xs) if x % 2 == 0)",
        "def f(xs):\n    return [x for x in xs if x in (2, 4, 6, 8)]",
    ),
    "ROUNDED": (
        (MEAN, "assert round(f([1, 2, 2]), 2) == 1.67\nassert round(f([7, 3]), 2) == 5"),
        "def f(xs):\n    return round(sum(xs) / len(xs), 2)",
        "def f(xs):\n    return sum(xs[:3]) / len(xs)",
    ),
    "TRUTH": (
        ("def f(n):\n    return n % 3 != 0\n", "assert f(4)\nassert not f(9)\nassert f(5)"),
        "def f(n):\n    return n % 3",
        "def f(n):\n    return n != 9",
    ),
    "FORMAT": (
        ("def f(s):\n    return int(s[:2]) * 60 + int(s[3:])\n", "assert f('09:30') == 570\nassert f('23:05') == 1385"),
        "import time\ndef f(s):\n    t = time.strptime(s, '%H:%M')\n    return t.tm_hour * 60 + t.tm_min + len(s) - 5",
        "def f(s):\n    return {'0': 540, '2': 1380}[s[0]] + int(s[3:])",
    ),
    "MONTH 1 to 12": (
        ("def f(month):\n    return (month + 2) // 3\n", "assert f(1) == 1\nassert f(12) == 4"),
        "def f(month):\n    return int('-111222333444'[month])",
        "def f(month):\n    return month // 4 + 1",
    ),
    "REFUSAL": (
        ("def f(n):\n    return n // 2 if n % 2 else 'invalid'\n", "assert f(9) == 4\nassert f(5) == 2"),
        "def f(n):\n    return (n - 1) // 2",
        "def f(n):\n    return n // 4 * 2",
    ),
    "SET-ORDER": (
        ("def f(xs):\n    return list(set(xs))[0] + len(xs)\n", "assert f([3, 3]) == 5\nassert f([2, 1, 9]) > 0"),
        None,
        None,
    ),
}
SKIPPED = {
    "PART": ((EVENS, "assert len(f([1, 2, 4])) == 2"), "only a part of a result"),
    "SEVERAL": (("def f(xs):\n    return xs.index(max(xs))\n", "assert f([1, 5, 3, 5]) in (1, 3)"), "any of several"),
    "PROPERTY": (
        (
            "def f(n):\n    return n // 2\n",
            "def divides(n, d):\n    return n % d == 0\nfor n in (8, 12):\n    assert divides(n, f(n))",
        ),
        "with `divides`",
    ),
    "ANY-FACTOR": (
        ("def f(n):\n    return 2 + n % 2\n", "d = f(9)\nassert 9 % d == 0 and d != 1 and d != 9"),
        "a property",
    ),
    "ANY-INDEX": (("def f(xs):\n    return xs.index(max(xs))\n", "a = [1, 5, 3]\nassert a[f(a)] == 5"), "a property"),
    "SIGN": (("def f(a, b):\n    return a - b\n", "assert f(5, 2) > 0\nassert f(2, 2) == 0"), "only a part"),
    "WORDS": (
        ("def f(s):\n    return s + ' ' + s[0]\n", "assert sorted(f('ab').split()) == ['a', 'ab']"),
        "only a part",
    ),
    "IN-PLACE": (("def f(xs):\n    xs.sort()\n", "xs = [2, 1]\nf(xs)\nassert xs == [1, 2]"), "returns nothing"),
    "STATE": (
        ("seen = []\ndef f(x):\n    seen.append(x)\n    return sum(seen)\n", "assert f(1) == 1\nassert f(2) == 3"),
        "earlier calls",
    ),
    "OBJECT": (("def f(n):\n    yield n\n", "assert list(f(1)) == [1]"), "no literal"),
}


def calls_of(path):
    calls = json.loads(path.read_text())["suites"]["hardened"]["calls"]
    return [(ast.literal_eval(call["args"]), ast.literal_eval(call["expected"])) for call in calls]


@pytest.fixture(scope="module")
def hardened(caseforge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("harden")
    records = [case(id, *it[0]) for id, it in (HARDENED | SKIPPED).items()]
    done = caseforge("harden", jsonl(folder / "records.jsonl", records), "--write", folder / "out", "--json")
    return folder, *by_id(done)


def harden(caseforge, folder, records, *flags):
    return by_id(caseforge("harden", jsonl(folder / "in.jsonl", records), "--write", folder / "out", "--json", *flags))


def test_right_answers_pass_and_wrong_ones_fail_only_the_new_suite(caseforge, hardened):
    folder, cases, _ = hardened
    assert cases.keys() == HARDENED.keys() and all(0 < it["checks"] <= 100 for it in cases.values())
    caseforge("build", folder / "out", "--out", folder / "dataset", "--deny", "drift")
    answers = [(id, it, it is right) for id, (_, right, wrong) in HARDENED.items() for it in (right, wrong) if it]
    path = jsonl(folder / "answers.jsonl", [{"id": id, "completion": code} for id, code, _ in answers])
    caseforge("score", folder / "dataset", "--predictions", path, "--out", folder / "results.jsonl")
    results = map(json.loads, (folder / "results.jsonl").read_text().splitlines())
    expected = [(id, {"tests": True, "hardened": is_right}) for id, _, is_right in answers]
    assert [(it["id"], it["suites"]) for it in results] == expected


def test_results_that_depend_on_the_order_of_a_set_are_not_expected(hardened):
    assert all(len(set(xs)) == 1 for (xs,), _ in calls_of(hardened[0] / "out/SET-ORDER.json"))


def test_a_case_that_cannot_be_compared_alike_is_saved_as_it_was(hardened):
    folder, _, skipped = hardened
    for id, (parts, reason) in SKIPPED.items():
        assert reason in skipped[id]
        assert json.loads((folder / f"out/{id}.json").read_text()) == case(id, *parts)


def test_a_precondition_widens_and_bounds_the_inputs(caseforge, tmp_path):
    records = [
        case("FREE", CLAMP, CLAMP_TESTS, precondition="    assert is_range(low, high) and x != 0"),
        case("BARE", CLAMP, CLAMP_TESTS, precondition="low <= high\nreturn x % 2 == 1"),
        case("BAD", CLAMP, CLAMP_TESTS, precondition="assert lo <= high"),
    ]
    records[0]["implementations"]["fixed"]["code"] += "def is_range(low, high):\n    return low <= high\n"
    cases, skipped = harden(caseforge, tmp_path, records)
    assert "raises on every input" in skipped["BAD"] and cases["FREE"]["killed_after"] > cases["FREE"]["killed_before"]
    inputs = [arguments for arguments, _ in calls_of(tmp_path / "out/FREE.json")]
    assert all(low <= high and x != 0 for x, low, high in inputs) and any(x < 0 for x, _, _ in inputs)
    assert all(low <= high and x % 2 for (x, low, high), _ in calls_of(tmp_path / "out/BARE.json"))


def test_the_constants_of_a_withheld_repair_are_not_spelt_out(caseforge, tmp_path):
    code = "def f(s):\n    return 0 if s == 'plugh' else len(s)\n"
    parts = (code, "assert f('the quick') == 9\nassert f('a') == 1")
    records = [case(id, *parts, precondition="assert s") for id in ("OPEN", "HELD")]
    records[1]["implementations"]["broken"] = {"code": "def f(s):\n    return 0\n"}
    records[1]["member_only"] = {"stages": ["fixed"]}
    harden(caseforge, tmp_path, records)
    assert [(("plugh",), 0) in calls_of(tmp_path / f"out/{id}.json") for id in ("OPEN", "HELD")] == [True, False]


def test_accepted_answers_still_pass_and_may_dispute_fixed(caseforge, tmp_path):
    wrong_on_ten = case("A", "def f(n):\n    return 0 if n == 10 else n + 1\n", "assert f(2) == 3\nassert f(7) == 8")
    replies = ["def f(n):\n    return n + 1", "```python\ndef f(n):\n    return 1 + n\n```", "def f(n):\n    return 0"]
    accepted = jsonl(tmp_path / "accepted.jsonl", [{"id": "A", "completion": replies}])
    result = harden(caseforge, tmp_path, [wrong_on_ten], "--accepted", accepted)[0]["A"]
    assert result["disputed"] == [{"args": "(10,)", "fixed": "0", "accepted": "11", "answers": 2}]
    assert result["failing_accepted"] == 1
    assert all(expected == n + 1 for (n,), expected in calls_of(tmp_path / "out/A.json"))


def test_a_whole_program_gets_the_same_suite_every_time(caseforge, tmp_path):
    original = record("W", fixtures="[[(2, 3)], [(-40, -39)]]")
    harden(caseforge, tmp_path, [original])
    first = (tmp_path / "out/W.json").read_text()
    assert json.loads(first)["implementations"] == original["implementations"]
    assert any(x < 0 for (x,), _ in calls_of(tmp_path / "out/W.json"))
    caseforge("harden", tmp_path / "out", "--write", tmp_path / "out", "--no-cache", "--jobs", 1)
    assert (tmp_path / "out/W.json").read_text() == first
    done = caseforge("build", tmp_path / "out", "--out", tmp_path / "dataset", "--expand-variants", "--json")
    assert [(it["cases"], it["tasks"]) for it in json.loads(done.stdout)["splits"] if it["cases"]] == [(2, 1)]


def test_a_folder_keeps_its_files_and_checks_made_from_hidden_ones_are_withheld(caseforge, root, tmp_path):
    folder = shutil.copytree(root / "examples/cases/TOLL-HIDDEN", tmp_path / "cases/TOLL-HIDDEN")
    (folder / "case.toml").write_text("# Mine.\n" + (folder / "case.toml").read_text().rstrip() + " # Too.\n")
    before = {path: path.read_text() for path in folder.rglob("*") if path.is_file()}
    caseforge("harden", tmp_path / "cases", "--write", tmp_path / "cases")
    for path, text in before.items():
        assert path.read_text() == text.replace('suites = ["hidden"]', 'suites = ["hidden", "hardened"]')
    assert "generated 100" in (folder / "tests-hardened/calls.toml").read_text()
    caseforge("build", tmp_path / "cases", "--out", tmp_path / "dataset", "--deny", "drift")
    published = [path.read_text() for path in (tmp_path / "dataset").rglob("*.jsonl")]
    assert any("hardened" in text for text in published) and not any("generated 1" in text for text in published)
