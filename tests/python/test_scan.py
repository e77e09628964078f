"""`scan`, `leaks --run` and `score --exclude`."""

import gzip
import json
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from language_cases import TOOLS, case, require
from renaming import renamed
from small_records import build

TOLL = """\
def toll(minutes, axles):
    rate = 3 if axles > 2 else 2
    total = 0
    for minute in minutes:
        if minute % 1440 >= 1320 or minute % 1440 < 360:
            total += rate // 2
        else:
            total += rate
    return min(total, 25 * axles)
"""
CONTRACT = "Charge each passage by its axles, at half the rate between ten at night and six, up to a cap for each axle."
CALLS = [([17, 1339, 724], 2, 4), ([361, 902, 1445, 2881], 5, 8), ([1319] * 40, 2, 50), ([785, 1400], 3, 4)]
CALLS += [([2999, 4127, 5713, 6841], 7, 8), ([8123, 9377], 4, 6)]
IN_OTHER_WORDS = """\
def is_night(moment):
    return not 6 <= moment // 60 % 24 < 22

def fee_for_passages(moments, axle_count):
    full = 2 + (axle_count >= 3)
    fees = [1 if is_night(moment) else full for moment in moments]
    return sorted([sum(fees), axle_count * 25])[0]
"""
OTHER = """def mean(values):
    total = 0
    for value in values:
        total += value
    return total / len(values)
"""


def in_parts(id, code, tests, contract, **fields):
    return {
        "id": id,
        "contract": contract,
        "implementations": {"fixed": {"code": code}},
        "suites": {"tests": {"code": tests}},
        **fields,
    }


TESTS = "".join(f"assert toll({minutes}, {axles}) == {fee}\n" for minutes, axles, fee in CALLS)
RECORDS = [
    in_parts("TOLL", TOLL, TESTS, CONTRACT, split="test"),
    in_parts("ADD", "def add(a, b):\n    return a + b\n", "assert add(2, 2) == 4\n", "Add them.", split="train"),
]


@pytest.fixture(scope="module")
def dataset(caseforge, tmp_path_factory):
    return build(caseforge, tmp_path_factory.mktemp("scan"), RECORDS, "--splits-from", "split")


@pytest.fixture
def scan(caseforge, dataset, tmp_path):
    def run(files, *flags, code=1, dataset=dataset):
        for name, content in files.items():
            (tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "corpus" / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return json.loads(caseforge("scan", dataset, "corpus", "--json", *flags, code=code, cwd=tmp_path).stdout)

    return run


def found(result):
    return [(it["id"], it["path"].removeprefix("corpus/"), it["line"], it["reason"]) for it in result["findings"]]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def indented(text, margin):
    return "".join(margin + line for line in text.splitlines(True))


DISGUISES = {
    "as it is": (TOLL, "identical_code"),
    "with comments and a docstring": (
        TOLL.replace(":\n", ":  # it's\n").replace("    rate =", '    """Fees."""\n    rate =', 1),
        "identical_code",
    ),
    "renamed": (renamed(TOLL), "similar_code"),
    "edited": (
        renamed(TOLL.replace("25", "30").replace("    total = 0\n", "    total = 0\n    assert axles\n")),
        "similar_code",
    ),
    "as a method": ("class Gate:\n" + indented(TOLL.replace("(minutes", "(self, minutes"), "    "), "identical_code"),
    "its body alone": (TOLL.split("\n", 1)[1], "identical_code"),
    "in a diff": (indented(TOLL, "+"), "identical_code"),
    "removed in a diff": (indented(TOLL, "-"), "identical_code"),
    "in a string": (f'EXAMPLE = """\n{TOLL}"""', "identical_code"),
    "escaped": (f"EXAMPLE = {TOLL!r}", "identical_code"),
    "after a stray quote": (f'Don\'t """ do\n```python\n{TOLL}```', "identical_code"),
    "its contract": ("// " + CONTRACT.upper().replace(", ", ",\n// "), "contract"),
    "its fixtures": ("".join(f"| {minutes} | {axles} | {fee} |\n" for minutes, axles, fee in CALLS), "fixtures"),
}


@pytest.mark.parametrize("name", DISGUISES)
def test_a_case_is_found_among_other_code(scan, name):
    text, reason = DISGUISES[name]
    result = scan({"a.md": f"{OTHER}\n{text}\n{OTHER}"})
    assert [(id, reason) for id, _, _, reason in found(result)] == [("TOLL", reason)]
    assert 7 <= result["findings"][0]["line"] <= 9


def test_idioms_are_no_findings_and_short_cases_are_named(scan):
    result = scan({"a.py": OTHER + "def plus(x, y):\n    return x + y\n" + IN_OTHER_WORDS}, code=0)
    assert (result["documents"], result["too_short"], result["unjudged"]) == (1, ["ADD"], ["ADD"])


def notebook(*cells):
    cells = [{"cell_type": kind, "metadata": {}, "source": text.splitlines(True)} for kind, text in cells]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=1)


def test_a_notebook_is_read_as_its_cells(scan):
    helper, function = IN_OTHER_WORDS.split("\n\n")
    copied = notebook(("markdown", "It's a toll."), ("code", TOLL))
    files = {
        "a.ipynb": copied,
        "b.jsonl": lines([{"content": copied}]),
        "c.ipynb": notebook(("code", helper), ("code", function), ("markdown", "Done.")),
    }
    result = scan(files, "--run")
    assert [reason for *_, reason in found(result)] == ["identical_code", "identical_code", "passes_tests"]
    assert "def toll" in copied.splitlines()[result["findings"][0]["line"] - 1]


def test_small_values_are_found_only_if_all_are_there_and_plain_ones_are_named(scan, caseforge, tmp_path):
    digits = [(a, b, (a * b + 3) % 10) for a, b in zip([3, 8, 1, 6, 0, 9, 4, 7], [7, 2, 5, 9, 4, 1, 8, 3], strict=True)]
    tests = "".join(f"assert mix({a}, {b}) == {c}\n" for a, b, c in digits)
    record = in_parts("MIX", "def mix(a, b):\n    return (a * b + 3) % 10\n", tests, "Mix them.")
    files = {"whole.py": tests, "part.py": tests[: len(tests) // 2]}
    result = scan(files, dataset=build(caseforge, tmp_path / "built", [record, RECORDS[1]]))
    assert (found(result), result["plain_fixtures"]) == ([("MIX", "whole.py", 1, "fixtures")], ["ADD"])


def test_one_file_of_a_case_is_found_alone(scan, caseforge, tmp_path):
    record = in_parts("TOLL", TOLL, TESTS, CONTRACT)
    others = IN_OTHER_WORDS + IN_OTHER_WORDS.replace("is_night", "is_dark").replace("fee_for", "cost_of")
    record["implementations"]["fixed"] = {"files": {"solution.py": TOLL, "fees.py": others}}
    result = scan({"a.py": others}, dataset=build(caseforge, tmp_path / "built", [record]))
    assert [reason for *_, reason in found(result)] == ["identical_code"]


READS_NUMBERS = """\
#include <stdio.h>
int main(void) {
    int first, next, total = 0;
    if (scanf("%d", &first) != 1) return 1;
    while (scanf("%d", &next) == 1) {
        total = STEP;
    }
    printf("%d\\n", total);
    return 0;
}
"""


def test_reading_and_printing_alike_is_no_finding(scan, caseforge, tmp_path):
    require("c")
    own = READS_NUMBERS.replace("STEP", "((total + next) % first + first) % first")
    record = {
        "id": "DIAL",
        "language": "c",
        "contract": "Turn it.",
        "implementations": {"fixed": {"code": own}},
        "suites": {"tests": {"stdio": [{"input": "4 7\n", "output": "3\n"}]}},
    }
    files = {"copy.c": own.replace("total", "at"), "sum.c": READS_NUMBERS.replace("STEP", "total + next")}
    assert [path for _, path, *_ in found(scan(files, dataset=build(caseforge, tmp_path / "built", [record])))] == [
        "copy.c"
    ]


def test_a_file_that_is_one_document_is_left_out_and_named(caseforge, dataset, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.json").write_text(json.dumps({"data": [OTHER] * 200 + [TOLL]}))
    said = caseforge("scan", dataset, "corpus", "--clean", "clean", code=1, cwd=tmp_path).stderr
    assert "left out 1 file whole: corpus/a.json" in said and not any((tmp_path / "clean").iterdir())


def test_the_terminal_shows_both_sides_and_each_split_s_share(caseforge, dataset, tmp_path):
    (tmp_path / "a.py").write_text(renamed(TOLL))
    shown = caseforge("scan", dataset, "a.py", code=1, cwd=tmp_path).stdout
    assert any("total = 0" in line and "│     item_4 = 0" in line for line in shown.splitlines())
    assert ["test", "1", "1", "100.0%"] in [line.split() for line in shown.splitlines()]
    caseforge("scan", dataset, "a.py", "--split", "train", cwd=tmp_path)


def test_a_long_document_is_read_across_its_windows(scan):
    filler = "a line of text, 32 bytes in all\n"
    for count in (32764, 131068):
        assert found(scan({"long.txt": filler * count + TOLL + filler * 9000})) == [
            ("TOLL", "long.txt", count + 1, "identical_code")
        ]


def parquet(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows).replace_schema_metadata({"note": "kept"}), sink, compression="zstd")
    return sink.getvalue().to_pybytes()


def test_every_format_is_read_and_written_again_without_its_findings(scan, caseforge, dataset, tmp_path):
    rows = [{"text": text, "n": number} for number, text in enumerate([OTHER, TOLL, "café"])]
    chats = [
        {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": it["text"]}]} for it in rows
    ]
    files = {
        "a.jsonl": lines(rows),
        "b.json.gz": gzip.compress(lines(chats)),
        "c.jsonl.zst": pa.compress(lines(rows), "zstd", asbytes=True),
        "d.parquet": parquet(chats),
        "e.json": json.dumps(rows, indent=2),
        "src/f.py": TOLL.encode("utf-16"),
        "src/g.py": ("# café\n" + OTHER).encode("latin-1"),
        "src/h.png": b"\x89PNG\0\0",
    }
    result = scan(files, "--clean", "clean")
    assert [(path, line) for _, path, line, _ in found(result)] == [
        *((name, 2) for name in list(files)[:5]),
        ("src/f.py", 1),
    ]
    assert (result["documents"], result["unreadable"], result["passed_over"]) == (17, 0, 1)
    clean = tmp_path / "clean"
    assert (clean / "a.jsonl").read_bytes() == pa.input_stream(clean / "c.jsonl.zst").read() == lines(rows[::2])
    assert gzip.decompress((clean / "b.json.gz").read_bytes()) == lines(chats[::2])
    assert pq.read_table(clean / "d.parquet").equals(
        pq.read_table(pa.BufferReader(parquet(chats[::2]))), check_metadata=True
    )
    assert json.loads((clean / "e.json").read_text()) == rows[::2]
    assert {path.name: path.read_bytes() for path in (clean / "src").iterdir()} == {
        "g.py": files["src/g.py"],
        "h.png": files["src/h.png"],
    }
    caseforge("scan", dataset, clean)
    assert "not an empty folder" in caseforge("scan", dataset, tmp_path / "corpus", "--clean", clean, code=2).stderr


@pytest.mark.parametrize(
    "name, content, flags",
    [
        ("a.jsonl", '{"text": "fine"}\n{"text": "cut', []),
        ("a.jsonl", '{"content": "elsewhere"}\n', ["--field", "text"]),
        ("a.jsonl", json.dumps({"id": "x", "input_ids": list(range(50))}), []),
        ("a.jsonl.gz", gzip.compress(lines({"n": str(n)} for n in range(9000)))[:-20], []),
        ("a.parquet", parquet([{"text": "x"}])[:-4], []),
        ("a.py", b"def\0\0\0\0\x01", []),
        ("a.jsonl", '{"n": 7, "text": "elsewhere"}\n', ["--field", "n"]),
        ("a.pkl", pickle.dumps([TOLL], protocol=4), []),
        ("a.jsonl.br", pa.compress(lines([{"text": TOLL}]), "brotli", asbytes=True), []),
        ("a.zip", b"PK\x03\x04\0", []),
        ("a.md", "version https://git-lfs.github.com/spec/v1\n", []),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_what_cannot_be_read_is_never_called_clean(scan, caseforge, dataset, tmp_path, name, content, flags):
    result = scan({name: content, "fine.md": "Nothing here."}, "--clean", "clean", *flags)
    assert (result["findings"], result["unreadable"]) == ([], 1)
    caseforge("scan", dataset, tmp_path / "clean", *flags)


def test_running_finds_a_solution_in_other_words(scan):
    wrong = IN_OTHER_WORDS.replace("25", "26")
    files = {
        "right.md": f"Try:\n```python\n{IN_OTHER_WORDS}print(input())\n```",
        "wrong.py": wrong,
        "weak.py": "def add(a, b):\n    return a * b\n",
    }
    result = scan(files, "--run")
    assert found(result) == [("TOLL", "right.md", 6, "passes_tests")]
    assert [it["id"] for it in result["too_weak"]] == ["ADD"]


@pytest.mark.parametrize("language", TOOLS)
def test_code_is_found_renamed_and_by_running_in_each_language(scan, caseforge, tmp_path, language):
    require(language)
    record = case(language, id="TWICE")
    fixed = record["implementations"]["fixed"]["code"]
    long = fixed.replace("same(x) * 2", "same(x) * 2 + 0 * (x % 7 + x / 13 - x * 41 + same(x - 5) * 900)")
    record["implementations"] = {"fixed": {"code": long}}
    dataset = build(caseforge, tmp_path / "built", [record])
    disguised = long.replace("same", "ident").replace("twice", "dbl").replace("(x", "( /* n */\n n").replace(" x", " n")
    elsewhere = fixed.replace("twice", "doubled").replace("package main", "package util")
    elsewhere = elsewhere.replace("function ", "export function ")
    files = {"a.txt": f"Here it is.\n{disguised}", "b.md": f"```{language}\n{elsewhere}\n```"}
    reasons = [(path, reason) for _, path, _, reason in found(scan(files, "--run", dataset=dataset))]
    assert reasons == [("a.txt", "similar_code"), ("b.md", "passes_tests")]


def test_leaks_runs_repairs_across_splits_and_suggests_a_label(caseforge, tmp_path):
    twin = in_parts("FEE", IN_OTHER_WORDS, TESTS.replace("toll", "fee_for_passages"), "The fee of some passages.")
    for name, record in [("train", twin), ("test", {**RECORDS[0], "evaluation_group": "tolls"})]:
        (tmp_path / f"{name}.jsonl").write_bytes(lines([record]))
    sides = ["leaks", "train=train.jsonl", "test=test.jsonl"]
    assert "caseforge scan" in caseforge(*sides, cwd=tmp_path).stderr
    (finding,) = json.loads(caseforge(*sides, "--run", "--json", cwd=tmp_path, code=1).stdout)["findings"]
    assert [finding[key] for key in ("reason", "id", "other_id", "suggested_evaluation_group")] == [
        "passes_tests",
        "TOLL",
        "FEE",
        "tolls",
    ]


def test_a_score_is_given_with_and_without_the_findings(scan, caseforge, dataset, tmp_path):
    (tmp_path / "findings.json").write_text(json.dumps(scan({"a.py": TOLL})))
    (tmp_path / "answers.jsonl").write_bytes(
        lines([{"id": "TOLL", "completion": TOLL}, {"id": "ADD", "completion": "def add(a, b): pass"}])
    )
    score = ["score", dataset, "--predictions", "answers.jsonl", "--json", "--exclude"]
    summary = json.loads(caseforge(*score, "findings.json", cwd=tmp_path).stdout)
    assert [it["pass_at"]["1"] for it in (summary, summary["without_excluded"], summary["excluded"])] == [0.5, 0.0, 1.0]
    assert "holds no findings" in caseforge(*score, "answers.jsonl", cwd=tmp_path, code=2).stderr
    (tmp_path / "findings.json").write_text(json.dumps(scan({}, "--split", "train", code=0)))
    assert 'did not look for the split "test"' in caseforge(*score, "findings.json", cwd=tmp_path).stderr
