"""Finds tests that accept several results for one input. The result of `fixed` is then not the only right one."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from contextlib import suppress

# These hand their argument on.
TRANSPARENT = ("actual", "abs", "fabs", "round", "list", "tuple")
# These hand on its items, but not their order.
UNORDERED = ("sorted", "set")
SEVERAL = "they accept any of several results"
PROPERTY = "they check a property of a result, which others may have too"


def called_name(node: ast.AST) -> str:
    return getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


def is_comparison(node: ast.AST, *kinds: type) -> bool:
    return isinstance(node, ast.Compare) and len(node.ops) == 1 and isinstance(node.ops[0], kinds)


class Uses:
    """Where the results of the entry point go in one file of tests."""

    def __init__(self, tree: ast.Module, entry_names: list[str], code_names: list[str]) -> None:
        self.tree, self.entry_names, self.code_names = tree, entry_names, code_names
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}

    def user_of(self, node: ast.AST, through: tuple[str, ...] = TRANSPARENT) -> tuple[ast.AST, ast.AST]:
        """What takes the value of `node`, and its part that does."""
        while called_name(self.parents[node]) in through:
            node = self.parents[node]
        return self.parents[node], node

    def reads_of(self, call: ast.Call) -> Iterator[ast.AST]:
        """The call itself, or each read of a variable that gets its result, until that is assigned again."""
        user, _ = self.user_of(call, TRANSPARENT + UNORDERED)
        if not isinstance(user, ast.Assign):
            yield call
            return
        targets = {it.id for it in ast.walk(user.targets[0]) if isinstance(it, ast.Name)}
        names = (it for it in ast.walk(self.parents[user]) if isinstance(it, ast.Name))
        for name in sorted(names, key=lambda it: (it.lineno, it.col_offset)):
            if name.id in targets and (name.lineno, name.col_offset) > (call.lineno, call.col_offset):
                if isinstance(name.ctx, ast.Load):
                    yield name
                else:
                    targets.remove(name.id)

    def is_judged(self, node: ast.AST) -> bool:
        user, _ = self.user_of(node)
        is_condition = isinstance(user, (ast.Compare, ast.Assert, ast.BoolOp, ast.UnaryOp, ast.BinOp))
        return is_condition or called_name(user) == "holds" or called_name(user).startswith("assert")

    def is_one_choice(self, comparison: ast.AST) -> bool:
        user, _ = self.user_of(comparison)
        return isinstance(user, ast.BoolOp) and isinstance(user.op, ast.Or)

    def is_pinned(self, read: ast.AST) -> bool:
        """Whether all of the result is held against one value."""
        user, _ = self.user_of(read)
        is_equality = is_comparison(user, ast.Eq, ast.Is) and not self.is_one_choice(user)
        return is_equality or called_name(user) == "assertEqual"

    def freedom(self, call: ast.Call, read: ast.AST) -> str | None:
        user, part = self.user_of(read, TRANSPARENT + UNORDERED)
        while isinstance(user, ast.Subscript) and user.value is part:
            user, part = self.user_of(user)
        name = called_name(user)
        if is_comparison(user, ast.In) and getattr(user, "left", None) is part or name == "assertIn":
            return SEVERAL
        if is_comparison(user, ast.Eq) and self.is_one_choice(user):
            return SEVERAL
        # A difference is how a tolerance is written.
        is_computed = isinstance(user, ast.BinOp) and not isinstance(user.op, ast.Sub)
        is_bounded = isinstance(user, ast.Compare) and len(user.ops) > 1
        is_walked = isinstance(user, (ast.For, ast.comprehension)) or name == "enumerate"
        is_searched = isinstance(user, ast.Attribute) and user.attr in ("index", "count")
        if is_computed or is_bounded or is_walked or is_searched or isinstance(user, (ast.Subscript, ast.Slice)):
            return PROPERTY
        if not isinstance(user, ast.Call) or not isinstance(user.func, ast.Name) or hasattr(builtins, name):
            return None
        inputs = {ast.dump(it) for it in call.args}
        takes_input = any(ast.dump(it) in inputs for it in user.args if not isinstance(it, ast.Constant))
        if name not in self.entry_names and (name in self.code_names or takes_input) and self.is_judged(user):
            return f"they judge a result with `{name}`, which may accept several"
        return None

    def first_freedom(self) -> str | None:
        for call in ast.walk(self.tree):
            if isinstance(call, ast.Call) and called_name(call) in self.entry_names:
                reads = list(self.reads_of(call))
                reason = next(filter(None, (self.freedom(call, read) for read in reads)), None)
                if reason and not any(map(self.is_pinned, reads)):
                    return reason
        return None


def freedom_in(tests: list[str], entry_point: str, code_names: list[str]) -> str | None:
    """Why the tests may accept several results, if their text shows it."""
    entry_names = [entry_point.rpartition(".")[2], "candidate"]
    for source in tests:
        with suppress(SyntaxError, ValueError):
            if reason := Uses(ast.parse(source), entry_names, code_names).first_freedom():
                return reason
    return None
