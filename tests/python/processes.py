"""Looks at the processes that a test has started."""

import os
import time
from pathlib import Path
from typing import NamedTuple

# Only a failing test waits this long.
PATIENCE = 60


class Process(NamedTuple):
    pid: int
    parent: int
    name: str


def living():
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            stat = Path("/proc", pid, "stat").read_text(errors="replace")
        except OSError:
            continue
        name, _, rest = stat.partition("(")[2].rpartition(")")
        state, parent = rest.split()[:2]
        if state not in "ZX":
            found.append(Process(int(pid), int(parent), name))
    return found


def descendants(pid):
    everything = living()
    found = [process for process in everything if process.parent == pid]
    for ancestor in found:
        found.extend(process for process in everything if process.parent == ancestor.pid)
    return found


def servers(parent=None):
    """The ids of the `caseforge serve` processes that `parent`, or else this process, started."""
    found = []
    for process in living():
        if process.parent != (parent or os.getpid()):
            continue
        try:
            arguments = Path(f"/proc/{process.pid}/cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        if arguments[1:2] == [b"serve"]:
            found.append(process.pid)
    return found


def survivors(pids):
    return {process.pid for process in living()} & set(pids)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
