"""The snippets of the pages on loading and auditing run as they stand."""

import os
import re
import shutil
import subprocess

import offline  # noqa: F401
import pytest
from conftest import ROOT
from forger import Forger


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def project(example_dataset, tmp_path):
    shutil.copytree(example_dataset, tmp_path / "out/dataset")
    return tmp_path


@pytest.mark.parametrize("snippet", snippets("loading.md", "python"), ids=lambda it: re.findall("import (.+)", it)[-1])
def test_a_loading_snippet_prints_something(snippet, project, suites_dataset, capfd, monkeypatch):
    shutil.copytree(suites_dataset, project / "out/cases")
    monkeypatch.chdir(project)
    monkeypatch.setattr(offline.datasets.config, "HF_DATASETS_CACHE", project / "cache")
    exec(snippet, {})
    assert capfd.readouterr().out.strip()


def test_the_page_has_a_snippet_for_each_tool():
    text = "".join(snippets("loading.md", "python"))
    assert all(tool in text for tool in ("datasets", "pyarrow", "pandas", "polars", "duckdb", "mlcroissant"))


def test_a_signature_holds_for_the_dataset_and_not_for_a_forgery(project, binary, example_dataset):
    if not shutil.which("ssh-keygen"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ssh-keygen is missing")
    env = {"PATH": f"{binary.parent}{os.pathsep}{os.environ['PATH']}", "HOME": str(project)}

    def shell(script):
        return subprocess.run(["sh", "-ec", script], cwd=project, env=env, capture_output=True, text=True)

    sign, verify = (snippet for snippet in snippets("auditing.md", "sh") if "ssh-keygen" in snippet)
    assert shell(f"ssh-keygen -q -t ed25519 -N '' -f signing_key\n{sign}").returncode == 0
    checked = shell(verify)
    assert checked.returncode == 0 and "Good" in checked.stdout and "the audit passed" in checked.stdout

    shutil.rmtree(project / "out/dataset")
    forger = Forger(example_dataset, project / "out/dataset")
    forger.table("cases")[0]["title"] = "Forged"
    forger.publish()
    assert shell("caseforge audit out/dataset").returncode == 0
    assert shell(verify).returncode != 0
