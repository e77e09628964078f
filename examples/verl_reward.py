"""A reward function for verl. Each row's `reward_model.ground_truth` is the id of its task.

reward.custom_reward_function.path=examples/verl_reward.py
+reward.custom_reward_function.reward_kwargs.dataset=/data/dataset
"""

from __future__ import annotations

import threading

import caseforge

# verl calls from many threads. They share one scorer, since each scorer has a server that takes time to start.
_scorers: dict[tuple[str, bool], caseforge.Scorer] = {}
_lock = threading.Lock()


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: str,
    extra_info: object = None,
    *,
    dataset: str,
    partial: bool = False,
    **other_arguments: object,
) -> float:
    with _lock:
        if (dataset, partial) not in _scorers:
            _scorers[dataset, partial] = caseforge.Scorer(dataset, partial=partial)
        scorer = _scorers[dataset, partial]
    [reward] = scorer.reward(completions=[solution_str], id=[ground_truth])
    return reward
