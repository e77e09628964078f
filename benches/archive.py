"""Writes a seeded archive of distinct, realistic records.

An evaluation group is one random function. Each of its families breaks that function in another place, and has five
fixture sets and five numbered variants. Recorded blocks are true: they come from calling each stage's function.

    python benches/archive.py 10000 out/archive --seed 1 --layout jsonl
"""

from __future__ import annotations

import argparse
import hashlib
import itertools
import json
import multiprocessing
import platform
import random
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

VARIANTS = 5
CHECKS = 8
RECORDS_PER_JSONL = 25_000
RECORDS_PER_FOLDER = 1_000

SUBJECTS = "Billing Calendar Geometry Inventory Parsing Physics Routing Scheduling Signal Text".split()
TOPICS = ["boundaries", "rounding", "ordering", "accumulation", "overflow", "state tracking"]
CATEGORIES = [f"{subject} {topic}" for subject in SUBJECTS for topic in TOPICS]
NAMES = "total best carry level score drift spent depth gain slack peak debt load span rank mass".split()
# An import, how many groups in a hundred have it, and a call that uses it.
LIBRARIES = [
    ("", 40, "abs({a} - {b})"),
    ("import math", 40, "math.gcd({a}, {b})"),
    ("import bisect", 5, "bisect.bisect(limits, {a})"),
    ("from collections import Counter", 5, "Counter(limits)[{a}]"),
    ("from fractions import Fraction", 5, "round(Fraction({a}, 7))"),
    ("import re", 5, "len(re.findall('[0-4]', str({a})))"),
]
MISTAKES = {
    "+": ["-", "*"],
    "-": ["+", "*"],
    "*": ["+", "-"],
    "%": ["//", "+"],
    "//": ["%", "*"],
    "<": [">=", "=="],
    ">": ["<=", "=="],
    "+=": ["-=", "="],
    "-=": ["+=", "="],
    "min": ["max", "int.__add__"],
    "max": ["min", "int.__add__"],
}
SITE = re.compile(r"(?<= )(?:[-+*%<>]|//|[-+]=)(?= )|\b(?:min|max)(?=\()")

SOURCE = '''"""Generated reference implementation. Python standard library only."""
import json
{imports}
N = {variant}
observations = []
{function}
def check(label, actual, expected):
    observations.append({{"check": label, "actual": actual, "expected": expected, "passed": actual == expected}})
fixtures = {fixtures}
for label, args, expected in fixtures[N-1]:
    check(label, solve(*args), expected)
print(json.dumps({{"observations": observations, "passed": all(x["passed"] for x in observations)}}))
raise SystemExit(0 if all(x["passed"] for x in observations) else 1)
'''

Record = dict[str, Any]
Arguments = list[Any]


def random_function(rng: random.Random, library_call: str) -> str:
    """Integer arithmetic only, so that every version of Python agrees on the results."""
    state = rng.sample(NAMES, rng.randint(3, 4))
    names = [*state, "key", "size", "index", "step"]

    def term(depth: int) -> str:
        if depth == 0:
            return rng.choice(names)
        a, b, n = term(depth - 1), term(rng.randrange(depth)), rng.randint(2, 97)
        forms = [f"({a} + {b})", f"({a} - {b})", f"{a} * {n}", f"{a} % {n}", f"{a} // {n}", f"min({a}, {b})"]
        forms += [f"max({a}, {n})", f"limits[({a}) & 1]", f"({a} ^ {b})", library_call.format(a=a, b=b)]
        return rng.choice(forms)

    def update() -> str:
        return (
            f"{rng.choice(state)} {rng.choice(['+=', '-=', '='])} ({term(rng.randint(1, 2))}) % {rng.randint(99, 999)}"
        )

    def condition() -> str:
        return f"{term(1)} {rng.choice('<>')} {term(rng.randint(0, 1))}"

    statements: list[Callable[[], list[str]]] = [
        lambda: [update()],
        lambda: [f"if {condition()}:", f"    {update()}"],
        lambda: [f"if {condition()}:", f"    {update()}", "else:", f"    {update()}"],
        lambda: [f"if {condition()} and {condition()}:", "    marks.append(index)"],
        lambda: [f"for _ in range({rng.randint(2, 3)}):", f"    {update()}"],
    ]
    lines = ["def solve(events, limits, step):", *(f"    {name} = {rng.randint(0, 40)}" for name in state)]
    lines += ["    marks = []", "    for index, (key, weight) in enumerate(events):", "        size = int(weight)"]
    lines += [f"        {line}" for _ in range(rng.randint(5, 7)) for line in rng.choice(statements)()]
    return "\n".join([*lines, f"    return [{', '.join(state)}, len(marks)]"])


def random_arguments(rng: random.Random) -> Arguments:
    draw = rng.random
    events = [[int(draw() * 200) - 50, int(draw() * 99_999) / 1000] for _ in range(4 + int(draw() * 6))]
    return [events, [int(draw() * 50), 50 + int(draw() * 50)], 1 + int(draw() * 9)]


def results(imports: str, function: str, inputs: list[Arguments]) -> list[Any]:
    namespace: dict[str, Any] = {}
    exec(f"{imports}\n{function}", namespace)
    return [namespace["solve"](*arguments) for arguments in inputs]


def by_variant(values: list[Any]) -> list[list[Any]]:
    return [values[start : start + CHECKS] for start in range(0, len(values), CHECKS)]


def block(labels: list[str], actual: list[Any], expected: list[Any], python: str) -> Record:
    observations = [
        {"check": label, "actual": got, "expected": wanted, "passed": got == wanted}
        for label, got, wanted in zip(labels, actual, expected)
    ]
    passed = actual == expected
    stdout = json.dumps({"observations": observations, "passed": passed}) + "\n"
    exit_code = 0 if passed else 1
    return dict(
        elapsed_ms=40.0, exit_code=exit_code, observations=observations, passed=passed, stderr="", stdout=stdout
    )


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def group_records(number: int, seed: int, blocks: bool, python: str) -> list[Record]:
    """One evaluation group: up to four families, each with a mistake that every fixture set exposes."""
    rng = random.Random(f"{seed}-{number}")
    imports, _, library_call = rng.choices(LIBRARIES, [library[1] for library in LIBRARIES])[0]
    fixed = random_function(rng, library_call)
    category = rng.choice(CATEGORIES)
    group = f"{category.lower().replace(' ', '-')}-{number}"
    labels = [f"case {index}" for index in range(CHECKS)]
    sites = list(SITE.finditer(fixed))
    rng.shuffle(sites)
    records: list[Record] = []
    for family_number in range(rng.randint(1, 4)):
        inputs = [random_arguments(rng) for _ in range(VARIANTS * CHECKS)]
        expected = by_variant(results(imports, fixed, inputs))
        while sites:
            site = sites.pop()
            wrong = [fixed[: site.start()] + mistake + fixed[site.end() :] for mistake in MISTAKES[site.group()]]
            stages = {"fixed": (fixed, expected)}
            for stage, function in zip(["broken", "attempt"], wrong):
                try:
                    actual = by_variant(results(imports, function, inputs))
                except ZeroDivisionError:
                    break
                if any(got == wanted for got, wanted in zip(actual, expected)):
                    break
                stages[stage] = (function, actual)
            else:
                break
        else:
            return records
        # Real archives hold fixtures both on one line and pretty-printed.
        separator = rng.choice([", ", ",\n  "])
        sets = (separator.join(map(repr, zip(labels, *pair))) for pair in zip(by_variant(inputs), expected))
        fixtures = "[" + separator.join(f"[{text}]" for text in sets) + "]"
        family = f"{group}-fault-{family_number}"
        line = fixed.count("\n", 0, site.start()) + 1
        for index in range(VARIANTS):
            sources = {
                stage: SOURCE.format(imports=imports, variant=index + 1, function=function, fixtures=fixtures)
                for stage, (function, _) in sorted(stages.items())
            }
            record: Record = {
                "id": f"GEN-{number:06}-{family_number}-{index + 1}",
                "title": f"Wrong operator on line {line} of fold {number}, case {index + 1:02}",
                "abstract": f"The totals of fold {number} are wrong for some events.",
                "category": category,
                "checks": CHECKS,
                "contract": f"solve(events, limits, step): folds [key, weight] events in order by rule {seed}-{number} "
                "and returns its running totals, then how many events it marked.",
                "evaluation_group": group,
                "family": family,
                "variant": index + 1,
                "root_cause": f"Line {line} has `{MISTAKES[site.group()][0]}` where it needs `{site.group()}`.",
                "failed_approach": f"Using `{MISTAKES[site.group()][1]}` there is wrong too.",
                "implementations": {stage: {"sha256": sha256(text), "source": text} for stage, text in sources.items()},
                "provenance": {"family": family, "license": "CC0-1.0", "python": python, "seed": seed},
                "visibility": "public",
            }
            if blocks:
                record["verified"] = True
                record["verification"] = {
                    stage: block(labels, actual[index], expected[index], python)
                    for stage, (_, actual) in sorted(stages.items())
                }
            records.append(record)
    return records


def records(count: int, seed: int = 1, blocks: bool = True, python: str = "") -> Iterator[Record]:
    """The first `count` records of the seed's archive. `python` is the version that their provenance names."""
    groups = (group_records(number, seed, blocks, python or platform.python_version()) for number in itertools.count())
    return itertools.islice(itertools.chain.from_iterable(groups), count)


def group_lines(number: int, seed: int, blocks: bool, python: str) -> list[tuple[str, str]]:
    return [(record["id"], json.dumps(record) + "\n") for record in group_records(number, seed, blocks, python)]


def write(
    count: int, folder: Path, seed: int = 1, layout: str = "jsonl", blocks: bool = True, python: str = ""
) -> None:
    """Writes what `records` gives, using every core, as a few large JSONL files or as one file a record."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty")
    make = partial(group_lines, seed=seed, blocks=blocks, python=python or platform.python_version())
    with multiprocessing.Pool() as pool:
        rounds = (pool.map(make, range(start, start + 64)) for start in itertools.count(0, 64))
        lines = itertools.islice((line for groups in rounds for group in groups for line in group), count)
        size = RECORDS_PER_JSONL if layout == "jsonl" else RECORDS_PER_FOLDER
        for part, numbered in itertools.groupby(enumerate(lines), lambda item: item[0] // size):
            path = folder / f"part-{part:03}"
            if layout == "jsonl":
                with path.with_suffix(".jsonl").open("w", encoding="ascii") as file:
                    file.writelines(text for _, (_, text) in numbered)
            else:
                path.mkdir()
                for _, (name, text) in numbered:
                    (path / f"{name}.json").write_text(text, encoding="ascii")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int, help="how many records to write")
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--layout", choices=["jsonl", "files"], default="jsonl")
    parser.add_argument("--no-blocks", dest="blocks", action="store_false", help="leave out the recorded blocks")
    parser.add_argument("--python", default="", metavar="VERSION", help="the version to record (default: this one)")
    try:
        write(**vars(parser.parse_args()))
    except FileExistsError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
