"""The marginals of many finite variables around shared continuous ones, from a single integration."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ponder.core.expressions import Premise, Var, names_in
from ponder.core.numbers.weights import log_of
from ponder.errors import QuestionError
from ponder.inference.continuous.problems import Declined, Problem, separated
from ponder.inference.continuous.quadrature.integrator import each_output
from ponder.inference.continuous.reduction import Accuracy
from ponder.inference.continuous.submodel import Submodel, Survey

_FEW_VARIABLES = 4


def crowd_marginals(
    survey: Survey, premise: Premise, names: Sequence[str]
) -> Iterator[tuple[str, dict[Any, float], Accuracy]]:
    """For those of the variables that can be worked so. The premise must be known to be possible."""
    spec, targets = survey.spec, list(map(Var, names))
    scene = Submodel(survey, premise, targets, (), (), None, False)
    if spec.potentials or scene.observed.is_ambiguous:
        return
    scene = Submodel(survey, premise, targets, (), scene.absorbable(scene.outer), None, False)
    for name in scene.known.keys() & names:
        yield name, {state: float(state == scene.known[name]) for state in spec[name].states}, Accuracy()
    whole = Problem(
        tuple(scene.inner.items()), tuple(scene.readings), tuple(scene.findings), tuple(scene.targets)
    )
    for problem, places in separated(whole)[1:]:
        drawn = {name for name, _ in problem.cpds}
        if len(places) <= _FEW_VARIABLES or drawn <= survey.finite:
            continue
        if not drawn.issuperset(names_in(*problem.expressions())):
            continue
        with suppress(Declined, QuestionError):
            solved = each_output(problem)
            logs = {outcome: log_of(cell.weight) for outcome, cell in solved.cells.items()}
            for output, name in enumerate(names[place] for place in places):
                found = {state: logs.get(((output, state),), -math.inf) for state in spec[name].states}
                table = {state: min(math.exp(log - logs[()]), 1.0) for state, log in found.items()}
                yield name, table, Accuracy(solved.kind, solved.error)
