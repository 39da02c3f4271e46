"""Bounds on an expression over all the worlds of a problem."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ponder.core.distributions import FAMILIES
from ponder.core.expressions import Expr, names_in
from ponder.core.numbers.enclosures import Enclosure
from ponder.inference.continuous.arithmetic import PLAIN, enclose
from ponder.inference.continuous.problems import Declined, Problem, draws_of


class Spans:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def __call__(self, expression: Expr) -> tuple[float, float]:
        """The least and the greatest value that it might take."""
        try:
            found = _enclosure(expression, self._supports)
        except Declined:
            return -math.inf, math.inf
        return float(found.low.min()), float(found.high.max())

    @cached_property
    def _supports(self) -> dict[str, Enclosure]:
        supports: dict[str, Enclosure] = {}
        for name, cpd in self.problem.cpds:
            ends = [
                Enclosure.of(end)
                for draw in draws_of(cpd)
                for end in FAMILIES[draw.family].support(*(_enclosure(p, supports) for p in draw.parameters))
            ]
            if ends:
                low, high = min(end.low.min() for end in ends), max(end.high.max() for end in ends)
                supports[name] = Enclosure(np.array([low]), np.array([high]))
        return supports


def _enclosure(expression: Expr, supports: dict[str, Enclosure]) -> Enclosure:
    if not supports.keys() >= set(names_in(expression)):
        raise Declined
    return Enclosure.of(enclose(expression, supports, PLAIN))
