"""How well a program links to a copy with faults of syntax, and how seldom to another program."""

import ast
import collections
import json
import random
import re
import textwrap

import pytest
from tables import read, write


def lose_indentation(lines, rng):
    start = rng.randrange(1, len(lines))
    end = rng.choice([start + 1, len(lines)])
    strip = rng.choice([str.lstrip, lambda line: line[4:] if line.startswith("    ") else line])
    return lines[:start] + [strip(line) for line in lines[start:end]] + lines[end:]


def lose_all_indentation(lines, rng):
    return [line.lstrip() for line in lines]


def lose_last(pattern):
    def lose(lines, rng):
        places = [(number, found) for number, line in enumerate(lines) for found in re.finditer(pattern, line)]
        if not places:
            return lines
        number, found = rng.choice(places)
        return [*lines[:number], lines[number][: found.end() - 1] + lines[number][found.end() :], *lines[number + 1 :]]

    return lose


def foreign_comment(lines, rng):
    number = rng.randrange(1, len(lines))
    return [*lines[:number], lines[number] + " // this is where the result is worked out", *lines[number + 1 :]]


FAULTS = {
    "some indentation": lose_indentation,
    "all indentation": lose_all_indentation,
    "bracket": lose_last(r"[)\]}]"),
    "quote": lose_last(r"""(?<!")"[^"]+"(?!")|(?<!')'[^']+'(?!')"""),
    "docstring": lose_last(r'"""\s*$'),
    "colon": lose_last(r":\s*$"),
    "comment": foreign_comment,
}


def programs(shared_data):
    """Each is an entry point and code: functions, the same as a class's method, and contest programs."""
    for number, row in enumerate(read(shared_data / "humanevalpack/python.jsonl")):
        code = row["prompt"] + row["canonical_solution"]
        if number % 2:
            yield row["entry_point"], code
        else:
            method = re.sub(r"(?m)^(def \w+\()", r"\1self, ", code[code.index("def ") :])
            yield "Solution", "class Solution:\n" + textwrap.indent(method, "    ")
    for row in read(shared_data / "livecodebench/o1-mini.jsonl.gz"):
        code = row["code_list"][0]
        if "def main" in code and parses(code):
            yield "main", code


def parses(code):
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True


@pytest.mark.parametrize("faults", [1, 3])
def test_code_that_does_not_parse_links_to_its_original(caseforge, shared_data, tmp_path, faults):
    rng, records, kinds = random.Random(faults), [], {}
    for number, (entry_point, sound) in enumerate(programs(shared_data)):
        code = sound
        while parses(code):
            lines = [line for line in sound.splitlines() if line.strip()]
            kinds[number] = rng.sample(sorted(FAULTS), faults)
            for kind in kinds[number]:
                lines = FAULTS[kind](lines, rng)
            code = "\n".join(lines) + "\n"
        for name, source in [("sound", sound), ("faulty", code)]:
            records.append(
                {"id": f"{number} {name}", "entry_point": entry_point, "implementations": {"broken": source}}
            )

    groups = json.loads(caseforge("groups", write(tmp_path / "all.jsonl", records), "--json").stdout)["groups"]
    found, pairs = set(), 0
    for group in groups:
        counts = collections.Counter(int(id.split()[0]) for id in group["ids"])
        found |= {number for number, count in counts.items() if count == 2}
        pairs += len(group["ids"]) * (len(group["ids"]) - 1) // 2
    recall, precision = len(found) / len(kinds), len(found) / pairs
    missed = collections.Counter(kind for number in kinds.keys() - found for kind in kinds[number])
    print(f"\n{len(kinds)} programs, {faults} faults each: recall {recall:.3f}, precision {precision:.3f}; {missed}")
    assert precision >= 0.99 and recall >= 0.9
