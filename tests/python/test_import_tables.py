"""Tables as pandas, pyarrow, datasets and spreadsheets save them give the records that clean JSONL gives."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from offline import datasets

ROWS = [
    {
        "id": f"{number:03}",
        "contract": f'Add {number}; the café\'s "Straße", déjà vu.\nSecond line, €{number}',
        "fixed": f"def add{number}(x):\n\treturn x + {number}  # a, b; c|d\n",
        "tests": [f"assert add{number}(1) == {number + 1}", f"assert str(add{number}(0)) == '{number}'"],
        "family": [f"own {number}", f"pair {number // 2}"],
        "tags": ["a", "b"],
    }
    for number in range(6, 10)
]
FRAME = pd.DataFrame(ROWS)


def as_text(write):
    return FRAME.assign(**{name: FRAME[name].map(write) for name in ("tests", "family", "tags")})


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def imported(caseforge, tmp_path):
    def run(*args):
        done = caseforge("import", *args, "--out", tmp_path / "out.jsonl", "--set", "origin=x", "--json", cwd=tmp_path)
        return [json.loads(line) for line in (tmp_path / "out.jsonl").open()], done

    return run


@pytest.fixture
def clean(imported, tmp_path):
    return imported(write_jsonl(tmp_path / "clean.jsonl", ROWS))[0]


def with_title(title, sep=","):
    return lambda path: path.write_text(title + FRAME.to_csv(index=False, sep=sep) + sep * 5 + "\n\n", newline="")


FORMS = {
    "pandas.csv": FRAME.to_csv,
    "json lists.csv": lambda path: as_text(json.dumps).to_csv(path, index=False),
    "numpy lists.csv": lambda path: as_text(np.array).to_csv(path, index=False),
    "tabs.tsv": lambda path: FRAME.to_csv(path, sep="\t"),
    "bars.txt": lambda path: FRAME.to_csv(path, sep="|"),
    "packed.csv.gz": FRAME.to_csv,
    "excel.csv": lambda path: FRAME.to_csv(path, sep=";", encoding="cp1252", lineterminator="\r\n", index=False),
    "marked.csv": lambda path: FRAME.to_csv(path, encoding="utf-8-sig", index=False),
    "unicode.txt": lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16"),
    "title.csv": with_title("Our bugs,,,,,\nExported by,someone,,,,\n,,,,,\n"),
    "title with commas.csv": with_title("Bugs, faults, slips, flaws, errors, lapses, and more\n\n", sep=";"),
    "separator line.csv": with_title("sep=;\n", sep=";"),
    "default.json": FRAME.to_json,
    "table.parquet": FRAME.to_parquet,
    "table.feather": FRAME.to_feather,
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_records_of_clean_jsonl(imported, clean, tmp_path, name):
    FORMS[name](tmp_path / name)
    assert imported(name)[0] == clean
    assert clean[1]["id"] == "007" and clean[1]["family"] == ["own 7", "pair 3"]


def test_a_guessed_encoding_is_said_and_can_be_overruled(imported, tmp_path):
    FRAME.assign(contract="Une fenêtre").to_csv(tmp_path / "mac.csv", encoding="mac_roman")
    assert "--encoding" in imported("mac.csv")[1].stderr
    assert imported("mac.csv", "--encoding", "mac_roman")[0][0]["contract"] == "Une fenêtre"


def test_text_that_looks_like_a_list_stays_text_in_a_field_of_text(imported, tmp_path):
    FRAME.assign(contract="[1, 2]").to_csv(tmp_path / "a.csv")
    assert imported("a.csv")[0][0]["contract"] == "[1, 2]"


def test_a_list_of_tests_that_was_cut_short_is_refused(caseforge, tmp_path):
    FRAME.assign(tests="['assert False', ...]").to_csv(tmp_path / "a.csv")
    assert "starts like a list" in caseforge("import", "a.csv", "--out", "o.jsonl", cwd=tmp_path, code=2).stderr


@pytest.mark.parametrize("orient", ["split", "index", "values"])
def test_other_orients_get_a_hint(caseforge, tmp_path, orient):
    FRAME.to_json(tmp_path / "a.json", orient=orient)
    assert 'orient="records"' in caseforge("import", "a.json", "--out", "o.jsonl", cwd=tmp_path, code=2).stderr


@pytest.mark.parametrize("write", [pq.write_table, feather.write_feather])
def test_every_type_of_column_is_kept(imported, tmp_path, write):
    moment = datetime.datetime(2025, 3, 4, 5, 6, 7, 500000)
    columns = {
        "at": (pa.array([moment]), "2025-03-04T05:06:07.500"),
        "zoned": (pa.array([moment], pa.timestamp("ms", "Asia/Tokyo")), "2025-03-04T05:06:07.500Z"),
        "day": (pa.array([moment.date()]), "2025-03-04"),
        "time": (pa.array([moment.time()]), "05:06:07.500"),
        "took": (pa.array([3], pa.duration("s")), 3),
        "price": (pa.array([decimal.Decimal("1.50")]), 1.5),
        "exact": (pa.array([decimal.Decimal("0.12345678901234567891")]), "0.12345678901234567891"),
        "text": (pa.array(["é".encode()]), "é"),
        "blob": (pa.array([b"\xff\x00"]), {"base64": "/wA="}),
        "map": (pa.array([[(1, "a")]], pa.map_(pa.int8(), pa.string())), {"1": "a"}),
        "kind": (pa.array(["a"]).dictionary_encode(), "a"),
        "large": (pa.array([["a"]], pa.large_list(pa.large_string())), ["a"]),
    }
    table = pa.Table.from_pylist(ROWS[:1])
    for name, (column, _) in columns.items():
        table = table.append_column(name, column)
    write(table, tmp_path / "table")
    assert imported("table")[0][0]["upstream"] == {
        "tags": ["a", "b"],
        **{name: it for name, (_, it) in columns.items()},
    }


def saved_to_disk(folder):
    parts = {"train": ROWS[:3], "test": ROWS[3:]}
    datasets.DatasetDict({name: datasets.Dataset.from_list(rows) for name, rows in parts.items()}).save_to_disk(folder)
    datasets.load_from_disk(folder).map(lambda row: {"contract": "mapped"})
    return [folder]


def hub_snapshot(folder):
    shards = {"train-00000-of-00002": ROWS[:1], "train-00001-of-00002": ROWS[1:3], "test-00000-of-00001": ROWS[3:]}
    for part in ("blobs", "snapshots/abc/data"):
        (folder / part).mkdir(parents=True)
    for number, (name, rows) in enumerate(shards.items()):
        pq.write_table(pa.Table.from_pylist(rows), folder / f"blobs/{number}")
        (folder / f"snapshots/abc/data/{name}.parquet").symlink_to(f"../../../blobs/{number}")
    for name in ("README.md", "dataset_infos.json", "stats.json", ".gitattributes"):
        (folder / "snapshots/abc" / name).write_text("{}")
    return [folder / "snapshots/abc"]


def several_files(folder):
    return [write_jsonl(folder / "bugs_train.jsonl", ROWS[:3]), write_jsonl(folder / "test/0.jsonl", ROWS[3:])]


@pytest.mark.parametrize("save", [saved_to_disk, hub_snapshot, several_files])
def test_a_split_in_a_name_becomes_a_field(imported, clean, tmp_path, save):
    records = sorted(imported(*save(tmp_path / "saved"))[0], key=lambda record: record["id"])
    assert [record.pop("split") for record in records] == ["train", "train", "train", "test"]
    assert records == clean


def test_a_column_of_splits_is_not_overruled_by_a_name(imported, tmp_path):
    write_jsonl(tmp_path / "hub/train.jsonl", [{**row, "split": "test"} for row in ROWS])
    records, done = imported("hub")
    assert "split" not in records[0] and "--map split=split" in done.stderr
    assert imported("hub", "--map", "split=split")[0][0]["split"] == "test"


def test_one_file_gives_the_records_that_it_always_gave(imported, clean, tmp_path):
    records, done = imported(write_jsonl(tmp_path / "test.jsonl", ROWS))
    assert records == clean and "--set split=test" in done.stderr


def test_keep_going_writes_the_good_rows_and_lists_the_bad(caseforge, imported, clean, tmp_path):
    bad = [json.dumps({"fixed": "x"}), "{broken", json.dumps({**ROWS[0], "contract": "other"}), "3"]
    lines = [line for pair in zip(bad, map(json.dumps, ROWS)) for line in pair]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    records, done = imported("a.jsonl", "--keep-going")
    assert records == clean
    assert [(it["path"], it["line"]) for it in json.loads(done.stdout)["rejections"]] == [
        ("a.jsonl", n) for n in (1, 3, 5, 7)
    ]
    (tmp_path / "a.jsonl").write_text(bad[0])
    caseforge("import", "a.jsonl", "--keep-going", "--out", "none.jsonl", cwd=tmp_path, code=2)
    assert not (tmp_path / "none.jsonl").exists()


def test_the_folders_of_a_partitioned_table_are_its_columns(imported, tmp_path):
    frame = FRAME.assign(visibility=["public"] * 3 + ["member"], family="a/b c", split="hard")
    frame.to_parquet(tmp_path / "parts", partition_cols=["visibility", "split", "family"])
    found = {it["id"]: (it["visibility"], it["family"], it["split"]) for it in imported("parts")[0]}
    assert (found["006"], found["009"]) == (("public", "a/b c", "hard"), ("member", "a/b c", "hard"))


@pytest.mark.parametrize("text", ["[a, b]", "{'a', 'b'}", "('a', 'b')", "[np.str_('a'), np.str_('b')]"])
def test_a_list_of_labels_is_read_however_it_was_printed(imported, tmp_path, text):
    FRAME.assign(family=text).to_csv(tmp_path / "a.csv")
    assert imported("a.csv")[0][0]["family"] == ["a", "b"]


def test_a_lost_quote_does_not_join_rows(caseforge, tmp_path):
    (tmp_path / "a.csv").write_text('id,fixed,tests\na,"f = 1,assert f\nb,"f = 2",assert f\n')
    assert "a.csv:2: a field" in caseforge("import", "a.csv", "--out", "o.jsonl", cwd=tmp_path, code=2).stderr
