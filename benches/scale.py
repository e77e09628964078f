"""Builds, rebuilds and audits generated archives of growing size, and shows time, peak memory and size on disk.

At 100,000 records it needs about 10 GB in the temporary folder, which must be on a disk and not in memory.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import archive

MIB = 1 << 20


class Measured(NamedTuple):
    seconds: float
    peak_mib: float
    result: dict[str, Any]


def measure(binary: Path, *args: str | Path) -> Measured:
    """The peak is that of the largest single process, which is caseforge itself."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        process = subprocess.Popen([binary, *args, "--json"], stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        stdout.seek(0)
        stderr.seek(0)
        if status != 0:
            raise SystemExit(f"caseforge {args[0]} failed:\n{stderr.read()[-2000:]}")
        return Measured(seconds, usage.ru_maxrss / (MIB if sys.platform == "darwin" else 1024), json.load(stdout))


def megabytes(folder: Path) -> str:
    return f"{sum(path.stat().st_size for path in folder.rglob('*') if path.is_file()) / 1e6:,.0f} MB"


def run(binary: Path, count: int, layout: str) -> float:
    """Prints one archive's figures, and returns the cold build's time for each record."""
    with tempfile.TemporaryDirectory() as temporary:
        records, out, cache = (Path(temporary, name) for name in ["records", "dataset", "cache"])
        archive.write(count, records, layout=layout)
        build: list[str | Path] = ["build", records, "--out", out, "--cache", cache, "--python", sys.executable]
        cold, again = measure(binary, *build), measure(binary, *build)
        if cold.result["records"]["kept"] != count or again.result["dataset_sha256"] != cold.result["dataset_sha256"]:
            raise SystemExit("the builds lost records or disagree")
        sizes = {"input": records, "Parquet": out / "parquet", "JSONL": out / "jsonl", "cache": cache}
        print(f"\n{count:,} records, {layout}:", ", ".join(f"{name} {megabytes(path)}" for name, path in sizes.items()))
        for name, step in [("cold build", cold), ("rebuild", again), ("audit", measure(binary, "audit", out))]:
            print(
                f"  {name:<11}{step.seconds:7.1f} s  {1000 * step.seconds / count:5.2f} ms a record"
                f"  {step.seconds / cold.seconds:5.0%} of cold  {step.peak_mib:5.0f} MiB"
                f"  {step.result.get('executions', {}).get('run', 0):,} programs run",
                flush=True,
            )
        return cold.seconds / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--records", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--layouts", nargs="+", choices=["jsonl", "files"], default=["jsonl", "files"])
    args = parser.parse_args()
    for layout in args.layouts:
        first, *larger = (run(args.binary, count, layout) for count in args.records)
        for count, seconds in zip(args.records[1:], larger):
            print(
                f"{layout}: a record takes {seconds / first:.2f} times as long at {count:,} as at {args.records[0]:,}"
            )


if __name__ == "__main__":
    main()
