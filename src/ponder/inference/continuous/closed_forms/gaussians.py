"""Linear Gaussians: absorb the readings by Kalman's update, and keep only the forms that are asked of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import RELATIONS, Call, Const, Expr, Number, Var
from ponder.core.expressions.polynomials import (
    Direction,
    Formula,
    Polynomial,
    added,
    degree,
    directed,
    linear,
    shares_of,
)
from ponder.core.expressions.rewriting import ZERO, call, with_operands
from ponder.core.model import Defined, Draw
from ponder.core.numbers.weights import Log
from ponder.inference.continuous.problems import CPD, Cases, Declined, Effort, Problem

_MOST_FORMS = 100
_FEW_FORMS = 4
_MOST_AT_ONCE = 1_500
_DEPENDENT = 1e-12


class _Equation(NamedTuple):
    """`form` plus noise of this `sd`: a variable's value, or for a reading, 0."""

    form: Polynomial
    sd: float


def by_kalman_update(problem: Problem, effort: Effort) -> Cases:
    """The problem over as few normal variables as it needs, and the weight of the readings absorbed."""
    normals: dict[str, _Equation] = {}
    for name, cpd in problem.cpds:
        if equation := _equation(cpd, ZERO, normals):
            normals[name] = equation
    seen = [_equation(cpd, value, normals) for cpd, value in problem.readings]
    readings = [equation for equation in seen if equation]
    if not readings and len(normals) < 2:
        raise Declined
    forms = _Forms(normals)
    others = tuple(entry for entry in problem.cpds if entry[0] not in normals)
    unread = tuple(reading for reading, equation in zip(problem.readings, seen) if not equation)
    flat = [moment for moment in problem.moments if forms.form(moment)]
    rest = Problem(others, unread, problem.conditions, problem.outputs).mapped(forms.replaced)
    moments = [
        *(moment for moment in problem.moments if not forms.form(moment)),
        *[call("+", *flat)] * bool(flat),
    ]
    rest = rest._replace(moments=tuple(map(forms.replaced, moments)))
    count = len(forms.names)
    if count > _MOST_FORMS or (not readings and count >= len(normals) and count > _FEW_FORMS):
        raise Declined
    belief = _posterior(normals, readings, list(forms.names))
    cpds, dependent = belief.cpds(list(forms.names.values()))
    return [(rest._replace(cpds=(*cpds, *rest.cpds)).given(dependent), Log(belief.log) if readings else 1)]


def _equation(cpd: CPD, value: Expr, normals: dict[str, _Equation]) -> _Equation | None:
    match cpd:
        case Draw("normal", (mean, Const(number=sd))) if sd > 0:
            form = linear(call("-", mean, value))
        case Defined(expression):
            form, sd = linear(expression), 0
        case _:
            return None
    return _Equation(form, float(sd)) if form is not None and normals.keys() >= set(shares_of(form)) else None


class _Forms:
    """A new variable for each direction in which the normal variables are looked at."""

    def __init__(self, normals: dict[str, _Equation]) -> None:
        self.normals = normals
        self.names: dict[Direction, str] = {}

    def form(self, expression: Expr) -> Polynomial | None:
        form = linear(expression)
        return form if form and degree(form) and self.normals.keys() >= set(shares_of(form)) else None

    def replaced(self, expression: Expr) -> Expr:
        if form := self.form(expression):
            direction, scale, constant = directed(form)
            name = self.names.setdefault(direction, f"{next(iter(self.normals))}#form{len(self.names)}")
            return (Formula(Var(name)) * scale + constant).expression
        operands = list(expression.operands)
        match expression:
            case Call(op, (left, right)) if op in RELATIONS and self.form(left) and self.form(right):
                gap = added((1, self.form(left) or {}), (-1, self.form(right) or {}))
                operands = [Call("-", (left, right)) if degree(gap) else Const(gap.get((), 0)), ZERO]
            case Call("+", terms) if sum(map(bool, flat := list(map(self.form, terms)))) > 1:
                operands = [term for term, form in zip(terms, flat) if not form]
                operands.append(Call("+", tuple(term for term, form in zip(terms, flat) if form)))
                if len(operands) == 1:
                    return Const((linear(expression) or {}).get((), 0))
        return with_operands(expression, list(map(self.replaced, operands)))


class _Belief:
    """Row i of the state is `means[i] + roots[i] @ noise`, for independent standard noise.

    Square roots of covariances keep their digits when a sharp reading meets a vague prior.
    """

    def __init__(self, rows: Sequence[Hashable]) -> None:
        self.rows = list(rows)
        self.means, self.roots, self.log = np.zeros(len(rows)), np.zeros((len(rows), 0)), 0.0

    def _of(self, form: Polynomial) -> tuple[float, np.ndarray]:
        shares = shares_of(form)
        places = [self.rows.index(name) for name in shares]
        weights = np.array([float(share) for share in shares.values()])
        return float(form.get((), 0)) + weights @ self.means[places], weights @ self.roots[places]

    def add(self, name: str, equation: _Equation, shares: list[tuple[int, Number]]) -> None:
        """A new variable, of which some of the first rows gain a share."""
        mean, root = self._of(equation.form)
        grown = np.zeros((len(self.rows) + 1, len(root) + 1))
        grown[:-1, :-1], grown[-1, :-1], grown[-1, -1] = self.roots, root, equation.sd
        self.rows.append(name)
        self.means, self.roots = np.append(self.means, mean), grown
        for row, share in shares:
            self.means[row] += float(share) * mean
            self.roots[row] += float(share) * grown[-1]

    def read(self, equation: _Equation) -> None:
        mean, root = self._of(equation.form)
        spread = np.hypot(np.linalg.norm(root), equation.sd)
        self.log += float(FAMILIES["normal"].log_density(0, mean, spread))
        gain = self.roots @ (root / spread) / spread
        self.means = self.means - gain * mean
        self.roots = np.column_stack([self.roots - np.outer(gain, root), gain * equation.sd])

    def forget(self, names: set[str]) -> None:
        if names:
            kept = [place for place, row in enumerate(self.rows) if row not in names]
            self.rows = [self.rows[place] for place in kept]
            self.means, self.roots = self.means[kept], self.roots[kept]
        if len(self.rows) > _MOST_AT_ONCE:
            raise Declined
        if self.roots.shape[1] > 2 * len(self.rows) + 16:
            self.roots = np.transpose(np.linalg.qr(self.roots.T, mode="r"))

    def cpds(self, names: list[str]) -> tuple[list[tuple[str, CPD]], dict[str, Expr]]:
        """The first rows, each given those before it; a row that they settle gets a formula instead."""
        cpds: list[tuple[str, CPD]] = []
        dependent: dict[str, Expr] = {}
        free: list[int] = []
        for row, name in enumerate(names):
            slopes = np.linalg.lstsq(self.roots[free].T, self.roots[row])[0] if free else np.zeros(0)
            sd = float(np.linalg.norm(self.roots[row] - slopes @ self.roots[free]))
            terms = [call("*", Const(slope), Var(names[i])) for i, slope in zip(free, slopes.tolist())]
            mean = call("+", Const(float(self.means[row] - slopes @ self.means[free])), *terms)
            if sd > _DEPENDENT * np.linalg.norm(self.roots[row]):
                cpds.append((name, Draw("normal", (mean, Const(sd)))))
                free.append(row)
            else:
                dependent[name] = mean
        return cpds, dependent


def _posterior(normals: dict[str, _Equation], readings: list[_Equation], wanted: list[Direction]) -> _Belief:
    """Each variable enters just before it is needed and leaves after its last use, so chains stay small."""
    shares: dict[str, list[tuple[int, Number]]] = {}
    for row, direction in enumerate(wanted):
        for name, share in direction:
            shares.setdefault(name, []).append((row, share))
    place = {name: index for index, name in enumerate(normals)}
    readings = sorted(
        readings, key=lambda reading: max(map(place.__getitem__, shares_of(reading.form)), default=0)
    )
    steps = _schedule(
        normals, [*readings, *(_Equation({(name,): 1}, 0) for name in normals if name in shares)]
    )
    steps = [(name, equation) for name, equation in steps if name or equation.sd]
    uses = Counter(name for _, equation in steps for name in shares_of(equation.form))
    belief = _Belief(range(len(wanted)))
    for name, equation in steps:
        if name:
            belief.add(name, equation, shares.get(name, []))
        else:
            belief.read(equation)
        parents = list(shares_of(equation.form))
        uses.subtract(parents)
        belief.forget({used for used in (name, *parents) if used and not uses[used]})
    return belief


def _schedule(normals: dict[str, _Equation], goals: list[_Equation]) -> list[tuple[str, _Equation]]:
    """Each goal, unnamed, after the variables that it needs. The longest lines of descent go first."""
    depth: dict[str, int] = {}
    for name, equation in normals.items():
        depth[name] = 1 + max(map(depth.__getitem__, shares_of(equation.form)), default=0)
    steps, entered = [], set()
    stack = [("", goal, False) for goal in reversed(goals)]
    while stack:
        name, equation, is_ready = stack.pop()
        if is_ready:
            steps.append((name, equation))
        elif not name or name not in entered:
            entered.add(name)
            stack.append((name, equation, True))
            parents = sorted(shares_of(equation.form), key=depth.__getitem__)
            stack += [(parent, normals[parent], False) for parent in parents]
    return steps
