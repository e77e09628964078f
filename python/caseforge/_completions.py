"""The text of a completion, in the forms that trainers give it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Union

Completion = Union[str, Sequence[Mapping[str, Any]], None]


def text_of(completion: Completion) -> str:
    """The completion itself, or of a conversation the last thing that the assistant said."""
    if completion is None:
        return ""
    if isinstance(completion, str):
        return completion
    if not _is_conversation(completion):
        raise TypeError(f"a completion is a text or a list of messages, not {completion!r:.80}")
    for message in reversed(completion):
        if message.get("role", "assistant") != "assistant":
            continue
        content = message.get("content") or ""
        if not isinstance(content, str):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        return content
    return ""


def _is_conversation(completion: object) -> bool:
    return isinstance(completion, Sequence) and all(isinstance(message, Mapping) for message in completion)
