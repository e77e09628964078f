"""Commands as functions. Each keyword is a flag, and the result is what `--json` prints."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable, Mapping
from typing import Any

from ._errors import Error
from ._messages import Messages
from ._program import StrPath, arguments, find_program


def build(*paths: StrPath, program: StrPath | None = None, **flags: object) -> dict[str, Any]:
    """Runs `caseforge build`. If a rejection kept it from publishing, the result's `dataset_sha256` is None."""
    return _run(program, "build", paths, flags)


def audit(dataset: StrPath, *, program: StrPath | None = None, **flags: object) -> dict[str, Any]:
    """Runs `caseforge audit`. The dataset passed if the result's `findings` is empty."""
    return _run(program, "audit", [dataset], flags)


def score(dataset: StrPath, predictions: StrPath, *, program: StrPath | None = None, **flags: object) -> dict[str, Any]:
    """Runs `caseforge score` on a file of predictions, and returns the totals."""
    return _run(program, "score", [dataset], {"predictions": predictions, **flags})


def _run(
    program: StrPath | None, command: str, paths: Iterable[StrPath], flags: Mapping[str, object]
) -> dict[str, Any]:
    command_line = [find_program(program), *arguments(command, paths, {**flags, "json": True})]
    try:
        finished = subprocess.run(command_line, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise Error(f"cannot start caseforge: {error}") from error
    messages = Messages()
    messages.read(finished.stderr.splitlines())
    # Exit code 1 is a finding about the data, which the result describes.
    if finished.returncode not in (0, 1) or not finished.stdout:
        raise Error(messages.failure(finished.returncode))
    result: dict[str, Any] = json.loads(finished.stdout)
    return result
