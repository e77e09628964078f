"""Lists the small faults that can be made in Python files, as edits of their bytes. Compiles them, and runs nothing."""

from __future__ import annotations

import ast
import random
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType
from typing import Any, NamedTuple, NoReturn

from channel import Channel

# By the name of an operator's class: what it may become. An order is moved by one, and also turned around.
OPERATORS = {
    "Eq": ["!="], "NotEq": ["=="], "Lt": ["<=", ">="], "LtE": ["<", ">"], "Gt": [">=", "<="], "GtE": [">", "<"],
    "Is": ["is not"], "IsNot": ["is"], "In": ["not in"], "NotIn": ["in"], "And": ["or"], "Or": ["and"],
    "Add": ["-"], "Sub": ["+"], "Mult": ["+", "//"], "Div": ["*", "//"], "FloorDiv": ["*", "/"], "Mod": ["//"],
    "Pow": ["*"], "LShift": [">>"], "RShift": ["<<"], "BitAnd": ["|"], "BitOr": ["&"], "BitXor": ["|"],
}  # fmt: skip
PAIRS = "min:max any:all floor:ceil lower:upper islower:isupper startswith:endswith lstrip:rstrip find:rfind"
OPPOSITES = {it[side]: it[1 - side] for it in (pair.split(":") for pair in PAIRS.split()) for side in (0, 1)}
# Swapping their arguments changes nothing, or fails whatever the input is.
UNSWAPPED = "min max gcd lcm hypot isinstance issubclass map filter reduce getattr hasattr enumerate".split()
DROPPABLE = (
    ast.Assign,
    ast.AugAssign,
    ast.AnnAssign,
    ast.Expr,
    ast.Return,
    ast.Raise,
    ast.Break,
    ast.Continue,
    ast.Delete,
)
# What may stand between an operand and its operator.
FILLER = rb"(?:[\s()\\]|#[^\r\n]*[\r\n])*"
OPERATOR = re.compile(FILLER + rb"(is\b" + FILLER + rb"not\b|not\b" + FILLER + rb"in\b|[a-z]+|[-+*/%<>=!&|^]+)")
STEPS = "__caseforge_steps__"


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Source:
    def __init__(self, text: str, spared_lines: list[int], has_main: bool) -> None:
        self.data, self.tree = text.encode(), ast.parse(text.encode())
        self.spared_lines, self.has_main = set(spared_lines), has_main
        self.line_starts = [3 if text.startswith("\ufeff") else 0]
        self.line_starts += [match.end() for match in re.finditer(rb"\r\n?|\n", self.data)]

    def span(self, node: Any) -> tuple[int, int]:
        start, end = self.line_starts[node.lineno - 1], self.line_starts[node.end_lineno - 1]
        return start + node.col_offset, end + node.end_col_offset

    def text(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.data[start:end].decode()

    def replaced(self, node: ast.AST, text: str) -> Edit:
        return Edit(*self.span(node), text)

    def before(self, statement: Any, code: str) -> Edit:
        """Puts a simple statement ahead of another."""
        start = self.span(statement)[0]
        first_line = min(it.lineno for it in [statement, *getattr(statement, "decorator_list", [])])
        line_start = self.line_starts[first_line - 1]
        margin = self.data[self.line_starts[statement.lineno - 1] : start]
        if margin.strip():
            return Edit(start, start, f"{code}; ")
        return Edit(line_start, line_start, f"{margin.decode()}{code}\n")

    def walk(self, node: ast.AST, statement: Any = None) -> Iterator[tuple[Any, Any]]:
        """Each node whose change could matter to a caller, with the statement that holds it."""
        if isinstance(node, ast.stmt):
            statement = node
            if node.lineno in self.spared_lines or is_idle(node) or is_main_block(node) and not self.has_main:
                return
            if isinstance(node, ast.If) and is_main_block(node):
                for child in node.body:
                    yield from self.walk(child)
                return
        yield node, statement
        # A message is no behaviour, and the places inside an f-string are wrong before Python 3.12.
        if isinstance(node, (ast.Raise, ast.Assert, ast.JoinedStr)):
            return
        for field, value in ast.iter_fields(node):
            if field not in ("annotation", "returns", "decorator_list", "type_params"):
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST):
                        yield from self.walk(child, statement)


def is_idle(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__")


def other_operators(source: Source, left: ast.AST, operator: ast.AST, suffix: str = "") -> Iterator[Edit]:
    if match := OPERATOR.match(source.data, source.span(left)[1]):
        # In `a*-b`, the sign is no part of the operator.
        written = match[1][:1] + match[1][1:].rstrip(b"+-")
        for other in OPERATORS.get(type(operator).__name__, []):
            spacing = " " if other[-1].isalpha() and not match[1][-1:].isalpha() else ""
            yield Edit(match.start(1), match.start(1) + len(written), other + suffix + spacing)


def other_constants(value: object) -> list[str]:
    if isinstance(value, bool):
        return [repr(not value)]
    if isinstance(value, (int, float)) and abs(value) < 1e100:
        return [repr(value + 1), repr(value - 1)]
    if isinstance(value, str):
        return [repr(value[:-1] if len(value) > 1 else "x" if value != "x" else "y")]
    return []


def faults(source: Source, node: Any) -> Iterator[tuple[str, Edit]]:
    if isinstance(node, ast.Compare):
        for left, operator in zip([node.left, *node.comparators], node.ops):
            yield from (("comparison", edit) for edit in other_operators(source, left, operator))
    elif isinstance(node, ast.BoolOp):
        for left in node.values[:-1]:
            yield from (("boolean", edit) for edit in other_operators(source, left, node.op))
    elif isinstance(node, ast.BinOp):
        yield from (("arithmetic", edit) for edit in other_operators(source, node.left, node.op))
    elif isinstance(node, ast.AugAssign):
        yield from (("arithmetic", edit) for edit in other_operators(source, node.target, node.op, "="))
    elif isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.UAdd):
        start, text = source.span(node)[0], source.text(node)
        is_not = isinstance(node.op, ast.Not)
        length = len(text) - len(text[3:].lstrip(" ")) if is_not else 1
        yield "boolean" if is_not else "arithmetic", Edit(start, start + length, "")
    elif isinstance(node, ast.Constant):
        yield from (("constant", source.replaced(node, text)) for text in other_constants(node.value))
    elif isinstance(node, ast.Call):
        yield from faults_in_call(source, node)
    elif isinstance(node, (ast.If, ast.IfExp)):
        yield from (("branch", source.replaced(node.test, text)) for text in ("False", "True"))
    elif isinstance(node, ast.comprehension):
        yield from (("branch", source.replaced(test, "True")) for test in node.ifs)
    if isinstance(node, DROPPABLE) and getattr(node, "value", True) is not None:
        yield "statement", source.replaced(node, "pass")
    if isinstance(node, (ast.Break, ast.Continue)):
        yield "statement", source.replaced(node, "continue" if isinstance(node, ast.Break) else "break")


def faults_in_call(source: Source, call: ast.Call) -> Iterator[tuple[str, Edit]]:
    name = getattr(call.func, "id", getattr(call.func, "attr", ""))
    # A method `max` need not have a `min` beside it, nor an imported `floor` a `ceil`.
    if name in OPPOSITES and isinstance(call.func, ast.Name) == (name in ("min", "max", "any", "all")):
        end = source.span(call.func)[1]
        yield "call", Edit(end - len(name), end, OPPOSITES[name])
    if name not in UNSWAPPED and not any(isinstance(it, ast.Starred) for it in call.args):
        for left, right in zip(call.args, call.args[1:]):
            (start, gap_start), (gap_end, end) = source.span(left), source.span(right)
            gap = source.data[gap_start:gap_end].decode()
            yield "arguments", Edit(start, end, source.text(right) + gap + source.text(left))


def step_counters(source: Source) -> Iterator[tuple[int, int, str, str]]:
    """What to put before and after a span, so that each turn of a loop and each call takes one of `STEPS`."""
    for node, _ in source.walk(source.tree):
        if isinstance(node, ast.While):
            yield (*source.span(node.test), f"{STEPS}.__next__() and (", ")")
        elif isinstance(node, ast.For) or isinstance(node, ast.comprehension) and not node.is_async:
            yield (*source.span(node.iter), " __caseforge_compress__((", f"), {STEPS})")
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            if first := next((it for it in node.body if not is_idle(it)), None):
                edit = source.before(first, f"{STEPS}.__next__()")
                yield edit.start, edit.start, edit.text, ""


def place_of_header(source: Source) -> int:
    """After the docstring and any imports from `__future__`."""
    body = source.tree.body
    first = next((it for it in body if not is_idle(it) and getattr(it, "module", "") != "__future__"), None)
    return source.before(first, "").start if first else len(source.data)


def behaviour(code: object) -> object:
    """Equal for code that differs only in where it stands."""
    if not isinstance(code, CodeType):
        return repr(code)
    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    return code.co_code, names, code.co_flags, tuple(map(behaviour, code.co_consts))


def compiled(data: bytes) -> object:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return behaviour(compile(data, "", "exec", dont_inherit=True))
    return None


def main(_: str) -> NoReturn:
    channel = Channel()
    warnings.simplefilter("ignore")
    sources = {it["path"]: Source(it["text"], it["spared_lines"], it["has_main"]) for it in channel.job["files"]}
    files, candidates = {}, []
    for path, source in sources.items():
        statements: dict[ast.AST, int] = {}
        traps: list[object] = []
        for node, statement in source.walk(source.tree):
            if isinstance(node, ast.stmt):
                statements[node] = len(traps)
                # Nothing can stand before an `elif`, but its test is where it starts.
                trap = "__import__('os')._exit(70)"
                edit = source.replaced(node.test, trap) if isinstance(node, ast.If) else source.before(node, trap)
                is_header = hasattr(node, "body") or isinstance(node, (ast.Import, ast.ImportFrom, ast.Pass))
                is_probed = not is_header or isinstance(node, (ast.If, ast.For, ast.While, ast.With))
                traps.append({"line": node.lineno, "trap": edit if is_probed else None})
            candidates += [(path, edit, kind, statements[statement]) for kind, edit in faults(source, node)]
        files[path] = {"header": place_of_header(source), "counters": list(step_counters(source)), "statements": traps}

    order = list(range(len(candidates)))
    if len(order) > channel.job["most"]:
        random.Random(channel.job["seed"]).shuffle(order)
    seen = {(path, code) for path, source in sources.items() for code in (compiled(source.data), None)}
    chosen: list[int] = []
    for number in order:
        path, edit, *_rest = candidates[number]
        data = sources[path].data
        code = compiled(data[: edit.start] + edit.text.encode("utf-8", "backslashreplace") + data[edit.end :])
        if (path, code) not in seen:
            seen.add((path, code))
            chosen.append(number)
        if len(chosen) == channel.job["most"]:
            break
    mutants = [dict(zip(("path", "edit", "kind", "statement"), it)) for it in sorted(candidates[n] for n in chosen)]
    channel.finish({"files": files, "mutants": mutants})
