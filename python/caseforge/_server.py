"""One `caseforge serve` process: its pipes, and its end. Knows nothing of grades, and never restarts.

Each pipe has a thread, so none can fill up while we wait on another, and an interrupt never cuts a line in two. If
Python is killed, the pipes close and the server ends by itself.
"""

from __future__ import annotations

import atexit
import contextlib
import io
import json
import os
import signal
import subprocess
import threading
from collections.abc import Mapping
from queue import SimpleQueue
from typing import Any, NamedTuple, cast

from ._errors import Error
from ._messages import Messages

Reply = dict[str, Any]

# A server ends at once on SIGTERM unless it is suspended or stuck, and is then killed.
SECONDS_TO_END = 5

# Held while a server starts and during a fork, so that a forked child knows of every pipe that it inherits.
STARTING = threading.RLock()
_running: set[Server] = set()


class _Asker(NamedTuple):
    key: int
    # Gets each reply under its key, and None if the server ends first.
    inbox: SimpleQueue[tuple[int, Reply] | None]


class Server:
    def __init__(self, command_line: list[str], folder: str | None) -> None:
        self.usable = True
        # How it ended, once `ask` has come back short: because we told it to, or else with this failure.
        self.dismissed = False
        self.failure = ""
        self.refused_to_start = False
        self._messages = Messages()
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._lines_sent = 0
        # By line number, which a reply has even if its request was unreadable, unlike a tag.
        self._askers: dict[int, _Asker] = {}
        self._ended = False
        self._writer = threading.Thread(target=self._write_requests, name="caseforge-requests", daemon=True)
        self._reader = threading.Thread(target=self._read_replies, name="caseforge-replies", daemon=True)
        self._logger = threading.Thread(target=self._read_messages, name="caseforge-messages", daemon=True)
        with STARTING:
            try:
                # Unbuffered, so that a forked child can close the pipes without flushing them or taking their locks.
                # In a session of its own, because a trainer may catch Ctrl-C and finish its step.
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(
                    command_line, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
                )
            except OSError as error:
                raise Error(f"cannot start caseforge: {error}") from error
            self._stdin = cast(io.FileIO, self._process.stdin)
            self._stdout = cast(io.FileIO, self._process.stdout)
            self._stderr = cast(io.FileIO, self._process.stderr)
            _running.add(self)
            try:
                for thread in (self._writer, self._logger, self._reader):
                    thread.start()
            except BaseException:
                self.stop()
                raise

    def ask(self, requests: Mapping[int, bytes]) -> dict[int, Reply]:
        """Sends each line, and returns its reply under the same key. Some are missing if the server has ended."""
        inbox: SimpleQueue[tuple[int, Reply] | None] = SimpleQueue()
        replies: dict[int, Reply] = {}
        try:
            with self._lock:
                if self._ended:
                    return replies
                for key in requests:
                    self._lines_sent += 1
                    self._askers[self._lines_sent] = _Asker(key, inbox)
                self._outbox.put(b"".join(requests.values()))
            while len(replies) < len(requests):
                delivery = inbox.get()
                if delivery is None:
                    break
                key, reply = delivery
                replies[key] = reply
        except BaseException:
            # Requests cannot be taken back, and those of an interrupted call would hold up every later one.
            self.stop()
            raise
        return replies

    def dismiss(self) -> None:
        """Tells the server to end. Takes no lock and does not wait, so a finalizer may call it."""
        if self.usable:
            self.dismissed = True
            self.usable = False
            self._outbox.put(None)
            self._process.terminate()

    def stop(self) -> None:
        """Ends the server, and waits until it is gone."""
        if self not in _running:
            return
        self.dismiss()
        if self._reader.is_alive():
            self._reader.join(SECONDS_TO_END)
        self._process.kill()
        self._process.wait()

    def _write_requests(self) -> None:
        # The application may have made SIGPIPE fatal, and a dead server must not take Python with it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
        with self._stdin, contextlib.suppress(BrokenPipeError):
            for lines in iter(self._outbox.get, None):
                unsent = memoryview(lines)
                while unsent:
                    unsent = unsent[self._stdin.write(unsent) :]

    def _read_messages(self) -> None:
        with io.BufferedReader(self._stderr) as lines:
            self._messages.read(lines)

    def _read_replies(self) -> None:
        answered = False
        try:
            with io.BufferedReader(self._stdout) as lines:
                for line in lines:
                    if not line.endswith(b"\n"):
                        break  # The server died while it wrote this.
                    reply = json.loads(line)
                    with self._lock:
                        asker = self._askers.pop(reply["line"])
                    asker.inbox.put((asker.key, reply))
                    answered = True
        except Exception as error:
            self.failure = f"cannot read caseforge's reply: {error!r}"
            self._process.kill()
        self.usable = False
        self._outbox.put(None)
        exit_code = self._process.wait()
        self._logger.join()
        self._writer.join()
        self.failure = self.failure or self._messages.failure(exit_code)
        self.refused_to_start = exit_code == 2 and not answered
        with self._lock:
            self._ended = True
            while self._askers:
                _, asker = self._askers.popitem()
                asker.inbox.put(None)
        _running.discard(self)

    def _leave_to_parent(self) -> None:
        """In a forked child. Its copies of the pipes would keep the server alive after the parent's death."""
        self.usable = False
        for pipe in (self._stdin, self._stdout, self._stderr):
            pipe.close()
        # Popen learns that the process is not its child, and so does not warn that it still runs.
        self._process.poll()


def _after_fork_in_child() -> None:
    while _running:
        _running.pop()._leave_to_parent()
    STARTING.release()


def _at_exit() -> None:
    for server in list(_running):
        # Only daemon threads can still be waiting. If they were woken, they would start another server.
        with server._lock:
            for line, asker in server._askers.items():
                server._askers[line] = _Asker(asker.key, SimpleQueue())
        server.stop()


os.register_at_fork(before=STARTING.acquire, after_in_parent=STARTING.release, after_in_child=_after_fork_in_child)
atexit.register(_at_exit)
