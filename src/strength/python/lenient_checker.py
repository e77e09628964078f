"""Accepts a result that differs from the expected one only in ways that the case's other checks ignore."""

from __future__ import annotations

import ast
import sys
from typing import Any

IGNORED: list[str] = []
TOLERANCE = 0.0


def normal(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        value = value.casefold() if "case" in IGNORED else value
        return " ".join(value.split()) if "space" in IGNORED else value
    if isinstance(value, dict):
        return {key: normal(item, depth + 1) for key, item in value.items()}
    if not isinstance(value, (list, tuple, set)) or isinstance(value, set) and "type" not in IGNORED:
        return value
    items = [normal(item, depth + 1) for item in value]
    if "repeats" in IGNORED and depth == 0:
        items = [item for index, item in enumerate(items) if item not in items[:index]]
    if isinstance(value, set) or {0: "order", 1: "inner_order"}.get(depth) in IGNORED:
        items.sort(key=rank)
    return items if "type" in IGNORED else type(value)(items)


def rank(value: Any) -> tuple[int, Any]:
    if isinstance(value, (int, float)):
        return 0, value
    if isinstance(value, dict):
        return 1, sorted(map(rank, value.items()))
    return (2, [rank(item) for item in value]) if isinstance(value, (list, tuple)) else (3, repr(value))


def same(actual: Any, expected: Any) -> bool:
    if {type(actual), type(expected)} in ({float}, {float, int}):
        return bool(abs(actual - expected) <= TOLERANCE * max(1, abs(expected)))
    if type(actual) is type(expected) is dict:
        return actual.keys() == expected.keys() and all(same(actual[key], expected[key]) for key in expected)
    if type(actual) is type(expected) and type(actual) in (list, tuple):
        return len(actual) == len(expected) and all(map(same, actual, expected))
    return bool(actual == expected)


def read(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return ast.literal_eval(file.read())


expected, actual = read(sys.argv[2]), read(sys.argv[3])
if "truth" in IGNORED and (expected is None or isinstance(expected, bool)):
    expected, actual = bool(expected), bool(actual)
sys.exit(0 if same(normal(actual), normal(expected)) else 1)
