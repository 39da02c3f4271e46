"""Which variable to test next: the mutual information between each and the target."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from numbers import Real
from typing import NamedTuple

import numpy as np

from ponder.analysis.diagnose.measurements import binned, relevant_names, without_bias
from ponder.core.expressions import Expr, Kind, Premise, least_exact, names_in, show_name
from ponder.core.model import Spec
from ponder.errors import QuestionError, TooLarge
from ponder.inference.causes import require_seen
from ponder.inference.solver import Solver
from ponder.limits import MAX_DIAGNOSIS_CELLS

_ROUNDING = 1e-12


class Measurement(NamedTuple):
    """`bits` is how far observing the variable is expected to lower the target's entropy.

    `kind` says how far that figure can be trusted, as for an answer.
    """

    variable: str
    bits: float
    cost: float
    bits_per_cost: float
    kind: Kind


def entropy(probabilities: Iterable[float]) -> float:
    return max(0.0, -sum(p * math.log2(p) for p in probabilities if p > 0))


def checked_costs(spec: Spec, costs: Mapping[str, float | Fraction]) -> dict[str, float]:
    if not hasattr(costs, "items"):
        raise QuestionError("costs must map each variable to its cost")
    for name, cost in costs.items():
        if not isinstance(cost, Real) or not 1e-300 < cost < 1e300:
            raise QuestionError(f"the cost of {show_name(str(name))} must be a number above 0")
    return {spec.variable(str(name)).name: float(cost) for name, cost in costs.items()}


def candidates(spec: Spec, target: Expr, tests: Iterable[str] | None) -> list[str]:
    testable = {v.name: None for v in spec.visible if not v.is_choice}
    if tests is None:
        own = names_in(target)
        return [name for name in testable if name not in own and not spec[name].unseen]
    names = [spec.variable(name).name for name in tests]
    for name in names:
        if name not in testable:
            raise QuestionError(f"{show_name(name)} is a choice or is hidden, so it cannot be a test")
        require_seen(spec, name)
    return list(dict.fromkeys(names))


def _information(chances: np.ndarray, given_case: np.ndarray) -> float:
    """Mutual information in bits. Each term is of second order in how far its row is from the rest, and so is
    its rounding."""
    overall = chances @ given_case
    given_case, overall = given_case[:, overall > 0], overall[overall > 0]
    if (np.abs(given_case - overall) <= _ROUNDING * overall).all():
        return 0.0
    gaps = given_case - overall
    is_near = np.abs(gaps) < overall / 2
    logs = np.log(np.where(given_case > 0, given_case, overall)) - np.log(overall)
    logs[is_near] = np.log1p(np.divide(gaps, overall, where=is_near, out=0 * gaps)[is_near])
    return max(0.0, float(chances @ (given_case * logs - gaps).sum(axis=1)) / math.log(2))


def rank_tests(
    solver: Solver,
    cases: Sequence[tuple[Expr, float]],
    premise: Premise,
    names: Sequence[str],
    costs: Mapping[str, float],
) -> tuple[list[Measurement], list[str]]:
    """The tests, and the variables that bear on the target by an amount that samples cannot tell.

    `cases` are the target's values, as propositions, with their probabilities. One pass for each gives
    every variable's distribution in that case. Variables that are already certain are left out, and so are
    those that depend on an open choice."""
    spec, cases = solver.spec, [(case, chance) for case, chance in cases if chance > 0]
    if len(cases) > 2 and len(cases) * sum(len(v.states) for v in spec.visible) > MAX_DIAGNOSIS_CELLS:
        raise TooLarge(
            f"the target's {len(cases):,} values times the model's states exceed {MAX_DIAGNOSIS_CELLS:,}",
            hint="diagnose a proposition about it, such as a threshold",
        )
    chances, tests = np.array([chance for _, chance in cases]), []

    def add(name: str, bits: float, kind: Kind) -> None:
        cost = costs.get(name, 1.0)
        tests.append(Measurement(name, bits, cost, bits / cost, kind))

    listed = [name for name in names if spec[name].kind == "finite"]
    passes = [solver.marginals(premise.assuming(case)) for case, _ in cases] if listed else []
    for name in (name for name in listed if name in passes[0]):
        given_case = np.array([list(marginals[name].values()) for marginals in passes])
        if np.count_nonzero(chances @ given_case) > 1:
            kind = least_exact(getattr(marginals[name], "kind", "exact") for marginals in passes)
            is_separated = kind != "exact" and not relevant_names(spec, cases[0][0], premise, [name])
            add(name, 0.0 if is_separated else _information(chances, given_case), kind)

    unlisted = [name for name in names if spec[name].kind != "finite"] if len(cases) > 1 else []
    unranked = dict.fromkeys(relevant_names(spec, cases[0][0], premise, unlisted) if unlisted else ())
    if unranked:
        for name, counts in binned(solver, [case for case, _ in cases], premise, list(unranked)).items():
            bits = without_bias(_information(chances, counts / counts[0].sum()), chances, counts)
            if bits is not None:
                add(name, bits, "estimate")
                del unranked[name]
    return sorted(tests, key=lambda test: -test.bits_per_cost), list(unranked)
