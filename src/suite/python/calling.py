"""Calls the entry point, and sends each result as a literal. This process never holds an expected value."""

from __future__ import annotations

import signal
import sys
import time
from typing import Any, NoReturn

from channel import Channel, raised
from literals import LONGEST_LITERAL, NotLiteral, digest, holds_float, literal, read_literal

# A digest allows no tolerance, so floats are kept whole up to this length.
LONGEST_INEXACT = 1 << 20
# A quarter of what a process may print.
MOST_CHARACTERS = 4 << 20
clock, set_timer = time.process_time, signal.setitimer


def result_of(function: Any, text: str, expects_digest: bool, job: dict[str, Any]) -> list[str]:
    try:
        arguments = read_literal(text)
    except (SyntaxError, ValueError, TypeError):
        return ["bad_arguments", ""]
    set_timer(signal.ITIMER_PROF, job["seconds"])
    try:
        value = function(*arguments) if type(arguments) in (tuple, list) else function(arguments)
    except MemoryError:
        raise
    except BaseException as error:
        return ["error", raised(error)]
    finally:
        set_timer(signal.ITIMER_PROF, 0)
    try:
        text = literal(value)
        if len(text) <= LONGEST_LITERAL or job["has_checker"]:
            return ["value", text]
        needs_tolerance = job["has_tolerance"] and not expects_digest and len(text) <= LONGEST_INEXACT
        return ["value", text if needs_tolerance and holds_float(value) else digest(value)]
    except NotLiteral as error:
        return ["error", f"gave a {error}, which has no literal"]
    except (RecursionError, ValueError, TypeError, OverflowError):
        return ["error", "gave a value that has no literal"]


def main(_: str) -> NoReturn:
    channel = Channel()
    # Our own frames must not cost the code any depth.
    sys.setrecursionlimit(sys.getrecursionlimit() + 3)
    signal.signal(signal.SIGPROF, lambda *_: channel.finish(["timeout", ""]))
    try:
        set_timer(signal.ITIMER_PROF, channel.job["seconds"])
        function = eval(channel.job["entry_point"], vars(channel.load_code()))
        characters = 0
        for text, expects_digest in channel.job["calls"]:
            result = result_of(function, text, expects_digest, channel.job)
            channel.send(result)
            characters += len(result[1])
            # The limits are for each call, so the rest goes to a new process.
            if clock() > channel.job["seconds"] or characters > MOST_CHARACTERS:
                break
    except BaseException as error:
        channel.crash(error)
    channel.finish(["pause", ""])
