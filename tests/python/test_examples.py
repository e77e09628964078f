"""The example folders, which need pytest and every toolchain."""

import json
import sys

from language_cases import TOOLS, require


def test_the_example_folders_give_the_same_dataset_as_their_json(caseforge, tmp_path):
    require(*TOOLS)
    caseforge("convert", "examples/cases", "--to", "json", "--out", tmp_path / "json")
    manifests = []
    for name, records in [("of-folders", "examples/cases"), ("of-json", tmp_path / "json")]:
        caseforge("build", records, "--python", sys.executable, "--tier", "member", "--out", tmp_path / name)
        manifests.append(json.loads((tmp_path / name / "manifest.json").read_text()))
    assert manifests[0]["dataset_sha256"] == manifests[1]["dataset_sha256"]
    tasks = [line for path in tmp_path.glob("of-folders/jsonl/tasks/*") for line in path.read_text().splitlines()]
    assert len(tasks) == 10
    caseforge("audit", tmp_path / "of-folders", "--records", "examples/cases")
