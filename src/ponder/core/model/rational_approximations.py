"""A model's irrational weights as long fractions, for the few questions on which floats are too coarse."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from ponder.core.expressions import ExactNumber, Premise, Real
from ponder.core.model.cpds import CPD, Joint, NoisyMax, Potential, Table
from ponder.core.model.spec import Spec


def rounded_to(bits: int, spec: Spec, premise: Premise) -> tuple[Spec, Premise]:
    """The model and the premise, with the nearest fraction of so many bits for each irrational weight."""

    def array(weights: np.ndarray | tuple[ExactNumber, ...]) -> np.ndarray:
        cells = np.array(weights, dtype=object)
        rounded = [cell.fraction(bits) if type(cell) is Real else cell for cell in cells.flat]
        return np.array(rounded, dtype=object).reshape(cells.shape)

    @cache  # the variables of a joint table share it
    def approximated(cpd: CPD) -> CPD:
        if isinstance(cpd, NoisyMax):
            return NoisyMax(cpd.parents, tuple(map(array, cpd.effects)), array(cpd.leak))
        return replace(cpd, weights=array(cpd.weights)) if isinstance(cpd, (Table, Joint)) else cpd

    variables = tuple(replace(v, cpd=approximated(v.cpd)) if v.rounded else v for v in spec.variables)
    potentials = tuple(Potential(p.names, array(p.weights)) if p.rounded else p for p in spec.potentials)
    likelihoods = tuple(own._replace(weights=tuple(array(own.weights))) for own in premise.likelihoods)
    premise = premise._replace(likelihoods=likelihoods)
    return replace(spec, variables=variables, potentials=potentials), premise
