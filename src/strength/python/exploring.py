"""Makes new inputs from those that a case's checks pass, and gives each the result of `fixed`."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import Any, NamedTuple, NoReturn

from changes import CHANGES
from channel import Channel
from domains import Records
from drawing import Draw, leaves
from literals import literal, read_literal
from properties import freedom_in
from reference import Reference, Result, constants_in, is_ordinary
from variety import features, ranked

# All budgets count work and not time, so that every machine makes the same inputs.
MOST_DRAWS, MOST_INPUTS, MOST_LINES_IN_ALL = 6000, 1200, 3_000_000
MOST_LINES_OF_KNOWN_CALL, MOST_LINES_OF_NEW_CALL = 300_000, 20_000
LONGEST_ARGUMENTS, LONGEST_RESULT = 1000, 2000
RANKED = 200
MOST_LARGE_DRAWS, MOST_LINES_OF_LARGE_CALL, LARGE_KEPT = 150, 1000, 8


class Skip(Exception):
    """Says why the case can get no checks."""


class Found(NamedTuple):
    arguments: str
    result: Result
    features: set[Hashable]


class Explorer:
    def __init__(self, reference: Reference, job: dict[str, Any]) -> None:
        self.reference = reference
        self.known = self.replay(job["calls"])
        self.precondition = self.usable_precondition(job["precondition"]) if job["precondition"] else None
        self.other_versions = [reference.with_other_choices(breaks_ties=False)]
        # If a known result depends on how a tie is broken, the checks have settled that.
        other = reference.with_other_choices(breaks_ties=True)
        if all(self.agrees(other, text, result) for text, result in self.known.items()):
            self.other_versions.append(other)
        reference.most_lines, reference.lines_run = MOST_LINES_OF_NEW_CALL, 0

        self.draw = Draw(job["seed"])
        self.draw.start(
            constants_in(job["public_code"]), job["contract"], has_precondition=self.precondition is not None
        )
        self.parents = [read_literal(text) for text in self.known]
        counts = sorted(set(map(len, self.parents)) - {0})
        if not counts:
            raise Skip("its checks pass no arguments")
        self.domains = {count: Records(self.draw, [it for it in self.parents if len(it) == count]) for count in counts}
        self.parents = [it for it in self.parents if it]
        self.texts_tried = set(self.known)
        self.result_types = {type(result.value) for result in self.known.values()}
        returns = (it for tree in reference.trees for it in ast.walk(tree) if isinstance(it, ast.Return))
        self.returns_none = any(it.value and ast.unparse(it.value) == "None" for it in returns)

    def replay(self, calls: list[list[str]]) -> dict[str, Result]:
        """Backwards, so that a result which depends on an earlier call shows."""
        self.reference.most_lines = MOST_LINES_OF_KNOWN_CALL
        known = {}
        for arguments, expected in reversed(calls):
            if self.reference.lines_run > MOST_LINES_IN_ALL:
                break
            if result := self.reference.call(self.reference.function, arguments):
                if result.text != expected and expected:
                    raise Skip("a result depends on more than the arguments: on earlier calls, the tests or chance")
                known[arguments] = result
        if not known:
            raise Skip("apart from its tests, `fixed` raises or is slow on every call that they make")
        if all(result.value is None for result in known.values()):
            raise Skip("the entry point returns nothing, so its checks look at something else")
        return dict(reversed(known.items()))

    def usable_precondition(self, statements: str) -> Any:
        try:
            precondition = self.reference.precondition(statements)
        except (SyntaxError, ValueError, TypeError) as error:
            raise Skip(f"its `precondition` cannot be used: {error}") from error
        if not any(self.reference.call(precondition, text) for text in self.known):
            raise Skip("its `precondition` raises on every input of its own checks")
        return precondition

    def agrees(self, function: Any, text: str, result: Result) -> bool:
        other = function and self.reference.call(function, text)
        return function is None or bool(other and other.text == result.text)

    def new_arguments(self) -> Any:
        draw = self.draw
        arguments = draw.choice(self.parents)
        domain = self.domains[len(arguments)]
        draw.nearby = list(leaves(arguments))[:50]
        if draw.chance(0.15):
            arguments = domain.fresh()
        else:
            for _ in range(draw.length(1, 4)):
                arguments = domain.varied(arguments)
        return arguments

    def tried(self, arguments: Any) -> Found | None:
        """`None` for arguments that are not new, or whose result cannot be expected of every right answer."""
        if not self.domains[len(arguments)].admits(arguments) or not is_ordinary(arguments):
            return None
        text = literal(arguments)
        if text in self.texts_tried or len(text) > LONGEST_ARGUMENTS:
            return None
        self.texts_tried.add(text)
        if self.precondition and not self.reference.call(self.precondition, text):
            return None
        result = self.reference.call(self.reference.function, text)
        if not result or len(result.text) > LONGEST_RESULT or not is_ordinary(result.value):
            return None
        if self.is_refusal(result.value):
            return None
        if not all(self.agrees(it, text, result) for it in self.other_versions):
            return None
        return Found(text, result, features(arguments, result.value, result.arcs))

    def is_refusal(self, value: Any) -> bool:
        """Whether the result suggests that the code was not written for the input, as when it falls off its end."""
        if self.precondition:
            return value is None and type(None) not in self.result_types and not self.returns_none
        if type(value) not in (int, float):
            return type(value) not in self.result_types
        numbers = [it.value for it in self.known.values() if type(it.value) in (int, float)]
        return not numbers or value == -1 and min(numbers) >= 0

    def explore(self) -> list[Found]:
        """An input that does something new is varied further."""
        all_found: list[Found] = []
        seen: set[Hashable] = set()
        for _ in range(MOST_DRAWS):
            if len(all_found) == MOST_INPUTS or self.reference.lines_run > MOST_LINES_IN_ALL:
                break
            arguments = self.new_arguments()
            if found := self.tried(arguments):
                all_found.append(found)
                if not found.features <= seen:
                    seen |= found.features
                    self.parents.append(arguments)
        return all_found

    def explore_large(self) -> list[Found]:
        """Only where the work of `fixed` grows with the input and stays small, so that a slower method can keep up."""
        self.reference.most_lines, self.draw.is_large = MOST_LINES_OF_LARGE_CALL, True
        usual_lines = max(result.lines_run for result in self.known.values())
        parents = self.draw.choices(self.parents, k=MOST_LARGE_DRAWS)
        all_found = (self.tried(self.domains[len(it)].enlarged(it)) for it in parents)
        return [found for found in all_found if found and found.result.lines_run > usual_lines]


def best_first(all_found: list[Found], count: int) -> list[Found]:
    order = ranked([(found.arguments, found.features) for found in all_found], count)
    return [all_found[at] for at in order + sorted(set(range(len(all_found))) - set(order))]


def explored(channel: Channel) -> dict[str, Any]:
    job, reference = channel.job, Reference(channel)
    functions = [it.name for tree in reference.trees for it in tree.body if isinstance(it, ast.FunctionDef)]
    if not job["has_checker"] and (reason := freedom_in(job["tests"], job["entry_point"], functions)):
        raise Skip(f"new checks could not compare as its own do: {reason}")
    explorer = Explorer(reference, job)
    usual = best_first(explorer.explore(), RANKED)
    all_found = best_first(explorer.explore_large(), LARGE_KEPT)[:LARGE_KEPT] + usual

    def is_altered(name: str, results: list[Result]) -> bool:
        return any(repr(CHANGES[name](result.value)) != repr(result.value) for result in results)

    known, new = list(explorer.known.values()), [found.result for found in all_found]
    return {
        "calls": [(found.arguments, found.result.text, found.result.lines_run) for found in all_found],
        "changes": [name for name in CHANGES if is_altered(name, known)],
        "is_order_unknown": is_altered("order", new) and not is_altered("order", known),
        "has_floats": any(type(it) is float for result in new for it in leaves(result.value)),
    }


def main(_: str) -> NoReturn:
    channel = Channel()
    try:
        channel.finish({"Ok": explored(channel)})
    except Skip as reason:
        channel.finish({"Err": str(reason)})
    except BaseException as error:
        channel.crash(error)
