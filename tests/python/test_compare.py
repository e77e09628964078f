"""`compare` on files of results. Its statistics are simulated in the unit tests."""

import json

import pytest
from small_records import build, record

COUNT = 12


def tasks_of(dataset):
    shards = sorted((dataset / "jsonl/tasks").glob("*.jsonl"))
    return [json.loads(line) for shard in shards for line in shard.read_text().splitlines()]


@pytest.fixture(scope="module")
def dataset(caseforge, tmp_path_factory):
    """Unrelated tasks in two splits and two categories."""
    records = [record(f"T{number:02}x", category=["even", "odd"][number % 2]) for number in range(COUNT)]
    return build(caseforge, tmp_path_factory.mktemp("compare"), records, "--splits", "one=1,two=1")


def results(dataset, marks, **fields):
    """A line for each mark: `+` passed, `-` failed, `u` unscorable. Each word is a task, and `.` is no answer."""
    sha256 = json.loads((dataset / "manifest.json").read_text())["dataset_sha256"]
    outcomes = {"+": "passed", "-": "failed", "u": "unscorable"}
    return [
        {"task": task["id"], "split": task["split"], "passed": mark == "+", "outcome": outcomes[mark]}
        | {"dataset_sha256": sha256, **fields}
        for task, word in zip(tasks_of(dataset), marks.split(), strict=False)
        for mark in word.strip(".")
    ]


@pytest.fixture
def compare(caseforge, dataset, tmp_path):
    """Each run is marks or lines. The finished process also has `json`."""

    def run(code=0, on=dataset, **runs):
        for name, lines in runs.items():
            lines = results(on, lines) if isinstance(lines, str) else lines
            (tmp_path / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
        done = caseforge("compare", on, *(f"{name}={tmp_path / name}" for name in runs), "--json", code=code)
        done.json = json.loads(done.stdout) if code == 0 else None
        return done

    return run


def test_it_compares_what_score_wrote(caseforge, dataset, tmp_path):
    rates = {}
    for name, right in [("old", 2), ("new", 9)]:
        answers = [
            {"id": task["id"], "completion": f"def solve(x):\n    return x + {int(number < right)}"}
            for number, task in enumerate(tasks_of(dataset)[:-1])
        ]
        (tmp_path / "answers.json").write_text(json.dumps(answers))
        done = caseforge("score", dataset, "--predictions", "answers.json", "--out", name, "--json", cwd=tmp_path)
        rates[name] = json.loads(done.stdout)["pass_at"]["1"]
    done = caseforge("compare", dataset, "old=old", "new=new", "--json", cwd=tmp_path)
    [pair] = json.loads(done.stdout)["pairs"]
    assert pair["difference"] == pytest.approx(rates["old"] - rates["new"])
    assert (pair["only_a"], pair["only_b"], pair["p_value"], pair["shown"]) == (0, 7, pytest.approx(2 / 2**7), True)
    assert pair["interval_95"][0] < pair["difference"] < pair["interval_95"][1] < 0
    assert "new is better than old, by 58.3 points" in done.stderr
    assert "old has no answer to 1 task, counted as failed" in done.stderr


def test_several_pairs_and_categories_are_corrected(compare):
    done = compare(a="+ " * 12, b="- " * 12, c="- " * 6 + "+ " * 6)
    found = [(it["a"] + it["b"], it["p_value_uncorrected"], it["p_value"], it["shown"]) for it in done.json["pairs"]]
    assert found == [("ab", 2**-11, 3 * 2**-11, True), ("ac", 2**-5, 2**-4, False), ("bc", 2**-5, 2**-4, False)]
    first = done.json["categories"]["even"][0]
    assert (first["tasks"], first["p_value"], first["detectable_difference"]) == (6, 6 * 2**-5, None)


def test_runs_that_never_disagree_are_not_proved_equal(compare):
    done = compare(a="+ - " * 6, b="+ - " * 6)
    [pair] = done.json["pairs"]
    assert (pair["difference"], pair["p_value"], pair["shown"]) == (0, 1, False)
    assert pair["interval_95"][1] == -pair["interval_95"][0] > 0.2
    assert "No difference is shown between a and b. These tasks could detect a difference of about" in done.stderr


def test_related_tasks_count_once(caseforge, compare, tmp_path):
    records = [record(f"T{number}x", family=f"family {number % 2}") for number in range(8)]
    related = build(caseforge, tmp_path / "related", records, "--splits", "test=1")
    done = compare(on=related, a="+ " * 8, b="- " * 8)
    [pair] = done.json["pairs"]
    assert (pair["groups"], pair["only_a"], pair["p_value"], pair["shown"]) == (2, 8, 0.5, False)
    assert "With 2 groups, these tasks could detect no difference of any size" in done.stderr


def test_only_what_every_run_could_answer_is_compared(compare, dataset):
    done = compare(a="u ++-- + + + + + + + + + +", b="+ - . + + +")
    assert (done.json["splits"], done.json["unscorable"]) == (["one"], [tasks_of(dataset)[0]["id"]])
    [pair] = done.json["pairs"]
    assert (pair["tasks"], pair["difference"], pair["only_a"]) == (5, pytest.approx(1.5 / 5), 2)
    assert "the comparison is on one alone" in done.stderr and "different numbers of samples" in done.stderr


def test_unlike_grading_and_older_results_are_warned_of(compare, dataset):
    a = results(dataset, "+ " * 12, suites={"base": True}, isolation="separate", dataset_sha256=None)
    b = results(dataset, "+ " * 12, suites={"base": True, "plus": True}, isolation="shared")
    said = compare(a=a, b=b).stderr
    for warning in ["results of a do not name their dataset", "different suites on 12 tasks", "different isolation"]:
        assert warning in said


@pytest.mark.parametrize(
    ("marks", "fields", "message"),
    [
        ("+", {"dataset_sha256": "0" * 64}, "b:1: this result is of a different dataset"),
        ("+", {"dataset_sha256": None, "task": "X"}, 'this one has no task "X"'),
        ("+", {"dataset_sha256": None, "split": "two"}, "in two, not in one"),
        ("+", {"passed": "yes"}, "this is not a result"),
        ("", {}, "no results in"),
        (". " * 11 + "+", {}, "no split is in every run: a has one; b has two"),
        ("u " * 6, {}, "no task could be scored"),
    ],
)
def test_results_that_cannot_be_compared_are_refused(compare, dataset, marks, fields, message):
    assert message in compare(a="+", b=results(dataset, marks, **fields), code=2).stderr


def test_it_needs_two_runs_with_their_own_names(caseforge, dataset):
    for runs, message in [(["a=x"], "two runs or more"), (["a=x", "a=y"], 'named "a"'), (["x", "y"], "give a name")]:
        assert message in caseforge("compare", dataset, *runs, code=2).stderr


def test_edited_or_joined_results_are_noticed(compare, dataset):
    marks = "+ " * COUNT
    assert "but the outcome" in compare(a=marks, b=results(dataset, marks, outcome="failed"), code=2).stderr
    assert "b numbers some samples twice" in compare(a=marks, b=results(dataset, marks, sample=0) * 2).stderr


def test_more_samples_detect_a_smaller_difference(compare):
    once, often = (compare(a=marks * COUNT, b=marks * COUNT).json["pairs"][0] for marks in ["+ ", "+++++----- "])
    assert often["detectable_difference"] < 0.6 * once["detectable_difference"]
