"""Small records in parts, and ways to build and score many of them at once."""

import json
import sys
from textwrap import dedent

# The interpreter of the tests has pytest.
RUN = ["--python", sys.executable]
BROKEN = "def double(x):\n    return x + 2\n"
FIXED = "def double(x):\n    return x * 2\n"
ASSERTS = {"code": "assert double(2) == 4\nassert double(21) == 42\n"}


def stage(code):
    return {"files": code} if isinstance(code, dict) else {"code": dedent(code)}


def case(suite=ASSERTS, broken=BROKEN, fixed=FIXED, attempt=None, **fields):
    stages = {"broken": broken, "attempt": attempt, "fixed": fixed}
    stages = {name: stage(code) for name, code in stages.items() if code is not None}
    return {"contract": "As the tests say.", "implementations": stages, "suites": {"tests": suite}, **fields}


def code(text):
    return {"code": dedent(text)}


def files(text="", **others):
    own = {"test_it.py": dedent(text)} if text else {}
    return {"files": {**own, **{f"{name}.py": dedent(text) for name, text in others.items()}}}


def stdio(*pairs, **options):
    return {"stdio": [{"input": input, "output": output} for input, output in pairs], **options}


def calls(*checks, **options):
    return {"calls": [dict(zip(("args", "expected"), check)) for check in checks], **options}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(*paths):
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def build(caseforge, folder, records, *flags, code=0):
    """Builds `folder`/dataset from records by id, and gives the result."""
    path = write_lines(folder / "records.jsonl", ({"id": id, **record} for id, record in records.items()))
    done = caseforge(
        "build", path, "--out", folder / "dataset", "--splits", "test=1", "--json", *RUN, *flags, code=code
    )
    return json.loads(done.stdout)


def rows(folder, table):
    return read_lines(*sorted((folder / "dataset/jsonl" / table).iterdir()))


def score(caseforge, folder, answers, *flags):
    """Gives the result of each `(id, answer)`, and the finished process."""
    path = write_lines(folder / "answers.jsonl", ({"id": id, "completion": answer} for id, answer in answers))
    done = caseforge(
        "score", folder / "dataset", "--predictions", path, "--out", folder / "results.jsonl", *RUN, *flags
    )
    return read_lines(folder / "results.jsonl"), done
