"""Trains a model on a dataset's `train` split with TRL's GRPO, and rewards it with caseforge.

The defaults take one step with a small model, which a CPU can do.

    python examples/trl_grpo.py out/dataset --model Qwen/Qwen2.5-Coder-1.5B-Instruct --steps 500
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import caseforge


def scorable_tasks(dataset: Path, scorer: caseforge.Scorer) -> Dataset:
    """TRL shows the model `prompt`, and passes the other columns to the reward function, which needs `id`."""
    rows = []
    for shard in sorted(dataset.glob("jsonl/tasks/train-*.jsonl")):
        for line in shard.read_bytes().splitlines():
            task = json.loads(line)
            try:
                scorer.grade(task["id"], "")
            except caseforge.UnscorableError as error:
                print(f"left out: {error}")
                continue
            rows.append({"id": task["id"], "prompt": [{"role": "user", "content": task["input"]}]})
    if not rows:
        raise SystemExit(f"{dataset} has no scorable tasks in a split named train")
    return Dataset.from_list(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a chat model's name or folder")
    parser.add_argument("--steps", type=int, default=1)
    parser.add_argument("--answers", type=int, default=4, help="answers for each task")
    parser.add_argument("--tokens", type=int, default=256, help="the longest answer")
    parser.add_argument("--out", type=Path, default=Path("out/grpo"), help="where to save the model")
    options = parser.parse_args()

    has_gpu = torch.cuda.is_available()
    config = GRPOConfig(
        output_dir=str(options.out),
        max_steps=options.steps,
        num_generations=options.answers,
        per_device_train_batch_size=options.answers,
        max_completion_length=options.tokens,
        use_cpu=not has_gpu,
        bf16=has_gpu,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    # A weak model seldom passes every check, and a group whose rewards are all 0 teaches it nothing.
    with caseforge.Scorer(options.dataset, partial=True) as scorer:
        trainer = GRPOTrainer(
            model=options.model,
            reward_funcs=[scorer.reward],
            args=config,
            train_dataset=scorable_tasks(options.dataset, scorer),
        )
        trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    main()
