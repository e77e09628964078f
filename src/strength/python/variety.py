"""Ranks inputs, so that any number of the first are small and differ in as many ways as they can."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

from drawing import holds, items_of
from text_domain import classes_in

CONTAINERS = (list, tuple, set, frozenset, dict)
# An input of this many characters must be twice as new as a tiny one.
USUAL_SIZE = 200


def scale(count: int) -> int:
    return count if count < 4 else count.bit_length() + 1


def traits(value: Any, place: Hashable) -> Iterator[Hashable]:
    """Ways in which a value may be special to code that handles it."""
    kind = type(value)
    yield place, kind.__name__
    if kind in (int, float) and abs(value) < 1e300:
        yield place, "size", value < 0, scale(int(abs(value)))
        yield place, "form", value < 0, value % 2 if value == int(value) else "half" if value % 1 == 0.5 else "part"
    elif kind is str:
        yield place, "length", scale(len(value))
        kinds = ["start", *classes_in(value), "end"]
        yield place, "kinds", frozenset(kinds)
        yield from ((place, pair) for pair in zip(kinds, kinds[1:]))
        yield from ((place, "run", name, scale(len(list(run)))) for name, run in itertools.groupby(kinds))
        yield place, "words", scale(len(value.split())), value == value[::-1], len(set(value)) == len(value)
    elif kind in CONTAINERS:
        items = items_of(value)
        is_rising, is_falling = (
            holds(lambda it: it == sorted(it), items),
            holds(lambda it: it == sorted(it)[::-1], items),
        )
        repeats = max(Counter(map(repr, items)).values(), default=0)
        yield place, "length", scale(len(items))
        yield place, "order", is_rising, is_falling, min(repeats, 3), len(items) % 2
        signs = frozenset((it > 0) - (it < 0) for it in items if type(it) in (int, float))
        yield place, "signs", signs, min(len(items), 2)
        for item in items[:20]:
            yield from traits(item, (place, "item"))
    elif kind is bool:
        yield place, value


def features(arguments: Any, result: Any, arcs: dict[tuple[int, int], int]) -> set[Hashable]:
    found: set[Hashable] = {(arc, scale(count)) for arc, count in arcs.items()}
    found.add(frozenset(arcs))
    of_input = {trait for place, value in enumerate(arguments) for trait in traits(value, place)}
    for (first, left), (second, right) in itertools.combinations(enumerate(arguments), 2):
        sizes = [len(it) if type(it) in (str, *CONTAINERS) else it for it in (left, right)]
        is_less = holds(lambda it: it[0] < it[1], sizes)
        of_input.add((first, second, left == right, sizes[0] == sizes[1], is_less))
    found.update(traits(result, "result"))
    found.add(("returns", repr(result)[:50]))
    # A predicate must be seen to go each way on each kind of input.
    outcome = (bool(result), any(result == it for it in arguments))
    return found | {(trait, outcome) for trait in of_input}


def ranked(candidates: list[tuple[str, set[Hashable]]], count: int) -> list[int]:
    """The positions of the best `count`. A feature is worth less each time that it is taken."""
    taken: Counter[Hashable] = Counter()

    def worth(position: int) -> float:
        text, own = candidates[position]
        # In integers, whose sum does not depend on the order of a set.
        return sum(1_000_000 // (1 + taken[it]) ** 2 for it in own) / (1 + len(text) / USUAL_SIZE)

    # Worth only falls, so one that is still the best when it is worked out again is the best of all.
    heap = [(-worth(position), position) for position in range(len(candidates))]
    heapq.heapify(heap)
    order: list[int] = []
    while heap and len(order) < count:
        _, position = heapq.heappop(heap)
        entry = (-worth(position), position)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            order.append(position)
            taken.update(candidates[position][1])
    return order
