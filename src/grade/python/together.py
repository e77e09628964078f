"""Runs an answer and then a whole program's harness in one scope, on one fixture set.

It sends the verdict that `judge.py` does. The report is the last line printed, unless the answer ended the harness.
"""

from __future__ import annotations

import os
import sys
import unittest
from contextlib import suppress
from types import ModuleType
from typing import Any, NoReturn

from channel import RUNNER_FOLDER, Channel, raised
from recording import Recording

read_at, size_of = os.pread, os.fstat


def load_answer(job: dict[str, Any], path: str, names: dict[str, Any]) -> None:
    def run(source: str, may_fail: bool, scope: dict[str, Any]) -> None:
        try:
            exec(compile(source, path, "exec", dont_inherit=True), scope)
        except Exception:
            if not may_fail:
                raise

    unshown = dict(names)
    for source in job["unshown"]:
        run(source, True, unshown)
    names.update((name, unshown[name]) for name in job["unshown_names"] if name in unshown)
    for source, may_fail in job["pieces"]:
        run(source, may_fail, names)
    for name in job["required"]:
        if name not in names:
            raise NameError(f"the answer does not define `{name}`")


def last_line_of(descriptor: int) -> str:
    for stream in (sys.stdout, sys.__stdout__):
        with suppress(Exception):
            stream.flush()  # type: ignore[union-attr]
    output = read_at(descriptor, size_of(descriptor).st_size, 0)
    return output.rstrip().rpartition(b"\n")[2].decode("utf-8", "backslashreplace")


def main(_: str) -> NoReturn:
    channel = Channel()
    job, (path,) = channel.job, channel.code_files
    recording = Recording(channel)
    recording.watch_skips(unittest.SkipTest)
    output = os.open(os.path.join(RUNNER_FOLDER, "output"), os.O_RDWR | os.O_CREAT)
    os.dup2(output, 1)
    # The answer is not `__main__`, so that its own demonstration does not run. The harness then is.
    module = sys.modules["solution"] = sys.modules["__main__"] = ModuleType("solution")
    names = vars(module)
    names.update(__file__=path, __caseforge_set__=job["set"])
    exit_code, message = 0, None
    try:
        load_answer(job, path, names)
        names.update(__name__="__main__", __caseforge_names__=dict(names))
        exec(compile(job["harness"], "harness.py", "exec", dont_inherit=True), names)
    except SystemExit as error:
        exit_code = int(error.code not in (None, 0))
        if channel.has_passed_through_code(error):
            exit_code, message = 1, "it tried to end the harness"
    except MemoryError as error:
        channel.crash(error)
    except BaseException as error:
        exit_code, message = 1, raised(error).removeprefix("raised ")
    if recording.was_skipped_by_code:
        exit_code, message = 1, "the answer raised SkipTest, which would skip the test"
    if message:
        message = message.encode("utf-8", "backslashreplace").decode()
    run = {"set": job["set"], "exit_code": exit_code, "report": last_line_of(output), "error": message}
    channel.finish({"runs": [run], "calls": 0, "is_live": False, "error": None})
