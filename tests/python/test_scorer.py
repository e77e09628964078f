"""What a `Scorer` answers."""

import pickle
import re
import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT
from scorer_cases import HALF_RIGHT, RIGHT, WRONG, held_until

from caseforge import Error, Scorer, UnscorableError


@pytest.fixture(scope="module")
def scorer(scorer_dataset, package_flags):
    with Scorer(scorer_dataset, **package_flags) as scorer:
        yield scorer


def said(content, role="assistant"):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    ("answer", "outcome", "checks_passed"),
    [
        (RIGHT, "passed", 2),
        (f"Voilà \u2028 🐍\n```python\n{RIGHT}```", "passed", 2),
        (HALF_RIGHT, "failed", 1),
        (WRONG, "failed", 0),
        ("def solve(x):\n    raise ValueError\n", "crashed", 0),
        ("", "crashed", 0),
        (None, "crashed", 0),
        ("half a character \ud83d and a \0", "crashed", 0),
    ],
    ids=["right", "chat", "half right", "wrong", "raises", "empty", "null", "not text"],
)
def test_an_answer_gets_its_grade(scorer, answer, outcome, checks_passed):
    result = scorer.grade("ADD-1", answer)
    assert (result.id, result.passed, result.outcome) == ("ADD-1", outcome == "passed", outcome)
    assert (result.checks_passed, result.checks_total) == (checks_passed, 2)
    assert result.details["isolation"] == "separate"
    assert pickle.loads(pickle.dumps(result)) == result


def test_results_are_in_the_order_of_the_answers_though_a_later_one_finishes_first(scorer):
    slow = "def solve(x):\n    import time\n    time.sleep(0.1)\n    return x + 1\n"
    results = scorer.grade_many(iter([("ADD-1", slow), ("ADD-2", WRONG), ("ADD-1", HALF_RIGHT)]))
    assert [(result.id, result.checks_passed) for result in results] == [("ADD-1", 2), ("ADD-2", 0), ("ADD-1", 1)]
    assert scorer.grade_many([]) == []


def test_a_batch_may_be_far_larger_than_the_pipes(scorer):
    answers = [f"def solve(x):\n    return x + {number % 2}  # {number} {'.' * 50_000}\n" for number in range(60)]
    results = scorer.grade_many(("ADD-1", answer) for answer in answers)
    assert [result.passed for result in results] == [False, True] * 30
    assert all(len(result.details["answer"]) > 50_000 for result in results)


def test_each_thread_gets_the_results_of_its_own_answers(scorer):
    def grade(number):
        return scorer.grade("ADD-1", f"def solve(x):\n    raise ValueError({number})\n").error

    with ThreadPoolExecutor(8) as pool:
        errors = list(pool.map(grade, range(40)))
    assert [re.search(r"ValueError: (\d+)", error)[1] for error in errors] == [str(number) for number in range(40)]


def test_reward_takes_what_trl_passes(scorer):
    columns = {"prompts": ["?"] * 3, "completion_ids": [[1]] * 3, "trainer_state": None, "split": ["train"] * 3}
    rewards = scorer.reward(completions=[RIGHT, HALF_RIGHT, WRONG], id=["ADD-1", "ADD-2", "ADD-1"], **columns)
    assert rewards == [1.0, 0.0, 0.0]
    assert all(type(reward) is float for reward in rewards)


def test_a_conversation_is_graded_on_the_last_thing_that_the_assistant_said(scorer):
    conversations = [
        [said(RIGHT)],
        [said(WRONG), said("It fails.", "tool"), said(RIGHT), said(WRONG, "tool")],
        [said([{"type": "image"}, {"type": "text", "text": RIGHT}])],
        [said(RIGHT), said(WRONG)],
        [said(RIGHT), said("Again.", "user"), said(None)],
        [said(RIGHT, "tool")],
        [],
    ]
    assert scorer.reward(conversations, ["ADD-1"] * 7) == [1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0]


def test_a_partial_reward_is_the_share_of_checks_passed(scorer_dataset, package_flags):
    with Scorer(scorer_dataset, partial=True, **package_flags) as scorer:
        assert scorer.reward([RIGHT, HALF_RIGHT, WRONG, ""], ["ADD-1"] * 4) == [1.0, 0.5, 0.0, 0.0]


@pytest.mark.parametrize(
    ("completions", "ids", "exception", "message"),
    [
        ([RIGHT, RIGHT], ["ADD-1", "ADD-9"], Error, "ADD-9"),
        ([RIGHT, RIGHT], ["ADD-1", "INSPECTS"], UnscorableError, "(?s)INSPECTS.*--isolation best"),
        ([""], ["INSPECTS"], UnscorableError, "INSPECTS"),
        ([RIGHT, RIGHT], ["ADD-1"], ValueError, "has 2 items"),
        ([RIGHT] * 5, "ADD-1", TypeError, "lists"),
        ([[101, 102]], ["ADD-1"], TypeError, "a text or a list of messages"),
    ],
)
def test_what_cannot_be_graded_is_an_exception_and_the_scorer_goes_on(scorer, completions, ids, exception, message):
    with pytest.raises(exception, match=message) as raised:
        scorer.reward(completions, ids)
    assert raised.type is exception
    assert scorer.grade("ADD-1", RIGHT).passed


def test_keywords_are_flags_of_the_server(scorer_dataset, package_flags, tmp_path):
    with Scorer(scorer_dataset, isolation="best", deadline=1, suites=["harness"], **package_flags) as scorer:
        assert scorer.grade("INSPECTS", RIGHT).details["isolation"] == "shared"
        assert scorer.grade("ADD-1", held_until(tmp_path / "never")).outcome == "timeout"


def test_a_server_that_cannot_start_says_why(scorer_dataset, package_flags, tmp_path):
    with pytest.raises(Error, match=f"^[^\n]*{tmp_path}"):
        Scorer(tmp_path / "nothing", **package_flags)
    with pytest.raises(Error, match="^unexpected argument '--dead-line"):
        Scorer(scorer_dataset, dead_line=1, **package_flags)


def test_the_verl_example_takes_what_verl_passes(scorer_dataset, binary, monkeypatch, tmp_path):
    monkeypatch.setenv("CASEFORGE", str(binary))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    example = runpy.run_path(str(ROOT / "examples/verl_reward.py"))

    def reward(answer):
        passed = {"data_source": "caseforge", "solution_str": answer, "ground_truth": "ADD-1", "extra_info": {}}
        return example["compute_score"](**passed, dataset=str(scorer_dataset), partial=True)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(reward, [RIGHT, HALF_RIGHT, WRONG])) == [1.0, 0.5, 0.0]
    [scorer] = example["_scorers"].values()
    scorer.close()
