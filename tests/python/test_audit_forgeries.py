"""Edits whose file hashes, row hashes, digest, card and lock checksum were all recomputed to hide them."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from forger import Forger, sha256
from small_records import build, program, record
from suite_records import WITH_PYTEST, in_parts, with_hidden_suite

FLAGS = ("--splits", "train=1,test=1", "--expand-variants")


@pytest.fixture(scope="module")
def honest(caseforge, tmp_path_factory):
    records = [
        *(record(id) for id in ("A", "B", "C", "D")),
        record("KIN-1", family="kin"),
        record("KIN-2", family="kin"),
        record("KEPT", repair="Add one.", member_only={"stages": ["fixed"], "fields": ["repair"]}),
        record("NO-FIX", stages=["broken"]),
        record("SETS", fixtures="[[(1, 2)], [(2, 3)]]"),
        record("BAD", implementations={"broken": program("BAD", 1)}),
    ]
    return build(caseforge, tmp_path_factory.mktemp("honest"), records, *FLAGS, "--keep-going")


@pytest.fixture
def forger(honest, tmp_path):
    return Forger(honest, tmp_path / "forged")


@pytest.fixture
def audit(caseforge):
    def run(folder, *flags, code=1):
        return json.loads(caseforge("audit", folder, "--json", *flags, code=code).stdout)

    return run


def found(result):
    return {(finding["reason"], finding["id"]) for finding in result["findings"]}


def append(mapping, key, text):
    mapping[key] += text


def stale(f, name):
    f.stale.add(name)
    return f


def retype(f, table, name, **changes):
    schema = f.schemas[table]
    field = pa.field(name, **{"type": schema.field(name).type, "nullable": False, **changes})
    f.schemas[table] = schema.set(schema.get_field_index(name), field)


def across(f, id):
    """A case of the other split."""
    return next(case for case in f.table("cases") if case["split"] != f.case(id)["split"])


def move_with_pins(f, id):
    """Also moves the pins that only this case has, and gives it a group of its own."""
    old, new = f.case(id)["split"], f.other_split(id)
    f.move(id)
    f.case(id)["split_group"] = id
    f.edit_lock(f'case "{id}" {old}', f'case "{id}" {new}')


def first_jsonl(f, table, id):
    return f"jsonl/{table}/{f.case(id)['split']}-00000-of-00001.jsonl"


def counts(f, **changes):
    for name, change in changes.items():
        f.manifest["counts"][name] += change


# Each edit, with a finding that it must cause: its reason and its id.
FORGERIES = {
    "a source": (
        lambda f: append(stale(f, "source_sha256").stage("A", "fixed"), "source", "#"),
        "source_hash_mismatch A",
    ),
    "a title": (lambda f: stale(f, "content_sha256").case("A").update(title="new"), "row_hash_mismatch A"),
    "a task's hash": (lambda f: stale(f, "content_sha256").task("A").update(content_sha256=""), "row_hash_mismatch A"),
    "the digest": (lambda f: stale(f, "dataset_sha256").case("A").update(title="new"), "dataset_hash_mismatch "),
    "an outcome": (lambda f: f.stage("A", "broken").update(outcome="crashed"), "outcome_mismatch A"),
    "a limit with output": (lambda f: f.stage("A", "broken").update(outcome="timeout"), "outcome_mismatch A"),
    "an exit code": (lambda f: f.stage("A", "fixed").update(exit_code=1), "outcome_mismatch A"),
    "checks passed": (lambda f: f.stage("A", "broken").update(checks_passed=1), "outcome_mismatch A"),
    "checks in all": (lambda f: f.stage("A", "fixed").update(checks_total=9), "outcome_mismatch A"),
    "a passing bug": (lambda f: f.stage("A", "broken").update(f.stage("A", "fixed"), stage="broken"), "wrong_label A"),
    "a failing fix": (lambda f: f.stage("A", "fixed").update(f.stage("A", "broken"), stage="fixed"), "wrong_label A"),
    "an unknown outcome": (lambda f: f.stage("A", "fixed").update(outcome="fine"), "damaged_file "),
    "included as withheld": (lambda f: f.case("A").update(fixed_status="withheld"), "malformed_case A"),
    "absent as withheld": (lambda f: f.case("NO-FIX").update(fixed_status="withheld"), "malformed_case NO-FIX"),
    "withheld as absent": (lambda f: f.case("KEPT").update(fixed_status="absent"), "malformed_case KEPT"),
    "a stage twice": (lambda f: f.case("A")["stages"].append(f.stage("A", "fixed")), "malformed_case A"),
    "no stage": (lambda f: f.case("A").update(stages=[]), "malformed_case A"),
    "a second family": (lambda f: f.set_extra("A", family="other"), "malformed_case A"),
    "a repeated extra key": (lambda f: f.case("A").update(extra_json='{"a": 1, "a": 2}'), "malformed_case A"),
    "a hidden stage": (
        lambda f: f.set_extra("KEPT", implementations={"fixed": {"source": "x"}}),
        "malformed_case KEPT",
    ),
    "a member-only field": (lambda f: f.set_extra("KEPT", repair="Add one."), "member_only_content KEPT"),
    "a member-only stage": (
        lambda f: f.case("KEPT")["stages"].append(f.stage("A", "fixed")),
        "member_only_content KEPT",
    ),
    "a private record": (lambda f: f.set_extra("A", visibility="members"), "member_only_content A"),
    "a withheld pin": (lambda f: f.edit_lock("\n\ncase", '\n\ngroup "x" test withheld\ncase'), "member_only_content "),
    "a check's value": (lambda f: f.table("checks", "A")[1].update(actual_json="7"), "checks_mismatch A"),
    "a check's split": (lambda f: f.table("checks", "A")[1].update(split="other"), "checks_mismatch A"),
    "a check dropped": (lambda f: f.holder("checks", "A").remove(f.table("checks", "A")[0]), "checks_mismatch A"),
    "a hint in a prompt": (lambda f: append(f.task("A"), "input", "Add one."), "tasks_mismatch A"),
    "a withheld target": (lambda f: f.task("KEPT").update(target="def solve(x): ..."), "tasks_mismatch KEPT"),
    "a task's cases": (lambda f: f.task("SETS")["metadata"].update(case_ids=["SETS"]), "tasks_mismatch SETS"),
    "a task's category": (lambda f: f.task("A")["metadata"].update(category="x"), "tasks_mismatch A"),
    "a task dropped": (lambda f: f.holder("tasks", "A").remove(f.task("A")), "tasks_mismatch A"),
    "the order of rows": (lambda f: f.holder("cases", "SETS").reverse(), "row_order SETS"),
    "a row twice": (lambda f: f.holder("cases", "A").insert(0, f.case("A")), "duplicate_id A"),
    "an id in two splits": (lambda f: across(f, "A").update(id="A"), "duplicate_id A"),
    "a row in the wrong file": (lambda f: f.move("A", relabel=False), "wrong_split A"),
    "a lone case moved": (lambda f: f.move("A"), "lock_mismatch A"),
    "a family divided": (lambda f: move_with_pins(f, "KIN-2"), "leak KIN-[12]"),
    "a contract shared": (lambda f: f.case("A").update(contract=across(f, "A")["contract"].upper()), "leak .+"),
    "code shared": (lambda f: f.case("A").update(stages=across(f, "A")["stages"]), "leak .+"),
    "a group renamed": (lambda f: f.case("A").update(split_group="other"), "group_mismatch A"),
    "a group divided": (lambda f: f.case("KIN-2").update(split_group="KIN-2"), "group_mismatch KIN-2"),
    "a family erased": (lambda f: f.case("KIN-2").update(family=""), "lock_mismatch KIN-2"),
    "a pin dropped": (lambda f: f.edit_lock('case "A" .*\n', ""), "lock_mismatch A"),
    "a family's pin": (lambda f: f.edit_lock('"kin" .*', f'"kin" {f.other_split("KIN-1")}'), "lock_mismatch KIN-1"),
    "the lock's seed": (lambda f: f.edit_lock("seed 0", "seed 1"), "lock_mismatch "),
    "the lock's rules": (lambda f: f.edit_lock("link-rules 2", "link-rules 1"), "lock_mismatch "),
    "similarity off": (lambda f: f.manifest["options"].update(similarity=None), "lock_mismatch "),
    "similarity of zero": (lambda f: f.manifest["options"].update(similarity=0), "damaged_file "),
    "a case dropped": (lambda f: f.drop("A"), "count_mismatch "),
    "a rejection hidden": (lambda f: f.rejected.clear(), "count_mismatch "),
    "the records read": (lambda f: counts(f, read=1), "count_mismatch "),
    "the variants derived": (lambda f: counts(f, read=1, derived=-1), "count_mismatch "),
    "a huge count": (lambda f: counts(f, repeated=2**64 - 1), "count_mismatch "),
    "a split's groups": (lambda f: f.manifest["splits"][0].update(groups=99), "count_mismatch "),
    "a file's rows": (lambda f: f.manifest["files"][2].update(rows=99), "count_mismatch "),
    "instability claimed": (lambda f: f.source("A").update(unstable=True), "count_mismatch "),
    "a source line dropped": (lambda f: f.sources.remove(f.source("A")), "sources_mismatch A"),
    "a stage not verified": (lambda f: f.source("A")["stages_verified"].pop(), "sources_mismatch A"),
    "a false original": (lambda f: f.source("SETS.v2").update(derived_from="A"), "sources_mismatch SETS.v2"),
    "a narrower column": (lambda f: retype(f, "cases", "variant", type=pa.int8()), "schema_mismatch "),
    "a nullable column": (lambda f: retype(f, "tasks", "input", nullable=True), "schema_mismatch "),
    "an Arrow-only type": (lambda f: retype(f, "checks", "name", type=pa.large_string()), "schema_mismatch "),
    "pandas metadata": (
        lambda f: f.schemas.update(tasks=f.schemas["tasks"].with_metadata({"pandas": "{}"})),
        "schema_mismatch ",
    ),
    "the JSONL alone": (lambda f: f.edit_text(first_jsonl(f, "cases", "A"), "(A)", "(a)"), "formats_differ A"),
    "a check in JSONL": (
        lambda f: f.edit_text(first_jsonl(f, "checks", "A"), "solve(1)", "solve(2)"),
        "formats_differ A",
    ),
    "a repeated key": (
        lambda f: f.edit_text(first_jsonl(f, "tasks", "A"), '{"id"', '{"input": "", "id"'),
        "damaged_file ",
    ),
    "an object for a name": (
        lambda f: f.edit_text(first_jsonl(f, "cases", "A"), '"included"', '{"included": null}'),
        "damaged_file ",
    ),
    "the card's files": (lambda f: f.edit_text("README.md", "cases/test-", "cases/train-"), "description_mismatch "),
    "the card's licence": (lambda f: f.edit_text("README.md", "- unknown", "- mit"), "description_mismatch "),
    "Croissant's files": (lambda f: f.edit_text("croissant.json", "cases/*", "cases/train*"), "description_mismatch "),
}


def replace(mapping, key, old, new):
    assert old in mapping[key]
    mapping[key] = mapping[key].replace(old, new)


def suite(f, id, name):
    return f.part(id, "suites", suite=name)


def suite_run(f, id, stage, name):
    return f.part(id, "suite_runs", stage=stage, suite=name)


def drop_suite(f, id, name):
    for column in ("suites", "suite_runs"):
        f.case(id)[column] = [item for item in f.case(id)[column] if item["suite"] != name]


def add_file(f, id, role, owner, path):
    f.case(id)["files"].append({"role": role, "owner": owner, "path": path, "text": "assert True\n"})


PASSED, FAILED = {"passed": True, "outcome": "passed"}, {"passed": False, "outcome": "failed"}

# Likewise, for the columns of format 2.
FORGERIES_OF_SUITES = {
    "a stage's file": (
        lambda f: append(f.part("PARTS", "files", role="stage"), "text", "#"),
        "source_hash_mismatch PARTS",
    ),
    "a file dropped": (lambda f: f.case("PARTS")["files"].pop(1), "source_hash_mismatch PARTS"),
    "a whole program's file": (lambda f: append(f.part("WHOLE", "files"), "text", "#"), "malformed_case WHOLE"),
    "a path outside": (lambda f: f.part("PARTS", "files", role="shared").update(path="../x"), "malformed_case PARTS"),
    "a file twice": (lambda f: add_file(f, "PARTS", "suite", "unit", "test_scale.py"), "malformed_case PARTS"),
    "a file of nobody": (lambda f: add_file(f, "PARTS", "suite", "other", "test_x.py"), "malformed_case PARTS"),
    "no files": (lambda f: f.case("PARTS").update(files=[]), "damaged_file |malformed_case PARTS"),
    "no suites": (lambda f: f.case("WHOLE").update(suites=[]), "damaged_file |malformed_case WHOLE"),
    "a language": (lambda f: f.case("PARTS").update(language="java"), "malformed_case PARTS"),
    "a task's language": (lambda f: f.task("PARTS").update(language="java"), "tasks_mismatch PARTS"),
    "a check's suite": (lambda f: f.table("checks", "PARTS")[0].update(suite="io"), "checks_mismatch PARTS"),
    "a suite's kind": (lambda f: suite(f, "PARTS", "io").update(kind="calls"), "malformed_case PARTS"),
    "an option of another kind": (
        lambda f: suite(f, "PARTS", "asserts").update(compare="exact"),
        "malformed_case PARTS",
    ),
    "a second `suites`": (lambda f: f.set_extra("PARTS", suites={}), "malformed_case PARTS"),
    "a suite dropped": (lambda f: drop_suite(f, "PARTS", "io"), "outcome_mismatch PARTS"),
    "an expected output": (
        lambda f: replace(suite(f, "PARTS", "io"), "checks_json", "16", "17"),
        "outcome_mismatch PARTS",
    ),
    "a check's name": (
        lambda f: replace(suite(f, "PARTS", "io"), "checks_json", "one", "two"),
        "outcome_mismatch PARTS",
    ),
    "a call added": (
        lambda f: replace(
            suite(f, "PARTS", "calls"), "checks_json", "}]", '}, {"name": "3", "args": "(0,)", "expected": "0"}]'
        ),
        "outcome_mismatch PARTS",
    ),
    "a returned value": (lambda f: suite(f, "PARTS", "calls").update(returned_json='["15"]'), "outcome_mismatch PARTS"),
    "a withheld repair's value": (
        lambda f: suite(f, "KEPT", "calls").update(returned_json='["3"]'),
        "outcome_mismatch KEPT",
    ),
    "a returned value dropped": (lambda f: suite(f, "PARTS", "calls").update(returned_json=""), "malformed_case PARTS"),
    "a returned value added": (
        lambda f: replace(suite(f, "PARTS", "calls"), "returned_json", "]", ', "1"]'),
        "malformed_case PARTS",
    ),
    "a suite passed": (lambda f: suite_run(f, "PARTS", "broken", "io").update(PASSED), "outcome_mismatch PARTS"),
    "a suite failed": (lambda f: suite_run(f, "PARTS", "attempt", "unit").update(FAILED), "outcome_mismatch PARTS"),
    "a run at odds with itself": (
        lambda f: suite_run(f, "PARTS", "broken", "io").update(passed=True),
        "outcome_mismatch PARTS",
    ),
    "a run dropped": (lambda f: f.case("PARTS")["suite_runs"].pop(), "malformed_case PARTS"),
    "a harness's run": (lambda f: suite_run(f, "WHOLE", "broken", "harness").update(PASSED), "outcome_mismatch WHOLE"),
    "a stage against its suites": (
        lambda f: f.stage("PYTEST", "attempt").update(outcome="crashed"),
        "outcome_mismatch PYTEST",
    ),
    "a hidden suite shown": (
        lambda f: suite(f, "HELD", "hidden").update(suite(f, "HELD", "calls"), suite="hidden"),
        "member_only_content HELD",
    ),
    "a hidden suite's text": (lambda f: suite(f, "HELD", "hidden").update(code="assert 1"), "malformed_case HELD"),
    "a hidden suite's file": (lambda f: add_file(f, "HELD", "suite", "hidden", "test_x.py"), "malformed_case HELD"),
    "a hidden suite's check": (
        lambda f: replace(f.stage("HELD", "broken"), "stdout", '"calls"', '"hidden"'),
        "outcome_mismatch HELD",
    ),
    "a hidden suite's outcome": (
        lambda f: suite_run(f, "HELD", "broken", "hidden").update(outcome="timeout"),
        "outcome_mismatch HELD",
    ),
    "a withheld repair's file": (lambda f: add_file(f, "KEPT", "stage", "fixed", "rate.py"), "malformed_case KEPT"),
    "a public suite withheld": (
        lambda f: suite(f, "PARTS", "asserts").update(kind="withheld", code=""),
        "malformed_case PARTS",
    ),
    "the format": (lambda f: f.manifest.update(format_version=1), "schema_mismatch "),
}

# Edits that leave a row at one with itself. Each is of PARTS, and changes what a run gives.
QUIET_FORGERIES = {
    "test code": lambda f: replace(suite(f, "PARTS", "asserts"), "code", "18", "19"),
    "a test file": lambda f: replace(f.part("PARTS", "files", role="suite"), "text", "8", "9"),
    "an input": lambda f: replace(suite(f, "PARTS", "io"), "checks_json", '"8', '"9'),
    "a checker": lambda f: suite(f, "PARTS", "judged").update(checker="pass\n"),
    "a tolerance": lambda f: suite(f, "PARTS", "calls").update(tolerance_json="100.0"),
}


@pytest.fixture(scope="module")
def quiet_dataset(caseforge, tmp_path_factory):
    """One case, so that a replay is quick."""
    return build(caseforge, tmp_path_factory.mktemp("quiet"), [in_parts("PARTS")])


@pytest.fixture
def forger_of_suites(suites_dataset, tmp_path):
    return Forger(suites_dataset, tmp_path / "forged")


def test_the_forger_alone_changes_no_suite(forger_of_suites, suites_dataset, audit):
    flags = [
        "--expect",
        forger_of_suites.manifest["dataset_sha256"],
        "--records",
        suites_dataset.parent / "records.jsonl",
    ]
    unchecked = "\n".join(audit(forger_of_suites.publish(), *flags, "--replay", *WITH_PYTEST, code=0)["unchecked"])
    assert "`attempt` of HELD" in unchecked and "the withheld `fixed` of 1 case" in unchecked


@pytest.mark.parametrize("name", FORGERIES_OF_SUITES)
def test_a_forged_suite_is_found_from_the_folder_alone(name, forger_of_suites, audit, caseforge, tmp_path):
    edit, expected = FORGERIES_OF_SUITES[name]
    edit(forger_of_suites)
    result = audit(forger_of_suites.publish())
    assert any(re.fullmatch(expected, " ".join(finding)) for finding in found(result)), result["findings"]
    # The report still shows what it can.
    caseforge("report", forger_of_suites.folder, "--out", tmp_path / "report", code=1)


@pytest.mark.parametrize("name", QUIET_FORGERIES)
def test_the_records_and_a_replay_show_other_tests(name, quiet_dataset, tmp_path, audit):
    forger = Forger(quiet_dataset, tmp_path / "forged")
    QUIET_FORGERIES[name](forger)
    result = audit(forger.publish(), "--replay", "--records", quiet_dataset.parent / "records.jsonl")
    assert found(result) == {("record_mismatch", "PARTS"), ("replay_mismatch", "PARTS")}


def test_recorded_blocks_show_who_passes_a_hidden_suite(caseforge, tmp_path, audit):
    build(caseforge, tmp_path, [with_hidden_suite("HELD")])
    caseforge("verify", tmp_path / "records.jsonl", "--write", tmp_path / "saved")
    caseforge("build", tmp_path / "saved", "--out", tmp_path / "dataset")
    audit(tmp_path / "dataset", "--records", tmp_path / "saved", code=0)
    forger = Forger(tmp_path / "dataset", tmp_path / "forged")
    suite_run(forger, "HELD", "broken", "hidden").update(PASSED)
    assert found(audit(forger.publish(), "--records", tmp_path / "saved")) == {("record_mismatch", "HELD")}


def test_the_forger_alone_changes_nothing_that_counts(forger, audit):
    digest = forger.manifest["dataset_sha256"]
    assert audit(forger.publish(), "--expect", digest, code=0)["findings"] == []


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forgery_is_found_from_the_folder_alone(name, forger, audit):
    edit, expected = FORGERIES[name]
    edit(forger)
    result = audit(forger.publish())
    assert any(re.fullmatch(expected, " ".join(finding)) for finding in found(result)), result["findings"]
    assert "file_hash_mismatch" not in dict(found(result))
    assert all(finding["path"] and finding["message"] for finding in result["findings"])


def test_only_the_digest_or_the_records_show_edited_prose(forger, honest, audit):
    published = forger.manifest["dataset_sha256"]
    forger.case("A")["root_cause"] = "Something else."
    folder = forger.publish()
    assert any("--expect" in line for line in audit(folder, "--replay", code=0)["unchecked"])
    assert found(audit(folder, "--expect", published)) == {("unexpected_digest", "")}
    (finding,) = audit(folder, "--records", honest.parent / "records.jsonl")["findings"]
    assert (finding["reason"], finding["id"]) == ("record_mismatch", "A") and "root_cause" in finding["message"]


def test_only_a_replay_shows_invented_output(forger, honest, audit):
    stage = forger.stage("A", "broken")
    stage["stdout"] = "never printed\n" + stage["stdout"]
    forger.stage("B", "attempt").update(exit_code=2)
    folder = forger.publish()
    audit(folder, "--records", honest.parent / "records.jsonl", code=0)
    assert found(audit(folder, "--replay")) == {("replay_mismatch", "A"), ("replay_mismatch", "B")}


def test_only_the_digest_of_the_sums_pins_the_files_beside_the_tables(forger, honest, audit):
    published = forger.manifest["dataset_sha256"]
    forger.source("A")["line"] = 2
    folder = forger.publish()
    assert any("SHA256SUMS" in line for line in audit(folder, "--expect", published, code=0)["unchecked"])
    sums = sha256((honest / "SHA256SUMS").read_bytes())
    assert found(audit(folder, "--expect", sums)) == {("unexpected_digest", "")}
    assert found(audit(folder, "--records", honest.parent / "records.jsonl")) == {("sources_mismatch", "A")}


def test_the_records_show_a_case_that_was_dropped(forger, honest, audit):
    forger.drop("A")
    assert ("record_omitted", "A") in found(audit(forger.publish(), "--records", honest.parent / "records.jsonl"))


@pytest.mark.parametrize("reason, flags", [("malformed", []), ("unexpected_pass", ["--replay"])])
def test_the_records_show_a_sound_case_listed_as_rejected(reason, flags, caseforge, tmp_path, audit):
    doctored = record("B", implementations={"broken": program("B", 1)})
    dataset = build(caseforge, tmp_path, [record("A"), doctored], "--keep-going")
    true = tmp_path / "true/records.jsonl"
    build(caseforge, true.parent, [record("A"), record("B")])
    assert audit(dataset, "--records", tmp_path / "records.jsonl", *flags, code=0)["findings"] == []
    forger = Forger(dataset, tmp_path / "forged")
    forger.source("A")["file_sha256"] = sha256(true.read_bytes())
    forger.rejected[0]["reason"] = reason
    assert found(audit(forger.publish(), "--records", true, *flags)) == {("record_omitted", "B")}


def test_recorded_blocks_show_invented_results(caseforge, tmp_path, audit):
    build(caseforge, tmp_path, [record("A")])
    caseforge("verify", tmp_path / "records.jsonl", "--write", tmp_path / "saved")
    caseforge("build", tmp_path / "saved", "--out", tmp_path / "dataset")
    forger = Forger(tmp_path / "dataset", tmp_path / "forged")
    forger.stage("A", "broken").update(exit_code=2)
    assert found(audit(forger.publish(), "--records", tmp_path / "saved")) == {("record_mismatch", "A")}


def test_groups_must_follow_from_the_rows_where_nothing_is_withheld(caseforge, tmp_path, audit):
    dataset = build(caseforge, tmp_path, [record("A"), record("B")], "--splits", "train=1")
    forger = Forger(dataset, tmp_path / "forged")
    forger.case("B")["split_group"] = "A"
    assert ("group_mismatch", "B") in found(audit(forger.publish()))


def test_another_release_may_word_the_card_differently_but_not_load_other_files(forger, honest, tmp_path, audit):
    forger.manifest["caseforge_version"] = "99.0.0"
    forger.edit_text("README.md", "## Splits", "## The splits")
    assert any("README.md" in line for line in audit(forger.publish(), code=0)["unchecked"])
    forger.last_edits = [("README.md", "cases/test-", "cases/train-")]
    assert found(audit(forger.publish())) == {("description_mismatch", "")}


def test_a_small_parquet_file_that_unpacks_to_far_more_is_not_read_to_its_end(forger, audit):
    path = forger.publish() / "parquet/checks/train-00000-of-00001.parquet"
    row = {**forger.table("checks")[0], "name": "x" * 100_000}
    pq.write_table(pa.Table.from_pylist([row] * 500, forger.schemas["checks"]), path, compression="zstd")
    assert path.stat().st_size < 1 << 20
    assert any("far more than its JSONL" in finding["message"] for finding in audit(forger.folder)["findings"])


def counts_in_footer(data):
    footer = pq.read_metadata(pa.BufferReader(data))
    group = footer.row_group(0)
    return {"file": footer.num_rows, "group": group.num_rows, "column": group.column(0).num_values}


@pytest.mark.parametrize("lowered", [["file"], ["group"], ["column"], ["file", "group", "column"]], ids="+".join)
def test_a_parquet_footer_that_hides_a_row_from_other_readers(lowered, forger, audit):
    path = forger.publish() / "parquet/tasks/train-00000-of-00001.parquet"
    data = path.read_bytes()
    rows = counts_in_footer(data)["file"]
    footer_start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    # Thrift writes each count as the byte 0x16, and then as twice its value.
    for count in re.compile(re.escape(bytes([0x16, 2 * rows]))).finditer(data, footer_start):
        edited = data[: count.end() - 1] + bytes([2 * (rows - 1)]) + data[count.end() :]
        if any(counts_in_footer(edited)[name] < counts_in_footer(data)[name] for name in lowered):
            data = edited
    assert [name for name, count in counts_in_footer(data).items() if count < rows] == lowered
    path.write_bytes(data)
    forger.rehash_files()
    (finding,) = audit(forger.folder)["findings"]
    assert finding["reason"] == "damaged_file" and "its footer" in finding["message"]


def test_a_carriage_return_inside_a_line(forger, audit):
    forger.edit_text("jsonl/tasks/train-00000-of-00001.jsonl", '"id": ', '"id":\r')
    (finding,) = audit(forger.publish())["findings"]
    assert finding["reason"] == "damaged_file" and "carriage return" in finding["message"]
