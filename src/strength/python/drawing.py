"""What every kind of input is drawn with."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator
from typing import Any, Protocol

# As in "n < 10", "at most 59" or "from 1 to 12". The first group is there if the number itself is left out.
UPPER_BOUND = re.compile(
    r"(?:(<|less than|below)|<=|≤|at most|up to|\d\)? ?(?:to|and|through|-|–|\.\.)) ?(\d{1,12})\b(?![.^]\d)"
)


class Draw(random.Random):
    """A seeded source of chance, with the values that are worth trying."""

    def start(self, constants: list[Any], contract: str, has_precondition: bool) -> None:
        self.constants = constants
        self.stated_bounds = [int(number) - bool(strict) for strict, number in UPPER_BOUND.findall(contract)]
        # Whether a precondition says what is valid. Otherwise only the known inputs do.
        self.is_free = has_precondition
        # Whether inputs may be far larger than the known ones.
        self.is_large = False
        # The numbers and texts of the input that is being varied, since bugs hide where two are equal.
        self.nearby: list[Any] = []

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def length(self, shortest: int, longest: int) -> int:
        """Short more often than long."""
        return shortest + int((longest - shortest + 1) * self.random() ** 2)

    def like(self, values: list[Any], kinds: tuple[type, ...], default: Any) -> Any:
        fitting = [it for it in values if type(it) in kinds]
        return self.choice(fitting) if fitting else default


class Domain(Protocol):
    """The values that one place in the input may have, as learnt from those that it is known to have."""

    def admits(self, value: Any) -> bool: ...

    def fresh(self) -> Any: ...

    def varied(self, value: Any) -> Any: ...

    def enlarged(self, value: Any) -> Any: ...


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        for item in items_of(value):
            yield from leaves(item)
    else:
        yield value


def items_of(value: Any) -> list[Any]:
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    return list(value.items() if isinstance(value, dict) else value)


def edited(draw: Draw, items: list[Any], other: list[Any], new_item: Callable[[], Any]) -> list[Any]:
    """One edit of a sequence. `other` is a known sequence of the same place."""
    at, until = sorted(draw.randint(0, len(items)) for _ in range(2))
    end = draw.choice([0, len(items)])
    edits: list[Callable[[], list[Any]]] = [
        lambda: [*items[:at], new_item(), *items[at:]],
        lambda: [*items[:end], new_item(), *items[end:]],
        lambda: [*items[:at], new_item(), *items[at + 1 :]],
        lambda: [*items[:at], *[new_item()] * draw.randint(2, 4), *items[at:]],
        lambda: items[:at] + items[at + 1 :],
        lambda: items[:at] + items[until:],
        lambda: items[at:until],
        lambda: items[: at + 1] + items[at:],
        lambda: items[:until] + items[at:],
        lambda: items[:until] + items[at : at + 1] + items[until:],
        lambda: items[at:] + items[:at],
        lambda: items[::-1],
        lambda: items[:until] + items[: max(0, until - draw.randint(0, 1))][::-1],
        lambda: draw.sample(items, len(items)),
        lambda: items[:at] + other[draw.randint(0, len(other)) :],
        lambda: items + other,
    ]
    return draw.choice(edits)()


def holds(rule: Callable[[Any], object], value: Any) -> bool:
    try:
        return bool(rule(value))
    except (TypeError, ValueError, IndexError, KeyError, OverflowError):
        return False


def is_closed(values: list[Any]) -> bool:
    """Whether values repeat so much that a new one is unlikely to be valid, as with digits, flags or commands."""
    counts: dict[Any, int] = {}
    for value in values:
        counts[value] = counts.get(value, 0) + 1
    seen_once = sum(count == 1 for count in counts.values())
    return len(values) >= 2 * len(counts) and seen_once * 10 <= len(values)
