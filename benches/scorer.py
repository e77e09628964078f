"""Times a warm `Scorer` as a training loop uses it: on groups of eight answers to one task of HumanEval.

The peer runs each answer with its task's tests in a fresh interpreter, one after another and without a sandbox. A
wrong answer returns None, and the others are the canonical solution. All differ in a comment, so none can be
remembered. Both must give every answer the same grade. The two take turns on each group, and the median round is shown.

With --requests, it instead sends that many answers to one server, and shows memory and latency for each tenth.

    PYTHONPATH=python python benches/scorer.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from human_eval.data import HUMAN_EVAL, read_problems

import caseforge

GROUP = 8
USUALLY_WRONG = 2
Problem = dict[str, str]

answer_numbers = itertools.count()


def new_group(problem: Problem, wrong: int = USUALLY_WRONG) -> list[str]:
    bodies = ["    return None\n" if place < wrong else problem["canonical_solution"] for place in range(GROUP)]
    return [f"{body}\n# answer {next(answer_numbers)}\n" for body in bodies]


def by_scorer(scorer: caseforge.Scorer, problem: Problem, answers: list[str]) -> tuple[float, list[bool]]:
    started = time.perf_counter()
    rewards = scorer.reward(completions=answers, id=[problem["task_id"]] * len(answers))
    return time.perf_counter() - started, [reward == 1.0 for reward in rewards]


def by_fresh_interpreters(python: str, problem: Problem, answers: list[str]) -> tuple[float, list[bool]]:
    started = time.perf_counter()
    grades = []
    for answer in answers:
        program = f"{problem['prompt']}{answer}\n{problem['test']}\ncheck({problem['entry_point']})\n"
        grades.append(subprocess.run([python, "-c", program], capture_output=True).returncode == 0)
    return time.perf_counter() - started, grades


def compare(scorer: caseforge.Scorer, python: str, problems: list[Problem], rounds: int, wrong: int) -> None:
    measured = []
    for _ in range(rounds):
        theirs = ours = 0.0
        for problem in problems:
            answers = new_group(problem, wrong)
            their_seconds, their_grades = by_fresh_interpreters(python, problem, answers)
            our_seconds, our_grades = by_scorer(scorer, problem, answers)
            if our_grades != their_grades:
                raise SystemExit(f"the two disagree about an answer to {problem['task_id']}")
            theirs += their_seconds
            ours += our_seconds
        measured.append((1000 * theirs / len(problems), 1000 * ours / len(problems), theirs / ours))
    theirs, ours, ratio = map(statistics.median, zip(*measured))
    ratios = [each[2] for each in measured]
    print(f"{wrong:5}{theirs:20.1f}{ours:9.1f}{ratio:8.1f}  {min(ratios):.1f} to {max(ratios):.1f}")


def children(pid: int) -> list[int]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # A process may end while we look.
            if f"\nPPid:\t{pid}\n".encode() in (folder / "status").read_bytes():
                found.append(int(folder.name))
    return found


def resident_mib(pid: int) -> float:
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except (FileNotFoundError, ProcessLookupError):  # The last answer's process may still have been ending.
        return 0.0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def resident_mib_below(pid: int) -> float:
    return sum(resident_mib(child) + resident_mib_below(child) for child in children(pid))


def endure(scorer: caseforge.Scorer, problems: list[Problem], requests: int) -> None:
    [server] = children(os.getpid())
    upcoming = itertools.cycle(problems)
    groups_in_a_tenth = max(2, requests // GROUP // 10)
    print(f"Latency of {GROUP} answers in ms, and resident memory in MiB")
    print(f"{'requests':>9}{'median':>9}{'99th':>9}{'server':>9}{'its interpreters':>18}{'Python':>9}")
    for tenth in range(1, 11):
        latencies = []
        for problem in itertools.islice(upcoming, groups_in_a_tenth):
            seconds, grades = by_scorer(scorer, problem, new_group(problem))
            if grades != [place >= USUALLY_WRONG for place in range(GROUP)]:
                raise SystemExit(f"an answer to {problem['task_id']} got the wrong grade")
            latencies.append(1000 * seconds)
        if children(os.getpid()) != [server]:
            raise SystemExit("the server was started again, which would hide a leak")
        percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
        latency = f"{percentiles[49]:9.1f}{percentiles[98]:9.1f}"
        memory = f"{resident_mib(server):9.0f}{resident_mib_below(server):18.0f}{resident_mib(os.getpid()):9.0f}"
        print(f"{tenth * groups_in_a_tenth * GROUP:9}{latency}{memory}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--python", default=sys.executable, help="the interpreter of both sides")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--requests", type=int, help="how many answers to send to one server")
    options = parser.parse_args()
    binary = options.binary.resolve()
    flags = {"program": binary, "python": options.python, "jobs": options.jobs, "sandbox": "on", "no_cache": True}
    # Every fourth task keeps the peer's share of the run to about a minute.
    problems = list(read_problems().values())[::4]

    print(f"Python {platform.python_version()}, {options.jobs} jobs")
    with tempfile.TemporaryDirectory() as temporary:
        records, dataset = Path(temporary, "records.jsonl"), Path(temporary, "dataset")
        subprocess.run([binary, "import", HUMAN_EVAL, "--out", records], check=True, capture_output=True)
        caseforge.build(records, out=dataset, **flags)
        with caseforge.Scorer(dataset, **flags) as scorer:
            for problem in problems:
                by_scorer(scorer, problem, new_group(problem))
            if options.requests:
                endure(scorer, problems, options.requests)
            else:
                print(f"Mean ms for {GROUP} answers over {len(problems)} tasks, median of {options.rounds} rounds")
                print(f"{'wrong':>5}{'fresh interpreters':>20}{'Scorer':>9}{'ratio':>8}  range")
                for wrong in (0, USUALLY_WRONG):
                    compare(scorer, options.python, problems, options.rounds, wrong)


if __name__ == "__main__":
    main()
