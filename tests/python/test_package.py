"""The package's commands, and how it finds the program."""

import json
import os
import shutil
import subprocess
import sys

import pytest
import small_records
from conftest import ROOT
from scorer_cases import RIGHT, WRONG

from caseforge import Error, audit, build, score


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_the_commands_return_their_json_results(package_flags, tmp_path):
    records = [write_lines(tmp_path / f"{id}.jsonl", [small_records.record(id)]) for id in ("ADD-1", "ADD-2")]
    dataset = tmp_path / "dataset"
    built = build(*records, out=dataset, splits="test=1", keep_going=True, resplit=False, lock=None, **package_flags)
    assert built["records"]["kept"] == 2

    audited = audit(dataset, records=records, expect=built["dataset_sha256"], **package_flags)
    assert audited["findings"] == []

    answers = [{"id": "ADD-1", "completion": RIGHT}, {"id": "ADD-2", "completion": WRONG}]
    scored = score(dataset, write_lines(tmp_path / "answers.jsonl", answers), **package_flags)
    assert (scored["samples"], scored["passed"]) == (2, 1)


def test_a_finding_is_a_result(scorer_dataset, package_flags, tmp_path):
    assert audit(scorer_dataset, expect="0" * 64, **package_flags)["findings"]
    built = build(write_lines(tmp_path / "records.jsonl", [{"id": "EMPTY"}]), out=tmp_path / "out", **package_flags)
    assert built["dataset_sha256"] is None and built["rejections"][0]["id"] == "EMPTY"


def test_a_command_that_cannot_run_is_an_exception(package_flags, tmp_path):
    with pytest.raises(Error, match="^[^\n]*-nothing"):
        audit("-nothing", **package_flags)
    with pytest.raises(Error, match="absent is not a program"):
        audit(tmp_path, program=tmp_path / "absent")


def test_a_warning_is_logged(package_flags, tmp_path, caplog):
    record = small_records.record("ADD-1")
    del record["family"]
    build(write_lines(tmp_path / "records.jsonl", [record]), out=tmp_path / "dataset", **package_flags)
    assert caplog.messages[0].startswith("warning:")


def install(site, recorded_program):
    """The package and the list of its files, as pip leaves them."""
    shutil.copytree(ROOT / "python/caseforge", site / "caseforge")
    (site / "caseforge-1.dist-info").mkdir()
    (site / "caseforge-1.dist-info/METADATA").write_text("Name: caseforge\nVersion: 1\n")
    (site / "caseforge-1.dist-info/RECORD").write_text(f"caseforge/__init__.py,,\n{recorded_program},,\n")


def run_as_module(site, **env):
    command = [sys.executable, "-S", "-m", "caseforge", "--version"]
    return subprocess.run(command, env={"PYTHONPATH": str(site), "PATH": "", **env}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("site", "recorded", "program"),
    [
        ("lib/python3/site-packages", "../../../bin/caseforge", "bin/caseforge"),
        ("target", "../../bin/caseforge", "target/bin/caseforge"),
    ],
    ids=["venv or --user", "--target"],
)
def test_the_program_that_came_with_the_package_is_preferred_to_paths(site, recorded, program, binary, tmp_path):
    install(tmp_path / site, recorded)
    for path, real in [(tmp_path / program, binary), (tmp_path / "other/caseforge", shutil.which("false"))]:
        path.parent.mkdir()
        path.symlink_to(real)
    assert run_as_module(tmp_path / site, PATH=str(tmp_path / "other")).stdout.startswith("caseforge ")


def test_without_one_the_environment_names_the_program(binary, tmp_path):
    os.symlink(binary, tmp_path / "caseforge")
    assert run_as_module(ROOT / "python", PATH=str(tmp_path)).stdout.startswith("caseforge ")
    assert run_as_module(ROOT / "python", CASEFORGE=str(binary)).stdout.startswith("caseforge ")
    missing = run_as_module(ROOT / "python")
    assert missing.returncode == 2 and "cannot find the caseforge program" in missing.stderr
