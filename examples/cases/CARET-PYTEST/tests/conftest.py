from pathlib import Path

import pytest


@pytest.fixture
def published() -> list[str]:
    return Path("releases.txt").read_text().split()
