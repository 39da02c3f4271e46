"""An integrand on boxes, case by case: intervals decide its comparisons until a smooth formula is left.

A box that a boundary crosses is cut along a straight line, and the strip between the line and the boundary
counts as error. Where a comparison stays undecided, each case gets from none of the box to all of it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from ponder.checker.integrals import formulas
from ponder.checker.integrals.boxes import Boxes, Space
from ponder.checker.integrals.formulas import ONE, ZERO, make, minus, terms_of
from ponder.checker.integrals.gauss import ROUNDING, Terms, integral
from ponder.checker.integrals.integrands import Integrand
from ponder.checker.integrals.intervals import between
from ponder.checker.objections import Spend, Unchecked
from ponder.core.expressions import Call, Const, Expr, Rational, Value, Var, evaluate, names_in
from ponder.core.numbers.rationals import magnitude
from ponder.errors import QuestionError

WEIGHT, MOMENT, UNKNOWN = object(), object(), object()  # the sums that are not those of an outcome
_TAIL_MARGIN = 100  # as a power of 2, so that the tail of a mean that only just diverges is not overlooked


class _Fact(NamedTuple):
    """The sign of a sum of terms plus an offset."""

    terms: frozenset[tuple[Expr, Rational]]
    offset: Rational
    sign: int

    @staticmethod
    def about(difference: Expr, sign: int) -> _Fact:
        terms = terms_of(difference)
        offset = terms.pop(ONE, 0)
        size = Fraction(max(map(magnitude, terms.values()), default=1))
        return _Fact(frozenset((term, weight / size) for term, weight in terms.items()), offset / size, sign)


def _implied_sign(difference: Expr, facts: tuple[_Fact, ...]) -> int | None:
    """Intervals cannot see that x > 1 settles x > 0, in a box that both boundaries cross."""
    terms, offset, _ = _Fact.about(difference, 0)
    for fact in facts:
        shift = (offset > fact.offset) - (offset < fact.offset)
        if fact.terms == terms and shift * fact.sign >= 0:
            return fact.sign or shift
    return None


def _narrowed(boxes: Boxes, line: np.ndarray, slack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bands and strips where a line is positive too. It is turned to lie along any earlier one."""
    direction = np.where(boxes.strip == 0, line[:2], boxes.band[:2])
    way = np.where((direction * line[:2]).sum(axis=0) < 0, -1, 1)
    floor = np.where(way > 0, np.maximum(boxes.band[2], -line[2]), boxes.band[2])
    roof = np.where(way < 0, np.minimum(boxes.band[3], line[2]), boxes.band[3])
    turn = np.abs(line[:2] - way * direction).sum(axis=0)
    return np.array([*direction, floor, roof]), boxes.strip + slack + turn


class Branches:
    """`keys` numbers the sums: a weight and a moment for a mean, and else one for each outcome."""

    def __init__(self, integrand: Integrand, is_mean: bool, keys: dict[Hashable, int], spend: Spend) -> None:
        self.formula, self.space = integrand.formula, Space(integrand.axes, spend)
        self.is_mean, self.keys = is_mean, keys
        self.first_jump, self.replaced = cache(formulas.first_jump), cache(formulas.replaced)
        self.derivative = cache(formulas.derivative)

    def terms(self, boxes: Boxes) -> Iterator[Terms]:
        return self._split(self.formula, boxes, ())

    def _split(self, formula: Expr, boxes: Boxes, facts: tuple[_Fact, ...]) -> Iterator[Terms]:
        if formula == ZERO:
            return
        self.space.spend(100)
        jump = self.first_jump(formula)
        if jump is None:
            yield from self._smooth(formula, boxes)
        elif jump.op == "floor":
            for value, some in self._floors(jump.args[0], boxes):
                yield from self._split(self.replaced(formula, jump, value), some, facts)
        else:
            difference = minus(*jump.args)
            implied = _implied_sign(difference, facts)
            for sign, some in self._signs(difference, boxes) if implied is None else [(implied, boxes)]:
                learnt = _Fact.about(difference, sign), _Fact.about(minus(ZERO, difference), -sign)
                simpler = self.replaced(formula, jump, make(jump.op, Const(sign), ZERO))
                yield from self._split(simpler, some, facts + learnt)

    def _undecided(self, boxes: Boxes, formula: Expr, unsure: np.ndarray) -> Boxes:
        crossed = boxes.crossed | (self.space.axes_in(formula)[:, None] & unsure)
        return boxes._replace(strip=np.where(unsure, 1, boxes.strip), crossed=crossed)

    def _floors(self, number: Expr, boxes: Boxes) -> Iterator[tuple[Expr, Boxes]]:
        """Near a whole number k, the floor is k or k - 1."""
        low, high = self.space.range_of(number, boxes.low, boxes.high).floats()
        nearest = np.round((low + high) / 2)
        is_near = (nearest - 1 < low) & (high < nearest + 1) & (np.abs(nearest) < 2.0**50)
        for whole in map(int, np.unique(nearest[is_near])):
            self.space.spend(500)
            value = make("if", make(">=", number, Const(whole)), Const(whole), Const(whole - 1))
            yield value, boxes.where(is_near & (nearest == whole))
        if not is_near.all():
            others = self._undecided(boxes, number, ~is_near).where(~is_near)
            yield minus(number, make("remainder", number)), others

    def _signs(self, difference: Expr, boxes: Boxes) -> Iterator[tuple[int, Boxes]]:
        """Each sign, with the boxes or the parts of boxes in which the difference may have it."""
        edge = formulas.straightened(difference)
        if (sign := self._sign_everywhere(edge)) is not None:
            yield sign, boxes
            return
        low, high = np.sign(self.space.range_of(edge, boxes.low, boxes.high).mantissa)
        for place, (value,) in self._exact_values((difference,), boxes, low != high):
            number = Const(value).number
            low[place] = high[place] = (number > 0) - (number < 0)
        line, slack = np.zeros((3, len(low))), np.full(len(low), np.inf)
        if (tried := (low != high) & (boxes.strip < 1) & self.space.is_plain(boxes)).any():
            line[:, tried], slack[tried] = self._tangents(edge, boxes.where(tried))
        unsure = self._undecided(boxes, edge, low != high)
        # Where a formula has a slope, it is 0 with probability 0.
        may_tie = (slack == np.inf) & (not self._is_sloped(edge))
        for sign in (-1, 0, 1):
            if (chosen := (low <= sign) & (sign <= high) & (may_tie | (sign != 0))).any():
                band, strip = _narrowed(boxes, sign * line, slack)
                band, strip = np.where(strip < 1, band, boxes.band), np.where(strip < 1, strip, unsure.strip)
                yield sign, unsure._replace(band=band, strip=strip).where(chosen)

    def _is_sloped(self, edge: Expr) -> bool:
        """Whether a continuous axis is a term of the sum, and appears in no other."""
        terms = terms_of(edge)
        hidden = names_in(*(term for term in terms if not isinstance(term, Var)))
        return any(Var(a.name) in terms and a.name not in hidden and not a.is_count for a in self.space.axes)

    def _sign_everywhere(self, edge: Expr) -> int | None:
        """That of a linear form which at most touches 0, at a side or a corner of the whole range."""
        terms = terms_of(edge)
        least = most = Fraction(terms.pop(ONE, 0))
        for axis, is_real in zip(self.space.axes, self.space.is_real):
            if is_real and (slope := terms.pop(Var(axis.name), 0)):
                ends = slope * int(axis.low), slope * int(axis.high)
                least, most = least + min(ends), most + max(ends)
        return None if terms or least < 0 < most else (most > 0) - (least < 0)

    def _exact_values(
        self, parts: tuple[Expr, ...], boxes: Boxes, wanted: np.ndarray | bool = True
    ) -> Iterator[tuple[int, tuple[Value, ...]]]:
        """The values of formulas that speak only of counts, in the boxes where each count has one value."""
        axes = np.flatnonzero(self.space.axes_in(*parts))
        if self.space.is_count[axes].all():
            for place in np.flatnonzero(wanted & (boxes.low == boxes.high)[axes].all(axis=0)).tolist():
                self.space.spend(20)
                world = {self.space.names[axis]: int(boxes.low[axis, place]) for axis in axes}
                with suppress(QuestionError, KeyError):
                    values = tuple(evaluate(part, world) for part in parts)
                    if not any(isinstance(value, float) for value in values):
                        yield place, values

    def _tangents(self, edge: Expr, boxes: Boxes) -> tuple[np.ndarray, np.ndarray]:
        """By the mean value theorem, a multiple of the edge is a u + b v + c within a slack. The larger of
        |a| and |b| is 1, so the slack is also the share of the box in which the sign may differ."""
        space, (centre, half) = self.space, boxes.centres()
        parts = []
        for axis in np.flatnonzero(space.is_real):
            slope = space.range_of(self.derivative(edge, space.names[axis]), boxes.low, boxes.high)
            parts.append(slope.times(between(half[axis], half[axis])))
        parts.append(space.range_of(edge, centre, centre))
        unit = np.max([part.exponent for part in parts], axis=(0, 1))
        ends = np.zeros((3, 2, len(unit)))
        ends[-len(parts) :] = [part.floats(unit) for part in parts]
        line, slack = ends.mean(axis=1), (ends[:, 1] - ends[:, 0]) / 2
        size, has_slope = np.abs(line[:2]).max(axis=0), (np.abs(line) > slack)[:2].any(axis=0)
        return line / size, np.where(has_slope, slack.sum(axis=0) / size + ROUNDING, np.inf)

    def _key(self, name: Hashable) -> int:
        return self.keys.setdefault(name, len(self.keys))

    def _smooth(self, formula: Expr, boxes: Boxes) -> Iterator[Terms]:
        if not (isinstance(formula, Call) and formula.op == "list"):
            raise Unchecked("the premise may have no value in a possible world")
        weight, *asked = formula.args
        if weight == ZERO:
            return
        values = tuple(part.value for part in asked if isinstance(part, Const))
        name = WEIGHT if self.is_mean else values if len(values) == len(asked) else UNKNOWN
        terms = integral(weight, boxes, self.space, self._key(name))
        terms = terms._replace(ends=np.maximum(terms.ends, 0))
        if name is UNKNOWN:
            for place, outcome in self._exact_values(tuple(asked), boxes):
                terms.key[place] = self._key(outcome)
            terms.blamed[:, terms.key == self._key(UNKNOWN)] = self.space.axes_in(*asked)[:, None]
            terms.ends[0, terms.key == self._key(UNKNOWN)] = 0
        yield terms
        if self.is_mean and (moment := formulas.times(weight, *asked)) != ZERO:
            terms = integral(moment, boxes, self.space, self._key(MOMENT))
            yield terms._replace(unit=terms.unit + _TAIL_MARGIN * self.space.is_tail.any())
