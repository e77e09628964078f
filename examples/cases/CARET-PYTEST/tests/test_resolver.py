import pytest
from resolver import resolve
from versions import ceiling, parse


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        pytest.param("4.0.0", "4.0.0", id="only the base itself"),
        pytest.param("3.1.0", "3.14.0", id="two-digit minor"),
        pytest.param("2.0.0", "2.7.5", id="older minor with a two-digit patch"),
        pytest.param("0.6.5", "0.6.7", id="major zero"),
        pytest.param("0.0.5", "0.0.5", id="major and minor zero"),
    ],
)
def test_highest_allowed_release(published: list[str], base: str, expected: str) -> None:
    assert resolve(published, base) == expected


def test_only_older_releases(published: list[str]) -> None:
    assert resolve(published, "4.0.1") is None


def test_ceiling_is_the_next_major() -> None:
    assert ceiling(parse("1.2.3")) == (2, 0, 0)
