"""A small dataset for the tests of the Python package, and answers to it."""

import sys
from pathlib import Path

import small_records

# Without a virtual environment's thousands of files, so that a server starts quickly.
PYTHON = Path(sys.executable).resolve()

RIGHT = "def solve(x):\n    return x + 1\n"
WRONG = "def solve(x):\n    return x\n"
HALF_RIGHT = "def solve(x):\n    return 2\n"


def records():
    """ADD-1 and ADD-2 have two checks each. INSPECTS can be graded only in its tests' process."""
    inspects = small_records.record("INSPECTS")
    prologue = "assert solve.__code__.co_argcount == 1"
    offsets = {"broken": 0, "fixed": 1}
    inspects["implementations"] = {
        stage: small_records.program("INSPECTS", offset, prologue=prologue) for stage, offset in offsets.items()
    }
    return [small_records.record("ADD-1"), small_records.record("ADD-2"), inspects]


def held_until(gate):
    """A right answer that names its process `held`, and then waits until the file `gate` exists."""
    return f"""\
def solve(x):
    import ctypes, os, time
    PR_SET_NAME = 15
    ctypes.CDLL(None).prctl(PR_SET_NAME, b"held")
    while not os.path.exists({str(gate)!r}):
        time.sleep(0.01)
    return x + 1
"""
