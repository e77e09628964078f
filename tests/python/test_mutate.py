"""`mutate` and `build --strength`."""

import json

import pytest
from function_cases import by_id, case, jsonl
from report_files import all_text
from small_records import build, record
from suite_records import in_parts

SIGN = """
    def f(x):
        if x < 0:
            return "minus"
        if x > 100:
            return "huge"
        return "plus"
"""
COUNTDOWN = """
    def f(n):
        steps = 0
        while n != 0:
            try:
                n -= 1
                steps += 1
            except BaseException:
                pass
        return steps
"""
# Tabs, CRLF, text beyond ASCII before an operator, signs beside operators, and definitions on one line.
ODD = (
    '"""é"""\r\nfrom __future__ import annotations\r\ndef g(x): return x*-1\r\ndef f(xs):\r\n'
    '\t@staticmethod\r\n\tdef h(): pass\r\n\treturn [len("東京") + g(x)for x in(xs)if x not  in (0,)]\r\n'
)


def changes(result):
    return {line[1:].strip() for it in result["survivors"] for line in it["diff"].splitlines() if line[0] == "+"}


def whole(id, fixtures, variant=1):
    """Only its second fixture set shows that the result depends on `x`."""
    made = record(id, fixtures=fixtures, variant=variant, family="one", contract="solve(x) is x + 1")
    for stage, salted in zip(
        made["implementations"].values(), record("W", fixtures=fixtures)["implementations"].values()
    ):
        stage["source"] = salted["source"].replace("N = 1", f"N = {variant}")
    return made


RECORDS = [
    case("SIGN", SIGN, 'assert f(-5) == "minus"\nassert f(5) == "plus"'),
    case("LOOP", COUNTDOWN, {"calls": {"calls": [{"args": "(3,)"}]}}),
    case("ODD", "", "assert f([0, 1, 3]) == [1, -1]") | {"implementations": {"fixed": {"code": ODD}}},
    case("DEAD", "def f(x):\n    return x\n    x = 1 + 2\n", "assert f(1) == 1"),
    whole("W-1", "[[(0, 1)], [(5, 6)]]"),
    whole("W-2", "[[(0, 1)], [(5, 6)]]", variant=2),
    record("NO-FIX", stages=["broken"]),
]


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    return jsonl(tmp_path_factory.mktemp("mutate") / "records.jsonl", RECORDS)


@pytest.fixture(scope="module")
def mutated(caseforge, records):
    return caseforge("mutate", records, "--json")


def test_survivors_and_unreached_lines_are_those_that_no_check_sees(mutated):
    sign = by_id(mutated)[0]["SIGN"]
    assert {"if x <= 0:", "if x < 1:", "if x >= 100:", "return 'hug'"} <= changes(sign)
    assert not {"if x >= 0:", "return 'minu'", "if True:"} & changes(sign)
    assert sign["killed"] + len(sign["survivors"]) == sign["mutants"]
    assert sign["unreached"] == [{"path": "solution.py", "line": 5, "text": 'return "huge"'}]


def test_the_weakest_come_first_and_a_case_without_fixed_is_skipped(mutated):
    cases, skipped = by_id(mutated)
    scores = [it["score"] for it in cases.values()]
    assert scores == sorted(scores) and scores[0] < scores[-1]
    assert skipped == {"NO-FIX": "it has no `fixed`"}


def test_a_looping_mutant_is_ended_by_its_steps_and_not_by_a_clock(caseforge, mutated, tmp_path):
    loop = jsonl(tmp_path / "loop.jsonl", RECORDS[1:2])
    spawned = caseforge("mutate", loop, "--json", "-v", "--engine", "spawn", "--no-cache")
    assert by_id(spawned)[0]["LOOP"] == by_id(mutated)[0]["LOOP"] and by_id(mutated)[0]["LOOP"]["survivors"] == []
    # `n += 1`, `n -= 0`, `n -= 2` and the dropped statement.
    assert spawned.stderr.count("exit code 70") >= 4


def test_mutants_that_compile_to_the_same_code_are_not_counted(mutated):
    assert by_id(mutated)[0]["DEAD"]["mutants"] <= 2


def test_odd_layout_gives_sound_mutants(mutated):
    odd = by_id(mutated)[0]["ODD"]
    assert odd["mutants"] >= 10 and odd["unreached"] == []
    assert changes(odd) == {"def g(x): return x//-1"}


def test_every_fixture_set_runs_and_variants_are_measured_once(mutated):
    cases = by_id(mutated)[0]
    assert cases["W-2"] == cases["W-1"] | {"id": "W-2", "same_as": "W-1"}
    assert {it["line"] for it in cases["W-1"]["survivors"]} == {6}
    assert not any(change.startswith("return x - 1") for change in changes(cases["W-1"]))


def test_results_are_cached_and_the_same_for_any_jobs(caseforge, records, mutated):
    again = json.loads(caseforge("mutate", records, "--json", "--jobs", 1).stdout)
    assert again["cases"] == json.loads(mutated.stdout)["cases"] and again["executions"]["run"] == 0


def test_mutants_that_share_a_process_get_the_verdicts_of_those_that_do_not(caseforge, mutated, tmp_path):
    # `sys` has settings that one mutant could leave to the next.
    alone = [case("SIGN", SIGN + "    import sys\n", RECORDS[0]["suites"])]
    result = by_id(caseforge("mutate", jsonl(tmp_path / "alone.jsonl", alone), "--json"))[0]["SIGN"]
    assert result == by_id(mutated)[0]["SIGN"]


def test_min_score_is_a_gate(caseforge, records, mutated, tmp_path):
    lowest = json.loads(mutated.stdout)["cases"][0]
    shown = caseforge("mutate", records, "--min-score", lowest["score"]).stdout
    assert "no check reaches solution.py:5" in shown and "    +    if x <= 0:" in shown
    assert lowest["id"] in caseforge("mutate", records, "--min-score", lowest["score"] + 0.01, code=1).stderr
    caseforge("mutate", jsonl(tmp_path / "none.jsonl", RECORDS[-1:]), "--min-score", 0.1, code=1)


def test_a_sample_is_seeded_and_spans_every_file_and_suite(caseforge, tmp_path):
    path = jsonl(tmp_path / "parts.jsonl", [in_parts("P")])
    first, other = (
        by_id(caseforge("mutate", path, "--json", "--max-mutants", 12, "--seed", it))[0]["P"] for it in (0, 1)
    )
    assert first["mutants"] == 12 and first["survivors"] != other["survivors"]
    assert {it["path"] for it in first["survivors"] + other["survivors"]} == {"main.py", "rate.py"}


def test_strength_is_stored_for_the_published_suites_and_leaves_the_digest(caseforge, tmp_path):
    suites = {"open": {"code": 'assert f(5) == "plus"'}, "hidden": {"code": 'assert f(-5) == "minus"'}}
    records = [case("S", SIGN, suites, member_only={"suites": ["hidden"]}), RECORDS[-1]]
    flags = {"plain": [], "public": ["--strength"], "member": ["--strength", "--tier", "member"]}
    built = {name: build(caseforge, tmp_path / name, records, *it) for name, it in flags.items()}
    digests = {name: json.loads((it / "manifest.json").read_text())["dataset_sha256"] for name, it in built.items()}
    assert digests["plain"] == digests["public"]
    unmeasured, public = map(json.loads, (built["public"] / "sources.jsonl").read_text().splitlines())
    _, member = map(json.loads, (built["member"] / "sources.jsonl").read_text().splitlines())
    assert unmeasured["mutants"] == 0 and 0 < public["killed"] < member["killed"] < member["mutants"]
    assert "Strength of the checks" in (built["public"] / "README.md").read_text()
    assert "mutation scores" in caseforge("audit", built["public"], "--json").stdout
    caseforge("report", built["public"], "--out", tmp_path / "report")
    assert f"catch {public['killed']} of" in all_text(tmp_path / "report")
