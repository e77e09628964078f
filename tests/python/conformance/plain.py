"""Plain Python, with none of caseforge's code, as the judge that caseforge is compared with."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Benchmarks name real hosts, signal processes by name and write to fixed paths. So a program gets an empty network,
# sees only its own processes and, like an ordinary user, can write only under /tmp.
NAMESPACES = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
READ_ONLY_ROOT = 'mount --bind /tmp /tmp && mount -o remount,bind,ro / && cd "$HOME"'


def run(python, source, stdin="", seconds=60):
    """The standard output of `python program.py` if it exits 0 within `seconds` of CPU time, and otherwise None."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        Path(folder, "program.py").write_text(source)
        env = {"PATH": os.defpath, "HOME": folder, "TMPDIR": folder, "LC_ALL": "C.UTF-8", "OMP_NUM_THREADS": "1"}
        script = f'{READ_ONLY_ROOT} && ulimit -t {seconds} && exec "$0" program.py'
        command = [*NAMESPACES, "sh", "-c", script, python]
        try:
            done = subprocess.run(command, input=stdin.encode(), env=env, capture_output=True, timeout=seconds + 120)
        except subprocess.TimeoutExpired:
            return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None


def verdicts(python, judge, rows):
    """What `judge` says of each row, on every core."""
    assert run(python, "print(6 * 7)") == "42\n", f"{python} does not run under: {' '.join(NAMESPACES)}"
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(judge, rows))
