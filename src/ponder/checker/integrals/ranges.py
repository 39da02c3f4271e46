"""How far a smooth formula can range: over a real box, and over complex discs around a point."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np

from ponder.checker.integrals.formulas import FUNCTIONS
from ponder.checker.integrals.intervals import IntervalArray, between, constant, rounded_out
from ponder.core.expressions import Call, Const, Expr, Var
from ponder.core.model import exactly
from ponder.core.numbers.rationals import magnitude


class FormulaRange:
    """Intervals that hold the values of smooth formulas, given intervals for their variables."""

    def __init__(self, variables: Mapping[str, IntervalArray]) -> None:
        self.found: dict[Expr, IntervalArray] = {Var(name): interval for name, interval in variables.items()}

    def __call__(self, formula: Expr) -> IntervalArray:
        if formula not in self.found:
            self.found[formula] = self._work_out(formula)
        return self.found[formula]

    def _work_out(self, formula: Expr) -> IntervalArray:
        match formula:
            case Const(number=number) | Call("irrational", (Const(number=number),)):
                return constant(exactly(number))
            case Call("+", terms):
                return reduce(IntervalArray.plus, map(self, terms))
            case Call("*", factors):
                return reduce(IntervalArray.times, map(self, factors))
            case Call("^", (base, Const(rational=power))):
                return self(base).power(power)
            case Call(op, (number,)) if op in (*FUNCTIONS, "log_factorial"):
                return getattr(self(number), op)()
            case Call("valid", (number,)):
                return rounded_out(np.where(self(number).mantissa[[1, 1]] < 0, np.nan, 1))
            case Call("chance", (number,)):
                return self(number).at_most_one()
            case Call("remainder"):
                return between(0, 1)
        return between(-np.inf, np.inf)


class Drift:
    """The logarithm of a bound on |f(z) - f(c)|, while each variable stays within a complex disc around c.

    It is infinite unless f is analytic there. Each rule is the mean value inequality.
    """

    def __init__(self, centre: FormulaRange, log_radii: Mapping[str, np.ndarray]) -> None:
        self.centre = centre
        self.found: dict[Expr, np.ndarray] = {Var(name): radius for name, radius in log_radii.items()}

    def __call__(self, formula: Expr) -> np.ndarray:
        if formula not in self.found:
            drift = self._work_out(formula)
            self.found[formula] = np.where(np.isnan(drift), np.inf, drift)
        return self.found[formula]

    def _largest(self, formula: Expr) -> np.ndarray:
        return np.logaddexp(self.centre(formula).log_sizes()[1], self(formula))

    def _smallest(self, formula: Expr) -> np.ndarray:
        least = self.centre(formula).log_sizes()[0]
        return least + np.log1p(-np.exp(self(formula) - least))

    def _work_out(self, formula: Expr) -> np.ndarray:
        match formula:
            case Const() | Call("valid" | "irrational"):
                return np.array(-np.inf)
            case Call("chance", (number,)):
                return self(number)
            case Call("+", terms):
                return reduce(np.logaddexp, map(self, terms))
            case Call("*", factors):
                sizes = list(map(self._largest, factors))
                changes = (self(f) + sum(sizes[:at] + sizes[at + 1 :]) for at, f in enumerate(factors))
                return reduce(np.logaddexp, changes)
            case Call("^", (base, Const(rational=power))):
                size = self._largest(base) if power > 1 else self._smallest(base)
                is_clear = power.denominator == 1 or self._smallest(base) > -np.inf  # of the branch point
                return np.where(
                    is_clear, self(base) + math.log(magnitude(power)) + float(power - 1) * size, np.inf
                )
            case Call("exp", (power,)):
                return self(power) + self.centre(formula).log_sizes()[1] + np.exp(self(power))
            case Call("log", (number,)):
                return self(number) - self._smallest(number)
            case Call("sin" | "cos", (angle,)):
                return self(angle) + np.exp(self(angle))  # within d of the real line, the slope is below e^d
            case Call("atan", (number,)):
                # Its slope is 1 / ((z - i) (z + i)), and the centre is this far from each pole.
                reach = np.logaddexp(0, 2 * self.centre(number).log_sizes()[0]) / 2
                return self(number) - 2 * (reach + np.log1p(-np.exp(self(number) - reach)))
            case Call("log_factorial", (number,)):
                # Its slope is the digamma function, and |ψ(w)| < log(1 + |w|) + 5 right of Re w = 1/2.
                slope = np.logaddexp(math.log(2), self._largest(number)) + 5
                is_clear = np.exp(self(number)) < self.centre(number).floats()[0] + 1 / 2
                return np.where(is_clear, self(number) + np.log(slope), np.inf)
        return np.array(np.inf)
