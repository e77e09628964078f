"""Finds tests that accept several results for one input. The result of `fixed` is then not the only right one."""

from __future__ import annotations

import ast
import builtins
from contextlib import suppress

# These hand their argument on, or only measure it.
TRANSPARENT = ("actual", "abs", "fabs", "round", "list", "tuple", "sorted", "set")


def called_name(node: ast.AST) -> str:
    return getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


class Uses:
    """Where the results of the entry point go in one file of tests."""

    def __init__(self, tree: ast.Module, entry_names: list[str], code_names: list[str]) -> None:
        self.tree, self.entry_names, self.code_names = tree, entry_names, code_names
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}

    def user_of(self, node: ast.AST) -> tuple[ast.AST, ast.AST]:
        """What takes the value of `node`, and its part that does."""
        while called_name(self.parents[node]) in TRANSPARENT:
            node = self.parents[node]
        return self.parents[node], node

    def reads_of(self, call: ast.Call) -> list[ast.AST]:
        """The call itself, or each read of the variable that gets its result."""
        user, _ = self.user_of(call)
        if not isinstance(user, ast.Assign) or not isinstance(user.targets[0], ast.Name):
            return [call]
        names = [it for it in ast.walk(self.parents[user]) if isinstance(it, ast.Name)]
        return [it for it in names if it.id == user.targets[0].id and isinstance(it.ctx, ast.Load)]

    def is_judged(self, node: ast.AST) -> bool:
        user, _ = self.user_of(node)
        is_condition = isinstance(user, (ast.Compare, ast.Assert, ast.BoolOp, ast.UnaryOp, ast.BinOp))
        return is_condition or called_name(user) == "holds" or called_name(user).startswith("assert")

    def freedom(self, call: ast.Call, read: ast.AST) -> str | None:
        user, part = self.user_of(read)
        name = called_name(user)
        if (
            isinstance(user, ast.Compare)
            and user.left is part
            and isinstance(user.ops[0], ast.In)
            or name == "assertIn"
        ):
            return "they accept any of several results"
        if isinstance(user, ast.Compare) and isinstance(user.ops[0], ast.Eq):
            choice, _ = self.user_of(user)
            if isinstance(choice, ast.BoolOp) and isinstance(choice.op, ast.Or):
                return "they accept any of several results"
        if not isinstance(user, ast.Call) or not isinstance(user.func, ast.Name) or hasattr(builtins, name):
            return None
        inputs = {ast.dump(it) for it in call.args if not isinstance(it, ast.Constant)}
        takes_input = any(ast.dump(it) in inputs for it in user.args)
        if name not in self.entry_names and (name in self.code_names or takes_input) and self.is_judged(user):
            return f"they judge a result with `{name}`, which may accept several"
        return None


def freedom_in(tests: list[str], entry_point: str, code_names: list[str]) -> str | None:
    """Why the tests may accept several results, if their text shows it."""
    entry_names = [entry_point.rpartition(".")[2], "candidate"]
    for source in tests:
        with suppress(SyntaxError, ValueError):
            uses = Uses(ast.parse(source), entry_names, code_names)
            for call in ast.walk(uses.tree):
                if isinstance(call, ast.Call) and called_name(call) in entry_names:
                    for read in uses.reads_of(call):
                        if reason := uses.freedom(call, read):
                            return reason
    return None
