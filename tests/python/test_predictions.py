"""`score` reads answers from the files that harnesses write."""

import gzip
import json

import inspect_ai
import pandas
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from small_records import build, record

RIGHT = 'def solve(x):\n    """Adds one, "é"; no more."""\n    return x + 1\n'
WRONG = "def solve(x):\n    return x\n"
IDS = ["2", "10", "HumanEval/0", "a-b", "a.b"]


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def said(content, **rest):
    return {"role": "assistant", "content": content, **rest}


def openai(id, body, status=200):
    return {"id": "batch_req_1", "custom_id": id, "response": {"status_code": status, "body": body}, "error": None}


def anthropic(id, content, stop_reason="end_turn"):
    return {"custom_id": id, "result": {"type": "succeeded", "message": said(content, stop_reason=stop_reason)}}


@pytest.fixture(scope="module")
def dataset(caseforge, tmp_path_factory):
    records = [record(f"salt{number}x") | {"id": id} for number, id in enumerate(IDS)]
    return build(caseforge, tmp_path_factory.mktemp("predictions"), records, "--splits", "test=1")


@pytest.fixture
def score(caseforge, dataset, tmp_path):
    """Scores a file, or a text. The finished process also has `totals`, `lines` and `grades`."""

    def run(predictions, *flags, name="answers.jsonl", code=0):
        if isinstance(predictions, str):
            (tmp_path / name).write_bytes(predictions.encode())
            predictions = tmp_path / name
        out = tmp_path / "results.jsonl"
        done = caseforge("score", dataset, "--predictions", predictions, "--out", out, "--json", *flags, code=code)
        if code == 0:
            done.totals = json.loads(done.stdout)
            done.lines = [json.loads(line) for line in out.read_text().splitlines()]
            done.grades = [(line["task"], line["passed"]) for line in done.lines]
        return done

    return run


def test_each_layout_of_a_row_gives_its_replies(score):
    thought = {"type": "thinking", "thinking": f"```python\n{WRONG}```"}
    fenced = [{"type": "text", "text": "Here:"}, {"type": "text", "text": f"```python\n{RIGHT}```"}]
    output = [{"type": "reasoning"}, said([{"type": "output_text", "text": RIGHT}], type="message")]
    chat = [{"role": "user", "content": "Fix it."}, said(WRONG), {"role": "user", "content": "No."}, said(RIGHT)]
    rows = [
        (openai("2", {"choices": [{"message": said(RIGHT)}, {"message": said(WRONG)}]}), [True, False]),
        (openai("2", {"choices": [{"text": RIGHT}]}), [True]),
        (openai("2", {"error": None, "output": output}), [True]),
        (anthropic("2", [thought, *fenced]), [True]),
        (anthropic("2", [fenced[0], {"type": "server_tool_use"}, {"type": "text", "text": RIGHT}]), [True]),
        ({"id": 2, "messages": chat}, [True]),
        ({"id": 2, "completion": [said(RIGHT)]}, [True]),
        ({"question_id": "2", "output_list": [WRONG, WRONG], "code_list": [WRONG, RIGHT]}, [False, True]),
        ({"id": 2, "completion": WRONG, "solution": RIGHT}, [False]),
        ({"doc": {"task_id": 2}, "resps": [[RIGHT, WRONG]], "filtered_resps": [RIGHT]}, [True]),
    ]
    done = score(jsonl(*(row for row, _ in rows)))
    expected = [(line, passed) for line, (_, grades) in enumerate(rows, 1) for passed in grades]
    assert [(line["line"], line["passed"]) for line in done.lines] == expected
    for choice in ["`completion` is scored", "`code_list` is scored", "--map answer=resps"]:
        assert choice in done.stderr
    assert done.totals["incomplete_replies"] == []


def test_requests_without_an_answer_are_named_and_fail(score):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    rows = [
        ({"custom_id": "2", "response": None, "error": {"code": "batch_expired", "message": "Late"}}, "request_failed"),
        (openai("2", {"error": {"message": "Slow down"}}, 429), "request_failed"),
        ({"custom_id": "2", "result": {"type": "errored", "error": overloaded}}, "request_failed"),
        ({"custom_id": "2", "result": {"type": "expired"}}, "request_failed"),
        (openai("2", {"choices": [{"message": said(None, refusal="I cannot.")}]}), "refused"),
        (anthropic("2", [], "refusal"), "refused"),
        ({"id": "2", "messages": [said(RIGHT), {"role": "user", "content": "No."}], "error": "429"}, "request_failed"),
        ({"id": "2", "completion": " \n"}, "empty"),
        ({"id": "2", "completion": []}, "empty"),
        ({"id": "2", "messages": [{"role": "user", "content": RIGHT}]}, "empty"),
        (anthropic("2", [{"type": "text", "text": RIGHT}], "max_tokens"), "token_limit"),
    ]
    done = score(jsonl(*(row for row, _ in rows)))
    assert [reply["reason"] for reply in done.totals["incomplete_replies"]] == [reason for _, reason in rows]
    assert done.grades == [("2", False)] * 10 + [("2", True)]
    assert done.lines[2]["error"] == "the request failed: Overloaded (overloaded_error)"
    assert "the request failed in 5 of 11 samples, counted as failed: 2 (line 1)" in done.stderr


def test_the_benchmark_s_own_solution_is_not_taken_for_the_model_s(score):
    rows = [{"id": 2, "solution": RIGHT, "completion": WRONG}, {"id": 10, "solution": RIGHT, "error": "timeout"}]
    for text in [jsonl(*rows), jsonl(*rows[::-1])]:
        assert "--map answer=completion" in score(text, code=2).stderr
        done = score(text, "--map", "answer=completion")
        assert done.totals["passed"] == 0 and "the request failed: timeout" in done.stderr
    assert "--map answer=response" in score(jsonl({"id": 2, "solution": RIGHT, "response": WRONG})).stderr


def test_evalplus_results_are_read_with_their_own_ids(score, tmp_path):
    runs = {"Mbpp/2": [RIGHT, WRONG], "Mbpp/10": [RIGHT]}
    results = {id: [{"task_id": id, "solution": it, "base_status": "pass"} for it in runs[id]] for id in runs}
    path = tmp_path / "eval_results.json.gz"
    path.write_bytes(gzip.compress(json.dumps({"date": "", "hash": "", "eval": results}).encode()))
    assert score(path).grades == [("2", True), ("2", False), ("10", True)]


def test_ids_may_be_spelt_as_other_tools_do(score):
    ids = ["HumanEval_0", "Python/0", "humaneval-0-sample-3", "a.b", "HumanEval/2", "0", "0"]
    done = score(jsonl(*({"id": id, "completion": RIGHT} for id in ids)), "--ignore-unknown")
    assert [line["task"] for line in done.lines] == ["HumanEval/0"] * 3 + ["a.b"]
    assert done.totals["ignored"] == 3 and "ignored 3 samples of 2 ids" in done.stderr


def test_lists_without_ids_go_by_the_numbers_in_the_ids(score):
    done = score(json.dumps([[RIGHT] * 120, [WRONG], [RIGHT], [WRONG], [RIGHT]]), name="generations.json")
    assert list(dict(done.grades).items()) == list(zip(IDS, [True, False, True, False, True], strict=True))
    assert "by position, from 2 to a.b" in done.stderr


def test_map_follows_dotted_paths(score):
    rows = [{"meta": {"n": 2}, "out": [{"text": WRONG}, {"text": RIGHT}]}, {"meta": {"n": 10}, "out": None}]
    assert score(jsonl(*rows), "--map", "id=meta.n,answer=out.-1.text").grades == [("2", True), ("10", False)]
    wrapped = json.dumps({"model": "m", "rows": rows[:1]})
    assert score(wrapped, "--map", "id=meta.n,answer=out.text").grades == [("2", False), ("2", True)]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "excel.csv", "a.parquet"])
def test_tables_are_read_as_pandas_writes_them(score, tmp_path, name):
    table = pandas.DataFrame({"task_id": [2, 10, 2], "completion": [RIGHT, WRONG, None], "at": pandas.Timestamp(0)})
    options = {"a.tsv": {"sep": "\t"}, "excel.csv": {"sep": ";", "encoding": "utf-8-sig", "lineterminator": "\r\n"}}
    if name.endswith(".parquet"):
        table.to_parquet(tmp_path / name)
    else:
        table.to_csv(tmp_path / name, index=name != "excel.csv", **options.get(name, {}))
    done = score(tmp_path / name)
    assert done.grades == [("2", True), ("10", False), ("2", False)]
    assert RIGHT.strip() in done.lines[0]["answer"]


def test_a_retyped_table_keeps_its_meaning_and_its_lines(score):
    done = score(f'Task ID,Completion\r\n2.0,"{WRONG}"\r\n,\r\n10,\r\n', name="a.csv")
    assert [(line["task"], line["line"]) for line in done.lines] == [("2", 2), ("10", 6)]


@pytest.mark.parametrize("log_format", ["json", "eval"])
def test_inspect_logs_are_read_as_inspect_writes_them(score, tmp_path, monkeypatch, log_format):
    def reply(messages, *_):
        if messages[-1].text == "fail":
            raise RuntimeError("overloaded")
        output = ModelOutput.from_content("mockllm", messages[-1].text)
        # Without this, the mock model would download a tokenizer.
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    samples = [Sample(RIGHT + "#" * 200, id="HumanEval/0"), Sample(WRONG, id=2), Sample("fail", id=10)]
    model = get_model("mockllm/model", custom_outputs=reply)
    options = {"log_format": log_format, "log_dir": str(tmp_path / "logs"), "display": "none", "fail_on_error": False}
    inspect_ai.eval(inspect_ai.Task(dataset=samples), model=model, epochs=2, **options)
    [log] = (tmp_path / "logs").glob(f"*.{log_format}")
    done = score(log)
    assert sorted(done.grades) == sorted([("HumanEval/0", True), ("2", False), ("10", False)] * 2)
    assert [(it["id"], it["reason"]) for it in done.totals["incomplete_replies"]] == [("10", "request_failed")] * 2


@pytest.mark.parametrize(
    ("name", "text", "flags", "message"),
    [
        ("a.jsonl", jsonl({"id": "A_B", "completion": ""}), ["--ignore-unknown"], 'could mean "a-b" or "a.b"'),
        ("a.jsonl", jsonl({"id": 10, "task_id": "Mbpp/2", "completion": ""}), [], "names two tasks"),
        ("a.jsonl", jsonl({"id": "X", "completion": ""}), ["--ignore-unknown"], "1 id with no task"),
        ("a.jsonl", jsonl({"custom_id": "2", "body": {"messages": []}}), [], "a request of a batch, not its result"),
        ("a.jsonl", jsonl({"id": 2, "out": {"txt": ""}}), ["--map", "answer=out.text"], "the keys are txt"),
        ("a.jsonl", "", ["--map", "completion=out"], "--map takes `id` and `answer`"),
        ("a.json", json.dumps([[RIGHT], [RIGHT]]), [], "2 lists of answers cannot be matched by position to 5"),
        ("a.json", json.dumps({"task_id": {"0": 2}, "completion": {"0": ""}}), [], 'orient="records"'),
        ("a.json", json.dumps({"eval": {"2": {"nfiles": 1}}}), [], "hold no code"),
        ("a.json", json.dumps({"version": 2, "eval": {"task": "t"}}), [], "holds no samples"),
        ("a.eval", "PK\x03\x04 and no more", [], "damaged or cut off"),
        ("a.csv", 'id,completion\n2,pass\n10,"def solve(x):\n', [], "a.csv:3: a quote in this row never closes"),
        ("a.csv", "My run\nid,completion\n2,pass\n", [], "the header must be the first line"),
        ("a.csv", "id,completion\n2,f(a, b)\n", [], "a.csv:2: this row has 3 fields"),
        ("a.csv", "id,completion\n2,\"['a', 'b']\"\n", [], "a list as Python prints it"),
    ],
)
def test_what_cannot_be_read_surely_is_refused(score, name, text, flags, message):
    assert message in score(text, *flags, name=name, code=2).stderr
