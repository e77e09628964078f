"""Renames what some Python defines, and lays it out anew."""

import ast


def renamed(code, keeps_docstrings=False):
    tree = ast.parse(code)
    own = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            own.append(node.name)
            if not keeps_docstrings:
                is_text = [isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant) for it in node.body]
                node.body = [it for it, drops in zip(node.body, is_text) if not drops] or [ast.Pass()]
        elif isinstance(node, ast.arg):
            own.append(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.append(node.id)
    new = {name: f"item_{number}" for number, name in enumerate(dict.fromkeys(own))}
    for node in ast.walk(tree):
        key = {ast.FunctionDef: "name", ast.arg: "arg", ast.Name: "id"}.get(type(node))
        if key:
            setattr(node, key, new.get(getattr(node, key), getattr(node, key)))
    return ast.unparse(tree) + "\n"
