"""What the Python tests share: the binary, the reference data, and one build of each format."""

import os
import subprocess
import sys
from pathlib import Path

import evaluated_cases
import pytest
import scorer_cases
from small_records import build, record
from suite_records import PYTEST_FILES, WITH_PYTEST, in_parts, with_hidden_suite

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
def suites_dataset(caseforge, tmp_path_factory):
    """A public build in format 2, beside its records.jsonl. Copy it before changing it."""
    records = [
        in_parts("PARTS"),
        in_parts("PYTEST", {"tests": {"files": PYTEST_FILES}}, {"broken": "3", "attempt": "(", "fixed": "2"}),
        with_hidden_suite("HELD"),
        with_hidden_suite("KEPT", withheld_stages=["fixed"]),
        record("PLUS", suites={"plus": {"calls": [{"args": "(41,)"}]}}),
        record("WHOLE"),
    ]
    return build(caseforge, tmp_path_factory.mktemp("suites"), records, "--splits", "train=1,test=1", *WITH_PYTEST)


@pytest.fixture(params=["example_dataset", "suites_dataset"])
def dataset_of_each_format(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def evaluated(caseforge, tmp_path_factory):
    return evaluated_cases.evaluate(caseforge, tmp_path_factory.mktemp("evaluated"))


@pytest.fixture(scope="session")
def evaluated_site(caseforge, evaluated):
    """The public report, with results, mutants and findings."""
    caseforge("report", evaluated.dataset("public"), *evaluated.flags("public"), "--out", evaluated.folder / "site")
    return evaluated.folder / "site"


@pytest.fixture(scope="session")
def scorer_dataset(caseforge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorer")
    flags = ["--tier", "member", "--python", scorer_cases.PYTHON]
    return build(caseforge, folder, scorer_cases.records(), *flags)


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
