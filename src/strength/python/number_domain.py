"""The numbers that one place in the input may have."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from drawing import Draw, is_closed

# A right answer may take time that grows steeply with an argument, so one stays near those that are known.
GROWTH_OF_ARGUMENT, GROWTH_OF_ITEM = 2, 10
SMALL = 10
LARGEST = 10**12
# From here on, exponential work is far beyond any time limit, and so gets the same verdict on every machine.
FEWEST_OF_LARGE = 64
# Fewer distinct numbers than this may all be even, or all odd, by chance.
PARITY_EVIDENCE = 6


class Numbers:
    def __init__(self, draw: Draw, known: list[Any], is_item: bool) -> None:
        self.draw, self.kind = draw, type(known[0])
        self.known = [it for it in known if abs(it) < 1e300] or [self.kind(0)]
        low, high = min(self.known), max(self.known)
        constants = [abs(it) + 1 for it in draw.constants if type(it) in (int, float)]
        reach = max(-low, high) * (GROWTH_OF_ITEM if is_item else GROWTH_OF_ARGUMENT)
        reach = max(reach, SMALL, *(it for it in constants if it <= 10 * max(reach, SMALL)))
        self.low, self.high, self.has_zero, self.parity = -reach, reach, True, None
        self.can_grow = self.kind is int and not is_item and high > 0
        if draw.is_free:
            return
        self.has_zero = low <= 0 <= high
        if is_closed(self.known) or self.kind is float and 0 <= low and high <= 1:
            self.can_grow = False
            self.low, self.high = (low, high) if self.kind is int else (0, max(1, high))
        # A bound in the contract may be that of another number, but keeping to it can only cost checks.
        bound = min((it for it in draw.stated_bounds if it >= high), default=None)
        if bound is not None:
            self.high, self.can_grow = min(self.high, bound), False
        if low >= 0:
            # Contracts often leave out 1 as well as 0.
            self.low = max(self.low, min(low, 2) if self.kind is int and not is_item else 0)
        elif high <= 0:
            self.high = min(self.high, 0)
        if self.kind is int and len(set(known)) >= PARITY_EVIDENCE and len({it % 2 for it in known}) == 1:
            self.parity = known[0] % 2

    def admits(self, value: Any) -> bool:
        high = LARGEST if self.draw.is_large and self.can_grow else self.high
        is_in_range = self.low <= value <= high and (value != 0 or self.has_zero)
        return bool(is_in_range and (self.parity is None or value % 2 == self.parity))

    def fresh(self) -> Any:
        draw = self.draw
        ways: list[Callable[[], Any]] = [
            lambda: draw.choice(self.known),
            lambda: draw.randint(-2, 3),
            lambda: draw.randint(-SMALL, SMALL),
            lambda: draw.uniform(min(self.known), max(self.known)),
            lambda: draw.uniform(self.low, self.high),
            lambda: draw.choice([-1, 1]) * math.exp(draw.uniform(0, math.log(max(self.high, -self.low, 2)))),
            lambda: draw.like(draw.constants, (int, float), 0) + draw.choice([-1, 0, 0, 1]),
            lambda: draw.like(draw.nearby, (int, float), 1),
            lambda: draw.randint(2, SMALL) ** draw.randint(2, 6) + draw.choice([-1, 0, 0, 1]),
        ]
        return self.first_admitted(ways)

    def varied(self, value: Any) -> Any:
        draw = self.draw
        step = 1 if self.kind is int else draw.choice([1, 0.5, 0.25, 0.1])
        other = draw.like(draw.nearby, (int, float), 2)
        ways: list[Callable[[], Any]] = [
            lambda: value + step,
            lambda: value - step,
            lambda: -value,
            lambda: value * draw.choice([2, 3, 10, other]),
            lambda: value / draw.choice([2, 10]),
            lambda: other + draw.choice([value, -value, 0, 0, step, -step]),
            self.fresh,
            self.fresh,
        ]
        return self.first_admitted(ways)

    def enlarged(self, value: Any) -> Any:
        if not self.can_grow:
            return value
        least = max(FEWEST_OF_LARGE, 2 * self.high)
        return self.draw.randint(least, least * self.draw.choice([2, 10, 100]))

    def first_admitted(self, ways: list[Callable[[], Any]]) -> Any:
        for _ in range(5):
            value = self.draw.choice(ways)()
            if abs(value) <= LARGEST:
                value = round(value) if self.kind is int else round(float(value), self.draw.choice([0, 1, 2, 2])) + 0.0
                if self.admits(value):
                    return value
        return self.draw.choice(self.known)
