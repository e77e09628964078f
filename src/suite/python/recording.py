"""The checks of a run of tests."""

from __future__ import annotations

from typing import Any, NoReturn

from channel import Channel

ENDED_EARLY = "the tests run to their end"


class Recording:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.checks: list[dict[str, object]] = []
        self.was_skipped_by_code = False

    def add(self, name: str, actual: object, expected: object, passed: bool) -> None:
        self.checks.append({"check": name, "actual": actual, "expected": expected, "passed": passed})

    def add_test(self, name: str, failure: str | None) -> None:
        if failure and failure.startswith("raised MemoryError"):
            self.channel.crash("MemoryError")
        self.add(name, failure or True, True, failure is None)

    def watch_skips(self, kind: Any) -> None:
        """Only the tests may skip a test. `kind` is an exception by which a runner is told to."""
        original = kind.__init__

        def noting(error: BaseException, *arguments: Any, **keywords: Any) -> None:
            self.was_skipped_by_code |= self.channel.is_called_by_code()
            original(error, *arguments, **keywords)

        kind.__init__ = noting

    def finish(self) -> NoReturn:
        if self.was_skipped_by_code:
            self.add_test(ENDED_EARLY, "the code under test skipped a test")
        self.channel.finish({"observations": self.checks})
