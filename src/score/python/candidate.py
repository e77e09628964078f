"""Holds an answer, and calls it when the harness asks. Nothing depends on this side being honest."""

from __future__ import annotations

import os
import random
import sys
from importlib import import_module
from typing import Any, NoReturn

from link import Link, job_fields


class Candidate(Link):
    def __init__(self, job: str) -> None:
        # Not `__main__`, so that an answer's own demonstration does not run.
        super().__init__(1, "solution")
        *self.sources, entry_point, copied_classes = job_fields(job)
        self.entry_point, self.copied_classes = entry_point.decode(), copied_classes.decode().split()
        self.codes: list[Any] = []

    def give_up(self, reason: str | None) -> NoReturn:
        if reason:
            os.write(2, f"\n{reason}\n".encode("utf-8", "backslashreplace"))
        os._exit(1 if reason else 0)

    def is_copied(self, kind: type) -> bool:
        return kind.__name__ in self.copied_classes

    def released(self) -> list[int]:
        return self.forget_unused()

    def perform(self, operation: str, target: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if operation == "load":
            return self.load(*arguments)
        if operation == "await":
            return import_module("asyncio").run(target)
        return super().perform(operation, target, arguments, keywords)

    def load(self, number: int) -> Any:
        """Starts afresh for each fixture set, as a new run of the program would."""
        Link.__init__(self, 1, "solution")
        self.codes = self.codes or [
            compile(text, "answer.py", "exec", dont_inherit=True) for text in self.sources if text
        ]
        names = vars(self.module)
        names["__caseforge_set__"] = number
        random.seed(0)
        for code in self.codes:
            exec(code, names)
        if self.entry_point not in names:
            raise NameError(f"the answer does not define `{self.entry_point}`")
        return names[self.entry_point]


def main(job: str) -> NoReturn:
    # Our own frames must not cost the answer any depth.
    sys.setrecursionlimit(sys.getrecursionlimit() + 9)
    candidate = Candidate(job)
    while True:
        candidate.send(candidate.answer(candidate.receive()))
