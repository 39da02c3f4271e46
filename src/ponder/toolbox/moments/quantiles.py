"""A quantile: the least value at which the distribution function reaches the level.

A search finds it, and the derivation shows only the probabilities on its two sides.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations import narration as tell
from ponder.core.documents import mathematics as m
from ponder.core.expressions import Call, Const, ExactNumber, Number, Question, least_exact, names_in
from ponder.core.model import Spec
from ponder.core.numbers.decimals import as_weight, exactly
from ponder.core.numbers.rationals import whole
from ponder.errors import NotApplicable, QuestionError, TooLarge
from ponder.inference.continuous.count_tables import spread
from ponder.toolbox.calculations.answerer import Answerer, Infinite
from ponder.toolbox.calculations.figures import Figure, Undecided, operate
from ponder.toolbox.moments.inverses import by_polynomial

_UPPER_TAIL = Fraction(999, 1000)  # above this level, the tail keeps digits that its complement would lose
_DIGITS = Fraction(1, 10**14)  # how closely the search closes in, relative to the quantile
_SHOWN = Fraction(9, 10**7)  # how far from it the two values in the derivation are, to suit the checker
_SIMPLE = 10**5  # the largest denominator of a fraction that is tried as the exact quantile
_FARTHEST, _MOST_TURNS = 10**300, 300


def derive(question: Question, answerer: Answerer) -> Step:
    quantity, spec = question.targets[0], answerer.spec
    if spec.process:
        return _of_process(DistributionFunction(question, answerer))
    if isinstance(quantity, Const):
        answerer.require_answerable(question)
        return Figure.exactly(as_weight(quantity.number)).step(OfConstant(), question, ())
    if not answerer.is_forced:
        answerer.require_answerable(question)
        with suppress(NotApplicable):
            return answerer.closed_form(question)
        with suppress(NotApplicable):
            return by_polynomial(question, answerer.context)
    function = DistributionFunction(question, answerer)
    if all(spec[name].states for name in spec.ancestors(names_in(quantity)) - spec.definitions.keys()):
        with suppress(TooLarge):
            return _among_listed(function)
    return _by_search(function, spread(quantity, spec, ()) != "real")


class DistributionFunction:
    """P(quantity <= x), compared with the level of a quantile."""

    def __init__(self, question: Question, answerer: Answerer) -> None:
        self.question, self.answerer, self.quantity = question, answerer, question.targets[0]
        level = question.targets[1]
        assert isinstance(level, Const) and not isinstance(level.number, float)
        self.level, self.is_upper = level.number, level.number > _UPPER_TAIL

    def excess(self, x: Number, sign: str = "<=", answerer: Answerer | None = None) -> tuple[Figure, Step]:
        """How far P(quantity sign x) is above the level. It is found in fractions if floats cannot tell."""
        sign = {"<=": ">", "<": ">="}[sign] if self.is_upper else sign
        bound = Const(whole(x) if isinstance(x, Fraction) else x)
        goal = Question("probability", (Call(sign, (self.quantity, bound)),), self.question.premise)
        answerer = answerer or self.answerer.guide
        for each in (answerer, answerer.exact):
            sides = (
                Figure.of(step := each.step(goal)),
                Figure.exactly(1 - self.level if self.is_upper else self.level),
            )
            figure = operate("-", *(reversed(sides) if self.is_upper else sides))
            if step.kind == "estimate" or _side(figure):
                break
        return figure, step

    def side(self, x: Number, sign: str = "<=") -> int:
        """1 if it surely reaches the level, -1 if it surely does not, and otherwise 0."""
        return _side(self.excess(x, sign)[0])

    def shown(self, x: ExactNumber, sign: str = "<=") -> Step:
        """The step for a derivation, which has to be as telling as the one that the search saw."""
        (found, step), (seen, plain) = self.excess(x, sign, self.answerer), self.excess(x, sign)
        return step if _side(found) == _side(seen) else plain

    def jump_at(self, x: ExactNumber) -> Step | None:
        """The quantile's step, if the function jumps over the level at x."""
        if self.side(x, "<") >= 0 or self.side(x) <= 0:
            return None
        uses = [self.shown(x, "<"), self.shown(x)]
        return Figure.exactly(x, least_exact(step.kind for step in uses)).step(
            Crossing(True), self.question, uses
        )

    def refusal(self, x: ExactNumber) -> QuestionError:
        at, level = tell.decimal(exactly(x)), tell.decimal(exactly(self.level))
        return QuestionError(
            f"{self.question} is too close to call: P({self.quantity} <= {at}) cannot be told from {level}",
            hint="ask for that probability, or for a slightly different level",
        )


def _side(excess: Figure) -> int:
    try:
        return 1 if operate(">=", excess, Figure.exactly(0)).value else -1
    except Undecided:
        return 0


def _of_process(function: DistributionFunction) -> Step:
    """A time or a count has no last value and may be infinite, so no distribution lists it whole."""
    quantity = function.quantity
    if function.side(math.inf, "<") < 0:
        raise Infinite(
            f"{quantity} is infinite with probability over {tell.decimal(exactly(1 - function.level))}"
        )
    return _by_search(function, True)


def _among_listed(function: DistributionFunction) -> Step:
    """The distribution suggests a value. If rounding has misled it, the values are bisected."""
    table = function.answerer.guide.step(
        function.question._replace(kind="distribution", targets=(function.quantity,))
    ).value
    assert isinstance(table, Mapping)
    chances = {
        int(v) if type(v) is bool else v: float(p) for v, p in table.items() if isinstance(v, ExactNumber)
    }
    values, so_far, place = sorted(chances), 0.0, 0
    while place < len(values) - 1 and (so_far := so_far + chances[values[place]]) < float(function.level):
        place += 1
    low, high = 0, len(values) - 1
    while not (found := function.jump_at(values[place])):
        if function.side(values[place]) < 0:
            low = place + 1
        elif function.side(values[place], "<") > 0:
            high = place - 1
        else:
            raise function.refusal(values[max(place - (not function.side(values[place], "<")), 0)])
        if low > high:
            raise function.refusal(values[place])
        place = (low + high) // 2
    return found


def _by_search(function: DistributionFunction, is_discrete: bool) -> Step:
    zero = Fraction(0)
    if found := function.jump_at(zero):
        return found
    root = (
        _closed_in(function, *_bracket(function), is_discrete)
        if function.side(zero) or is_discrete or function.excess(zero)[1].kind == "estimate"
        else zero
    )
    low, high = (_sure(function, root, side * (abs(root) or _DIGITS**2) * _DIGITS) for side in (-1, 1))
    simplest = _simplest(low, high)
    for candidate in dict.fromkeys((root, simplest)):
        if found := function.jump_at(candidate):
            return found
    if function.excess(high)[1].kind == "estimate" and not is_discrete:
        return _estimated(function, root, low, high)
    if _is_flat(function, root, high - low) or (is_discrete and not function.side(root)):
        raise function.refusal(root)
    figure = Figure(root, low, high, "numerical")
    if simplest.denominator <= _SIMPLE and _is_met_at(function, simplest):
        figure, high = Figure.exactly(simplest), simplest
    reach, bulk = _SHOWN * (abs(root) or 1), min(function.level, 1 - function.level) / 100
    while reach > high - low and -function.excess(root - reach)[0].value > bulk:
        reach /= 100
    unit = Fraction(10) ** math.floor(math.log10(reach))
    below = min(math.ceil((root - reach) / unit), math.floor(low / unit)) * unit
    above = (
        high if figure.is_certain else max(math.floor((root + reach) / unit), math.ceil(high / unit)) * unit
    )
    return figure.step(Crossing(False), function.question, [function.shown(below), function.shown(above)])


def _is_flat(function: DistributionFunction, root: Fraction, width: Fraction) -> bool:
    """Whether the stretch that cannot be told from the level is wide, both for its place and for the
    spread."""
    if width <= _SHOWN * abs(root):
        return False
    below, above = (function.excess(root + side * 1000 * width)[0].value for side in (-1, 1))
    return above - below > min(function.level, 1 - function.level) / 10


def _bracket(function: DistributionFunction) -> tuple[Fraction, Fraction]:
    """Two values, at the first of which the function is below the level, and at the second not."""

    def reaches(x: Fraction) -> bool:
        return function.excess(x)[0].value >= 0

    inner, is_reached = Fraction(0), reaches(Fraction(0))
    outer = Fraction(-1 if is_reached else 1)
    while reaches(outer) == is_reached:
        if abs(outer) >= _FARTHEST:
            raise TooLarge(
                f"{function.question} lies beyond the range of floating point", hint="take a logarithm"
            )
        # The work on a process grows with the value that is tried.
        growth = 2 if function.answerer.spec.process else max(int(abs(outer)), 4)
        inner, outer = outer, outer * min(growth, _FARTHEST // abs(outer))
    return (outer, inner) if is_reached else (inner, outer)


def _closed_in(function: DistributionFunction, low: Fraction, high: Fraction, is_discrete: bool) -> Fraction:
    """The Illinois method where the function is smooth, and bisection at simple numbers where it is not."""

    def gap(x: Fraction) -> Fraction:
        return exactly(function.excess(x)[0].value)

    gaps, last, widths = [gap(low), gap(high)], None, [4 * (high - low)] * 3
    if not high and function.side(-_DIGITS) <= 0 and not gaps[1]:
        return high
    for _ in range(_MOST_TURNS):
        near, far = sorted(map(abs, (low, high)))
        if high - low <= _DIGITS * far or far * _FARTHEST < 1:
            break
        if far > 16 * near:  # the order of magnitude is found first
            size = max(
                Fraction(math.sqrt(near) * math.sqrt(far)), far * min(far, Fraction(1, 4)) * (not near)
            )
            x = _simplest(size / 2, size) * (1 if high > 0 else -1)
        elif is_discrete or high - low > widths[-3] / 2 or not gaps[1]:
            x = _simplest((2 * low + high) / 3, (low + 2 * high) / 3)
        else:
            guess, least = low + (high - low) * gaps[0] / (gaps[0] - gaps[1]), _DIGITS * far / 4
            x = Fraction(repr(float(min(max(guess, low + least), high - least))))
        widths.append(high - low)
        excess = function.excess(x)[0]
        if (
            not is_discrete
            and excess.kind != "exact"
            and abs(exactly(excess.value)) * 100 < excess.high - excess.low
        ):
            return x
        moved = int(excess.value >= 0)
        low, high, gaps[moved] = (low, x, gap(x)) if moved else (x, high, gap(x))
        if moved == last:
            gaps[1 - moved] /= 2
        last = moved
        if moved and is_discrete and function.side(x, "<") < 0:
            break
    return high


def _sure(function: DistributionFunction, root: Fraction, reach: Fraction) -> Fraction:
    """A value near the root, on the side of `reach`, where the function is surely on that side too."""
    holds: Callable[[Figure], bool] = (lambda f: f.low >= 0) if reach > 0 else (lambda f: f.high < 0)
    while abs(reach) < _FARTHEST:
        excess = function.excess(x := root + reach)[0]
        if holds(excess if excess.kind == "estimate" else excess.cautious()):
            return x
        # As if the function were straight, but by no more than a flat stretch allows.
        rise = abs(exactly(excess.value - function.excess(root)[0].value))
        needed = exactly(excess.high - excess.low) * (Fraction(3, 5) if excess.kind == "estimate" else 2)
        factor = min(max(needed / rise, Fraction(5, 4)), Fraction(1000)) if rise else Fraction(1000)
        reach = Fraction(f"{float(reach * exactly(factor)):.1e}")
    raise function.refusal(root)


def _estimated(function: DistributionFunction, root: Fraction, low: Fraction, high: Fraction) -> Step:
    """The interval holds the values at which the function's own interval holds the level."""
    unit = Fraction(10) ** math.floor(math.log10((high - low) / 20))
    low, high = math.floor(low / unit) * unit, math.ceil(high / unit) * unit
    uses = [function.excess(x)[1] for x in (low, high)]
    return Figure(root, low, high, "estimate").step(Crossing(False), function.question, uses)


def _is_met_at(function: DistributionFunction, x: Fraction) -> bool:
    """Whether the function is exactly at the level there, and below it as close by as can be told."""
    excess = function.excess(x)[0]
    if not excess.is_certain or excess.value:
        return False
    return function.side(x - (abs(x) or Fraction(1)) / 10**40) <= 0


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the least denominator between two numbers, and of those the nearest to 0."""
    if low <= 0 <= high:
        return Fraction(0)
    if high < 0:
        return -_simplest(-high, -low)
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    floor = math.floor(low)
    return floor + 1 / _simplest(1 / (high - floor), 1 / (low - floor))


class OfConstant(Rule):
    """Every quantile of a constant is that constant."""

    name = "moments.constant"

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration("Quantile", "The quantity has only one value.")


@dataclass
class Crossing(Rule):
    """If P(x <= a) < q <= P(x <= b), the quantile is above a and at most b. At a jump, P(x < b) < q."""

    name = "moments.quantile"
    is_jump: bool

    def narrate(self, step: Step, spec: Spec) -> Narration:
        quantity, level = step.question.targets
        assert isinstance(level, Const)
        is_upper, shown = level.number > _UPPER_TAIL, tell.numeral(level.number)
        mark = tell.numeral(1 - level.number) if is_upper else shown
        below, above = (
            m.Relation(m.Relation(tell.claim(used.claim), "=", tell.numeral(used.number)), sign, mark)
            if self.is_jump
            else m.Relation(tell.claim(used.claim), sign, mark)
            for used, sign in zip(step.uses, ">≤" if is_upper else "<≥")
        )
        aim = (
            "Find the least value that ",
            tell.phrase(quantity),
            " stays at or below with probability ",
            shown,
            " or more.",
        )
        ending = "so the level is reached at that value." if self.is_jump else "so it lies between the two."
        return Narration("Quantile", aim, (below, ", and ", above, ", ", ending))
