"""The mean of a sum, with like terms said once, and the mean of a product."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from ponder.core.derivations import Narration, Rule, Step, Witness
from ponder.core.derivations import narration as tell
from ponder.core.derivations.formulas import add, multiply
from ponder.core.documents import mathematics as m
from ponder.core.documents.blocks import Inline
from ponder.core.expressions import Call, Const, Expr, names_in
from ponder.core.model import Draw, Spec
from ponder.errors import NotApplicable
from ponder.toolbox.groups import grouped_by
from ponder.toolbox.moments.terms import (
    Setting,
    Terms,
    like_terms,
    listed,
    mean_of,
    signed_sum,
    sum_of_shares,
)
from ponder.toolbox.moves import Move, Subgoals, texts
from ponder.toolbox.wording import in_symbols_and_numbers

_MOST_UNLIKE, _MOST_MULTIPLIED = 200, 9


def of_sum(setting: Setting) -> Move:
    (quantity,), goal = setting.goal.targets, setting.goal
    terms, constant = setting.split(quantity)
    if is_expanded := (terms, constant) == ({quantity: 1}, 0):
        terms, constant = _multiplied_out(setting.defined(quantity), setting)
    groups = list(grouped_by(terms, setting.likeness if len(terms) > 1 else str).values())
    if not 0 < len(groups) <= _MOST_UNLIKE:
        raise NotApplicable("the sum has no terms that vary, or too many that differ")
    rule, E = Linearity(terms, constant, groups, is_expanded), Subgoals(setting.context, goal.premise)
    means = [multiply(Const(c), E.value_of(mean_of(own[0], goal))) for c, own in zip(rule.shares, groups)]
    return E.move(rule, add(*means, Const(constant)), effort=0.8 + 2 * is_expanded)


def of_extreme(setting: Setting) -> Move:
    match setting.defined(setting.goal.targets[0]):
        case Call("max" | "min" as op, (one, other)) if _is_normal(Call("-", (one, other)), setting):
            E, sign = Subgoals(setting.context, setting.goal.premise), 1 if op == "max" else -1
            parts = one, other, Call("abs", (Call("-", (one, other)),))
            *means, distance = (E.value_of(mean_of(part, setting.goal)) for part in parts)
            whole = add(*means, distance) if sign > 0 else Call("-", (add(*means), distance))
            return E.move(ExtremeOfTwo(op == "max"), Call("/", (whole, Const(2))), effort=4)
    raise NotApplicable("the quantity is not the larger or the smaller of two")


def _is_normal(gap: Expr, setting: Setting) -> bool:
    """Then the distance has a closed form, whereas the distribution of the larger has none."""
    cpds = [setting.context.spec[name].cpd for name in names_in(gap)]
    return len(cpds) > 1 and all(isinstance(cpd, Draw) and cpd.family == "normal" for cpd in cpds)


@dataclass
class ExtremeOfTwo(Rule):
    """max(X, Y) = (X + Y + |X − Y|) / 2, and min(X, Y) has a minus sign."""

    name = "moments.extreme"
    is_larger: bool

    def narrate(self, step: Step, spec: Spec) -> Narration:
        which, side = ("larger", "above") if self.is_larger else ("smaller", "below")
        text = f"The {which} of two numbers lies half their distance {side} their average."
        return Narration("Linearity", text)


def factors_of(quantity: Expr, setting: Setting) -> list[Expr]:
    """With a small whole power as so many factors."""
    match setting.defined(quantity):
        case Call("*", factors):
            return [inner for factor in factors for inner in factors_of(factor, setting)]
        case Call("^", (base, Const(int(power)))) if 1 <= power <= 4:
            return factors_of(base, setting) * power
    return [quantity]


def _product(factors: list[Expr]) -> Expr:
    return multiply(*(Call("^", (x, Const(n))) if n > 1 else x for x, n in Counter(factors).items()))


def _multiplied_out(quantity: Expr, setting: Setting) -> tuple[Terms, Fraction]:
    sums = [
        [*terms.items(), *[(None, constant)] * bool(constant)]
        for terms, constant in map(setting.split, factors_of(quantity, setting))
    ]
    if len(sums) < 2 or not 1 < math.prod(map(len, sums)) <= _MOST_MULTIPLIED:
        raise NotApplicable("the quantity is not a sum, a multiple, or a short product of sums")
    terms, constant = defaultdict[Expr, Fraction](Fraction), Fraction(0)
    for chosen in product(*sums):
        share = math.prod((own for _, own in chosen), start=Fraction(1))
        if factors := sorted((term for term, _ in chosen if term is not None), key=str):
            terms[_product(factors)] += share
        else:
            constant += share
    if not all(terms.values()):
        raise NotApplicable("some of its terms cancel")
    return terms, constant


@dataclass
class Linearity(Rule):
    """E(Σ a X + b) = Σ a E(X) + b"""

    name = "moments.linearity"
    terms: Terms
    constant: Fraction
    groups: list[list[Expr]]  # of terms that have one distribution
    is_expanded: bool

    @property
    def shares(self) -> list[Fraction]:
        return [sum((self.terms[term] for term in group), Fraction(0)) for group in self.groups]

    def witness(self) -> Witness:
        return {"terms": listed(self.terms)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        text: list[Inline] = ["Multiply out. " * self.is_expanded]
        if len(self.terms) > 1:
            text += ["The mean of a sum is the sum of the means, whether or not the terms are independent."]
        if self.constant or set(self.terms.values()) != {1}:
            text.append(" " * (len(self.terms) > 1) + "Constants pass through a mean.")
        text += [like_terms(group) for group in self.groups if group[1:]]
        lines = in_symbols_and_numbers(
            step, lambda means: signed_sum(map(self._term, self.groups, means), self.constant)
        )
        return Narration("Linearity", tuple(text), working=lines)

    def _term(self, group: list[Expr], mean: m.Math) -> tuple[Fraction, m.Math]:
        shares = [self.terms[term] for term in group]
        if set(shares) == {1} or len(shares) == 1:
            return sum(shares, Fraction(0)), mean
        if len(set(shares)) == 1:
            scaled = m.Multiplication([len(shares), tell.numeral(abs(shares[0])), mean])
            return Fraction(1 if shares[0] > 0 else -1), scaled
        return Fraction(1), sum_of_shares(shares) * mean


def of_product(setting: Setting) -> Move:
    factors = factors_of(setting.goal.targets[0], setting)
    blocks = setting.blocks(factors)
    if len(blocks) < 2 or any(isinstance(factor, Const) for factor in factors):
        raise NotApplicable("the quantity is not a product of independent factors")
    parts, E = list(map(_product, blocks)), Subgoals(setting.context, setting.goal.premise)
    means = (E.value_of(mean_of(part, setting.goal)) for part in parts)
    return E.move(IndependentFactors(parts), multiply(*means), effort=0.8)


@dataclass
class IndependentFactors(Rule):
    """E(XY) = E(X) E(Y), if X and Y are independent."""

    name = "moments.product"
    factors: list[Expr]

    def witness(self) -> Witness:
        return {"factors": texts(self.factors)}

    def narrate(self, step: Step, spec: Spec) -> Narration:
        return Narration("Independence", "The factors are independent, so their means multiply.")
