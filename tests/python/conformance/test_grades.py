"""Grades on public benchmarks: references pass, sabotaged answers fail, and published verdicts are matched."""

import ast
import gzip
import json

import pytest
from tables import read, table, write

BENCHMARKS = {
    "humaneval": "humaneval/HumanEval.jsonl.gz",
    "humanevalpack": "humanevalpack/python.jsonl",
    "mbpp": "mbpp/mbpp.jsonl",
}


@pytest.fixture(scope="module")
def built(caseforge, shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmarks")

    def build(name):
        if not (folder / name).exists():
            caseforge("import", shared_data / BENCHMARKS[name], "--out", folder / f"{name}.jsonl")
            seconds = 30 if name == "mbpp" else 3
            caseforge("build", folder / f"{name}.jsonl", "--out", folder / name, "--timeout", seconds)
            caseforge("audit", folder / name, "--records", folder / f"{name}.jsonl")
        return folder / name

    return build


def grade(caseforge, dataset, answers, folder):
    predictions = write(folder / "answers.jsonl", [{"id": id, "completion": code} for id, code in answers])
    caseforge("score", dataset, "--predictions", predictions, "--out", folder / "results.jsonl")
    return read(folder / "results.jsonl")


@pytest.mark.parametrize("name", BENCHMARKS)
def test_every_case_has_a_task_whose_target_passes(caseforge, built, tmp_path, name):
    tasks = table(built(name), "tasks")
    assert len(tasks) == len(table(built(name), "cases"))
    results = grade(caseforge, built(name), [(task["id"], task["target"]) for task in tasks], tmp_path)
    assert [result for result in results if not result["passed"]] == []


def test_humaneval_s_solutions_pass_as_models_write_them(caseforge, built, shared_data, tmp_path):
    answers, steps = [], []
    for line in gzip.decompress((shared_data / BENCHMARKS["humaneval"]).read_bytes()).splitlines():
        row = json.loads(line)
        body = row["canonical_solution"]
        for answer, step in [
            (body + "<|endoftext|>", "end_token_cut"),
            (body + '\n\ndef next_one(items):\n    """Return the', "tail_cut"),
            (body.lstrip("\n")[1:], "body_completed"),
        ]:
            answers.append((row["task_id"], answer))
            steps.append(step)
    results = grade(caseforge, built("humaneval"), answers, tmp_path)
    assert len(results) == 3 * 164
    assert [it for it, step in zip(results, steps) if not it["passed"] or step not in it["extraction"]] == []


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
def test_sabotage_of_anything_that_mbpp_s_tests_call_fails(caseforge, built, shared_data, tmp_path):
    answers = []
    for row in read(shared_data / BENCHMARKS["mbpp"]):
        tests = ast.parse("\n".join([row["test_setup_code"], *row["test_list"]]))
        called = {node.func.id for node in ast.walk(tests) if isinstance(node, ast.Call) and hasattr(node.func, "id")}
        defined = {node.name for node in ast.parse(row["code"]).body if hasattr(node, "name")}
        if len(called & defined) > 1:
            for name in sorted(called & defined):
                answers.append((str(row["task_id"]), f"{row['code']}\ndef {name}(*arguments):\n    raise ValueError\n"))
    results = grade(caseforge, built("mbpp"), answers, tmp_path)
    print(f"\n{sum(result['passed'] for result in results)} of {len(results)} sabotaged answers pass")
    assert len(results) >= 6 and {result["outcome"] for result in results} <= {"failed", "crashed"}


def test_published_answers_to_humaneval_get_evalplus_s_base_verdicts(caseforge, built, shared_data, tmp_path):
    rows = []
    for path in sorted((shared_data / "evalplus").glob("results-*")):
        rows += [samples[0] for samples in json.loads(gzip.decompress(path.read_bytes()))["eval"].values()]
    results = grade(caseforge, built("humaneval"), [(row["task_id"], row["solution"]) for row in rows], tmp_path)
    # EvalPlus runs an answer as it stands, while the prompt's own imports are lent here.
    differing = [
        (row["task_id"], row["base_status"], result["error"])
        for row, result in zip(rows, results)
        if result["passed"] != (row["base_status"] == "pass")
        and ("List" not in row["solution"] or "typing" in row["solution"])
    ]
    print(f"\n{len(differing)} of {len(rows)} verdicts differ: {differing}")
    assert len(differing) <= len(rows) // 100
