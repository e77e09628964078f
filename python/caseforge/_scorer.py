"""Grades and rewards, from a server that is started again whenever it is lost."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._completions import Completion, text_of
from ._errors import Error, UnscorableError
from ._program import StrPath, arguments, find_program
from ._server import STARTING, Reply, Server

# One death may be an accident, such as the kernel running out of memory. This many with no reply between are not.
DEATHS_IN_A_ROW = 3


@dataclass(frozen=True)
class Result:
    """The grade of one answer. `details` has every key of the server's reply."""

    id: str
    passed: bool
    outcome: str
    checks_passed: int
    checks_total: int
    error: str | None
    details: dict[str, Any] = field(repr=False, compare=False)


class Scorer:
    """Grades answers to the tasks of one dataset, through a `caseforge serve` that stays warm.

    Threads may share a scorer. A forked or unpickled copy starts a server of its own when it is first used.
    """

    _server: Server | None = None
    _closed = False

    def __init__(
        self, dataset: StrPath, *, partial: bool = False, program: StrPath | None = None, **flags: object
    ) -> None:
        """Starts the server, and raises `Error` if it cannot start.

        With `partial`, a reward is the share of checks passed. `program` is the path of caseforge. Other keywords are
        flags of `caseforge serve`, such as `jobs=4` or `suites=["examples"]`.
        """
        self._partial = partial
        self._program = find_program(program) if program else None
        self._arguments = arguments("serve", [os.path.abspath(dataset)], {**flags, "partial": True})
        # Relative paths in flags must mean the same to a later server, though Python may have changed its folder.
        self._folder = os.getcwd()
        # The server has no greeting, but its refusal of an id that no task has shows that it is ready.
        self._ask([_request("", "")])

    def grade(self, id: str, completion: Completion) -> Result:
        """Grades one answer. Raises `UnscorableError` if its task cannot be graded, and `Error` for other faults."""
        return self.grade_many([(id, completion)])[0]

    def grade_many(self, answers: Iterable[tuple[str, Completion]]) -> list[Result]:
        """Grades `(id, completion)` pairs in parallel. The results are in their order. Raises as `grade` does."""
        requests = [_request(id, completion) for id, completion in answers]
        return [_result(reply) for reply in self._ask(requests)]

    def reward(self, completions: Sequence[Completion], id: Sequence[str], **other_columns: object) -> list[float]:
        """A reward function for TRL: 1.0 for each completion that passes, else 0.0 or with `partial` its share."""
        if isinstance(id, str) or isinstance(completions, str):
            raise TypeError("`completions` and `id` are lists, with one id for each completion")
        if len(completions) != len(id):
            raise ValueError(f"`completions` has {len(completions)} items, but `id` has {len(id)}")
        return [self._reward_of(result) for result in self.grade_many(zip(id, completions))]

    def close(self) -> None:
        """Ends the server. Calls that are waiting for it, and later ones, raise `Error`."""
        with STARTING:
            self._closed = True
        if self._server is not None:
            self._server.stop()

    def __enter__(self) -> Scorer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        if self._server is not None:
            self._server.dismiss()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_server": None}

    def _reward_of(self, result: Result) -> float:
        if result.passed:
            return 1.0
        if self._partial and result.checks_total:
            return result.checks_passed / result.checks_total
        return 0.0

    def _ask(self, requests: list[bytes]) -> list[Reply]:
        unanswered = dict(enumerate(requests))
        replies: dict[int, Reply] = {}
        deaths = 0
        while unanswered:
            server = self._usable_server()
            answered = server.ask(unanswered)
            replies.update(answered)
            for position in answered:
                del unanswered[position]
                deaths = 0
            if not unanswered or server.dismissed:
                continue
            if server.refused_to_start:
                raise Error(server.failure)
            deaths += 1
            if deaths == DEATHS_IN_A_ROW:
                raise Error(f"the server died {deaths} times in a row; the last time, {server.failure}")
        return [replies[position] for position in range(len(requests))]

    def _usable_server(self) -> Server:
        with STARTING:
            if self._closed:
                raise Error("the scorer is closed")
            if self._server is None or not self._server.usable:
                # A copy on another machine may not have the folder.
                folder = self._folder if os.path.isdir(self._folder) else None
                self._server = Server([find_program(self._program), *self._arguments], folder)
            return self._server


def _request(id: str, completion: Completion) -> bytes:
    return json.dumps({"id": str(id), "completion": text_of(completion)}).encode() + b"\n"


def _result(reply: Reply) -> Result:
    if "passed" not in reply:
        raise Error(reply["error"])
    if reply["outcome"] == "unscorable":
        raise UnscorableError(f"{reply['id']} cannot be graded: {reply['error']}")
    return Result(
        id=reply["id"],
        passed=reply["passed"],
        outcome=reply["outcome"],
        checks_passed=reply["checks_passed"],
        checks_total=reply["checks_total"],
        error=reply["error"],
        details=reply,
    )
