"""Turns what the program prints on standard error into log records and the text of exceptions."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterable

# Enough for an error with its hints. A server may print for weeks, so older lines are dropped.
LINES_KEPT = 40

logger = logging.getLogger("caseforge")


class Messages:
    """One process's standard error."""

    def __init__(self) -> None:
        self._last_lines: deque[str] = deque(maxlen=LINES_KEPT)

    def read(self, lines: Iterable[bytes]) -> None:
        level = logging.INFO
        for raw in lines:
            line = raw.decode(errors="replace").rstrip()
            if line.startswith("error:"):
                self._last_lines.clear()
            self._last_lines.append(line)
            if line.startswith("warning:"):
                level = logging.WARNING
            elif not line.startswith(("hint:", " ")):  # These continue the message above them.
                level = logging.INFO
            logger.log(level, "%s", line)

    def failure(self, exit_code: int) -> str:
        """Why the process ended, in its own words where it has any."""
        said = "\n".join(self._last_lines).strip()
        if exit_code == 2 and said.startswith("error:"):
            return said.removeprefix("error:").lstrip()
        if exit_code < 0:
            return f"caseforge was killed by signal {-exit_code}\n{said}".strip()
        return f"caseforge exited with code {exit_code}\n{said}".strip()
