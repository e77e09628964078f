"""Times `caseforge verify` beside a thread pool of `subprocess.run`, with the same interpreter and job count.

The sandbox is on and the cache is off. Each round times every contender once, and the median round is shown.

    python benches/verify.py target/release/caseforge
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
from pathlib import Path

import archive

FORK_FLOOR = """
import json, os, sys
for _ in range(int(sys.argv[1])):
    if os.fork() == 0:
        os._exit(0)
    os.wait()
"""


def measure(count: int, work: Callable[[], object]) -> tuple[float, float]:
    """Programs a second, and milliseconds of CPU a program over all processes, which a busy machine disturbs less."""
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return count / (time.perf_counter() - started), (sum(os.times()[:4]) - cpu) * 1000 / count


def subprocess_pool(python: str, programs: dict[Path, str], jobs: int) -> None:
    """The baseline, which is even spared writing the programs to files."""

    def run(path: Path) -> None:
        result = subprocess.run([python, str(path)], capture_output=True, text=True, timeout=60)
        if result.stdout != programs[path]:
            raise SystemExit(f"{path} did not print its recorded block: {result.stderr}")

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(run, programs))


def fork_floor(python: str, count: int, jobs: int) -> None:
    loops = [subprocess.Popen([python, "-c", FORK_FLOOR, str(count // jobs)]) for _ in range(jobs)]
    if any([loop.wait() for loop in loops]):
        raise SystemExit("the fork loop failed")


def verify(binary: Path, python: str, folder: Path, jobs: int, executions: int) -> None:
    options = ["--python", python, "--jobs", str(jobs), "--sandbox", "on", "--no-cache", "--json"]
    result = subprocess.run([str(binary), "verify", str(folder), *options], capture_output=True, text=True)
    if result.returncode != 0 or json.loads(result.stdout)["executions"] != {"run": executions, "cached": 0}:
        raise SystemExit(f"caseforge did not run {executions} programs cleanly:\n{result.stderr}{result.stdout[:2000]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--python", default=sys.executable, help="the interpreter for all contenders")
    parser.add_argument("--records", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    binary, jobs, count = options.binary.resolve(), options.jobs, options.records
    # A shim would slow the baseline unfairly.
    describe = "import platform, sys; print(platform.python_version(), sys.executable)"
    version, python = subprocess.check_output([options.python, "-c", describe], text=True).strip().split(" ", 1)

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        archive.write(count, folder / "recorded", options.seed, python=version)
        archive.write(count // 2, folder / "new", options.seed, blocks=False, python=version)
        # The baseline's rate is steady, so a tenth of the archive is enough for it.
        sample = {}
        for record in archive.records(max(count // 10, 1), options.seed):
            for stage, implementation in record["implementations"].items():
                path = folder / f"{record['id']}-{stage}.py"
                path.write_text(implementation["source"], encoding="utf-8")
                sample[path] = record["verification"][stage]["stdout"]
        programs, new_programs = 3 * count, 3 * (count // 2)
        contenders: dict[str, tuple[int, Callable[[], None]]] = {
            "subprocess pool": (len(sample), lambda: subprocess_pool(python, sample, jobs)),
            "caseforge verify": (programs, lambda: verify(binary, python, folder / "recorded", jobs, programs)),
            "  without blocks (each runs twice)": (
                new_programs,
                lambda: verify(binary, python, folder / "new", jobs, 2 * new_programs),
            ),
            "fork floor (fork and exit)": (programs, lambda: fork_floor(python, programs, jobs)),
        }
        rounds = [[measure(*contender) for contender in contenders.values()] for _ in range(options.rounds)]

    print(f"Python {version}, {jobs} jobs, {count} records of three stages, median of {options.rounds} rounds")
    print(f"{'':36}{'CPU ms each':>12}{'programs/s':>12}{'ratio':>8}  range")
    for index, name in enumerate(contenders):
        speed, cpu = map(statistics.median, zip(*(results[index] for results in rounds)))
        ratios = [results[index][0] / results[0][0] for results in rounds]
        spread = f"{min(ratios):.1f} to {max(ratios):.1f}"
        print(f"{name:36}{cpu:12.2f}{speed:12.0f}{statistics.median(ratios):8.1f}  {spread}")


if __name__ == "__main__":
    main()
