MINUTES_PER_DAY = 24 * 60


def price(crossings: list[tuple[int, int]], window: int, daily_cap: int) -> list[int]:
    charges = []
    spent: dict[int, int] = {}
    opened = None
    for minute, fare in crossings:
        if opened is not None and minute - opened < window:
            charges.append(0)
            continue
        opened = minute
        day = minute // MINUTES_PER_DAY
        charge = min(fare, daily_cap - spent.get(day, 0))
        spent[day] = spent.get(day, 0) + charge
        charges.append(charge)
    return charges
