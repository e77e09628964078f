"""The conversation over descriptor 3. Either side may ask the other to do something with an object that it lent."""

from __future__ import annotations

import _thread
import functools
import io
import json
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from crossing import Crossing

CHANNEL = 3
DO, RETURN, RAISE = "do", "return", "raise"
UNKNOWN = object()
LENT_HASH = "__lent_hash__"

# Special methods that tell a stand-in nothing about what is expected of it.
LOOKING = "call iter next reversed len bool getitem setitem delitem str repr enter exit".split()
ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor".split()
COMPARING = "eq ne lt le gt ge".split()
COMPUTING = [
    *ARITHMETIC,
    *(f"r{name}" for name in ARITHMETIC),
    *"neg abs int float index contains instancecheck".split(),
]
COMPARED_BY_CONTENTS: tuple[Any, ...] = (dict, list, set, frozenset, tuple)

# Bound now, because the program may patch `json`.
write_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
read_json = json.JSONDecoder().decode


def job_fields(job: str) -> list[bytes]:
    return [bytes.fromhex(field) for field in job.split("_")]


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class Wire:
    """The two directions of the channel, which a rehearsal replaces."""

    def __init__(self) -> None:
        self.read: Callable[[int], bytes] = open(CHANNEL, "rb", closefd=False).read
        self.write: Callable[[bytes], None] = functools.partial(write_all, CHANNEL)


wire = Wire()


def last_line(error: BaseException) -> str:
    text = str(error)
    return f"{type(error).__name__}: {text}"[:1000] if text else type(error).__name__


def hash_of(value: Any) -> int:
    try:
        return hash(value)
    except Exception:
        return 0


class Link(Crossing):
    def __init__(self, first_number: int, module_name: str, variables: list[str]) -> None:
        super().__init__(first_number, module_name)
        # The global variables that both sides use, each with the value that the other side knows of.
        self.variables: dict[str, Any] = dict.fromkeys(variables, UNKNOWN)
        self.is_unpacking = False
        self.lock = _thread.RLock()
        self.stdout = sys.stdout

    def give_up(self, reason: str | None) -> NoReturn:
        """Ends this process, which no handler in the program can prevent. There is no reason if the peer has gone."""
        raise NotImplementedError

    def perform(self, operation: str, target: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if operation == "call":
            return target(*arguments, **keywords)
        if operation in ("getattr", "setattr"):
            return (getattr if operation == "getattr" else setattr)(target, *arguments)
        if operation not in (*LOOKING, *COMPARING, *COMPUTING, "hash"):
            self.give_up("it asked for an unknown operation")
        return getattr(type(target), f"__{operation}__")(target, *arguments)

    def pack(self, body: tuple[Any, ...]) -> list[Any]:
        """Every message also tells which of the shared variables have been given another value."""
        names = vars(self.module)
        changed = [(name, names[name]) for name, known in self.variables.items() if names.get(name, known) is not known]
        self.variables.update(changed)
        return super().pack((*body, tuple(changed)))

    def unpack(self, introduced: list[Any], updates: list[Any], body: list[Any]) -> list[Any]:
        self.is_unpacking = True
        try:
            *message, changed = super().unpack(introduced, updates, body)
        finally:
            self.is_unpacking = False
        for name, value in changed:
            if type(name) is not str or name not in self.variables:
                raise ValueError("not a shared variable")
            vars(self.module)[name] = self.variables[name] = value
        return message

    def write(self, data: bytes) -> None:
        wire.write(data)

    def read(self, size: int) -> bytes:
        return wire.read(size)

    def released(self) -> list[int]:
        return []

    def send(self, packed: list[Any]) -> None:
        text = write_json([*packed, self.released()]).encode("utf-8", "surrogatepass")
        try:
            self.write(len(text).to_bytes(8, "little") + text)
        except OSError:
            self.give_up(None)

    def receive(self) -> list[Any]:
        try:
            size = int.from_bytes(self.read(8), "little")
            if size >= 1 << 32:
                raise ValueError("not a message")
            text = self.read(size)
            if not size or len(text) < size:
                self.give_up(None)
            introduced, updates, body, released = read_json(text.decode("utf-8", "surrogatepass"))
            message = self.unpack(introduced, updates, body)
            for number in released:
                self.forget(number)
            is_request = message[0] == DO and len(message) == 6
            is_reply = message[0] == RETURN or message[0] == RAISE and isinstance(message[1], BaseException)
            if not is_request and not (is_reply and len(message) == 3 and type(message[2]) is str):
                raise ValueError("not a message")
            return message
        except ConnectionError:
            self.give_up(None)
        except Exception as error:
            self.give_up(f"it sent something that is not plain data ({last_line(error)})")

    def ask(self, operation: str, target: Any, /, *arguments: Any, **keywords: Any) -> Any:
        with self.lock:
            # A program that has redirected its output means to see what the call prints.
            captures = sys.stdout is not self.stdout
            try:
                self.send(self.pack((DO, operation, target, arguments, tuple(keywords.items()), captures)))
            except Exception as error:
                self.give_up(f"an argument cannot be passed to another process ({last_line(error)})")
            while (message := self.receive())[0] == DO:
                self.send(self.answer(message))
        ending, value, printed = message
        if captures:
            sys.stdout.write(printed)
        if ending == RAISE:
            raise self.raised(operation, value)
        return value

    def raised(self, operation: str, error: BaseException) -> BaseException:
        return error

    def answer(self, request: list[Any]) -> list[Any]:
        _, operation, target, arguments, keywords, captures = request
        stdout, printed = sys.stdout, io.StringIO()
        if captures:
            sys.stdout = printed
        try:
            ending, value = RETURN, self.perform(operation, target, arguments, dict(keywords))
        except (SystemExit, MemoryError):
            raise
        except BaseException as error:
            ending, value = RAISE, error.with_traceback(None)
        finally:
            sys.stdout = stdout
        try:
            return self.pack((ending, value, printed.getvalue()))
        except MemoryError:
            raise
        except Exception as error:
            self.give_up(f"a result cannot be passed to another process ({last_line(error)})")

    def lend(self, value: Any) -> Any:
        kind = type(value)
        defined = {name: method for base in reversed(kind.__mro__[:-1]) for name, method in vars(base).items()}
        operations = [name for name in (*LOOKING, *COMPARING, *COMPUTING, "hash") if defined.get(f"__{name}__")]
        own_name = str(getattr(value, "__name__", "")) if callable(value) else ""
        return kind.__name__, " ".join(operations), own_name, hash_of(value) if "hash" in operations else 0

    def stand_in(self, detail: Any) -> Any:
        """An object with the lent one's type name and special methods, each of which goes through `forward`."""
        type_name, operations, own_name, lent_hash = detail

        def method(operation: str) -> Any:
            return lambda target, /, *arguments, **keywords: self.forward(operation, target, arguments, keywords)

        def attribute(target: Any, name: str) -> Any:
            if name in ("__name__", "__qualname__") and own_name:
                return own_name
            if name.startswith("__"):
                raise AttributeError(name)
            return self.forward("getattr", target, (name,), {})

        def make() -> type:
            names = [name for name in operations.split() if name in (*LOOKING, *COMPARING, *COMPUTING, "hash")]
            methods = {f"__{name}__": method(name) for name in (*names, "setattr")}
            common = {"__slots__": ("__weakref__", LENT_HASH), "__getattr__": attribute, "__hash__": object.__hash__}
            # Copying a value must not lose the functions in it.
            same = {"__copy__": lambda target: target, "__deepcopy__": lambda target, _: target}
            return type(type_name, (), {**common, **(same if own_name else {}), **methods, "__module__": "peer"})

        stand_in = self.made(detail[:3], make)()
        object.__setattr__(stand_in, LENT_HASH, lent_hash)
        return stand_in

    def forward(self, operation: str, target: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        # Filling a set hashes and compares its items, and no question can be asked halfway through a message.
        if self.is_unpacking and operation in ("hash", "eq"):
            return getattr(target, LENT_HASH) if operation == "hash" else NotImplemented
        if operation == "exit":
            arguments = (arguments[0], arguments[1], None)
        return self.ask(operation, target, *arguments, **keywords)
