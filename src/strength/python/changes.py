"""Ways to alter a result. If a case's checks pass code whose results are altered so, they ignore that difference."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Change = Callable[[Any], Any]
SEQUENCES = (list, tuple)
# Checks may allow an error of 10 to the minus each of these. Floats always get the next one.
DIGITS = range(1, 6)


def to_parts(change: Change) -> Change:
    def changed(value: Any) -> Any:
        if type(value) is dict:
            return {key: change(item) for key, item in value.items()}
        return type(value)(map(change, value)) if type(value) in SEQUENCES else value

    return changed


def to_leaves(kind: type, change: Change) -> Change:
    def changed(value: Any) -> Any:
        return change(value) if type(value) is kind else to_parts(changed)(value)

    return changed


def reordered(value: Any) -> Any:
    return value[::-1] if type(value) in SEQUENCES else value


def retyped(value: Any) -> Any:
    return tuple(value) if type(value) is list else list(value) if type(value) in (tuple, set) else value


def spoiled(value: Any, end: int) -> Any:
    """Another value of the same shape, which differs at its first or last place."""
    kind = type(value)
    if kind is bool:
        return not value
    if kind is int:
        return value + (1 if end else -1)
    if kind is float:
        return value + (1 + abs(value)) * (1 if end else -1)
    if kind not in (str, list, tuple, dict, set) or not value:
        return value
    items = list(value)
    if kind is dict:
        return {**value, items[end]: spoiled(value[items[end]], end)}
    if kind is str:
        items[end] = "x" if items[end] not in "xX" else "y"
        return "".join(items)
    items[end] = spoiled(items[end], end)
    return kind(items)


def shifted(amount: float) -> Change:
    return to_leaves(float, lambda it: it + amount)


def rounded(digits: int) -> Change:
    return to_leaves(float, lambda it: round(it, digits))


# By name: what is ignored, and after a colon which of the ways to find that out.
CHANGES: dict[str, Change] = {
    "value:first": lambda it: spoiled(it, 0),
    "value:last": lambda it: spoiled(it, -1),
    "value:size": lambda it: it * 2 if type(it) in (int, float) else it,
    "value:fraction": lambda it: it - it % 1 if type(it) is float else it,
    "value:words": lambda it: " ".join(it.split(" ")[::-1]) if type(it) is str else it,
    "value:letters": lambda it: it[::-1] if type(it) is str else it,
    "order": reordered,
    "inner_order": to_parts(reordered),
    "repeats": lambda it: it + it[-1:] if type(it) in SEQUENCES else it,
    "type:outer": retyped,
    "type:inner": to_parts(retyped),
    "truth:yes": lambda it: "yes" if it is True else it,
    "truth:no": lambda it: None if it is False else False if it is None else it,
    "case": to_leaves(str, str.swapcase),
    "space": to_leaves(str, lambda it: f"{it} "),
    **{f"digits {it}:up": shifted(10.0 ** -(it + 1)) for it in DIGITS},
    **{f"digits {it}:down": shifted(-(10.0 ** -(it + 1))) for it in DIGITS},
    **{f"digits {it}:round": rounded(it) for it in DIGITS},
}
