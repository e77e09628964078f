"""`harden` on HumanEval's base tests, against the verdicts that EvalPlus's extra tests gave to published answers."""

import gzip
import json

import pytest
from tables import read, write

# EvalPlus's corrected solutions and the original tests. None of its inputs is among these.
COLUMNS = ["task_id", "prompt", "entry_point", "canonical_solution", "test"]


@pytest.mark.parametrize(
    ("has_preconditions", "least_caught", "most_rejected"), [(True, 0.8, 0.02), (False, 0.55, 0.03)]
)
def test_hardened_humaneval_catches_what_evalplus_does(
    caseforge, shared_data, tmp_path, has_preconditions, least_caught, most_rejected
):
    lines = gzip.decompress((shared_data / "evalplus/HumanEvalPlus.jsonl.gz").read_bytes()).splitlines()
    rows = {row["task_id"]: row for row in map(json.loads, lines)}
    base = write(tmp_path / "base.jsonl", [{key: row[key] for key in COLUMNS} for row in rows.values()])
    caseforge("import", base, "--out", tmp_path / "imported.jsonl")
    records = read(tmp_path / "imported.jsonl")
    if has_preconditions:
        records = [record | {"precondition": rows[record["id"]]["contract"]} for record in records]
    done = caseforge("harden", write(tmp_path / "records.jsonl", records), "--write", tmp_path / "hardened", "--json")
    print(done.stderr)
    caseforge("build", tmp_path / "hardened", "--out", tmp_path / "dataset")

    answers = []
    for path in sorted((shared_data / "evalplus").glob("results-*")):
        answers += [samples[0] for samples in json.loads(gzip.decompress(path.read_bytes()))["eval"].values()]
    answers = [answer for answer in answers if answer["base_status"] == "pass"]
    predictions = write(tmp_path / "answers.jsonl", answers)
    caseforge("score", tmp_path / "dataset", "--predictions", predictions, "--out", tmp_path / "results.jsonl")
    is_failed = {"pass": [], "fail": []}
    for answer, result in zip(answers, read(tmp_path / "results.jsonl"), strict=True):
        is_right, fails = answer["plus_status"] == "pass", result["suites"].get("hardened") is False
        is_failed["pass" if is_right else "fail"].append(fails)
        if is_right == fails:
            print("rejected" if fails else "missed", answer["task_id"], result["failed_check"] or "")
    caught, rejected = is_failed["fail"], is_failed["pass"]
    print(f"caught {sum(caught)} of {len(caught)}; rejected {sum(rejected)} of {len(rejected)}")
    assert sum(caught) >= least_caught * len(caught) and sum(rejected) <= most_rejected * len(rejected)
