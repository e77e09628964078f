"""What runs on a Dask worker: it keeps a `caseforge worker` process for each thread and passes requests to it.

It travels as source text, which unlike a pickled function suits any version of Python.
"""

from __future__ import annotations

import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from typing import Any

GREETING_SECONDS = 10
# An engine whose client was killed is stopped after this long without work.
IDLE_SECONDS = 300

lock = threading.Lock()
idle: dict[str, list[Engine]] = {}


def send(channel: socket.socket, *parts: bytes) -> None:
    """A message is a count, then that many parts, each after its length."""
    framed = (piece for part in parts for piece in (len(part).to_bytes(4, "little"), part))
    channel.sendall(b"".join([len(parts).to_bytes(4, "little"), *framed]))


def receive(stream: io.BufferedReader) -> list[bytes]:
    def read(size: int) -> bytes:
        data = stream.read(size)
        if len(data) < size:
            raise EOFError("the caseforge process ended")
        return data

    return [read(int.from_bytes(read(4), "little")) for _ in range(int.from_bytes(read(4), "little"))]


class Unfit(Exception):
    """This worker cannot serve the client. The arguments are the reason and the next step."""


class Engine:
    def __init__(self, session: dict[str, Any]) -> None:
        beside_python = os.path.join(os.path.dirname(sys.executable), "caseforge")
        hint = f"install caseforge {session['version']} on every worker, and put it on their PATH"
        binary = next(filter(None, map(shutil.which, ["caseforge", beside_python, session["binary"]])), None)
        if binary is None:
            raise Unfit("caseforge is not installed", hint)
        self.channel, theirs = socket.socketpair()
        self.stream = self.channel.makefile("rb")
        with theirs, tempfile.TemporaryFile() as log:
            try:
                self.process = subprocess.Popen([binary, "worker"], stdin=theirs.fileno(), stdout=log, stderr=log)
            except OSError as error:
                raise Unfit(f"cannot start {binary}: {error}", hint) from None
            theirs.close()
            self.channel.settimeout(GREETING_SECONDS)
            try:
                version = receive(self.stream)[0].decode()
            except (OSError, EOFError):
                log.seek(0)
                version = f"of another version (it says {log.readline(200).decode(errors='replace').strip()!r})"
        if version != session["version"]:
            self.process.kill()
            self.stop()
            raise Unfit(f"{binary} is caseforge {version}, not {session['version']}", hint)
        self.channel.settimeout(None)
        send(self.channel, session["settings"], os.fsencode(sys.executable))
        self.last_used = time.monotonic()

    def ask(self, request: bytes) -> bytes:
        send(self.channel, request)
        return receive(self.stream)[0]

    def stop(self) -> None:
        self.stream.close()
        self.channel.close()
        self.process.wait()


def run(session: dict[str, Any], requests: list[bytes]) -> tuple[str, list[bytes], tuple[str, ...]]:
    """This worker's address, its answers, and why it is unfit if it is. An exception makes Dask try again."""
    from distributed import get_worker

    try:
        address = get_worker().address
    except ValueError:
        # Outside a task, the client knows whom it asked.
        address = ""
    with lock:
        engines = idle.setdefault(session["id"], [])
        engine = engines.pop() if engines else None
    try:
        ours, theirs = "{}.{}".format(*sys.version_info), session["python"]
        if ours != theirs:
            hint = "use one minor version of Python for the client, the scheduler and every worker"
            raise Unfit(f"Dask runs on Python {ours} there and on Python {theirs} here", hint)
        engine = engine or Engine(session)
    except Unfit as unfit:
        return address, [], unfit.args
    try:
        answers = [engine.ask(request) for request in requests]
    except BaseException:
        engine.stop()
        raise
    engine.last_used = time.monotonic()
    with lock:
        idle.setdefault(session["id"], []).append(engine)
    return address, answers, ()


def stop(session: dict[str, Any]) -> None:
    with lock:
        engines = idle.pop(session["id"], [])
    for engine in engines:
        engine.stop()


def stop_abandoned_engines() -> None:
    while True:
        time.sleep(IDLE_SECONDS / 10)
        with lock:
            oldest = time.monotonic() - IDLE_SECONDS
            abandoned = [name for name, engines in idle.items() if all(e.last_used < oldest for e in engines)]
        for name in abandoned:
            stop({"id": name})


threading.Thread(target=stop_abandoned_engines, name="caseforge", daemon=True).start()
