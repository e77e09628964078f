"""Compiles programs for the fork server, in a process that never forks and so takes no page faults for it.

Most of a source is its fixtures, which are the same text in all stages and variants of a family. So top-level
literals are cut out and evaluated once, the rest is compiled once, and the values go back in as constants.
Whenever a program could tell the difference, the answer is to compile it where it runs.
"""

from __future__ import annotations

import ast
import gc
import marshal
import re
import socket
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import MAGIC_NUMBER
from opcode import hasjabs, hasjrel, opname
from types import CodeType
from typing import Any, NamedTuple

# How to run a program: from the code that follows, from its source, or in a fresh interpreter.
COMPILED, SOURCE, FRESH = b"c", b"s", b"f"

# Importing these has no effect beyond loading them, and `random` reseeds itself in a fork.
PRELOADABLE = frozenset(
    """__future__ abc array ast base64 binascii bisect builtins calendar cmath codecs collections collections.abc
    contextlib copy csv dataclasses datetime decimal difflib enum fnmatch fractions functools graphlib hashlib heapq
    hmac html io ipaddress itertools json keyword marshal math numbers operator pathlib pickle pprint random re shlex
    statistics string struct textwrap traceback types typing unicodedata urllib.parse zlib""".split()
)
# With these a program could see what a fork server has done to its interpreter.
SEES_SERVER = frozenset(
    """_ncallbacks addaudithook co_code co_consts co_names get_freeze_count get_objects get_referrers getrefcount
    monitoring setprofile settrace""".split()
)
NAMES_SERVER = re.compile(rf"\b(?:{'|'.join(sorted(SEES_SERVER))})\b".encode())
# Under so low a limit the shutdown of `threading` fails, at a point that depends on whether there was a fork.
TINY_RECURSION_LIMIT = re.compile(rb"setrecursionlimit\(\s*\d\d?\s*\)")
# With these it could see that a value is a constant: by its spare capacity, its lifetime or the code that holds it.
SEES_CONSTANTS = frozenset("__del__ __sizeof__ _getframe dis f_code gc getsizeof inspect weakref".split())

# An assignment in the first column, and the lines that seem to continue it.
ASSIGNMENT = re.compile(rb"""\n(?<!\\\n)[A-Za-z_]\w* = ((?:[\[({\d'"]|b['"]).*(?:\n[ \t\])}].*)*)""")
ENCODING_COMMENT = re.compile(rb"(?:.*\n)?[ \t\f]*#.*?coding[:=](?![ \t]*utf-8\s)")
MARKER = "caseforge literal "
SMALLEST_CONTAINER = 128
TOKEN = re.compile(r"""[][(){},:]|[-+.\w]+|'[^'\\\n\0]*'|"[^"\\\n\0]*"|[^ \n]""")
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,30})((?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)")
CLOSERS = {"[": "]", "(": ")", "{": "}"}
MAX_DEPTH = 40
BUILDS_DATA = frozenset(
    """BUILD_CONST_KEY_MAP BUILD_LIST BUILD_MAP BUILD_TUPLE CACHE CALL_INTRINSIC_1 DICT_UPDATE EXTENDED_ARG LIST_APPEND
    LIST_EXTEND LIST_TO_TUPLE LOAD_CONST LOAD_SMALL_INT MAP_ADD NOP RESUME RETURN_CONST RETURN_VALUE""".split()
)
# Until the first of these, a module has done nothing that could affect an import.
ACTS = frozenset(
    number
    for number, name in enumerate(opname)
    if name.startswith(("CALL", "DELETE", "RAISE", "STORE_ATTR", "STORE_S")) or number in hasjabs + hasjrel
)
# The caller swaps this process's folder for the one that the program will run in.
FOLDER = __file__.rpartition("/")[0]


class Literal(NamedTuple):
    value: object
    # The constants in it, by value. Equal ones may differ in type or sign.
    constants: dict[object, list[object]]


class Module(NamedTuple):
    code: CodeType
    names: frozenset[str]
    constants: frozenset[object]
    mode: bytes
    preloads: bytes


def instructions(code: CodeType) -> Iterator[tuple[int, int]]:
    extension = 0
    raw = code.co_code
    for operation, argument in zip(raw[::2], raw[1::2]):
        if opname[operation] == "EXTENDED_ARG":
            extension = (extension | argument) << 8
        elif operation:
            yield operation, extension | argument
            extension = 0


def flatten(constants: tuple[Any, ...]) -> list[Any]:
    """The constants, with all that is inside those that are tuples or code."""
    found = list(constants)
    for constant in found:
        if type(constant) is tuple:
            found += constant
        elif type(constant) is CodeType:
            found += constant.co_consts
    return found


def has_identity(constant: object) -> bool:
    """False for values that are one object wherever they are written."""
    if type(constant) is int:
        return not -5 <= constant <= 256
    return type(constant) in (float, str, tuple, bytes, complex)


def iterates_set_constant(code: CodeType) -> bool:
    """`marshal` reorders a set, which matters unless it is only the right side of `in`."""
    if frozenset not in map(type, code.co_consts):
        return False
    steps = [(opname[operation], argument) for operation, argument in instructions(code)]
    return any(
        name == "LOAD_CONST" and type(code.co_consts[argument]) is frozenset and following != "CONTAINS_OP"
        for (name, argument), (following, _) in zip(steps, steps[1:])
    )


def leading_imports(code: CodeType) -> Iterator[str]:
    for operation, argument in instructions(code):
        if operation in ACTS:
            return
        if opname[operation] == "IMPORT_NAME":
            name = code.co_names[argument]
            if name in PRELOADABLE:
                yield name
            elif name not in ("os", "sys", "time"):
                return


def compile_telling_the_end(source: bytes, filename: str) -> CodeType:
    """Compiles a program so that the server learns its exit code, and can spare it the interpreter's shutdown."""
    if source.rstrip().endswith(b"\\"):
        raise SyntaxError("more text would complete this line")
    source += b"\n(...).caseforge_end\n"
    if sys.version_info >= (3, 12) or b"exit" not in source:
        return compile(source, filename, "exec", dont_inherit=True)
    # Here `sys.exit` makes the exception that the server watches for only if it passes through a handler.
    tree = ast.parse(source, filename)
    last = tree.body[-2:][0]
    if isinstance(last, ast.If) or (isinstance(last, ast.Expr) and isinstance(last.value, ast.Call)):
        tree.body[-2] = ast.copy_location(ast.Try([last], [], [], [ast.copy_location(ast.Pass(), last)]), last)
    return compile(tree, filename, "exec", dont_inherit=True)


@lru_cache(maxsize=64)
def module(source: bytes, filename: str) -> Module:
    code = compile_telling_the_end(source, filename)
    constants = flatten((code,))
    bodies = [constant for constant in constants if type(constant) is CodeType]
    names = frozenset(name for body in bodies for name in body.co_names)
    sees_server = names & SEES_SERVER or TINY_RECURSION_LIMIT.search(source)
    mode = FRESH if sees_server else SOURCE if any(map(iterates_set_constant, bodies)) else COMPILED
    preloads = () if "modules" in names else leading_imports(code)
    return Module(code, names, frozenset(filter(has_identity, constants)), mode, " ".join(preloads).encode())


def read_simple_literal(text: str) -> Literal:
    """Reads what `repr` usually writes, several times faster than `compile`. All else is a `ValueError`."""
    constants: dict[object, list[object]] = {}
    atoms: dict[str, object] = {"True": True, "False": False, "None": None}

    def one_object(value: Any) -> Any:
        if has_identity(value):
            equals = constants.setdefault(value, [])
            for other in equals:
                if repr(other) == repr(value):
                    return other
            equals.append(value)
        return value

    def atom(token: str) -> object:
        if number := NUMBER.fullmatch(token):
            return float(token) if number[1] else int(token)
        if len(token) < 2 or token[0] not in "'\"":
            raise ValueError(token)
        inside = token[1:-1]
        return sys.intern(inside) if inside.isascii() and inside.replace("_", "a").isalnum() else inside

    outer: list[tuple[list[Any], str]] = []
    items: list[Any] = []
    closer, after_value = "", False
    for token in TOKEN.findall(text):
        if token == closer:
            value: Any = items
            if closer == "}":
                if len(items) % 2:
                    raise ValueError("a key has no value")
                value = dict(zip(items[::2], items[1::2]))
            elif closer == ")":
                if len(items) == 1 and after_value:
                    raise ValueError("not a tuple")
                value = tuple(items)
                try:
                    value = one_object(value)
                except TypeError:
                    pass  # It holds a list or a dict, so it is no constant.
            items, closer = outer.pop()
            items.append(value)
            after_value = True
        elif after_value:
            if not closer or token != (":" if closer == "}" and len(items) % 2 else ","):
                raise ValueError(token)
            after_value = False
        elif token in CLOSERS and len(outer) < MAX_DEPTH:
            outer.append((items, closer))
            items, closer = [], CLOSERS[token]
        else:
            if token not in atoms:
                atoms[token] = one_object(atom(token))
            items.append(atoms[token])
            after_value = True
    if outer:
        raise ValueError("unclosed")
    return Literal(items[0], constants)


@lru_cache(maxsize=64)
def literal(text: bytes) -> Literal | None:
    """The value of `text` if it is plain data, which takes no name, call or operator to build."""
    if len(text) < SMALLEST_CONTAINER and text[:1] in b"[({":
        return None
    with suppress(ValueError, TypeError):
        return read_simple_literal(text.decode())
    try:
        code = compile(text, "<literal>", "eval", dont_inherit=True)
        found = flatten(code.co_consts)
        if {opname[operation] for operation in set(code.co_code[::2])} - BUILDS_DATA or frozenset in map(type, found):
            return None
        value = eval(code)
    except (SyntaxError, TypeError):
        return None
    constants: dict[object, list[object]] = {}
    for constant in filter(has_identity, found):
        constants.setdefault(constant, []).append(constant)
    return Literal(value, constants)


def cut_literals(source: bytes) -> tuple[bytes, dict[str, Literal]]:
    """The source with a marker in place of each literal, on the same lines."""
    literals: dict[str, Literal] = {}

    def cut(match: re.Match[bytes]) -> bytes:
        text = match[1]
        found = literal(text)
        # Equal constants must stay one object, which `share` sees to only for those that remain in the source.
        if found is None or any(not found.constants.keys().isdisjoint(o.constants) for o in literals.values()):
            return match[0]
        marker = f"{MARKER}{len(literals)}"
        literals[marker] = found
        # The semicolon makes this an error anywhere but at the end of a statement.
        return match[0][: -len(text)] + f"'{marker}';".encode() + b"\n" * text.count(b"\n")

    return ASSIGNMENT.sub(cut, source), literals


def share(constant: Any, pool: dict[object, list[object]], done: dict[int, Any]) -> Any:
    """Uses the literal's object for each equal constant, as one compilation would have, so that `is` agrees."""
    kind = type(constant)
    if kind is CodeType:
        return constant.replace(co_consts=tuple([share(inner, pool, done) for inner in constant.co_consts]))
    for other in pool.get(constant, ()):
        if repr(other) == repr(constant):
            return other
    if kind is tuple:
        return done.setdefault(id(constant), tuple([share(inner, pool, done) for inner in constant]))
    return constant


def spliced(source: bytes, filename: str) -> tuple[Module, CodeType] | None:
    if MARKER.encode() in source:
        return None
    template, literals = cut_literals(source)
    try:
        compiled = module(template, filename)
    except SyntaxError:
        return None
    code = compiled.code
    # A marker that is not a constant of its own was inside a string.
    if compiled.names & SEES_CONSTANTS or not all(marker in code.co_consts for marker in literals):
        return None
    for found in literals.values():
        if not found.constants.keys().isdisjoint(compiled.constants):
            code = share(code, found.constants, {})
    constants = [literals[c].value if type(c) is str and c in literals else c for c in code.co_consts]
    return compiled, code.replace(co_consts=tuple(constants))


def answer(filename: str, source: bytes, other_modules: bytes) -> bytes:
    """The mode, the modules to preload, a line end, and the contents of a `.pyc` file."""
    if other_modules:
        # These may hide standard modules or look into the script, so nothing is loaded or compiled beforehand.
        text = source + other_modules
        return (FRESH if NAMES_SERVER.search(text) or TINY_RECURSION_LIMIT.search(text) else SOURCE) + b"\n"
    if b"\r" in source:
        source = source.replace(b"\r\n", b"\n")
    # Files and strings are decoded by different code.
    if b"\r" in source or ENCODING_COMMENT.match(source):
        return SOURCE + b"\n"
    try:
        compiled, code = spliced(source, filename) or (module(source, filename), module(source, filename).code)
        pyc = MAGIC_NUMBER + bytes(12) + marshal.dumps(code) if compiled.mode == COMPILED else b""
    except Exception:
        # Errors and warnings are CPython's to print.
        return SOURCE + b"\n"
    return compiled.mode + compiled.preloads + b"\n" + pyc


def main() -> None:
    warnings.simplefilter("error")
    gc.freeze()
    # Nothing here makes cycles but the odd exception.
    gc.set_threshold(100_000)
    channel = socket.socket(fileno=3)
    requests = channel.makefile("rb")
    channel.sendall(b"\0")
    while size := requests.read(4):
        # The script's path, a NUL, the script's length, the script, and the text of any other modules.
        path, _, rest = requests.read(int.from_bytes(size, "little")).partition(b"\0")
        source_end = 4 + int.from_bytes(rest[:4], "little")
        reply = answer(f"{FOLDER}/{path.decode()}", rest[4:source_end], rest[source_end:])
        channel.sendall(len(reply).to_bytes(4, "little") + reply)


main()
