"""Every reader gives the same values, from Parquet and from JSONL, and plain Python recomputes the hashes."""

import json
import math

import duckdb
import numpy
import pandas
import polars
import pyarrow.json
import pyarrow.parquet
import pytest
from forger import TABLES, content_sha256, dataset_sha256, read_lines, sha256
from offline import load_dataset, mlcroissant
from small_records import build, record
from suite_records import in_parts, with_hidden_suite

AWKWARD_TEXT = 'a\u2028b\u2029c\x85d\x00e\r\n"\\ \U0001f600 \ufeff\x7f'
AWKWARD_VALUES = r'[2**64 + 1, -0.0, 1.0, float("nan"), float("inf"), "\ud83d", "2024-01-01", None, {"a": [1, "b"]}]'
AWKWARD_PROGRAM = f"""\
import json, sys
sys.stderr.buffer.write(b"\\xff\\n")
print({AWKWARD_TEXT!a})
checks = [{{"check": str(i), "actual": v, "expected": "", "passed": False}} for i, v in enumerate({AWKWARD_VALUES})]
print(json.dumps({{"observations": checks, "passed": False}}))
sys.exit(1)
"""


@pytest.fixture(scope="module")
def builds(caseforge, example_dataset, suites_dataset, tmp_path_factory):
    awkward = [
        record("007", title=AWKWARD_TEXT, category="null", variant=2**63 - 1, created="2024-01-01", score=math.nan),
        record("1e3", title="NaN", category="", variant=-(2**63), root_cause="\ud83d"),
        record("true", title="2024-01-01", implementations={"broken": {"source": AWKWARD_PROGRAM}}),
        record("é\u2028", implementations={"broken": {"source": "raise SystemExit(3)"}}),
    ]
    late = [record(f"L{number:03}", stages=["broken"]) for number in range(130)] + [record("Z")]
    # Names and texts that look like numbers, dates and nulls, in columns that were empty in all earlier rows.
    awkward_suites = {
        "007": {"stdio": [{"name": "2024-01-01", "input": f"1\n{AWKWARD_TEXT}", "output": "2"}], "tolerance": 1},
        "2024-01-01": {"calls": [{"args": f"({2**64},)"}, {"args": "(-0.0,)"}]},
        "null": {"files": {"test_it.py": "assert True\n", "1e3": AWKWARD_TEXT, "empty": ""}},
    }
    crashes = [{"id": f"L{number:03}", "implementations": {"broken": {"source": "1 / 0"}}} for number in range(300)]
    late_parts = [*crashes, record("M"), in_parts("X"), with_hidden_suite("Y"), in_parts("Z", awkward_suites)]
    folder = tmp_path_factory.mktemp("builds")
    caseforge("build", "records", "--shard-size", "20K", "--out", folder / "sharded")
    return {
        "example": example_dataset,
        "sharded": folder / "sharded",
        "awkward": build(caseforge, folder / "awkward", awkward, "--splits", "no=1"),
        "late": build(caseforge, folder / "late", late, "--splits", "train=1"),
        "empty split": build(caseforge, folder / "empty", [record("A"), record("B")]),
        "suites": suites_dataset,
        "late parts": build(caseforge, folder / "late parts", late_parts, "--splits", "train=1"),
    }


@pytest.fixture(params=["example", "sharded", "awkward", "late", "empty split", "suites", "late parts"])
def dataset(request, builds):
    return builds[request.param]


def files(dataset, format, table):
    return sorted(str(path) for path in (dataset / format / table).iterdir())


def reference(dataset, table):
    return [row for path in sorted((dataset / "jsonl" / table).iterdir()) for row in read_lines(path)]


def exact(rows):
    """As text, so that 1, 1.0 and True differ, and a timestamp is an error."""

    def plain(value):
        assert isinstance(value, numpy.ndarray | numpy.generic), repr(value)
        return value.tolist()

    return [json.dumps(row, default=plain) for row in rows]


def each(read):
    return lambda paths: [row for path in paths for row in read(path)]


def with_duckdb(function):
    def read(paths):
        result = duckdb.connect().execute(f"select * from {function}(?)", [paths])
        return [dict(zip([column[0] for column in result.description], row)) for row in result.fetchall()]

    return read


def with_datasets(builder):
    return lambda paths: list(load_dataset(builder, data_files=paths, split="train"))


READERS = {
    "pyarrow parquet": each(lambda path: pyarrow.parquet.read_table(path).to_pylist()),
    "pyarrow jsonl": each(lambda path: pyarrow.json.read_json(path).to_pylist()),
    "pandas parquet": each(lambda path: pandas.read_parquet(path).to_dict("records")),
    "pandas jsonl": each(lambda path: pandas.read_json(path, lines=True, dtype=False).to_dict("records")),
    "polars parquet": lambda paths: polars.read_parquet(paths).to_dicts(),
    "polars jsonl": lambda paths: polars.read_ndjson(paths).to_dicts(),
    "duckdb parquet": with_duckdb("read_parquet"),
    "duckdb jsonl": with_duckdb("read_json"),
    "datasets parquet": with_datasets("parquet"),
    "datasets jsonl": with_datasets("json"),
}


@pytest.mark.parametrize("reader", READERS)
def test_every_table_has_the_same_values(reader, dataset):
    for table in TABLES:
        rows = READERS[reader](files(dataset, reader.split()[1], table))
        assert rows and exact(rows) == exact(reference(dataset, table))


def test_the_builds_hold_what_they_are_meant_to(builds):
    assert len(files(builds["sharded"], "parquet", "cases")) > 6
    assert len(files(builds["empty split"], "parquet", "cases")) == 2
    assert [case["fixed_status"] for case in reference(builds["late"], "cases")] == ["absent"] * 130 + ["included"]
    cases = {case["id"]: case for case in reference(builds["awkward"], "cases")}
    assert cases["007"]["title"] == AWKWARD_TEXT and cases["1e3"]["root_cause"] == r"\ud83d"
    assert cases["true"]["stages"][0]["stderr"] == "\\xff\n"
    actual = [check["actual_json"] for check in reference(builds["awkward"], "checks") if check["id"] == "true"]
    assert actual == [json.dumps(value) for value in eval(AWKWARD_VALUES)]


def test_format_2_gives_back_the_files_and_suites_of_a_record(builds):
    cases = reference(builds["late parts"], "cases")
    assert [case["id"] for case in cases[300:]] == ["M", "X", "Y", "Z"]
    assert {suite["kind"] for case in cases[:301] for suite in case["suites"]} == {"harness"}
    assert {suite["kind"] for case in cases[301:] for suite in case["suites"]} == {
        "code",
        "files",
        "stdio",
        "calls",
        "withheld",
    }
    stdio, calls, _ = cases[-1]["suites"]
    assert json.loads(stdio["checks_json"]) == [{"name": "2024-01-01", "input": f"1\n{AWKWARD_TEXT}", "output": "2"}]
    assert json.loads(calls["returned_json"]) == [str(2**65), "0.0"]
    of_suite = {
        file["path"]: file["text"] for file in cases[-1]["files"] if (file["role"], file["owner"]) == ("suite", "null")
    }
    assert of_suite == {"test_it.py": "assert True\n", "1e3": AWKWARD_TEXT, "empty": ""}


def test_every_line_is_strict_json_for_any_way_of_splitting_lines(dataset):
    for path in dataset.rglob("*.jsonl"):
        text = path.read_bytes().decode()
        assert text.splitlines() == text.split("\n")[:-1]
        for line in text.splitlines():
            json.loads(line, parse_constant=pytest.fail, parse_float=pytest.fail)


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
def test_plain_python_recomputes_every_hash(format, dataset):
    def rows(table):
        from_parquet = READERS["pyarrow parquet"]
        return from_parquet(files(dataset, format, table)) if format == "parquet" else reference(dataset, table)

    manifest = json.loads((dataset / "manifest.json").read_text())
    assert all(content_sha256(row) == row["content_sha256"] for row in rows("cases") + rows("tasks"))
    assert all(sha256(stage["source"]) == stage["source_sha256"] for case in rows("cases") for stage in case["stages"])
    assert dataset_sha256(rows) == manifest["dataset_sha256"]
    assert all(sha256((dataset / entry["path"]).read_bytes()) == entry["sha256"] for entry in manifest["files"])


def test_the_audit_passes(dataset, caseforge):
    caseforge("audit", dataset)


@pytest.mark.parametrize("config", [None, "checks", "tasks"])
def test_load_dataset_takes_the_folder(config, dataset):
    loaded = load_dataset(str(dataset), config)
    expected = reference(dataset, config or "cases")
    assert set(loaded) == {row["split"] for row in expected}
    for split, rows in loaded.items():
        assert exact(rows) == exact(row for row in expected if row["split"] == split)


def test_a_rebuild_leaves_no_stale_rows(caseforge, tmp_path):
    for title in ("first", "other"):
        dataset = build(caseforge, tmp_path, [record("A", title=title, contract=title)])
        assert list(load_dataset(str(dataset))["train"]["title"]) == [title]
        assert title in load_dataset(str(dataset), "tasks")["train"][0]["input"]


def test_a_dataset_without_checks_or_tasks_loads(caseforge, tmp_path):
    dataset = build(caseforge, tmp_path, [record("A", implementations={"broken": {"source": "1 / 0"}})])
    assert list(load_dataset(str(dataset))["train"]["id"]) == ["A"]
    assert [it.uuid for it in mlcroissant.Dataset(dataset / "croissant.json").metadata.record_sets] == ["cases"]
    caseforge("audit", dataset)


def test_croissant_validates_and_loads(dataset):
    described = mlcroissant.Dataset(dataset / "croissant.json")
    assert not described.metadata.issues.errors
    for table in TABLES:
        expected = [
            {f"{table}/{key}": value for key, value in row.items() if not isinstance(value, list | dict)}
            for row in reference(dataset, table)
        ]
        decode = lambda value: value.decode() if isinstance(value, bytes) else value  # noqa: E731
        rows = [{key: decode(value) for key, value in row.items()} for row in described.records(table)]
        assert sorted(exact(rows)) == sorted(exact(expected))
