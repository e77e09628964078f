"""Finds the caseforge program, and writes its command line."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Union

from ._errors import Error

StrPath = Union[str, "os.PathLike[str]"]


def find_program(named: StrPath | None = None) -> str:
    """The program that the caller or $CASEFORGE names, else the one installed with this package, else PATH's."""
    named = named or os.environ.get("CASEFORGE")
    if named:
        found = shutil.which(named)
        if found is None:
            raise Error(f"{os.fspath(named)} is not a program\nhint: correct `program` or $CASEFORGE")
        return os.path.abspath(found)
    for path in _installed_places():
        if path.is_file():
            return str(path)
    found = shutil.which("caseforge")
    if found is None:
        raise Error("cannot find the caseforge program\nhint: install the wheel, or set $CASEFORGE to its path")
    return os.path.abspath(found)


def _installed_places() -> Iterator[Path]:
    # Imported late because it takes longer than the rest of the package.
    from importlib import metadata

    site = Path(__file__).absolute().parent.parent
    for distribution in metadata.distributions(name="caseforge", path=[str(site)]):
        # `pip install --target` moves the program here after it has listed the files.
        yield site / "bin/caseforge"
        for file in distribution.files or []:
            if file.name == "caseforge":
                yield site / file


def arguments(command: str, paths: Iterable[StrPath], flags: Mapping[str, object]) -> list[str]:
    """`keep_going=True` is `--keep-going` and `jobs=2` is `--jobs=2`. A list repeats its flag."""
    words = [command]
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            words.append(flag)
        elif isinstance(value, (list, tuple)):
            words.extend(f"{flag}={_text(item)}" for item in value)
        else:
            words.append(f"{flag}={_text(value)}")
    return [*words, "--", *map(_text, paths)]


def _text(value: object) -> str:
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
