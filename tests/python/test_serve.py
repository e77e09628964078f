"""`serve`, partial credit, the deadline, and answers that are graded by a transcript."""

import json
import subprocess

import pytest
from cases_in_parts import BROKEN, FIXED, RUN, build, calls, case, code, files, score, stdio
from small_records import record as whole_program

SETS = "[[(1, 2), (5, 6)], [(7, 8)], [(9, 10)]]"
ROUND_TRIP = "def pack(x):\n    return [x, {}]\ndef unpack(pair):\n    return pair[0]\n"
RECORDS = {
    "sets": whole_program("sets", fixtures=SETS),
    "withheld": whole_program("withheld", fixtures=SETS, member_only={"stages": ["fixed"]}),
    "suites": {**case(), "suites": {"a": calls(("1",), ("2",), ("3",)), "b": code("assert double(2) == 4")}},
    "program": case(stdio(("1", "1"), ("2", "2"), ("3", "3")), "print(1)", "print(input())"),
    "pytest": case(files("import pytest\nfrom solution import double\ndef test_it():\n  assert double(3) == 6")),
    "round trip": case(
        code("assert unpack(pack(4)) == 4\nassert pack(1)[1] == 'secret'"), *map(ROUND_TRIP.format, ["0", "'secret'"])
    ),
    "timed": case(
        code("import time\nstart = time.monotonic()\nassert double(3) == 6\nassert time.monotonic() < start + 1")
    ),
    "any length": case(
        code("coins = change(7)\nassert sum(coins) == 7\nfor coin in coins:\n  assert coin in (1, 5)"),
        "def change(n): return [n]",
        "def change(n): return [1] * n",
    ),
}


@pytest.fixture(scope="module")
def folder(caseforge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    build(caseforge, folder, {id: {**record, "id": id, "contract": id} for id, record in RECORDS.items()})
    return folder


@pytest.fixture
def serve(binary, folder):
    def start(*flags):
        command = [binary, "serve", folder / "dataset", "--cache", folder / "cache", "--jobs", "2", *RUN, *flags]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    return start


def request(id, completion, tag=None):
    return json.dumps({"id": id, "completion": completion, "tag": tag}).encode() + b"\n"


def ask(server, id, completion):
    server.stdin.write(request(id, completion))
    server.stdin.flush()
    return json.loads(server.stdout.readline())


def test_each_line_gets_one_and_a_bad_one_stops_nothing(serve):
    bad = [b"{\n", b"\xff\n", b"[]\n", request("nobody", ""), request("sets", 7), b'{"id": "sets"}\n']
    good = [request("suites", FIXED, 10**30), b"\n", request("suites", None, {"a": [1]}), request("pytest", FIXED)[:-1]]
    server = serve()
    lines = sorted(map(json.loads, server.communicate(b"".join(bad + good))[0].splitlines()), key=lambda it: it["line"])
    assert server.returncode == 0
    assert [(it["fault"], "passed" in it) for it in lines[:6]] == [("request", False)] * 6
    assert [(it["tag"], it["outcome"]) for it in lines[6:]] == [
        (10**30, "passed"),
        ({"a": [1]}, "crashed"),
        (None, "unscorable"),
    ]
    assert "--isolation best" in lines[-1]["error"]


def test_a_sleeping_answer_holds_up_no_other_and_ends_at_the_deadline(serve):
    with serve("--deadline", "2") as server:
        assert ask(server, "program", "print(input())")["passed"]
        # No one check is over the deadline, and none uses any CPU time.
        server.stdin.write(request("program", "import time\ntime.sleep(0.9)\nprint(input())", "slow"))
        assert ask(server, "program", "print(1)")["outcome"] == "failed"
        slow = json.loads(server.stdout.readline())
        assert (slow["tag"], slow["outcome"]) == ("slow", "timeout") and "deadline" in slow["error"]
        assert "deadline" in ask(server, "sets", "def solve(x):\n    __import__('time').sleep(99)")["error"]


def test_it_ends_when_nobody_reads(serve):
    with serve() as server:
        assert ask(server, "suites", FIXED)["passed"]
        server.stdout.close()
        assert server.wait(timeout=60) == 0


def test_partial_credit_is_the_share_of_the_references_checks(caseforge, folder):
    answers = {
        ("sets", "def solve(x):\n    return x + 1"): (4, 4),
        ("sets", "def solve(x):\n    return x + (x > 1)"): (3, 4),
        ("sets", "def solve(x):\n    return x + 1 if x != 7 else __import__('os')._exit(0)"): (3, 4),
        ("withheld", "def solve(x):\n    return 8"): (1, 4),
        ("suites", BROKEN): (2, 4),
        ("suites", ""): (0, 4),
        ("program", "print(3)"): (1, 3),
        ("any length", "def change(n): return [5, 1, 1]"): (8, 8),
        ("any length", "def change(n): return [1] * 100"): (7, 8),
    }
    results, _ = score(caseforge, folder, answers, "--partial")
    assert [(it["checks_passed"], it["checks_total"]) for it in results] == list(answers.values())
    assert all(it["passed"] == (it["checks_passed"] == it["checks_total"]) for it in results)
    assert "checks_total" not in score(caseforge, folder, answers)[0][0]


def test_the_harness_runs_only_for_an_answer_that_departs_from_a_passing_one(serve):
    right, other, wrong = (f"def solve(x):\n    return {it}" for it in ["1 + x", "x + 1.0", "min(x + 1, 9)"])
    for id in ["sets", "withheld"]:
        with serve("--verbose") as server:
            results = [ask(server, id, answer) for answer in [right, right, other, wrong]]
            log = server.communicate()[1].decode()
        assert [it["passed"] for it in results] == [True, True, True, False]
        assert (results[-1]["fixture_set"], results[-1]["failed_check"]["actual_json"]) == (3, "9")
        # Without `fixed`, the first answer that passes gives the transcript.
        assert log.count("the harness need not run") == (2 if id == "sets" else 1)


def test_a_transcript_tells_an_answer_nothing_early_and_hides_no_slowness(caseforge, folder):
    peeking = ROUND_TRIP.format("'secret' if b'secret' in peek() else 0") + (
        "import socket, time\ndef peek():\n    time.sleep(0.1)\n    channel = socket.socket(fileno=3)\n"
        "    try:\n        return channel.recv(9999, socket.MSG_PEEK | socket.MSG_DONTWAIT)\n"
        "    except BlockingIOError:\n        return b''\n    finally:\n        channel.detach()\n"
    )
    answers = [
        ("round trip", peeking),
        ("timed", "def double(x):\n    __import__('time').sleep(1.1)\n    return 2 * x"),
    ]
    assert [it["failed_check"]["name"] for it in score(caseforge, folder, answers)[0]] == [
        "pack(1)[1] == 'secret'",
        "time.monotonic() < start + 1",
    ]
