"""Integrals over a few continuous unknowns: each is cut where a comparison changes, and summed over nodes.

The nodes are those of the tanh-sinh rule on the variable's quantiles. Ever finer spacings show the error.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise, product
from typing import Any

import numpy as np

from ponder.checker.densities import Law, law_in, log_density
from ponder.checker.limits import MAX_INTEGRALS
from ponder.checker.meanings import COMPARISONS, unfolded
from ponder.checker.nodes import OverBudget, Unchecked
from ponder.checker.scenes import Part, Region, Scene, World, drawn_law
from ponder.checker.worlds import grow, outcome
from ponder.derivation.values import from_log
from ponder.errors import QuestionError
from ponder.logic import Call, Const, Expr, Question, Var, evaluate, names_in
from ponder.model import Branch, Defined, Draw, Variable

SPACINGS = (1 / 4, 1 / 6, 1 / 9, 1 / 14, 1 / 22)
_REACH = 3.2
_PROBES = np.array([1e-280, 1e-60, 1e-16, 1e-6, 1e-3, 0.02, 0.1, 0.2, 0.3, 0.4, 0.5])
_LARGEST_COUNT, _NEGLIGIBLE_LOG = 20_000, -80


def _leaves(law: Draw | Branch) -> Iterator[Draw | Expr]:
    if isinstance(law, Draw):
        yield law
    else:
        yield from (law.condition, *_leaves(law.then), *_leaves(law.otherwise))


def _minus(left: Expr, right: Expr) -> Expr:
    return Call("-", (left, right))


class Integral:
    """`edges` are the expressions at whose zeros the integrand may jump, bend or peak; `smooth` the variables
    on which it depends in other ways too. It `is_bent` if an edge may have zeros that a few probes miss."""

    def __init__(
        self, scene: Scene, region: Region, question: Question, spend: Callable[[float], None]
    ) -> None:
        self.scene, self.region, self.question, self.spend = scene, region, question, spend
        spec = scene.spec
        self.real = [
            n for n in region.free if spec[n].kind == "real" and not isinstance(spec[n].law, Defined)
        ]
        if len(self.real) > MAX_INTEGRALS:
            raise Unchecked(f"the checker integrates over {MAX_INTEGRALS} continuous unknowns at most")
        self.edges: dict[Expr, tuple[str, ...]] = {}
        self.smooth: set[str] = set()
        self.is_bent = False
        for target in question.targets:
            self._take_in(target)
        for part in region.parts:
            if isinstance(part, Variable) and (law := drawn_law(part)):
                self._take_in_law(part.name, law)
            elif isinstance(part, Expr):
                self._take_in(part)
            elif isinstance(part, Variable) and isinstance(part.law, Defined) and part.kind != "real":
                self._take_in(part.law.expression)

    def _take_in_law(self, name: str, law: Draw | Branch) -> None:
        for each in _leaves(law):
            for expression in each.parameters if isinstance(each, Draw) else [each]:
                self._take_in(expression)
            if isinstance(each, Draw) and name in self.scene.known and each.family in ("uniform", "normal"):
                first, second = each.parameters
                spread = [Call("+", (first, Call("*", (Const(k), second)))) for k in (-8, -3, 0, 3, 8)]
                for place in spread if each.family == "normal" else (first, second):
                    self._take_in(Call("<", (place, Var(name))))

    def _take_in(self, expression: Expr) -> None:
        self._walk(unfolded(expression, self.scene, self.spend), compared=False)

    def _walk(self, part: Expr, compared: bool) -> None:
        if not set(names_in(part)) & set(self.real):
            return
        if isinstance(part, Var) and not compared:
            self.smooth.add(part.name)
        if isinstance(part, Call):
            compared |= part.op in COMPARISONS
            self.is_bent |= part.op in ("^", "%", "floor") or (part.op in "*/" and _has_unknown_factors(part))
            pairs = product(part.args, repeat=2) if part.op in ("min", "max") else []
            pairs = (
                [part.args]
                if part.op in COMPARISONS
                else [(*part.args, Const(0))] * (part.op == "abs") or pairs
            )
            self.edges |= {_minus(*pair): names_in(*pair) for pair in pairs if pair[0] != pair[1]}
        for operand in part.operands:
            self._walk(operand, compared)

    def weights(self, spacing: float) -> dict[Any, Fraction]:
        """The weight of each outcome. For a mean, the values on each side of 0 are lumped together."""

        def options(variable: Variable, world: World) -> list[tuple[Any, Any]]:
            self.spend(20)
            if not (law := drawn_law(variable)):
                return [(state, None) for state in variable.states]
            self.spend(500)
            found = law_in(law, world)
            return (
                self._nodes(variable.name, found, world, spacing)
                if variable.kind == "real"
                else _counts(variable, found)
            )

        logs, values = [], []
        for world, weights in grow(self.scene, self.region, options, self.log_weight):
            self.spend(10)
            logs.append(math.fsum(weights))
            values.append(outcome(self.question, world))
        top, sums, moments = max(logs, default=0), defaultdict[Any, float](float), [0.0, 0.0]
        is_mean = self.question.kind == "expectation"
        for log, value in zip(logs, values):
            sums[value > 0 if is_mean else value] += math.exp(log - top)
            if is_mean:
                moments[value > 0] += math.exp(log - top) * value
        return {
            moments[key] / total if is_mean else key: Fraction(total) * Fraction(from_log(top))
            for key, total in sums.items()
            if total
        }

    def log_weight(self, part: Part, world: World) -> float | None:
        if isinstance(part, Variable) and (law := drawn_law(part)):
            self.spend(100)
            log = log_density(law, world[part.name], world)
            return log if log > -math.inf else None
        self.spend(5)
        weight = self.scene.weight(part, world)
        return math.log(weight.numerator) - math.log(weight.denominator) if weight else None

    def _nodes(self, name: str, law: Law, world: World, spacing: float) -> list[tuple[float, float]]:
        median = float(law("ppf", 0.5))
        cuts = np.array(sorted({-math.inf, median, math.inf, *self._cuts(name, law, world)}))
        is_flat = name == self.real[-1] and name not in self.smooth
        angles = np.zeros(1) if is_flat else np.arange(-_REACH // spacing + 1, _REACH / spacing) * spacing
        shares = 1 / (1 + np.exp(-np.pi * np.sinh(angles)))
        sizes = np.cosh(angles) / np.cosh(np.pi / 2 * np.sinh(angles)) ** 2
        nodes: list[tuple[float, float]] = []
        # Each half is measured from its own end, so that a far tail keeps its digits.
        for tail, inverse, ends in (
            ("cdf", "ppf", cuts[cuts <= median]),
            ("sf", "isf", cuts[cuts >= median][::-1]),
        ):
            masses = law(tail, ends)
            starts, widths = masses[:-1, None], np.diff(masses)[:, None]
            values, weights = law(inverse, starts + widths * shares), widths * sizes / sizes.sum()
            usable = (weights > 0) & np.isfinite(values)
            nodes += zip(values[usable].tolist(), np.log(weights[usable]).tolist())
        return nodes

    def _cuts(self, name: str, law: Law, world: World) -> Iterator[float]:
        """The zeros of the edges, with each later variable at one of its own landmarks."""
        free = self.region.free
        later = set(free[free.index(name) + 1 :])
        probes = {x for x in (*law("ppf", _PROBES), *law("isf", _PROBES)) if math.isfinite(x)}
        for edge, names in sorted(self.edges.items(), key=lambda item: len(str(item[0]))):
            others = [other for other in names if other in later]
            for values in product(*map(self._landmarks, others)) if name in names else ():
                found = list(self._zeros(edge, name, {**world, **dict(zip(others, values))}, sorted(probes)))
                probes.update(found)
                yield from found

    def _landmarks(self, name: str) -> Sequence[Any]:
        variable, marks = self.scene.spec[name], []
        if variable.states or not (law := drawn_law(variable)):
            return variable.states
        for each in _leaves(law):
            if isinstance(each, Draw):
                ends = each.parameters if each.family == "uniform" else (Const(0), Const(1))
                marks += [evaluate(end, {}) for end in ends if not names_in(end) and each.family != "normal"]
        for edge, names in self.edges.items():
            marks += self._zeros(edge, name, {}, (-1e12, 1e12)) if names == (name,) else ()
        return list(dict.fromkeys(marks))

    def _zeros(
        self, edge: Expr, name: str, world: dict[str, Any], probes: Sequence[float]
    ) -> Iterator[float]:
        from scipy.optimize import brentq

        def height(value: float) -> float:
            self.spend(6)
            world[name] = float(value)
            try:
                return float(evaluate(edge, world))
            except QuestionError:
                return math.nan

        for (left, at_left), (right, at_right) in pairwise(zip(probes, map(height, probes))):
            if at_left == 0:
                yield left
            elif at_left < 0 < at_right or at_right < 0 < at_left:
                yield brentq(height, left, right, xtol=1e-300, maxiter=200, disp=False)


def _has_unknown_factors(product: Call) -> bool:
    unknown = [bool(names_in(factor)) for factor in product.args]
    return sum(unknown) > 1 or (product.op == "/" and unknown[1])


def _counts(variable: Variable, law: Law) -> list[tuple[Any, float]]:
    values = variable.states or range(min(_LARGEST_COUNT, 10 * int(law("isf", 1e-12)) + 50))
    logs = law("logpmf", np.array(values, float))
    if not abs(np.exp(logs).sum() - 1) < 1e-10:
        raise OverBudget(f"{variable.name} has more values than the checker's budget allows")
    return [(value, log) for value, log in zip(values, logs.tolist()) if log > _NEGLIGIBLE_LOG]
