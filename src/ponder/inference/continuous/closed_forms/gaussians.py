"""Linear Gaussians: absorb the readings by Kalman's update, and keep only the forms that are asked of."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import product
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
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.reals import settled, sqrt
from ponder.core.numbers.weights import Log
from ponder.inference.continuous.problems import CPD, Cases, Declined, Effort, Problem, StepBudget

_MOST_FORMS = 100
_FEW_FORMS = 4
_MOST_AT_ONCE = 1_500
_MOST_EXACT_STEPS = 300_000
_DEPENDENT = 1e-12


class Equation(NamedTuple):
    """`form` plus noise of this `sd`: a variable's value, or for a reading, 0."""

    form: Polynomial
    sd: Number


def by_kalman_update(problem: Problem, effort: Effort) -> Cases:
    """The problem over as few normal variables as it needs, and the weight of the readings absorbed."""
    normals: dict[str, Equation] = {}
    for name, cpd in problem.cpds:
        if equation := equation_of(cpd, ZERO, normals):
            normals[name] = equation
    seen = [equation_of(cpd, value, normals) for cpd, value in problem.readings]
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
    belief = (ExactBelief if effort.numbers.is_exact else _Belief)(range(count))
    _absorb(belief, normals, readings, list(forms.names))
    cpds, dependent = belief.cpds(list(forms.names.values()))
    return [(rest._replace(cpds=(*cpds, *rest.cpds)).given(dependent), Log(belief.log) if readings else 1)]


def equation_of(cpd: CPD, value: Expr, normals: dict[str, Equation]) -> Equation | None:
    match cpd:
        case Draw("normal", (mean, Const(number=sd))) if sd > 0:
            form = linear(call("-", mean, value))
        case Defined(expression):
            form, sd = linear(expression), 0
        case _:
            return None
    return Equation(form, sd) if form is not None and normals.keys() >= set(shares_of(form)) else None


class _Forms:
    """A new variable for each direction in which the normal variables are looked at."""

    def __init__(self, normals: dict[str, Equation]) -> None:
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

    def add(self, name: str, equation: Equation, shares: list[tuple[int, Number]]) -> None:
        """A new variable, of which some of the first rows gain a share."""
        mean, root = self._of(equation.form)
        grown = np.zeros((len(self.rows) + 1, len(root) + 1))
        grown[:-1, :-1], grown[-1, :-1], grown[-1, -1] = self.roots, root, float(equation.sd)
        self.rows.append(name)
        self.means, self.roots = np.append(self.means, mean), grown
        for row, share in shares:
            self.means[row] += float(share) * mean
            self.roots[row] += float(share) * grown[-1]

    def read(self, equation: Equation) -> None:
        mean, root = self._of(equation.form)
        spread = np.hypot(np.linalg.norm(root), sd := float(equation.sd))
        self.log += float(FAMILIES["normal"].log_density(0, mean, spread))
        gain = self.roots @ (root / spread) / spread
        self.means = self.means - gain * mean
        self.roots = np.column_stack([self.roots - np.outer(gain, root), gain * sd])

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


class ExactBelief:
    """As `_Belief`, with means and covariances in exact numbers. Covariances of 0 are left out."""

    def __init__(self, rows: Sequence[Hashable] = ()) -> None:
        self.means: dict[Hashable, Numbers] = dict.fromkeys(rows, Fraction(0))
        self.covariances: dict[Hashable, dict[Hashable, Numbers]] = {row: {} for row in rows}
        self.log, self._budget = 0.0, StepBudget(_MOST_EXACT_STEPS)

    def moments(self, equation: Equation) -> tuple[Numbers, Numbers, dict[Hashable, Numbers]]:
        """The mean and the variance of a form plus its noise, and its covariance with each row."""
        shares, across = shares_of(equation.form), dict[Hashable, Numbers]()
        for name, share in shares.items():
            for row, covariance in self.covariances[name].items():
                across[row] = across.get(row, 0) + share * covariance
        mean = equation.form.get((), 0) + sum(share * self.means[name] for name, share in shares.items())
        explained = sum(share * across.get(name, 0) for name, share in shares.items())
        return settled(mean), settled(explained + settled(equation.sd**2)), across

    def _spread(self, one: Mapping[Hashable, Numbers], other: Mapping[Hashable, Numbers]) -> None:
        """Add an outer product to the covariances."""
        self._budget.spend(len(one) * len(other))
        for (row, left), (column, right) in product(one.items(), other.items()):
            self.covariances[row][column] = self.covariances[row].get(column, 0) + left * right

    def add(self, name: str, equation: Equation, shares: Sequence[tuple[int, Number]] = ()) -> None:
        mean, variance, across = self.moments(equation)
        self.means[name], self.covariances[name] = Fraction(0), {}
        gains = dict[Hashable, Numbers]([(name, Fraction(1)), *shares])
        for row, share in gains.items():
            self.means[row] += share * mean
        self._spread(gains, across)
        self._spread(across, gains)
        self._spread(gains, {row: share * variance for row, share in gains.items()})

    def read(self, equation: Equation) -> None:
        mean, variance, across = self.moments(equation)
        self.log += float(FAMILIES["normal"].log_density(0, float(mean), float(sqrt(variance))))
        gains = {row: -covariance / variance for row, covariance in across.items()}
        for row, gain in gains.items():
            self.means[row] += gain * mean
        self._spread(gains, across)

    def forget(self, names: Iterable[Hashable]) -> None:
        for name in names:
            del self.means[name]
            for row in self.covariances.pop(name).keys() - {name}:
                del self.covariances[row][name]

    def cpds(self, names: list[str]) -> tuple[list[tuple[str, CPD]], dict[str, Expr]]:
        cpds: list[tuple[str, CPD]] = []
        dependent: dict[str, Expr] = {}
        forms: list[Polynomial] = [{(): self.means[row]} for row in range(len(names))]
        for row, name in enumerate(names):
            across = dict(self.covariances[row])
            mean = call("+", *(call("*", Const(c), *map(Var, powers)) for powers, c in forms[row].items()))
            if (variance := settled(across.pop(row, 0))) > 0:
                cpds.append((name, Draw("normal", (mean, Const(sqrt(variance))))))
                surprise = added((1, {(name,): 1}), (-1, forms[row]))
                for later in range(row + 1, len(names)):
                    forms[later] = added((1, forms[later]), (across.get(later, 0) / variance, surprise))
                self._spread({other: -c / variance for other, c in across.items()}, across)
            else:
                dependent[name] = mean
            self.forget([row])
        return cpds, dependent


def _absorb(
    belief: _Belief | ExactBelief,
    normals: dict[str, Equation],
    readings: list[Equation],
    wanted: list[Direction],
) -> None:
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
        normals, [*readings, *(Equation({(name,): 1}, 0) for name in normals if name in shares)]
    )
    steps = [(name, equation) for name, equation in steps if name or equation.sd]
    uses = Counter(name for _, equation in steps for name in shares_of(equation.form))
    for name, equation in steps:
        if name:
            belief.add(name, equation, shares.get(name, []))
        else:
            belief.read(equation)
        parents = list(shares_of(equation.form))
        uses.subtract(parents)
        belief.forget({used for used in (name, *parents) if used and not uses[used]})


def _schedule(normals: dict[str, Equation], goals: list[Equation]) -> list[tuple[str, Equation]]:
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
