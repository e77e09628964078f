"""The tutorial's commands run in an empty folder, and print what it says they do."""

import os
import re
import subprocess
import sys
from pathlib import Path

from conftest import ROOT

STEP = re.compile(r"^```sh\n(.*?)^```\n\n```text\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def test_each_step_prints_what_the_page_shows(binary, tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    steps = STEP.findall(page)
    assert len(steps) == page.count("\n```sh\n") > 5
    for name in ("bin", "work"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/caseforge").symlink_to(binary)
    folders = [tmp_path / "bin", Path(sys.base_prefix) / "bin", os.environ["PATH"]]
    env = {"PATH": os.pathsep.join(map(str, folders)), "HOME": str(tmp_path)}
    for script, shown in steps:
        done = subprocess.run(["sh", "-ec", script], cwd=tmp_path / "work", env=env, capture_output=True, text=True)
        printed = done.stdout + done.stderr
        assert done.returncode == 0 and all(line in printed for line in shown.splitlines()), script + printed


def test_the_case_in_the_readme_builds_to_the_task_that_it_shows(caseforge, tmp_path):
    page = (ROOT / "README.md").read_text()
    (tmp_path / "ADULT-1").mkdir()
    for name, text in re.findall(r"^  (\w+\.\w+) +(.+)$", page.split("cases/ADULT-1/\n")[1].split("```")[0], re.M):
        (tmp_path / "ADULT-1" / name).write_text(text + "\n")
    caseforge("build", "ADULT-1", cwd=tmp_path)
    (tasks,) = (tmp_path / "out/dataset/jsonl/tasks").iterdir()
    (shown,) = re.findall(r"^```json\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)
    for piece in re.findall(r'"\w+": "([^"]*)"', shown):
        assert all(part in tasks.read_text() for part in piece.split("…"))


def test_every_link_between_pages_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    broken = []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.+)$", target.read_text(), re.M) if anchor and target.is_file() else []
            anchors = [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert len(pages) > 20 and broken == []
