"""HumanEvalPack's five other languages agree with their plain toolchains, and C-Pack-IPAs with its verdicts."""

import json
import os
import re
import subprocess
import tarfile
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tables import read, table, write

PARTS = ["js", "java", "go", "cpp", "rust"]
SECONDS = 3
GOPATH = "/usr/share/gocode"
CRATES = '[package]\nname = "offered"\nversion = "0.1.0"\n[dependencies]\nrand = "0.4"\nregex = "1"\nmd5 = "0.7"\n'
# These pass or fail by chance, with any toolchain. Their tests draw random input, or their code walks a hash map.
BY_CHANCE = {"Go/95", "Rust/32"}


@pytest.fixture(scope="module")
def libraries(root):
    """Made once. Debian's golang-github-stretchr-testify-dev, libboost-dev and libssl-dev must be installed."""
    folder = root / "target/conformance-libraries"
    if not (folder / "tools.toml").exists():
        (folder / "src").mkdir(parents=True, exist_ok=True)
        (folder / "src/lib.rs").touch()
        (folder / "Cargo.toml").write_text(CRATES + "[workspace]\n")
        subprocess.run(["cargo", "build", "--quiet"], cwd=folder, check=True)
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, "js-md5"], check=True)
        paths = {"go": GOPATH, "rust": ".", "javascript": "node_modules"}
        tables = (f'[toolchains.{name}]\nlibraries = ["{path}"]\n' for name, path in paths.items())
        (folder / "tools.toml").write_text("".join(tables))
    return folder


def go_file(text):
    """As `goimports` would leave it. The benchmark's own harness adds imports too."""
    body = re.sub(r'package main|import \((.|\n)*?\)|import ".*"', "", text)
    words = re.sub(r"//.*", "", body)
    paths = "bytes crypto/md5 fmt math math/rand regexp sort strconv strings testing time unicode"
    paths += " github.com/stretchr/testify/assert"
    used = [path for path in paths.split() if re.search(rf"\b{path.split('/')[-1]}\.[A-Z]", words)]
    return "package main\n" + "".join(f'import "{path}"\n' for path in used) + body


def opening_of(part, row):
    """In C++, `prompt` lacks headers, and CPP/38's `declaration` holds a part of the solution."""
    headers = re.findall(r"#include.*\n", row["declaration"]) if part == "cpp" else []
    return "".join(headers) + row["prompt"]


def plain_job(part, row, solution, libraries):
    """The files and the commands of one program."""
    code, tests = opening_of(part, row) + row[solution], row["test"]
    if part == "js":
        return {"a.js": f"{code}\n{tests}"}, [["node", "a.js"]]
    if part == "java":
        return {"Main.java": f"{code}\n{tests}"}, [["javac", "Main.java"], ["java", "-Xmx768m", "Main"]]
    if part == "go":
        files = {"a.go": go_file(code), "a_test.go": go_file(tests)}
        return files, [["go", "test", "-vet=off", "-c", "-o", "a"], ["./a"]]
    if part == "cpp":
        return {"a.cpp": f"{code}\n{tests}"}, [["g++", "a.cpp", "-lcrypto"], ["./a.out"]]
    deps = libraries / "target/debug/deps"
    crates = [f"--extern={name}={next(deps.glob(f'lib{name}-*.rlib'))}" for name in ("rand", "regex", "md5")]
    return {"a.rs": f"{code}\n{tests}"}, [["rustc", "--edition=2021", "--test", "-L", deps, *crates, "a.rs"], ["./a"]]


def passes_plainly(part, row, solution, libraries):
    files, commands = plain_job(part, row, solution, libraries)
    environment = {**os.environ, "NODE_PATH": libraries / "node_modules", "GOPATH": GOPATH, "GO111MODULE": "off"}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        for command in commands:
            limits = ["prlimit", f"--cpu={SECONDS}", "--data=2000000000"] if command is commands[-1] else []
            options = {"cwd": folder, "env": environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
            done = subprocess.run([*limits, *command], **options)
            if done.returncode != 0 or b"Assertion failed" in done.stderr:
                return False
    return True


def score(caseforge, dataset, answers, *flags):
    predictions = write(dataset.parent / "answers.jsonl", [{"id": id, "completion": code} for id, code in answers])
    caseforge("score", dataset, "--predictions", predictions, "--out", dataset.parent / "results.jsonl", *flags)
    return read(dataset.parent / "results.jsonl")


@pytest.fixture(scope="module")
def pack(caseforge, shared_data, libraries, tmp_path_factory):
    """All six languages and HumanEval in one dataset."""
    folder = tmp_path_factory.mktemp("pack")
    sources = [*sorted((shared_data / "humanevalpack").glob("*.jsonl*")), *shared_data.glob("*/HumanEval.jsonl*")]
    assert len(sources) == 7
    for number, source in enumerate(sources):
        done = caseforge("import", source, "--out", folder / f"records/{number}.jsonl", "--json")
        assert json.loads(done.stdout)["benchmark"].startswith("HumanEval")
    flags = ["--config", libraries / "tools.toml", "--timeout", SECONDS, "--keep-going"]
    caseforge("build", folder / "records", "--out", folder / "dataset", *flags)
    return folder / "dataset"


def test_no_problem_is_in_two_splits(pack):
    splits = defaultdict(set)
    for case in table(pack, "cases"):
        splits[case["id"].split("/")[1]].add(case["split"])
    groups = len({case["split_group"] for case in table(pack, "cases")})
    print(f"\nHumanEvalPack: {len(table(pack, 'cases'))} cases of {len(splits)} problems in {groups} groups")
    assert len(splits) == 164 and all(len(it) == 1 for it in splits.values()) and groups >= 140


@pytest.mark.parametrize("part", PARTS)
def test_labels_and_grades_are_the_plain_toolchain_s(caseforge, shared_data, libraries, pack, part):
    rows = read(shared_data / f"humanevalpack/{part}.jsonl.gz")

    def is_sound(row):
        passes = [passes_plainly(part, row, it, libraries) for it in ("canonical_solution", "buggy_solution")]
        return passes == [True, False]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sound = {row["task_id"] for row, is_it in zip(rows, pool.map(is_sound, rows)) if is_it}
    ids = {row["task_id"] for row in rows}
    kept = ids & {case["id"] for case in table(pack, "cases")}
    print(f"\n{part}: {len(kept)} kept; wrong under the plain toolchain: {sorted(ids - sound)}", end="")
    assert sorted((kept ^ sound) - BY_CHANCE) == [] and len(kept) >= 160

    rows = [row for row in rows if row["task_id"] in kept - BY_CHANCE]
    flags = ["--config", libraries / "tools.toml"]
    for solution, passes in [("canonical_solution", True), ("buggy_solution", False)]:
        # By turns as a body, as a file and in a chat reply.
        forms = ["{1}", "{0}{1}", "Here it is:\n\n```\n{0}{1}\n```\n"]
        answers = [
            (row["task_id"], forms[number % 3].format(opening_of(part, row), row[solution]))
            for number, row in enumerate(rows)
        ]
        differing = [it for it in score(caseforge, pack, answers, *flags) if it["passed"] != passes]
        assert [(it["id"], it["error"]) for it in differing] == []


def test_c_pack_ipas_gets_the_published_verdict_on_each_test(caseforge, shared_data, tmp_path):
    checks = defaultdict(list)
    with tarfile.open(shared_data / "c-pack-ipas/tests.tar.gz") as archive:
        texts = {it.name: archive.extractfile(it).read().decode() for it in archive if it.name.startswith("tests/")}
    for path in (Path(name) for name in texts if name.endswith(".in")):
        check = {"name": path.stem, "input": texts[str(path)], "output": texts[str(path.with_suffix(".out"))]}
        checks[str(path.parent.relative_to("tests"))].append(check)
    repairs = read(shared_data / "c-pack-ipas/repairs.jsonl.gz")
    # Without `fixed`, so that a repair which fails does not hide its faulty program's results.
    rows = [{"id": it["id"], "broken": it["code"], "stdio": checks[it["exercise"]]} for it in repairs]
    settings = ["language=c", "compare=exact", "compile_flags=-Wall -Wextra -Werror -ansi -pedantic -lm"]
    flags = [word for setting in settings for word in ("--set", setting)]
    caseforge("import", write(tmp_path / "table.jsonl", rows), *flags, "--out", tmp_path / "records.jsonl")
    caseforge("build", tmp_path / "records.jsonl", "--out", tmp_path / "dataset", "--timeout", 1, "--keep-going")
    passed = {(it["id"], it["name"]) for it in table(tmp_path / "dataset", "checks") if it["passed"]}
    outcomes = {case["id"]: case["stages"][0]["outcome"] for case in table(tmp_path / "dataset", "cases")}
    outcomes |= {it["id"]: it["reason"] for it in read(tmp_path / "dataset/rejected.jsonl")}

    total, differing = 0, Counter()
    for repair in repairs:
        id = repair["id"]
        for name, verdict in repair["verdicts"].items():
            total += 1
            if ((id, name) in passed or outcomes[id] == "unexpected_pass") != (verdict == "Accepted"):
                differing[id, outcomes[id], verdict] += 1
    print(f"\nC-Pack-IPAs: {total - differing.total()} of {total} verdicts agree")
    print(
        "\n".join(f"{count} of {id}: {outcome} here, published {it}" for (id, outcome, it), count in differing.items())
    )
    assert len(repairs) == 335 and differing.total() <= 0.02 * total
