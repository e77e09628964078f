"""Cases of one function, and a way to run a command on them."""

import json
import textwrap


def case(id, code, tests, **fields):
    """`tests` is test code, or suites."""
    suites = {"tests": {"code": textwrap.dedent(tests)}} if isinstance(tests, str) else tests
    implementations = {"fixed": {"code": textwrap.dedent(code).lstrip("\n")}}
    return {"id": id, "contract": f"f does {id}", "entry_point": "f", "implementations": implementations} | {
        "suites": suites,
        **fields,
    }


def jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def by_id(done):
    """The cases of a command's `--json`, and the message of each that it skipped."""
    result = json.loads(done.stdout)
    return {it["id"]: it for it in result["cases"]}, {it["id"]: it["message"] for it in result["skipped"]}
