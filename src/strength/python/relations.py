"""What holds between the fields of a record, such as a call's arguments, in every known one."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from drawing import holds, leaves


def as_number(value: Any) -> Any:
    if type(value) not in (int, float):
        raise TypeError("not a number")
    return value


def width_of(rows: Any) -> int:
    if type(rows) is str:
        raise TypeError("not rows")
    return len(rows[0])


MEASURES: dict[str, Callable[[Any], Any]] = {
    "value": as_number,
    "length": len,
    "width": width_of,
    "largest": lambda items: max(map(as_number, leaves(list(items))), default=float("-inf")),
}
# Which measures of two fields may be related, and how.
COMPARISONS: dict[tuple[str, str], list[Callable[[Any, Any], Any]]] = {
    ("value", "value"): [operator.lt, operator.le],
    ("value", "length"): [operator.lt, operator.le],
    ("value", "width"): [operator.eq, operator.lt],
    ("largest", "length"): [operator.lt],
    ("length", "width"): [operator.eq],
}


class Size(NamedTuple):
    """The field `follower` is, or has as its length, the length of the field `leader` plus `offset`."""

    follower: int
    leader: int
    offset: int


def size_of(value: Any) -> int:
    return value if type(value) is int else len(value)


def sizes_in(known: list[Any]) -> list[Size]:
    """A caller that passes a length beside its list means that length, whatever else a precondition allows."""
    found: dict[int, Size] = {}
    for follower, leader in itertools.permutations(range(len(known[0])), 2):
        is_number = type(known[0][follower]) is int
        for offset in (0, -1) if is_number else (0,) if follower > leader else ():
            size = Size(follower, leader, offset)
            # One known call with a wrong length does not make such calls valid.
            allowed_misses = len(known) // 3 if is_number and offset == 0 else 0
            if sum(not has_size(size, record) for record in known) <= allowed_misses:
                found.setdefault(follower, size)
    return list(found.values())


def has_size(size: Size, record: Any) -> bool:
    return holds(lambda it: size_of(it[size.follower]) == len(it[size.leader]) + size.offset, record)


def relation(left: int, right: int, names: tuple[str, str], compare: Any) -> Callable[[Any], object]:
    return lambda record: compare(MEASURES[names[0]](record[left]), MEASURES[names[1]](record[right]))


def membership(left: int, right: int) -> Callable[[Any], object]:
    return lambda record: record[left] in record[right]


def relations_in(known: list[Any]) -> list[Callable[[Any], object]]:
    rules = []
    for left, right in itertools.permutations(range(len(known[0])), 2):
        rules.append(membership(left, right))
        for names, comparisons in COMPARISONS.items():
            rules += [relation(left, right, names, compare) for compare in comparisons]
    return [rule for rule in rules if all(holds(rule, record) for record in known)]
