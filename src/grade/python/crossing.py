"""Carries graphs of values between two processes as JSON, keeping types, identity and changes.

A mutable value gets a number, and a copy on each side. Every message brings the other side's copies up to date. What
cannot be copied, such as a function or a generator, stays where it is, and the other side gets a stand-in.
"""

from __future__ import annotations

import builtins
import collections
import enum
import math
import operator
import sys
import types
from typing import Any

from values import (
    CONTAINERS,
    OBJECT,
    contents,
    empty_container,
    is_plain_type,
    name_of,
    put_together,
    refill,
    take_apart,
)

# Neither is ever updated. A twin is an immutable value whose identity counts.
TWIN, STAND_IN = "twin", "stand-in"

# Python has these from 3.11 on.
ERROR_GROUPS: tuple[type, ...] = tuple(filter(None, [getattr(builtins, "BaseExceptionGroup", None)]))
# What built-in exceptions hold outside both their `args` and their `__dict__`.
BUILT_IN_FIELDS = ("filename", "filename2", "name", "path")


class Crossing:
    """One side's table of what has crossed."""

    def __init__(self, first_number: int, module_name: str) -> None:
        self.next_number = first_number
        self.module = sys.modules[module_name] = types.ModuleType(module_name)
        self.objects: dict[int, Any] = {}
        self.numbers: dict[int, int] = {}
        # Of each copy: its kind, and what the other side believes it to hold.
        self.copies: dict[int, tuple[str, list[Any]]] = {}
        self.twins: set[int] = set()
        self.lent: set[int] = set()
        self.made_types: dict[Any, Any] = {}
        self.introduced: list[Any] = []
        self.unsent: list[int] = []

    def is_copied(self, kind: type) -> bool:
        """Whether instances of a class of this side's program cross as their fields."""
        raise NotImplementedError

    def is_lent(self, kind: type) -> bool:
        """Whether the other side uses this class of our program itself, and so has none of its own."""
        return False

    def lend(self, value: Any) -> Any:
        """What the other side needs to make a stand-in."""
        raise NotImplementedError

    def stand_in(self, detail: Any) -> Any:
        raise NotImplementedError

    def own_class(self, name: str, base: type = object) -> Any:
        """The program's own class of this name, if the other side may have us make its instances."""
        kind = vars(self.module).get(name)
        return kind if isinstance(kind, type) and self.is_own(kind) and issubclass(kind, base) else None

    def is_own(self, kind: type) -> bool:
        return kind.__module__ == self.module.__name__

    def made(self, key: Any, make: Any) -> Any:
        if key not in self.made_types:
            self.made_types[key] = make()
        return self.made_types[key]

    def pack(self, body: tuple[Any, ...]) -> list[Any]:
        self.introduced = []
        self.unsent = []
        for number, (name, known) in self.copies.items():
            now = contents(name, self.objects[number])
            if len(now) != len(known) or not all(map(operator.is_, now, known)):
                self.unsent.append(number)
        packed = self.encode_all(body)
        updates = []
        # This grows as we go, so that long chains need no recursion.
        for number in self.unsent:
            name = self.copies[number][0]
            now = contents(name, self.objects[number])
            self.copies[number] = (name, now)
            updates.append([number, self.encode_all(now)])
        return [self.introduced, updates, packed]

    def unpack(self, introduced: list[Any], updates: list[Any], body: list[Any]) -> list[Any]:
        for number, name, detail in introduced:
            if number in self.objects or number % 2 == self.next_number % 2:
                raise ValueError("a number is taken")
            self.remember(number, name, self.shell(name, self.decode(detail)))
        # Objects come first, and inner ones before outer, since sets and dicts hash what they hold.
        for number, items in sorted(reversed(updates), key=lambda update: self.copies[update[0]][0] != OBJECT):
            name, value = self.copies[number][0], self.objects[number]
            refill(name, value, self.decode_all(items))
            self.copies[number] = (name, contents(name, value))
        return self.decode_all(body)

    def remember(self, number: int, name: str, value: Any) -> None:
        self.objects[number] = value
        self.numbers[id(value)] = number
        if name == TWIN:
            self.twins.add(number)
        elif name != STAND_IN:
            self.copies[number] = (name, [])

    def forget(self, number: int) -> None:
        if self.copies.pop(number, None) is None:
            self.twins.remove(number)
        self.numbers.pop(id(self.objects.pop(number)), None)

    def forget_unused(self) -> list[int]:
        """Drops what only this table holds, so that a message costs no more after a thousand calls than after one."""
        forgotten = []
        for number in [*self.twins, *self.copies]:
            if sys.getrefcount(self.objects[number]) <= 2:
                self.forget(number)
                forgotten.append(number)
        return forgotten

    def introduce(self, value: Any, name: str, detail: Any = None) -> list[Any]:
        detail = self.encode(detail)
        number = self.next_number
        self.next_number += 2
        self.remember(number, name, value)
        self.introduced.append([number, name, detail])
        if name == STAND_IN:
            self.lent.add(number)
        elif name != TWIN:
            self.unsent.append(number)
        return ["", number]

    def encode_all(self, values: Any) -> list[Any]:
        encode = self.encode
        return [v if type(v) is str or type(v) is int and -(2**63) < v < 2**63 else encode(v) for v in values]

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind is bool or kind is str or kind is float and value == value:
            return value
        if kind is tuple:
            return ["builtins.tuple", *self.encode_all(value)]
        if id(value) in self.numbers:
            return ["", self.numbers[id(value)]]
        if kind is list:
            return self.introduce(value, "builtins.list")
        if kind is float:
            # Containers find a NaN equal only to the same object.
            return ["nan"] if value is math.nan else self.introduce(value, TWIN)
        if isinstance(value, BaseException):
            return self.introduce(value, TWIN, self.describe_error(value))
        if isinstance(value, enum.Enum) and self.is_own(kind):
            if self.is_lent(kind):
                return self.introduce(value, STAND_IN, self.lend(value))
            return ["enum", *self.encode_all((kind.__name__, value.name, value.value, isinstance(value, (int, str))))]
        if isinstance(value, tuple) and hasattr(kind, "_fields") and self.may_flatten(kind):
            return ["record", *self.encode_all((kind.__name__, tuple(kind._fields), *value))]
        if is_plain_type(value):
            return ["type", value.__name__]
        for base in kind.__mro__ if self.may_flatten(kind) else ():
            name = name_of(base)
            if name in CONTAINERS:
                return self.introduce(value, name, getattr(value, "maxlen", getattr(value, "default_factory", None)))
            if (parts := take_apart(name, value)) is not None:
                return [name, *self.encode_all(parts)]
        if kind is types.SimpleNamespace or self.is_own(kind) and self.is_copied(kind):
            return self.introduce(value, OBJECT, kind.__name__ if self.is_own(kind) else None)
        return self.introduce(value, STAND_IN, self.lend(value))

    def may_flatten(self, kind: type) -> bool:
        """Whether a subclass of a plain type crosses as that type."""
        return True

    def decode_all(self, items: list[Any]) -> list[Any]:
        decode = self.decode
        return [decode(item) if type(item) is list or type(item) is dict else item for item in items]

    def decode(self, item: Any) -> Any:
        if type(item) is dict:
            raise ValueError("not a value")
        if type(item) is not list:
            return item
        tag = item[0]
        if tag == "":
            return self.objects[item[1]]
        parts = self.decode_all(item[1:])
        if tag == "nan":
            return math.nan
        if tag == "type" and is_plain_type(getattr(builtins, parts[0])):
            return getattr(builtins, parts[0])
        if tag == "enum":
            return self.member(*parts)
        if tag == "record":
            return self.record(*parts)
        return put_together(tag, parts)

    def record(self, class_name: str, fields: tuple[str, ...], *values: Any) -> Any:
        kind = self.own_class(class_name)
        # The other side wrote as a named tuple what is a data class here.
        if tuple(getattr(kind, "__dataclass_fields__", ())) == fields != ():
            instance = object.__new__(kind)
            refill(OBJECT, instance, [part for item in zip(fields, values) for part in item])
            return instance
        if getattr(kind, "_fields", None) != fields or not issubclass(kind, tuple):
            make: Any = collections.namedtuple
            kind = self.made(("record", class_name, fields), lambda: make(class_name, fields, rename=True))
        return tuple.__new__(kind, values)

    def member(self, class_name: str, name: str, value: Any, is_its_value: bool) -> Any:
        kind = self.own_class(class_name, enum.Enum)
        if kind and name in kind.__members__:
            return kind[name]
        if kind and issubclass(kind, enum.Flag):
            return kind(value)
        if is_its_value:
            return value
        blank = self.made(("enum", class_name), lambda: type(class_name, (), {}))
        member = self.made(("enum", class_name, name), blank)
        member.name, member.value = name, value
        return member

    def shell(self, name: str, detail: Any) -> Any:
        if name == STAND_IN:
            return self.stand_in(detail)
        if name == TWIN:
            return float("nan") if detail is None else self.make_error(*detail)
        if name != OBJECT:
            return empty_container(name, detail)
        if detail is None:
            return types.SimpleNamespace()
        kind = self.own_class(detail)
        # A tuple cannot be made first and filled later.
        if kind is None or issubclass(kind, tuple):
            kind = self.made((OBJECT, detail), lambda: type(detail, (), {}))
        return kind.__new__(kind) if issubclass(kind, (dict, list, set)) else object.__new__(kind)

    def describe_error(self, error: BaseException) -> tuple[Any, ...]:
        lineage = tuple(("" if self.is_own(kind) else kind.__module__, kind.__name__) for kind in type(error).__mro__)
        fields = [item for item in vars(error).items() if not item[0].startswith("__") or item[0] == "__notes__"]
        fields += [(name, value) for name in BUILT_IN_FIELDS if type(value := getattr(error, name, None)) is str]
        arguments = error.args
        if isinstance(error, ERROR_GROUPS):
            # A list would still be empty when the other side makes the group, which cannot be.
            group: Any = error
            arguments = (group.message, tuple(group.exceptions))
        cause = None if error.__cause__ is error else error.__cause__
        return lineage, arguments, tuple(fields), str(error), cause

    def make_error(self, lineage: Any, arguments: Any, fields: Any, text: str, cause: Any) -> BaseException:
        """Uses the classes that this side has already, and for any other an empty one of the same name."""
        bases: list[Any] = []
        for module, name in lineage:
            kind: Any = vars(sys.modules.get(module, builtins)).get(name) if module else self.own_class(name)
            is_error = isinstance(kind, type) and issubclass(kind, BaseException)
            is_allowed = is_error and not (module and self.is_own(kind))
            if is_allowed and not any(issubclass(base, kind) for base in bases):
                bases.append(kind)
        name = lineage[0][1]
        kind = bases[0] if bases[0].__name__ == name else self.made(lineage, lambda: type(name, tuple(bases), {}))
        error = blank_error(kind, arguments, fields, cause)
        if str(error) == text or self.own_class(name) is kind:
            return error
        return blank_error(type(name, (kind,), {"__str__": lambda _: text}), arguments, fields, cause)


def blank_error(kind: Any, arguments: Any, fields: Any, cause: Any) -> BaseException:
    """Calls no constructor but a built-in one, since others need not take their own `args`."""
    built_in: Any = next(base for base in kind.__mro__ if base is getattr(builtins, base.__name__, None))
    if issubclass(built_in, ERROR_GROUPS):
        arguments = (arguments[0], list(arguments[1]))
    error: BaseException = built_in.__new__(kind, *arguments)
    try:
        built_in.__init__(error, *arguments)
    except TypeError:
        error.args = arguments
    for name, value in fields:
        if name in BUILT_IN_FIELDS and hasattr(built_in, name):
            getattr(built_in, name).__set__(error, value)
        else:
            vars(error)[name] = value
    error.__cause__ = cause
    return error
