"""Times `caseforge score` beside the human-eval package, on the same answers to the package's own copy of HumanEval.

Four answers in five are the canonical solution and the rest return None. All differ in a comment, since caseforge runs
equal answers once. Both must give every answer the same grade. caseforge's time includes starting it; human-eval's
leaves out its imports. The first scoring of a dataset also tries each task, and a later one finds those trials in the
cache. Answers are never cached. Each round times all three once, and the median round is shown.

    python benches/score.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from human_eval.data import HUMAN_EVAL, read_problems
from human_eval.evaluation import evaluate_functional_correctness


def write_answers(path: Path, samples: int) -> int:
    answers = [(task, problem) for task, problem in read_problems().items() for _ in range(samples)]
    with path.open("w", encoding="utf-8") as file:
        for number, (task, problem) in enumerate(answers):
            body = "    return None\n" if number % 5 == 4 else problem["canonical_solution"]
            print(json.dumps({"task_id": task, "completion": f"{body}\n# answer {number}\n"}), file=file)
    return len(answers)


def caseforge(binary: Path, *arguments: object) -> float:
    started = time.perf_counter()
    result = subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    return time.perf_counter() - started


def human_eval(answers: Path, workers: int) -> float:
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        evaluate_functional_correctness(str(answers), k=[1], n_workers=workers, timeout=10)
    return time.perf_counter() - started


def grades(path: Path) -> list[bool]:
    return [json.loads(line)["passed"] for line in path.read_text(encoding="utf-8").splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--samples", type=int, nargs="+", default=[1, 10], help="answers for each task")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    binary, jobs = options.binary.resolve(), options.jobs
    # Its default is four, which keeps two cores busy.
    workers = max(4, jobs)
    execution = ["--python", sys.executable, "--jobs", jobs, "--sandbox", "on"]

    print(f"Python {platform.python_version()}, {jobs} jobs, {workers} workers, median of {options.rounds} rounds")
    print(f"{'samples a task':>14}{'scoring':>9}{'human-eval/s':>14}{'caseforge/s':>13}{'ratio':>8}  range")
    with tempfile.TemporaryDirectory() as temporary:
        records, dataset, answers, results = (Path(temporary, name) for name in ("r.jsonl", "d", "a.jsonl", "o.jsonl"))
        caches: dict[str, list[object]] = {"first": ["--no-cache"], "later": ["--cache", Path(temporary, "cache")]}
        score = ["score", dataset, "--predictions", answers, "--out", results, *execution]
        caseforge(binary, "import", HUMAN_EVAL, "--out", records)
        caseforge(binary, "build", records, "--out", dataset, *execution, "--no-cache")
        write_answers(answers, 1)
        caseforge(binary, *score, *caches["later"])
        for samples in options.samples:
            count = write_answers(answers, samples)
            rounds: dict[str, list[tuple[float, float, float]]] = {name: [] for name in caches}
            for _ in range(options.rounds):
                theirs = human_eval(answers, workers)
                for name, cache in caches.items():
                    ours = caseforge(binary, *score, *cache)
                    if grades(results) != grades(Path(f"{answers}_results.jsonl")):
                        raise SystemExit("the two disagree about an answer")
                    rounds[name].append((count / theirs, count / ours, theirs / ours))
            for name, measured in rounds.items():
                theirs, ours, ratio = map(statistics.median, zip(*measured))
                ratios = [each[2] for each in measured]
                spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
                print(f"{samples:14}{name:>9}{theirs:14.0f}{ours:13.0f}{ratio:8.1f}  {spread}")


if __name__ == "__main__":
    main()
