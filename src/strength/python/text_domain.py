"""The texts that one place in the input may have."""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Callable
from typing import Any

from drawing import Draw, edited, holds, is_closed

CLASSES = {"a": string.ascii_lowercase, "A": string.ascii_uppercase, "0": string.digits}
CLASS_OF = {character: name for name, members in CLASSES.items() for character in members}
PUNCTUATION = " .,!?-_'"
# With fewer distinct characters of a class than this, the others may well be invalid, as in DNA or in binary.
OPEN_CLASS_EVIDENCE = 6
PIECE = re.compile(r"[^\W_]+|.", re.DOTALL)


def classes_in(text: str) -> str:
    return "".join(CLASS_OF.get(character, character) for character in text)


def outline(text: str) -> str:
    return "".join(name for name, _ in itertools.groupby(classes_in(text)))


def neighbours(text: str) -> set[tuple[str, str]]:
    """Which kinds of character follow each other, start the text and end it. Letters count as one kind."""
    kinds = ["start", *classes_in(text).replace("A", "a"), "end"]
    return set(zip(kinds, kinds[1:]))


def is_balanced(text: str) -> bool:
    brackets, before = re.sub(r"[^][(){}]", "", text), ""
    while brackets != before:
        brackets, before = re.sub(r"\(\)|\[\]|\{\}", "", brackets), brackets
    return not brackets


TEXT_RULES: list[Callable[[str], object]] = [
    is_balanced,
    lambda text: [float(text)],
    lambda text: all(is_balanced(word) for word in text.split()),
    lambda text: not re.search(r"(?<![\d.])0\d", text),
]
# If one of these is the same for all known texts, it stays so.
TEXT_MEASURES: list[Callable[[str], object]] = [
    outline,
    len,
    lambda text: re.sub(r"[^\W_]", "", text),
    lambda text: re.sub(r"[^\W_]", "a", text),
]


def numbers_in(text: str) -> list[int]:
    return [int(digits[:18]) for digits in re.findall("[0-9]+", text)]


def ranges_of_fields(known: list[str]) -> list[Callable[[str], object]]:
    """In texts of one pattern with several numbers, such as times and dates, each number has a range of its own."""
    fields = list(zip(*map(numbers_in, known)))
    if len(set(map(outline, known))) > 1 or len(fields) < 2:
        return []
    ranges = [range(min(it) if min(it) > 31 else min(*it, 1), max(it) + 1) for it in fields]
    return [lambda text: all(number in valid for number, valid in zip(numbers_in(text), ranges))]


class Texts:
    def __init__(self, draw: Draw, known: list[str]) -> None:
        self.draw, self.known = draw, known
        self.longest = max(2 * max(map(len, known)), 12)
        self.characters = "".join(known) or "a"
        self.pieces = [piece for text in known for piece in PIECE.findall(text)] or ["a"]
        self.constants = [it for it in draw.constants if type(it) is str and it]
        self.alphabet = set(self.characters)
        for members in CLASSES.values():
            seen = [it for it in self.characters if it in members]
            is_small_alphabet = is_closed(seen) and 3 * len(set(seen)) < len(members)
            if draw.is_free or len(set(seen)) >= OPEN_CLASS_EVIDENCE and not is_small_alphabet:
                self.alphabet.update(members)
        if draw.is_free:
            self.alphabet.update(PUNCTUATION, *self.constants)
        self.by_class = {name: sorted(self.alphabet & set(members)) for name, members in CLASSES.items()}
        self.by_class["other"] = sorted(self.alphabet - set(CLASS_OF))
        self.rules = [] if draw.is_free else self.learn_rules()

    def learn_rules(self) -> list[Callable[[str], object]]:
        known = self.known
        rules = [rule for rule in TEXT_RULES if all(holds(rule, text) for text in known)]
        for measure in TEXT_MEASURES:
            if len(seen := set(map(measure, known))) == 1:
                rules.append(lambda text, measure=measure, seen=seen: measure(text) in seen)  # type: ignore[misc]
        rules += ranges_of_fields(known)
        seen_neighbours = {pair for text in known for pair in neighbours(text)}
        rules.append(lambda text: neighbours(text) <= seen_neighbours)
        words = [piece for piece in self.pieces if piece.isalpha()]
        # The code names most of them, so they are its commands or its keys.
        is_named = 2 * len(set(words) & set(self.constants)) > len(set(words))
        if words and (is_named or is_closed(words) and len(words[0]) > 1):
            vocabulary = {*words, *(self.constants if is_named else [])}
            rules.append(lambda text: all(it in vocabulary for it in PIECE.findall(text) if it.isalpha()))
        return rules

    def admits(self, text: str) -> bool:
        is_spelt = (len(text) <= self.longest or self.draw.is_large) and self.alphabet.issuperset(text)
        return is_spelt and all(holds(rule, text) for rule in self.rules)

    def character(self) -> str:
        draw = self.draw
        if draw.chance(0.5):
            return draw.choice(self.characters)
        if self.constants and draw.chance(0.4):
            return draw.choice(draw.choice(self.constants))
        members = draw.choice([it for it in self.by_class.values() if it])
        # The ends of a class are where a range of characters is off by one.
        return draw.choice([members[0], members[-1], draw.choice(members), draw.choice(members)])

    def piece(self) -> str:
        draw = self.draw
        if self.constants and draw.chance(0.3):
            return draw.choice(self.constants)
        return draw.choice(self.pieces) if draw.chance(0.7) else self.spelt(draw.length(1, 6))

    def spelt(self, length: int) -> str:
        few = [self.character() for _ in range(self.draw.randint(1, 6))]
        return "".join(self.draw.choices(few, k=length))

    def fresh(self) -> str:
        draw = self.draw
        ways: list[Callable[[], str]] = [
            lambda: draw.choice(self.known),
            lambda: self.edit(draw.choice(self.known)),
            lambda: self.spelt(draw.length(0, self.longest // 2)),
            lambda: "".join(self.piece() for _ in range(draw.length(1, 8))),
            lambda: draw.like(draw.nearby, (str,), ""),
        ]
        tries = (draw.choice(ways)() for _ in range(5))
        return next(filter(self.admits, tries), draw.choice(self.known))

    def varied(self, text: str) -> str:
        tries = (self.fresh() if self.draw.chance(0.15) else self.edit(text) for _ in range(5))
        return next(filter(self.admits, tries), text)

    def enlarged(self, text: str) -> str:
        separator = " " if " " in self.characters and self.draw.chance(0.5) else ""
        parts = [text, *(self.fresh() for _ in range(self.draw.randint(5, 40)))]
        return separator.join(filter(None, parts))

    def edit(self, text: str) -> str:
        draw, other = self.draw, self.draw.choice(self.known)
        pieces: list[Any] = PIECE.findall(text) or [""]
        at = draw.randrange(len(pieces))
        way = draw.randrange(8)
        if way < 3:
            return "".join(edited(draw, list(text), list(other), self.character))
        if way == 3:
            return "".join(edited(draw, pieces, PIECE.findall(other), self.piece))
        if way == 4:
            separator = next((it for it in (", ", " ", ",", "\n") if it in other), "")
            words, others = (it.split(separator) if separator else PIECE.findall(it) for it in (text, other))
            return separator.join(edited(draw, words, others, lambda: draw.choice([self.piece(), *others[:1]])))
        if way == 5:
            # Each character stays in its class.
            same = (self.by_class[CLASS_OF[it]] if it in CLASS_OF and draw.chance(0.6) else [it] for it in pieces[at])
            pieces[at] = "".join(draw.choice(members or ["a"]) for members in same)
        elif pieces[at].isdecimal():
            near = draw.choice([int(pieces[at][:18]), draw.like(draw.constants, (int,), 0)]) + draw.randint(-1, 1)
            pieces[at] = str(abs(near)).zfill(draw.choice([1, len(pieces[at])]))
        elif way == 6:
            pieces[at] = draw.choice([str.lower, str.upper, str.capitalize, str.swapcase])(pieces[at])
        else:
            pieces[at] = self.piece()
        return "".join(pieces)
