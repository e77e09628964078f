"""What every runner shares: its job, and a way to answer that the code under test does not stumble on."""

from __future__ import annotations

import json
import os
import random
import re
import sys
import traceback
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

RUNNER_FOLDER = ".caseforge"
# What differs from run to run: addresses, the numbers of mocks, and the names of temporary files.
RANDOM_TEXT = re.compile(r"(?<= at 0x)[0-9a-f]+|(?<= id=')\d+|(?<=/tmp)[a-z0-9_]{8}")
# Bound now, because tests may patch these.
to_json, write, leave, process_id = json.JSONEncoder().encode, os.write, os._exit, os.getpid


class Channel:
    """Takes over standard output and standard error. Whatever the code prints is dropped, and so is never a report."""

    def __init__(self) -> None:
        self.root, self.process = os.getcwd(), process_id()
        job = os.path.join(RUNNER_FOLDER, "job.json")
        with open(job, encoding="utf-8") as file:
            self.job: dict[str, Any] = json.load(file)
        os.remove(job)
        self.output, self.errors = os.dup(1), os.dup(2)
        # For code of ours that is put among the code under test.
        vars(sys)["caseforge_errors"] = self.errors
        nothing = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nothing, 1)
        os.dup2(nothing, 2)
        os.close(nothing)
        self.code_files = {os.path.join(self.root, path) for path in self.job["code_files"]}
        self.open_root()
        random.seed(0)

    def open_root(self) -> None:
        """Puts the case's files first on the import path, also ahead of modules that the runner has loaded."""
        sys.path[0] = self.root
        sys.dont_write_bytecode = True
        own = {name[:-3] for name in os.listdir() if name.endswith(".py")}
        own.update(name for name in os.listdir() if os.path.exists(os.path.join(name, "__init__.py")))
        for name in [name for name in sys.modules if name.partition(".")[0] in own - {"__main__"}]:
            del sys.modules[name]

    def load_code(self) -> ModuleType:
        """Imports the stage's main file, so that its main block does not run."""
        path: str = self.job["main_file"]
        name = path[:-3].replace("/", ".")
        if name != "__main__" and name not in sys.builtin_module_names and "." not in path[:-3]:
            return import_module(name)
        module = sys.modules["solution"] = ModuleType("solution")
        module.__file__ = os.path.join(self.root, path)
        exec(compile_file(module.__file__), vars(module))
        return module

    def send(self, message: object) -> None:
        if process_id() == self.process:
            write_all(self.output, f"{to_json(message)}\n")

    def finish(self, message: object) -> NoReturn:
        self.send(message)
        leave(0)

    def crash(self, error: BaseException | str) -> NoReturn:
        """Ends with a traceback that holds only the case's own files, and so is the same in every release."""
        lines = [f"{error}\n"]
        if isinstance(error, BaseException):
            frames = traceback.extract_tb(error.__traceback__)
            own = [it for it in frames if it.filename.startswith(self.root) and RUNNER_FOLDER not in it.filename]
            lines = ["Traceback (most recent call last):\n"] if own else []
            lines += [f'  File "{it.filename}", line {it.lineno}, in {it.name}\n    {it.line}\n' for it in own[-20:]]
            lines += traceback.format_exception_only(type(error), error)
        elif error.startswith(("SyntaxError", "IndentationError", "TabError")):
            lines = syntax_error_among(self.code_files) or lines
        write_all(self.errors, steady("".join(lines)))
        leave(1)

    def has_passed_through_code(self, error: BaseException) -> bool:
        return any(frame.f_code.co_filename in self.code_files for frame, _ in traceback.walk_tb(error.__traceback__))

    def is_called_by_code(self) -> bool:
        return any(frame.f_code.co_filename in self.code_files for frame, _ in traceback.walk_stack(sys._getframe()))


def compile_file(path: str) -> Any:
    with open(path, "rb") as file:
        return compile(file.read(), path, "exec", dont_inherit=True)


def syntax_error_among(paths: set[str]) -> list[str]:
    """A test runner may tell us of the error without its place."""
    for path in sorted(it for it in paths if it.endswith(".py")):
        try:
            compile_file(path)
        except SyntaxError as error:
            return traceback.format_exception_only(type(error), error)
    return []


def write_all(descriptor: int, text: str) -> None:
    rest = memoryview(text.encode("utf-8", "backslashreplace"))
    while rest:
        rest = rest[write(descriptor, rest) :]


def steady(text: str) -> str:
    return RANDOM_TEXT.sub("…", text)


def raised(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    return steady(f"raised {type(error).__name__}: {text}" if text else f"raised {type(error).__name__}")[:1000]
