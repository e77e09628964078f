"""Holds results against expected values, in a process that runs nothing of the code under test."""

from __future__ import annotations

import sys
from typing import NoReturn

from channel import Channel
from literals import DIGEST_MARK, digest, is_close, read_literal


def verdict(actual: str, expected: str, tolerance: float) -> bool | None:
    """`None` if `expected` is no literal."""
    try:
        wanted = None if expected.startswith(DIGEST_MARK) else read_literal(expected)
    except (SyntaxError, ValueError, TypeError):
        return None
    try:
        if actual.startswith(DIGEST_MARK):
            return actual == (expected if expected.startswith(DIGEST_MARK) else digest(wanted))
        found = read_literal(actual)
        return digest(found) == expected if expected.startswith(DIGEST_MARK) else is_close(found, wanted, tolerance)
    except Exception:
        return False


def main(_: str) -> NoReturn:
    channel = Channel()
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    channel.finish([verdict(actual, expected, channel.job["tolerance"]) for actual, expected in channel.job["pairs"]])
