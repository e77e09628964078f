"""Takes values apart and puts them together again. Only the types named here are ever made from a peer's word."""

from __future__ import annotations

import builtins
import collections
import types
from importlib import import_module
from typing import Any

PLAIN_TYPES = "bool bytearray bytes complex dict float frozenset int list object range set str tuple".split()
MAPPINGS = ("builtins.dict", "collections.OrderedDict", "collections.Counter", "collections.defaultdict")
CONTAINERS = (*MAPPINGS, "builtins.list", "builtins.set", "builtins.bytearray", "collections.deque")
OBJECT = "object"

# The attributes that are also the arguments of the constructor.
ARGUMENTS = {
    "builtins.complex": "real imag",
    "builtins.range": "start stop step",
    "builtins.slice": "start stop step",
    "fractions.Fraction": "numerator denominator",
    "datetime.date": "year month day",
    "datetime.timedelta": "days seconds microseconds",
    "datetime.time": "hour minute second microsecond tzinfo fold",
    "datetime.datetime": "year month day hour minute second microsecond tzinfo fold",
    "zoneinfo.ZoneInfo": "key",
}
FROM_TEXT = """decimal.Decimal uuid.UUID pathlib.PosixPath pathlib.PurePosixPath pathlib.PureWindowsPath
    ipaddress.IPv4Address ipaddress.IPv6Address ipaddress.IPv4Network ipaddress.IPv6Network
    ipaddress.IPv4Interface ipaddress.IPv6Interface""".split()
FROM_ITEMS = "tuple frozenset dict_keys dict_values dict_items".split()


def name_of(kind: type) -> str:
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"


def named(name: str) -> Any:
    module, _, attribute = name.partition(".")
    return getattr(import_module(module), attribute)


def take_apart(name: str, value: Any) -> list[Any] | None:
    """The parts of an immutable value of the type `name`, or of a subclass."""
    if name in ARGUMENTS:
        return [getattr(value, attribute) for attribute in ARGUMENTS[name].split()]
    if name in FROM_TEXT:
        return [str(value)]
    module, _, kind = name.partition(".")
    if module == "builtins":
        if kind in FROM_ITEMS:
            return list(value)
        if kind == "int":
            return [hex(value)]
        if kind == "bytes":
            return [value.hex()]
        if kind == "str":
            return [str.__str__(value)]
        if kind == "float":
            return [float.hex(value)]
        if kind == "mappingproxy":
            return list(value.items())
        if kind == "ellipsis" or kind == "NotImplementedType":
            return []
    if name == "datetime.timezone":
        return list(value.__getinitargs__())
    if name == "re.Pattern":
        return [value.pattern, value.flags]
    if name == "array.array":
        return [value.typecode, tuple(value)]
    if name in ("numpy.ndarray", "numpy.generic") and value.dtype.kind in "biufcU":
        return [value.dtype.str, value.shape, tuple(value.ravel().tolist())]
    return None


def put_together(name: str, parts: list[Any]) -> Any:
    if name == "builtins.tuple":
        return tuple(parts)
    if name in ("datetime.time", "datetime.datetime"):
        return named(name)(*parts[:-1], fold=parts[-1])
    if name in ARGUMENTS or name in FROM_TEXT or name in ("datetime.timezone", "array.array"):
        return named(name)(*parts)
    if name in ("numpy.ndarray", "numpy.generic"):
        numpy = import_module("numpy")
        if numpy.dtype(parts[0]).kind not in "biufcU":
            raise TypeError("not an array of plain values")
        array = numpy.array(parts[2], parts[0]).reshape(parts[1])
        return array if name == "numpy.ndarray" else array[()]
    makers: dict[str, Any] = {
        "builtins.frozenset": lambda: frozenset(parts),
        "builtins.dict_keys": lambda: dict.fromkeys(parts).keys(),
        "builtins.dict_values": lambda: dict(enumerate(parts)).values(),
        "builtins.dict_items": lambda: dict(parts).items(),
        "builtins.mappingproxy": lambda: types.MappingProxyType(dict(parts)),
        "builtins.int": lambda: int(parts[0], 16),
        "builtins.bytes": lambda: bytes.fromhex(parts[0]),
        "builtins.str": lambda: str.__str__(parts[0]),
        "builtins.float": lambda: float.fromhex(parts[0]),
        "builtins.ellipsis": lambda: ...,
        "builtins.NotImplementedType": lambda: NotImplemented,
        "re.Pattern": lambda: named("re.compile")(*parts),
    }
    return makers[name]()


def is_plain_type(kind: Any) -> bool:
    is_built_in = isinstance(kind, type) and getattr(builtins, kind.__name__, None) is kind
    return is_built_in and (kind.__name__ in PLAIN_TYPES or issubclass(kind, Exception))


def empty_container(name: str, detail: Any) -> Any:
    if name == "builtins.list":
        return []
    if name == "collections.deque":
        return collections.deque(maxlen=detail)
    if name == "collections.defaultdict":
        return collections.defaultdict(detail)
    return named(CONTAINERS[CONTAINERS.index(name)])()


def slots_of(kind: type) -> list[str]:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return [name for name, member in members if type(member) is types.MemberDescriptorType and name[:2] != "__"]


def contents(name: str, value: Any) -> list[Any]:
    """What a mutable value holds now. Keys and values alternate."""
    if name == OBJECT:
        slots = {slot: getattr(value, slot) for slot in slots_of(type(value)) if hasattr(value, slot)}
        value = {**getattr(value, "__dict__", {}), **slots}
    elif name not in MAPPINGS:
        return list(value)
    return [part for item in value.items() for part in item]


def refill(name: str, value: Any, items: list[Any]) -> None:
    if name == OBJECT:
        slots = slots_of(type(value))
        getattr(value, "__dict__", {}).clear()
        for field, item in zip(items[::2], items[1::2]):
            if field in slots:
                object.__setattr__(value, field, item)
            # A field must not stand in for one of our own methods.
            elif hasattr(value, "__dict__") and type(getattr(type(value), field, None)) is not types.FunctionType:
                vars(value)[field] = item
        return
    value.clear()
    if name in MAPPINGS:
        for key, item in zip(items[::2], items[1::2]):
            value[key] = item
    elif name == "builtins.set":
        value.update(items)
    else:
        value.extend(items)
