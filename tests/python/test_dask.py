"""The Dask engine, on a real scheduler and real workers that stay on 127.0.0.1."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cases_in_parts import write_lines
from distributed import Client
from language_cases import case, require
from suite_records import WITH_PYTEST
from test_scan import IN_OTHER_WORDS, RECORDS, TOLL

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
CLIENT_PATH = os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin"])


def wait_for(found):
    deadline = time.monotonic() + 120
    while not (value := found()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def state_and_parent(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[:2]
    except OSError:
        return "Z", 0
    return state, int(parent)


def is_alive(pid):
    return state_and_parent(pid)[0] != "Z"


def children_of(parent):
    pids = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    return [pid for pid in pids if state_and_parent(pid)[1] == parent and is_alive(pid)]


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.scheduler = self.start("dask_scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        file = folder / "scheduler.json"
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def start(self, module, *args, path="/usr/bin:/bin"):
        command = [sys.executable, "-m", f"distributed.cli.{module}", *args, *LOOPBACK]
        env = {"PATH": path, "HOME": str(self.folder), "TMPDIR": str(self.folder)}
        with (self.folder / "log").open("a") as log:
            self.processes.append(subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log))
        return self.processes[-1]

    def add_workers(self, count, **options):
        before = len(self.client.nthreads())
        workers = [
            self.start("dask_worker", self.address, "--no-nanny", "--nthreads", "1", **options) for _ in range(count)
        ]
        wait_for(lambda: len(self.client.nthreads()) == before + count)
        return workers

    def busy_workers(self):
        return sum(bool(tasks) for tasks in self.client.processing().values())

    def stop(self):
        self.client.close(timeout=5)
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "cluster").mkdir()
    started = Cluster(tmp_path / "cluster")
    yield started
    started.stop()


@pytest.fixture
def start(binary, tmp_path):
    """Starts caseforge with `distributed` at hand, on the cluster at `address` if there is one."""
    processes = []

    def run(*args, address=None, path=CLIENT_PATH):
        engine = [] if address is None else ["--engine", "dask", "--scheduler", address]
        env = {"PATH": path, "HOME": str(tmp_path)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [binary, *map(str, args), *engine, "--json"]
        # A script's background job starts with SIGINT ignored. Children inherit that, but not a handler.
        inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            processes.append(subprocess.Popen(command, cwd=tmp_path, env=env, **pipes))
        finally:
            signal.signal(signal.SIGINT, inherited)
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def python():
    """The interpreter below the test environment, which has no packages to slow its start."""
    return ["--python", Path(sys.base_prefix) / "bin/python3"]


def result(process, exit_code=0):
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == exit_code, stdout + stderr
    return json.loads(stdout)


def error(process):
    _, stderr = process.communicate(timeout=120)
    assert process.returncode == 2 and "hint: " in stderr and "Traceback" not in stderr, stderr
    return stderr


def other_python():
    """A Python from pyenv or PATH whose minor version the workers do not have."""
    folders = [*sorted(Path.home().glob(".pyenv/versions/*/bin")), *map(Path, os.get_exec_path())]
    for folder in folders:
        for path in sorted(folder.glob("python3.1[0-9]")):
            if folder.name != "shims" and not shutil.which(path.name, path=CLIENT_PATH):
                return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)("no other version of Python is in pyenv or on PATH")


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_build_that_loses_a_worker_is_byte_identical_to_a_local_one(cluster, start, python, root, tmp_path):
    subprocess.run([sys.executable, root / "benches/archive.py", "300", tmp_path / "records"], check=True)
    endings = [
        "import json\njson.loads('{')",
        "import os\nos.write(2, b'\\xff')\nos.abort()",
        "while True: print(1, end=' ' * 9999)",
    ]
    odd = [{"id": f"ODD-{n}", "implementations": {"broken": {"source": source}}} for n, source in enumerate(endings)]
    (tmp_path / "records/odd.jsonl").write_text("".join(json.dumps(record) + "\n" for record in odd))
    local = result(start("build", "--out", "local", "--no-cache", *python))

    workers = cluster.add_workers(2)
    build = start("build", "--out", "remote", "--cache", "cache", *python, address=cluster.address)
    wait_for(lambda: result(start("cache", "--cache", "cache"))["entries"] and cluster.busy_workers() == 2)
    [engine] = children_of(workers[0].pid)
    workers[0].kill()
    assert build.poll() is None
    assert result(build)["executions"] == local["executions"]
    assert files(tmp_path / "remote") == files(tmp_path / "local")
    wait_for(lambda: not is_alive(engine) and not children_of(workers[1].pid))

    for address in [cluster.address, None]:
        again = result(start("build", "--out", "remote", "--cache", "cache", *python, address=address))
        assert again["executions"] == {"run": 0, "cached": local["executions"]["run"]}


def test_suites_of_every_kind_build_to_the_same_bytes(cluster, start, suites_dataset, tmp_path):
    cluster.add_workers(1)
    flags = ["--splits", "train=1,test=1", "--out", "remote", "--no-cache", *WITH_PYTEST]
    result(start("build", suites_dataset.parent / "records.jsonl", *flags, address=cluster.address))
    assert cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0
    assert files(tmp_path / "remote") == files(suites_dataset)


def test_other_languages_build_to_the_same_bytes(cluster, start, tmp_path):
    languages = ["c", "java", "javascript"]
    require(*languages)
    write_lines(tmp_path / "records.jsonl", ({"id": it, **case(it)} for it in languages))
    cluster.add_workers(1)
    for out, address in [("local", None), ("remote", cluster.address)]:
        result(start("build", "records.jsonl", "--out", out, "--no-cache", address=address))
    assert cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0
    assert files(tmp_path / "remote") == files(tmp_path / "local")


def test_replays_run_there_too(cluster, start, python, root):
    cluster.add_workers(1)
    result(start("build", root / "records", "--tier", "member", "--out", "dataset", "--no-cache", *python))
    assert (
        result(start("audit", "dataset", "--replay", "--no-cache", *python, address=cluster.address))["findings"] == []
    )
    assert cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0


def test_scores_are_those_of_a_local_run(cluster, start, python, root, tmp_path):
    cluster.add_workers(1)
    result(start("build", root / "records", "--tier", "member", "--out", "dataset", "--no-cache", *python))
    lines = next((tmp_path / "dataset/jsonl/tasks").glob("validation-*")).read_text().splitlines()
    answers = [{"id": task["id"], "completion": [task["target"], "    return None"]} for task in map(json.loads, lines)]
    (tmp_path / "answers.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    score = ["score", "dataset", "--predictions", "answers.jsonl", "--cache", "cache", *python]
    remote = result(start(*score, "--out", "remote.jsonl", address=cluster.address))
    assert cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > 0
    assert remote["pass_at"] == {"1": 0.5} and remote == result(start(*score, "--out", "local.jsonl"))
    assert (tmp_path / "remote.jsonl").read_text() == (tmp_path / "local.jsonl").read_text()


def test_mutants_get_the_verdicts_of_a_local_run(cluster, start, python, root):
    cluster.add_workers(1)
    mutate = ["mutate", root / "records/BUCKET-1.json", "--no-cache", *python]
    [remote] = result(start(*mutate, address=cluster.address))["cases"]
    assert 0 < remote["killed"] < remote["mutants"] and [remote] == result(start(*mutate))["cases"]


def test_workers_keep_the_sandbox_and_may_join_late(cluster, start, python, tmp_path):
    private = tmp_path / "private"
    private.write_text("text")
    source = f"print(open({str(private)!r}).read())"
    (tmp_path / "case.json").write_text(json.dumps({"id": "A", "implementations": {"broken": {"source": source}}}))
    verify = start("verify", "case.json", "--no-cache", *python, address=cluster.address)
    assert "no workers" in verify.stderr.readline()
    cluster.add_workers(1)
    [rejection] = result(verify, exit_code=1)["rejections"]
    assert rejection["reason"] == "sandbox_refusal"


def test_an_unfit_worker_is_named_before_anything_runs(cluster, start, python, root, tmp_path):
    other = tmp_path / "other/caseforge"
    other.parent.mkdir()
    other.write_text("#!/bin/sh\necho 'caseforge 0.0.1'\n")
    other.chmod(0o755)
    cluster.add_workers(1)
    fit = set(cluster.client.nthreads())
    [worker] = cluster.add_workers(1, path=str(other.parent))
    [unfit] = set(cluster.client.nthreads()) - fit
    verify = ["verify", root / "records", "--cache", "cache", *python]
    message = error(start(*verify, address=cluster.address))
    assert unfit in message and str(other) in message and "0.0.1" in message
    assert result(start("cache", "--cache", "cache"))["entries"] == 0

    # The same worker, as if Dask ran on another Python there.
    other.unlink()
    cluster.client.run(exec, "import sys; sys.version_info = (3, 99, 0, 'final', 0)", {}, workers=[unfit])
    message = error(start(*verify, address=cluster.address))
    assert unfit in message and "Python 3.99" in message


def test_a_worker_without_the_programs_python_is_an_error(cluster, start, root, tmp_path):
    other = other_python()
    subprocess.run([other, "-m", "venv", "--without-pip", tmp_path / "only-here"], check=True)
    verify = start("verify", root / "records", "--python", tmp_path / "only-here", address=cluster.address)
    assert "no workers" in verify.stderr.readline()
    shutil.rmtree(tmp_path / "only-here")
    cluster.add_workers(1)
    assert f"it has no Python {other.name.removeprefix('python')}" in error(verify)


def test_an_interrupt_takes_the_client_along(cluster, start, root):
    verify = start("verify", root / "records", address=cluster.address)
    assert "no workers" in verify.stderr.readline()
    [bridge] = [pid for pid in children_of(verify.pid) if b"distributed" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    verify.send_signal(signal.SIGINT)
    verify.wait(timeout=120)
    wait_for(lambda: not is_alive(bridge))


def test_a_scheduler_that_dies_is_an_error(cluster, start, python, tmp_path):
    cluster.add_workers(1)
    source = "import time\ntime.sleep(2)\nraise SystemExit(1)"
    (tmp_path / "case.json").write_text(json.dumps({"id": "A", "implementations": {"broken": {"source": source}}}))
    verify = start("verify", "case.json", "--no-cache", *python, address=cluster.address)
    wait_for(cluster.busy_workers)
    cluster.client.close()
    cluster.scheduler.kill()
    assert "Dask" in error(verify)


def test_no_scheduler_and_no_package_are_clear_errors(start, root, tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{not_listening.getsockname()[1]}"
        assert f"cannot reach a Dask scheduler at {address}" in error(
            start("verify", root / "records", address=address)
        )
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
        message = error(start("verify", root / "records", address=address, path=str(tmp_path / "bare/bin")))
        assert "pip install distributed" in message


def test_a_cluster_scans_as_one_machine_does(cluster, start, python, tmp_path):
    cluster.add_workers(2)
    write_lines(tmp_path / "records.jsonl", RECORDS)
    result(start("build", "records.jsonl", *python))
    (tmp_path / "corpus").mkdir()
    for number in range(600):
        (tmp_path / f"corpus/{number}.py").write_text({7: TOLL, 599: IN_OTHER_WORDS, 300: "\0"}.get(number, "pass"))
    scan = ["scan", "out/dataset", "corpus", "--run", *python]
    spread = result(start(*scan, address=cluster.address), 1)
    assert spread == result(start(*scan), 1)
    assert ([it["reason"] for it in spread["findings"]], spread["unreadable"]) == (
        ["passes_tests", "identical_code"],
        1,
    )
