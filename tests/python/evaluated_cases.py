"""A small dataset in both tiers, with two scored runs, its mutants and a scan: all that a report can be given."""

import json
from dataclasses import dataclass
from pathlib import Path

import language_cases
from small_records import build, record
from suite_records import in_parts

MARKUP = "<b id=injected>"
# Each is spelt only in something that the public tier withholds, or in what is made from that.
REPAIR_WORD, PASSING_WORD, HIDDEN_INPUT, MEMBER_ID = "repairword", "passingword", "7654321", "MEMBERS-ONLY"
HIDDEN_ERROR = "hiddenerror"

RIGHT = "def solve(x):\n    return x + 1\n"
WRONG = f"def solve(x):\n    return '東京{MARKUP}'\n"
RIGHT_RATE = "### `rate.py`\n```python\ndef rate(x):\n    return 2\n```"
# It passes the public suite, whose input is 1.
OVERFITTED_RATE = RIGHT_RATE.replace("return 2", "return 2 if x == 1 else 0")
CRASHING_RATE = RIGHT_RATE.replace("return 2", "return 2 if x == 1 else {}['hidden' + 'error']")
C = language_cases.SPELLINGS["c"]

ANSWERS = {
    "good": {
        "EASY": RIGHT,
        "MIXED": RIGHT,
        "HARD": WRONG,
        "SECRET": f"def solve(x):\n    {PASSING_WORD} = 1\n    return x + {PASSING_WORD}\n",
        "HELD": RIGHT_RATE,
        "KEPT": OVERFITTED_RATE,
        "TWICE": C.code(),
    },
    "weak": {
        "EASY": RIGHT,
        "MIXED": WRONG,
        "HARD": "I do not know.",
        "SECRET": "def solve(x):\n    return x + 100\n",
        "HELD": CRASHING_RATE,
        "KEPT": RIGHT_RATE.replace("return 2", "return 5"),
        "TWICE": C.code("same(x) + 3"),
    },
}


def records():
    secret = record("SECRET", category="sums", member_only={"stages": ["fixed"]})
    fixed = secret["implementations"]["fixed"]
    fixed["source"] = fixed["source"].replace("x + 1 + 0", f"x + 1 + 0 * len('{REPAIR_WORD}') + 0")
    suites = {"calls": {"calls": [{"args": "(1,)"}]}, "hidden": {"calls": [{"args": f"({HIDDEN_INPUT},)"}]}}
    return [
        *(record(id, category="sums") for id in ["EASY", "MIXED", "HARD"]),
        secret,
        in_parts("HELD", suites, category="rates", member_only={"suites": ["hidden"]}),
        in_parts("KEPT", suites, category="rates", member_only={"suites": ["hidden"], "stages": ["fixed"]}),
        language_cases.case("c", id="TWICE", category="rates"),
        record(MEMBER_ID, visibility="member"),
    ]


@dataclass
class Evaluated:
    folder: Path

    def dataset(self, tier):
        return self.folder / tier / "dataset"

    def results(self, tier):
        return [f"{run}={self.folder / tier / run}.jsonl" for run in ANSWERS]

    def flags(self, tier):
        """The flags of `report` for what was made from one tier."""
        results = [f"--results={named}" for named in self.results(tier)]
        return [*results, "--mutations", self.folder / "mutations.json", "--findings", self.folder / tier / "scan.json"]


def evaluate(caseforge, folder):
    language_cases.require("c")
    corpus = folder / "corpus"
    corpus.mkdir()
    for it in records():
        if it["id"] in ["MIXED", "SECRET", MEMBER_ID]:
            (corpus / f"copy of {it['id']} {MARKUP}.py").write_text(it["implementations"]["fixed"]["source"])
    for run, answers in ANSWERS.items():
        lines = [json.dumps({"id": id, "completion": answer}) + "\n" for id, answer in answers.items()]
        (folder / f"{run}-answers.jsonl").write_text("".join(lines))
    for tier in ["public", "member"]:
        dataset = build(caseforge, folder / tier, records(), "--tier", tier, "--splits", "test=1")
        for run in ANSWERS:
            answers, out = folder / f"{run}-answers.jsonl", folder / tier / f"{run}.jsonl"
            caseforge("score", dataset, "--predictions", answers, "--out", out)
        scanned = caseforge("scan", dataset, "corpus", "--json", cwd=folder, code=1)
        (folder / tier / "scan.json").write_text(scanned.stdout)
    # The mutants of the case in C would each be compiled, so it stays unmeasured.
    (folder / "python.jsonl").write_text("".join(json.dumps(it) + "\n" for it in records() if "language" not in it))
    mutated = caseforge("mutate", folder / "python.jsonl", "--max-mutants", 8, "--json")
    (folder / "mutations.json").write_text(mutated.stdout)
    return Evaluated(folder)
