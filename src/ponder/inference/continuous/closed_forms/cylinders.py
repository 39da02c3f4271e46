"""A region cut into cells with limits of integration, as for an iterated integral, and that integral.

This is cylindrical decomposition. Each boundary is solved for the innermost variable, and the places where
two of them cross are the boundaries of the next. Between neighbouring boundaries nothing changes, so one
point shows what the integrand is there.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import combinations, groupby, pairwise, product
from typing import Any, NamedTuple

import numpy as np

from ponder.core.expressions import (
    COMPARISONS,
    Call,
    Const,
    Expr,
    Lookup,
    Var,
    World,
    conjoin,
    names_in,
    rewrite,
)
from ponder.core.expressions.evaluation import unsettled_value
from ponder.core.expressions.polynomials import linear, shares_of
from ponder.core.expressions.rewriting import ONE, ZERO, call, is_truth, parts_of, with_operands
from ponder.errors import PonderError
from ponder.inference.continuous.closed_forms.antiderivatives import Limit, antiderivative, value_at
from ponder.inference.continuous.closed_forms.elementary import Sum
from ponder.inference.continuous.closed_forms.zeros import Span, Zeros
from ponder.inference.continuous.problems import Declined, StepBudget

_MOST_BRANCHES, _MOST_STAIRS, _STEPS, _SCANNED = 150, 24, 2_500, 200
_FARTHEST = 12  # an endless range is scanned as far as the hyperbolic sine of this
_MOST_TERMS = 250  # in an integrand
_PICKS = ("min", "max", "order")


class Limits(NamedTuple):
    name: str
    low: Limit
    high: Limit


class Cell(NamedTuple):
    """The outermost variable comes first. `values` are the expressions as they are here, without jumps."""

    limits: tuple[Limits, ...]
    values: tuple[Expr, ...]


class Decomposition:
    """The `cells` in which the first of some expressions is not 0.

    `spans` has the variables, the outermost first, each with a range outside which that expression is 0. If
    it `may_round`, limits of the outermost that have no formula are found numerically, and then it
    `is_rounded`.
    """

    def __init__(
        self, spans: Mapping[str, Span], expressions: Sequence[Expr], may_round: bool = False
    ) -> None:
        expressions = [_in_steps(expression, spans) for expression in expressions]
        self.expressions, self.is_rounded, self._budget = expressions, False, StepBudget(_STEPS)
        self._gaps: dict[Sum, None] = {}
        for part in dict.fromkeys(parts_of(*expressions)):
            if type(part) is Call and part.op in (*COMPARISONS, "in", "abs", *_PICKS):
                self._note_gaps(part)
            elif type(part) is Call and part.op in ("asin", "acos"):
                self._note_gaps(Call("in", (*part.args, ONE, Const(-1))))  # beyond which it has no value
        gaps, self._levels = list(self._gaps), list[Zeros]()
        for name, span in reversed(list(spans.items())):
            self._levels.insert(0, zeros := Zeros(name, span))
            is_last = len(self._levels) == len(spans)
            for gap in gaps:
                try:
                    zeros.add(gap)
                except Declined:
                    if not (may_round and is_last):
                        raise
                    zeros.places |= dict.fromkeys(_scanned(gap, name, span))
                    self.is_rounded = True
            self._budget.spend(0 if is_last else len(zeros.places) ** 2 / 2)
            # Comparing a boundary with a constant also finds where it has no value.
            places = [*zeros.places, *[Sum()] * all(place.names for place in zeros.places)]
            crossings = () if is_last else (one - other for one, other in combinations(places, 2))
            gaps = [*zeros.conditions, *crossings]
        try:
            self.cells = self._cells({})
        except (PonderError, OverflowError):
            raise Declined from None

    def _note_gaps(self, jump: Call) -> None:
        """The differences whose signs decide a comparison, or a choice among values."""
        parts = [*map(_branches, jump.args[jump.op == "order" :]), *[list[Expr]([ZERO])] * (jump.op == "abs")]
        for ones, others in combinations(parts, 2):
            for one, other in product(ones, others):
                self._budget.spend(1)
                if names_in(one, other):
                    self._gaps[Sum.of(one) - other] = None

    def _cells(self, world: dict[str, Any]) -> list[Cell]:
        self._budget.spend(1)
        if len(world) == len(self._levels):
            if (first := _resolved(self.expressions[0], world)) == ZERO:
                return []
            return [Cell((), (first, *(_resolved(other, world) for other in self.expressions[1:])))]
        zeros, cells = self._levels[len(world)], list[Cell]()
        reaching: dict[Cell, int] = {}  # the cells that the next stretch may prolong
        for (start, low), (end, high) in pairwise(_in_order(zeros, world)):
            if end <= zeros.span[0] or start >= zeros.span[1]:
                continue
            before, reaching = reaching, {}
            for inner in self._cells({**world, zeros.name: _between(start, end)}):
                if (place := before.get(inner)) is None:
                    place = len(cells)
                    cells.append(Cell((Limits(zeros.name, low, high), *inner.limits), inner.values))
                own = cells[place].limits[0]._replace(high=high)
                cells[place], reaching[inner] = Cell((own, *inner.limits), inner.values), place
        return cells


def _in_steps(expression: Expr, spans: Mapping[str, Span]) -> Expr:
    """With a choice among whole numbers in place of each `floor`, also that within a remainder."""

    def stepped(part: Expr) -> Expr | None:
        match part:
            case Call("%", (top, bottom)):
                return _in_steps(
                    Call("-", (top, Call("*", (bottom, Call("floor", (call("/", top, bottom),)))))), spans
                )
            case Call("floor", (inner,)):
                low, high = _reach(inner := _in_steps(inner, spans), spans)
                found: Expr = Const(high)
                for step in range(high, low, -1):
                    found = Call("if", (Call("<", (inner, Const(step))), Const(step - 1), found))
                return found
            case Call("size"):
                raise Declined
        return None

    return rewrite(expression, stepped)


def _reach(expression: Expr, spans: Mapping[str, Span]) -> tuple[int, int]:
    """The least and the greatest floor of what is linear in pieces, if there are few between them."""
    ends: list[Any] = []
    for branch in _branches(expression):
        if (form := linear(branch)) is None:
            raise Declined
        terms = [sorted(share * end for end in spans[name]) for name, share in shares_of(form).items()]
        ends += [form.get((), 0) + sum(term[side] for term in terms) for side in (0, 1)]
    if not max(ends) - min(ends) <= _MOST_STAIRS:
        raise Declined
    return math.floor(min(ends)), math.floor(max(ends))


def _branches(expression: Expr) -> list[Expr]:
    """The smooth formulas that an expression may come to."""
    match expression:
        case _ if not expression.operands:
            return [expression]
        case _ if is_truth(expression):
            return [ZERO, ONE]
        case Call("abs", (inner,)):
            return _branches(Call("max", (inner, call("neg", inner))))
        case Call("min" | "max", options) | Lookup(_, _, options):
            return list(dict.fromkeys(branch for option in options for branch in _branches(option)))
        case Call("if" | "order", operands):
            return _branches(Call("max", operands[1:]))
    parts = list(map(_branches, expression.operands))
    if math.prod(map(len, parts)) > _MOST_BRANCHES:
        raise Declined
    return list(dict.fromkeys(with_operands(expression, list(chosen)) for chosen in product(*parts)))


def _in_order(zeros: Zeros, world: World) -> list[tuple[Any, Limit]]:
    """The boundaries that have a value at a point of the outer variables. Of equal ones, the plainest."""
    found: list[tuple[Any, Limit]] = []
    for place in sorted(zeros.places, key=lambda place: len(place.atoms)):
        with suppress(PonderError):
            found.append((unsettled_value(place.expression, world), place))
    found.sort(key=lambda pair: pair[0])
    distinct = (next(equal) for _, equal in groupby(found, key=lambda pair: pair[0]))
    return [(-math.inf, -math.inf), *distinct, (math.inf, math.inf)]


def _between(start: Any, end: Any) -> Fraction:
    """A short fraction, away from the middle, where a function that only touches 0 would likeliest do so."""
    if isinstance(start, float) or isinstance(end, float):
        return Fraction(
            math.floor(end) - 1 if end < math.inf else math.ceil(start) + 1 if start > -math.inf else 0
        )
    if isinstance(start, (int, Fraction)) and isinstance(end, (int, Fraction)):
        return start + (end - start) * Fraction(3, 7)
    if not start < (point := Fraction(float(start) * 4 / 7 + float(end) * 3 / 7)) < end:
        raise Declined
    return point


def _resolved(expression: Expr, world: World) -> Expr:
    """The branch that applies at a point."""
    if not expression.operands:
        return expression
    if is_truth(expression):
        return Const(unsettled_value(expression, world))
    match expression:
        case Call("if", (condition, then, otherwise)):
            return _resolved(then if unsettled_value(condition, world) else otherwise, world)
        case Lookup(subject, keys, options) if (key := unsettled_value(subject, world)) in keys:
            return _resolved(options[keys.index(key)], world)
        case Call("*", (Call("if") as first, *_)) if _resolved(first, world) == ZERO:
            return ZERO  # the other factors need have no value here
        case Call("abs", (inner,)):
            return _resolved(Call("max", (inner, call("neg", inner))), world)
        case Call(op, options) if op in _PICKS:
            value = unsettled_value(expression, world)
            return _resolved(
                next(o for o in options[op == "order" :] if unsettled_value(o, world) == value), world
            )
    return with_operands(expression, [_resolved(operand, world) for operand in expression.operands])


def height(function: Limit | Expr, world: Mapping[str, float]) -> float:
    """In floats; not a number where it has no value."""
    if isinstance(function, float):
        return function
    try:
        value: Any = unsettled_value(function.expression if isinstance(function, Sum) else function, world)
        return float(value)
    except (PonderError, OverflowError):
        return math.nan


def _scanned(gap: Sum, name: str, span: Span) -> Iterator[Sum]:
    """The changes of sign that a scan finds, to six digits."""
    from scipy.optimize import brentq

    start, end = (max(-_FARTHEST, min(math.asinh(float(end)), _FARTHEST)) for end in span)
    places = np.sinh(np.linspace(start, end, _SCANNED)).tolist()
    for (low, before), (high, after) in pairwise((x, height(gap, {name: x})) for x in places):
        if before * after < 0:
            yield Sum.of(Fraction(f"{brentq(lambda x: height(gap, {name: x}), low, high):.6g}"))


class Stage(NamedTuple):
    """One integration: the variable's limits, the antiderivative, and what is left between the limits."""

    limits: Limits
    antiderivative: Sum
    result: Sum


def stages(integrand: Expr, limits: Sequence[Limits], spans: Mapping[str, Span]) -> list[Stage]:
    """The integrations over a cell from the inside out, as far as they have closed forms."""

    @cache
    def sign(function: Sum) -> int:
        if not function.names:
            return 1 if function.number > 0 else -1
        within = conjoin(
            Call(op, (Var(name), end.expression))
            for name, *ends in limits
            for op, end in zip("><", ends)
            if isinstance(end, Sum)
        )
        asked = [call("if", within, ONE, ZERO), Call(">", (function.expression, ZERO))]
        signs = {cell.values[1] for cell in Decomposition(spans, asked).cells}
        if len(signs) != 1:
            raise Declined
        return 1 if signs == {Const(True)} else -1

    found: list[Stage] = []
    with suppress(Declined):
        function = Sum.of(integrand)
        for own in reversed(limits):
            if len(function.terms) > _MOST_TERMS:
                break
            primitive = antiderivative(function, own.name, sign)
            function = value_at(primitive, own.name, own.high, sign) - value_at(
                primitive, own.name, own.low, sign
            )
            found.append(Stage(own, primitive, function))
    return found
