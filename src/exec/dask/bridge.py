"""caseforge's Dask client: it batches requests, submits them and passes the answers back. Dask does the rest.

Standard input is a socket to caseforge. The first argument is the text of `node.py`.
"""

import hashlib
import os
import queue
import socket
import sys
import threading
import time
import uuid
from functools import partial
from typing import Any, NoReturn

CONNECT_SECONDS = 5
# Enough to make Dask's cost for a task small, and few enough that a lost batch is soon redone.
MAX_BATCH = 16
RETRIES = 2

NODE = sys.argv[1]
NODE_NAME = "caseforge_node_" + hashlib.sha256(NODE.encode()).hexdigest()[:16]
# Loads `node.py` once in each worker process, and calls one of its functions.
CALL = """(lambda sys, types: getattr(
    sys.modules.get(name) or sys.modules.setdefault(
        name, (lambda module: exec(source, vars(module)) or module)(types.ModuleType(name))
    ), function)(*arguments))(__import__("sys"), __import__("types"))"""

node: dict[str, Any] = {"__name__": NODE_NAME}
exec(NODE, node)
channel = socket.socket(fileno=0)
sending = threading.Lock()


def tell(*parts: bytes) -> None:
    with sending:
        try:
            node["send"](channel, *parts)
        except OSError:
            os._exit(0)


def fail(message: str, hint: str) -> NoReturn:
    tell(b"error", message.encode(errors="replace"), hint.encode(errors="replace"))
    os._exit(1)


def on_node(function: str, *arguments: object) -> "partial[Any]":
    return partial(eval, CALL, {"name": NODE_NAME, "source": NODE, "function": function, "arguments": arguments})


def answers_of(result: Any, address: str = "") -> list[bytes]:
    own_address, answers, unfit = result
    if unfit:
        fail(f"cannot use the Dask worker at {address or own_address}: {unfit[0]}", unfit[1])
    return [part for answer in answers for part in ((address or own_address).encode(), answer)]


class Bridge:
    def __init__(self, client: Any, session: dict[str, Any], threads: int) -> None:
        self.client, self.session = client, session
        # One batch running on each thread, and one waiting for it.
        self.room = threading.Semaphore(2 * threads)
        self.futures: set[Any] = set()

    def submit(self, batch: list[list[bytes]]) -> None:
        """Each item is a kind, a ticket and a request."""
        task = on_node("run", self.session, [request for _, _, request in batch])
        future = self.client.submit(task, key=f"caseforge-{uuid.uuid4().hex}", retries=RETRIES)
        self.futures.add(future)
        future.add_done_callback(partial(self.deliver, [ticket for _, ticket, _ in batch]))

    def deliver(self, tickets: list[bytes], future: Any) -> None:
        try:
            answers = answers_of(future.result())
        except BaseException as error:
            reason = f"{type(error).__name__}: {error}"
            fail(f"the Dask cluster gave up on a batch ({reason})", "see the logs of its scheduler and workers")
        self.futures.discard(future)
        future.release()
        self.room.release()
        for index, ticket in enumerate(tickets):
            tell(b"answer", ticket, *answers[2 * index : 2 * index + 2])

    def ask_everyone(self, item: list[bytes]) -> None:
        results = self.client.run(on_node("run", self.session, [item[2]]), on_error="ignore")
        if results:
            parts = [part for address in sorted(results) for part in answers_of(results[address], address)]
            tell(b"answer", item[1], *parts)
        else:
            # A cluster that scales with demand starts workers only for a task.
            self.room.acquire()
            self.submit([item])

    def serve(self, requests: "queue.SimpleQueue[list[bytes]]") -> None:
        while (item := requests.get())[0] != b"stop":
            if item[0] == b"everyone":
                self.ask_everyone(item)
                continue
            # Requests gather while every worker is busy, so batches grow only when that costs no time.
            self.room.acquire()
            batch = [item]
            while batch[0][0] == b"anyone" and len(batch) < MAX_BATCH and not requests.empty():
                if (item := requests.get())[0] != b"anyone":
                    requests.put(item)
                    break
                batch.append(item)
            self.submit(batch)
        self.client.run(on_node("stop", self.session), on_error="ignore")
        self.client.close()

    def warn_while_empty(self) -> None:
        was_empty = False
        while True:
            is_empty = not self.client.nthreads()
            if is_empty and not was_empty:
                tell(b"warning", b"the Dask cluster has no workers; waiting for one")
            was_empty = is_empty
            time.sleep(2)


def read_requests(requests: "queue.SimpleQueue[list[bytes]]") -> None:
    stream = channel.makefile("rb")
    try:
        while True:
            requests.put(node["receive"](stream))
    finally:
        # caseforge is gone, and the scheduler cancels the tasks of a client that disconnects.
        os._exit(0)


def main() -> None:
    requests: queue.SimpleQueue[list[bytes]] = queue.SimpleQueue()
    threading.Thread(target=read_requests, args=(requests,), daemon=True).start()
    address, version, binary, settings, jobs = requests.get()
    try:
        from distributed import Client
    except ImportError:
        tell(b"missing")
        return
    try:
        client = Client(address.decode(), timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        threads = max(sum(client.nthreads().values()), int(jobs))  # type: ignore[no-untyped-call]
    except Exception as error:
        hint = "check --scheduler against the address that `dask scheduler` prints, such as tcp://host:8786"
        fail(f"cannot reach a Dask scheduler at {address.decode()}: {error}", hint)
    session = {
        "id": uuid.uuid4().hex,
        "version": version.decode(),
        "python": "{}.{}".format(*sys.version_info),
        "binary": os.fsdecode(binary),
        "settings": settings,
    }
    bridge = Bridge(client, session, threads)
    tell(b"ready", str(2 * threads * MAX_BATCH).encode())
    threading.Thread(target=bridge.warn_while_empty, daemon=True).start()
    try:
        bridge.serve(requests)
    except Exception as error:
        fail(f"lost the Dask scheduler at {address.decode()}: {error}", "see its log, then run the command again")


main()
os._exit(0)
