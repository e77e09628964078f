"""What the Python tests share: the binary, the reference data, and one build of the example archive."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import scorer_cases
import small_records

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CASEFORGE", ROOT / "target/debug/caseforge")).resolve()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def binary():
    return BINARY


@pytest.fixture(scope="session")
def caseforge(tmp_path_factory):
    """Runs the binary with a cache of its own, asserts its exit code and returns the finished process."""
    cache = tmp_path_factory.mktemp("cache")
    # The real interpreter comes first, since a version manager's shim is slow to start.
    path = os.pathsep.join([str(Path(sys.base_prefix) / "bin"), os.environ["PATH"]])

    def run(*args, code=0, cwd=ROOT):
        env = {**os.environ, "XDG_CACHE_HOME": str(cache), "PATH": path}
        done = subprocess.run([BINARY, *map(str, args)], cwd=cwd, env=env, capture_output=True, text=True)
        assert done.returncode == code and "panicked" not in done.stderr, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def example_dataset(caseforge, tmp_path_factory):
    """A public build of records/ with its variants. Copy it before changing it."""
    out = tmp_path_factory.mktemp("example") / "dataset"
    caseforge("build", "records", "--expand-variants", "--out", out)
    return out


@pytest.fixture(scope="session")
def scorer_dataset(caseforge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorer")
    flags = ["--tier", "member", "--python", scorer_cases.PYTHON]
    return small_records.build(caseforge, folder, scorer_cases.records(), *flags)


@pytest.fixture(scope="session")
def package_flags(tmp_path_factory):
    """Keywords that make the Python package use the binary under test, and a cache of its own."""
    return {"program": BINARY, "python": scorer_cases.PYTHON, "cache": tmp_path_factory.mktemp("package-cache")}


@pytest.fixture(scope="session")
def shared_data():
    data = ROOT.parent / "shared/data"
    if not data.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{data} is missing")
    return data
