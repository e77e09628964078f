"""What the suites of each language make of a stage, and what stops a run instead."""

import json
import os
import shutil
import subprocess

import pytest
from cases_in_parts import build, read_lines, rows, write_lines
from language_cases import RIGHT, SPELLINGS, TOOLS, WRONG, case, program_case, require
from report_files import all_text


@pytest.fixture(scope="module", params=TOOLS)
def language(request):
    require(request.param)
    return request.param


def verify(caseforge, folder, records, *flags, code=0):
    """Gives the result, and the blocks of each record that is kept."""
    path = write_lines(folder / "in.jsonl", ({"id": id, **record} for id, record in records.items()))
    done = caseforge("verify", path, "--json", "--write", folder / "saved", *flags, code=code)
    saved = [json.loads(path.read_text()) for path in (folder / "saved").glob("*.json")]
    return done, {record["id"]: record["verification"] for record in saved}


def marks(block):
    return "".join("+" if check["passed"] else "-" for check in block["observations"])


def test_each_way_to_fail_has_its_outcome(caseforge, language, tmp_path):
    it = SPELLINGS[language]
    forged = json.dumps('\n0\tend\n{"observations": [{"check": "a", "passed": true}], "passed": true}\n')
    expected = {
        "wrong": (it.code(WRONG), "failed"),
        "early-exit": (it.code(before=it.exit), "crashed"),
        "forged": (it.code(before=f"{it.printing.replace('TEXT', forged)}\n{it.exit}"), "crashed"),
        "crash": (it.code(before=it.crash), "crashed"),
        "hog": (it.code(before=it.hog), "memory_limit"),
        "syntax": (it.code("same(x) * * ) 2"), "compile_error"),
    }
    records = {id: case(language, code) for id, (code, _) in expected.items()} | {"program": program_case(language)}
    _, blocks = verify(caseforge, tmp_path, records, "--memory", 400)
    assert {id: blocks[id]["broken"]["outcome"] for id in expected} == {id: it[1] for id, it in expected.items()}
    assert [marks(blocks[id][stage]) for id in ("wrong", "program") for stage in ("broken", "fixed")] == [
        "+--",
        "+++",
    ] * 2
    assert "olution." in blocks["syntax"]["broken"]["stderr"]
    assert not any(place in json.dumps(blocks) for place in ("/tmp", "/usr", os.path.expanduser("~/")))
    assert not any(block.get("unstable") for stages in blocks.values() for block in stages.values())


def test_an_endless_loop_times_out(caseforge, language, tmp_path):
    """Apart from the other outcomes, since on a busy machine filling the memory can take longer than this limit."""
    it = SPELLINGS[language]
    _, blocks = verify(caseforge, tmp_path, {"A": case(language, it.code(before=it.loop))}, "--timeout", 2)
    assert blocks["A"]["broken"]["outcome"] == "timeout" and not blocks["A"]["broken"].get("unstable")


def test_a_dataset_names_its_toolchain_and_is_rebuilt_identically(caseforge, language, tmp_path):
    records = {
        "A": case(language),
        "B": program_case(language),
        "C": case(language, SPELLINGS[language].code("nil nil")),
    }
    digests = []
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        build(caseforge, tmp_path / name, records, "--no-cache")
        digests.append((tmp_path / name / "dataset/SHA256SUMS").read_text())
    assert digests[0] == digests[1]
    dataset = tmp_path / "first/dataset"
    (toolchain,) = {source["toolchain"] for source in read_lines(dataset / "sources.jsonl")}
    checks = json.loads(caseforge("doctor", "--json").stdout)["checks"]
    assert any(it["area"] == "toolchains" and toolchain in it["detail"] for it in checks)
    assert {row["language"] for name in ("cases", "tasks") for row in rows(tmp_path / "first", name)} == {language}
    assert all(f"```{language}\n" in task["input"] for task in rows(tmp_path / "first", "tasks"))
    caseforge("audit", dataset, "--replay", "--records", tmp_path / "first/records.jsonl")
    caseforge("report", dataset, "--out", tmp_path / "site")
    assert "<i class=f>twice</i>" in all_text(tmp_path / "site")


def test_a_program_cannot_read_outside_its_folder(caseforge, language, tmp_path):
    it, secret = SPELLINGS[language], tmp_path / "secret"
    secret.write_text("7")
    peeking = it.code(before=f"if ({it.reading.replace('PATH', json.dumps(str(secret)))}) {{ {it.crash} }}")
    verify(caseforge, tmp_path, {"A": case(language, fixed=peeking)})
    verify(caseforge, tmp_path, {"A": case(language, fixed=peeking)}, "--sandbox", "off", code=1)


@pytest.mark.parametrize(
    ("language", "value"), [("c", "\n#include PATH\n"), ("rust", "include!(PATH)")], scope="function"
)
def test_a_compiler_cannot_read_outside_the_case(caseforge, language, value, tmp_path):
    require(language)
    (tmp_path / "secret").write_text(RIGHT)
    fixed = SPELLINGS[language].code(value.replace("PATH", json.dumps(str(tmp_path / "secret"))))
    verify(caseforge, tmp_path, {"A": case(language, fixed=fixed)}, "--sandbox", "off")
    done, _ = verify(caseforge, tmp_path, {"A": case(language, fixed=fixed)}, code=1)
    assert [it["reason"] for it in json.loads(done.stdout)["rejections"]] == ["sandbox_refusal"]


def test_a_missing_library_stops_the_run(caseforge, language, tmp_path):
    it = SPELLINGS[language]
    broken = it.import_of_missing + it.code().removeprefix("package main\n")
    done, blocks = verify(caseforge, tmp_path, {"A": case(language, broken)}, code=2)
    assert "cannot verify A: " in done.stderr
    assert "nowhere" in done.stderr and f"[toolchains.{language}]" in done.stderr and not blocks


def test_a_library_that_only_a_test_reaches_stops_the_run_too(caseforge, tmp_path):
    require("javascript")
    _, code, suite, _ = SHAPES["node --test"]
    stages = [code.replace("VALUE", value) for value in ("require('nowhere')(x)", RIGHT)]
    done, _ = verify(caseforge, tmp_path, {"A": case("javascript", *stages, suite)}, code=2)
    assert "`nowhere`" in done.stderr


@pytest.mark.parametrize("name", TOOLS)
def test_a_missing_toolchain_stops_the_run(caseforge, name, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "tools.toml").write_text(f'[toolchains.{name}]\npath = "empty"\n')
    done, blocks = verify(caseforge, tmp_path, {"A": case(name)}, "--config", tmp_path / "tools.toml", code=2)
    assert "apt install" in done.stderr and not blocks


def test_a_configuration_that_was_only_found_chooses_no_toolchain(caseforge, tmp_path):
    (tmp_path / "caseforge.toml").write_text('[toolchains.c]\npath = "gcc"\n')
    assert "--config caseforge.toml" in caseforge("doctor", cwd=tmp_path, code=2).stderr


def test_a_library_is_found_where_the_configuration_says(caseforge, tmp_path):
    require("c", "javascript")
    for path, text in {
        "c/include/nowhere/thing.h": "#define TWO 2\n",
        "js/node_modules/nowhere-thing/index.js": "module.exports = 2\n",
        "tools.toml": '[toolchains.c]\nlibraries = ["c"]\n[toolchains.js]\nlibraries = ["js"]\n',
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    records = {
        name: case(name, fixed=SPELLINGS[name].import_of_missing + SPELLINGS[name].code(f"x * {two}"))
        for name, two in [("c", "TWO"), ("javascript", "thing")]
    }
    verify(caseforge, tmp_path, records, "--config", tmp_path / "tools.toml")
    # The cache must not outlive a change of the library.
    (tmp_path / "c/include/nowhere/thing.h").write_text("#define TWO 22\n")
    verify(caseforge, tmp_path, records, "--config", tmp_path / "tools.toml", code=1)


def test_the_starter_verifies_and_is_mutated(caseforge, language, tmp_path):
    caseforge("new", "LEAP", "--folder", "--language", language, "--out", tmp_path)
    (measured,) = json.loads(caseforge("mutate", tmp_path / "LEAP", "--json", "--max-mutants", 6).stdout)["cases"]
    assert 3 <= measured["killed"] <= measured["mutants"] <= 6


def test_garbage_from_undefined_behaviour_is_unstable(caseforge, tmp_path):
    require("c")
    record = program_case("c")
    record["implementations"]["broken"]["code"] = SPELLINGS["c"].program.replace("VALUE", "(int) (size_t) &x")
    _, blocks = verify(caseforge, tmp_path, {"A": record})
    assert blocks["A"]["broken"]["unstable"]


def test_flags_reach_the_compiler_and_wrong_ones_give_no_label(caseforge, tmp_path):
    require("c")
    unused = SPELLINGS["c"].code(before="int unused;")
    records = {
        "strict": case("c", unused, compile_flags=["-Wall", "-Werror"]),
        "wrong": case("c", compile_flags=["--no-such-flag"]),
        "no-program": case("c", compile_flags=["-E"]),
        "bad-tests": case("c", suite={"code": "int main(void) { nonsense }"}),
    }
    del records["wrong"]["implementations"]["fixed"], records["bad-tests"]["implementations"]["fixed"]
    done, blocks = verify(caseforge, tmp_path, records, code=1)
    assert blocks["strict"]["broken"]["outcome"] == "compile_error"
    assert {it["id"] for it in json.loads(done.stdout)["rejections"]} == {"wrong", "no-program", "bad-tests"}


NODE_TESTS = """\
IMPORTS
describe('twice', () => {
  it('two', () => assert.equal(twice(2), 4));
  it('three', async () => assert.equal(twice(3), 6));
  it.skip('later', () => assert.fail());
});
"""
COMMON_JS = (
    "const { describe, it } = require('node:test'), assert = require('assert'), { twice } = require('./solution')"
)
MODULE_JS = (
    "import { describe, it } from 'node:test'; import assert from 'assert'; import { twice } from './solution.js'"
)
GO_TESTS = """\
package calc_test
import ("fmt"; "os"; "testing"; "example.com/shop/calc")
func TestMain(m *testing.M) { os.Exit(m.Run()) }
func TestTwice(t *testing.T) {
    for _, x := range []int{2, 3} {
        t.Run(fmt.Sprint(x), func(t *testing.T) { if calc.Twice(x) != 2*x { t.Errorf("got %d", calc.Twice(x)) } })
    }
}
func TestLater(t *testing.T) { t.Skip() }
func ExampleTwice() {
    fmt.Println(calc.Twice(2))
    // Output: 4
}
"""
RUST_TESTS = """\
use shop::twice;
#[test] fn a() { assert_eq!(twice(2), 4); }
#[test] fn b() -> Result<(), String> { if twice(3) == 6 { Ok(()) } else { Err("wrong".into()) } }
#[test] #[should_panic] fn c() { assert_eq!(twice(0), 2); }
#[test] #[ignore] fn d() { panic!() }
"""
GO_FILES = {
    "go.mod": "module example.com/shop\ngo 1.18\n",
    "calc/calc.go": 'package calc\nimport "example.com/shop/base"\nvar same = base.Same\n'
    "func Twice(x int) int { return VALUE }",
    "base/base.go": "package base\nfunc Same(x int) int { return x }\n",
}
RUST_FILES = {
    "Cargo.toml": '[package]\nname = "shop"\nedition = "2018"\n',
    "src/lib.rs": "mod base;\nuse base::same;\npub fn twice(x: i32) -> i32 { VALUE }\n",
    "src/base.rs": "pub fn same(x: i32) -> i32 { x }\n",
}
SAME = "const same = (x) => x\n"
BARE = "assert(twice(2) == 4);\nassert(twice(3) == 6);\n"

# Each is a language, its code with VALUE, its suite, and the checks that `broken` passes.
SHAPES = {
    "node --test": (
        "javascript",
        SAME + "exports.twice = (x) => VALUE",
        {"files": {"a.test.js": NODE_TESTS.replace("IMPORTS", COMMON_JS)}},
        "+-",
    ),
    "node --test with modules": (
        "javascript",
        SAME + "export const twice = (x) => VALUE",
        {"files": {"a.test.js": NODE_TESTS.replace("IMPORTS", MODULE_JS)}},
        "+-",
    ),
    "a test file with only console.assert": (
        "javascript",
        SAME + "exports.twice = (x) => VALUE",
        {"files": {"test.js": "console.assert(require('./solution').twice(3) === 6)"}},
        "-+",
    ),
    "a module with code that imports": (
        "javascript",
        SAME + "export function twice(x) { return VALUE }",
        {"code": NODE_TESTS.replace("IMPORTS", MODULE_JS)},
        "+-",
    ),
    "tests that wait": (
        "javascript",
        SAME + "const twice = async (x) => VALUE",
        {"code": "setTimeout(async () => console.assert((await twice(3)) === 6), 5)"},
        "-",
    ),
    "tests that capture what is printed": (
        "javascript",
        SAME + "const twice = (x) => console.log(VALUE)",
        {"code": "let seen; console.log = (it) => { seen = it }; twice(3); assert.equal(seen, 6)"},
        "-",
    ),
    "an assertion that is expected to throw": (
        "javascript",
        None,
        {
            "code": "const odd = async () => assert(twice(3) % 2)\n"
            "await odd().then(() => assert.fail(), () => {}).catch((it) => { throw it })"
        },
        "+-",
    ),
    "a main with all its parameters": (
        "cpp",
        None,
        {
            "code": "constexpr int six() { assert(true); return 6; }\n"
            "int main(int, const char *[], char **) { assert(twice(3) == six()); }"
        },
        "-",
    ),
    "tests that redirect their output": (
        "c",
        None,
        {"code": 'int main(void) { if (freopen("out", "w", stdout)) assert(twice(3) == 6); }'},
        "-",
    ),
    "a module that the code declares": (
        "rust",
        RUST_FILES | {"src/base.rs": "pub fn same(x: i32) -> i32 { x }\n#[cfg(test)] mod tests;"},
        {"files": {"src/base/tests.rs": "use super::*;\n#[test] fn a() { assert_eq!(crate::twice(3), same(6)) }"}},
        "-",
    ),
    "go test": ("go", GO_FILES, {"files": {"calc/calc_test.go": GO_TESTS}}, "+-+-"),
    "a main in go": ("go", None, {"code": 'func main() { if twice(3) != 6 { panic("wrong") } }'}, "-"),
    "cargo's layout": ("rust", RUST_FILES, {"files": {"tests/all.rs": RUST_TESTS}}, "+--"),
    "a module of tests": (
        "rust",
        None,
        {"files": {"tests.rs": "#[test] fn a() { assert_eq!(super::twice(3), 6) }"}},
        "-",
    ),
    "bare statements in rust": ("rust", None, {"code": BARE.replace("assert", "assert!")}, "+-"),
    "a file from Windows": ("c", None, {"code": "\ufeff#include <assert.h>\r\n" + BARE.replace("\n", "\r\n")}, "+-"),
    "bare statements in c": ("c", None, {"code": BARE}, "+-"),
    "bare statements in java": ("java", None, {"code": BARE.replace("twice", "Solution.twice")}, "+-"),
    "an exit code in c": ("c", None, {"code": "int main(void) { exit(twice(3) != 6); }"}, "-"),
    "a macro of the tests": ("cpp", None, {"code": "#define IS(a) assert(a)\nint main() { IS(twice(3) == 6); }"}, "-"),
    "a header and its source": (
        "cpp",
        {
            "twice.h": "struct A {};\nint twice(int);\n",
            "twice.cpp": '#include "twice.h"\n#define same\nint twice(int x) { return VALUE; }',
        },
        {"code": '#include "twice.h"\nint main() { assert(twice(3) == 6); }'},
        "-",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_tests_gives_its_checks(caseforge, shape, tmp_path):
    name, code, suite, expected = SHAPES[shape]
    require(name)
    stages = [json.loads(json.dumps(code).replace("VALUE", value)) for value in (WRONG, RIGHT)]
    _, blocks = verify(caseforge, tmp_path, {"A": case(name, *stages, suite)})
    assert (blocks["A"]["broken"]["outcome"], marks(blocks["A"]["broken"])) == ("failed", expected)


def test_java_s_warm_compiler_keeps_nothing_of_a_program(caseforge, tmp_path):
    require("java")
    it = SPELLINGS["java"]
    helper = "class Helper { static int two() { return 2; } }\n"
    records = {f"A{n}": case("java", fixed=it.code("x * Helper.two()", f"int a{n};") + helper) for n in range(3)}
    records["B"] = case("java", it.code("x * Helper.two()"))
    _, blocks = verify(caseforge, tmp_path, records, "--jobs", 1)
    assert blocks["B"]["broken"]["outcome"] == "compile_error"


def test_a_precompiled_header_lends_nothing(caseforge, tmp_path):
    require("cpp")
    code = "#include <cmath>\nint twice(int x) { return VALUE; }\n"
    records = {f"A{n}": case("cpp", *(code.replace("VALUE", f"x * {k} + {n} * 0") for k in (3, 2))) for n in range(3)}
    records["B"] = case("cpp", code.replace("VALUE", "std::vector<int>(2 * x).size()"))
    records["C"] = case("cpp", fixed=code.replace("VALUE", "x * std::lround(2 * std::beta(1, 1))"))
    _, blocks = verify(caseforge, tmp_path, records, "--jobs", 1)
    assert blocks["B"]["broken"]["outcome"] == "compile_error"


def test_a_stage_is_compiled_once_for_all_its_checks(caseforge, tmp_path):
    require("c")
    # Only without the sandbox can a compiler leave a trace.
    wrapper = tmp_path / "bin/gcc"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec {shutil.which("gcc")} "$@"\n')
    subprocess.run(["chmod", "+x", wrapper], check=True)
    (tmp_path / "tools.toml").write_text('[toolchains.c]\npath = "bin/gcc"\n')
    verify(caseforge, tmp_path, {"A": program_case("c")}, "--config", tmp_path / "tools.toml", "--sandbox", "off")
    assert (tmp_path / "calls").read_text().count("solution.c") == 2
