"""The mean and the variance of a quantity, and of simple formulas in it."""

from __future__ import annotations

from fractions import Fraction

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
from ponder.toolbox.families.laws import Law, Span
from ponder.toolbox.families.partial_means import Piece, partial_mean
from ponder.toolbox.families.situations import QUANTITY, Quantity, Situation
from ponder.toolbox.families.steps import Worked
from ponder.toolbox.families.wording import Lines, combination, free_symbol, less, number, side_by_side
from ponder.toolbox.wording import power, product, words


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

    return Worked(
        start + curve * (variance + offset * offset),
        quadratically,
        "Mean and variance" if offset else "Variance",
    )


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
    partial_mean(
        pieces, law, x, x
    )  # it declines here, if at all, and is worded later in the question's style

    def told(label: Math) -> tuple[list[Inline], Lines]:
        how, lines = partial_mean(pieces, law, label, x)
        if given == [law.support]:
            return [how], lines
        division = words(
            " Count only {}, and divide by the probability of that.", event_words(label, given, law)
        )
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
