"""Shows how `groups` grows on code from one template, and `leaks` along a chain of similar cases.

python benches/linking.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mib: float
    output_kib: float


def write(path: Path, functions: Iterable[tuple[int, Iterable[int]]]) -> str:
    """Each function has an id, and the numbers of the template's lines that it takes."""
    with path.open("w") as file:
        for number, lines in functions:
            body = "".join(f"    total = (total ^ {line}) * {line + 311} // {line + 5003}\n" for line in lines)
            source = f"def solve(total):\n{body}    return total\n"
            file.write(json.dumps({"id": f"T-{number}", "implementations": {"fixed": {"source": source}}}) + "\n")
    return str(path)


def cost(exit_code: int, *command: str | Path) -> Cost:
    with tempfile.TemporaryFile() as stdout:
        process = subprocess.Popen(command, stdout=stdout, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) != exit_code:
            raise SystemExit(f"caseforge {command[1]} failed")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, stdout.tell() / 1024)


def template(binary: Path, folder: Path, count: int) -> Cost:
    """Twelve of forty lines, so that no 5-gram is rare and few functions are similar."""
    rng = random.Random(count)
    functions = ((number, sorted(rng.sample(range(40), 12))) for number in range(count))
    return cost(0, binary, "groups", write(folder / "template.jsonl", functions))


def chain(binary: Path, folder: Path, count: int) -> Cost:
    """Each function is similar to the next, and only the first is in training."""
    functions = [(number, range(number, number + 8)) for number in range(count)]
    train, test = write(folder / "train.jsonl", functions[:1]), write(folder / "test.jsonl", functions[1:])
    return cost(1, binary, "leaks", f"train={train}", f"test={test}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--records", type=int, nargs="+", default=[2_000, 20_000, 200_000])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for work in (template, chain):
            before = None
            for count in options.records:
                now = work(options.binary, Path(temporary), count)
                line = f"{work.__name__:9}{count:9,} {now.cpu_seconds:7.2f} s of CPU {now.peak_mib:6.0f} MiB"
                line += f" {now.output_kib:9,.0f} KiB printed"
                if before:
                    line += "; times the size before: " + ", ".join(f"{a / b:.1f}" for a, b in zip(now, before))
                print(line, flush=True)
                before = now


if __name__ == "__main__":
    main()
