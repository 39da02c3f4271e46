"""A Dirichlet distribution: updated by its readings, merged where its shares are not told apart, and then
broken into independent betas."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import TRUE, Call, Const, Expr, Number, Var, names_in, rewrite
from ponder.core.expressions.polynomials import Formula, Polynomial, added, linear
from ponder.core.expressions.rewriting import ONE, ZERO, call
from ponder.core.model import Draw
from ponder.core.model.dirichlet import SHARE
from ponder.core.numbers.duck_arrays import Numbers
from ponder.core.numbers.weights import Log, Weight, is_rational
from ponder.inference.continuous.closed_forms.tallies import tallied
from ponder.inference.continuous.densities import weighing
from ponder.inference.continuous.problems import CPD, Cases, Declined, Effort, Problem, Reading

_HIGHEST_DEGREE = 40  # of a density that is integrated exactly over the simplex
_MOST_EXACT_SHARES = 5

Shares = tuple[
    Number, ...
]  # a linear form's coefficient of each share; with the last, they hold its constant


def by_dirichlet(problem: Problem, effort: Effort) -> Cases:
    sticks = {name: cpd for name, cpd in problem.cpds if isinstance(cpd, Draw) and cpd.family == SHARE}
    if not sticks:
        raise Declined
    if simplex := _Simplex.first_of(sticks):
        with suppress(Declined):
            return tallied(problem)
        return simplex.solved(problem, effort)
    name, stick = next(iter(sticks.items()))
    *weights, length = stick.parameters
    problem = problem.given({name: call("*", length, Var(f"{name}#"))})
    return [(_redrawn(problem, [name], [(f"{name}#", Draw("beta", tuple(weights)))]), 1)]


def _redrawn(problem: Problem, names: list[str], cpds: list[tuple[str, CPD]]) -> Problem:
    """With other variables where the first of the named ones stood."""
    kept = (
        cpds if name == names[0] else [] if name in names else [(name, cpd)] for name, cpd in problem.cpds
    )
    return problem._replace(cpds=tuple(entry for entries in kept for entry in entries))


class _Simplex:
    """Shares with fixed weights. The last weight is that of whatever the `names` leave."""

    def __init__(self, names: list[str], weights: list[Number]) -> None:
        self.names, self.weights = names, weights
        self._places = {(name,): place for place, name in enumerate(names)}
        self._forms: dict[Expr, Shares | None] = {}

    @classmethod
    def first_of(cls, sticks: dict[str, Draw]) -> _Simplex | None:
        names, weights, left = list[str](), list[Number](), Polynomial({(): 1})
        for name, stick in sticks.items():
            match stick.parameters:
                case Const(number=weight), Const(number=rest), length if (
                    not names or weights[-1] == weight + rest
                ) and linear(length) == left:
                    FAMILIES[SHARE].check(float(weight), float(rest), 1)
                    names, weights[-1:] = [*names, name], [weight, rest]
                    left = added((1, left), (-1, {(name,): 1}))
        return cls(names, weights) if names else None

    def form(self, part: Expr) -> Shares | None:
        """Its coefficients, if it is linear in the shares and reads nothing else."""
        if part not in self._forms:
            form = linear(part) or {}
            constant = form.pop((), 0)
            is_own = form and form.keys() <= self._places.keys()
            self._forms[part] = (
                (*(form.get(p, 0) + constant for p in self._places), constant) if is_own else None
            )
        return self._forms[part]

    def solved(self, problem: Problem, effort: Effort) -> Cases:
        """Readings of single shares update those. Readings of whole groups then update the groups."""
        singles = [[place] for place in range(len(self.weights))]
        problem, weights, scale = self._updated(problem, singles, self.weights, effort)
        groups = self._groups(problem.without(*self.names))
        weights = [sum(weights[place] for place in group) for group in groups]
        problem, weights, factor = self._updated(problem, groups, weights, effort)
        problem, first, misses = self._missed(problem, groups)
        groups, weights = [groups.pop(first), *groups], [weights.pop(first), *weights]
        factor *= _evidence([weights[0], sum(weights[1:])], [0, misses], effort)
        names = [f"{self.names[0]}#{place}" for place in range(len(groups) - 1)]
        is_cut = not set(self.names).isdisjoint(names_in(*problem.conditions, *problem.outputs))
        is_small = 2 < len(groups) <= _MOST_EXACT_SHARES and sum(weights) <= _HIGHEST_DEGREE
        is_polynomial = not misses and is_cut and is_small and all(weight % 1 == 0 for weight in weights)
        values, added_to = (
            _on_the_simplex(names, weights) if is_polynomial else _as_betas(names, weights, misses)
        )

        def merged(part: Expr) -> Expr | None:
            if (form := self.form(part)) is None:
                return None
            base = form[groups[-1][0]]
            terms = (
                call("*", Const(form[group[0]] - base), value) for group, value in zip(groups[:-1], values)
            )
            return call("+", Const(base), *terms)

        problem = (
            _redrawn(problem, self.names, list(added_to.cpds)).mapped(lambda e: rewrite(e, merged)).given({})
        )
        readings, conditions = added_to.readings + problem.readings, added_to.conditions + problem.conditions
        return [(problem._replace(readings=readings, conditions=conditions), scale * factor)]

    def _updated(
        self, problem: Problem, groups: list[list[int]], weights: list[Number], effort: Effort
    ) -> tuple[Problem, list[Number], Weight]:
        """Without the readings that name one group; the groups' new weights; and those readings'
        probability."""
        counts, others = [0] * len(groups), []
        for reading, times in Counter(problem.readings).items():
            form = self.form(chance := _chance_of(reading)) or ()
            named = [place for place, share in enumerate(form) if share]
            if set(form) <= {0, 1} and named in groups:
                counts[groups.index(named)] += times
            else:
                others += [Reading(Draw("chance", (chance,)), TRUE) if form else reading] * times
        updated = [weight + count for weight, count in zip(weights, counts)]
        return problem._replace(readings=tuple(others)), updated, _evidence(weights, counts, effort)

    def _missed(self, problem: Problem, groups: list[list[int]]) -> tuple[Problem, int, int]:
        """Without the readings that name all but one group; the place of that group; and their number."""
        for reading, times in Counter(problem.readings).items():
            form = self.form(_chance_of(reading)) or ()
            left_out = [place for place, share in enumerate(form) if not share]
            if set(form) == {0, 1} and left_out in groups:
                others = tuple(other for other in problem.readings if other != reading)
                return problem._replace(readings=others), groups.index(left_out), times
        return problem, 0, 0

    def _groups(self, problem: Problem) -> list[list[int]]:
        """The places of the shares that every linear form treats alike. Those that count for most go
        first."""

        def forms(part: Expr) -> Iterator[Shares]:
            if form := self.form(part):
                yield form
            else:
                yield from (found for operand in part.operands for found in forms(operand))

        found = dict.fromkeys(form for part in dict.fromkeys(problem.expressions()) for form in forms(part))
        groups: dict[Shares, list[int]] = {}
        for place in range(len(self.weights)):
            groups.setdefault(tuple(form[place] for form in found), []).append(place)
        return [groups[key] for key in sorted(groups, reverse=True)]


def _chance_of(reading: Reading) -> Expr:
    """The probability of what a reading among listed values has seen; 0 for any other reading."""
    match reading:
        case Draw("choice", chances), Const(int(index)) if linear(Call("+", chances)) == {(): 1}:
            return chances[index]
        case Draw("chance", (chance,)), Const(bool(holds)):
            return chance if holds else Call("-", (ONE, chance))
    return ZERO


def _evidence(weights: list[Number], counts: list[int], effort: Effort) -> Weight:
    """The probability of one sequence with these counts, by Pólya's urn."""
    pairs: list[tuple[Numbers, int]] = [*zip(weights, counts), (sum(weights), sum(counts))]
    if effort.numbers.is_exact and is_rational(*weights):
        *tops, bottom = (math.prod(weight + step for step in range(count)) for weight, count in pairs)
        return Fraction(math.prod(tops)) / bottom
    *logs, log = (math.fsum(math.log(weight + step) for step in range(count)) for weight, count in pairs)
    return Log(math.fsum(logs) - log) if sum(counts) else 1


def _as_betas(names: list[str], weights: list[Number], misses: int) -> tuple[list[Expr], Problem]:
    """Each share but the last, in terms of the variables of a problem: the part that it takes of what is
    left."""
    values, cpds, left = [], [], Formula(1)
    for place, name in enumerate(names):
        cpds.append(
            (
                name,
                Draw(
                    "beta", (Const(weights[place]), Const(sum(weights[place + 1 :]) + misses * (not place)))
                ),
            )
        )
        values.append((left * Var(name)).expression)
        left *= 1 - Formula(Var(name))
    return values, Problem(tuple(cpds))


def _on_the_simplex(names: list[str], weights: list[Number]) -> tuple[list[Expr], Problem]:
    """As `_as_betas`, with the shares themselves as the variables, so that linear comparisons stay linear."""
    values: list[Expr] = list(map(Var, names))
    last, powers = call("-", ONE, call("+", *values)), [int(weight) - 1 for weight in weights]
    constant = math.factorial(sum(powers) + len(names)) // math.prod(map(math.factorial, powers))
    factors = (call("^", value, Const(power)) for value, power in zip([*values, last], powers) if power)
    cpds = tuple((name, Draw("uniform", (ZERO, ONE))) for name in names)
    return values, Problem(
        cpds, (Reading(weighing(Const(constant), *factors), ZERO),), (call(">", last, ZERO),)
    )
