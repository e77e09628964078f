"""The Inspect AI example, run with the mock model."""

import json
import runpy
import sys

import inspect_ai
import pytest
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ModelOutput, ModelUsage, get_model


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_inspect_loads_the_tasks_of_format_2(suites_dataset):
    shards = sorted((suites_dataset / "jsonl/tasks").iterdir())
    loaded = [[it.id, it.input, it.target, it.metadata] for shard in shards for it in json_dataset(str(shard))]
    tasks = [task for shard in shards for task in lines(shard)]
    assert loaded == [[task[key] for key in ("id", "input", "target", "metadata")] for task in tasks]
    assert {"PARTS", "WHOLE"} <= {task["id"] for task in tasks}


def test_the_example_passes_a_model_s_answers_to_score(root, binary, example_dataset, tmp_path, monkeypatch):
    [shard] = (example_dataset / "jsonl/tasks").glob("train-*.jsonl")
    tasks = lines(shard)
    repairs = {task["input"]: task["target"] for task in tasks}
    assert any(repairs.values()) and not all(repairs.values())

    def reply(messages, *_):
        """The repair where the dataset shows it, and otherwise the broken code again."""
        prompt = messages[-1].text
        text = f"Here's the fix:\n\n```python\n{repairs[prompt]}```" if repairs[prompt] else prompt
        output = ModelOutput.from_content("mockllm", text)
        # Without this, the mock model would download a tokenizer.
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    evaluate = inspect_ai.eval
    monkeypatch.setattr(
        inspect_ai,
        "eval",
        lambda task, model, **rest: evaluate(task, model=get_model(model, custom_outputs=reply), **rest),
    )
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    options = ["--model", "mockllm/model", "--split", "train", "--epochs", 2, "--out", tmp_path, "--caseforge", binary]
    monkeypatch.setattr(sys, "argv", ["inspect_eval.py", *map(str, [example_dataset, *options])])
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(root / "examples/inspect_eval.py"), run_name="__main__")

    assert ended.value.code == 0
    results = sorted((line["id"], line["sample"], line["outcome"]) for line in lines(tmp_path / "results.jsonl"))
    outcomes = {task["id"]: "passed" if task["target"] else "failed" for task in tasks}
    assert results == sorted((id, sample, outcome) for id, outcome in outcomes.items() for sample in (0, 1))
