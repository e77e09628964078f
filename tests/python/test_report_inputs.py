"""`report` with results, mutants and findings: its figures, what it withholds, and what it refuses."""

import json
import re
import subprocess
import sys

import pytest
from evaluated_cases import HIDDEN_ERROR, HIDDEN_INPUT, MEMBER_ID, PASSING_WORD, REPAIR_WORD, RIGHT, WRONG
from report_files import all_text, packed, section_text
from small_records import build, program, record
from suite_records import in_parts, with_hidden_suite

SECRETS = [REPAIR_WORD, PASSING_WORD, HIDDEN_INPUT, HIDDEN_ERROR, MEMBER_ID, "copy of SECRET"]


@pytest.fixture
def report(caseforge, tmp_path):
    def write(dataset, *flags):
        caseforge("report", dataset, *flags, "--out", tmp_path / "site")
        return tmp_path / "site"

    return write


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def save(file, lines):
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file


def percent(share):
    return f"{share * 100:.1f}"


def signed(share):
    return f"{share * 100:+.1f}".replace("-", "−")


def test_the_figures_are_those_of_score_and_compare(caseforge, evaluated, evaluated_site):
    dataset, shown = evaluated.dataset("public"), section_text(evaluated_site, "index", "results")
    scored = caseforge("score", dataset, "--predictions", evaluated.folder / "weak-answers.jsonl", "--json")
    scored = json.loads(scored.stdout)
    for scores in [scored, *scored["categories"].values()]:
        low, high = map(percent, scores["interval_95"]["1"])
        assert f"{percent(scores['pass_at']['1'])}% {low} to {high}" in shown
    compared = json.loads(caseforge("compare", dataset, *evaluated.results("public"), "--json").stdout)
    for [pair] in [compared["pairs"], *compared["categories"].values()]:
        low, high = map(signed, pair["interval_95"])
        assert (
            f"{signed(pair['difference'])} {low} to {high} {pair['only_a']} {pair['only_b']} {pair['p_value']:.3f}"
            in shown
        )
    assert re.search(r"By language.*Python 6 83\.3%.*C 1 100\.0%", shown)
    assert "Tasks that all pass 2List their casesEASYHELDTasks that none passes 1List their casesHARD" in shown


def test_a_case_shows_each_answer_with_its_first_failing_check(evaluated_site):
    mixed = section_text(evaluated_site, "MIXED", "answers")
    assert re.search(
        r'goodpassed.*return x \+ 1\n.*weakfailed.*First failing check.*solve\(1\) "東京.*" 2', mixed, re.S
    )
    assert "<ins" in packed(evaluated_site)["MIXED.html"].decode().split('id="answer-1"')[1].split("</article>")[0]
    kept = section_text(evaluated_site, "KEPT", "answers")
    assert "rate.py" in kept and "main.py" not in kept and "First failing check in the suite calls" in kept
    assert "same(x) + 3" in section_text(evaluated_site, "TWICE", "answers")


def test_one_run_with_many_samples_is_shown_with_its_gaps(caseforge, evaluated, report, tmp_path):
    answers = [{"id": "EASY", "completion": answer} for answer in [WRONG] * 5 + [RIGHT]]
    dataset, results = evaluated.dataset("public"), tmp_path / "results.jsonl"
    caseforge("score", dataset, "--predictions", save(tmp_path / "answers.jsonl", answers), "--out", results)
    site = report(dataset, "--results", f"only={results}")
    overview, easy = section_text(site, "index", "results"), section_text(site, "EASY", "answers")
    assert "only has no answer to 6 tasks" in overview and "Paired" not in overview
    assert "Tasks that none passes 0" in overview
    assert "1 of 6 samples passed" in easy and "Sample 5 passed" in easy and "the rest: 2 samples" in easy
    assert "No run answers this task." in section_text(site, "HARD", "answers")


def test_mutants_and_findings_are_on_the_overview_and_on_their_cases(evaluated, evaluated_site):
    cases = {case["id"]: case for case in json.loads((evaluated.folder / "mutations.json").read_text())["cases"]}
    easy = section_text(evaluated_site, "EASY", "mutation")
    assert f"catch {cases['EASY']['killed']} of {cases['EASY']['mutants']} mutants" in easy
    assert easy.count("Survives at line 6") == len(cases["EASY"]["survivors"]) > 0
    assert all(it["diff"].splitlines()[-1][1:] in easy for it in cases["EASY"]["survivors"])
    assert "The survivors are withheld" in section_text(evaluated_site, "SECRET", "mutation")
    del cases[MEMBER_ID]
    killed, mutants = (sum(case[key] for case in cases.values()) for key in ["killed", "mutants"])
    assert f"catch {killed} of {mutants} mutants" in section_text(evaluated_site, "index", "mutation")

    assert "Identical code corpus/copy of MIXED" in section_text(evaluated_site, "MIXED", "scan")
    assert "did not find this case in 3 documents" in section_text(evaluated_site, "TWICE", "scan")
    found = json.loads((evaluated.folder / "public/scan.json").read_text())["splits"]["test"]["contaminated"]
    assert f"{found} of 7" in section_text(evaluated_site, "index", "scan")


def test_only_a_member_report_shows_what_the_member_tier_gave(evaluated, report):
    text = all_text(report(evaluated.dataset("member"), *evaluated.flags("member")))
    assert [secret for secret in SECRETS if secret not in text] == []

    site = report(evaluated.dataset("public"), *evaluated.flags("member"))
    assert [secret for secret in SECRETS if secret in all_text(site)] == []
    assert "good was scored on another build" in section_text(site, "index", "results")
    held = section_text(site, "HELD", "answers")
    assert "weakfailed" in held and "How it fails is withheld" in held
    assert "x + 100" in section_text(site, "SECRET", "answers")


def test_a_passing_answer_does_not_give_a_withheld_repair_away(evaluated_site):
    assert [word for word in [REPAIR_WORD, PASSING_WORD, MEMBER_ID] if word in all_text(evaluated_site)] == []
    assert "goodpassedThis answer is withheld" in section_text(evaluated_site, "SECRET", "answers")


@pytest.mark.parametrize("lost", [["dataset_sha256"], ["dataset_sha256", "suites", "failed_suite"]])
def test_results_that_say_less_of_their_origin_show_no_more(lost, evaluated, report, tmp_path):
    flags = []
    for run in ["good", "weak"]:
        lines = lines_of(evaluated.folder / f"member/{run}.jsonl")
        lines = [{key: value for key, value in line.items() if key not in lost} for line in lines]
        flags.append(f"--results={run}={save(tmp_path / f'{run}.jsonl', lines)}")
    text = all_text(report(evaluated.dataset("public"), *flags))
    assert "do not name their dataset" in text and [secret for secret in SECRETS if secret in text] == []


def test_an_answer_gives_away_neither_a_linked_repair_nor_a_withheld_prompt(caseforge, report, tmp_path):
    records = [
        record("OWNER", evaluation_group="g", member_only={"stages": ["fixed"]}),
        record("LINKED", stages=["broken"], evaluation_group="g"),
        record("TERSE", member_only={"fields": ["contract"]}),
    ]
    lines = [
        {"task": "LINKED", "passed": True, "answer": PASSING_WORD},
        {"task": "TERSE", "passed": False, "answer": "# contractword", "error": "contractword"},
    ]
    dataset = build(caseforge, tmp_path, records, "--splits", "test=1")
    text = all_text(report(dataset, "--results", f"run={save(tmp_path / 'run.jsonl', lines)}"))
    assert "would give the repair away" in text and "as a part of its prompt is" in text
    assert PASSING_WORD not in text and "contractword" not in text


def test_results_of_the_member_tier_give_away_neither_the_checks_nor_the_files_of_a_withheld_repair(
    caseforge, report, tmp_path
):
    whole = record("WHOLE", member_only={"stages": ["fixed"]})
    whole["implementations"]["fixed"] = program("WHOLE", 1, f"[[(1, 2), (5, 6), ({HIDDEN_INPUT}, {HIDDEN_INPUT} + 1)]]")
    adding = in_parts("ADDING", {"calls": {"calls": [{"args": "(9,)"}]}}, member_only={"stages": ["fixed"]})
    adding["implementations"]["fixed"]["files"][f"{REPAIR_WORD}.py"] = "UNUSED = 1\n"
    records = [whole, adding, with_hidden_suite("HELD")]
    answers = [
        {"id": "WHOLE", "completion": "def solve(x):\n    return x + 1 if x < 9 else 0\n"},
        *({"id": id, "completion": "### `rate.py`\n```python\nrate = abs\n```"} for id in ["ADDING", "HELD"]),
    ]
    member, public = (
        build(caseforge, tmp_path / tier, records, "--tier", tier, "--splits", "test=1")
        for tier in ["member", "public"]
    )
    results = tmp_path / "results.jsonl"
    caseforge("score", member, "--predictions", save(tmp_path / "answers.jsonl", answers), "--out", results)
    for dataset, shown in [(member, [HIDDEN_INPUT, REPAIR_WORD]), (public, [])]:
        text = all_text(report(dataset, f"--results=run={results}"))
        assert [secret for secret in [HIDDEN_INPUT, REPAIR_WORD] if secret in text] == shown


# The flag, the file, a change to its text, and what the error says.
REFUSALS = [
    (
        "--results=a=",
        "public/good.jsonl",
        ('"dataset_sha256":"', '"dataset_sha256":"0'),
        ":1: this result is of a diff",
    ),
    ("--results=a=", "member/good.jsonl", ('"task":"HARD"', '"task":"OTHER"'), ":3: this result is of a different"),
    ("--results=a=", "public/good.jsonl", ('"split"', '"split'), ":1: "),
    ("--results=a=", "good-answers.jsonl", ("", ""), ":1: this is not a result"),
    ("--mutations=", "mutations.json", ('"id":"', '"id":"other-'), " names no case of this dataset"),
    ("--mutations=", "mutations.json", ("return x + 1", "return y + 1"), " is of other records"),
    ("--mutations=", "mutations.json", ('"killed":', '"killed":9'), " is damaged"),
    ("--mutations=", "public/scan.json", ("", ""), " is not the output of `mutate --json`: missing field"),
    ("--findings=", "mutations.json", ("", ""), " is not the output of `scan --json`: missing field"),
    ("--findings=", "public/scan.json", ("}", ""), " is not the output of `scan --json`"),
    (
        "--findings=",
        "public/scan.json",
        ('"MIXED"', '"OTHER"'),
        ' is of a different dataset: this one has no case "OTH',
    ),
    ("--findings=", "member/scan.json", ('"cases":8', '"cases":80'), " is of a different dataset: it counts 80"),
]


@pytest.mark.parametrize(("flag", "name", "change", "cause"), REFUSALS)
def test_a_wrong_file_is_refused_with_its_place_and_a_hint(flag, name, change, cause, caseforge, evaluated, tmp_path):
    source, file = evaluated.folder / name, tmp_path / "given"
    values = lines_of(source) if name.endswith(".jsonl") else [json.loads(source.read_text())]
    file.write_text("".join(json.dumps(value, separators=(",", ":")) + "\n" for value in values).replace(*change))
    error = caseforge("report", evaluated.dataset("public"), f"{flag}{file}", "--out", tmp_path / "site", code=2).stderr
    assert f"{file}{cause}" in error and "hint: " in error and not (tmp_path / "site").exists()


def test_a_member_report_refuses_what_another_build_gave(caseforge, evaluated, tmp_path):
    for flag in [f"--results={evaluated.results('public')[0]}", f"--findings={evaluated.folder}/public/scan.json"]:
        done = caseforge("report", evaluated.dataset("member"), flag, "--out", tmp_path / "site", code=2)
        assert "different dataset" in done.stderr


def test_a_case_of_the_benchmark_takes_under_15_kb(caseforge, root, report, tmp_path):
    count = 60
    subprocess.run([sys.executable, root / "benches/archive.py", str(count), tmp_path / "records"], check=True)
    caseforge("build", tmp_path / "records", "--out", tmp_path / "dataset")
    files = [file for file in report(tmp_path / "dataset").rglob("*") if file.is_file()]
    assert sum(file.stat().st_size for file in files) < 15_000 * count
