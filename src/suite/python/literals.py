"""Values as Python literals in text, and how two are compared."""

from __future__ import annotations

import ast
import hashlib
import json
import math
import numbers
import re
from contextlib import suppress
from typing import Any

# A longer result is stored as a digest and a preview.
LONGEST_LITERAL = 10_000
DIGEST_MARK = "<sha256:"
# Python refuses to read or write more decimal digits than this by default.
MOST_DECIMAL_BITS = 14_000


class NotLiteral(Exception):
    pass


class Names(ast.NodeTransformer):
    """Makes constants of the values that have no literal."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(float(node.id)) if node.id in ("inf", "nan") else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        kind = {"float": float, "frozenset": frozenset, "complex": complex}.get(ast.unparse(node.func))
        if kind is None or node.keywords:
            return node
        value: Any = kind(*(ast.literal_eval(self.visit(it)) for it in node.args))
        return ast.Constant(value)


def read_literal(text: str) -> Any:
    """Runs no code, since an answer may have written the text."""
    # The largest values are lists of numbers, for which `ast` takes a hundred times the memory.
    if len(text) > LONGEST_LITERAL and re.fullmatch(r"[][\d.,e+ -]*", text):
        with suppress(ValueError):
            return json.loads(text)
    tree = ast.parse(text.strip(), mode="eval")
    try:
        return ast.literal_eval(tree)
    except ValueError:
        return ast.literal_eval(Names().visit(tree))


def literal(value: Any, is_normal: bool = False) -> str:
    """With `is_normal`, values that are equal give the same text, as `1`, `1.0` and `True` do."""

    def items(values: Any) -> list[str]:
        return [repr(it) if type(it) is str else literal(it, is_normal) for it in values]

    if value is None or type(value) is bool and not is_normal:
        return repr(value)
    if isinstance(value, int):
        return hex(value) if value.bit_length() > MOST_DECIMAL_BITS else int.__repr__(value)
    if isinstance(value, float):
        return literal(int(value)) if is_normal and value.is_integer() else float.__repr__(value)
    if isinstance(value, str):
        return str.__repr__(value)
    if isinstance(value, (bytes, bytearray)):
        return repr(bytes(value))
    if isinstance(value, complex):
        return f"complex({value.real!r}, {value.imag!r})" if value.imag or not is_normal else literal(value.real, True)
    if isinstance(value, list):
        return f"[{', '.join(items(value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(items(value))}{',' * (len(value) == 1)})"
    if isinstance(value, (set, frozenset)):
        text = f"{{{', '.join(sorted(items(value)))}}}" if value else "set()"
        return f"frozenset({text})" if isinstance(value, frozenset) and not is_normal else text
    if isinstance(value, dict):
        pairs = [f"{key}: {item}" for key, item in zip(items(value), items(value.values()))]
        return f"{{{', '.join(sorted(pairs) if is_normal else pairs)}}}"
    return literal(as_plain_number(value), is_normal)


def as_plain_number(value: Any) -> object:
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == () and hasattr(value, "item"):
        return value.item()
    if isinstance(value, numbers.Number):
        number: Any = value
        for plain in (float(number), int(number)):
            if plain == number:
                return plain
    raise NotLiteral(type(value).__name__)


def digest(value: object) -> str:
    text = literal(value, is_normal=True)
    return f"{DIGEST_MARK}{hashlib.sha256(text.encode('utf-8', 'surrogatepass')).hexdigest()} {text[:100]}…>"


def holds_float(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(holds_float, value.values()))
    return isinstance(value, float) or isinstance(value, (list, tuple)) and any(map(holds_float, value))


def is_close(actual: Any, expected: Any, tolerance: float) -> bool:
    """As `==`, but that NaN equals NaN, and a float may be off by the absolute or relative `tolerance`."""
    if actual == expected:
        return True
    if {type(actual), type(expected)} in ({float}, {float, int}):
        # Subtracting rounds a large integer, which `==` does not.
        if actual != actual or expected != expected or not tolerance:
            return bool(actual != actual and expected != expected)
        try:
            return math.isfinite(expected) and bool(abs(actual - expected) <= tolerance * max(1, abs(expected)))
        except OverflowError:
            return False
    if type(actual) is not type(expected) or type(actual) not in (list, tuple, dict) or len(actual) != len(expected):
        return False
    if type(actual) is dict:
        return all(key in actual and is_close(actual[key], item, tolerance) for key, item in expected.items())
    return all(is_close(*pair, tolerance) for pair in zip(actual, expected))
