"""The published schemas accept real files, and refuse what caseforge refuses."""

import json

import pytest
from jsonschema import Draft202012Validator


@pytest.fixture
def validator(root):
    def load(name):
        schema = json.loads((root / f"schema/{name}.schema.json").read_text())
        Draft202012Validator.check_schema(schema)
        return Draft202012Validator(schema)

    return load


def assert_all_valid(validator, documents):
    assert documents
    assert [error.message for document in documents for error in validator.iter_errors(json.loads(document))] == []


def test_the_example_records_are_valid(validator, root):
    assert_all_valid(validator("record"), [path.read_text() for path in root.glob("records/*.json")])


def test_records_in_parts_and_their_manifest_are_valid(validator, suites_dataset):
    lines = (suites_dataset.parent / "records.jsonl").read_text().splitlines()
    assert_all_valid(validator("record"), lines)
    assert_all_valid(validator("manifest"), [(suites_dataset / "manifest.json").read_text()])
    for suite in [{"code": 1}, {"stdio": [{"input": ""}]}, {"code": "assert 1", "tolerence": 1}]:
        assert not validator("record").is_valid({**json.loads(lines[0]), "suites": {"a": suite}})


def test_failure_map_records_are_valid(validator, shared_data):
    assert_all_valid(validator("record"), [path.read_text() for path in shared_data.glob("failure-map/*.json")])


@pytest.mark.parametrize("name", ["cases", "checks", "tasks", "sources"])
def test_rows_are_valid(validator, dataset_of_each_format, name):
    dataset = dataset_of_each_format
    paths = [*dataset.glob(f"jsonl/{name}/*.jsonl"), *dataset.glob(f"{name}.jsonl")]
    assert_all_valid(validator(name), [line for path in paths for line in path.read_text().splitlines()])


def test_the_manifest_and_rejections_are_valid(validator, caseforge, tmp_path):
    caseforge("new", "A", cwd=tmp_path)
    (tmp_path / "records/empty.json").write_text('{"id": "B", "implementations": {}}')
    caseforge("build", "--keep-going", "--similarity", "off", cwd=tmp_path)
    rejected = (tmp_path / "out/dataset/rejected.jsonl").read_text().splitlines()
    assert_all_valid(validator("manifest"), [(tmp_path / "out/dataset/manifest.json").read_text()])
    assert_all_valid(validator("rejected"), rejected)
    assert validator("reasons").is_valid(json.loads(rejected[0])["reason"])
    assert not validator("record").is_valid({"id": "B", "implementations": {}})
