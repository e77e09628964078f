"""Prints programs whose fixtures are random literals, with a record separator between them."""

import random
import sys

rng = random.Random(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
ATOMS = """0 -0 7 -7 1000 -1000 1000.0 1e3 0.0 -0.0 1.0 1 True False None 2.5 2.50 1e999 12345678901234567890 '' 'a'
'name' "name" 'a-b' "a-b" 'é,]' "it's" '(:'""".split()
RARE = ["0x10", "1_000", "1.", "007", "'\\n'", "b'x'", "'a' 'b'", "(1000)", "- 1", "2j", "1+1", "'''a'''", "{1}"]
REPORT = """
def parts(value):
    yield value
    if isinstance(value, (list, tuple, dict)):
        for inner in [*value, *(value.values() if isinstance(value, dict) else ())]:
            yield from parts(inner)
found = [*parts(cases), 1000, 2.5, -0.0, "a-b", "name", (), (1000,), (1, 1.0)]
print(ascii(cases), [next(i for i, a in enumerate(found) if a is b) for b in found])
raise SystemExit(0)
"""


def literal(depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(RARE if rng.random() < 0.005 else ATOMS)
    opener, closer = rng.choice(["[]", "()", "()", "{}"])
    items = [literal(depth - 1) for _ in range(rng.randrange(4))]
    if opener == "{":
        items = [f"{literal(0)}: {item}" for item in items]
    trailing = "," if items and rng.random() < (0.98 if len(items) == 1 else 0.2) else ""
    return opener + rng.choice([", ", ",", ",\n  "]).join(items) + trailing + closer


def program(damaged):
    text = "[" + ", ".join(literal(3) for _ in range(12)) + "]"
    if damaged:
        place = rng.randrange(1, len(text))
        text = text[:place] + rng.choice(["", *",:()[]{}'-# "]) + text[place + rng.randrange(2) :]
    return f"\ncases = {text}{REPORT}"


sys.stdout.buffer.write("\x1e".join(program(damaged=index % 3 == 0) for index in range(45)).encode())
