"""Times the suites of `caseforge verify` beside fresh processes that run the same checks.

| Kind   | One run is                            | The peer starts, for each run                              |
| stdio  | one program on one input              | the interpreter, with the input on a pipe                  |
| pytest | five tests, a fixture and parameters  | `python -m pytest`, without the plugins that are installed |
| calls  | 100 calls of one function             | the interpreter, which makes the calls and compares        |

Every program is distinct. The records have blocks, so `verify` runs each stage once; its count of executions is
checked. Its time includes its own start, and the sandbox is on and the cache off. The peer has the same interpreter
and job count, and its files are written beforehand. Each round times both sides once, and the median round is shown.

    python benches/suites.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

INPUTS_A_PROGRAM = 20
CALLS_A_SUITE = 100
# The peer's rate is steady, so a share of the records is enough for it.
RECORDS_FOR_ONE_OF_THE_PEER = 5

CONFTEST = "import pytest\n\n@pytest.fixture\ndef numbers():\n    return [1, 2, 3]\n"
TESTS = """\
import pytest
from solution import total

def test_a_list(numbers):
    assert total(numbers) == 6 + {salt}

def test_no_list():
    with pytest.raises(TypeError):
        total(None)

@pytest.mark.parametrize("length", [0, 1, 50])
def test_ones(length):
    assert total([1] * length) == length + {salt}
"""
CALLER = """\
import ast, json, sys
from solution import total
with open("calls.json") as file:
    calls = json.load(file)
sys.exit(any([total(*ast.literal_eval(it["args"])) != ast.literal_eval(it["expected"]) for it in calls]))
"""


@dataclass
class Command:
    """One run of the peer."""

    arguments: list[str]
    input: str = ""
    output: str | None = None


@dataclass
class Case:
    code: str
    suite: dict[str, object]
    peer_files: dict[str, str]
    commands: list[Command]


def function(salt: int) -> str:
    return f"def total(numbers):\n    return sum(numbers) + {salt}\n"


def stdio_case(salt: int) -> Case:
    code = f"{function(salt)}\ninput()\nprint(total(map(int, input().split())))\n"
    lists = [range(start, start + 50) for start in range(INPUTS_A_PROGRAM)]
    checks = [{"input": f"{len(it)}\n{' '.join(map(str, it))}\n", "output": f"{sum(it) + salt}\n"} for it in lists]
    return Case(code, {"stdio": checks}, {}, [Command(["solution.py"], **check) for check in checks])


def pytest_case(salt: int) -> Case:
    files = {"conftest.py": CONFTEST, "test_total.py": TESTS.format(salt=salt)}
    return Case(function(salt), {"files": files}, files, [Command(["-m", "pytest", "-q", "-p", "no:cacheprovider"])])


def calls_case(salt: int) -> Case:
    lists = [list(range(start, start + 10)) for start in range(CALLS_A_SUITE)]
    calls = [{"args": repr((it,)), "expected": repr(sum(it) + salt)} for it in lists]
    files = {"caller.py": CALLER, "calls.json": json.dumps(calls)}
    return Case(function(salt), {"calls": calls}, files, [Command(["caller.py"])])


# Each with its number of records.
KINDS: dict[str, tuple[Callable[[int], Case], int]] = {
    "stdio": (stdio_case, 100),
    "pytest": (pytest_case, 100),
    "calls": (calls_case, 500),
}


def measure(runs: int, work: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds a run: on the clock, and of CPU over all processes."""
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return (time.perf_counter() - started) * 1000 / runs, (sum(os.times()[:4]) - cpu) * 1000 / runs


def fresh_processes(python: str, commands: list[tuple[Path, Command]], jobs: int) -> None:
    # A new answer has no bytecode from an earlier round.
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}

    def run(folder: Path, command: Command) -> None:
        options = {"cwd": folder, "env": environment, "input": command.input, "capture_output": True, "text": True}
        result = subprocess.run([python, *command.arguments], **options)
        if result.returncode != 0 or command.output not in (None, result.stdout):
            raise SystemExit(f"the peer failed in {folder}:\n{result.stdout}{result.stderr}")

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(run, *zip(*commands)))


def verify(command: list[object], executions: int) -> None:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode != 0 or json.loads(result.stdout)["executions"] != {"run": executions, "cached": 0}:
        raise SystemExit(f"caseforge did not make {executions} runs cleanly:\n{result.stderr}{result.stdout[:2000]}")


def write_records(path: Path, cases: list[Case]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for number, case in enumerate(cases):
            stages = {"fixed": {"code": case.code}}
            print(json.dumps({"id": f"S-{number}", "implementations": stages, "suites": {"a": case.suite}}), file=file)


def write_peer(folder: Path, cases: list[Case]) -> list[tuple[Path, Command]]:
    commands = []
    for number, case in enumerate(cases):
        own = folder / str(number)
        own.mkdir(parents=True)
        for name, text in {"solution.py": case.code, **case.peer_files}.items():
            (own / name).write_text(text, encoding="utf-8")
        commands += [(own, command) for command in case.commands]
    return commands


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--python", default=sys.executable, help="the interpreter for both sides; it needs pytest")
    parser.add_argument("--records", type=int, help="of each kind; by default 100, and 500 for calls")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    jobs = options.jobs
    # A shim would slow the peer unfairly.
    describe = "import platform, pytest, sys; print(platform.python_version(), pytest.__version__, sys.executable)"
    described = subprocess.check_output([options.python, "-c", describe], text=True)
    version, pytest_version, python = described.strip().split(" ", 2)
    flags = ["--python", python, "--jobs", jobs, "--sandbox", "on", "--no-cache", "--json"]
    command = [options.binary.resolve(), "verify", *flags]

    print(f"Python {version}, pytest {pytest_version}, {jobs} jobs, median of {options.rounds} rounds")
    print(f"{'CPU ms a run':12}{'fresh':>9}{'caseforge':>11}{'ratio of runs/s':>17}  range")
    for name, (make_case, count) in KINDS.items():
        cases = [make_case(salt) for salt in range(options.records or count)]
        runs = sum(len(case.commands) for case in cases)
        with tempfile.TemporaryDirectory() as temporary:
            new, recorded = Path(temporary, "new.jsonl"), Path(temporary, "recorded")
            write_records(new, cases)
            verify([*command, new, "--write", recorded], 2 * runs)
            commands = write_peer(Path(temporary, "peer"), cases[::RECORDS_FOR_ONE_OF_THE_PEER])
            peer, ours = partial(fresh_processes, python, commands, jobs), partial(verify, [*command, recorded], runs)
            rounds = [(*measure(len(commands), peer), *measure(runs, ours)) for _ in range(options.rounds)]
        _, peer_cpu, _, our_cpu = map(statistics.median, zip(*rounds))
        ratios = [peer_time / our_time for peer_time, _, our_time, _ in rounds]
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        print(f"{name:12}{peer_cpu:9.1f}{our_cpu:11.1f}{statistics.median(ratios):17.1f}  {spread}", flush=True)


if __name__ == "__main__":
    main()
