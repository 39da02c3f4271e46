"""Finite variables in place of continuous ones and of counts without a bound, with the same answer.

A question often depends on such a variable only as a polynomial does, at least beyond its first few values.
Then those values keep their probabilities, and a few more get weights that give the distribution's moments.
Some weights may be negative, which is no matter to exact arithmetic.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, pairwise, product
from typing import NamedTuple

import numpy as np

from ponder.analysis.formulas.degrees import Degrees, NoPolynomial
from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Expr, Question, State, Var, evaluate, show_name
from ponder.core.expressions.rewriting import expand_definitions
from ponder.core.model import Branch, Defined, Draw, Spec, Table, Variable
from ponder.core.model.dirichlet import SHARE
from ponder.core.model.parts import expressions_of
from ponder.core.numbers.number_types import FUNCTIONS, Scalar
from ponder.errors import TooLarge
from ponder.inference.continuous.problems import draws_of
from ponder.language.symbols import NotRational

# The families whose moments are rational, each with the places of the parameters in which they are
# polynomials.
_POLYNOMIAL_IN = {
    **dict.fromkeys(("chance", "choice", "poisson", "gamma", "negative_binomial"), (0,)),
    **dict.fromkeys(("binomial", "normal", "uniform"), (0, 1)),
    **dict.fromkeys(("geometric", "exponential", "beta"), ()),
    SHARE: (2,),
}
_RATIONAL_COUNTS = ("binomial", "geometric", "negative_binomial")
_HALF = Fraction(1, 2)
_LONGEST_HEAD, _HIGHEST_DEGREE, _MOST_CELLS, _MOST_EXPANDED = 4_096, 200, 100_000, 1_000


class Nodes(NamedTuple):
    """The values below `start` are kept. From there on, each remainder by `period` has `degree` + 1
    values."""

    start: int
    degree: int
    period: int = 1

    @property
    def states(self) -> tuple[int, ...]:
        return tuple(range(self.start + self.period * (self.degree + 1)))


def with_finite_draws(spec: Spec, question: Question) -> Spec:
    """The model with a table for each `Draw`. It is good for this question alone."""
    drawn = [v for v in spec.parents_first if isinstance(v.cpd, (Draw, Branch))]
    nodes: dict[str, Nodes] = {}
    for variable in reversed(drawn):  # a variable's degree depends on those of its children
        if any(draw.family not in _POLYNOMIAL_IN for draw in _draws(variable)):
            raise NotRational(f"no formula is known for the distribution of {show_name(variable.name)}")
        nodes[variable.name] = Nodes(0, 1) if variable.states else _nodes(spec, question, variable, nodes)
    tabled = dict(spec.by_name)
    definitions = {name: body for name, body in spec.definitions.items() if not spec[name].states}
    for variable in drawn:
        tabled[variable.name] = _tabled(variable, nodes[variable.name], tabled, definitions)
    return replace(spec, variables=tuple(tabled.values()))


def _draws(variable: Variable) -> list[Draw]:
    return list(draws_of(variable.cpd)) if isinstance(variable.cpd, (Draw, Branch)) else []


def _nodes(spec: Spec, question: Question, variable: Variable, children: Mapping[str, Nodes]) -> Nodes:
    """As few as will do."""
    name, families = variable.name, {draw.family for draw in _draws(variable)}

    def beyond(start: float) -> Nodes | None:
        with suppress(NoPolynomial):
            degrees = Degrees(spec, name, start)
            degree = _degree(degrees, question, children)
            if degrees.period == 1 or families == {"geometric"}:
                return Nodes(int(max(start, 0)), degree, degrees.period)
        return None

    found = beyond(-math.inf)
    if found is None and families.issubset(_RATIONAL_COUNTS):
        greatest = _greatest(spec, variable)
        start = bisect_left(range(_LONGEST_HEAD), True, 1, key=lambda at: at > greatest or bool(beyond(at)))
        found = Nodes(start - 1, 0) if start > greatest else beyond(start)
    if found is None:
        try:
            _degree(
                Degrees(spec, name, _LONGEST_HEAD if families.issubset(_RATIONAL_COUNTS) else -math.inf),
                question,
                children,
            )
            place, part = "a remainder", None
        except NoPolynomial as error:
            place, part = str(error), error.part
        hint = "means and variances have one, as do comparisons of a geometric count with fixed numbers"
        raise NotRational(
            f"no formula is known for {place} where {show_name(name)} is {min(families)}",
            hint=hint,
            part=part,
        )
    if found.degree * found.period > _HIGHEST_DEGREE or found.period > _LONGEST_HEAD:
        raise TooLarge(f"the formula needs too many moments of {show_name(name)}")
    return found


def _greatest(spec: Spec, variable: Variable) -> float | Fraction:
    return Degrees(spec, "", 0).support(variable.name)[1]


def _degree(degrees: Degrees, question: Question, children: Mapping[str, Nodes]) -> int:
    """That of a world's weight, times the value that is asked for."""
    spec = degrees.spec
    for finding in spec.findings(question.premise):
        degrees.of(finding)
    tabled = (v for v in spec.variables if not isinstance(v.cpd, (Draw, Branch, Defined)))
    axes = [*(v.parents for v in tabled), *(potential.names for potential in spec.potentials)]
    for name in chain(*axes, (likelihood.name for likelihood in question.premise.likelihoods)):
        if degrees.of(Var(name)):
            raise NoPolynomial(f"a table over {show_name(name)}")
    total = max(map(degrees.of, question.targets))
    if total and question.kind == "distribution":
        raise NoPolynomial("a table with a row for each value")
    for name, nodes in children.items():
        for part in expressions_of(degrees.spec[name].cpd):
            degrees.of(part)
        total += max(_degree_of_weights(degrees, name, draw, nodes) for draw in _draws(degrees.spec[name]))
    return total


def _degree_of_weights(degrees: Degrees, name: str, draw: Draw, nodes: Nodes) -> int:
    own = list(map(degrees.of, draw.parameters))
    if not any(own) or draw.family == "choice":
        return max(own)
    if (
        draw.family == "binomial"
        and not own[0]
        and (trials := degrees.span(draw.parameters[0])[1]) < math.inf
    ):
        return own[1] * (int(trials) if nodes.start else nodes.degree)
    if (
        nodes.start
        or nodes.period > 1
        or any(d and at not in _POLYNOMIAL_IN[draw.family] for at, d in enumerate(own))
    ):
        raise NoPolynomial(f"the distribution of {show_name(name)}")
    return sum(own) * nodes.degree


def _tabled(
    variable: Variable, nodes: Nodes, tabled: Mapping[str, Variable], definitions: Mapping[str, Expr]
) -> Variable:
    def expanded(cpd: Draw | Branch) -> Draw | Branch:
        if isinstance(cpd, Branch):
            return Branch(written_out(cpd.condition), expanded(cpd.then), expanded(cpd.otherwise))
        return Draw(cpd.family, tuple(map(written_out, cpd.parameters)))

    def written_out(part: Expr) -> Expr:
        return expand_definitions(part, definitions, most=_MOST_EXPANDED, deepest=_MOST_EXPANDED / 50)

    assert isinstance(variable.cpd, (Draw, Branch))
    cpd, states = expanded(variable.cpd), variable.states or nodes.states
    axes: list[Sequence[State]] = [tabled[parent].states for parent in cpd.parents]
    if not 0 < math.prod(map(len, axes)) * len(states) <= _MOST_CELLS:
        raise TooLarge(f"{show_name(variable.name)} depends on too many values to have a formula")
    rows = []
    for row in product(*axes):
        world, draw = dict(zip(cpd.parents, row)), cpd
        while isinstance(draw, Branch):
            draw = draw.then if evaluate(draw.condition, world) else draw.otherwise
        values: list[Scalar] = [
            FUNCTIONS.convert(evaluate(parameter, world)) for parameter in draw.parameters
        ]
        rows.append(_weights(draw.family, values, nodes))
    weights = np.array(rows, object).reshape([*map(len, axes), len(states)])
    return replace(variable, states=states, cpd=Table(cpd.parents, weights), kind="finite")


def _weights(family: str, parameters: Sequence[Scalar], nodes: Nodes) -> list[Scalar]:
    if family in ("chance", "choice"):
        return [*parameters] if family == "choice" else [parameters[0], 1 - parameters[0]]
    start, degree, period = nodes
    head = [_chance(family, value, *parameters) for value in range(start)]
    if period == 1:
        moments = _moments(family, parameters, degree)
        rest = [
            moment - sum(p * value**power for value, p in enumerate(head))
            for power, moment in enumerate(moments)
        ]
        return [*head, *_matching(rest, start)]
    # A geometric count has no memory, so the whole periods that it lasts are geometric too.
    ends = 1 - (1 - parameters[0]) ** period
    shares = _matching(_moments(family, [ends], degree), 1)
    tail = [
        FUNCTIONS.divide(_chance(family, start + left, *parameters), ends) * share
        for share in shares
        for left in range(period)
    ]
    return [*head, *tail]


def _chance(family: str, value: int, *parameters: Scalar) -> Scalar:
    count, p = (1, *parameters)[-2:]
    successes, failures = (
        (value, int(count) - value) if family == "binomial" else (int(count), value - int(count))
    )
    if failures < 0:
        return 0
    orders = math.comb(successes + failures - (family != "binomial"), failures)
    return orders * p**successes * (1 - p) ** failures


def _moments(name: str, parameters: Sequence[Scalar], degree: int) -> list[Scalar]:
    """E(1), E(X), E(X²), ... by Stein's identity: E((X − mean) g(X)) = E(kernel(X) g′(X)).

    These families' kernels are quadratic at most. For a count, g(X) − g(X − 1) takes the place of g′(X).
    """
    if name == SHARE:  # of a Dirichlet distribution: a beta variable times what the earlier shares leave
        return [each * parameters[2] ** k for k, each in enumerate(_moments("beta", parameters[:2], degree))]
    family = FAMILIES[name]
    mean, (below, constant, above) = (
        family.mean(*parameters),
        (family.stein_kernel(Fraction(x), *parameters) for x in (-1, 0, 1)),
    )
    kernel = [constant, (above - below) * _HALF, (above + below) * _HALF - constant]
    moments = [Fraction(1), mean]
    for power in range(1, degree):
        slope = {power - 1: power}
        if family.is_count:
            slope = {lower: -math.comb(power, lower) * (-1) ** (power - lower) for lower in range(power)}
        terms = [(c * k, lower + more) for lower, c in slope.items() for more, k in enumerate(kernel)]
        known = mean * moments[power] + sum(c * moments[order] for c, order in terms if order <= power)
        moments.append(FUNCTIONS.divide(known, 1 - power * kernel[2]))
    return moments[: degree + 1]


def _matching(moments: Sequence[Scalar], start: int) -> list[Scalar]:
    """The weights on start, start + 1, ... that have these moments, by way of each E(C(X − start, k))."""
    binomial = []
    for k in range(len(moments)):
        binomial.append(moments[0])
        moments = [(later - (start + k) * each) * Fraction(1, k + 1) for each, later in pairwise(moments)]
    return [
        sum((-1) ** (k - place) * math.comb(k, place) * each for k, each in enumerate(binomial) if k >= place)
        for place in range(len(binomial))
    ]
