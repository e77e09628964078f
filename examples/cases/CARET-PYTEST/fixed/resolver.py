from __future__ import annotations

from versions import ceiling, parse


def resolve(published: list[str], base: str) -> str | None:
    lowest = parse(base)
    allowed = [version for version in published if lowest <= parse(version) < ceiling(lowest)]
    if not allowed:
        return None
    return max(allowed, key=parse)
