"""`scan` finds real and planted leaks of HumanEval, and next to nothing in installed packages."""

import json
import random
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from renaming import renamed
from tables import read, table, write


@pytest.fixture(scope="module")
def problems(shared_data):
    return {row["task_id"]: row for row in read(shared_data / "humaneval/HumanEval.jsonl.gz")}


@pytest.fixture(scope="module")
def humaneval(caseforge, shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("humaneval")
    caseforge("import", shared_data / "humaneval/HumanEval.jsonl.gz", "--out", folder / "records.jsonl")
    caseforge("build", folder / "records.jsonl", "--out", folder / "dataset")
    return folder / "dataset"


def scan(binary, *args):
    done = subprocess.run([binary, "scan", *args, "--json"], capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def test_a_real_leak_is_found(binary, shared_data, problems, humaneval):
    corpus = shared_data / "contamination/code-align-evals.jsonl.gz"
    squeezed = "".join("".join(row["text"].split()) for row in read(corpus))
    there = {id for id, row in problems.items() if "".join(row["canonical_solution"].split()) in squeezed}
    found = {finding["id"] for finding in scan(binary, humaneval, corpus)["findings"]}
    print(f"\ncode-align-evals: {len(found & there)} of the {len(there)} cases whose solution is there")
    assert len(found & there) >= 160


@pytest.mark.parametrize("keeps_docstrings", [True, False])
def test_renamed_solutions_are_found_among_other_code(
    binary, shared_data, problems, humaneval, tmp_path, keeps_docstrings
):
    others, rng = [row["code"] for row in read(next((shared_data / "mbpp").glob("*.jsonl*")))], random.Random(1)
    rows = []
    for row in problems.values():
        parts = [renamed(row["prompt"] + row["canonical_solution"], keeps_docstrings), *rng.sample(others, 3)]
        rows.append({"text": "\n\n".join(rng.sample(parts, 4))})
    result = scan(binary, humaneval, write(tmp_path / "planted.jsonl", rows))
    found = {it["id"] for it in result["findings"] if it["id"] == list(problems)[it["line"] - 1]}
    missed, too_short = set(problems) - found, set(result["too_short"])
    print(f"\nrenamed, docstrings {keeps_docstrings}: {len(found)} found; missed and not named: {missed - too_short}")
    assert len(found) >= 0.98 * (len(problems) if keeps_docstrings else len(problems) - len(too_short))


def passes_plainly(problem, text):
    """Whether any function of the text passes the problem's tests."""
    names = [line[4:].split("(")[0] for line in text.splitlines() if line.startswith("def ")]
    for name in names:
        program = (
            f"{problem['prompt']}    pass\n{text}\n{problem['test']}\n{problem['entry_point']} = {name}\ncheck({name})"
        )
        command = ["prlimit", "--cpu=5", "--data=1000000000", sys.executable, "-"]
        if subprocess.run(command, input=program, text=True, capture_output=True).returncode == 0:
            return True
    return False


def test_running_finds_rephrased_solutions(binary, shared_data, problems, humaneval):
    corpus = shared_data / "contamination/rephrased.jsonl.gz"
    rows = read(corpus)
    solving = {line for line, row in enumerate(rows, 1) if passes_plainly(problems[row["of"]], row["text"])}
    for flags in ([], ["--run"]):
        findings = scan(binary, humaneval, corpus, "--field", "text", *flags)["findings"]
        right = {it["line"] for it in findings if it["id"] == rows[it["line"] - 1]["of"]}
        print(f"\nrephrased {flags}: {len(right & solving)} of {len(solving)}")
        print(f"{len(right)} of {len(findings)} findings right")
    assert len(right & solving) >= 0.9 * len(solving) and len(right) >= 0.95 * len(findings)


def test_installed_packages_give_next_to_no_finding(binary, humaneval, tmp_path):
    """Those of the tests, and of every Python that is installed beside the one that runs them."""
    roots = [
        sysconfig.get_path("purelib"),
        *Path(sys.base_prefix).parent.glob("*/lib"),
        *Path("/usr/lib").glob("python3*"),
    ]
    with (tmp_path / "packages.jsonl").open("w") as corpus:
        for path in (path for root in roots for path in Path(root).rglob("*.py") if "human_eval" not in path.parts):
            corpus.write(json.dumps({"text": path.read_text(errors="replace") if path.is_file() else ""}) + "\n")
    result = scan(binary, humaneval, tmp_path / "packages.jsonl")
    print(f"\npackages: {len(result['findings'])} findings in {result['bytes'] / 1e6:.0f} MB")
    assert len(table(humaneval, "cases")) == 164 and len(result["findings"]) <= result["bytes"] / 1e8
