"""Small sound records, each linked to no other unless a test says so."""

import json

HARNESS = """\
observations = []
for argument, expected in fixtures[N - 1]:
    actual = solve(argument)
    observations.append({"check": f"solve({argument})", "actual": actual, "expected": expected, "passed": actual == expected})
passed = all(check["passed"] for check in observations)
print(json.dumps({"observations": observations, "passed": passed}))
sys.exit(0 if passed else 1)
"""  # noqa: E501


def program(salt, offset, fixtures="[[(1, 2), (5, 6)]]", prologue=""):
    words = [f"{salt}{index}" for index in range(8)]
    code = f"def solve(x):\n    return x + {offset} + 0 * len({words!r})\n"
    return {"source": f"import json\nimport sys\n\nN = 1\n{code}\n{prologue}\nfixtures = {fixtures}\n{HARNESS}"}


def record(id, stages=("broken", "attempt", "fixed"), fixtures="[[(1, 2), (5, 6)]]", **fields):
    offsets = {"broken": 0, "attempt": 2, "fixed": 1}
    return {
        "id": id,
        "family": f"family of {id}",
        "contract": f"solve(x) is x + 1 ({id})",
        "abstract": "The result is off.",
        "implementations": {stage: program(id, offsets[stage], fixtures) for stage in stages},
        **fields,
    }


def build(caseforge, folder, records, *flags):
    """Builds `folder`/dataset from `folder`/records.jsonl."""
    folder.mkdir(exist_ok=True)
    (folder / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    caseforge("build", folder / "records.jsonl", "--out", folder / "dataset", *flags)
    return folder / "dataset"
