"""Lets either side hold a made-up conversation within its own process, for its `warm_up`."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from link import Link, wire

REHEARSED_CODE = """
from typing import List

def solve(values: List[float], option: object = None) -> object:
    '''Gives plain data of the usual kinds.'''
    kept = [value for value in values if value and not isinstance(value, str)]
    for index, value in enumerate(sorted(kept)):
        kept[index] = abs(value) + 1
    return option if len(kept) < 2 else kept
"""
REHEARSED_CALLS = [([1, 2, 3],), ([0.5, 1.5], "text"), ("abc", True), ([], (1, "a")), ((), {"key": [None]})]


class Understudy(Link):
    """Plays the other side."""

    def __init__(self, first_number: int) -> None:
        super().__init__(first_number, "understudy", [])

    def give_up(self, reason: str | None) -> NoReturn:
        raise RuntimeError(reason)

    def perform(self, operation: str, target: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if operation != "load":
            return super().perform(operation, target, arguments, keywords)
        exec(REHEARSED_CODE, vars(self.module))
        return (("solve", self.module.solve),)


def rehearse(new_answerer: Callable[[], Link], ask_all: Callable[[], object]) -> None:
    """Each request that `ask_all` sends is answered at once. Leaves the modules and streams as they were."""
    main, streams, ends = sys.modules["__main__"], (sys.stdout, sys.__stdout__), (wire.read, wire.write)

    def deliver(message: bytes) -> None:
        wire.read = io.BytesIO(message).read

    def deliver_and_answer(request: bytes) -> None:
        deliver(request)
        wire.write = deliver
        answerer.send(answerer.answer(answerer.receive()))
        wire.write = deliver_and_answer

    answerer, wire.write = new_answerer(), deliver_and_answer
    ask_all()
    wire.read, wire.write = ends
    sys.stdout, vars(sys)["__stdout__"] = streams
    sys.modules["__main__"] = main
    for name in ("understudy", "solution"):
        sys.modules.pop(name, None)
