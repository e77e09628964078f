from tolls import price


def test_return_as_the_window_closes() -> None:
    assert price([(400, 425), (430, 425)], 30, 1700) == [425, 425]


def test_third_crossing_after_the_window() -> None:
    assert price([(400, 425), (420, 425), (437, 425)], 30, 1700) == [425, 0, 425]


def test_three_crossings_in_one_window() -> None:
    assert price([(400, 425), (405, 425), (421, 425)], 30, 1700) == [425, 0, 0]


def test_cap_reached_within_a_fare() -> None:
    assert price([(400, 425), (600, 425), (800, 425), (1000, 425)], 30, 875) == [425, 425, 25, 0]


def test_capped_evening_then_the_next_morning() -> None:
    assert price([(1000, 425), (1200, 425), (1840, 425)], 30, 475) == [425, 50, 425]


def test_crossing_at_midnight() -> None:
    assert price([(400, 425), (900, 425), (1440, 425)], 30, 500) == [425, 75, 425]
