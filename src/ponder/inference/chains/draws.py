"""The distribution of one variable of a step, given the values of its parents."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ponder.core.chains.transitions import parents_of
from ponder.core.distributions import FAMILIES
from ponder.core.expressions import State, evaluate
from ponder.core.expressions.evaluation import unsettled_value
from ponder.core.model import Branch, Draw, Joint, NoisyMax, Spec, Table, Variable
from ponder.core.numbers.number_types import FUNCTIONS, Scalar
from ponder.errors import NotApplicable
from ponder.inference.chains.arithmetic import Arithmetic
from ponder.inference.chains.readings import Reading

_ROW_PRICE, _ENTRY_PRICE = 10_000, 2_000


class Draws:
    def __init__(self, spec: Spec, arithmetic: Arithmetic) -> None:
        self.spec, self.arithmetic, self.widest = spec, arithmetic, 0  # the most values of one draw so far
        self._rows: dict[tuple[Variable, Sequence[State]], dict[State, Scalar]] = {}

    def row(self, variable: Variable, given: Sequence[State]) -> dict[State, Scalar]:
        """The values that are possible, with their chances."""
        if (variable, given) not in self._rows:
            entries = list(self._entries(variable, dict(zip(parents_of(variable), given))))
            self.widest, price = max(self.widest, len(entries)), _ENTRY_PRICE + 20 * len(entries)
            self.arithmetic.spend(_ROW_PRICE + len(entries) * price, "find the states of the process")
            self._rows[variable, given] = {value: self.arithmetic.convert(p) for value, p in entries if p}
        return self._rows[variable, given]

    def _entries(self, variable: Variable, world: Mapping[str, State]) -> Iterable[tuple[State, Scalar]]:
        cpd = variable.cpd
        if isinstance(cpd, Reading):
            return cpd.chances(variable.states, world, self.arithmetic.numbers).items()
        while isinstance(cpd, Branch):
            cpd = cpd.then if evaluate(cpd.condition, world) else cpd.otherwise
        if isinstance(cpd, Draw):
            family, values = FAMILIES[cpd.family], [unsettled_value(each, world) for each in cpd.parameters]
            family.check(*(getattr(value, "written", value) for value in values))
            return zip(variable.states, values) if cpd.family == "choice" else family.row(*values).items()
        cell = tuple(self.spec[name].state_index(value) for name, value in world.items())
        if isinstance(cpd, Table):
            weights = cpd.weights[cell]
        elif isinstance(cpd, NoisyMax):
            effects = tuple(effect[at : at + 1] for effect, at in zip(cpd.effects, cell))
            weights = NoisyMax(cpd.parents, effects, cpd.leak).expanded(FUNCTIONS).ravel()
        elif isinstance(cpd, Joint):
            fits = (cpd.rows[:, : len(cell)] == cell).all(axis=1)
            weights = FUNCTIONS.zeros(len(variable.states))
            np.add.at(weights, cpd.rows[fits, len(cell)], FUNCTIONS.table(cpd.weights[fits]))
        else:
            raise NotApplicable(f"{variable.name} is neither drawn afresh nor defined at each step")
        return zip(variable.states, weights if variable.rounded else FUNCTIONS.normalised(weights))
