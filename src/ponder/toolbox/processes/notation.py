"""How a chain's states and equations are written. Like equations are said once."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.core.chains.passages import label_of
from ponder.core.chains.transitions import Row
from ponder.core.derivations import narration as tell
from ponder.core.derivations.number_styles import is_rounded
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Block, Equation, Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, Over, conjoin, disjoin, names_in, negate, show
from ponder.core.expressions.notation import spare_letter, with_step
from ponder.core.numbers.numerals import NOT
from ponder.errors import listing
from ponder.toolbox.processes.chain import Chain

_FEWEST_ALIKE, _MOST_EQUATIONS, _MOST_TERMS = 3, 16, 12
_SHORT = 10_000  # a denominator


class Part(NamedTuple):
    """A number, or that many times an unknown function at a state."""

    factor: Fraction
    function: str = ""
    state: Row = ()


Side = Sequence[tuple[tuple[Part, ...], Fraction]]  # a sum of some parts' sums, each times its chance


class Notation:
    """A state is written with only the parts that tell the chain's states apart.

    The passage has stopped by the first step with the `condition`, if it has one.
    """

    def __init__(self, chain: Chain) -> None:
        self.chain, passage = chain, chain.passage
        self.places = passage.places(chain.moves)
        self.meanings = list(map(passage.meaning, self.places))
        self.is_plain = not any(isinstance(meaning, str) for meaning in self.meanings)
        self.step = spare_letter(f"{names_in(passage.target)} {list(chain.moves)[:99]}")
        flags = [at for at, name in enumerate(passage.names) if passage.is_flag(name)]
        is_first = not any(state[place] for state in chain.moves for place in flags)
        conditions = dict.fromkeys(_conditions(passage.target) if is_first else ())
        self.condition: Inline = (self.phrase(disjoin(conditions)),) if conditions else ()
        self.is_counted = len(self.places) == 1 and all(type(s[self.places[0]]) is int for s in chain.moves)
        words = {str(value) for state in chain.moves for value in state} | {self.step}
        letters = "kj" if self.is_counted else "sr" if len(self.places) == 1 else "abcdefuvwxyz"
        self.letters = [letter for letter in letters if letter not in words][: len(self.places)]

    def phrase(self, expression: Expr) -> Math:
        parts = expression.operands if getattr(expression, "op", "") == "or" else ()
        text = " or ".join(show(part, NOT) for part in parts) or show(expression)
        return m.Phrase(tell.shortened(with_step(text, self.step)))

    @property
    def names(self) -> list[str]:
        return [with_step(str(meaning), self.step) for meaning in self.meanings]

    @property
    def where(self) -> Math:
        settings = (
            f"{letter} is {name}" if isinstance(meaning, str) else self.setting(meaning, letter)
            for meaning, name, letter in zip(self.meanings, self.names, self.letters)
        )
        return m.Phrase(" and ".join(settings))

    def setting(self, part: Expr, value: str) -> str:
        return f"{with_step(show(part, NOT + 2), self.step)} = {value}"

    def label(self, state: Row) -> str:
        return label_of(state, self.places)

    def states(self, states: Sequence[Row]) -> str:
        return listing((f"({self.label(s)})" if self.places[1:] else self.label(s) for s in states), 8)

    def at(self, function: str, state: Row | None = None) -> Math:
        """Without a state, at the letters."""
        inside = ", ".join(self.letters) if state is None else self.label(state)
        return m.Application(function, [m.Phrase(inside)]) if self.places else m.Symbol(function)

    def chance(self, chance: Fraction) -> Math:
        ways = self.chain.ways
        is_count = ways > 2 and (chance * ways).denominator == 1 and chance < 1
        is_count = is_count and "/" in str(tell.numeral(Fraction(1, ways)))
        return m.Ratio(int(chance * ways), ways) if is_count else tell.numeral(chance)

    def sum(self, side: Side, chance: Callable[[Fraction], Math] | None = None) -> Math:
        return _sum([(None if p == 1 else (chance or self.chance)(p), parts) for parts, p in side], self.at)

    def equations(self, function: str, sides: Mapping[Row, Side]) -> Iterator[Block]:
        states, general = list(sides), None
        for low, high in ((0, 0), (1, 0), (0, 1), (1, 1), (2, 2)) if self.is_counted else ():
            run = states[low : len(states) - high]
            if len(run) >= _FEWEST_ALIKE and (general := self._general(function, {s: sides[s] for s in run})):
                break
        lines: list[Block] = []
        for state in states[: None if general else _MOST_EQUATIONS]:
            if general and state == run[0]:
                lines.append(general)
            elif not general or not run[0] <= state <= run[-1]:
                lines.append(Equation(self.at(function, state), [("=", self.sum(sides[state]))]))
        yield from lines
        if not general and states[_MOST_EQUATIONS:]:
            yield f"… and likewise for {len(states) - _MOST_EQUATIONS:,} more states."

    def _general(self, function: str, sides: Mapping[Row, Side]) -> Equation | None:
        """One equation for evenly spaced states that move alike, by chances linear in the state."""
        (place,), letter = self.places, m.Symbol(self.letters[0])
        counts = [state[place] for state in sides]
        chances: dict[tuple[Part, ...], dict[int, Fraction]] = defaultdict(dict)
        for count, side in zip(counts, sides.values()):
            for parts, chance in side:
                chances[
                    tuple(p._replace(state=(p.state[place] - count,)) if p.function else p for p in parts)
                ][count] = chance
        spacing, terms = counts[1] - counts[0], []
        if counts != list(range(counts[0], counts[-1] + 1, spacing)):
            return None
        for parts, found in chances.items():
            first, second = (found.get(count, Fraction(0)) for count in counts[:2])
            slope = (second - first) / spacing
            if any(found.get(count, 0) != first + slope * (count - counts[0]) for count in counts):
                return None
            factor = _line(slope, first - slope * counts[0], letter) if slope else self.chance(first)
            terms.append((None if first == 1 and not slope else factor, parts))

        def near(name: str, offset: Row) -> Math:
            (by,) = offset
            return m.Application(name, [letter + by if by > 0 else letter - -by if by else letter])

        span = f"{counts[0]}..{counts[-1]}" if spacing == 1 else f"{counts[0]}, {counts[1]}, …, {counts[-1]}"
        return Equation(self.at(function), [("=", _sum(terms, near))], f"   for {letter} in {span}")


def _conditions(part: Expr) -> Iterator[Expr]:
    """What each stopping time, `any` and `all` in it waits for."""
    if type(part) is Over and part.is_stopping_time:
        yield part.guard
    elif type(part) is Over and part.op in ("any", "all"):
        yield conjoin([part.guard, part.body if part.op == "any" else negate(part.body)])
    for operand in part.operands:
        yield from _conditions(operand)


def figures(values: Sequence[Fraction]) -> list[Math]:
    """A solution that is to be put back is given exactly, where its fractions are short."""
    is_short = all(value.denominator < _SHORT for value in values)
    numerals = list(map(tell.numeral, values))
    return list(map(tell.fraction, values)) if is_short and any(map(is_rounded, numerals)) else numerals


def _line(slope: Fraction, intercept: Fraction, letter: Math) -> Math:
    """As a count over a whole, such as (6 − k) / 6."""
    whole = math.lcm(slope.denominator, intercept.denominator)
    times, number = int(slope * whole), int(intercept * whole)
    term = letter if abs(times) == 1 else m.Multiplication([abs(times), letter], "")
    top = number - term if times < 0 else term + number if number > 0 else term - -number if number else term
    return top / whole if whole > 1 else top


def _sum(terms: Sequence[tuple[Math | None, tuple[Part, ...]]], at: Callable[[str, Row], Math]) -> Math:
    def written(part: Part) -> Math:
        if not part.function:
            return tell.numeral(part.factor)
        unknown = at(part.function, part.state)
        return unknown if part.factor == 1 else tell.numeral(part.factor) * unknown

    products: list[Math] = []
    for chance, parts in terms:
        inner = m.Addition(list(map(written, parts)) or [0])
        products.append(inner if chance is None else chance * inner)
    if len(products) > _MOST_TERMS:
        products[3:-1] = [m.DOTS]
    return m.Addition(products or [0])
