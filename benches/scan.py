"""Times `caseforge scan` beside datatrove's n-gram filter, on the same corpus, benchmark and number of cores.

The corpus is the Python source of this environment's own packages, as JSONL. The benchmark is HumanEval. Both times
include starting, but datatrove's index is made beforehand, while caseforge makes its own in each run.

    python benches/scan.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.decont import NGramsDecontConfig, NGramsDecontFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.utils.hashing import create_hash_func
from datatrove.utils.text import ngrams, simplify_text
from datatrove.utils.word_tokenizers import load_word_tokenizer
from human_eval.data import HUMAN_EVAL, read_problems

CORES = len(os.sched_getaffinity(0))


def write_corpus(folder: Path, megabytes: int) -> None:
    """One shard for each core, since datatrove gives each file to one process."""
    folder.mkdir()
    paths = itertools.cycle(sorted(Path(sysconfig.get_path("purelib")).rglob("*.py")))
    for shard in range(CORES):
        with open(folder / f"{shard}.jsonl", "w") as file:
            while file.tell() < megabytes * 1e6 / CORES:
                path = next(paths)
                file.write(json.dumps({"id": path.name, "text": path.read_text(errors="replace") or " "}) + "\n")


def write_datatrove_index(folder: Path) -> None:
    """As its own indexer does, which needs lighteval and the Hub."""
    config, tokenizer = NGramsDecontConfig(), load_word_tokenizer("eng")
    texts = (problem["prompt"] + problem["canonical_solution"] for problem in read_problems().values())
    grams = {
        " ".join(it) for text in texts for it in ngrams(tokenizer.word_tokenize(simplify_text(text)), config.n_grams)
    }
    hashes = list(map(create_hash_func(config.hash_config), grams))
    folder.mkdir()
    np.array(hashes, dtype=config.hash_config.np_descr).tofile(folder / "humaneval.index.hashes")


def by_datatrove(corpus: Path, work: Path) -> float:
    steps = [JsonlReader(str(corpus)), NGramsDecontFilter(str(work / "index"))]
    began = time.perf_counter()
    LocalPipelineExecutor(steps, tasks=CORES, workers=CORES, logging_dir=str(work / "logs"), start_method="fork").run()
    return time.perf_counter() - began


def by_caseforge(binary: Path, corpus: Path, work: Path) -> tuple[float, float]:
    """Seconds, and the peak of memory in MiB."""
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen(
        [binary, "scan", work / "dataset", corpus, "--field", "text"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as scan:
        while scan.poll() is None:
            with open(f"/proc/{scan.pid}/status") as status:
                peak = max([peak, *(int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM"))])
            time.sleep(0.01)
    assert scan.returncode in (0, 1)
    return time.perf_counter() - began, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--megabytes", type=int, default=40)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for command in (
            ["import", HUMAN_EVAL, "--out", work / "records.jsonl"],
            ["build", work / "records.jsonl", "--out", work / "dataset"],
        ):
            subprocess.run([args.binary, *command], check=True, capture_output=True)
        write_datatrove_index(work / "index")
        write_corpus(work / "small", args.megabytes)
        write_corpus(work / "large", 10 * args.megabytes)
        peer = by_datatrove(work / "small", work)
        (small, small_peak), (large, large_peak) = (
            by_caseforge(args.binary, work / size, work) for size in ("small", "large")
        )
    print(f"{args.megabytes} MB: datatrove {peer:.1f} s, caseforge {small:.2f} s: {peer / small:.0f} times")
    print(f"ten times the size: {large / small:.1f} times the time, and {large_peak:.0f} MiB against {small_peak:.0f}")


if __name__ == "__main__":
    main()
