"""The prediction of a reading that has no list of states, as a mixture over the states of its parents."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ponder.analysis.streams.timeline import Names, Timeline, expanded
from ponder.core.expressions import Call, Const, Expr, Kind, Question, least_exact, names_in
from ponder.core.expressions.columns import evaluate_columns
from ponder.core.expressions.steps import at_step, lag_of, with_names
from ponder.core.model import Branch, Defined, Draw, Spec
from ponder.core.model.process import renamed
from ponder.inference.solver import Solver


class Mixture(NamedTuple):
    """Some `statistics` of an `expression` in the reading `key`, from its `moments`, the mean and the
    variance, in each combination of the states of the `scope`."""

    key: str
    expression: Expr
    statistics: tuple[str, ...]
    scope: Names
    moments: np.ndarray
    kind: Kind

    def read(self, posteriors: np.ndarray, readings: np.ndarray | None) -> np.ndarray:
        """A column for each statistic. A row that has the reading is certain of it."""
        centres, spreads = self.moments.T
        means = (posteriors * centres).sum(axis=1)
        variances = (posteriors * (spreads + (centres - means[:, None]) ** 2)).sum(axis=1)
        if readings is not None:
            shown = ~np.isnan(readings)
            means[shown], variances[shown] = evaluate_columns(self.expression, {self.key: readings[shown]}), 0
        found = {"P": means, "E": means, "Var": variances, "SD": np.sqrt(variances)}
        return np.column_stack([found[name] for name in self.statistics])


@lru_cache(64)
def mixture_of(expression: Expr, statistics: tuple[str, ...], timeline: Timeline) -> Mixture | None:
    """None unless the expression is in one family that nothing depends on, and that one rule draws at every
    step from parents with lists of states."""
    (key, *others), process, network = names_in(expression), timeline.process, timeline.network
    if others or lag_of(key) != 0 or not isinstance((variable := timeline.keys[key]).cpd, (Draw, Branch)):
        return None
    used = {*names_in(*timeline.observations), *(name for v in network.variables for name in v.parents)}
    for step in range(1, timeline.steady + 1):
        own = renamed(variable, lambda name, step=step: at_step(name, step))  # type: ignore[misc]
        if own.name in used or own.name not in network.by_name or network[own.name].cpd != own.cpd:
            return None
    formulas = {
        v.name: v.cpd.expression for v in process.template if isinstance(v.cpd, Defined) and not v.states
    }
    cpd = expanded(variable.cpd, formulas)
    states = [process.by_name[name].states for name in cpd.parents]
    if not all(states):
        return None
    target, moments, kinds = with_names(expression, lambda _: "reading"), [], list[Kind]()
    for values in product(*states):
        draw = expanded(cpd, dict(zip(cpd.parents, map(Const, values))))
        solve = Solver(Spec((replace(variable, name="reading", cpd=draw),))).solve
        mean = spread = solve(Question("probability" if "P" in statistics else "expectation", (target,)))
        if {"SD", "Var"} & set(statistics):
            gap = Call("-", (target, Const(Fraction(mean.value or 0))))
            spread = solve(Question("expectation", (Call("^", (gap, Const(2))),)))
        moments.append((mean.value, spread.value))
        kinds += mean.kind, spread.kind
    return Mixture(key, expression, statistics, cpd.parents, np.array(moments), least_exact(kinds))
