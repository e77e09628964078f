"""Holds an answer, and calls it when the harness asks. Nothing depends on this side being honest."""

from __future__ import annotations

import os
import random
import sys
from importlib import import_module
from typing import Any, NoReturn

from link import Link, job_fields

JOB = "job"

given, answer, entry_point, copied_classes = job_fields(JOB)
# Our own frames must not cost the answer any depth.
sys.setrecursionlimit(sys.getrecursionlimit() + 8)


class Candidate(Link):
    def __init__(self) -> None:
        # Not `__main__`, so that an answer's own demonstration does not run.
        super().__init__(1, "solution")
        self.codes: list[Any] = []

    def give_up(self, reason: str | None) -> NoReturn:
        if reason:
            os.write(2, f"\n{reason}\n".encode("utf-8", "backslashreplace"))
        os._exit(1 if reason else 0)

    def is_copied(self, kind: type) -> bool:
        return kind.__name__.encode() in copied_classes.split()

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
        self.codes = self.codes or [compile(text, "answer.py", "exec", dont_inherit=True) for text in (given, answer)]
        names = vars(self.module)
        names["__caseforge_set__"] = number
        random.seed(0)
        for code in self.codes:
            exec(code, names)
        if entry_point.decode() not in names:
            raise NameError(f"the answer does not define `{entry_point.decode()}`")
        return names[entry_point.decode()]


candidate = Candidate()
while True:
    candidate.send(candidate.answer(candidate.receive()))
