"""The sum of several like uniforms: the volume that a plane cuts from a cube."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from ponder.core.derivations import Narration, Rule, Step
from ponder.core.derivations.narration import numeral
from ponder.core.documents import mathematics as m
from ponder.core.documents.mathematics import Math
from ponder.core.expressions import ORDERS, Call, Const, Rational
from ponder.core.expressions.polynomials import linear, shares_of
from ponder.core.model import Draw, Spec
from ponder.core.numbers.number_types import FRACTIONS
from ponder.inference.continuous.closed_forms.iterated import MOST_VARIABLES
from ponder.toolbox.families.wording import variables
from ponder.toolbox.integrals.settings import Setting
from ponder.toolbox.moves import Context, Finish
from ponder.toolbox.wording import words

_MOST_TERMS, _MOST_SUMMED = 4, 200


def moves(setting: Setting, context: Context) -> Iterator[Finish]:
    cpds = dict(setting.original.cpds)
    if not MOST_VARIABLES < len(cpds) <= _MOST_SUMMED or not setting.is_event or setting.is_conditional:
        return
    match setting.original.moments, list(set(cpds.values())):
        case [Call("if", (Call(op, sides), _, _))], [
            Draw("uniform", (Const(rational=low), Const(rational=high)))
        ] if op in ORDERS:
            form = linear(Call("-", sides)) or {}
        case _:
            return
    shares = shares_of(form)
    if (
        shares.keys() == cpds.keys()
        and len(set(shares.values())) == 1
        and all(isinstance(c, (int, Fraction)) for c in form.values())
    ):
        share = next(iter(shares.values()))
        bound = (-Fraction(form.get((), 0)) / share - len(cpds) * low) / (high - low)
        rule = CubeCorners(list(cpds), low, high, bound, (op[0] == "<") == (share > 0))
        if 0 < bound < len(cpds):
            yield Finish(lambda: Step(rule, setting.goal, context.solve(setting.goal, FRACTIONS).amount()), 3)


@dataclass
class CubeCorners(Rule):
    """P(the sum of n standard uniforms < s) = Σ (−1)^k C(n, k) (s − k)ⁿ / n!, over k < s."""

    name = "integrate.corners"
    names: list[str]
    low: Rational
    high: Rational
    bound: Fraction
    is_ceiling: bool

    def narrate(self, step: Step, spec: Spec) -> Narration:
        n, s, k = len(self.names), m.Symbol("s"), m.Symbol("k")
        ends = numeral(self.low), numeral(self.high)
        scale = words("Measure each as a share of the way from {} to {}. ", *ends) * (
            (self.low, self.high) != (0, 1)
        )
        text = (
            f"Then {{}} are a uniform point of the unit cube in {n} dimensions, and their sum is to be "
            f"{'below' if self.is_ceiling else 'above'} {{}}. Positive numbers whose sum is below {{}} "
            "fill a simplex of volume {}."
        )
        start = words(
            text if scale else text.removeprefix("Then "),
            variables(self.names),
            m.Relation(s, "=", numeral(self.bound)),
            s,
            s**n / m.Factorial(n),
        )
        text = (
            "The part of it in which {} given coordinates are above 1 is a like simplex, with {} in place "
            "of {}. Remove those parts by inclusion-exclusion."
        )
        removal = words(text, k, s - k, s) if self.bound > 1 else "It lies within the cube."
        volume = self._corners() / m.Factorial(n)
        return Narration(
            "Volumes", (scale, start), removal, working=[volume if self.is_ceiling else 1 - volume]
        )

    def _corners(self) -> Math:
        n, count, bound = len(self.names), math.ceil(self.bound), numeral(self.bound)

        def term(k: int | Math) -> Math:
            return m.BinomialCoefficient(n, k) * (bound - k) ** n

        if count > _MOST_TERMS:
            index = m.Symbol("k")
            return m.Summation(m.Numeral("-1") ** index * term(index), index, 0, count - 1)
        return m.Addition([bound**n, *(-term(k) if k % 2 else term(k) for k in range(1, count))])
