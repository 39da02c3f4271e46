"""Which variable to test next: the mutual information between each and the target."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from ponder.diagnose.limits import MOST_CASE_CELLS
from ponder.engine.solver import Solver
from ponder.errors import QuestionError, TooLarge
from ponder.logic import Expr, Premise, names_in, show_name
from ponder.model import Choice, Spec

_NOTHING_LEARNT = 1e-14


class Test(NamedTuple):
    """`bits` is how far observing the variable is expected to lower the target's entropy."""

    variable: str
    bits: float
    cost: float
    bits_per_cost: float


def entropy(probabilities: Iterable[float]) -> float:
    return max(0.0, -sum(p * math.log2(p) for p in probabilities if p > 0))


def checked_costs(spec: Spec, costs: Mapping[str, float]) -> dict[str, float]:
    if not hasattr(costs, "items"):
        raise QuestionError("costs must map each variable to its cost")
    for name, cost in costs.items():
        if not isinstance(cost, Real) or not 1e-300 < cost < 1e300:
            raise QuestionError(f"the cost of {show_name(str(name))} must be a number above 0")
    return {spec.variable(str(name)).name: float(cost) for name, cost in costs.items()}


def candidates(spec: Spec, target: Expr, tests: Iterable[str] | None) -> list[str]:
    testable = {v.name: None for v in spec.visible if v.kind == "finite" and not isinstance(v.law, Choice)}
    if tests is None:
        own = names_in(target)
        return [name for name in testable if name not in own]
    names = [spec.variable(name).name for name in tests]
    for name in names:
        if name not in testable:
            raise QuestionError(f"{show_name(name)} is no chance variable with a list of states")
    return list(dict.fromkeys(names))


def rank_tests(
    solver: Solver,
    cases: Sequence[tuple[Expr, float]],
    premise: Premise,
    names: Sequence[str],
    costs: Mapping[str, float],
) -> list[Test]:
    """`cases` are the target's values, as propositions, with their probabilities. One pass for each gives
    every variable's distribution in that case. Variables that are already certain are left out, and so are
    those that hang on an open choice."""
    cases = [(case, chance) for case, chance in cases if chance > 0]
    if len(cases) > 2 and len(cases) * sum(len(v.states) for v in solver.spec.visible) > MOST_CASE_CELLS:
        raise TooLarge(
            f"the target's {len(cases):,} values, times the model's states, pass {MOST_CASE_CELLS:,}",
            hint="diagnose a proposition about it, such as a threshold",
        )
    chances = np.array([chance for _, chance in cases])
    passes = [solver.marginals(premise.assuming(case)) for case, _ in cases]
    tests = []
    for name in (name for name in names if name in passes[0]):
        given_case = np.array([list(marginals[name].values()) for marginals in passes])
        overall = chances @ given_case
        if np.count_nonzero(overall) > 1:
            seen = (given_case > 0) & (overall > 0)
            ratios = np.divide(given_case, overall, out=np.ones_like(given_case), where=seen)
            bits = float(chances @ (given_case * np.log2(ratios)).sum(axis=1))
            bits = bits if bits > _NOTHING_LEARNT * entropy(chances) and len(cases) > 1 else 0.0
            cost = costs.get(name, 1.0)
            tests.append(Test(name, bits, cost, bits / cost))
    return sorted(tests, key=lambda test: -test.bits_per_cost)
