"""Calls `fixed` on an input, and says whether its result can be expected of every right answer."""

from __future__ import annotations

import ast
import copy
import inspect
import math
import signal
import sys
import textwrap
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from channel import Channel
from drawing import leaves
from literals import literal, read_literal

# For work that no line count shows, such as a regular expression that backtracks.
SECONDS_PER_CALL = 0.5
OTHER_CHOICE, REQUIRE = "__caseforge_other_choice__", "__caseforge_require__"


class TooSlow(BaseException):
    pass


class Result(NamedTuple):
    text: str
    value: Any
    # How often it went from one line to another.
    arcs: dict[tuple[int, int], int]
    lines_run: int


def stop(*_: object) -> NoReturn:
    raise TooSlow


def require(result: object) -> None:
    if result is not None and not result:
        raise ValueError


def other_choice(value: Any, is_tie: bool = False) -> Any:
    return list(value)[::-1] if is_tie or type(value) in (set, frozenset) else value


class OtherChoices(ast.NodeTransformer):
    """Makes code take the items of each set in the other order and, with `breaks_ties`, the last of equal extremes."""

    def __init__(self, breaks_ties: bool) -> None:
        self.breaks_ties = breaks_ties

    def chosen(self, node: ast.expr, is_tie: bool = False) -> ast.expr:
        return ast.Call(ast.Name(OTHER_CHOICE, ast.Load()), [node, ast.Constant(is_tie)], [])

    def visit_For(self, node: Any) -> ast.AST:
        node.iter = self.chosen(node.iter)
        return self.generic_visit(node)

    visit_comprehension = visit_For

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = getattr(node.func, "id", getattr(node.func, "attr", ""))
        takes_order = name in ("list", "tuple", "join", "iter", "enumerate", "sorted", "min", "max")
        if takes_order and len(node.args) == 1 and not isinstance(node.args[0], ast.Starred):
            has_key = any(it.arg == "key" for it in node.keywords)
            node.args = [self.chosen(node.args[0], self.breaks_ties and has_key and name in ("min", "max"))]
        return node


class Reference:
    def __init__(self, channel: Channel) -> None:
        self.files, self.entry_point = channel.code_files, channel.job["entry_point"]
        self.names = vars(channel.load_code())
        self.function = eval(self.entry_point, self.names)
        self.trees = []
        for path in sorted(it for it in self.files if it.endswith(".py")):
            with open(path, "rb") as file, suppress(SyntaxError):
                self.trees.append(ast.parse(file.read()))
        self.most_lines = 0
        self.lines_run = 0
        signal.signal(signal.SIGPROF, stop)

    def precondition(self, statements: str) -> Any:
        """A function with the entry point's parameters, which sees the code's helpers."""
        signature = inspect.signature(self.function)
        scope = self.names | {REQUIRE: require}
        tree: Any = ast.parse(f"def precondition({', '.join(signature.parameters)}): pass")
        body = ast.parse(textwrap.dedent(statements)).body
        if all(isinstance(it, (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)) for it in body):
            raise ValueError("it checks nothing; write statements such as `assert n > 0`")
        # People also write a bare condition, or return one.
        for statement in body:
            if isinstance(statement, ast.Expr):
                statement.value = ast.Call(ast.Name(REQUIRE, ast.Load()), [statement.value], [])
        tree.body[0].body[:0] = body
        exec(compile(ast.fix_missing_locations(tree), "precondition", "exec"), scope)

        def check(*arguments: Any) -> None:
            bound = signature.bind(*arguments)
            bound.apply_defaults()
            require(scope["precondition"](*bound.arguments.values()))

        self.files = {*self.files, "precondition"}
        return check

    def with_other_choices(self, breaks_ties: bool) -> Any:
        """The entry point as it might as well have been written, or `None` if that would be the same."""
        with open(self.names["__file__"], "rb") as file:
            source = file.read()
        if not any(sign in source for sign in ([b"key"] if breaks_ties else [b"set", b"{"])):
            return None
        names = {name: it for name, it in self.names.items() if name.startswith("__")} | {OTHER_CHOICE: other_choice}
        tree = ast.fix_missing_locations(OtherChoices(breaks_ties).visit(ast.parse(source)))
        with suppress(Exception):
            exec(compile(tree, self.names["__file__"], "exec", dont_inherit=True), names)
            return eval(self.entry_point, names)
        return None

    def call(self, function: Any, arguments: str) -> Result | None:
        """`None` if it raises, is slow, or gives what is not plain data."""
        arcs: dict[tuple[int, int], int] = {}
        line, left = 0, self.most_lines

        def trace(frame: FrameType, event: str, _: object) -> Any:
            nonlocal line, left
            if event == "call" and frame.f_code.co_filename not in self.files:
                return None
            if event == "line":
                arc, line, left = (line, frame.f_lineno), frame.f_lineno, left - 1
                arcs[arc] = arcs.get(arc, 0) + 1
                if left < 0:
                    raise TooSlow
            return trace

        try:
            values = read_literal(arguments)
            signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_CALL, SECONDS_PER_CALL)
            sys.settrace(trace)
            try:
                value = function(*values)
            finally:
                sys.settrace(None)
                signal.setitimer(signal.ITIMER_PROF, 0)
                self.lines_run += self.most_lines - left
            text = literal(value)
            # The code may have caught `TooSlow`.
            return Result(text, copy.deepcopy(value), arcs, self.most_lines - left) if left >= 0 else None
        except BaseException:
            return None


def is_ordinary(value: Any) -> bool:
    """False for what arithmetic gives outside its domain."""
    return not any(type(it) is complex or type(it) is float and not math.isfinite(it) for it in leaves(value))


def constants_in(sources: list[str]) -> list[Any]:
    """The numbers and short texts that code works with, without its docstrings and messages."""
    nodes: list[ast.AST] = []
    for source in sources:
        with suppress(SyntaxError, ValueError):
            nodes += ast.walk(ast.parse(source))
    idle = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    idle.update(id(part) for node in nodes if isinstance(node, (ast.Raise, ast.Assert)) for part in ast.walk(node))
    values: list[Any] = [node.value for node in nodes if isinstance(node, ast.Constant) and id(node) not in idle]
    usable = (it for it in values if type(it) is str and len(it) <= 40 or type(it) in (int, float) and it < 1e15)
    return list(dict.fromkeys(usable))
