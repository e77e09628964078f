"""Imported benchmarks agree with their published verdicts, or with plain Python."""

import gzip
import json
import os
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

import plain
import pytest
from tables import read, table, write

# CPU time for one contest program. The slowest right answer takes about ten seconds.
SECONDS = 30


def score(caseforge, dataset, answers, *flags):
    predictions = write(dataset.parent / "answers.jsonl", [{"id": id, "completion": code} for id, code in answers])
    caseforge("score", dataset, "--predictions", predictions, "--out", dataset.parent / "results.jsonl", *flags)
    return read(dataset.parent / "results.jsonl")


def test_humaneval_plus_gets_the_published_verdicts_in_each_suite(caseforge, shared_data, tmp_path):
    records, dataset = tmp_path / "records.jsonl", tmp_path / "dataset"
    caseforge("import", shared_data / "evalplus/HumanEvalPlus.jsonl.gz", "--out", records)
    caseforge("build", records, "--out", dataset)
    assert len(table(dataset, "tasks")) == 164

    runs = sorted((shared_data / "evalplus").glob("results-*"))
    rows = [(run, row) for run in runs for (row,) in json.loads(gzip.decompress(run.read_bytes()))["eval"].values()]
    answers = [(row["task_id"], row["solution"]) for _, row in rows]
    results = score(caseforge, dataset, answers, "--verbatim", "--suites", "base,plus")
    differing = Counter()
    for (run, row), result in zip(rows, results):
        published = {suite: row[f"{suite}_status"] == "pass" for suite in ("base", "plus")}
        if result["suites"] != published:
            differing[run] += 1
            print(f"\n{run.name} {row['task_id']}: published {published}, here {result['suites']}", end="")
    print(f"\nHumanEval+: {sum(differing.values())} of {len(rows)} answers differ in a suite")
    assert len(results) == 4 * 164 and all(differing[run] <= 2 for run in runs)


@pytest.fixture
def bigcodebench_python(root):
    """That of the environment in BIGCODEBENCH_VENV, or else of one that is made once under target/."""
    if "BIGCODEBENCH_VENV" in os.environ:
        return Path(os.environ["BIGCODEBENCH_VENV"]).absolute() / "bin/python"
    python = root / "target/bigcodebench-venv/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    requirements = Path(__file__).with_name("bigcodebench-requirements.txt")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    return python


def test_bigcodebench_rows_that_pass_are_kept_and_scored(caseforge, shared_data, bigcodebench_python, tmp_path):
    source, dataset = shared_data / "bigcodebench/BigCodeBench.jsonl.gz", tmp_path / "dataset"
    imported = json.loads(caseforge("import", source, "--out", tmp_path / "all.jsonl", "--json").stdout)
    assert (imported["benchmark"], imported["records"]) == ("BigCodeBench", 1140)

    def passes(row):
        program = f"{row['prompt']}{row['canonical_solution']}\n{row['test']}\nimport unittest\nunittest.main()\n"
        return plain.run(bigcodebench_python, program) is not None

    sample = read(source)[::3]
    verdicts = plain.verdicts(bigcodebench_python, passes, sample)
    passing = {row["task_id"]: row for row, has_passed in zip(sample, verdicts) if has_passed}
    records = write(tmp_path / "records.jsonl", [it for it in read(tmp_path / "all.jsonl") if it["id"] in passing])
    python = ["--python", bigcodebench_python]
    caseforge("build", records, "--out", dataset, *python, "--timeout", 30, "--memory", 2048, "--keep-going")
    kept = [case["id"] for case in table(dataset, "cases")]
    with_task = [id for task in table(dataset, "tasks") for id in task["metadata"]["case_ids"]]
    answers = [(id, passing[id]["prompt"] + passing[id]["canonical_solution"]) for id in with_task]
    results = score(caseforge, dataset, answers, *python, "--isolation", "best")
    scored = [result for result in results if result["passed"]]

    print(f"\nBigCodeBench: of {len(sample)} rows, {len(passing)} pass under plain Python and {len(kept)} are kept")
    print(f"not kept: {[(it['id'], it['reason']) for it in read(dataset / 'rejected.jsonl')]}")
    print(f"{len(scored)} references pass as answers: {Counter(result['isolation'] for result in scored)}")
    print(f"not scored: {sorted(set(kept) - {result['id'] for result in scored})}")
    assert len(passing) >= 300 and len(kept) >= 0.95 * len(passing) and len(scored) >= 0.98 * len(kept)


def test_exercism_s_stubs_fail_and_its_examples_pass_also_as_answers(caseforge, shared_data, tmp_path):
    track, records, dataset = tmp_path / "track", tmp_path / "records.jsonl", tmp_path / "dataset"
    with tarfile.open(shared_data / "exercism/python.tar.gz") as archive:
        archive.extractall(track, filter="data")
    caseforge("import", track, "--out", records, "--set", "license=MIT")
    caseforge("build", records, "--out", dataset, "--python", sys.executable)
    cases = table(dataset, "cases")
    passes = {tuple((it["stage"], it["outcome"] == "passed") for it in case["stages"]) for case in cases}
    assert (len(cases), passes) == (34, {(("broken", False), ("fixed", True))})

    folders = sorted(track.iterdir())
    examples = [(folder.name, (folder / ".meta/example.py").read_text()) for folder in folders]
    stubs = [(folder.name, (folder / f"{folder.name.replace('-', '_')}.py").read_text()) for folder in folders]
    results = score(caseforge, dataset, examples + stubs, "--python", sys.executable)
    assert [result["passed"] for result in results] == [True] * 34 + [False] * 34


def test_livecodebench_answers_get_plain_python_s_verdicts(caseforge, shared_data, tmp_path):
    source = shared_data / "livecodebench/o1-mini.jsonl.gz"
    records, dataset = tmp_path / "records.jsonl", tmp_path / "dataset"
    caseforge(
        "import", source, "--map", "id=question_id,contract=question_content,stdio=sample_tests", "--out", records
    )
    caseforge("build", records, "--out", dataset)

    def passes(row):
        for test in row["sample_tests"]:
            output = plain.run(sys.executable, row["code_list"][0], test["input"], SECONDS)
            if output is None or output.split() != test["output"].split():
                return False
        return True

    rows = read(source)
    verdicts = plain.verdicts(sys.executable, passes, rows)
    answers = [(row["question_id"], row["code_list"][0]) for row in rows]
    results = score(caseforge, dataset, answers, "--verbatim", "--python", sys.executable, "--timeout", SECONDS)
    differing = [result for result, verdict in zip(results, verdicts) if result["passed"] != verdict]
    print(f"\nLiveCodeBench: {sum(verdicts)} of {len(rows)} answers pass under plain Python; {len(differing)} differ")
    assert len(results) == 488 and differing == []
