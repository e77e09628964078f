"""Times an unchanged rebuild and an audit beside DuckDB turning the same JSONL into Parquet with zstd.

Each round times every contender once, and the median round is shown.

    python benches/rebuild.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import archive
import duckdb
from scale import measure


def convert(records: Path, out: Path) -> float:
    started = time.perf_counter()
    with duckdb.connect() as database:
        database.read_json(str(records / "*.jsonl")).write_parquet(str(out), compression="zstd")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        records, out, cache = (Path(temporary, name) for name in ["records", "dataset", "cache"])
        archive.write(options.records, records)
        build: list[str | Path] = ["build", records, "--out", out, "--cache", cache, "--python", sys.executable]
        digest = measure(options.binary, *build).result["dataset_sha256"]
        rounds = []
        for _ in range(options.rounds):
            peer = convert(records, Path(temporary, "plain.parquet"))
            again, audit = measure(options.binary, *build), measure(options.binary, "audit", out)
            if again.result["executions"]["run"] or audit.result["dataset_sha256"] != digest:
                raise SystemExit("the rebuild ran programs, or gave other rows")
            rounds.append([peer, again.seconds, audit.seconds])

    print(f"{options.records:,} records, median of {options.rounds} rounds")
    print(f"{'':10}{'seconds':>8}{'ratio':>8}  range")
    for index, name in enumerate(["DuckDB", "rebuild", "audit"]):
        seconds = statistics.median(times[index] for times in rounds)
        ratios = [times[index] / times[0] for times in rounds]
        print(f"{name:10}{seconds:8.2f}{statistics.median(ratios):8.2f}  {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
