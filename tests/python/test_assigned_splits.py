"""Official splits, assignments, filters, further links, and datasets as input."""

import json

import pytest
from small_records import record


class Project:
    def __init__(self, caseforge, folder):
        self.caseforge, self.folder = caseforge, folder

    def write(self, *records, name="records.jsonl"):
        (self.folder / name).write_text("".join(json.dumps(it) + "\n" for it in records))

    def run(self, *args, code=0):
        return self.caseforge(*args, code=code, cwd=self.folder)

    def build(self, *flags, paths=("records.jsonl",), out="dataset", code=0):
        done = self.run("build", *paths, "--out", out, *flags, code=code)
        if code == 0:
            self.run("audit", out, *(word for path in paths for word in ("--records", path)))
        return done

    def column(self, name="split", out="dataset"):
        rows = (json.loads(line) for path in (self.folder / out).glob("jsonl/cases/*") for line in path.open())
        return {row["id"]: row[name] for row in rows}

    def files(self, out="dataset"):
        return {path.name: path.read_bytes() for path in (self.folder / out).iterdir() if path.is_file()}


@pytest.fixture
def project(caseforge, tmp_path):
    return Project(caseforge, tmp_path)


def case(id, **fields):
    return record(id, stages=["fixed"], **fields)


def test_an_official_split_is_kept_or_else_warned_of_once(project):
    official = {f"C{number}": "test" if number < 7 else "train" for number in range(10)}
    project.write(*(case(id, split=split) for id, split in official.items()))
    assert project.build().stderr.count("--splits-from split") == 1
    assert "--resplit" in project.build("--splits-from", "split", code=2).stderr
    assert "warning: the field" not in project.build("--splits-from", "split", "--resplit").stderr
    assert project.column() == official
    assert 'splits-from "split"' in (project.folder / "dataset/splits.lock").read_text()
    assert "--splits test=1,train=1" in project.build("--splits-from", "split", "--folds", 2, out="b", code=2).stderr


def test_cuts_by_date_nest_and_the_rest_is_dealt_around_them(project):
    days = ["2025-10-1", "2025-06-01T00:00:00Z", "2025-5-31", *(f"2024-01-{day:02}" for day in range(1, 18))]
    project.write(*(case(f"C{number}", meta={"day": day}) for number, day in enumerate(days)))
    project.build("--assign", "validation:meta.day>=2025-01-01", "--assign", "test:meta.day>=2025-06-01")
    splits = project.column()
    assert [splits.pop(id) for id in ("C0", "C1", "C2")] == ["test", "test", "validation"]
    assert sorted(splits.values()) == ["train"] * 16 + ["validation"]


def test_a_group_is_never_divided(project):
    records = [case("A", split="train", family="x"), case("B", family=["x", "y"]), case("C", split="test", family="y")]
    project.write(*records, case("D", split="train"))
    error = project.build("--splits-from", "split", code=1).stderr
    assert 'C and B share the family "y", B and A share the family "x", and A is assigned to train' in error
    project.build("--splits-from", "split", "--keep-going")
    assert project.column() == {"B": "test", "C": "test", "D": "train"}
    first = project.files()
    assert json.loads(first["rejected.jsonl"])["reason"] == "split_conflict"
    project.build("--splits-from", "split", "--keep-going")
    assert project.files() == first
    project.build("--splits-from", "split", "--keep-going", "--splits", "test=1,train=1", out="reversed")
    assert project.column(out="reversed") == {"A": "train", "B": "train", "D": "train"}


def test_two_rules_on_one_record_disagree_too(project):
    project.write(case("A", category="held", year=2020), case("B", year=2021))
    flags = ["--assign", "train:year<2024", "--assign", "test:category=held"]
    assert "disagree" in project.build(*flags, code=1).stderr
    project.build(*flags, "--keep-going")
    assert project.column() == {"A": "test", "B": "train"}


def test_a_published_case_does_not_move_when_its_field_changes(project):
    project.write(case("A", split="train"), case("B", split="test"))
    project.build("--splits-from", "split")
    project.write(case("A", split="test"), case("B", split="test"))
    assert "the lock pins it" in project.build("--splits-from", "split", code=1).stderr


def test_a_filtered_record_links_and_does_not_run(project):
    failing = {**case("B", family=["x", "y"], level="10"), "implementations": {"fixed": "raise SystemExit(1)"}}
    project.write(case("A", family="x", level=2), failing, case("C", family="y", level="9"))
    done = project.build("--where", "level<10", "--json")
    assert project.column("split_group") == {"A": "A", "C": "A"}
    assert json.loads(done.stdout)["records"]["filtered"] == 1


def test_any_field_can_link_and_pins_its_values(project):
    project.write(*(case(f"C{number}", meta={"repo": f"Repo{number % 3}"}) for number in range(9)))
    project.build("--group-by", "meta.repo")
    assert sorted(set(project.column("split_group").values())) == ["C0", "C1", "C2"]
    before = project.column()
    project.write(*(case(f"N{number}", meta={"repo": f"repo{number}"}) for number in range(3)))
    project.build("--group-by", "meta.repo")
    assert project.column() == {f"N{number}": before[f"C{number}"] for number in range(3)}


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--group-by", "repo"], "did you mean `upstream.repo`"),
        (["--where", "colour=red"], "no record has the field `colour`"),
        (["--assign", "test:day>=2024-06-01"], 'records.jsonl:1: A: in `day`, the date "03/04/2024" is ambiguous'),
        (["--assign", "holdout:id=A"], "names none of the splits"),
    ],
)
def test_a_rule_that_cannot_be_applied_is_an_error(project, flags, message):
    project.write(case("A", upstream={"repo": "r"}, day="03/04/2024"))
    assert message in project.build(*flags, code=2).stderr


def test_the_values_of_withheld_fields_are_in_no_published_file(project):
    def secret(id, client):
        return case(id, upstream={"client": client}, member_only={"fields": ["upstream"]})

    project.write(secret("A", "acme"), secret("B", "acme"), secret("C", "zenith"), case("HUSH", visibility="member"))
    flags = ["--assign", "test:upstream.client=acme", "--group-by", "upstream.client", "--where", "id!=HUSH"]
    for _ in range(2):
        project.build(*flags)
    assert [project.column()[id] for id in "AB"] == ["test", "test"]
    assert not any(word in text for text in project.files().values() for word in (b"acme", b"zenith", b"HUSH"))
    unchecked = json.loads(project.run("audit", "dataset", "--json").stdout)["unchecked"]
    assert any("`upstream.client`" in item for item in unchecked)


def test_a_dataset_as_input_keeps_its_cases_splits_and_groups(project):
    bridge = case("HIDDEN", family=["x", "y"], visibility="member")
    project.write(
        *(case(f"C{n}", category=f"k{n % 2}") for n in range(8)), case("X", family="x"), case("Y", family="y"), bridge
    )
    project.build("--splits", "fit=1,held=1", "--seed", 5)
    project.build(paths=["dataset"], out="copy")
    assert project.column(out="copy") == project.column()
    assert project.column("content_sha256", "copy") == project.column("content_sha256")
    project.build("--where", "split=held", paths=["dataset"], out="held")
    assert project.column(out="held") == {id: it for id, it in project.column().items() if it == "held"}
    project.build("--resplit", "--folds", 9, paths=["dataset"], out="folds")
    assert project.column("split_group", "folds")["Y"] == "X"
    project.build("--assign", "held:category=k1", paths=["dataset"], out="told")
    assert all(project.column(out="told")[f"C{n}"] == "held" for n in (1, 3, 5, 7))
    assert "would be lost" in project.build(paths=["dataset"], code=2).stderr


def test_datasets_that_disagree_cannot_be_mixed_silently(project):
    project.write(case("A"), case("B"))
    project.build("--assign", "train:id=A", "--assign", "test:id=B", out="one")
    project.build("--assign", "test:id=A|B", out="two")
    assert "A is assigned to" in project.build(paths=["one", "two"], code=1).stderr


def test_a_changed_dataset_is_no_input(project):
    project.write(case("A"))
    project.build()
    with next((project.folder / "dataset/parquet/cases").iterdir()).open("ab") as file:
        file.write(b"x")
    assert "does not match its hash" in project.build(paths=["dataset"], out="copy", code=2).stderr


@pytest.mark.parametrize("old, new", [("test:category=held", "test:category=kept"), ("level<5", "level<1")])
def test_the_audit_holds_each_case_against_the_stated_rules(project, old, new):
    project.write(case("A", category="held", level=1), *(case(f"C{n}", category="kept", level=2) for n in range(5)))
    project.build("--assign", "test:category=held", "--where", "level<5")
    manifest = project.folder / "dataset/manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    findings = json.loads(project.run("audit", "dataset", "--json", code=1).stdout)["findings"]
    assert {"selection_mismatch", "lock_mismatch"} <= {finding["reason"] for finding in findings}


def test_training_is_cleared_of_what_links_to_a_test_case_that_is_filtered_out(project):
    project.write(case("A", split="train", family="x"), case("B", split="test", family="x"), case("C", split="train"))
    flags = ["--splits-from", "split", "--where", "split=train"]
    assert "B is assigned to test" in project.build(*flags, code=1).stderr
    project.build(*flags, "--keep-going")
    assert project.column() == {"C": "train"}


def test_new_records_join_a_dataset_by_the_field_that_it_was_grouped_by(project):
    project.write(case("A", repo="one"), case("B", repo="two"))
    project.build("--group-by", "repo")
    project.write(case("N", repo="two"), name="new.jsonl")
    project.build(paths=["dataset", "new.jsonl"], out="mixed")
    assert project.column("split_group", "mixed")["N"] == "B"


def test_a_filter_can_keep_a_derived_variant_alone(project):
    project.write(case("A", fixtures="[[(1, 2)], [(2, 3)], [(3, 4)]]"))
    project.build("--expand-variants", "--where", "variant=2")
    assert list(project.column()) == ["A.v2"]
