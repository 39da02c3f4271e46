"""A model as nodes with plain tables, which is all that most network formats can hold."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from ponder import limits
from ponder.core.expressions import FALSE, Expr, names_in, state_label
from ponder.core.model import (
    Choice,
    Dealt,
    Defined,
    Joint,
    NoisyMax,
    Spec,
    Table,
    Utility,
    UtilityTable,
    Variable,
)
from ponder.core.numbers.number_types import FLOATS, FRACTIONS
from ponder.errors import ModelError, QuestionError, listing
from ponder.formats.network import FileNode
from ponder.formats.rows import ROUNDING, sums_to_one


class Capabilities(NamedTuple):
    """What a format can hold, besides conditional tables. Rows further than `rounding` from 1 are scaled."""

    name: str
    decisions: bool = False
    noisy_max: bool = False
    potentials: bool = False
    rounding: float = ROUNDING
    fractions: bool = False

    def refusal(self, what: str, others: str = "") -> ModelError:
        return ModelError(f"{self.name} cannot hold {what}", hint=f"save the model as {others}.prob")


def floats(name: str, numbers: np.ndarray, format: Capabilities) -> np.ndarray:
    if numbers.dtype != object:
        return numbers.astype(np.float64, copy=False)
    try:
        floats = numbers.astype(np.float64)
    except OverflowError:
        floats = np.zeros(numbers.shape)
    if ((floats == 0) & (numbers != 0)).any():
        raise format.refusal(f"a number of {name} that lies outside the range of floats")
    return floats


def nodes_of(spec: Spec, format: Capabilities, notices: list[str]) -> list[FileNode]:
    """Variables, then utilities. States are texts, and tables are floats with an axis for each variable."""
    tabulator = _Tabulator(spec, format)
    tabulator.check()
    nodes = [*map(tabulator.variable, spec.variables), *map(tabulator.utility, spec.utilities)]
    taken = set(spec.by_name)
    for node in nodes[len(spec.variables) :]:
        while not node.name or node.name in taken:
            node.name += "_utility" if node.name else "utility"
        taken.add(node.name)
    if tabulator.tabulated:
        notices.append(f"written as full tables: {listing(tabulator.tabulated)}")
    if spec.questions:
        notices.append(f"{format.name} has no place for the model's questions")
    return nodes


def plain_table(spec: Spec, name: str) -> Table:
    """A finite variable's distribution as a table, with its numbers as exact as they were."""
    if isinstance(cpd := spec[name].cpd, Table):
        return cpd
    try:
        node = _Tabulator(spec, Capabilities("a table", fractions=True)).variable(spec[name])
    except ModelError as error:
        raise ModelError(error.message, hint="change the model's text") from None
    if node.table is None:
        raise ModelError(f"{name} has no conditional table", hint="change the model's text")
    return Table(tuple(node.parents), node.table)


class _Tabulator:
    def __init__(self, spec: Spec, format: Capabilities) -> None:
        self.spec = spec
        self.format = format
        self.tabulated: list[str] = []
        self._cells = 0

    def check(self) -> None:
        spec = self.spec
        for variable in spec.variables:
            if variable.kind != "finite":
                kind = {
                    "count": "has too many values to list",
                    "real": "is continuous",
                    "point": "is a point",
                }
                raise self.format.refusal(f"{variable.name}, which {kind[variable.kind]}")
            if (
                not isinstance(variable.cpd, (Table, NoisyMax, Joint, Dealt, Defined, Choice))
                and not self.format.potentials
            ):
                raise self.format.refusal(f"{variable.name}, which has no conditional table", ".uai or ")
        if spec.potentials and not self.format.potentials:
            raise self.format.refusal(
                f"the undirected factor over {listing(spec.potentials[0].names)}", ".uai or "
            )
        if spec.observations:
            raise self.format.refusal(f"the observation '{spec.observations[0]}'")
        chosen = [f"the decision {v.name}" for v in spec.variables if isinstance(v.cpd, Choice)]
        chosen += [f"the utility {utility.name}".rstrip() for utility in spec.utilities]
        if chosen and not self.format.decisions:
            raise self.format.refusal(listing(chosen, 3), ".xdsl, .net, .xmlbif or ")

    def _shape(self, name: str, names: Sequence[str]) -> list[int]:
        """The shape of a table that has to be made, if it is small enough."""
        shape = [len(self.spec[other].states) for other in names]
        self._cells += prod(shape)
        too_many = self._cells > limits.MAX_IMPLIED_CELLS or len(shape) > limits.MAX_PARENTS + 1
        if too_many or prod(shape) > limits.MAX_TABULATED_CELLS:
            is_gate = name in self.spec.by_name and isinstance(self.spec[name].cpd, NoisyMax)
            size = f"{prod(shape):,}" if prod(shape) < 10**15 else "over 10^15"
            what = f"{name}: as a full table it would have {size} cells, which is too many"
            raise self.format.refusal(what, ".xdsl or " if is_gate and not self.format.noisy_max else "")
        self.tabulated.append(name)
        return shape

    def _rows(self, name: str, weights: np.ndarray) -> np.ndarray:
        """As they were written, unless other programs would not take them for probabilities."""
        if weights.dtype != object:
            return weights if sums_to_one(weights, self.format.rounding) else Table((), weights).probabilities
        fractions = Table((), weights).fractions
        return fractions if self.format.fractions else floats(name, fractions, self.format)

    def variable(self, variable: Variable) -> FileNode:
        name, cpd = variable.name, variable.cpd
        node = FileNode(name, "chance", list(map(state_label, variable.states)), cpd.parents)
        node.levels, node.label, node.position = variable.levels, variable.label, variable.position
        node.hidden, node.unseen, node.stated = variable.hidden, variable.unseen, variable.stated
        node.gaps = "" if variable.gaps == FALSE else str(variable.gaps)
        if len(set(node.states)) < len(node.states):
            raise self.format.refusal(f"the states of {name}, of which two look the same as text")
        if name in self.spec.saved_findings:
            node.finding = variable.state_index(self.spec.saved_findings[name])
        match cpd:
            case Choice():
                node.kind = "decision"
            case Table() if name in self.spec.unfilled:
                pass
            case Table():
                node.table = self._rows(name, cpd.weights)
            case NoisyMax() if self.format.noisy_max and cpd.parents and all(map(off_states, cpd.effects)):
                node.effects = [self._rows(name, effect) for effect in cpd.effects]
                node.table = self._rows(name, cpd.leak)
            case NoisyMax():
                self._shape(name, (*cpd.parents, name))
                node.table = cpd.expanded(
                    FRACTIONS if self.format.fractions and cpd.leak.dtype == object else FLOATS
                )
            case Dealt():
                self._shape(name, (*cpd.parents, name))
                node.table = self._rows(name, cpd.expanded().astype(object))
            case Joint():
                node.parents = cpd.names[: cpd.names.index(name)]
                node.table = self._link_of_chain(name, cpd, node.parents)
            case Defined():
                node.table = self._definition(variable, cpd)
        return node

    def _link_of_chain(self, name: str, cpd: Joint, parents: Sequence[str]) -> np.ndarray:
        """By the chain rule, a joint table is each variable's table given the ones before it."""
        weights = np.zeros(self._shape(name, (*parents, name)), dtype=object)
        np.add.at(weights, tuple(cpd.rows.T[: len(parents) + 1]), cpd.fractions)
        weights[(weights == 0).all(axis=-1)] = 1  # never reached
        return self._rows(name, weights)

    def _values(self, name: str, expression: Expr, shape: Sequence[int]) -> np.ndarray:
        """The expression's value for each row."""
        from ponder.core.expressions.columns import evaluate_columns

        indices = np.indices(shape).reshape(len(shape), prod(shape))
        parents = map(self.spec.__getitem__, names_in(expression))
        columns = {p.name: np.array(p.states, dtype=object)[index] for p, index in zip(parents, indices)}
        try:
            return np.broadcast_to(evaluate_columns(expression, columns), prod(shape))
        except QuestionError as error:
            raise self.format.refusal(f"{name}: {error.message}") from None

    def _definition(self, variable: Variable, cpd: Defined) -> np.ndarray:
        shape = self._shape(variable.name, (*cpd.parents, variable.name))
        values = self._values(variable.name, cpd.expression, shape[:-1]).tolist()
        places = {state: place for place, state in enumerate(variable.states)}
        table = np.zeros((len(values), len(places)))
        # A value that is not among the states comes from parents' states that never occur together.
        table[np.arange(len(values)), [places.get(value, 0) for value in values]] = 1
        return table.reshape(shape)

    def utility(self, utility: Utility) -> FileNode:
        node = FileNode(utility.name, "utility")
        if isinstance(utility, UtilityTable):
            node.parents, node.label, node.position = utility.parents, utility.label, utility.position
            values = utility.values
        else:
            node.parents = names_in(utility.expression)
            shape = self._shape(utility.name or "the utility", node.parents)
            values = self._values(utility.name or "the utility", utility.expression, shape).reshape(shape)
        node.table = floats(utility.name, values, self.format)
        if not np.isfinite(node.table).all():
            raise self.format.refusal(f"the choices that the utility {utility.name} forbids")
        return node


def off_states(effect: np.ndarray) -> list[int]:
    """The states in which a cause of a noisy-MAX node has no effect."""
    return np.flatnonzero((effect[:, :-1] == 0).all(axis=1)).tolist()
