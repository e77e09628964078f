"""A `Scorer` outlives its server, and its server does not outlive Python."""

import logging
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT
from processes import PATIENCE, descendants, servers, survivors, wait_until
from scorer_cases import RIGHT, WRONG, held_until

from caseforge import Error, Scorer


@pytest.fixture
def scorer(scorer_dataset, package_flags):
    with Scorer(scorer_dataset, **package_flags) as scorer:
        yield scorer


@pytest.fixture
def gate(tmp_path):
    return tmp_path / "gate"


@pytest.fixture
def background(gate):
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        gate.touch()


@pytest.fixture
def start_python(scorer_dataset, package_flags, gate):
    """Runs a script that has a `scorer`, a `RIGHT` answer, and one that is `HELD` until the gate exists."""
    flags = {name: str(value) for name, value in package_flags.items()}
    opening = f"""\
import caseforge, os, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
scorer = caseforge.Scorer({str(scorer_dataset)!r}, jobs=1, timeout=600, deadline=600, **{flags!r})
RIGHT, HELD = {RIGHT!r}, {held_until(gate)!r}
"""
    started = []

    def start(script):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        env = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
        command = [sys.executable, "-S", "-W", "error::ResourceWarning", "-c", opening + script]
        started.append(subprocess.Popen(command, env=env, text=True, start_new_session=True, **pipes))
        return started[-1]

    yield start
    gate.touch()
    for python in started:
        with python:
            python.kill()


def server_with_held_answer(parent=None):
    def find():
        return [server for server in servers(parent) if any(each.name == "held" for each in descendants(server))]

    [server] = wait_until(find)
    return server


def family(server):
    return [server, *(process.pid for process in descendants(server))]


def kill(server):
    os.kill(server, signal.SIGKILL)
    wait_until(lambda: not survivors([server]))


def test_a_server_killed_while_idle_is_replaced_wherever_python_has_moved(
    scorer_dataset, package_flags, monkeypatch, tmp_path
):
    monkeypatch.chdir(scorer_dataset.parent)
    with Scorer("dataset", **{**package_flags, "python": os.path.relpath(package_flags["python"])}) as scorer:
        monkeypatch.chdir("/")
        [server] = servers()
        kill(server)
        assert scorer.grade("ADD-1", RIGHT).passed


def test_answers_that_a_killed_server_owed_are_sent_again(scorer, gate, background):
    calls = [background(scorer.reward, [WRONG, held_until(gate), RIGHT], [id] * 3) for id in ("ADD-1", "ADD-2")]
    kill(server_with_held_answer())
    gate.touch()
    assert [call.result(PATIENCE) for call in calls] == [[0.0, 1.0, 1.0]] * 2
    assert len(servers()) == 1


def test_a_server_that_keeps_dying_is_an_exception(scorer, gate, background):
    call = background(scorer.reward, [held_until(gate)], ["ADD-1"])
    for _ in range(3):
        kill(server_with_held_answer())
    with pytest.raises(Error, match="died 3 times in a row.*signal 9"):
        call.result(PATIENCE)
    assert scorer.grade("ADD-1", RIGHT).passed


def test_a_program_that_is_no_server_is_an_exception(scorer_dataset):
    with pytest.raises(Error, match="cannot read caseforge's reply"):
        Scorer(scorer_dataset, program="echo")


def test_closing_ends_the_server_and_the_calls_that_wait_for_it(scorer, gate, background):
    call = background(scorer.grade, "ADD-1", held_until(gate))
    pids = family(server_with_held_answer())
    scorer.close()
    assert not servers()
    with pytest.raises(Error, match="closed"):
        call.result(PATIENCE)
    wait_until(lambda: not survivors(pids))


def test_a_forgotten_scorer_ends_its_server_and_closes_its_pipes(scorer_dataset, package_flags):
    descriptors = set(os.listdir("/proc/self/fd"))
    scorer = Scorer(scorer_dataset, **package_flags)
    assert servers()
    del scorer
    wait_until(lambda: not servers() and set(os.listdir("/proc/self/fd")) <= descriptors)


def test_an_unpickled_reward_function_starts_its_own_server_when_called(scorer):
    reward = pickle.loads(pickle.dumps(scorer.reward))
    scorer.close()
    assert not servers()
    with reward.__self__:
        assert reward([RIGHT, WRONG], ["ADD-1", "ADD-2"]) == [1.0, 0.0]


def test_what_the_server_prints_is_logged(scorer_dataset, package_flags, caplog):
    with caplog.at_level(logging.INFO, "caseforge"), Scorer(scorer_dataset, verbose=True, **package_flags) as scorer:
        assert scorer.grade("ADD-1", RIGHT).passed
    assert str(package_flags["python"]) in caplog.text


def test_a_forked_child_has_its_own_server_and_leaves_the_parents_alone(start_python, gate):
    python = start_python("""
waiting = threading.Thread(target=lambda: print("parent", scorer.grade("ADD-1", HELD).passed))
waiting.start()
input()
if os.fork() == 0:
    print("child", scorer.grade("ADD-1", RIGHT).passed, flush=True)
    sys.exit()
os.wait()
print("child ended", flush=True)
""")
    server = server_with_held_answer(python.pid)
    print(file=python.stdin, flush=True)
    assert [python.stdout.readline(), python.stdout.readline()] == ["child True\n", "child ended\n"]
    assert servers(python.pid) == [server]
    gate.touch()
    assert python.communicate(timeout=PATIENCE) == ("parent True\n", "")


def test_an_interrupted_call_does_not_hold_up_the_next(start_python):
    python = start_python("""
try:
    scorer.grade_many([("ADD-1", HELD)] * 1000)
except KeyboardInterrupt:
    print(scorer.grade("ADD-1", RIGHT).passed)
""")
    server_with_held_answer(python.pid)
    os.killpg(python.pid, signal.SIGINT)
    assert python.communicate(timeout=PATIENCE) == ("True\n", "")


def test_no_process_is_left_when_python_exits_during_a_call(start_python):
    python = start_python("threading.Thread(target=scorer.grade, args=['ADD-1', HELD], daemon=True).start(); input()")
    server = server_with_held_answer(python.pid)
    pids = family(server)
    assert python.communicate("\n", timeout=PATIENCE) == ("", "")
    assert python.returncode == 0 and not survivors([server])
    wait_until(lambda: not survivors(pids))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda it: it.name)
def test_no_process_is_left_after_a_signal_though_a_forked_child_lives_on(start_python, ending):
    python = start_python("""
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
scorer.grade_many([("ADD-1", HELD)] * 1000)
""")
    pids = family(server_with_held_answer(python.pid))
    python.send_signal(ending)
    assert python.wait(PATIENCE) == -ending
    wait_until(lambda: not survivors(pids))


def test_children_that_were_forked_in_a_pause_grade_alike_and_may_die(scorer):
    def waiting():
        below = descendants(server)
        fork_servers = {it.pid for it in below if it.parent == server}
        return [it.pid for it in below if it.parent in fork_servers and it.name.startswith("python")]

    def grade_burst():
        results = scorer.grade_many(
            ("ADD-1", f"{answer}\n# {number}") for number, answer in enumerate([RIGHT, WRONG] * 2)
        )
        assert [result.passed for result in results] == [True, False] * 2

    grade_burst()
    [server] = servers()
    for is_killed in (False, True, False):
        wait_until(lambda: len(waiting()) >= 4)
        for pid in waiting() if is_killed else []:
            os.kill(pid, signal.SIGKILL)
        grade_burst()
    assert servers() == [server]
