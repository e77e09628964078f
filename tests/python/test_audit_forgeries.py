"""Edits whose file hashes, row hashes, digest, card and lock checksum were all recomputed to hide them."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from forger import Forger, sha256
from small_records import build, program, record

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
