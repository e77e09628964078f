"""Runs a case's harness, once for each fixture set, with stand-ins for the code under test.

The candidate is in another process and is not trusted. The last line printed is the verdict.
"""

from __future__ import annotations

import io
import marshal
import os
import random
import sys
import types
from typing import Any, NoReturn

from link import COMPARED_BY_CONTENTS, COMPARING, LOOKING, Link, job_fields, last_line, write_all, write_json
from rehearsal import REHEARSED_CALLS, Understudy, rehearse

# These lead to frames and globals, and so to the fixtures.
NEVER_LENT = (types.ModuleType, types.FrameType, types.CodeType, types.TracebackType)
LONGEST_TRANSCRIPT = 128 << 10
HARNESS_FILE = "harness.py"
CLOSED_MODULES = ("builtins", "types", "functools")
# A test runner takes the exceptions of these modules for a skip, or for the good end of a test.
RUNNER_MODULES = ("unittest.case", "_pytest.outcomes")

# The job's settings, which `main` fills.
flags: list[str] = []
shared_classes: list[str] = []
refused_classes: list[str] = []
variables: list[str] = []
verdict: dict[str, Any] = {"runs": [], "calls": 0, "is_live": False}


class Conversation:
    """What was said before this process started, in its name, and a record of all that is said."""

    said = io.BytesIO()
    heard = io.BytesIO()
    # In turn, ours first. `None` unless it is wanted and short enough.
    turns: list[bytes] | None = None
    size = 0

    @classmethod
    def catch_up(cls) -> None:
        with open(0, "rb", closefd=False) as so_far:
            cls.said = io.BytesIO(so_far.read(int.from_bytes(so_far.read(8), "little")))
            cls.heard = io.BytesIO(so_far.read())

    @classmethod
    def record(cls, data: bytes, is_ours: bool) -> None:
        cls.size += len(data)
        if cls.turns is None or cls.size > LONGEST_TRANSCRIPT:
            cls.turns = None
        elif len(cls.turns) % 2 == is_ours:
            cls.turns[-1] += data
        else:
            cls.turns.append(data)


def conclude() -> NoReturn:
    if Conversation.turns and not any(run["exit_code"] for run in verdict["runs"]):
        verdict["transcript"] = [turn.hex() for turn in Conversation.turns]
    write_all(1, f"\n{write_json(verdict)}\n".encode())
    os._exit(0)


def has_methods(kind: type) -> bool:
    members = (item for base in kind.__mro__ if base.__module__ == kind.__module__ for item in vars(base).items())
    is_code = (types.FunctionType, property, classmethod, staticmethod)
    return any(isinstance(member, is_code) and name not in ("__init__", "__repr__") for name, member in members)


class Judge(Link):
    def give_up(self, reason: str | None) -> NoReturn:
        verdict.update(is_cut_short=True, error=reason and readable(reason))
        conclude()

    def write(self, data: bytes) -> None:
        Conversation.record(data, is_ours=True)
        said = Conversation.said.read(len(data))
        if not data.startswith(said):
            verdict["has_strayed"] = True
            conclude()
        super().write(data[len(said) :])

    def read(self, size: int) -> bytes:
        data = Conversation.heard.read(size)
        data += super().read(size - len(data))
        Conversation.record(data, is_ours=False)
        return data

    def own_class(self, name: str, base: type = object) -> Any:
        return None if name in refused_classes else super().own_class(name, base)

    def is_copied(self, kind: type) -> bool:
        return kind.__name__ in shared_classes or not has_methods(kind)

    def may_flatten(self, kind: type) -> bool:
        # A harness's own kind of list may count or forbid what is done to it.
        return not self.is_own(kind) or self.is_copied(kind)

    def lend(self, value: Any) -> Any:
        if isinstance(value, NEVER_LENT):
            raise TypeError(f"it is a {type(value).__name__}")
        return super().lend(value)

    def perform(self, operation: str, target: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.numbers.get(id(target)) not in self.lent:
            self.give_up("it asked for an object that it was not given")
        if operation in ("getattr", "setattr"):
            name, kind = str.__str__(arguments[0]), type(target)
            if self.is_own(kind):
                is_open = not name.startswith("__")
            elif kind is types.GeneratorType:
                is_open = name in ("send", "throw", "close")
            else:
                is_closed = kind.__module__ in CLOSED_MODULES or isinstance(target, type)
                is_open = operation == "getattr" and not name.startswith("_") and not is_closed
            if not is_open or operation == "setattr" and callable(getattr(kind, name, None)):
                raise AttributeError(name)
        return super().perform(operation, target, arguments, keywords)

    def forward(self, operation: str, target: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """An object of the candidate's never judges whether it equals one of ours. It may answer other questions
        only where the task's own solution returns objects that the harness asks them of."""
        if operation == "hash":
            return super().forward(operation, target, (), {}) if "live" in flags else object.__hash__(target)
        if operation in COMPARING and type(arguments[0]) is not type(target):
            return self.compare_contents(operation, target, arguments[0])
        if operation not in LOOKING:
            if "live" not in flags:
                if operation in COMPARING:
                    return NotImplemented
                raise (AttributeError if operation == "getattr" else TypeError)(
                    f"a {type(target).__name__!r} object is not plain data"
                )
            verdict["is_live"] = True
        verdict["calls"] += operation == "call"
        return super().forward(operation, target, arguments, keywords)

    def compare_contents(self, operation: str, target: Any, ours: Any) -> Any:
        """An instance of a class under test may also be a container. We fetch its items and compare them here."""
        if type(target).__name__ not in shared_classes or not isinstance(ours, COMPARED_BY_CONTENTS):
            return NotImplemented
        contents = self.ask("contents", target)
        if type(contents) not in COMPARED_BY_CONTENTS:
            return NotImplemented
        return getattr(contents, f"__{operation}__")(ours)

    def stand_in(self, detail: Any) -> Any:
        stand_in = super().stand_in(detail)

        async def awaited() -> Any:
            return self.ask("await", stand_in)

        if detail[0] != "coroutine":
            return stand_in
        # The coroutine itself goes in the table, so that is what we name to the candidate.
        stand_in = awaited()
        return stand_in

    def raised(self, operation: str, error: BaseException) -> BaseException:
        if isinstance(error, SystemExit):
            self.give_up("it tried to end the harness")
        if any(kind.__module__ in RUNNER_MODULES or kind.__name__ == "Skipped" for kind in type(error).__mro__):
            return RuntimeError(f"the answer raised {type(error).__name__}, which would skip the test")
        # This would end a loop over the fixtures as if all had been checked.
        if operation == "call" and isinstance(error, StopIteration) and "stops" not in flags:
            return RuntimeError("the function raised StopIteration")
        return error


def readable(text: str) -> str:
    return text.encode("utf-8", "backslashreplace").decode()


def run(code: types.CodeType, number: int) -> dict[str, Any]:
    output = io.BytesIO()
    stdout = sys.stdout = io.TextIOWrapper(output, "utf-8", "backslashreplace", write_through=True)
    vars(sys)["__stdout__"] = stdout
    judge = Judge(0, "__main__", variables)
    if "seeds" in flags:
        random.seed(0)
    exit_code, message = 0, None
    try:
        names = dict(judge.ask("load", None, number if "tells_set" in flags else 0))
        vars(judge.module).update(__file__=HARNESS_FILE, __caseforge_names__=names, __caseforge_set__=number)
        exec(code, vars(judge.module))
    except SystemExit as error:
        exit_code = int(error.code not in (None, 0))
    except MemoryError:
        raise
    except BaseException as error:
        exit_code, message = 1, readable(last_line(error))
    report = output.getvalue().rstrip().rpartition(b"\n")[2].decode("utf-8", "backslashreplace")
    return {"set": number, "exit_code": exit_code, "report": report, "error": message}


def has_set_constant(code: types.CodeType) -> bool:
    return any(type(it) is frozenset or type(it) is types.CodeType and has_set_constant(it) for it in code.co_consts)


def warm_up() -> None:
    source = f"""
import json
class Check:
    def __init__(self, arguments):
        self.shown = json.dumps({{"actual": __caseforge_names__["solve"](*arguments), "passed": True}})
print(json.dumps([Check(arguments).shown for arguments in {REHEARSED_CALLS}]))
"""
    code = marshal.dumps(compile(source, HARNESS_FILE, "exec"))
    rehearse(lambda: Understudy(1), lambda: write_json(run(marshal.loads(code), 0)))
    verdict["calls"] = Conversation.size = 0


def main(job: str) -> NoReturn:
    source, compiled, *settings = job_fields(job)
    lists = (setting.decode().split() for setting in settings)
    sets, flags[:], shared_classes[:], refused_classes[:], variables[:] = lists
    # The compiled form is our own, from the trial of this task. It saves each sample the time of compiling.
    code = marshal.loads(compiled) if compiled else compile(source, HARNESS_FILE, "exec", dont_inherit=True)
    # `marshal` reorders sets.
    if "trial" in flags and not has_set_constant(code):
        verdict["compiled"] = marshal.dumps(code).hex()
    Conversation.catch_up()
    Conversation.turns = [] if "records" in flags else None
    for number in sets:
        verdict["runs"].append(run(code, int(number)))
        if verdict["runs"][-1]["exit_code"] and "goes_on" not in flags:
            break
    conclude()
