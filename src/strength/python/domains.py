"""Learns from known inputs which others are valid, and draws such inputs: types, shapes, order and relations."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from drawing import Domain, Draw, edited, holds, items_of, leaves
from number_domain import Numbers
from relations import has_size, relations_in, sizes_in
from text_domain import Texts

LONGEST_RECORD = 8
DEEPEST = 8


class Values:
    """Those of one place, which may be of several types."""

    def __init__(self, draw: Draw, known: list[Any], depth: int, is_item: bool) -> None:
        # A place that is known to take this many types is meant for any.
        if draw.is_free and len(set(map(type, known))) >= 3:
            known = [*known, None, True, False]
        self.draw, self.known = draw, known
        self.by_type: dict[type, Domain] = {}
        for kind in dict.fromkeys(map(type, known)):
            self.by_type[kind] = domain_of(draw, [it for it in known if type(it) is kind], depth, is_item)

    def admits(self, value: Any) -> bool:
        return type(value) in self.by_type and self.by_type[type(value)].admits(value)

    def fresh(self) -> Any:
        return self.by_type[type(self.draw.choice(self.known))].fresh()

    def varied(self, value: Any) -> Any:
        if type(value) not in self.by_type or len(self.by_type) > 1 and self.draw.chance(0.2):
            return self.fresh()
        return self.by_type[type(value)].varied(value)

    def enlarged(self, value: Any) -> Any:
        return self.by_type[type(value)].enlarged(value) if type(value) in self.by_type else value


def domain_of(draw: Draw, known: list[Any], depth: int, is_item: bool) -> Domain:
    kind = type(known[0])
    if kind in (int, float):
        return Numbers(draw, known, is_item)
    if kind is str:
        return Texts(draw, known)
    if kind not in (list, tuple, set, frozenset, dict) or depth == DEEPEST or not any(known):
        return Choices(draw, [False, True] if kind is bool else known)
    return Records(draw, known, depth, is_item) if are_records(known, is_item) else Collections(draw, known, depth)


def are_records(known: list[Any], is_item: bool) -> bool:
    """Whether each position or key has its own meaning, as in `(name, age)`."""
    first = known[0]
    if type(first) is dict:
        has_names = len(known) > 1 and all(type(key) is str for key in first)
        return has_names and all(list(it) == list(first) for it in known)
    if type(first) not in (list, tuple) or len(first) > LONGEST_RECORD or any(len(it) != len(first) for it in known):
        return False
    has_mixed_types = len({type(it) for it in first}) > 1 and len({tuple(map(type, it)) for it in known}) == 1
    return has_mixed_types or len(known) > 1 and len(first) <= (3 if is_item or type(first) is tuple else 2)


class Choices:
    def __init__(self, draw: Draw, known: list[Any]) -> None:
        self.draw, self.known = draw, known

    def admits(self, value: Any) -> bool:
        return value in self.known

    def fresh(self) -> Any:
        return self.draw.choice(self.known)

    def varied(self, value: Any) -> Any:
        return self.fresh()

    def enlarged(self, value: Any) -> Any:
        return value


class Records:
    def __init__(self, draw: Draw, known: list[Any], depth: int = 0, is_item: bool = False) -> None:
        self.draw, self.first = draw, known[0]
        rows = [self.fields_of(it) for it in known]
        self.fields = [Values(draw, list(column), depth + 1, is_item) for column in zip(*rows)]
        is_small = len(self.fields) <= LONGEST_RECORD
        self.sizes = sizes_in(rows) if is_small else []
        if draw.is_free:
            self.sizes = [it for it in self.sizes if type(rows[0][it.follower]) is int]
        self.rules = relations_in(rows) if is_small and not draw.is_free else []

    def fields_of(self, record: Any) -> list[Any]:
        return list(record.values() if type(record) is dict else record)

    def admits(self, record: Any) -> bool:
        row = self.fields_of(record)
        if len(row) != len(self.fields) or type(record) is dict and list(record) != list(self.first):
            return False
        is_related = all(has_size(it, row) for it in self.sizes) and all(holds(it, row) for it in self.rules)
        return is_related and all(field.admits(value) for field, value in zip(self.fields, row))

    def fresh(self) -> Any:
        tries = (self.made([field.fresh() for field in self.fields]) for _ in range(5))
        return next(filter(self.admits, tries), self.first)

    def varied(self, record: Any) -> Any:
        row = self.fields_of(record)
        if len(row) != len(self.fields):
            return self.fresh()
        at, other = self.draw.randrange(len(row)), self.draw.randrange(len(row))
        is_copied = self.draw.chance(0.15) and self.fields[at].admits(row[other])
        row[at] = self.fields[at].varied(row[other if is_copied else at])
        return self.made(row)

    def enlarged(self, record: Any) -> Any:
        row = self.fields_of(record)
        at = self.draw.randrange(len(self.fields))
        row[at] = self.fields[at].enlarged(row[at])
        return self.made(row)

    def made(self, row: list[Any]) -> Any:
        for follower, leader, offset in self.sizes:
            with suppress(TypeError):
                length = len(row[leader]) + offset
                row[follower] = length if type(row[follower]) is int else (row[follower] * length)[:length]
        return dict(zip(self.first, row)) if type(self.first) is dict else type(self.first)(row)


def firsts(items: list[Any]) -> list[Any]:
    return [item[0] if type(item) in (list, tuple) else item for item in items]


def are_distinct(items: list[Any]) -> bool:
    return len(set(map(repr, items))) == len(items)


def is_permutation(items: list[Any]) -> bool:
    numbers = sorted(leaves(items))
    return all(type(it) is int for it in numbers) and numbers in (
        list(range(len(numbers))),
        list(range(1, len(numbers) + 1)),
    )


def is_rectangle(items: list[Any]) -> bool:
    return all(type(it) in (list, tuple) and len(it) == len(items[0]) for it in items)


# What a collection keeps to if all known ones do, each with the edit that comes nearest to restoring it.
COLLECTION_RULES: list[tuple[Callable[[Any], object], Callable[[Any], Any]]] = [
    (is_rectangle, lambda items: [(it * len(items[0]))[: len(items[0])] for it in items]),
    (lambda items: all(type(it) is not str and len(it) == len(items) for it in items), list),
    (are_distinct, lambda items: list({repr(it): it for it in items}.values())),
    (lambda items: are_distinct(firsts(items)), list),
    (lambda items: firsts(items) == sorted(firsts(items)), sorted),
    (lambda items: firsts(items) == sorted(firsts(items), reverse=True), lambda items: sorted(items, reverse=True)),
    (is_permutation, list),
]


class Collections:
    def __init__(self, draw: Draw, known: list[Any], depth: int) -> None:
        self.draw, self.kind, self.known = draw, type(known[0]), [items_of(it) for it in known]
        all_items = [item for items in self.known for item in items]
        self.items: Domain = Values(draw, all_items, depth + 1, is_item=True)
        if self.kind is dict:
            self.items = Records(draw, all_items, depth + 1, is_item=True)
        lengths = set(map(len, known))
        self.shortest, self.longest = 0, max(max(lengths) * 3 // 2, 8 if depth <= 1 else 4)
        rules = COLLECTION_RULES
        if draw.is_free:
            rules = rules[:1]
        elif len(lengths) == 1 and len(set(map(repr, known))) > 2:
            self.shortest = self.longest = max(lengths)
        else:
            self.shortest = min(*lengths, 1)
        self.rules = [(rule, mend) for rule, mend in rules if all(holds(rule, items) for items in self.known)]

    def admits(self, value: Any) -> bool:
        items = items_of(value)
        can_grow = self.draw.is_large and self.shortest < self.longest
        has_shape = (
            self.shortest <= len(items)
            and (len(items) <= self.longest or can_grow)
            and all(holds(rule, items) for rule, _ in self.rules)
        )
        return has_shape and all(map(self.items.admits, items))

    def fresh(self) -> Any:
        draw = self.draw
        length = draw.length(self.shortest, self.longest)
        items = [self.items.fresh() for _ in range(length)]
        if draw.chance(0.3):
            items = draw.choices(items[: draw.randint(1, 3)], k=length)
        return self.made(items)

    def varied(self, value: Any) -> Any:
        draw, items = self.draw, items_of(value)
        way = draw.random()
        if way < 0.1:
            return self.fresh()
        if way < 0.45 and items:
            at = draw.randrange(len(items))
            items[at] = self.items.varied(items[at])
        elif way < 0.55:
            items = [self.items.varied(it) if draw.chance(0.7) else it for it in items]
        elif way < 0.6:
            with suppress(TypeError):
                items.sort(reverse=draw.chance(0.3))
        else:
            items = edited(draw, items, draw.choice(self.known), self.items.fresh)
        return self.made(items)

    def enlarged(self, value: Any) -> Any:
        return self.made(items_of(value) + [self.items.fresh() for _ in range(self.draw.randint(10, 60))])

    def made(self, items: list[Any]) -> Any:
        for rule, mend in self.rules:
            if not holds(rule, items):
                with suppress(TypeError):
                    items = mend(items)
        return self.kind(items)
