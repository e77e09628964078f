"""Times `caseforge mutate` beside cosmic-ray, on the same functions of HumanEval with the same tests.

cosmic-ray is timed with two test commands: pytest, and the quickest there can be, a plain script. It gets as many
sessions at once as caseforge has jobs. All times include making the mutants. The two tools make different
mutants, so the rates are compared.

    python benches/mutate.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from human_eval.data import read_problems

# Far below our own default limit of 10 seconds, so that looping mutants do not decide the ratio.
PEER_SECONDS = 1.0
COMMANDS = {"pytest": "-m pytest -x -q -p no:cacheprovider test_solution.py", "a script": "checks.py"}
CONFIG = """\
[cosmic-ray]
module-path = "solution.py"
timeout = {seconds}
excluded-modules = []
test-command = "{python} -B {command}"

[cosmic-ray.distributor]
name = "local"
"""


def output(*command: object, folder: Path) -> str:
    return subprocess.run([str(it) for it in command], cwd=folder, check=True, capture_output=True, text=True).stdout


def by_cosmic_ray(problem: dict[str, str], folder: Path, command: str) -> int:
    """Returns how many mutants it ran."""
    folder.mkdir()
    (folder / "solution.py").write_text(problem["prompt"] + problem["canonical_solution"])
    (folder / "checks.py").write_text(f"from solution import *\n{problem['test']}\ncheck({problem['entry_point']})\n")
    (folder / "test_solution.py").write_text("def test_all():\n    import checks\n")
    (folder / "config.toml").write_text(CONFIG.format(seconds=PEER_SECONDS, python=sys.executable, command=command))
    cosmic_ray = Path(sys.executable).with_name("cosmic-ray")
    for step in ("init", "exec"):
        output(cosmic_ray, step, "config.toml", "session.sqlite", folder=folder)
    return len(output(cosmic_ray, "dump", "session.sqlite", folder=folder).splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--every", type=int, default=4, help="take every Nth function")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    options = parser.parse_args()
    binary, problems = options.binary.resolve(), list(read_problems().values())[:: options.every]

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "problems.jsonl").write_text("".join(json.dumps(problem) + "\n" for problem in problems))
        output(binary, "import", "problems.jsonl", "--out", "records.jsonl", folder=folder)
        flags = ["--python", sys.executable, "--jobs", options.jobs, "--sandbox", "on", "--no-cache", "--json"]
        started = time.perf_counter()
        ours = json.loads(output(binary, "mutate", "records.jsonl", *flags, folder=folder))["mutants"]
        our_seconds = time.perf_counter() - started
        print(f"Python {platform.python_version()}, {options.jobs} jobs, {len(problems)} functions")
        print(f"{'':26}{'mutants':>9}{'seconds':>9}{'a second':>10}{'ratio':>7}")
        print(f"{'caseforge':26}{ours:9}{our_seconds:9.1f}{ours / our_seconds:10.1f}")
        # Plugins that happen to be installed would only slow the peer.
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        for name, command in COMMANDS.items():
            folders = [folder / f"{name} {number}" for number in range(len(problems))]
            started = time.perf_counter()
            with ThreadPoolExecutor(options.jobs) as pool:
                theirs = sum(pool.map(by_cosmic_ray, problems, folders, [command] * len(problems)))
            seconds = time.perf_counter() - started
            ratio = ours / our_seconds / (theirs / seconds)
            print(f"{f'cosmic-ray with {name}':26}{theirs:9}{seconds:9.1f}{theirs / seconds:10.1f}{ratio:7.1f}")


if __name__ == "__main__":
    main()
