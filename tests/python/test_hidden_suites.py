"""No file of a public dataset or of its report holds anything of a hidden suite, however it is encoded."""

import html
import io
import json
import re
import urllib.parse

import pyarrow.parquet as pq
import pytest
from report_files import unpacked
from small_records import build, record
from suite_records import WITH_PYTEST, in_parts

# What the code computes from a hidden input is spelt nowhere in the code, so only a hidden run can show it.
PROVOKED = """(
        2 if x < 1000 else
        1 // 0 if x == 1001 else
        {}[f"key{x * 3}"] if x % 10 == 1 else
        __import__("sys").exit(f"stderr{x * 3}") if x % 10 == 2 else
        5
    )"""
RATES = {"broken": PROVOKED, "attempt": "3", "fixed": "2"}
HIDDEN = {
    "hidden-code": {
        "code": "# codecomment\ndef test_codename():\n    assert scale(7100003) == 14200006, 'codemessage'\n"
    },
    "hidden-files": {
        "files": {
            "conftest.py": "import pytest\n@pytest.fixture\ndef fixturename():\n    return 7200001\n",
            "test_filename.py": "import main\ndef test_testname(fixturename):\n    assert main.scale(fixturename)\n",
            "datafilename.txt": "datafiletext",
        }
    },
    "hidden-stdio": {
        "stdio": [{"name": "stdioname", "input": "7300002\n", "output": "14600004\n"}],
        "checker": "import sys  # checkertext\nsys.exit(open(sys.argv[2]).read() != open(sys.argv[3]).read())\n",
    },
    "hidden-calls": {
        "calls": [{"name": "callname", "args": "(7400003,)"}, {"args": "(7500001,)", "expected": "15000002"}],
        "tolerance": 0.0001234567,
    },
}
PUBLIC = {"examples": {"calls": [{"args": "(617,)"}]}}

SECRETS = {
    "a comment in test code": "codecomment",
    "a test in test code": "test_codename",
    "an input in test code": "7100003",
    "an expected value in test code": "14200006",
    "an assertion's message": "codemessage",
    "a fixture": "fixturename",
    "a fixture's value": "7200001",
    "a test file's name": "test_filename",
    "a test in a file": "test_testname",
    "a data file's name": "datafilename",
    "a data file's text": "datafiletext",
    "an exception under pytest": "key21600003",
    "the name of a stdio check": "stdioname",
    "its input": "7300002",
    "its output": "14600004",
    "the standard error that it provokes": "stderr21900006",
    "a checker": "checkertext",
    "the name of a call": "callname",
    "its arguments": "7400003",
    "what `fixed` returned": "14800006",
    "what `broken` returned": "37000015",
    "a stated result": "15000002",
    "an exception in a call": "key22500003",
    "a tolerance": "0.0001234567",
    "a call beside a harness": "7600000",
    "what a whole program returned": "7600001",
    "a key of a malformed suite": "malformedkey",
}
# Only the terminal gives the details of a rejection.
CAUSE_OF_REJECTION = "key23100003"


def records():
    def hiding(suites):
        return {"member_only": {"suites": list(suites)}}

    beside_harness = {"hidden": {"calls": [{"args": "(7600000,)"}]}}
    unsound = {"hidden": {"stdio": [{"input": "7700001\n", "output": "15400002\n"}]}}
    malformed = {"hidden": {"code": "assert 1", "malformedkey": 1}}
    return [
        in_parts("PARTS", PUBLIC | HIDDEN, RATES, **hiding(HIDDEN)),
        record("WHOLE", suites=beside_harness, **hiding(beside_harness)),
        in_parts("UNSOUND", PUBLIC | unsound, {"fixed": PROVOKED}, **hiding(unsound)),
        in_parts("MALFORMED", PUBLIC | malformed, **hiding(malformed)),
    ]


def texts_in_value(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in texts_in_value(item)]
    return texts_in_text(value) if isinstance(value, str) else [str(value)]


def texts_in_text(text):
    """The text, and all that its lines hold as JSON, at any depth."""
    texts = [text]
    for part in {text, *text.split("\n")}:
        if part.lstrip().startswith(("{", "[", '"')):
            try:
                texts += texts_in_value(json.loads(part))
            except ValueError:
                pass
    return texts


def texts_in_file(name, data):
    if name.endswith(".parquet"):
        file = pq.ParquetFile(io.BytesIO(data))
        return [name, *texts_in_value(file.read().to_pylist()), *texts_in_value(file.metadata.to_dict())]
    if name.startswith("report/packs/"):
        return [text for path, entry in unpacked(data).items() for text in texts_in_file(path, entry)]
    # Any other binary file fails here, and so cannot go unread.
    text = data.decode()
    texts = [name, *texts_in_text(text)]
    if name.endswith(".html"):
        # Colours and marks divide words.
        texts += [html.unescape(re.sub("<[^>]*>", "", text)), urllib.parse.unquote(text)]
    return texts


def decoded(folder):
    """By file, all the text that it holds."""
    files = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    return {name: "\n".join(texts_in_file(name, path.read_bytes())) for name, path in files.items()}


@pytest.fixture(scope="module")
def published(caseforge, tmp_path_factory):
    """By tier, the decoded files of the dataset and of its report. The records have blocks, which name every check."""
    folder = tmp_path_factory.mktemp("hidden")
    sound, unsound = records()[:2], records()[2:]
    flags = ["--splits", "train=1", "--keep-going", *WITH_PYTEST]
    build(caseforge, folder, sound, *flags)
    caseforge("verify", folder / "records.jsonl", "--write", folder / "records", *WITH_PYTEST)
    (folder / "records/unsound.jsonl").write_text("".join(json.dumps(it) + "\n" for it in unsound))
    tiers = {}
    for tier in ("member", "public"):
        built = caseforge("build", folder / "records", "--tier", tier, "--out", folder / tier / "dataset", *flags)
        assert CAUSE_OF_REJECTION in built.stderr
        caseforge("report", folder / tier / "dataset", "--out", folder / tier / "report")
        tiers[tier] = decoded(folder / tier)
    return tiers


def holders(files, text):
    return sorted(name for name, contents in files.items() if text in contents)


@pytest.mark.parametrize("secret", SECRETS)
def test_only_the_member_tier_shows(secret, published):
    assert holders(published["public"], SECRETS[secret]) == []
    found = holders(published["member"], SECRETS[secret])
    assert {name.split("/")[0] for name in found} == {"dataset", "report"}, found


def test_the_exception_for_which_a_record_is_rejected_is_not_published(published):
    assert holders(published["public"], CAUSE_OF_REJECTION) == []


def test_the_search_reads_parquet_and_bundles(published):
    assert any(name.endswith(".parquet") for name in holders(published["member"], "checkertext"))
    [holder] = holders(published["member"], "PARTS/suites/hidden-files/datafilename.txt")
    assert holder.startswith("report/packs/")


def test_the_public_tier_shows_its_own_suites_and_who_passes_the_hidden_ones(published):
    public = published["public"]
    assert {"report/cases/PARTS.html", "report/cases/WHOLE.html"} <= set(public)
    assert all(id in public["dataset/rejected.jsonl"] for id in ("UNSOUND", "MALFORMED"))
    assert "dataset/parquet/cases/train-00000-of-00001.parquet" in holders(public, "(617,)")
    lines = public["dataset/jsonl/cases/train-00000-of-00001.jsonl"].split("\n")
    runs = [run for run in json.loads(lines[1])["suite_runs"] if run["suite"] in HIDDEN and run["stage"] != "attempt"]
    # In the member tier, `broken` crashes in one of them.
    assert {(run["stage"], run["outcome"]) for run in runs} == {("broken", "failed"), ("fixed", "passed")}
    assert len(runs) == 2 * len(HIDDEN)
