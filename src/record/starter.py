import json
import sys

N = 1


def solve(year: int) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


fixtures = [
    [("plain year", 2023, False), ("leap year", 2024, True), ("century", 1900, False), ("fourth century", 2000, True)],
    [("plain year", 1999, False), ("leap year", 1996, True), ("century", 2100, False), ("fourth century", 2400, True)],
]

observations = []
for label, argument, expected in fixtures[N - 1]:
    actual = solve(argument)
    observations.append({"check": label, "actual": actual, "expected": expected, "passed": actual == expected})
passed = all(observation["passed"] for observation in observations)
print(json.dumps({"observations": observations, "passed": passed}))
sys.exit(0 if passed else 1)
