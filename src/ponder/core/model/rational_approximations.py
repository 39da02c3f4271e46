"""A model's irrational weights as long fractions, for the few questions on which floats are too coarse."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ponder.core.expressions import Premise, Real
from ponder.core.model.cpds import NoisyMax
from ponder.core.model.spec import Spec
from ponder.core.model.variables import Variable


def rounded_to(bits: int, spec: Spec, premise: Premise) -> tuple[Spec, Premise]:
    """Each irrational weight gives way to the nearest fraction of so many bits."""
    cpds: dict[int, Any] = {}  # the variables of a joint table share theirs

    def array(weights: Any) -> np.ndarray:
        cells = [cell.fraction(bits) if type(cell) is Real else cell for cell in np.ravel(weights).tolist()]
        return np.array(cells, dtype=object).reshape(np.shape(weights))

    def holder(part: Any) -> Any:
        if isinstance(part, NoisyMax):
            return NoisyMax(part.parents, tuple(map(array, part.effects)), array(part.leak))
        return replace(part, weights=array(part.weights))

    def variable(own: Variable) -> Variable:
        if id(own.cpd) not in cpds:
            cpds[id(own.cpd)] = holder(own.cpd)
        return replace(own, cpd=cpds[id(own.cpd)])

    variables = tuple(variable(own) if own.rounded else own for own in spec.variables)
    potentials = tuple(holder(own) if own.rounded else own for own in spec.potentials)
    likelihoods = tuple(own._replace(weights=tuple(array(own.weights))) for own in premise.likelihoods)
    return replace(spec, variables=variables, potentials=potentials), premise._replace(
        likelihoods=likelihoods
    )
