"""Runs test files with the interpreter's own pytest, and makes a check of each test."""

from __future__ import annotations

import io
import os
import sys
import unittest
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

from channel import RUNNER_FOLDER, Channel, steady
from recording import ENDED_EARLY, Recording

# Loading pytest and its built-in plugins is most of a run, so the fork engine does it once.
with suppress(Exception):
    for plugin in import_module("_pytest.config").default_plugins:
        import_module(f"_pytest.{plugin}")
    import_module("pytest")
    import_module("pdb")


class Reporter:
    """A pytest plugin."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.failure_of: dict[str, str | None] = {}
        self.unfinished: set[str] = set()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        # A test file may import a function whose name starts with `test`, or all of an answer with its own tests.
        items[:] = [
            it for it in items if os.path.join(self.channel.root, it.location[0]) not in self.channel.code_files
        ]

    def pytest_collection_finish(self, session: Any) -> None:
        self.unfinished = {item.nodeid for item in session.items}

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.when == "collect":
            self.channel.crash(call.excinfo.value.__cause__ or call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "teardown":
            self.unfinished.discard(report.nodeid)
        if report.failed:
            self.failure_of[report.nodeid] = self.failure_of.get(report.nodeid) or failure(report.longrepr)
        elif report.when == "call" and report.passed and not hasattr(report, "wasxfail"):
            self.failure_of.setdefault(report.nodeid, None)


def failure(description: Any) -> str:
    crash = getattr(description, "reprcrash", None)
    message = crash.message if crash else getattr(description, "errorstring", None) or str(description)
    line = steady(message.strip().partition("\n")[0])[:1000]
    return f"raised AssertionError: {line}" if line.startswith("assert ") else f"raised {line}"


def main(_: str) -> NoReturn:
    channel = Channel()
    for module in ["pytest", *channel.job["plugins"]]:
        if find_spec(module.partition(".")[0]) is None:
            channel.finish({"missing": module.partition(".")[0]})
    pytest = import_module("pytest")
    recording, reporter = Recording(channel), Reporter(channel)
    for kind in (unittest.SkipTest, pytest.skip.Exception, pytest.xfail.Exception):
        recording.watch_skips(kind)
    # A plugin that happens to be installed could otherwise reorder, repeat or skip tests.
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["--rootdir=.", "--confcutdir=.", f"--basetemp={RUNNER_FOLDER}/tmp"]
    options += ["-q", "-s", "--tb=line", "-p", "no:faulthandler"]
    options += [word for plugin in channel.job["plugins"] for word in ("-p", plugin)]
    errors = sys.stderr = io.StringIO()
    try:
        code = pytest.main(options + channel.job["options"], plugins=[reporter, ErrorsBack()])
    except BaseException as error:
        channel.crash(error)
    if code not in (0, 1, 2, 5):
        lines = [line.removeprefix("E ").strip() for line in errors.getvalue().splitlines() if line.strip()]
        channel.crash(lines[-1] if lines else f"pytest ended with exit code {int(code)}")
    for name, failed in reporter.failure_of.items():
        recording.add_test(name, failed)
    if (reporter.unfinished or code in (1, 2)) and not any(reporter.failure_of.values()):
        recording.add_test(ENDED_EARLY, "pytest was stopped")
    recording.finish()


class ErrorsBack:
    """Once pytest has started, and so has no usage error to print, the tests get the real standard error."""

    def pytest_sessionstart(self) -> None:
        sys.stderr = sys.__stderr__
