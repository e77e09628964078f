"""Small sound records in parts, with each kind of suite. Each is linked to no other."""

import sys

# The interpreter of the tests has pytest.
WITH_PYTEST = ("--python", sys.executable)

MAIN = """\
from rate import rate

def scale(x):
    return x * rate(x) + 0 * len({words!r})

if __name__ == "__main__":
    print(scale(int(input())))
"""
CHECKER = "import sys\nsys.exit(float(open(sys.argv[2]).read()) != float(open(sys.argv[3]).read()))\n"
PYTEST_FILES = {
    "conftest.py": "import pytest\n\n@pytest.fixture\ndef three():\n    return 3\n",
    "test_scale.py": "from main import scale\n\ndef test_three(three):\n    assert scale(three) == 6\n",
}


def four_kinds():
    exchanges = [{"name": "one", "input": "1\n", "output": "2\n"}, {"input": "8\n", "output": "16\n"}]
    return {
        "asserts": {"code": "assert scale(9) == 18\n"},
        "calls": {"calls": [{"args": "(7,)"}, {"args": "(3,)", "expected": "6.0"}], "tolerance": 1e-6},
        "io": {"stdio": exchanges, "compare": "lines"},
        "judged": {"stdio": [{"input": "4\n", "output": "8.0\n"}], "checker": CHECKER},
        "unit": {"files": {"test_scale.py": "from main import scale\nassert scale(4) == 8\n"}},
    }


def in_parts(id, suites=None, rates=None, **fields):
    """`rates` are by stage the expression that `scale` multiplies by. The right one is 2."""
    words = [f"{id}{index}" for index in range(12)]

    def stage(rate):
        rate_module = f"def rate(x):\n    return {rate} + 0 * len({words[::-1]!r})\n"
        return {"files": {"main.py": MAIN.format(words=words), "rate.py": rate_module}}

    rates = rates or {"broken": "3", "attempt": "2 * (x < 5)", "fixed": "2"}
    return {
        "id": id,
        "family": f"family of {id}",
        "contract": f"scale(x) is twice x ({id})",
        "entry_point": "scale",
        "files": {"data/notes.txt": "Every stage sees this.\n"},
        "implementations": {name: stage(rate) for name, rate in rates.items()},
        "suites": suites or four_kinds(),
        **fields,
    }


def with_hidden_suite(id, withheld_stages=()):
    """Only the hidden suite catches `attempt`."""
    suites = {"calls": {"calls": [{"args": "(1,)"}]}, "hidden": {"calls": [{"args": "(7,)"}]}}
    return in_parts(id, suites, member_only={"suites": ["hidden"], "stages": list(withheld_stages)})
