"""Asks a model for one split's tasks with Inspect AI, and has caseforge score the answers.

python examples/inspect_eval.py out/dataset --model openai/gpt-4o --split test --epochs 10
"""

from __future__ import annotations

import argparse
import json
import subprocess
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import json_dataset
from inspect_ai.model import Model


def collect_answers(dataset: Path, split: str, model: str | Model, epochs: int, out: Path) -> Path:
    """Writes one prediction for each task and epoch. Inspect reads the `tasks` table as it is."""
    shards = sorted((dataset / "jsonl/tasks").glob(f"{split}-*.jsonl"))
    if not shards:
        raise SystemExit(f"{dataset} has no tasks in a split named {split}")
    task = inspect_ai.Task(dataset=[sample for shard in shards for sample in json_dataset(str(shard))])
    [log] = inspect_ai.eval(task, model=model, epochs=epochs, log_dir=str(out / "logs"))
    if log.status != "success":
        raise SystemExit(f"the evaluation did not finish; see {log.location}")
    predictions = out / "predictions.jsonl"
    with predictions.open("w", encoding="utf-8") as file:
        for sample in log.samples or []:
            print(json.dumps({"id": sample.id, "completion": sample.output.completion}), file=file)
    return predictions


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", required=True, help="as Inspect names it")
    parser.add_argument("--split", default="test")
    parser.add_argument("--epochs", type=int, default=1, help="answers for each task")
    parser.add_argument("--out", type=Path, default=Path("out/evaluation"))
    parser.add_argument("--caseforge", default="caseforge", help="the binary")
    options = parser.parse_args()
    predictions = collect_answers(options.dataset, options.split, options.model, options.epochs, options.out)
    results = options.out / "results.jsonl"
    return subprocess.call(
        [options.caseforge, "score", options.dataset, "--predictions", predictions, "--out", results]
    )


if __name__ == "__main__":
    raise SystemExit(main())
