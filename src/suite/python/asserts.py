"""Rewrites `assert` statements so that they tell what they compared. Python still evaluates each comparison."""

from __future__ import annotations

import ast
from typing import Any

from channel import raised, steady
from recording import Recording

# Both end in two underscores, so that a class does not mangle them.
ASSERTION, VALUES = "__caseforge_assertion__", "__caseforge_values__"
LONGEST_VALUE = 1000


def shown(value: object) -> object:
    """A small value as JSON holds it, and any other as text that is the same on every run."""
    if value is None or type(value) in (bool, float) or type(value) is int and value.bit_length() < 64:
        return value
    if type(value) is str:
        return value[:LONGEST_VALUE]
    return described(value)[:LONGEST_VALUE]


def described(value: Any, depth: int = 0) -> str:
    kind = type(value)
    try:
        if depth < 6 and kind in (set, frozenset) and 0 < len(value) <= 200:
            return "{" + ", ".join(sorted(described(item, depth + 1) for item in value)) + "}"
        if depth < 6 and kind is list:
            return "[" + ", ".join(described(item, depth + 1) for item in value[:200]) + "]"
        return steady(repr(value))
    except Exception:
        return f"<{kind.__name__}>"


class Assertion:
    """One run of an `assert`. Outside a test it is a check of its own, and its failure stops nothing unless it
    `must_raise`, for the sake of tests that catch it."""

    # `None` while a test runs, which is one check whatever it asserts.
    recording: Recording | None = None

    def __init__(self, label: str, must_raise: bool) -> None:
        self.label, self.must_raise = label, must_raise
        self.values: list[object] = []
        self.has_failed = False

    def note(self, value: object) -> object:
        self.values.append(value)
        return value

    def fail(self, message: object = None) -> None:
        self.has_failed = True
        if message is None:
            message = f"{self.label} (with {' and '.join(described(it)[:300] for it in self.values)})"
        raise AssertionError(message)

    def __enter__(self) -> Assertion:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        values, self.values = self.values, []
        if self.recording is None:
            return False
        # A missing module or a lack of memory says nothing about the code.
        if error and (
            self.must_raise or not isinstance(error, Exception) or isinstance(error, (ImportError, MemoryError))
        ):
            return False
        if error and not self.has_failed:
            self.recording.add(self.label, raised(error), None, False)
        else:
            actual, expected = [*map(shown, values), True][:2]
            self.recording.add(self.label, actual, expected, error is None)
        return True


class Rewriter(ast.NodeTransformer):
    def __init__(self, tree: ast.Module) -> None:
        self.can_catch = any(isinstance(node, (ast.Try, ast.With)) or is_raises(node) for node in ast.walk(tree))
        self.top_level = set(map(id, tree.body))

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        def call(name: str, *arguments: ast.expr) -> ast.expr:
            return ast.Call(ast.Attribute(ast.Name(VALUES, ast.Load()), name, ast.Load()), list(arguments), [])

        test = node.test
        label = ast.unparse(test)[:200]
        if isinstance(test, ast.Compare) and len(test.ops) == 1:
            test = ast.Compare(call("note", test.left), test.ops, [call("note", test.comparators[0])])
        else:
            test = call("note", test)
        must_raise = self.can_catch and id(node) not in self.top_level
        start = ast.Call(ast.Name(ASSERTION, ast.Load()), [ast.Constant(label), ast.Constant(must_raise)], [])
        failure = ast.Expr(call("fail", *filter(None, [node.msg])))
        body: list[ast.stmt] = [ast.If(ast.UnaryOp(ast.Not(), test), [failure], [])]
        return ast.copy_location(ast.With([ast.withitem(start, ast.Name(VALUES, ast.Store()))], body), node)


def is_raises(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and "raises" in node.attr.lower()


def run_rewritten(tree: ast.Module, path: str, names: dict[str, Any]) -> None:
    names[ASSERTION] = Assertion
    exec(compile(ast.fix_missing_locations(Rewriter(tree).visit(tree)), path, "exec", dont_inherit=True), names)
