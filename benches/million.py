"""Builds, rebuilds and audits a million small records, and shows the peak memory of each.

Each has a family and a contract of its own, and one distinct program with a true block.

    python benches/million.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import json
import platform
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from scale import measure

SOURCE = """def solve(x):
    total = x * {} + {}
    return total % {} - x // {}
import json
ok = solve(7) == {expected}
print(json.dumps({{"observations": [{{"check": "seven", "passed": ok}}], "passed": ok}}))
"""
REPORT = json.dumps({"observations": [{"check": "seven", "passed": True}], "passed": True}) + "\n"


def record(number: int, rng: random.Random) -> dict[str, Any]:
    factor, shift, modulus, divisor = (rng.randrange(2, 100_000) for _ in range(4))
    source = SOURCE.format(factor, shift, modulus, divisor, expected=(7 * factor + shift) % modulus - 7 // divisor)
    return {
        "id": f"SMALL-{number:07}",
        "family": f"small-{number}",
        "contract": f"Scramble a number by rule {number}.",
        "implementations": {"fixed": {"source": source}},
        "verification": {"fixed": {"exit_code": 0, "stdout": REPORT, "python": platform.python_version()}},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--records", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        records, out, cache = (Path(temporary, name) for name in ["records.jsonl", "dataset", "cache"])
        rng = random.Random(1)
        with records.open("w") as file:
            file.writelines(json.dumps(record(number, rng)) + "\n" for number in range(options.records))
        build: list[str | Path] = ["build", records, "--out", out, "--cache", cache, "--python", sys.executable]
        for name, command in [("cold build", build), ("rebuild", build), ("audit", ["audit", out])]:
            step = measure(options.binary, *command)
            if name != "audit" and step.result["records"]["kept"] != options.records:
                raise SystemExit("the build lost records")
            each = step.peak_mib * (1 << 20) / options.records
            print(f"{name:<11}{step.seconds:7.1f} s {step.peak_mib:6.0f} MiB {each:6.0f} bytes a record", flush=True)


if __name__ == "__main__":
    main()
