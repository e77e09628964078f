"""Wraps the entry point inside a copy of the code under test: to report each call, or to alter each result."""

from __future__ import annotations

import functools
import inspect
import json
import os
import random
import sys
from collections.abc import Callable
from typing import Any

from changes import CHANGES
from literals import literal

MOST_CALLS = 500
LONGEST_CALL = 20_000
PLAIN_SCALARS = (type(None), bool, int, float, str, bytes, complex)
reported: set[str] = set()


def is_plain(value: Any) -> bool:
    """Whether its literal gives it back with its types."""
    if type(value) is dict:
        return all(map(is_plain, value.items()))
    return type(value) in PLAIN_SCALARS or type(value) in (list, tuple, set, frozenset) and all(map(is_plain, value))


def as_literal(value: object, must_be_plain: bool) -> str | None:
    try:
        text = literal(value) if not must_be_plain or is_plain(value) else None
    except Exception:
        return None
    return text if text and len(text) <= LONGEST_CALL else None


def by_position(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...] | None:
    if not keywords:
        return arguments
    bound = inspect.signature(function).bind(*arguments, **keywords)
    last = max(list(bound.signature.parameters).index(name) for name in bound.arguments)
    bound.apply_defaults()
    return bound.args[: last + 1] if last < len(bound.args) else None


def reporting(function: Any, skipped: int) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        if len(reported) == MOST_CALLS:
            return function(*arguments, **keywords)
        positional = by_position(function, arguments, keywords)
        # Before the call, which may change them.
        given = None if positional is None else as_literal(positional[skipped:], must_be_plain=True)
        result = function(*arguments, **keywords)
        line = json.dumps({"caseforge_call": given, "result": as_literal(result, must_be_plain=False)})
        if line not in reported:
            reported.add(line)
            os.write(getattr(sys, "caseforge_errors", 2), f"\n{line}\n".encode())
        return result

    return call


def wrap(names: dict[str, Any], entry_point: str, change: str) -> None:
    """With no `change`, reports the calls."""
    owner, _, name = entry_point.rpartition(".")
    holder: Any = names[owner.partition("(")[0]] if owner else None
    if holder is None:
        function = original = names[name]
    else:
        function, original = getattr(holder, name), inspect.getattr_static(holder, name)
    takes_self = isinstance(holder, type) and inspect.isfunction(original)
    if change:

        def outermost(*arguments: Any, **keywords: Any) -> Any:
            return CHANGES[change](function(*arguments, **keywords))

    else:
        outermost = reporting(function, int(takes_self))
        # Tests may draw their inputs by chance.
        random.seed(0)

    def put(value: Any) -> None:
        if holder is None:
            names[name] = value
        else:
            setattr(holder, name, value)

    @functools.wraps(function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        # The code's calls of itself are not the checks' calls.
        put(original)
        try:
            return outermost(*arguments, **keywords)
        finally:
            put(installed)

    installed = staticmethod(wrapper) if isinstance(holder, type) and not takes_self else wrapper
    put(installed)
