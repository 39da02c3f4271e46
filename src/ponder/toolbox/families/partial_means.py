"""The mean of something that is linear piece by piece, such as a capped payment or a truncated variable."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import settled
from ponder.core.numbers.duck_arrays import Numbers
from ponder.errors import NotApplicable
from ponder.toolbox.families.laws import Exponential, Law, Normal, Span
from ponder.toolbox.families.wording import MOST_WRITTEN, Lines, combination, number
from ponder.toolbox.wording import product, total, words

_MOST_SHOWN = 2


class Piece(NamedTuple):
    """Over the span, what is averaged is `start + slope × the quantity`."""

    span: Span
    start: Numbers
    slope: Numbers

    def at(self, x: Numbers) -> Numbers:
        return settled(self.start + self.slope * x)

    def written(self, x: Math, plus: Numbers = 0) -> Math:
        return combination([(self.slope, x), (self.start + plus, number(1))])


def partial_mean(pieces: Sequence[Piece], law: Law, label: Math, x: Math) -> tuple[Inline, Lines]:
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
    lines = [combination(terms)]
    if len(pieces) <= _MOST_SHOWN:
        lines.insert(
            0,
            total(
                [
                    m.Integral(
                        product(combination([(p.at(mean), number(1)), (p.slope * sd, z)]), curve, sign=""),
                        z,
                        *(law.score(edge)[-1] if abs(edge) < math.inf else number(edge) for edge in p.span),
                    )
                    for p in pieces
                ]
            ),
        )
    return words(how, *parts), lines
