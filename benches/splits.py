"""Compares the balance of caseforge's splits with scikit-learn's StratifiedGroupKFold on the same groups."""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from sklearn.model_selection import StratifiedGroupKFold

WEIGHTS = {"train": 80, "validation": 10, "test": 10}
CATEGORIES = 60
LARGE = 150

# One program for every record: the cache then runs it once, and it has no code that could link groups.
SOURCE = """print('{"observations": [{"check": "c", "actual": 1, "expected": 1, "passed": true}], "passed": true}')"""


class Group(NamedTuple):
    size: int
    category: int


def deal_with_caseforge(binary: Path, groups: list[Group], work: Path, seed: int) -> list[str]:
    with open(work / "records.jsonl", "w") as file:
        for number, group in enumerate(groups):
            labels = {"evaluation_group": number, "category": group.category, "implementations": {"fixed": SOURCE}}
            file.writelines(json.dumps({"id": f"{number}-{index}", **labels}) + "\n" for index in range(group.size))
    out = work / f"seed-{seed}"
    flags = ["--out", out, "--seed", str(seed), "--cache", work / "cache", "--python", sys.executable]
    subprocess.run([binary, "build", work / "records.jsonl", *flags], check=True, capture_output=True)
    rows = (json.loads(line) for path in out.glob("jsonl/cases/*") for line in path.open())
    splits = {int(row["evaluation_group"]): row["split"] for row in rows}
    return [splits[number] for number in range(len(groups))]


def deal_with_scikit_learn(groups: list[Group], seed: int) -> list[str]:
    """Ten folds: one for test, one for validation and eight for train."""
    numbers = [number for number, group in enumerate(groups) for _ in range(group.size)]
    categories = [groups[number].category for number in numbers]
    folds = StratifiedGroupKFold(10, shuffle=True, random_state=seed).split(numbers, categories, numbers)
    splits = ["train"] * len(groups)
    for name, (_, held_out) in zip(["test", "validation"], folds):
        for index in held_out:
            splits[numbers[index]] = name
    return splits


def worst_miss(counts: Counter[str]) -> float:
    return max(abs(100 * counts[name] / sum(counts.values()) - weight) for name, weight in WEIGHTS.items())


def describe(groups: list[Group], first: list[str], reseeded: list[str], grown: list[str]) -> list[str]:
    by_category: dict[int, Counter[str]] = defaultdict(Counter)
    for group, split in zip(groups, first):
        by_category[group.category][split] += group.size

    def percent(among: list[int], holds: list[bool]) -> str:
        return f"{100 * sum(groups[i].size for i in among if holds[i]) / sum(groups[i].size for i in among):.0f}%"

    everything = list(range(len(groups)))
    in_test = [index for index in everything if first[index] == "test"]
    return [
        f"{worst_miss(sum(by_category.values(), Counter())):.3f}",
        f"{mean(map(worst_miss, by_category.values())):.2f}",
        percent(everything, [old != new for old, new in zip(first, grown)]),
        percent(in_test, [split == "test" for split in reseeded]),
        percent([index for index in everything if groups[index].size >= LARGE], [split == "test" for split in first]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--groups", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    grown = [Group(rng.randint(5, 200), rng.randrange(CATEGORIES)) for _ in range(args.groups * 11 // 10)]
    groups = grown[: args.groups]
    deals = [(groups, 0), (groups, 1), (grown, 0)]
    with tempfile.TemporaryDirectory() as work:
        ours = describe(groups, *(deal_with_caseforge(args.binary, each, Path(work), seed) for each, seed in deals))
    theirs = describe(groups, *(deal_with_scikit_learn(each, seed) for each, seed in deals))

    records = sum(group.size for group in groups)
    print(f"{len(groups)} groups of 5 to 200 records ({records} in all) in {CATEGORIES} categories, dealt 80/10/10")
    measures = [
        "worst miss of a weight, in points",
        "the same within a category, mean",
        "records moved by 10% more groups",
        "test records kept by another seed",
        f"records of groups of {LARGE}+ in test",
    ]
    for row in [("", "caseforge", "StratifiedGroupKFold"), *zip(measures, ours, theirs)]:
        print("{:<36}{:>10}{:>22}".format(*row))


if __name__ == "__main__":
    main()
