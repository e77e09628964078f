"""Holds an answer, and calls it when the harness asks. Nothing depends on this side being honest."""

from __future__ import annotations

import os
import random
import sys
from importlib import import_module
from typing import Any, NoReturn

from link import COMPARED_BY_CONTENTS, Link, job_fields
from rehearsal import REHEARSED_CALLS, REHEARSED_CODE, Understudy, rehearse

# The first byte of a piece of source. Any other marks one that the answer can do without.
UNSHOWN, MUST_RUN = b"u", b"!"
# A field of its own before the pieces of each answer.
NEXT_ANSWER = b"#"


class Candidate(Link):
    def __init__(self, job: str) -> None:
        fields = job_fields(job)
        names = (field.decode().split() for field in fields[:6])
        self.required, self.remote, variables, self.copied_classes, self.opaque_classes, self.unshown_names = names
        # Not `__main__`, so that an answer's own demonstration does not run.
        super().__init__(1, "solution", variables)
        self.unshown = [it for it in fields[6:] if it.startswith(UNSHOWN)]
        self.answers: list[list[bytes]] = []
        for field in fields[6 + len(self.unshown) :]:
            if field == NEXT_ANSWER:
                self.answers.append([])
            else:
                self.answers[-1].append(field)
        self.codes: dict[bytes, Any] = {}

    def give_up(self, reason: str | None) -> NoReturn:
        if reason:
            os.write(2, f"\n{reason}\n".encode("utf-8", "backslashreplace"))
        os._exit(1 if reason else 0)

    def is_copied(self, kind: type) -> bool:
        return kind.__name__ in self.copied_classes

    def is_lent(self, kind: type) -> bool:
        return kind.__name__ in self.remote

    def may_flatten(self, kind: type) -> bool:
        return not (self.is_own(kind) and kind.__name__ in self.opaque_classes)

    def released(self) -> list[int]:
        return self.forget_unused()

    def perform(self, operation: str, target: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if operation == "load":
            return self.load(*arguments)
        if operation == "contents":
            return next((base(target) for base in COMPARED_BY_CONTENTS if isinstance(target, base)), None)
        if operation == "await":
            return import_module("asyncio").run(target)
        return super().perform(operation, target, arguments, keywords)

    def load(self, number: int) -> tuple[tuple[str, Any], ...]:
        """Starts afresh for each fixture set, as a new run of the program would."""
        Link.__init__(self, 1, "solution", list(self.variables))
        names = vars(self.module)
        names["__caseforge_set__"] = number
        random.seed(0)
        unshown = dict(names)
        for piece in self.unshown:
            self.run(piece, unshown)
        names.update((name, unshown[name]) for name in self.unshown_names if name in unshown)
        for piece in self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]:
            self.run(piece, names)
        for name in self.required:
            if name not in names:
                raise NameError(f"the answer does not define `{name}`")
        return tuple((name, names[name]) for name in self.remote if name in names)

    def run(self, piece: bytes, names: dict[str, Any]) -> None:
        try:
            if piece not in self.codes:
                self.codes[piece] = compile(piece[1:].decode(), "answer.py", "exec", dont_inherit=True)
            exec(self.codes[piece], names)
        except Exception:
            if piece.startswith(MUST_RUN):
                raise


def fork_workers(pieces: list[bytes]) -> None:
    """Every other way to start a worker imports its code again, and an answer has no file to import."""
    if any(b"multiprocessing" in it or b"ProcessPool" in it for it in pieces):
        contexts = import_module("multiprocessing.context")
        fork = contexts._concrete_contexts["fork"]
        contexts._concrete_contexts.update(spawn=fork, forkserver=fork)
        # Not `set_start_method`, which the answer could then no longer call.
        contexts._default_context._default_context = fork


def warm_up() -> None:
    def ask_all() -> None:
        asker = Understudy(0)
        [(_, solve)] = asker.ask("load", None, 0)
        for arguments in REHEARSED_CALLS:
            solve(*arguments)

    fields = [b"solve", b"solve", b"", b"", b"", b"", NEXT_ANSWER, MUST_RUN + REHEARSED_CODE.encode()]
    rehearse(lambda: Candidate("_".join(field.hex() for field in fields)), ask_all)


def main(job: str) -> NoReturn:
    # Our own frames must not cost the answer any depth.
    sys.setrecursionlimit(sys.getrecursionlimit() + 9)
    candidate = Candidate(job)
    fork_workers(candidate.unshown + candidate.answers[0])
    while True:
        candidate.send(candidate.answer(candidate.receive()))
