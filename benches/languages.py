"""Times `caseforge verify` in each language beside a pool that compiles and runs with the same toolchain.

One program is a small function over a list of texts, with five assertions. Every program is distinct. The records have
blocks, so `verify` builds and runs each once; its count of executions is checked. Its time includes its own start,
the warm compiler's and the precompiled header's, and the sandbox is on and the cache off. The peer has the same job
count, and its files are written beforehand. Each round times both sides once, and the median round is shown.

    python benches/languages.py target/release/caseforge
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from suites import RECORDS_FOR_ONE_OF_THE_PEER, measure, verify

# Each is words and a length. The function counts the words that are longer, and adds the program's number.
CHECKS = [(["a"], 1), (["one", "three"], 3), (["x", "yy", "zzz"], 0), (["four", "five"], 4), (["ab", "abc"], 2)]


@dataclass
class Language:
    """In `code`, SALT stands for the program's number. In `tests`, CHECKS stands for the assertions."""

    code: str
    tests: str
    # With WORDS, LENGTH, SIZE and COUNT.
    assertion: str
    # The peer's files, with CODE and TESTS.
    files: dict[str, str]
    commands: list[list[str]]


C_CODE = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int longer(const char **words, int size, size_t length) {
    int count = SALT;
    for (int i = 0; i < size; i++) count += strlen(words[i]) > length;
    return count;
}
"""
CPP_CODE = """#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>
using namespace std;
int longer(vector<string> words, size_t length) {
    int count = SALT;
    for (const string &word : words) count += word.size() > length;
    return count;
}
"""
JAVA_CODE = """import java.util.*;
class Solution {
    static int longer(List<String> words, int length) {
        int count = SALT;
        for (String word : words) if (word.length() > length) count++;
        return count;
    }
}
"""
GO_CODE = """package main
func Longer(words []string, length int) int {
    count := SALT
    for _, word := range words { if len(word) > length { count++ } }
    return count
}
"""
C_TESTS = "#include <assert.h>\nint main(void) {\nCHECKS\nreturn 0;\n}\n"

LANGUAGES = {
    "javascript": Language(
        "const longer = (words, length) => words.filter((word) => word.length > length).length + SALT;\n",
        "const assert = require('assert');\nCHECKS\n",
        "assert.equal(longer([WORDS], LENGTH), COUNT);",
        {"a.js": "CODE\nTESTS"},
        [["node", "a.js"]],
    ),
    "java": Language(
        JAVA_CODE,
        "public class Main { public static void main(String[] arguments) {\nCHECKS\n} }\n",
        "assert Solution.longer(List.of(WORDS), LENGTH) == COUNT;",
        {"Main.java": "CODE\nTESTS"},
        [["javac", "Main.java"], ["java", "-ea", "Main"]],
    ),
    "go": Language(
        GO_CODE,
        'package main\nimport "testing"\nfunc TestLonger(t *testing.T) {\nCHECKS\n}\n',
        'if Longer([]string{WORDS}, LENGTH) != COUNT { t.Error("wrong") }',
        {"a.go": "CODE", "a_test.go": "TESTS", "go.mod": "module a\ngo 1.18\n"},
        [["go", "test", "-vet=off", "-count=1"]],
    ),
    "c": Language(
        C_CODE,
        C_TESTS,
        "assert(longer(((const char *[]){WORDS}), SIZE, LENGTH) == COUNT);",
        {"a.c": "CODE\nTESTS"},
        [["gcc", "a.c", "-lm"], ["./a.out"]],
    ),
    "cpp": Language(
        CPP_CODE,
        C_TESTS,
        "assert(longer((vector<string>{WORDS}), LENGTH) == COUNT);",
        {"a.cpp": "CODE\nTESTS"},
        [["g++", "a.cpp"], ["./a.out"]],
    ),
    "rust": Language(
        "fn longer(words: &[&str], length: usize) -> usize {\n"
        "    words.iter().filter(|word| word.len() > length).count() + SALT\n}\n",
        "#[test]\nfn counts() {\nCHECKS\n}\n",
        "assert_eq!(longer(&[WORDS], LENGTH), COUNT);",
        {"a.rs": "CODE\nTESTS"},
        [["rustc", "--edition=2021", "--test", "a.rs"], ["./a"]],
    ),
}


def sources(language: Language, salt: int) -> tuple[str, str]:
    """The code and the tests of one program."""
    assertions = []
    for words, length in CHECKS:
        count = salt + sum(len(word) > length for word in words)
        values = {"WORDS": json.dumps(words)[1:-1], "LENGTH": length, "SIZE": len(words), "COUNT": count}
        assertion = language.assertion
        for name, value in values.items():
            assertion = assertion.replace(name, str(value))
        assertions.append(assertion)
    return language.code.replace("SALT", str(salt)), language.tests.replace("CHECKS", "\n".join(assertions))


def write_records(path: Path, name: str, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        for salt in range(count):
            code, tests = sources(LANGUAGES[name], salt)
            parts = {"implementations": {"fixed": {"code": code}}, "suites": {"a": {"code": tests}}}
            print(json.dumps({"id": f"L-{salt}", "language": name, **parts}), file=file)


def write_peer(folder: Path, language: Language, count: int) -> list[Path]:
    # Go's build cache must not know a program from an earlier round, or an earlier run.
    salts = [int.from_bytes(os.urandom(3), "big") + number for number in range(count)]
    folders = [Path(tempfile.mkdtemp(dir=folder)) for _ in salts]
    for own, salt in zip(folders, salts):
        code, tests = sources(language, salt)
        for name, text in language.files.items():
            (own / name).write_text(text.replace("CODE", code).replace("TESTS", tests), encoding="utf-8")
    return folders


def pool(language: Language, folders: list[Path], jobs: int) -> None:
    # Extra certificates, for one, double the time that Node.js takes to start.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NODE_")}

    def build_and_run(folder: Path) -> None:
        for command in language.commands:
            result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
            if result.returncode != 0:
                raise SystemExit(f"the peer failed in {folder}:\n{result.stdout}{result.stderr}")

    with ThreadPoolExecutor(jobs) as threads:
        list(threads.map(build_and_run, folders))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="a release build of caseforge")
    parser.add_argument("--language", action="append", choices=LANGUAGES, help="by default, all that are installed")
    parser.add_argument("--records", type=int, default=150, help="of each language")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    count, jobs = options.records, options.jobs
    command = [options.binary.resolve(), "verify", "--jobs", jobs, "--sandbox", "on", "--no-cache", "--json"]

    print(f"{count} programs, {jobs} jobs, median of {options.rounds} rounds")
    print(f"{'ms a program':12}{'pool':>9}{'caseforge':>11}{'ratio':>8}  range")
    for name in options.language or LANGUAGES:
        language = LANGUAGES[name]
        if not shutil.which(language.commands[0][0]):
            print(f"{name:12}  skipped: there is no {language.commands[0][0]}")
            continue
        with tempfile.TemporaryDirectory() as temporary:
            new, recorded = Path(temporary, "new.jsonl"), Path(temporary, "recorded")
            write_records(new, name, count)
            subprocess.run([*map(str, command), new, "--write", recorded], check=True, capture_output=True)
            rounds = []
            for _ in range(options.rounds):
                folders = write_peer(Path(temporary), language, max(jobs, count // RECORDS_FOR_ONE_OF_THE_PEER))
                peer_time, _ = measure(len(folders), partial(pool, language, folders, jobs))
                our_time, _ = measure(count, partial(verify, [*command, recorded], count))
                rounds.append((peer_time, our_time))
        peer_time, our_time = map(statistics.median, zip(*rounds))
        ratios = [peer / ours for peer, ours in rounds]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"{name:12}{peer_time:9.1f}{our_time:11.1f}{statistics.median(ratios):8.2f}  {spread}", flush=True)


if __name__ == "__main__":
    main()
