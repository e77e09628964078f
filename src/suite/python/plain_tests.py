"""Runs test code, or test files, with the standard library alone: assertions, test functions and `unittest` classes."""

from __future__ import annotations

import ast
import inspect
import os
import sys
import unittest
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from asserts import Assertion, run_rewritten
from channel import Channel, raised
from recording import ENDED_EARLY, Recording

# HumanEval's convention: the tests are the body of `check(candidate)`.
CHECK, CANDIDATE = "check", "candidate"
RUNNERS = ("unittest.main", "pytest.main")


class Results(unittest.TestResult):
    """By test: why it failed first, or `None`. A test that is skipped, or fails as expected, is no check."""

    def __init__(self) -> None:
        super().__init__()
        self.failure_of: dict[str, str | None] = {}

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.failure_of.setdefault(name_of(test), None)

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self.failure_of[name_of(test)] = self.failure_of.get(name_of(test)) or raised(err[1])

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.failure_of[name_of(test)] = "it passed, but was expected to fail"


def name_of(test: unittest.TestCase) -> str:
    method = getattr(test, "_testMethodName", None)
    # Doctests and plain functions all have the method `runTest`.
    return f"{type(test).__name__}::{method}" if method not in (None, "runTest") else test.id()


def run_function(recording: Recording, name: str, test: Callable[[], object]) -> None:
    try:
        result = test()
        if inspect.iscoroutine(result):
            import_module("asyncio").run(result)
        elif inspect.isgenerator(result):
            raise TypeError("a test that yields is never run")
    except unittest.SkipTest:
        return
    except BaseException as error:
        recording.add_test(name, raised(error))
    else:
        recording.add_test(name, None)


def run_test_class(recording: Recording, prefix: str, kind: type) -> None:
    for name in dir(kind):
        member = getattr(kind, name, None)
        if isinstance(member, type) and name.startswith("Test"):
            run_test_class(recording, f"{prefix}{name}::", member)
        elif callable(member) and name.startswith("test"):
            run_function(recording, prefix + name, lambda: getattr(kind(), name)())  # noqa: B023


def run_tests(recording: Recording, prefix: str, tests: dict[str, Any], candidate: Callable[[], object]) -> None:
    """Runs those of `tests` that pytest or `unittest` would collect."""
    Assertion.recording = None
    cases = []
    for name, test in tests.items():
        if isinstance(test, type) and issubclass(test, unittest.TestCase):
            cases.append(test)
        elif not getattr(test, "__test__", True):
            continue
        elif isinstance(test, type) and name.startswith("Test"):
            run_test_class(recording, f"{prefix}{name}::", test)
        elif callable(test) and not isinstance(test, type) and name.startswith("test"):
            takes_candidate = list(inspect.signature(test).parameters) == [CANDIDATE]
            run_function(recording, prefix + name, (lambda: test(candidate())) if takes_candidate else test)  # noqa: B023
    loader, results = unittest.TestLoader(), Results()
    suite = unittest.TestSuite(map(loader.loadTestsFromTestCase, dict.fromkeys(cases)))
    if "load_tests" in tests:
        suite = tests["load_tests"](loader, suite, None)
    suite.run(results)
    for name, failure in results.failure_of.items():
        recording.add_test(prefix + name, failure)


def run_top_level(recording: Recording, tree: ast.Module, run: Callable[[], object]) -> None:
    Assertion.recording = recording
    checks_before = len(recording.checks)
    checks_in_other_ways = any(map(can_fail, tree.body))
    try:
        run()
    except unittest.SkipTest:
        return
    except (ImportError, SyntaxError, MemoryError):
        raise
    except SystemExit as error:
        if recording.channel.has_passed_through_code(error):
            raise
        if error.code or len(recording.checks) == checks_before:
            recording.add_test(ENDED_EARLY, raised(error) if error.code else None)
    except Exception as error:
        recording.add_test(ENDED_EARLY, raised(error))
    else:
        if checks_in_other_ways and len(recording.checks) == checks_before:
            recording.add_test(ENDED_EARLY, None)


def can_fail(statement: ast.stmt) -> bool:
    """Whether it checks something without `assert`, as `numpy.testing.assert_equal(…)` does."""
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return False
    calls = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
    has_helper = any(ast.unparse(call).rpartition(".")[2].startswith("assert") for call in calls)
    raises = (node.exc for node in ast.walk(statement) if isinstance(node, ast.Raise) and node.exc)
    return has_helper or any(ast.unparse(error).startswith("AssertionError") for error in raises)


class AsProgram(ast.NodeTransformer):
    """Tests may be written as a program. Their main block runs, but their call of a test runner is left to us."""

    def visit_If(self, node: ast.If) -> ast.AST:
        if ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__"):
            node.test = ast.Constant(True)
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.stmt) -> ast.AST:
        calls = (ast.unparse(it.func) for it in ast.walk(node) if isinstance(it, ast.Call))
        return ast.copy_location(ast.Pass(), node) if any(it in RUNNERS for it in calls) else node

    visit_Raise = visit_Assign = visit_Expr


def parse(path: str) -> ast.Module:
    with open(path, "rb") as file:
        source = file.read()
    tree = ast.parse(source, path)
    if b"main" in source:
        AsProgram().visit(tree)
    return tree


def defined_names(tree: ast.Module) -> list[str]:
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    blocks = [tree.body, *(node.body for node in tree.body if isinstance(node, ast.If))]
    return [node.name for block in blocks for node in block if isinstance(node, definitions)]


def run_test_code(recording: Recording, path: str) -> None:
    tree = parse(path)
    module = sys.modules["__main__"] = recording.channel.load_code()
    names = vars(module)
    # The tests may define a function of the entry point's name.
    code_names = dict(names)

    def candidate() -> object:
        return eval(recording.channel.job["entry_point"] or CANDIDATE, code_names)

    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    called = {node.func.id for node in ast.walk(tree) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
    own = defined_names(tree)

    def run() -> None:
        if CANDIDATE in used and CANDIDATE not in names and recording.channel.job["entry_point"]:
            names[CANDIDATE] = candidate()
        run_rewritten(tree, path, names)
        if CHECK in own and CHECK not in used:
            names[CHECK](*([candidate()] if inspect.signature(names[CHECK]).parameters else []))

    run_top_level(recording, tree, run)
    # A function that the tests call has made checks of its assertions already.
    tests = {it: names[it] for it in own if it in names and (it not in called or isinstance(names[it], type))}
    run_tests(recording, "", tests, candidate)


def run_test_file(recording: Recording, relative: str) -> None:
    path = os.path.join(recording.channel.root, relative)
    folder, name = os.path.split(path[:-3])
    while folder != recording.channel.root and os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    if folder not in sys.path:
        sys.path.insert(0, folder)
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = path, name.rpartition(".")[0]
    tree = parse(path)
    run_top_level(recording, tree, lambda: run_rewritten(tree, path, vars(module)))
    tests = {name: it for name, it in vars(module).items() if not is_under_test(recording.channel, it)}
    run_tests(recording, f"{relative}::", tests, lambda: None)


def is_under_test(channel: Channel, value: object) -> bool:
    """A test file may import a function whose name starts with `test`, or all of an answer with its own tests."""
    module = getattr(value, "__module__", None) if callable(value) else None
    return not isinstance(module, str) or getattr(sys.modules.get(module), "__file__", None) in channel.code_files


def main(_: str) -> NoReturn:
    channel = Channel()
    recording = Recording(channel)
    recording.watch_skips(unittest.SkipTest)
    # For `from unittest import main`.
    vars(unittest)["main"] = lambda *_, **__: None
    try:
        if test_code := channel.job.get("test_code"):
            run_test_code(recording, os.path.join(channel.root, test_code))
        for relative in channel.job.get("test_files", []):
            run_test_file(recording, relative)
    except BaseException as error:
        channel.crash(error)
    recording.finish()
