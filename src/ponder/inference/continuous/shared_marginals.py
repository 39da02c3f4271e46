"""The marginals of many finite variables around shared continuous ones, from a single integration."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ponder.core.expressions import Premise, State, Var, names_in
from ponder.core.numbers.weights import log_of
from ponder.errors import QuestionError
from ponder.inference.continuous.problems import Declined, Problem, separated
from ponder.inference.continuous.quadrature.integrator import each_output
from ponder.inference.continuous.results import Accuracy
from ponder.inference.continuous.submodel import ReductionRequest, Submodel, Survey

_FEW_VARIABLES = 4


def shared_marginals(
    survey: Survey, premise: Premise, names: Sequence[str]
) -> Iterator[tuple[str, dict[State, float], Accuracy]]:
    """Those that one integration can give. The premise must be known to be possible."""
    spec, request = survey.spec, ReductionRequest(premise, list(map(Var, names)))
    submodel = Submodel(survey, request)
    if spec.potentials or submodel.observed.is_ambiguous:
        return
    submodel = Submodel(survey, request, submodel.absorbable(submodel.outer))
    for name in submodel.known.keys() & names:
        yield name, {state: float(state == submodel.known[name]) for state in spec[name].states}, Accuracy()
    whole = Problem(
        tuple(submodel.inner.items()),
        tuple(submodel.readings),
        tuple(submodel.findings),
        tuple(submodel.targets),
    )
    for problem, places in separated(whole)[1:]:
        drawn = {name for name, _ in problem.cpds}
        if len(places) <= _FEW_VARIABLES or drawn <= survey.finite:
            continue
        if not drawn.issuperset(names_in(*problem.expressions())):
            continue
        with suppress(Declined, QuestionError):
            cells, accuracy = each_output(problem)
            logs = {outcome: log_of(cell.weight) for outcome, cell in cells.items()}
            for output, name in enumerate(names[place] for place in places):
                found = {state: logs.get(((output, state),), -math.inf) for state in spec[name].states}
                table = {state: min(math.exp(log - logs[()]), 1.0) for state, log in found.items()}
                yield name, table, accuracy
