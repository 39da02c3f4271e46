"""The mean and the variance of a quantity, of simple formulas in it, and of what is linear piece by piece,
such as a capped payment or a truncated variable."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from ponder.core.derivations.narration import numeral
from ponder.core.distributions import FAMILIES
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import Expr, evaluate, settled
from ponder.core.expressions.polynomials import as_polynomial, linear
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.number_types import NumberType
from ponder.errors import NotApplicable
from ponder.inference.continuous.closed_forms.thresholds import by_thresholds, resolved
from ponder.inference.continuous.problems import Effort, Problem, centred
from ponder.toolbox.families.events import chance_lines, divided, event_words, spans_of
from ponder.toolbox.families.laws import Exponential, Law, Normal, Span
from ponder.toolbox.families.situations import QUANTITY, Quantity, Situation
from ponder.toolbox.families.steps import Worked
from ponder.toolbox.families.wording import (
    MOST_WRITTEN,
    Lines,
    combination,
    free_symbol,
    less,
    number,
    side_by_side,
)
from ponder.toolbox.wording import power, product, total, words

_MOST_SHOWN = 2


def mean_of(target: Expr, law: Law) -> Worked:
    """Of a polynomial of degree 2 at most, which is written about its vertex: a (X − centre)² + b."""
    form = as_polynomial(target, 2) or {}
    constant, slope, curve = (form.get((QUANTITY.name,) * order, 0) for order in range(3))
    mean = law.moment(1)

    def scaled(factor: Numbers, start: Numbers, line: Math) -> Math:
        return combination([(start, number(1)), (factor, line)][:: 1 if start > 0 else -1])

    if not curve:

        def linearly(label: Math) -> tuple[list[Inline], Lines]:
            lines = law.moment_lines(1)
            if (constant, slope) != (0, 1):
                lines = [scaled(slope, constant, line) for line in (m.Claim(label, head="E"), *lines[-1:])]
            return [], lines

        return Worked(constant + slope * mean, linearly, "Mean")
    variance, centre = law.moment(2), settled(Fraction(-1, 2) * slope / curve)
    start, offset = settled(constant - curve * centre * centre), settled(mean - centre)

    def quadratically(label: Math) -> tuple[list[Inline], Lines]:
        if start and slope:
            parts = [m.Claim(label, head=head) for head in ("Var", "E")], [number(variance), number(mean)]
            squares = [(scaled(curve, constant, spread + middle**2), middle) for spread, middle in parts]
            return [], [m.Addition([square, scaled(slope, 0, middle)]) for square, middle in squares]
        spread = [m.Claim(label, head="Var"), *law.moment_lines(2)]
        if offset:
            middle = [m.Claim(label, head="E"), *law.moment_lines(1)]
            spread = side_by_side(lambda first, second: first + less(second, centre) ** 2, spread, middle)
        return [], [scaled(curve, start, line) for line in spread]

    title = "Mean and variance" if offset else "Variance"
    return Worked(start + curve * (variance + offset * offset), quadratically, title)


def linear_pieces(target: Expr, given: Expr, law: Law) -> list[Piece]:
    pieces: list[Piece] = []
    for span, point in divided([target, given], law):
        if evaluate(given, world := {QUANTITY.name: point}):
            if (form := linear(resolved(target, world))) is None:
                raise NotApplicable("what is asked is not linear between thresholds")
            piece = Piece(span, form.get((), 0), form.get((QUANTITY.name,), 0))
            if pieces and pieces[-1].span.high == span.low and pieces[-1][1:] == piece[1:]:
                piece = piece._replace(span=Span(pieces.pop().span.low, span.high))
            pieces.append(piece)
    return pieces


def mean_in_pieces(situation: Situation, quantity: Quantity, law: Law, numbers: NumberType) -> Worked:
    """The mean of something that is linear between thresholds, perhaps under a premise about the quantity."""
    if law.family not in FAMILIES:
        raise NotApplicable("no closed form gives the mean over part of this distribution")
    name, target, given = QUANTITY.name, quantity.target, spans_of(quantity.given, law)
    problem = Problem(((name, law.draw),), conditions=(quantity.given,), moments=(target,))
    if found := centred(name, law.draw):
        problem = problem._replace(cpds=((name, found[0]),)).given({name: found[1]})
    (cell,) = by_thresholds(problem, Effort(numbers)).cells.values()
    pieces = linear_pieces(target, quantity.given, law)
    x = free_symbol(situation.spec, "xysu")
    # It declines here, if at all, and is worded later in the question's style.
    _partial_mean(pieces, law, x, x)

    def told(label: Math) -> tuple[list[Inline], Lines]:
        how, lines = _partial_mean(pieces, law, label, x)
        if given == [law.support]:
            return [how], lines
        division = " Count only ", event_words(label, given, law), ", and divide by the probability of that."
        return [(how, division)], [line / chance_lines(given, law)[-1] for line in lines]

    return Worked(float(cell.mean) if isinstance(cell.mean, float) else cell.mean, told)


def slope_and_start(target: Expr) -> tuple[Numbers, Numbers]:
    if not (form := linear(target)) or (QUANTITY.name,) not in form:
        raise NotApplicable("what is asked is not linear in the quantity")
    return form[QUANTITY.name,], form.get((), 0)


def variance_of(target: Expr, law: Law) -> Worked:
    slope, _ = slope_and_start(target)

    def told(label: Math) -> tuple[list[Inline], Lines]:
        if abs(slope) == 1 and target == QUANTITY:
            return [], law.moment_lines(2)
        lines = m.Claim(label, head="Var"), law.moment_lines(2)[-1]
        return [], [product(power(number(abs(slope)), numeral(2)), line) for line in lines]

    return Worked(slope * slope * law.moment(2), told, "Variance")


class Piece(NamedTuple):
    """Over the span, what is averaged is `start + slope × the quantity`."""

    span: Span
    start: Numbers
    slope: Numbers

    def at(self, x: Numbers) -> Numbers:
        return settled(self.start + self.slope * x)

    def written(self, x: Math, plus: Numbers = 0) -> Math:
        return combination([(self.slope, x), (self.start + plus, number(1))])


def _partial_mean(pieces: Sequence[Piece], law: Law, label: Math, x: Math) -> tuple[Inline, Lines]:
    """How the sum or the integral over the pieces is taken, and the lines that take it."""
    pieces = [piece for piece in pieces if piece.start or piece.slope]
    if pieces and law.is_count:
        return _summed(pieces, law, label)
    if pieces and type(law) is Exponential:
        return _by_parts(pieces, law, x)
    if pieces and type(law) is Normal:
        return _by_scores(pieces, law)
    raise NotApplicable("no closed form gives the mean over part of this distribution")


def _summed(pieces: Sequence[Piece], law: Law, label: Math) -> tuple[Inline, Lines]:
    last = pieces[-1] if pieces[-1].span.high == law.support.high else Piece(law.support, 0, 0)
    end = last.span.low if last is pieces[-1] else pieces[-1].span.high
    if end - law.support.low > 2 * MOST_WRITTEN:
        raise NotApplicable("the mean is a sum of too many terms")
    values = range(int(law.support.low), int(end))
    own = {k: piece.at(k) for piece in pieces for k in values if piece.span.low <= k < piece.span.high}
    terms = [(own.get(k, 0) - last.at(k), law.at(k)[0]) for k in values]
    if last is not pieces[-1]:
        return "Weigh each value by its probability.", [combination(terms)]
    whole = [(last.slope, number(law.moment(1))), (last.start, number(1))]
    how = "For large values, what is averaged is {}. Take the mean of that, and correct it at the small ones."
    if not any(correction for correction, _ in terms):
        how = "The values that are left out add nothing to the mean of {}."
    return words(how, last.written(label)), [combination([*whole, *terms])]


def _by_parts(pieces: Sequence[Piece], law: Exponential, x: Math) -> tuple[Inline, Lines]:
    (rate,), ends = law.parameters, [list(map(number, piece.span)) for piece in pieces]
    integrals = [m.Integral(product(p.written(x), law.at(x)[0]), x, a, b) for p, (a, b) in zip(pieces, ends)]
    primitives = [
        m.Evaluation(-product(p.written(x, p.slope / rate), law.above(x)[0]), a, b)
        for p, (a, b) in zip(pieces, ends)
    ]
    edges = [
        (sign * (p.at(edge) + p.slope / rate), law.above(edge)[-1] if edge else number(1))
        for p in pieces
        for sign, edge in zip((1, -1), p.span)
        if edge < math.inf
    ]
    lines = [total(integrals), total(primitives), combination(edges)]
    return "Weigh each value by its density, and integrate by parts.", lines


def _by_scores(pieces: Sequence[Piece], law: Normal) -> tuple[Inline, Lines]:
    (mean, sd), terms = law.parameters, []
    for piece in pieces:
        terms.append((piece.at(mean), law.within(piece.span)[-1] if piece.span != law.support else number(1)))
        for sign, edge in zip((1, -1), piece.span):
            if abs(edge) < math.inf:
                terms.append((sign * piece.slope * sd, m.Application("φ", [law.score(edge)[-1]])))
    z = m.Symbol("z")
    curve = m.Application("φ", [z])
    standard: Inline = "It"
    if (mean, sd) != (0, 1):
        scaled = combination([(mean, number(1)), (sd, m.Symbol("Z"))])
        standard = words("Write it as {}, where {} is standard normal. That", scaled, m.Symbol("Z"))
    how = "{} has density {} and distribution function {}, and the integral of {} is {}."
    parts = standard, m.Symbol("φ"), m.Symbol("Φ"), product(z, curve, sign=""), -curve
    integrals: list[Math] = []
    for piece in pieces:
        value = combination([(piece.at(mean), number(1)), (piece.slope * sd, z)])
        ends = (law.score(edge)[-1] if abs(edge) < math.inf else number(edge) for edge in piece.span)
        integrals.append(m.Integral(product(value, curve, sign=""), z, *ends))
    return words(how, *parts), [*[total(integrals)] * (len(pieces) <= _MOST_SHOWN), combination(terms)]
