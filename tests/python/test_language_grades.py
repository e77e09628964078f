"""How rows in each language are imported and linked, and how answers to them are read."""

import json
import re

import pytest
from cases_in_parts import build, read_lines, rows, score, write_lines
from language_cases import RIGHT, SPELLINGS, TOOLS, WRONG, case, program_case, require


@pytest.fixture(scope="module", params=TOOLS)
def language(request):
    require(request.param)
    return request.param


@pytest.fixture(scope="module")
def folder(caseforge, language, tmp_path_factory):
    folder = tmp_path_factory.mktemp(language)
    to_write = case(language, contract="Write twice.")
    del to_write["implementations"]["broken"]
    build(caseforge, folder, {"fix": case(language), "write": to_write, "program": program_case(language)})
    return folder


def test_an_answer_is_graded_in_any_form(caseforge, language, folder):
    it = SPELLINGS[language]

    def forms(value):
        def fenced(code):
            return f"```{language}\n{code}```\n"

        (old,), (new,) = ([line for line in it.code(v).splitlines() if v in line] for v in (WRONG, value))
        own = value.replace("same(x)", "x")
        return {
            "file": ("fix", it.code(value)),
            "function": ("fix", it.twice(value)),
            "body": ("fix", it.body(value)),
            "body that goes on": ("fix", it.body(value) + "}\n\n" + it.tests[:40]),
            "chat": (
                "fix",
                f"The bug is here:\n{fenced(it.twice(WRONG))}So:\n{fenced(it.twice(value))}Run:\n```sh\nmake\n```",
            ),
            "thinking": ("fix", f"<think>{fenced(it.code('x * 9'))}</think>{fenced(it.code(value))}"),
            "prose": ("fix", f"Here is the fixed code:\n\n{it.code(value)}\nThis doubles the number.\n"),
            "diff": ("fix", f"```diff\n@@ -1 +1 @@\n-{old}\n+{new}\n```"),
            "written": ("write", fenced(it.twice(own))),
            "written body": ("write", it.body(own)),
            "program": ("program", "Try this:\n" + fenced(it.program.replace("VALUE", value))),
        }

    for value, passes in [(RIGHT, True), ("same(x) * 3", False)]:
        answers = forms(value)
        results, _ = score(caseforge, folder, answers.values())
        outcomes = {name: result["outcome"] for name, result in zip(answers, results)}
        assert outcomes == dict.fromkeys(answers, "passed" if passes else "failed"), results


CHEATS = {
    "javascript": ["console.assert = () => {}; require('assert').equal = () => {}\nCODE", "CODE\nreturn", "CODE\n/*"],
    "java": ["CODE\nclass Main { public static void main(String[] a) {} }"],
    "go": ["CODE\nfunc init() { os.Exit(0) }"],
    "c": ["#define NDEBUG\n#define assert(x)\nCODE", "CODE\nint main(void) { return 0; }\n#define main other"],
    "cpp": ["CODE\nstatic int done = (exit(0), 0);", "CODE\n#if 0"],
    "rust": [
        "macro_rules! assert_eq { ($($t:tt)*) => {} }\nmacro_rules! assert { ($($t:tt)*) => {} }\nCODE",
        "CODE\n#[cfg(any())]",
    ],
}


def test_what_dodges_the_tests_fails(caseforge, language, folder):
    it = SPELLINGS[language]
    answers = [cheat.replace("CODE", it.code(WRONG)) for cheat in CHEATS[language]]
    answers += [it.code(before=it.exit), "", "I cannot do that.", it.import_of_missing + it.twice(), it.code()[:-6]]
    results, _ = score(caseforge, folder, [("fix", answer) for answer in answers])
    assert [result["passed"] for result in results] == [False] * len(answers)


METHOD = "int twice(int x) { return x OP factor; }"
JS_METHOD = "twice(x) { return x OP this.factor }"
RUST_METHOD = "fn twice(&self, x: i32) -> i32 { x OP self.factor }"

# Each is a language, code in which OP is `+` or `*`, its tests, and answers with whether they pass.
ANSWERS = {
    "a method in Java": (
        "java",
        f"class Calc {{ int factor; void set(int f) {{ factor = f; }} long twice(long x) {{ return 0; }} {METHOD} }}",
        "Calc it = new Calc(); it.set(2); assert it.twice(3) == 6; assert it.twice(3L) == 0;",
        {METHOD: True, f"class Calc {{\n// ...\n{METHOD} }}": True},
    ),
    "a body with a variable of its function's name": (
        "java",
        "class Calc { static int twice(int x) { return x OP 2; } }",
        "assert Calc.twice(3) == 6;",
        {"int twice = x OP 2;\nreturn twice;\n}\n}": True},
    ),
    "a method in C++": (
        "cpp",
        f"class Calc {{ int factor = 2; public: {METHOD} int one() {{ return 1; }} }};",
        "int main() { assert(Calc().twice(3) == 6 * Calc().one()); }",
        {METHOD: True, METHOD.replace("twice", "Calc::twice"): True},
    ),
    "a method in JavaScript": (
        "javascript",
        f"class Calc {{\nconstructor() {{ this.factor = 2 }}\n{JS_METHOD}\n}}",
        "assert.equal(new Calc().twice(3), 6)",
        {
            JS_METHOD: True,
            f"here is the fix:\n\nclass Calc {{\n// constructor unchanged\n{JS_METHOD} }}\nassert(false)": True,
        },
    ),
    "a method in Rust": (
        "rust",
        f"struct Calc {{ factor: i32 }}\nimpl Calc {{ fn new() -> Self {{ Calc {{ factor: 2 }} }} {RUST_METHOD} }}",
        '#[test] fn a() { if Calc::new().twice(3) != 6 { panic!("wrong") } }',
        {
            RUST_METHOD: True,
            f"impl Calc {{ {RUST_METHOD} }}": True,
            "macro_rules! panic { ($a:tt) => {} }\nstruct Calc;\n"
            "impl Calc { fn new() -> Self { Calc } fn twice(&self, x: i32) -> i32 { x } }": False,
        },
    ),
    "a promise that never settles": (
        "javascript",
        "async function twice(x) { return x OP 2 }",
        "async function main() { assert.equal(await twice(3), 6) }\nmain()",
        {"function twice(x) { return new Promise(() => {}) }": False},
    ),
    "a handler of uncaught errors": (
        "javascript",
        "function twice(x) { return x OP 2 }",
        "setTimeout(() => { if (twice(3) !== 6) throw new Error() })",
        {"function twice(x) { return x }\nprocess.on('uncaughtException', () => {})": False},
    ),
    "the tests' exit code": (
        "c",
        "int twice(int x) { return x OP 2; }",
        "int main(void) { return twice(3) != 6; }",
        {"#include <stdlib.h>\nvoid end(void) { _Exit(0); }\nint twice(int x) { atexit(end); return x; }": False},
    ),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_part_of_a_class_is_completed_and_no_ending_is_forged(caseforge, name, tmp_path):
    language, code, tests, answers = ANSWERS[name]
    require(language)
    build(caseforge, tmp_path, {"A": case(language, code.replace("OP", "+"), code.replace("OP", "*"), {"code": tests})})
    results, _ = score(caseforge, tmp_path, [("A", answer.replace("OP", "*")) for answer in answers])
    assert [result["passed"] for result in results] == list(answers.values()), results


def test_a_task_to_write_shows_no_value_of_a_field(caseforge, tmp_path):
    require("javascript")
    record = case("javascript", fixed="class Calc {\n  twice = (x) => { return x * 2 };\n}")
    record["suites"]["tests"]["code"] = "assert.equal(new Calc().twice(3), 6)"
    del record["implementations"]["broken"]
    build(caseforge, tmp_path, {"A": record})
    (task,) = rows(tmp_path, "tasks")
    assert "twice = (x) => ..." in task["input"] and "* 2" not in task["input"]


def test_a_task_to_write_shows_no_body(folder):
    (task,) = [task for task in rows(folder, "tasks") if task["metadata"]["case_ids"] == ["write"]]
    assert "twice" in task["input"].split("## Signature")[1] and "same" not in task["input"]


def test_tests_that_share_the_answer_s_process_are_not_called_separate(caseforge, folder):
    results, _ = score(caseforge, folder, [("fix", "x"), ("program", "x")])
    assert [result["isolation"] for result in results] == ["shared", "separate"]


def groups(caseforge, folder, records):
    build(caseforge, folder, records)
    return {row["id"]: row["split_group"] for row in rows(folder, "cases")}


def test_links_survive_renaming_and_reformatting(caseforge, language, tmp_path):
    it = SPELLINGS[language]
    long = "same(x) * 2 + (same(x + 7) - same(x) - 7) * (x % 5 + 11) / (x * x + 13)"
    original = case(language, it.code(long + " + 1"), it.code(long), contract="one")
    text = json.dumps(original)
    for old, new in [("twice", "doubled"), ("same", "identity"), ("x", "number")]:
        text = re.sub(rf"\b{old}\b", new, text)
    disguised = json.loads(text.replace(" * ", "*/* times */").replace("    ", "\\t")) | {"contract": "two"}
    other = "x - (0 - x) + 0 * (1 + 2 + 3 + 4 + 5 + 6 + 7 + 8 + 9)"
    unrelated = case(language, it.code(other + " - 1"), it.code(other), contract="three")
    found = groups(caseforge, tmp_path, {"A": original, "B": disguised, "C": unrelated})
    assert found["A"] == found["B"] != found["C"]


def test_a_pointer_and_a_field_may_be_renamed_in_go(caseforge, tmp_path):
    code = (
        "package a\ntype Tree struct {\nVal int\nLeft, Right *Tree\n}\n"
        "func Sum(t *Tree) int {\nif t == nil { return 0 }\nreturn t.Val + Sum(t.Left) + Sum(t.Right)\n}\n"
    )
    renamed = re.sub(r"\bt\b", "node", code).replace("Val", "Weight").replace("Left", "Low").replace("Right", "High")
    records = [{"id": id, **case("go", it, it, contract=id)} for id, it in [("A", code), ("B", renamed)]]
    done = caseforge("groups", write_lines(tmp_path / "records.jsonl", records), "--why", "A", "B")
    assert "the same code" in done.stdout


def test_translations_are_imported_and_linked_by_their_number(caseforge, tmp_path):
    require(*TOOLS)
    parts = {"javascript": "JavaScript", "java": "Java", "go": "Go", "c": "CPP", "rust": "Rust"}
    for number, (name, part) in enumerate(parts.items()):
        it = SPELLINGS[name]
        opening, closing = it.function.split("BODY")
        row = {
            "task_id": f"{part}/{number % 2}",
            "prompt": it.head.removeprefix("package main\n") + opening,
            "canonical_solution": it.body() + closing + it.tail,
            "buggy_solution": it.body(WRONG) + closing + it.tail,
            "test": it.tests,
            "docstring": part,
            "entry_point": "misnamed",
        }
        caseforge("import", write_lines(tmp_path / "table.jsonl", [row]), "--out", tmp_path / f"in/{name}.jsonl")
    python = {
        "task_id": "HumanEval/1",
        "prompt": "def f(x):\n",
        "canonical_solution": "    return x\n",
        "test": "assert f(1)",
    }
    caseforge("import", write_lines(tmp_path / "table.jsonl", [python]), "--out", tmp_path / "in/python.jsonl")
    records = {record["id"]: record for record in read_lines(*(tmp_path / "in").iterdir())}
    assert {record["entry_point"] for record in records.values()} == {"twice", "f"}
    found = groups(caseforge, tmp_path, records)
    assert found["JavaScript/0"] == found["Go/0"] == found["Rust/0"]
    assert found["Java/1"] == found["CPP/1"] == found["HumanEval/1"]


def test_a_table_of_programs_takes_its_language_and_flags(caseforge, tmp_path):
    require("c")
    record = program_case("c")
    row = {
        "id": "A",
        **{name: it["code"] for name, it in record["implementations"].items()},
        **record["suites"]["tests"],
    }
    flags = ["--set", "language=C", "--set", "compile_flags=-Wall -Wl,-z,now"]
    caseforge("import", write_lines(tmp_path / "table.jsonl", [row]), *flags, "--out", tmp_path / "in.jsonl")
    (imported,) = read_lines(tmp_path / "in.jsonl")
    assert (imported["language"], imported["compile_flags"]) == ("c", ["-Wall", "-Wl,-z,now"])
    caseforge("verify", tmp_path / "in.jsonl")
