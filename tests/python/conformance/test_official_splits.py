"""MBPP's own test split is kept, and training is cleared of what is linked to it."""

import json

from tables import read, table


def test_mbpp_s_test_split_is_kept_and_decontaminated(caseforge, shared_data, tmp_path):
    caseforge("import", next((shared_data / "mbpp").glob("*.jsonl*")), "--out", tmp_path / "mbpp.jsonl")
    rules = ["train:id<11", "test:id=" + "|".join(map(str, range(11, 511))), "train:id>510"]
    flags = [word for rule in rules for word in ("--assign", rule)]
    build = ["build", tmp_path / "mbpp.jsonl", "--out", tmp_path / "dataset", "--splits", "train=1,test=1", *flags]
    assert "is assigned to test" in caseforge(*build, code=1).stderr
    caseforge(*build, "--keep-going")
    caseforge("audit", tmp_path / "dataset", "--records", tmp_path / "mbpp.jsonl")

    test = {int(case["id"]) for case in table(tmp_path / "dataset", "cases") if case["split"] == "test"}
    rejected = {int(row["id"]) for row in read(tmp_path / "dataset/rejected.jsonl")}
    groups = json.loads(caseforge("groups", tmp_path / "mbpp.jsonl", "--json").stdout)["groups"]
    crossing = [ids for group in groups if (ids := set(map(int, group["ids"]))) & test and ids - test]
    print(f"\nMBPP: {len(crossing)} groups cross its test split; {len(rejected)} training cases rejected")
    assert test == set(range(11, 511)) and len(crossing) >= 16
    assert rejected == set().union(*crossing) - test
